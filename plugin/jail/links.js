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

/**
 * Every place that the kernel passes on its way there, and last where it ends, present or not.
 * @param {string} place absolute
 */
export function trail(place) {
  const passed = ["/"];
  const rest = place.split("/");
  let at = "/";

  for (let hops = 0; rest.length > 0 && hops <= HOPS_MAX; ) {
    const next = path.join(at, rest.shift() ?? "");
    const found = ifReadable(() => fs.lstatSync(next, { throwIfNoEntry: false }));
    const target = found?.isSymbolicLink() && ifReadable(() => fs.readlinkSync(next));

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
  const entries = depth > 0 && ifReadable(() => fs.readdirSync(folder, { withFileTypes: true }));

  return (entries || []).flatMap((entry) => {
    const place = `${folder}/${entry.name}`;
    const below = entry.isFile() || BULKY.includes(entry.name) ? [] : linksIn(place, depth - 1);
    return entry.isSymbolicLink() ? [place, ...below] : below;
  });
}
