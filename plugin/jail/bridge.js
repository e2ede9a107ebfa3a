// The file bridge behind read, write, edit, apply_patch and ls. The jail decides what a path can
// reach. Names are looked at here only to send a change to the daemon, or to explain a refusal.

import fs from "node:fs";
import path from "node:path";

import { isAskable } from "../gate/files.js";
import { READ_MAX } from "./file_server.js";
import { holds, ifReadable, realpath, trail } from "./links.js";
import { HOME, WORKDIR } from "./workspace.js";

/**
 * With tools.fs.workspaceOnly, OpenClaw refuses a file tool's path that leaves the workspace on the
 * host, though the jail is what opens it. Its check is shown such a path below this made-up folder.
 */
const DISGUISE = `${WORKDIR}/.gatelatch-jail`;

/** @param {string} file in the jail */
export const disguise = (file) => path.join(DISGUISE, path.resolve(WORKDIR, file));

/**
 * @typedef {{ filePath: string, cwd?: string, signal?: AbortSignal }} Target
 * @typedef {Target & { data: Buffer | string, encoding?: BufferEncoding }} Write
 * @typedef {(name: string, data: Buffer | null, signal?: AbortSignal) => Promise<void>} Propose
 * @typedef {(request: import("./file_server.js").Request) => Promise<Buffer>} Serve
 */

/**
 * @param {string} code
 * @param {string} place
 */
const errno = (code, place) => Object.assign(new Error(`${code}: ${place}`), { code });

/** @param {Write} write */
const bytesOf = ({ data, encoding }) =>
  typeof data === "string" ? Buffer.from(data, encoding) : Buffer.from(data);

export class Bridge {
  #hostRoot;
  #workspace;
  #serve;
  #propose;
  #drafted;

  /**
   * @param {string} hostRoot the workspace, as OpenClaw spells it
   * @param {() => import("./workspace.js").Workspace | undefined} workspace nothing if read-only
   * @param {Serve} serve
   * @param {Propose} propose resolves once the daemon has made the change, or it is drafted
   * @param {(name: string) => string | null | undefined} [drafted] what stands in for a file
   */
  constructor(hostRoot, workspace, serve, propose, drafted) {
    this.#hostRoot = hostRoot;
    this.#workspace = workspace;
    this.#serve = serve;
    this.#propose = propose;
    this.#drafted = drafted;
    this.pathMappings = [
      { hostRoot, containerRoot: WORKDIR },
      { hostRoot: path.join(hostRoot, path.basename(DISGUISE)), containerRoot: DISGUISE },
    ];
  }

  /**
   * For OpenClaw, which resolves a path to check it, and then resolves the result to use it. The
   * first step puts on the disguise where one is needed, and the second takes it off.
   * @param {Target} target
   */
  resolvePath(target) {
    const place = this.#locate(target);
    const { relativePath, containerPath, hostPath } = place;

    if (target.filePath.startsWith(DISGUISE) || (hostPath && this.#isPlain(hostPath))) return place;
    return { relativePath, containerPath: disguise(containerPath) };
  }

  /**
   * Whether OpenClaw's check passes it: no symbolic link leads away, and it has no other name.
   * @param {string} hostPath
   */
  #isPlain(hostPath) {
    const root = realpath(this.#hostRoot);
    const end = trail(hostPath).at(-1) ?? "/";
    const found = ifReadable(() => fs.lstatSync(end, { throwIfNoEntry: false }));

    return holds(root, end) && !(found?.isFile() && found.nlink > 1);
  }

  /** @param {Target} target */
  #locate({ filePath, cwd = WORKDIR }) {
    const whole = path.resolve(WORKDIR, cwd, filePath.replace(/^~(?=\/|$)/, HOME));
    const given = holds(DISGUISE, whole) ? whole.slice(DISGUISE.length) || "/" : whole;
    const { place = WORKDIR, aliases = [] } = this.#workspace() ?? {};
    const root = [this.#hostRoot, place, ...aliases].find((one) => holds(one, given));

    if (!root) return { relativePath: given, containerPath: given };
    const relativePath = path.relative(root, given);
    return {
      relativePath,
      containerPath: path.join(WORKDIR, relativePath),
      hostPath: path.join(this.#hostRoot, relativePath),
    };
  }

  /** @param {Target} target */
  async stat(target) {
    let output;
    try {
      const draft = this.#draft(target);

      if (draft) return { type: "file", size: draft.length, mtimeMs: 0 };
      output = await this.#run("stat", target);
    } catch (error) {
      if (["ENOENT", "ENOTDIR"].includes(Object(error).code)) return null;
      throw error;
    }
    const [mode, size, mtimeMs] = output.toString().split(" ").map(Number);
    const kind = mode & fs.constants.S_IFMT;
    const types = { [fs.constants.S_IFREG]: "file", [fs.constants.S_IFDIR]: "directory" };
    return { type: types[kind] ?? "other", size, mtimeMs };
  }

  /** @param {Target & { maxBytes?: number }} target */
  async readFile(target) {
    const limit = Math.min(target.maxBytes ?? READ_MAX, READ_MAX);
    const data = this.#draft(target) ?? (await this.#run("read", target, String(limit + 1)));

    if (data.length > limit) throw new RangeError(`${target.filePath} exceeds ${limit} bytes`);
    return data;
  }

  /** @param {Target} target */
  async readDirectory(target) {
    const listed = (await this.#run("list", target)).toString().split("\0").slice(0, -1);

    return listed
      .map((entry) => ({ name: entry.slice(1), isDirectory: entry.startsWith("d") }))
      .sort((one, other) => (one.name < other.name ? -1 : 1));
  }

  /** @param {Write} write */
  async writeFile(write) {
    await this.#change("write", write, bytesOf(write));
  }

  /** @param {Write} write */
  async createFileExclusive(write) {
    if (this.#isAskable(write) && (await this.stat(write))) return "exists";
    try {
      await this.#change("create", write, bytesOf(write));
      return "created";
    } catch (error) {
      if (Object(error).code === "EEXIST") return "exists";
      throw error;
    }
  }

  /** @param {Target} target */
  async mkdirp(target) {
    // The write that follows is refused with the reason, or brings its folders once approved.
    if (this.#workspace()?.guards(this.#locate(target).relativePath)) return;
    await this.#change("mkdir", target, null);
  }

  /** @param {Target & { recursive?: boolean, force?: boolean }} target */
  async remove(target) {
    if (this.#isAskable(target) && !(await this.stat(target))) {
      if (target.force === false) throw errno("ENOENT", target.filePath);
      return;
    }
    try {
      await this.#change("remove", target, null, target.recursive ? "recursive" : "");
    } catch (error) {
      if (Object(error).code !== "ENOENT" || target.force === false) throw error;
    }
  }

  /** @param {{ from: string, to: string, cwd?: string, signal?: AbortSignal }} move */
  async rename({ from, to, cwd, signal }) {
    const destination = this.#locate({ filePath: to, cwd }).containerPath;

    await this.#run("rename", { filePath: from, cwd, signal }, destination);
  }

  /** @param {Target} target */
  #draft(target) {
    const text = this.#drafted?.(this.#locate(target).relativePath);

    if (text === null) throw errno("ENOENT", target.filePath);
    return text === undefined ? undefined : Buffer.from(text);
  }

  /** @param {Target} target */
  #isAskable(target) {
    return Boolean(this.#workspace()) && isAskable(this.#locate(target).relativePath);
  }

  /**
   * @param {string} operation
   * @param {Target} target
   * @param {Buffer | null} data
   * @param {string} [argument]
   */
  async #change(operation, target, data, argument) {
    const name = this.#locate(target).relativePath;

    if (this.#isAskable(target)) return this.#propose(name, data, target.signal);
    if (this.#workspace()?.guards(name)) {
      throw new Error(
        `gatelatch: denied. The host would load ${name} as code or instructions, ` +
          "so only the operator may change it.",
      );
    }
    await this.#run(operation, target, argument, data ?? undefined);
  }

  /**
   * @param {string} operation
   * @param {Target} target
   * @param {string} [argument]
   * @param {Buffer} [data]
   */
  async #run(operation, target, argument, data) {
    const place = this.#locate(target).containerPath;

    target.signal?.throwIfAborted();
    return this.#serve({ operation, path: place, argument, data });
  }
}
