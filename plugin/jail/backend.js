// The sandbox backend: for each turn, a handle that makes launches of commands and file operations.

import fs from "node:fs";
import path from "node:path";
import { buffer } from "node:stream/consumers";

import { APPLIES_ITSELF, explain, messageOf } from "../daemon.js";
import { drafted, gather } from "../gate/drafts.js";
import { fileChange, skillOf } from "../gate/files.js";
import { noteRuling, sessionOf } from "../sessions.js";
import { Bridge } from "./bridge.js";
import { Launcher, ending, start } from "./launcher.js";
import { lstat, realpath } from "./links.js";
import { STAGE } from "./migrate.js";
import { shellFor } from "./pty.js";
import { Site, siteName } from "./site.js";
import { SKILLS, skillMounts } from "./skills.js";
import { HOME, WORKDIR } from "./workspace.js";

/** Models write for bash. */
const SHELL = fs.existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";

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

  /** Brings each workspace up to date, whether or not its agent takes a turn. */
  start() {
    for (const agent of this.#gateway.agents) {
      const root = this.#gateway.workspace(agent);
      try {
        if (lstat(path.join(root, STAGE))) this.#site(agent, "rw", root);
      } catch (error) {
        this.#gateway.logger.warn(messageOf(error));
      }
    }
  }

  /** @param {OpenClaw.SandboxRequest} request */
  open(request) {
    const gateway = this.#gateway;
    const { sessionKey, scopeKey, workspaceDir, agentWorkspaceDir, cfg } = request;
    const agent = gateway.agentOf({ sessionKey });

    // In another folder the agent may have planted what a workspace's root is trusted not to hold.
    if (realpath(agentWorkspaceDir) !== realpath(gateway.workspace(agent))) {
      throw new Error(`gatelatch: denied. ${agentWorkspaceDir} is not agent ${agent}'s workspace.`);
    }
    const session = cfg.scope === "session" ? scopeKey : undefined;
    const site = this.#site(agent, cfg.workspaceAccess, workspaceDir, session);

    site.use();
    fs.mkdirSync(site.folder, { recursive: true, mode: 0o700 });
    return new Handle(request, site, this.#daemon);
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
    for (const site of this.#sites.values()) site.stop();
  }

  /**
   * @param {string} agent
   * @param {string} access
   * @param {string} root
   * @param {string} [session]
   */
  #site(agent, access, root, session) {
    const name = siteName(agent, access, root, session);
    const known = this.#sites.get(name);
    if (known) return known;

    const first = !session && ![...this.#sites.values()].some((other) => other.agent === agent);
    const launcher = first ? this.launcher(agent) : new Launcher(this.#gateway, agent);
    const site = new Site(this.#gateway, launcher, { agent, access, root, session });

    if (site.writable) site.migrate();
    this.#sites.set(name, site);
    return site;
  }
}

/**
 * The jail of one tool call.
 * @typedef {object} View
 * @property {import("../sessions.js").Asker | undefined} asker
 * @property {import("./workspace.js").Workspace | undefined} workspace nothing if it is read-only
 * @property {Record<string, import("./workspace.js").Mount>} mounts
 */

class Handle {
  id = "gatelatch";
  workdir = WORKDIR;
  workdirValidation = "backend";
  capabilities = { readOnlyResourceMounts: true };

  #request;
  #site;
  #daemon;
  #skills;
  /** @type {View | undefined} */
  #lastView;

  /**
   * @param {OpenClaw.SandboxRequest} request
   * @param {Site} site
   * @param {import("../daemon.js").Daemon} daemon
   */
  constructor(request, site, daemon) {
    const skills = path.join(request.skillsWorkspaceDir ?? request.workspaceDir, "skills");
    const bound = (request.cfg.docker.binds ?? []).flatMap((bind) => bind.split(":")[1] ?? []);

    this.#request = request;
    this.#site = site;
    this.#daemon = daemon;
    this.#skills = fs.existsSync(skills) ? fs.realpathSync(skills) : undefined;
    this.runtimeId = this.runtimeLabel = `gatelatch-${path.basename(site.folder)}`;
    this.workdirRoots = [WORKDIR, HOME, "/tmp", request.workspaceDir, ...bound];
    this.env = request.cfg.docker.env;
  }

  // OpenClaw calls these detached from the handle, so they are bound.

  /** The launcher refuses a folder that is not there. */
  validateWorkdir = async (/** @type {string} */ workdir) => workdir;

  /** @param {{ command: string, workdir?: string, env: Record<string, string> }} exec */
  buildExecSpec = async ({ command, workdir, env: given }) => {
    const { argv, env, stdinMode } = shellFor(SHELL, command, given);

    await this.#site.setup.ensure(this.#request.cfg.docker.setupCommand, (setup) =>
      this.#launch(setup, this.env),
    );
    return { ...(await this.#launch(argv, env, workdir)), cwd: "/", stdinMode };
  };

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
    const workspace = () => this.#view().workspace;
    const draft = (/** @type {string} */ name) =>
      drafted(sessionOf(this.#request.sessionKey).asker, name);

    return new Bridge(this.#request.workspaceDir, workspace, this.#serve, this.#propose, draft);
  };

  /** @type {import("./bridge.js").Serve} */
  #serve = async (request) => {
    const { launcher, files } = this.#site;
    const { mounts } = this.#view();
    const policy = { filesystem: { mounts }, process: { workdir: WORKDIR } };
    // A mount goes on showing a folder that the host has replaced, as OpenClaw does with skills.
    const folders = Object.values(mounts).flatMap(({ source, hidden = [] }) =>
      ["", ...hidden].map((name) => {
        const found = lstat(path.join(source, name));
        return [found?.ino, found?.birthtimeMs];
      }),
    );
    const key = JSON.stringify([policy, folders, launcher.policyState, await launcher.held()]);

    return files.ask({ key, launch: () => launcher.serveFiles(policy, this.#labels()) }, request);
  };

  /** @type {import("./bridge.js").Propose} */
  #propose = async (name, data, signal) => {
    const { agent } = this.#site;
    const { asker } = sessionOf(this.#request.sessionKey);
    const change = fileChange(agent, name, data);
    const gathers = Boolean(asker?.run && skillOf(name));
    const question = { tool: "write", ...asker, agent, ...change, gathers };
    const ruling = await this.#daemon.ask("agent.change", question, signal);

    if (ruling.status === "done") return;
    if (asker && ruling.status === "gather") {
      return gather(asker, String(ruling.approval), name, change.params.content);
    }
    noteRuling(asker ?? {}, ruling);
    throw new Error(explain(ruling, APPLIES_ITSELF));
  };

  /**
   * @param {string[]} command
   * @param {Record<string, string>} [env] the model's, unfiltered
   */
  #launch(command, env = {}, workdir = WORKDIR) {
    const { workspace, mounts: own } = this.#view();
    const tools = this.#site.toolbox.equip(workspace, env);
    const skills =
      workspace &&
      this.#skills &&
      skillMounts(`${command} ${workdir}`, workspace, this.#skills, `${this.#site.folder}/skills`);
    const environment = {
      ...tools.environment,
      HOME: !env.HOME || env.HOME === WORKDIR ? HOME : env.HOME,
      // So that a shell goes on calling the folder what the model called it.
      PWD: workdir,
    };
    const mounts = { ...tools.mounts, ...own, ...skills };
    const policy = { filesystem: { mounts }, process: { workdir, environment } };

    return this.#site.launcher.run(command, policy, this.#labels());
  }

  #labels() {
    const { sessionKey: session } = this.#request;
    const { asker } = sessionOf(session);

    return { session: asker?.session ?? session, run: asker?.run, tool: asker?.tool };
  }

  /** One for each tool call, since the config may change between them. */
  #view() {
    const { sessionKey, readOnlyResourceMounts = [] } = this.#request;
    const { asker } = sessionOf(sessionKey);
    if (asker && this.#lastView?.asker === asker) return this.#lastView;

    const workspace = this.#site.look(this.#lastView?.workspace);
    const readOnly = [
      ...(workspace && this.#skills ? [[`${WORKDIR}/${SKILLS}`, this.#skills]] : []),
      ...readOnlyResourceMounts.map((mount) => [mount.containerPath, realpath(mount.hostPath)]),
    ].map(([place, source]) => [place, { source, mode: "ro" }]);
    const binds = this.#site.binds(this.#request.cfg.docker, workspace);
    const mounts = {
      ...this.#site.mounts(workspace),
      ...Object.fromEntries(readOnly),
      ...binds,
    };

    return (this.#lastView = { asker, workspace, mounts });
  }
}
