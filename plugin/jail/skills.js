// Lets a skill keep state in its own folder. A command that names the skill gets a writable folder
// of the site in that one's place, with each file that the skill came with mounted in it read-only.
// So nothing that the host or the model loads ever changes.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { holds, lstat, realpath } from "./links.js";

/** Where OpenClaw tells the model that its skills are. */
export const SKILLS = ".openclaw/sandbox-skills/skills";

/** These folders of a skill take new files too. */
const OPEN_FOLDER = /^\.?(scripts|bin|data|state|cache|logs?|output|tmp|memory)$/;
const STATE_FILE = /^(?!package|_meta|requirements).*\.(jsonl?|db|sqlite3?|log|csv|txt|state)$/;
const ENTRIES_MAX = 100;

/** @typedef {Record<string, import("./workspace.js").Mount>} Mounts */

/**
 * Copies a file that may be state, and again whenever the owner has changed it. A jail can write
 * in the folder of `to`, so only a rename touches that.
 * @param {string} from
 * @param {string} to
 * @param {string} note a file for the hash of what was last copied
 */
function seed(from, to, note) {
  const content = fs.readFileSync(from);
  const hash = createHash("sha256").update(content).digest("hex");

  if (lstat(note) && fs.readFileSync(note, "utf8") === hash) return;
  fs.writeFileSync(`${note}~`, content);
  if (!lstat(to)?.isDirectory()) fs.renameSync(`${note}~`, to);
  fs.writeFileSync(note, hash);
}

/**
 * @param {string} skill its real folder
 * @param {string} part "", or one of its open folders
 * @param {string} store
 * @returns {Mounts} by their path within the skill
 */
function layer(skill, part, store) {
  const folder = path.join(skill, part);
  const names = fs.readdirSync(folder);
  const [state, notes] = ["state", "seeded"].map((kind) => path.join(store, kind, part || "top"));

  if (names.length > ENTRIES_MAX) return { [part]: { source: folder, mode: "ro" } };
  for (const made of [state, notes]) fs.mkdirSync(made, { recursive: true });

  /** @type {Mounts} */
  const mounts = { [part]: { source: state, mode: "rw" } };
  for (const name of names) {
    const source = realpath(path.join(folder, name));
    const found = holds(skill, source) ? lstat(source) : undefined;

    if (found?.isFile() && STATE_FILE.test(name)) {
      seed(source, path.join(state, name), path.join(notes, name));
    } else if (found?.isDirectory() && !part && OPEN_FOLDER.test(name)) {
      Object.assign(mounts, layer(skill, name, store));
    } else if (found?.isFile() || found?.isDirectory()) {
      mounts[path.join(part, name)] = { source, mode: "ro" };
    }
  }
  return mounts;
}

/**
 * @param {string} text a command and its working folder
 * @param {import("./workspace.js").Workspace} workspace
 * @param {string} copies OpenClaw's, of the skills that this agent is offered
 * @param {string} store a folder of the site
 * @returns {Mounts}
 */
export function skillMounts(text, workspace, copies, store) {
  const named = [...text.matchAll(/(?<![\w-])skills\/(\w[\w.-]*)/g)].map(([, name]) => name);

  return Object.fromEntries(
    [...new Set(named)].flatMap((name) => {
      const [own, copy] = [`${workspace.root}/skills/${name}`, `${copies}/${name}`];
      if (!lstat(copy)?.isDirectory()) return [];

      // The copy lacks node_modules, and is stale after a chmod.
      const isOwn = realpath(own) === own && lstat(`${own}/SKILL.md`);
      const parts = Object.entries(layer(isOwn ? own : copy, "", path.join(store, name)));

      return [SKILLS, ...(isOwn ? ["skills"] : [])].flatMap((folder) =>
        parts.map(([part, mount]) => [path.join(workspace.place, folder, name, part), mount]),
      );
    }),
  );
}
