// The gateway opens a reply's or a message's attachment on the host, where it sees more than the
// jail does. Even with tools.fs.workspaceOnly it would send its own log, a file that the jail is
// denied, or, through a link, another conversation's files. No hook runs before that, so the plugin
// checks each such file once it is open, when no link can be swapped any more.

import fs from "node:fs";
import path from "node:path";

/** The two functions by which OpenClaw opens a path that it has from a conversation. */
const OPENERS = /\b(open|read)LocalFileSafely\b/;
/** Where in its state folder the gateway puts what it is about to send. */
const OUTBOXES = ["media", "delivery-queue-media", "canvas", "sandboxes"];
const LOG = /^openclaw.*\.log$/;

/** @typedef {{ stateDir: string, workspaces: string[], secretPaths: string[] }} Places */
/** @typedef {{ places: Places, isGuarded: () => boolean, seen: number }} Shared */

// The gateway loads a plugin more than once, and the wrapper outlasts a reload.
const SHARED = Symbol.for("gatelatch.attachments");
const realm = /** @type {{ [SHARED]?: Shared }} */ (globalThis);

/** @param {string} place */
const real = (place) => (fs.existsSync(place) ? fs.realpathSync(place) : place);

/**
 * @param {string} folder
 * @param {string} place
 */
const holds = (folder, place) => path.relative(folder, place).split("/")[0] !== "..";

/**
 * The innermost of the folders that holds the place, with the links in its own name resolved.
 * @param {string[]} folders
 * @param {string} place
 */
function innermost(folders, place) {
  return folders
    .filter((folder) => holds(folder, place) || holds(real(folder), place))
    .map(real)
    .sort((one, other) => other.length - one.length)[0];
}

/**
 * Why the file may not be sent; nothing if it may.
 * @param {Places} places
 * @param {string} named the path as it was given
 * @param {string} opened where that led
 */
function refusal({ stateDir, workspaces, secretPaths }, named, opened) {
  const state = real(stateDir);
  const [from, to] = [named, opened].map((place) => innermost([...workspaces, stateDir], place));
  const isSecret = secretPaths.some((secret) => secret !== stateDir && real(secret) === opened);

  if (from && from !== state && to !== from) return "a link leads out of the workspace";
  if (isSecret) return "it holds the gateway's secrets";
  if (to && to !== state) return undefined;
  if (LOG.test(path.basename(opened))) return "it is the gateway's log";
  // OpenClaw keeps its state folder back, unless that lies in a workspace.
  if (to && innermost(workspaces, state)) {
    const isOutgoing = OUTBOXES.some((name) => holds(path.join(state, name), opened));
    if (!isOutgoing) return "it is in the gateway's state folder";
  }
  return undefined;
}

/** @param {Shared} shared */
function wrapOpen(shared) {
  const { open } = fs.promises;

  fs.promises.open = async (file, ...rest) => {
    if (!OPENERS.test(String(new Error().stack)) || !shared.isGuarded()) return open(file, ...rest);

    shared.seen++;
    const handle = await open(file, ...rest);
    try {
      const opened = fs.readlinkSync(`/proc/self/fd/${handle.fd}`);
      const why = refusal(shared.places, path.resolve(String(file)), opened);
      if (why) throw new Error(`gatelatch: denied. ${file} cannot be attached: ${why}.`);
      return handle;
    } catch (error) {
      await handle.close();
      throw error;
    }
  };
  return shared;
}

/**
 * @param {Places} places read afresh for each file
 * @param {() => boolean} isGuarded
 */
export function guardAttachments(places, isGuarded) {
  realm[SHARED] ??= wrapOpen({ places, isGuarded, seen: 0 });
  Object.assign(realm[SHARED], { places, isGuarded });
}

/**
 * Throws if this release of OpenClaw opens an attachment where the wrapper does not see it.
 * @param {(file: string, options: object) => Promise<unknown>} load how OpenClaw reads one
 */
export async function checkAttachments(load) {
  const file = fs.realpathSync(process.argv[1]);
  const before = realm[SHARED]?.seen;

  await load(file, { localRoots: [path.dirname(file)] }).catch(() => {});
  if (realm[SHARED]?.seen === before) {
    throw new Error("this release of OpenClaw hides its attachments from gatelatch");
  }
}
