// The mounts and the setup that the operator gave OpenClaw's container sandbox.

import fs from "node:fs";
import path from "node:path";

import { ending, start } from "./launcher.js";
import { entryOf, holds, lstat, realpath } from "./links.js";
import { overlap, publicPlaces } from "./reach.js";

const SETUP_TIMEOUT_MS = 15 * 60_000;
const RETRY_MS = 10 * 60_000;

/**
 * `sandbox.docker.binds`. One that would let the agent write what the host loads is read-only.
 * @param {import("../gateway.js").Gateway} gateway
 * @param {OpenClaw.Docker} docker
 * @param {string} root the workspace
 * @param {import("./workspace.js").Workspace | undefined} workspace nothing if that is read-only
 * @returns {Record<string, import("./workspace.js").Mount>}
 */
export function bindMounts(gateway, docker, root, workspace) {
  const mountOf = (/** @type {string} */ bind) => {
    const [given, place = "", options = ""] = bind.trim().split(":");
    const source = path.normalize(given).replace(/(?<=.)\/$/, "");
    const entry = entryOf(root, source);
    const refuse = (/** @type {string} */ why) =>
      new Error(
        `gatelatch: denied. The operator must change ${bind} in sandbox.docker.binds: ${why}.`,
      );

    if (!path.isAbsolute(source) || !path.isAbsolute(place))
      throw refuse("it takes two absolute paths");
    if (!holds(root, source) && !docker.dangerouslyAllowExternalBindSources) {
      throw refuse("outside the workspace, it needs dangerouslyAllowExternalBindSources");
    }
    if (!holds(root, source) && (!publicPlaces(gateway)(source) || lstat(source)?.isSocket())) {
      throw refuse("it would show the jail a secret or a socket of the host");
    }
    const loaded = [...gateway.loadedPaths(root), ...gateway.keptPaths].map(realpath);
    const isLoaded = entry
      ? (workspace?.guards(entry) ?? true)
      : loaded.some((one) => overlap(one, source));

    return [place, { source, mode: isLoaded || options.split(",").includes("ro") ? "ro" : "rw" }];
  };

  return Object.fromEntries((docker.binds ?? []).filter((bind) => bind.trim()).map(mountOf));
}

/** Runs `sandbox.docker.setupCommand` before a site's first command, and again when it changes. */
export class Setup {
  #note;
  #logger;
  /** @type {{ command: string, ended: Promise<void> } | undefined} */
  #last;

  /**
   * @param {string} note a file for the command that last succeeded
   * @param {{ warn(text: string): void }} logger
   */
  constructor(note, logger) {
    this.#note = note;
    this.#logger = logger;
  }

  /**
   * One that was written for an image may fail here, and the agent's commands go on without it.
   * @param {string | undefined} command
   * @param {(argv: string[]) => Promise<import("./launcher.js").Launch>} launch
   */
  async ensure(command, launch) {
    if (!command?.trim()) return;
    if (this.#last?.command !== command)
      this.#last = { command, ended: this.#run(command, launch) };
    await this.#last.ended;
  }

  /**
   * @param {string} command
   * @param {(argv: string[]) => Promise<import("./launcher.js").Launch>} launch
   */
  async #run(command, launch) {
    if (lstat(this.#note) && fs.readFileSync(this.#note, "utf8") === command) return;
    const { code, stderr } = await launch(["/bin/sh", "-c", command]).then(
      (launched) => {
        const child = start(launched, AbortSignal.timeout(SETUP_TIMEOUT_MS));
        child.stdin.end();
        child.stdout.resume();
        return ending(child);
      },
      (error) => ({ code: 125, stderr: String(error) }),
    );

    if (code === 0) return fs.writeFileSync(this.#note, command);
    this.#logger.warn(
      `gatelatch: sandbox.docker.setupCommand exited with ${code}: ${stderr.trim()}`,
    );
    setTimeout(() => (this.#last = undefined), RETRY_MS).unref();
  }
}
