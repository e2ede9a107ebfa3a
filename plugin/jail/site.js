// What lasts between one agent's turns: its held jail, its folders, and the servers beside them.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { BACKUP_SOCKET, Backup } from "./backup.js";
import { Setup, bindMounts } from "./container.js";
import { FileServer } from "./file_server.js";
import { GitGuard } from "./git_guard.js";
import { lstat, realpath } from "./links.js";
import { STAGE, leaveStage } from "./migrate.js";
import { TMP } from "./tmp.js";
import { Toolbox } from "./toolbox.js";
import { HOME, WORKDIR, Workspace } from "./workspace.js";

const IDLE_MS = 24 * 3600_000;

/** @param {string} text */
const digest = (text) => createHash("sha256").update(text).digest("hex");

/**
 * @param {string} agent
 * @param {string} access OpenClaw's workspaceAccess
 * @param {string} workspace
 * @param {string} [session] if each has a site of its own
 */
export function siteName(agent, access, workspace, session) {
  const id = digest(`${access} ${fs.realpathSync(workspace)}`).slice(0, 8);
  return `${agent}-${id}${session ? `-${digest(session).slice(0, 32)}` : ""}`;
}

export class Site {
  files = new FileServer();
  #gateway;
  #root;
  #session;
  /** @type {NodeJS.Timeout | undefined} */
  #idle;
  #gitGuard = new GitGuard();
  /** @type {Backup | undefined} */
  #backup;
  /** @type {{ revision: object, workspace: Workspace } | undefined} */
  #last;

  /**
   * @param {import("../gateway.js").Gateway} gateway
   * @param {import("./launcher.js").Launcher} launcher
   * @param {{ agent: string, access: string, root: string, session?: string }} whose root is the
   *   workspace, as OpenClaw spells it
   */
  constructor(gateway, launcher, { agent, access, root, session }) {
    const name = siteName(agent, access, root, session);

    this.#session = session;
    this.#gateway = gateway;
    this.#root = root;
    this.agent = agent;
    this.writable = access === "rw";
    this.folder = path.join(realpath(gateway.stateDir), "gatelatch", name);
    this.launcher = launcher;
    this.toolbox = new Toolbox(gateway, agent, path.join(this.folder, "tools"));
    this.setup = new Setup(path.join(this.folder, "setup"), gateway.logger);
  }

  /** Sessions have no end, so their jails would pile up. The next turn starts it again. */
  use() {
    clearTimeout(this.#idle);
    if (this.#session) this.#idle = setTimeout(() => this.stop(), IDLE_MS).unref();
  }

  stop() {
    this.files.stop();
    this.#backup?.stop();
    this.#backup = undefined;
    this.launcher.stop();
  }

  /**
   * The workspace, made ready for a jail; nothing if it is read-only. Only the operator can change
   * what a look finds, so one serves a whole turn, unless the config changes.
   * @param {Workspace} [earlier] what this turn last got
   */
  look(earlier) {
    if (!this.writable) return undefined;
    const { revision } = this.#gateway;

    if (!this.#last || this.#last.revision !== revision || this.#last.workspace !== earlier) {
      this.#last = { revision, workspace: this.#readWorkspace() };
    }
    this.#gitGuard.ensure(this.#last.workspace);
    return this.#last.workspace;
  }

  /** Moves what the first release left in the workspace. */
  migrate() {
    if (!lstat(path.join(this.#root, STAGE))) return;
    // With git's guard first, since the agent's repositories are about to come into its sight.
    const workspace = /** @type {Workspace} */ (this.look());

    for (const note of leaveStage(workspace, this.folder)) {
      this.#gateway.logger.warn(`gatelatch: ${note}, since its name was taken or is loaded`);
    }
  }

  /**
   * @param {Workspace | undefined} workspace
   * @returns {Record<string, import("./workspace.js").Mount>}
   */
  mounts(workspace) {
    /** @type {Record<string, import("./workspace.js").Mount>} */
    const own = {
      [HOME]: { source: this.#made(path.join(this.folder, "home")), mode: "rw" },
      "/tmp": { source: this.#tmp(workspace), mode: "rw" },
    };
    if (!workspace) return { ...own, [WORKDIR]: { source: realpath(this.#root), mode: "ro" } };

    if (!this.#backup || !lstat(this.#backup.socket)) {
      this.#backup?.stop();
      this.#backup = new Backup(this.folder, this.launcher, () => {
        const now = /** @type {Workspace} */ (this.look());
        return { workspace: now, tmp: this.#tmp(now) };
      });
    }
    // A VM cannot reach the host's sockets, and must do without.
    /** @type {import("./programs.js").Mount} */
    const socket = { source: this.#backup.socket, mode: "ro", optional: true };
    return { ...own, ...workspace.mounts(), [BACKUP_SOCKET]: socket };
  }

  /**
   * @param {OpenClaw.Docker} docker
   * @param {Workspace | undefined} workspace
   */
  binds(docker, workspace) {
    if (!docker.binds) return {};
    const root = realpath(this.#gateway.workspace(this.agent));

    return bindMounts(this.#gateway, docker, root, workspace);
  }

  #readWorkspace() {
    const gateway = this.#gateway;

    return new Workspace(this.#root, {
      loaded: gateway.loadedPaths(realpath(this.#root)),
      kept: gateway.keptPaths,
      secret: gateway.secretPaths,
      linkable: gateway.linkablePaths,
    });
  }

  /** @param {string} folder */
  #made(folder) {
    if (!lstat(folder)) fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    return realpath(folder);
  }

  /** @param {Workspace | undefined} workspace */
  #tmp(workspace) {
    const apart = path.join(this.folder, "tmp");
    // Other sessions could read it in the workspace.
    const within = workspace && !this.#session ? path.join(workspace.root, TMP) : undefined;

    if (within && !lstat(within)) {
      fs.writeFileSync(path.join(this.#made(path.dirname(within)), ".gitignore"), "*\n");
      // The first release had it apart. The two may be on different filesystems.
      if (lstat(apart)) execFileSync("mv", ["-T", "--", apart, within]);
    }
    return this.#made(within ?? apart);
  }
}
