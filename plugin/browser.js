// The agent's browser runs in a jail, so that each request passes the network rules and no page
// reads a host file. OpenClaw attaches to it by a profile that `harden` adds.
//
// That jail is not the one of the agent's commands. OpenClaw trusts what answers on the browser's
// port, and follows its redirects, so a command must not be able to listen there.

import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";

import { admitFetch } from "./fetch/rules.js";
import { Launcher, ending, start } from "./jail/launcher.js";
import { realpath } from "./jail/links.js";
import { Toolbox } from "./jail/toolbox.js";
import { HOME } from "./jail/workspace.js";

const IDLE_MS = 30 * 60_000;
const PROGRAMS = [
  "google-chrome",
  "brave-browser",
  "microsoft-edge",
  "chromium",
  "chromium-browser",
];
/** Its own calls home would each wait for a person, so they go to a port that nothing serves. */
const NOWHERE = "http://127.0.0.1:9/";
const FLAGS = [
  // The jail is its sandbox, and forbids the namespaces of Chromium's own.
  "--no-sandbox",
  "--headless=new",
  "--no-first-run",
  "--password-store=basic",
  `--user-data-dir=${HOME}/profile`,
  ...["gpu", "sync", "background-networking", "component-update"].map(
    (name) => `--disable-${name}`,
  ),
  "--disable-features=Translate,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying," +
    "AutofillServerCommunication,PreconnectToSearch,AimEnabled",
  ...["gaia-url", "gcm-checkin-url", "google-base-url"].map((name) => `--${name}=${NOWHERE}`),
  `--component-updater=url-source=${NOWHERE}`,
  "about:blank",
];
/** It ends with its stdin. A lock can only be stale, since one browser has this home. */
const SERVE = `rm -f ~/profile/Singleton*; exec 3<&0; "$@" >&2 & browser=$!
{ cat <&3; kill $browser; } >/dev/null 2>&1 & wait $browser; kill $!`;
const RELAY = `exec 3<>"/dev/tcp/127.0.0.1/$1" 4<&0; cat <&3 & cat <&4 >&3 &
wait -n; kill $(jobs -p)`;

/** @param {string} agent */
export const profileOf = (agent) => `gatelatch-${agent.toLowerCase().replace(/[^a-z\d]/g, "-")}`;

// The gateway loads a plugin more than once, so the hooks and the service may not share a module.
const SHARED = Symbol.for("gatelatch.browsers");
const realm = /** @type {{ [SHARED]?: Browsers }} */ (globalThis);

/**
 * Rejects, with words for the model, unless the agent's browser runs and may open the call's URL.
 * @param {string} agent
 * @param {OpenClaw.Params} params
 */
export async function prepareBrowser(agent, params) {
  if (!realm[SHARED]) throw new Error("gatelatch: denied. Its plugin is not running.");
  await realm[SHARED].prepare(agent, params);
}

export class Browsers {
  #gateway;
  #daemon;
  /** @type {Map<string, Launcher>} they outlast a browser, and so do the hosts approved for it */
  #launchers = new Map();
  /** @type {Map<string, Browser>} */
  #running = new Map();

  /**
   * @param {import("./gateway.js").Gateway} gateway
   * @param {import("./daemon.js").Daemon} daemon
   */
  constructor(gateway, daemon) {
    this.#gateway = gateway;
    this.#daemon = daemon;
    realm[SHARED] = this;
  }

  stop() {
    if (realm[SHARED] === this) realm[SHARED] = undefined;
    for (const browser of this.#running.values()) browser.stop();
    for (const launcher of this.#launchers.values()) launcher.stop();
  }

  /**
   * @param {string} agent
   * @param {OpenClaw.Params} params
   */
  async prepare(agent, { url, targetUrl = url }) {
    const { cdpUrl = "", attachOnly } = this.#gateway.browser.profiles?.[profileOf(agent)] ?? {};
    const port = Number(/^http:\/\/127\.0\.0\.1:(\d+)$/.exec(cdpUrl)?.[1]);
    const page = URL.parse(String(targetUrl));

    if (!port || !attachOnly) {
      throw new Error(
        `gatelatch: denied. Agent ${agent} has no jailed browser. The operator should set ` +
          "its sandbox.browser.allowHostControl, and run `gatelatch harden`.",
      );
    }
    const launcher = this.#launchers.get(agent) ?? new Launcher(this.#gateway, agent);

    this.#launchers.set(agent, launcher);
    // The proxy would hold it too, but a browser does not show the request's id.
    if (page?.protocol.startsWith("http") && !["localhost", "127.0.0.1"].includes(page.hostname)) {
      await admitFetch(this.#daemon, launcher, page, "web_fetch");
    }
    const jail = await launcher.held();
    let browser = this.#running.get(agent);

    if (browser?.port !== port || browser.jail !== jail || browser.stopped) {
      browser?.stop();
      browser = new Browser(this.#gateway, agent, launcher, { port, jail });
      this.#running.set(agent, browser);
    }
    await browser.use();
  }
}

class Browser {
  stopped = false;
  #launcher;
  #labels = { tool: "browser" };
  #server = net.createServer((socket) => void this.#relay(socket).catch(() => socket.destroy()));
  #ready;
  /** @type {import("node:child_process").ChildProcessWithoutNullStreams | undefined} */
  #child;
  /** @type {NodeJS.Timeout | undefined} */
  #idle;

  /**
   * @param {import("./gateway.js").Gateway} gateway
   * @param {string} agent
   * @param {Launcher} launcher
   * @param {{ port: number, jail: string }} place the port is the same on the host and in the jail
   */
  constructor(gateway, agent, launcher, { port, jail }) {
    this.port = port;
    this.jail = jail;
    this.#launcher = launcher;
    this.#ready = this.#start(gateway, agent).catch((cause) => {
      this.stop();
      throw new Error(`gatelatch: failed. The browser did not start: ${cause.message}`, { cause });
    });
  }

  use() {
    clearTimeout(this.#idle);
    this.#idle = setTimeout(() => this.stop(), IDLE_MS).unref();
    return this.#ready;
  }

  stop() {
    this.stopped = true;
    this.#server.close();
    this.#child?.stdin.end();
  }

  /**
   * @param {import("./gateway.js").Gateway} gateway
   * @param {string} agent
   */
  async #start(gateway, agent) {
    const folder = path.join(realpath(gateway.stateDir), "gatelatch", `${agent}.browser`);
    const installed = PROGRAMS.flatMap((name) =>
      gateway.searchPath(agent).map((place) => `${place}/${name}`),
    ).find((place) => fs.existsSync(place));
    const program = gateway.browser.executablePath ?? installed;

    if (!program) throw new Error("install Chromium, or set browser.executablePath");
    await once(this.#server.listen(this.port, "127.0.0.1"), "listening");
    fs.mkdirSync(`${folder}/home`, { recursive: true, mode: 0o700 });

    const toolbox = new Toolbox(gateway, agent, `${folder}/tools`, [path.dirname(program)]);
    const { mounts, environment } = toolbox.equip(undefined, {});
    const policy = {
      filesystem: { mounts: { ...mounts, [HOME]: { source: `${folder}/home`, mode: "rw" } } },
      process: { workdir: HOME, environment },
    };
    const argv = [program, `--remote-debugging-port=${this.port}`, ...FLAGS];
    const child = start(
      await this.#launcher.run(["bash", "-c", SERVE, "-", ...argv], policy, this.#labels),
    );

    this.#child = child;
    await new Promise((resolve, reject) => {
      void ending(child).then(({ stderr }) => {
        this.stop();
        reject(new Error(stderr.trim().slice(-500)));
      });
      child.stderr.on("data", (text) => text.includes("DevTools listening") && resolve(undefined));
    });
  }

  /** @param {net.Socket} socket */
  async #relay(socket) {
    socket.on("error", () => {});
    const command = ["bash", "-c", RELAY, "-", String(this.port)];
    const child = start(await this.#launcher.run(command, {}, this.#labels));

    socket.pipe(child.stdin);
    child.stdout.pipe(socket);
    socket.on("close", () => child.kill());
    if (socket.destroyed) child.kill();
    await ending(child);
    socket.end();
  }
}
