// Reaching a workspace's files from the host. The agent can swap a folder of notes for a link at any
// moment, so each step is opened without following one, and the next is taken from its descriptor.

import fs from "node:fs";

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;

/** @param {unknown} error */
const codeOf = (error) => Object(error).code;

/**
 * Nothing if it is not there.
 * @param {string} place
 * @param {number} flags
 * @param {string} name for the error
 */
function open(place, flags, name) {
  try {
    return fs.openSync(place, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | flags);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    if (!fs.lstatSync(place).isSymbolicLink()) throw error;
    throw new Error(`${name} is behind a symbolic link; the operator must change it by hand`);
  }
}

/**
 * Calls use with a path that goes on meaning that folder; or with nothing, if there is none.
 * @template T
 * @param {string} workspace
 * @param {string[]} steps
 * @param {{ name: string, make?: boolean }} how
 * @param {(folder?: string) => T} use
 */
export function inFolder(workspace, steps, { name, make }, use) {
  let fd = fs.existsSync(workspace) ? fs.openSync(workspace, O_RDONLY | O_DIRECTORY) : undefined;

  try {
    for (const step of steps) {
      if (fd === undefined) break;
      const place = `/proc/self/fd/${fd}/${step}`;

      if (make && !fs.lstatSync(place, { throwIfNoEntry: false })) fs.mkdirSync(place);
      const next = open(place, O_DIRECTORY, name);
      fs.closeSync(fd);
      fd = next;
    }
    return use(fd === undefined ? undefined : `/proc/self/fd/${fd}`);
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

/** @param {fs.Stats} found */
const factsOf = ({ size, mtimeMs, ctimeMs }) => ({
  size,
  updatedAtMs: Math.floor(mtimeMs),
  changedAtMs: Math.floor(ctimeMs),
});

/**
 * With its bytes, unless there are more than limit.
 * @param {string} place
 * @param {string} name
 * @param {number} limit
 */
export function readPlain(place, name, limit) {
  const fd = open(place, 0, name);
  if (fd === undefined) return undefined;

  try {
    const found = fs.fstatSync(fd);
    if (!found.isFile()) throw new Error(`${name} is not a regular file`);
    const room = Buffer.allocUnsafe(found.size <= limit ? found.size : 0);
    const data = found.size <= limit ? room.subarray(0, fs.readSync(fd, room)) : undefined;

    return { ...factsOf(found), data };
  } finally {
    fs.closeSync(fd);
  }
}

/**
 * A page of its files and folders, as the gateway's agents.workspace.list has it, with changedAtMs.
 * @param {string} folder
 * @param {string} name
 * @param {{ offset: number, limit: number, wanted: (entry: string) => boolean }} page
 */
export function pageOf(folder, name, { offset, limit, wanted }) {
  const all = fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((entry) => (entry.isFile() || entry.isDirectory()) && wanted(entry.name));
  const entries = all.slice(offset, offset + limit).map((entry) => {
    const found = fs.lstatSync(`${folder}/${entry.name}`, { throwIfNoEntry: false });
    const path = name ? `${name}/${entry.name}` : entry.name;

    return { path, kind: entry.isFile() ? "file" : "directory", ...(found && factsOf(found)) };
  });

  return { entries, offset, totalEntries: all.length };
}
