// Following paths on the host, to learn which places decide what they lead to.

import fs from "node:fs";
import path from "node:path";

const HOPS_MAX = 40;
/** Enough for skills/GROUP/NAME/scripts/FILE. This runs before every launch. */
const DEPTH = 4;
const BULKY = ["node_modules", ".git"];

/**
 * What the host cannot look at, it cannot load.
 * @template T
 * @param {() => T} look
 */
export function ifReadable(look) {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** @param {string} place */
export function lstat(place) {
  try {
    return fs.lstatSync(place, { throwIfNoEntry: false });
  } catch (error) {
    if (Object(error).code === "ENOTDIR") return undefined;
    throw error;
  }
}

/**
 * The place itself, if it is missing.
 * @param {string} place
 */
export const realpath = (place) =>
  (fs.existsSync(place) && ifReadable(() => fs.realpathSync.native(place))) || place;

/**
 * The entry of root that place is in, or is; nothing if it is elsewhere.
 * @param {string} root absolute and normal, like place
 * @param {string} place
 */
export function entryOf(root, place) {
  const start = root.endsWith("/") ? root : `${root}/`;
  return (place.startsWith(start) && place.slice(start.length).split("/")[0]) || undefined;
}

/**
 * @param {string} folder
 * @param {string} place
 */
export const holds = (folder, place) => folder === place || Boolean(entryOf(folder, place));

/** @param {string} place */
function targetOf(place) {
  const found = ifReadable(() => fs.lstatSync(place, { throwIfNoEntry: false }));
  return (found?.isSymbolicLink() && ifReadable(() => fs.readlinkSync(place))) || "";
}

/**
 * Every place that the kernel passes on its way there, and last where it ends, present or not.
 * @param {string} place absolute
 * @param {Map<string, string>} [seen] what earlier calls found, since paths share their starts
 */
export function trail(place, seen = new Map()) {
  const passed = ["/"];
  const rest = place.split("/");
  let at = "/";

  for (let hops = 0; rest.length > 0 && hops <= HOPS_MAX; ) {
    const next = path.join(at, rest.shift() ?? "");
    const target = seen.get(next) ?? targetOf(next);

    seen.set(next, target);
    passed.push(next);
    if (!target) {
      at = next;
      continue;
    }
    hops++;
    rest.unshift(...target.split("/"));
    if (path.isAbsolute(target)) at = "/";
  }
  return passed;
}

/**
 * The symbolic links in a folder, and in the folders that they lead to.
 * @param {string} folder
 * @returns {string[]}
 */
export function linksIn(folder, depth = DEPTH) {
  const present = depth > 0 && fs.existsSync(folder);
  const entries = present && ifReadable(() => fs.readdirSync(folder, { withFileTypes: true }));

  return (entries || []).flatMap((entry) => {
    const place = `${folder}/${entry.name}`;
    const below = entry.isFile() || BULKY.includes(entry.name) ? [] : linksIn(place, depth - 1);
    return entry.isSymbolicLink() ? [place, ...below] : below;
  });
}
