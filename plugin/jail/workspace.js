// The workspace as a jail sees it: the real folder, at its own path, in a guarded mount. This file
// says which names at its root the host would load, and so no jail may change or create.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";

import { gitPlaces } from "./git.js";
import { entryOf, holds, linksIn, lstat, realpath, trail } from "./links.js";

export const WORKDIR = "/workspace";
export const HOME = "/home/jail";

/**
 * Shared with `gatelatch gateway run`. The jailed gateway may write only those in `gateways`. Other
 * programs run or obey those in `obeyed` when they start in a folder; with HEAD, git would take the
 * root for a bare repository. `*` is any text.
 * @type {Record<"persona" | "code" | "gateways" | "obeyed", string[]>}
 */
const KEPT = JSON.parse(fs.readFileSync(new URL("kept.json", import.meta.url), "utf8"));
const PERSONA = [...KEPT.persona, "MEMORY.md"];
const SKILL_FOLDERS = ["skills", ".agents/skills"];
const LOADED_FOLDERS = [...KEPT.code, "users"];
/** Those of these that are links keep what they lead to as well. */
const LOADED = [...PERSONA, ...KEPT.gateways, ...LOADED_FOLDERS.map((one) => one.split("/")[0])];
/** OpenClaw's own records. It writes into some, and would follow a link. */
const RECORDS = [".openclaw-*", "openclaw-workspace-state.json", ".clawhub", ".clawdhub"];

/**
 * OpenClaw and editors write a file under such a name, and then rename it. A process that opened
 * the draft meanwhile could go on writing to the persona.
 */
const DRAFTS = [
  ...[".fs-safe-*", "openclaw-bootstrap-*", ".goutputstream-*"],
  ...PERSONA.flatMap((name) => [`.${name}*`, `*${name}*tmp*`]),
];

/** The gateway writes into these, and would follow a link. */
export const FOLDERS = ["memory", "media"];

/**
 * What the config places.
 * @typedef {object} Elsewhere
 * @property {string[]} loaded code and instructions, and all that their links lead to
 * @property {string[]} kept only to be kept from the agent's writes
 * @property {string[]} secret
 * @property {string[]} linkable where a skill's link may lead
 *
 * @typedef {object} Mount as in a jail policy
 * @property {string} source
 * @property {"ro" | "rw" | "guarded"} mode
 * @property {string[]} [except]
 * @property {string[]} [folders]
 * @property {string[]} [hidden]
 * @property {string[]} [aliases]
 */

/**
 * Matches any of them, as the launcher does.
 * @param {string[]} patterns
 */
function matcherOf(patterns) {
  const each = patterns.map((one) => one.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*"));
  return new RegExp(`^(?:${each.join("|")})$`, "is");
}

/** @param {string} place */
const isTaken = (place) => [WORKDIR, HOME, "/dev"].some((own) => holds(own, place));

/**
 * Each path that names the workspace in a jail.
 * @param {string} spelled its root, as the config has it
 */
function spellings(spelled) {
  const onHost = [path.resolve(spelled), realpath(spelled)];
  const inHome = onHost
    .filter((place) => entryOf(os.homedir(), place))
    .map((place) => path.join(HOME, path.relative(os.homedir(), place)));
  const own = onHost.filter((place) => !isTaken(place));

  return [...new Set([WORKDIR, ...own, ...inHome, `${HOME}/.openclaw/workspace`])];
}

/**
 * A path in a jail: relative if it lies in the workspace by any of its names, else absolute.
 * @param {string} spelled the root, as the config has it
 * @param {string} file
 */
export function shortestPath(spelled, file) {
  const whole = path.resolve(WORKDIR, file.replace(/^~(?=\/|$)/, HOME));
  const root = spellings(spelled).find((one) => entryOf(one, whole));

  return root ? path.relative(root, whole) : whole;
}

/** A look at one workspace and its config. Take a new one to see what has changed since. */
export class Workspace {
  #elsewhere;
  /** Every place on the way to what the host loads, by its name, the config, git or a link. */
  loadedPlaces;
  #kept;
  /** @type {RegExp | undefined} */
  #matcher;

  /**
   * @param {string} spelled the root, as the config has it
   * @param {Elsewhere} elsewhere
   */
  constructor(spelled, elsewhere) {
    this.root = fs.realpathSync.native(spelled);
    this.#elsewhere = elsewhere;
    const { hooks, others } = gitPlaces(this.root);
    this.hookFolders = hooks;
    this.loadedPlaces = this.#findLoaded(hooks, others);
    const entries = this.loadedPlaces.flatMap((place) => entryOf(this.root, place) ?? []);
    this.#kept = [...new Set([...LOADED, ...KEPT.obeyed, ...RECORDS, ...DRAFTS, ...entries])];

    /** Where a jail has the root. */
    this.place = isTaken(this.root) ? WORKDIR : this.root;
    /** Its other names there. */
    this.aliases = spellings(spelled).filter(
      (alias) => !holds(alias, this.place) && !holds(this.place, alias),
    );
  }

  /** @returns {Record<string, Mount>} by their place in the jail */
  mounts() {
    const { root: source, aliases } = this;
    const lists = { except: this.#kept, folders: FOLDERS, hidden: this.#hidden(), aliases };

    return { ...this.#linkedSkills(), [this.place]: { source, mode: "guarded", ...lists } };
  }

  /**
   * Whether a write to it is refused.
   * @param {string} name relative to the root
   */
  guards(name) {
    const [first] = name.split("/");
    return (this.#matcher ??= matcherOf(this.#kept)).test(first.normalize("NFKC"));
  }

  /** @param {string} name */
  #real(name) {
    return path.join(this.root, name);
  }

  /**
   * @param {string[]} hooks git's
   * @param {string[]} others
   */
  #findLoaded(hooks, others) {
    const { loaded, kept } = this.#elsewhere;
    const folders = [...loaded, ...hooks, ...LOADED_FOLDERS.map((name) => this.#real(name))];
    const whole = folders.find((folder) => realpath(folder) === this.root);

    if (whole) {
      throw new Error(
        `gatelatch: denied. OpenClaw or git loads ${whole}, the whole workspace, as code or ` +
          "instructions. The operator must name a folder inside it instead.",
      );
    }
    const places = [
      ...kept,
      ...others,
      ...LOADED.map((name) => this.#real(name)),
      ...folders.flatMap((folder) => [folder, ...linksIn(folder)]),
    ];
    const seen = new Map();
    return [...new Set(places.flatMap((place) => trail(place, seen)))];
  }

  /** Only a folder can be hidden: the cover of a file falls off when the host replaces the file. */
  #hidden() {
    const names = this.#elsewhere.secret.flatMap((one) => entryOf(this.root, realpath(one)) ?? []);
    const file = names.find((name) => !lstat(this.#real(name))?.isDirectory());

    if (file) {
      throw new Error(
        `gatelatch: denied. ${this.#real(file)} is for the gateway's secrets, and the agent ` +
          "could read it. The operator must move it into a folder, or out of the workspace.",
      );
    }
    return [...new Set(names)];
  }

  /** @returns {Record<string, Mount>} the skills that links lead to, where the links spell them */
  #linkedSkills() {
    const linkable = this.#elsewhere.linkable.map(realpath);
    const folders = linkable.length > 0 ? SKILL_FOLDERS : [];
    const links = folders.flatMap((name) => linksIn(this.#real(name), 2));

    return Object.fromEntries(
      links.flatMap((link) => {
        const source = realpath(link);
        const place = path.resolve(realpath(path.dirname(link)), fs.readlinkSync(link));
        const allowed = linkable.some((folder) => holds(folder, source));

        return allowed && !holds(this.root, place) ? [[place, { source, mode: "ro" }]] : [];
      }),
    );
  }
}
