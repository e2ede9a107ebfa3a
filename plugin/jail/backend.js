// The sandbox backend: for each turn, a handle that makes launches of commands and file operations.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { buffer } from "node:stream/consumers";

import { APPLIES_ITSELF, explain } from "../daemon.js";
import { fileChange } from "../gate/files.js";
import { noteRuling, sessionOf } from "../sessions.js";
import { Bridge } from "./bridge.js";
import { CLERK_COMMAND, Clerk } from "./clerk.js";
import { Launcher, ending, start } from "./launcher.js";
import { TOOLS, provideGitIdentity, providePrograms } from "./programs.js";
import { WORKDIR, Workspace, realpath } from "./workspace.js";

const HOME = "/home/jail";
const PATH = "/usr/local/bin:/usr/bin:/bin";
/** Where OpenClaw tells the model that its skills are. */
const SKILLS = ".openclaw/sandbox-skills/skills";
/** Models write for bash. */
const SHELL = fs.existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";
const IDLE_MS = 24 * 3600_000;

/** @param {string} text */
const digest = (text) => createHash("sha256").update(text).digest("hex");

/**
 * What lasts between turns.
 * @typedef {object} Site
 * @property {string} agent
 * @property {string} folder holds its home and /tmp
 * @property {Launcher} launcher
 * @property {NodeJS.Timeout} [idle]
 * @property {Workspace} [workspace] unless it is read-only
 */

export class Backend {
  #gateway;
  #daemon;
  /** @type {Map<string, Site>} */
  #sites = new Map();
  /** @type {Map<string | undefined, Launcher>} */
  #launchers = new Map();

  /**
   * @param {import("../gateway.js").Gateway} gateway
   * @param {import("../daemon.js").Daemon} daemon
   */
  constructor(gateway, daemon) {
    this.#gateway = gateway;
    this.#daemon = daemon;
  }

  /** @param {OpenClaw.SandboxRequest} request */
  open(request) {
    return new Handle(request, this.#site(request), this.#daemon);
  }

  /**
   * Of the agent's first jail, whose network rules and approvals also hold for its fetches.
   * @param {string | undefined} agent
   */
  launcher(agent) {
    const launcher = this.#launchers.get(agent) ?? new Launcher(this.#gateway, agent);

    this.#launchers.set(agent, launcher);
    return launcher;
  }

  stop() {
    for (const launcher of this.#launchers.values()) launcher.stop();
    for (const { launcher } of this.#sites.values()) launcher.stop();
  }

  /** @param {OpenClaw.SandboxRequest} request */
  #site({ sessionKey, scopeKey, workspaceDir, agentWorkspaceDir, cfg }) {
    const gateway = this.#gateway;
    const { agent } = gateway.session({ sessionKey });
    const root = fs.realpathSync(workspaceDir);

    // In another folder the agent may have planted what a workspace's root is trusted not to hold.
    if (realpath(agentWorkspaceDir) !== realpath(gateway.workspace(agent))) {
      throw new Error(`gatelatch: denied. ${agentWorkspaceDir} is not agent ${agent}'s workspace.`);
    }

    const id = digest(`${cfg.workspaceAccess} ${root}`);
    const apart = cfg.scope === "session";
    const name = `${agent}-${id.slice(0, 8)}${apart ? `-${digest(scopeKey).slice(0, 32)}` : ""}`;
    const first = !apart && ![...this.#sites.values()].some((other) => other.agent === agent);
    const site = this.#sites.get(name) ?? {
      agent,
      folder: path.join(realpath(gateway.stateDir), "gatelatch", name),
      launcher: first ? this.launcher(agent) : new Launcher(gateway, agent),
    };
    this.#sites.set(name, site);
    // Sessions have no end, so their jails would pile up. The next turn starts it again.
    clearTimeout(site.idle);
    if (apart) site.idle = setTimeout(() => site.launcher.stop(), IDLE_MS).unref();
    for (const part of ["home", "tmp", "tools"]) {
      fs.mkdirSync(path.join(site.folder, part), { recursive: true, mode: 0o700 });
    }

    const { gitName = `OpenClaw agent ${agent}`, gitEmail = `${agent}@agent.invalid` } =
      gateway.settings;
    provideGitIdentity(path.join(site.folder, "tools"), gitName, gitEmail);
    if (cfg.workspaceAccess === "rw") {
      site.workspace = new Workspace(root, site.folder, () => ({
        loaded: gateway.loadedPaths(root),
        kept: gateway.keptPaths,
        secret: gateway.secretPaths,
      }));
    }
    return site;
  }
}

class Handle {
  id = "gatelatch";
  workdir = WORKDIR;
  workdirValidation = "backend";
  workdirRoots = [WORKDIR, HOME, "/tmp"];
  capabilities = { readOnlyResourceMounts: true };

  #request;
  #site;
  #daemon;
  #skills;
  #programs;

  /**
   * @param {OpenClaw.SandboxRequest} request
   * @param {Site} site
   * @param {import("../daemon.js").Daemon} daemon
   */
  constructor(request, site, daemon) {
    const skills = path.join(request.skillsWorkspaceDir ?? request.workspaceDir, "skills");

    this.#request = request;
    this.#site = site;
    this.#daemon = daemon;
    this.#skills = fs.existsSync(skills) ? fs.realpathSync(skills) : undefined;
    this.#programs = providePrograms(
      path.join(site.folder, "tools"),
      this.#skills,
      realpath(request.agentWorkspaceDir),
    );
    this.runtimeId = this.runtimeLabel = `gatelatch-${path.basename(site.folder)}`;
    this.env = request.cfg.docker.env;
  }

  // OpenClaw calls these detached from the handle, so they are bound.

  /** The launcher refuses a folder that is not there. */
  validateWorkdir = async (/** @type {string} */ workdir) => workdir;

  /** @param {{ command: string, workdir?: string, env: Record<string, string> }} exec */
  buildExecSpec = async ({ command, workdir, env }) => ({
    ...(await this.#launch([SHELL, "-c", command], env, workdir)),
    cwd: "/",
    stdinMode: "pipe-closed",
  });

  finalizeExec = async () => this.#site.workspace?.publish();

  /**
   * @param {{ script: string, args?: string[], stdin?: Buffer | string, allowFailure?: boolean,
   *           signal?: AbortSignal }} command
   */
  runShellCommand = async ({ script, args = [], stdin, allowFailure, signal }) => {
    const child = start(await this.#launch(["/bin/sh", "-c", script, "sh", ...args]), signal);

    child.stdin.end(stdin);
    const [stdout, { code, stderr }] = await Promise.all([buffer(child.stdout), ending(child)]);
    if (code !== 0 && !allowFailure) throw new Error(stderr || `the command exited with ${code}`);
    return { stdout, stderr: Buffer.from(stderr), code };
  };

  createFsBridge = () => {
    const { sessionKey, workspaceDir } = this.#request;
    const clerk = new Clerk(() => {
      sessionOf(sessionKey).settle = () => clerk.dismiss();
      return this.#launch(CLERK_COMMAND);
    });
    return new Bridge(workspaceDir, this.#site.workspace, clerk, this.#propose);
  };

  /** @type {import("./bridge.js").Propose} */
  #propose = async (name, data, signal) => {
    const { agent } = this.#site;
    const { asker = { tool: "write" } } = sessionOf(this.#request.sessionKey);
    const change = { ...asker, agent, ...fileChange(agent, name, data) };
    const ruling = await this.#daemon.ask("agent.change", change, signal);

    if (ruling.status === "done") return;
    noteRuling(asker, ruling);
    throw new Error(explain(ruling, APPLIES_ITSELF));
  };

  /**
   * @param {string[]} command
   * @param {Record<string, string>} [env] the model's, unfiltered
   */
  #launch(command, env = {}, workdir = WORKDIR) {
    const { sessionKey: session } = this.#request;
    const { asker } = sessionOf(session);
    const environment = {
      LANG: "C.UTF-8",
      GIT_CONFIG_SYSTEM: `${TOOLS}/gitconfig`,
      ...env,
      HOME: !env.HOME || env.HOME === WORKDIR ? HOME : env.HOME,
      PATH: `${TOOLS}/bin:${env.PATH ?? PATH}`,
    };
    const policy = { filesystem: { mounts: this.#mounts() }, process: { workdir, environment } };
    const labels = { session, run: asker?.run, tool: asker?.tool };

    return this.#site.launcher.run(command, policy, labels);
  }

  #mounts() {
    const { folder, workspace } = this.#site;
    const { workspaceDir, readOnlyResourceMounts = [] } = this.#request;
    const readOnly = (/** @type {string} */ source) => ({ source: realpath(source), mode: "ro" });

    return {
      ...(workspace?.mounts(this.#skills ? { [SKILLS]: this.#skills } : {}) ?? {
        [WORKDIR]: readOnly(workspaceDir),
      }),
      ...Object.fromEntries(
        readOnlyResourceMounts.map((mount) => [mount.containerPath, readOnly(mount.hostPath)]),
      ),
      ...this.#programs,
      [HOME]: { source: path.join(folder, "home"), mode: "rw" },
      "/tmp": { source: path.join(folder, "tmp"), mode: "rw" },
    };
  }
}
