// The workspace as a jail sees it.
//
// Its root holds what OpenClaw and git load, so no jail ever gets it writable; yet `mkdir project`
// must work there. The jail's root is therefore a stage, a folder inside the workspace, with each
// real entry mounted over it. What the agent adds stays on the stage, where nothing loads it, and
// the real root gets a link to it, unless its name is one that would be loaded.
//
// The agent can swap anything on the stage at any time, so nothing here follows a link into it.

import fs from "node:fs";
import path from "node:path";

import { gitPlaces } from "./git.js";
import { linksIn, trail } from "./links.js";

export const WORKDIR = "/workspace";
export const STAGE = ".gatelatch";

/** OpenClaw ignores this folder if it is a link. */
const MEMORY = "memory";

/** Where one of these is missing, an empty read-only one stands in, so that creating it fails. */
const RESERVED_FILES = ["AGENTS", "SOUL", "IDENTITY", "USER", "BOOTSTRAP", "MEMORY", "BOOT"].map(
  (name) => `${name}.md`,
);
const RESERVED_FOLDERS = ["skills", "hooks", ".agents", ".git", ".openclaw"];

const PERSONA = [...RESERVED_FILES, "TOOLS.md", "HEARTBEAT.md", "CLAUDE.md"];
const LOADED_FOLDERS = ["skills", ".agents/skills", "hooks", ".openclaw/extensions", "users"];

/** With HEAD, git would take the root for a bare repository, and read `config`. */
const LOADED = new Set(
  [...PERSONA, ...RESERVED_FOLDERS, "users", "HEAD"].map((name) => name.toLowerCase()),
);

/**
 * Hides the stage from the host's git, which would run the config of a repository that `git add -A`
 * had once found there. In a jail it is always covered by a mount.
 */
const IGNORE = { name: ".gitignore", text: "*\n" };

/**
 * What the config places.
 * @typedef {object} Elsewhere
 * @property {string[]} loaded code and instructions, and all that their links lead to
 * @property {string[]} kept only to be kept from the agent's writes
 * @property {string[]} secret
 */

/** @typedef {{ source: string, mode: "ro" | "rw" }} Mount */

/** @param {string} place */
export function lstat(place) {
  try {
    return fs.lstatSync(place, { throwIfNoEntry: false });
  } catch (error) {
    if (Object(error).code === "ENOTDIR") return undefined;
    throw error;
  }
}

/** @param {string} place */
export function realpath(place) {
  try {
    return fs.realpathSync(place);
  } catch {
    return place;
  }
}

/**
 * The entry of root that place is in, or is; nothing if it is elsewhere.
 * @param {string} root
 * @param {string} place
 */
export function entryOf(root, place) {
  const [first] = path.relative(root, place).split("/");
  return first === "" || first === ".." ? undefined : first;
}

/**
 * Whether its name alone could make a program on the host load it.
 * @param {string} name
 */
const isLoadedName = (name) => name.startsWith(".") || LOADED.has(name.toLowerCase());

/**
 * For a step that a running command may have overtaken, or made needless.
 * @param {() => void} step
 */
function unlessOvertaken(step) {
  try {
    step();
  } catch (error) {
    const code = /** @type {NodeJS.ErrnoException} */ (error).code ?? "";
    if (!["ENOENT", "EEXIST", "ENOTEMPTY", "EISDIR", "ENOTDIR"].includes(code)) throw error;
  }
}

export class Workspace {
  #stage;
  #own;
  #elsewhere;

  /**
   * @param {string} root
   * @param {string} own a folder that no jail can write, for this workspace alone
   * @param {() => Elsewhere} elsewhere
   */
  constructor(root, own, elsewhere) {
    this.root = fs.realpathSync(root);
    this.#stage = path.join(this.root, STAGE);
    this.#own = own;
    this.#elsewhere = elsewhere;
    fs.mkdirSync(path.join(own, "empty"), { recursive: true });
    fs.writeFileSync(path.join(own, "blank"), "");
  }

  /**
   * Readies the stage for a launch, and returns the mounts by their place in the jail.
   * @param {Record<string, string>} [inner] read-only folders to mount below .openclaw
   * @returns {Record<string, Mount>}
   */
  mounts(inner = {}) {
    unlessOvertaken(() => fs.mkdirSync(this.#stage));
    if (!lstat(this.#stage)?.isDirectory()) throw new Error(`${this.#stage} must be a folder`);
    this.publish();
    for (const name of Object.keys(inner)) {
      fs.mkdirSync(path.join(this.root, name), { recursive: true });
    }

    const entries = this.#entries();
    this.#makeMountPoints(entries);
    for (const [name, source] of Object.entries(inner)) entries.set(name, { source, mode: "ro" });
    return Object.fromEntries([
      [WORKDIR, { source: this.#stage, mode: "rw" }],
      ...[...entries].map(([name, mount]) => [`${WORKDIR}/${name}`, mount]),
    ]);
  }

  /** Brings the real root's links in line with what the agent has on the stage. */
  publish() {
    const points = new Set(this.#mountPoints());
    const loaded = this.#loadedEntries();
    // An operator who has OpenClaw load what the agent made takes it out of the agent's hands.
    for (const name of loaded) {
      if (this.#isPublished(name)) this.#promote(name);
    }

    const made = fs
      .readdirSync(this.#stage, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() || entry.isFile())
      .map(({ name }) => name)
      .filter((name) => !points.has(name) && !isLoadedName(name) && !loaded.has(name));

    const wanted = new Set(made);
    for (const name of fs.readdirSync(this.root)) {
      if (!wanted.has(name) && this.#isPublished(name)) fs.unlinkSync(this.#real(name));
    }
    for (const name of made.filter((name) => !lstat(this.#real(name)))) {
      if (name === MEMORY) this.#promote(name);
      else unlessOvertaken(() => fs.symlinkSync(`${STAGE}/${name}`, this.#real(name)));
    }
  }

  /**
   * Makes the memory folder, if name is in it. Not sooner, since it ends the first-run bootstrap.
   * @param {string} name
   * @returns {boolean} whether it is new
   */
  admitMemory(name) {
    const wanted = name.split("/")[0] === MEMORY && !lstat(this.#real(MEMORY));
    if (wanted) fs.mkdirSync(this.#real(MEMORY));
    return wanted;
  }

  /**
   * Whether the jail shows a stand-in for it.
   * @param {string} name
   */
  lacks(name) {
    const reserved = RESERVED_FILES.includes(name) || RESERVED_FOLDERS.includes(name);
    return reserved && !lstat(this.#real(name));
  }

  /**
   * Whether a write to it is refused, or would never reach the real root.
   * @param {string} name relative to the root
   */
  guards(name) {
    const [first] = name.split("/");
    return LOADED.has(first.toLowerCase()) || this.#loadedEntries().has(first);
  }

  /** @param {string} name */
  #real(name) {
    return path.join(this.root, name);
  }

  /** @param {string} name */
  #isPublished(name) {
    const place = this.#real(name);
    return Boolean(lstat(place)?.isSymbolicLink()) && fs.readlinkSync(place) === `${STAGE}/${name}`;
  }

  /**
   * Only a folder can be renamed onto a folder, so a link that is swapped in stays behind.
   * @param {string} name
   */
  #promote(name) {
    if (!lstat(path.join(this.#stage, name))?.isDirectory()) return;
    if (this.#isPublished(name)) fs.unlinkSync(this.#real(name));
    fs.mkdirSync(this.#real(name));
    unlessOvertaken(() => fs.renameSync(path.join(this.#stage, name), this.#real(name)));
  }

  /** Every place on the way to what the host loads, by its name, the config, git or a link. */
  #loadedPlaces() {
    const { loaded, kept } = this.#elsewhere();
    const { hooks, others } = gitPlaces(this.root);
    const folders = [...loaded, ...hooks, ...LOADED_FOLDERS.map((name) => this.#real(name))];
    const whole = folders.find((folder) => [this.root, this.#stage].includes(realpath(folder)));

    if (whole) {
      throw new Error(
        `gatelatch: denied. OpenClaw or git loads ${whole}, the whole workspace, as code or ` +
          "instructions. The operator must name a folder inside it instead.",
      );
    }
    const places = [
      ...kept,
      ...others,
      ...[...PERSONA, ...RESERVED_FOLDERS].map((name) => this.#real(name)),
      ...folders.flatMap((folder) => [folder, ...linksIn(folder)]),
    ];
    return [...new Set(places.flatMap(trail))];
  }

  #loadedEntries(places = this.#loadedPlaces()) {
    return new Set(
      places.flatMap((place) => entryOf(this.#stage, place) ?? entryOf(this.root, place) ?? []),
    );
  }

  /** What to mount over the stage, by name. */
  #entries() {
    const places = this.#loadedPlaces();
    const loaded = this.#loadedEntries(places);
    const hidden = this.#elsewhere().secret.map((place) => entryOf(this.root, realpath(place)));
    /** @type {Map<string, Mount>} */
    const entries = new Map();

    // What is loaded straight from the stage needs no link at the root to take effect.
    for (const name of places.flatMap((place) => entryOf(this.#stage, place) ?? [])) {
      entries.set(name, { source: path.join(this.#own, "empty"), mode: "ro" });
    }
    for (const name of [...RESERVED_FILES, IGNORE.name]) {
      entries.set(name, { source: path.join(this.#own, "blank"), mode: "ro" });
    }
    for (const name of RESERVED_FOLDERS) {
      entries.set(name, { source: path.join(this.#own, "empty"), mode: "ro" });
    }
    for (const entry of fs.readdirSync(this.root, { withFileTypes: true })) {
      const { name } = entry;
      if (name === STAGE || hidden.includes(name)) continue;
      if (!entry.isDirectory() && !entry.isFile()) continue;
      const mode = isLoadedName(name) || loaded.has(name) ? "ro" : "rw";
      entries.set(name, { source: this.#real(name), mode });
    }
    return entries;
  }

  /** @returns {string[]} the names on the stage that are only there to be mounted on */
  #mountPoints() {
    const file = path.join(this.#own, "mount-points.json");
    return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : [];
  }

  /** @param {Map<string, Mount>} entries */
  #makeMountPoints(entries) {
    const before = this.#mountPoints();
    const after = [...entries.keys()];

    for (const name of before.filter((name) => !entries.has(name))) this.#vacate(name);
    for (const [name, { source }] of entries) {
      const point = path.join(this.#stage, name);
      const folder = lstat(source)?.isDirectory();

      if (this.#isVacant(point) && lstat(point)?.isDirectory() === folder) continue;
      this.#vacate(name);
      if (folder) fs.mkdirSync(point);
      else fs.writeFileSync(point, this.#filling(point), { flag: "wx" });
    }
    if (String(before) !== String(after)) {
      const file = path.join(this.#own, "mount-points.json");
      fs.writeFileSync(`${file}.new`, JSON.stringify(after));
      fs.renameSync(`${file}.new`, file);
    }
  }

  /** @param {string} point */
  #isVacant(point) {
    const found = lstat(point);
    if (found?.isDirectory()) return fs.readdirSync(point).length === 0;
    return found?.isFile() && found.size === this.#filling(point).length;
  }

  /** @param {string} point */
  #filling(point) {
    return path.basename(point) === IGNORE.name ? IGNORE.text : "";
  }

  /**
   * Frees a name on the stage. What the agent had there is kept under another.
   * @param {string} name
   */
  #vacate(name) {
    const point = path.join(this.#stage, name);

    unlessOvertaken(() => {
      if (!this.#isVacant(point)) fs.renameSync(point, `${point}.agent-${Date.now()}`);
      else if (lstat(point)?.isDirectory()) fs.rmdirSync(point);
      else fs.unlinkSync(point);
    });
  }
}
