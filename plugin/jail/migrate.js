// The first release kept what the agent made at the workspace's root in a folder, the stage, with a
// link to each entry at the root. This moves it all to the root. Each step is one rename, so a run
// that is cut short is finished by the next.

import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";

import { entryOf, ifReadable, lstat } from "./links.js";
import { FOLDERS } from "./workspace.js";

export const STAGE = ".gatelatch";

/**
 * Whether it was only there to be mounted on, and so holds nothing.
 * @param {Buffer} place
 */
function isVacant(place) {
  const found = fs.lstatSync(place);

  if (found.isDirectory()) return fs.readdirSync(place).length === 0;
  if (!found.isFile() || found.size > 2) return false;
  const filling = path.basename(String(place)) === ".gitignore" ? "*\n" : "";
  return fs.readFileSync(place, "utf8") === filling;
}

/**
 * A folder changes its parent only while it is writable.
 * @param {Buffer} from
 * @param {string} to
 */
function move(from, to) {
  const found = fs.lstatSync(from);
  const locked = found.isDirectory() && !(found.mode & 0o200);

  if (locked) fs.chmodSync(from, found.mode | 0o200);
  fs.renameSync(from, to);
  if (locked) fs.chmodSync(to, found.mode);
}

/**
 * @typedef {{ name: string, place: Buffer, stats: fs.Stats, garbled: boolean }} Entry
 * @param {string} stage
 * @returns {Entry[]} a name that is not UTF-8 is garbled into one that is
 */
function entriesOf(stage) {
  return fs.readdirSync(stage, "buffer").map((bytes) => {
    const place = Buffer.concat([Buffer.from(`${stage}/`), bytes]);
    const garbled = !isUtf8(bytes);
    const name = String(garbled ? bytes.subarray(0, 60) : bytes);

    return { name, place, stats: fs.lstatSync(place), garbled };
  });
}

/**
 * The host has never loaded the stage's entries, so none may now get a name that it loads.
 * @param {import("./workspace.js").Workspace} workspace
 * @param {Entry} entry
 */
function freeName(workspace, entry) {
  const isFree = (/** @type {string} */ name) =>
    !lstat(path.join(workspace.root, name)) &&
    !workspace.guards(name) &&
    (entry.stats.isDirectory() || !FOLDERS.includes(name.toLowerCase()));
  let name = entry.name;

  for (let n = 1; !isFree(name); n++) name = `agent-${n}-${entry.name.slice(0, 60)}`;
  return name;
}

/**
 * @param {import("./workspace.js").Workspace} workspace
 * @param {string} own the folder in which that release listed its mount points
 * @returns {string[]} a line for each entry that had to take another name
 */
export function leaveStage(workspace, own) {
  const { root } = workspace;
  const stage = path.join(root, STAGE);
  const list = path.join(own, "mount-points.json");
  const notes = [];

  if (!lstat(stage)?.isDirectory()) return [];
  /** @type {string[]} */
  const points = ifReadable(() => JSON.parse(fs.readFileSync(list, "utf8"))) ?? [];
  const isPublished = (/** @type {string} */ name) =>
    ifReadable(() => fs.readlinkSync(path.join(root, name))) === `${STAGE}/${name}`;
  // Last of all, since until then it hides the agent's repositories from git.
  const isIgnore = (/** @type {Entry} */ entry) => Number(entry.name === ".gitignore");

  for (const entry of entriesOf(stage).sort((one, other) => isIgnore(one) - isIgnore(other))) {
    const from = entry.place;
    const published = isPublished(entry.name) && !entry.stats.isSymbolicLink();
    const name = published ? entry.name : freeName(workspace, entry);
    const isPoint = name !== entry.name || points.includes(name) || isIgnore(entry);

    if (!published && isPoint && ifReadable(() => isVacant(from))) {
      (entry.stats.isDirectory() ? fs.rmdirSync : fs.unlinkSync)(from);
      continue;
    }
    if (published) fs.unlinkSync(path.join(root, name));
    move(from, path.join(root, name));
    if (name !== entry.name || entry.garbled) notes.push(`${from} is now ${path.join(root, name)}`);
  }
  for (const name of fs.readdirSync(root).filter(isPublished)) fs.unlinkSync(path.join(root, name));
  fs.rmdirSync(stage);

  // The operator's own links, or the config, may spell the old way to something that is loaded.
  const isSpelled = workspace.loadedPlaces.some((place) => entryOf(stage, place));
  if (isSpelled) fs.symlinkSync(".", stage);
  for (const name of ["mount-points.json", "blank", "empty"]) {
    fs.rmSync(path.join(own, name), { recursive: true, force: true });
  }
  return notes;
}
