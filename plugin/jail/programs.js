// The owner's programs, as read-only mounts at their own paths. What comes along is chosen by name,
// since an install keeps its tokens beside its code, as in ~/.cargo/credentials.toml.

import fs from "node:fs";
import path from "node:path";

import { holds, ifReadable, realpath } from "./links.js";

/** Every jail has these. */
const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives"];
/** A folder of one of these names belongs to the install above it. */
const BIN = /^(s?bin|shims|condabin)$/;
const LIBRARIES = ["lib", "lib32", "lib64", "libexec", "include"];
const CODE = ["bin", "sbin", "share", ...LIBRARIES];

/** What else an install needs, by the entry that tells its kind. These are globs. */
const KINDS = Object.entries({
  "pyvenv.cfg": "pyvenv.cfg",
  // pyenv, rbenv, nodenv, asdf and mise
  shims: "shims versions version installs plugins *env.d",
  "conda-meta": "conda-meta condabin envs ssl compiler_compat *-conda*-linux-gnu etc/fonts",
  Cellar: "Cellar Caskroom opt Homebrew Library etc/openssl* etc/ca-certificates etc/fonts",
  "pkg/tool": "pkg src api go.env VERSION",
  "lib/jvm.cfg": "conf jmods release",
  "tools/image": "tools",
  // RubyGems
  specifications: "specifications gems extensions",
});
/** The settings of installs within one that is mounted whole. */
const SETTINGS =
  "{.,{versions,envs}/*,installs/*/*}/{conda-meta/state,etc/npmrc,pip.conf,.condarc,condarc}";
const SECRET_NAME = /^\.|^id_|secret|token|passw|credential|\.(env|pem|key|p12|pfx|kdbx)$/i;
const HOPS_MAX = 8;

/**
 * @typedef {import("./workspace.js").Mount & { optional?: boolean }} Mount
 * @typedef {object} Host
 * @property {string[]} folders where the gateway's commands look for programs, in order
 * @property {string} home
 * @property {(place: string) => boolean} isOpen whether a jail may be shown that place
 * @property {{ file: string, folder: string }} empty what covers a secret
 */

/** @param {string} place */
const stat = (place) => ifReadable(() => fs.statSync(place, { throwIfNoEntry: false }));

/** @param {string} folder */
const entriesOf = (folder) =>
  ifReadable(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];

/** @param {string} place */
const inSystem = (place) => SYSTEM.some((folder) => holds(folder, place));

/** @param {fs.Stats | undefined} found */
const isProgram = (found) => Boolean(found?.isFile() && found.mode & 0o111);

/** @param {string} script */
function interpreterOf(script) {
  const head = Buffer.alloc(256);

  ifReadable(() => {
    const fd = fs.openSync(script, "r");
    try {
      fs.readSync(fd, head);
    } finally {
      fs.closeSync(fd);
    }
  });
  // The second form is pip's, for a path that is too long for the first.
  return /^#!(?:\/bin\/sh\n'''exec' "?| *)(\/[^\s"\0]+)/.exec(head.toString())?.[1];
}

/** One look at the host's programs. */
export class Programs {
  /** @type {Record<string, Mount>} by their place in the jail */
  mounts = {};
  /** The folders of the host's search path that a jail has. */
  folders;
  #host;
  /** @type {Set<string>} */
  #places = new Set();
  /** @type {Set<string>} */
  #secrets = new Set();
  /** @type {Set<string>} */
  #seen = new Set();
  /** @type {Map<string, number | undefined>} what this look rests on, and when each last changed */
  #stamps = new Map();

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
    this.folders = host.folders.filter((folder) => this.#addFolder(folder));
    for (const place of this.#places) {
      const isInner = [...this.#places].some((other) => other !== place && holds(other, place));
      if (!isInner) this.mounts[place] = { source: realpath(place), mode: "ro", optional: true };
    }
    for (const secret of this.#secrets) this.#cover(secret);
  }

  /** Whether nothing has been installed or removed since. */
  get isCurrent() {
    return [...this.#stamps].every(([place, time]) => stat(place)?.ctimeMs === time);
  }

  /** @param {string} place */
  #watch(place) {
    const found = stat(place);

    this.#stamps.set(place, found?.ctimeMs);
    return found;
  }

  /** @param {string} place */
  #isOpen(place) {
    return [place, realpath(place)].every(this.#host.isOpen);
  }

  /** @param {string} task */
  #isNew(task) {
    return !this.#seen.has(task) && Boolean(this.#seen.add(task));
  }

  /**
   * Under both of its names, since programs spell either.
   * @param {string} place
   */
  #add(place) {
    if (!stat(place) || !this.#isOpen(place)) return;
    for (const name of [place, realpath(place)]) if (!inSystem(name)) this.#places.add(name);
  }

  /** @param {string} folder of programs */
  #addFolder(folder) {
    if (!this.#watch(folder)?.isDirectory()) return false;
    if (!inSystem(realpath(folder)) && !this.#isOpen(folder)) return false;

    this.#add(folder);
    if (!inSystem(realpath(folder))) {
      this.#addSurroundings(folder);
      this.#findSecrets(folder, 2);
    }
    if (!this.#isNew(`list ${realpath(folder)}`)) return true;
    for (const entry of entriesOf(folder)) {
      if (entry.isSymbolicLink() || !inSystem(folder)) this.#follow(`${folder}/${entry.name}`);
    }
    return true;
  }

  /**
   * Adds what a program's links and its first line lead to.
   * @param {string} program
   */
  #follow(program, hops = HOPS_MAX) {
    if (hops === 0 || !isProgram(stat(program))) return;
    const link = ifReadable(() => fs.readlinkSync(program));
    const next = link
      ? path.resolve(realpath(path.dirname(program)), link)
      : !inSystem(program) && interpreterOf(program);

    if (path.basename(program) === "rustup") this.#addRustup();
    if (!next || !this.#isNew(`follow ${next}`) || !isProgram(stat(next))) return;
    if (!inSystem(next)) {
      if (!this.#isOpen(next)) return;
      this.#add(next);
      this.#addSurroundings(path.dirname(next));
    }
    this.#follow(next, hops - 1);
  }

  /** @param {string} folder that holds a program */
  #addSurroundings(folder) {
    if (!this.#isNew(`around ${folder}`)) return;
    const real = realpath(folder);
    const [tree] = /^\/nix\/store(?=\/)|^.*?\/node_modules(?=\/)/.exec(real) ?? [];
    const [, brew] = /^(.+?)\/Cellar\//.exec(real) ?? [];

    if (tree) {
      this.#add(tree);
    } else if (brew) {
      this.#addInstall(brew);
    } else if (BIN.test(path.basename(folder))) {
      this.#addInstall(path.dirname(folder));
      this.#addInstall(path.dirname(real));
    } else if (real.startsWith("/opt/")) {
      this.#add(real);
      this.#findSecrets(real, 1);
    }
  }

  /** @param {string} prefix */
  #addInstall(prefix) {
    const { home } = this.#host;
    const real = realpath(prefix);

    if (holds(real, home) || !this.#isNew(`install ${prefix}`)) return;
    this.#watch(prefix);
    const kinds = KINDS.filter(([sign]) => stat(`${prefix}/${sign}`));
    const extras = fs.globSync(
      kinds.flatMap(([, globs]) => globs.split(" ")),
      { cwd: prefix },
    );
    // ~/.local/share has keyrings and browsers' profiles.
    const parts = real === `${home}/.local` ? LIBRARIES : [...CODE, ...extras];

    for (const part of parts.map((name) => `${prefix}/${name}`)) {
      if (holds(real, realpath(part))) this.#add(part);
    }
    if (stat(`${prefix}/bin`)) this.#findSecrets(`${prefix}/bin`, 1);
    if (kinds.length > 0) {
      for (const name of ["versions", "envs", "installs"]) this.#watch(`${prefix}/${name}`);
      for (const name of fs.globSync(SETTINGS, { cwd: prefix }))
        this.#secrets.add(`${prefix}/${name}`);
    }
  }

  #addRustup() {
    this.#add(process.env.RUSTUP_HOME ?? `${this.#host.home}/.rustup`);
  }

  /**
   * People keep a script's key beside the script.
   * @param {string} folder
   * @param {number} depth
   */
  #findSecrets(folder, depth) {
    if (!this.#isNew(`secrets ${depth} ${folder}`)) return;
    this.#watch(folder);
    for (const entry of entriesOf(folder)) {
      const place = `${folder}/${entry.name}`;
      const found = entry.isSymbolicLink() ? undefined : stat(place);

      if (!found || isProgram(found) || entry.name === "node_modules") continue;
      // Under a umask of 077 a file's mode says nothing.
      const isPrivate = !(found.mode & 0o044) && Number(stat(folder)?.mode) & 0o044;
      if (isPrivate || SECRET_NAME.test(entry.name)) this.#secrets.add(place);
      else if (found.isDirectory() && depth > 1) this.#findSecrets(place, depth - 1);
    }
  }

  /** @param {string} secret */
  #cover(secret) {
    const { file, folder } = this.#host.empty;
    const real = realpath(secret);
    const source = this.#watch(real)?.isDirectory() ? folder : file;

    // A venv beside a script, say.
    if ([...this.#places].some((place) => holds(real, place))) return;
    for (const [place, mount] of Object.entries(this.mounts)) {
      if (!holds(mount.source, real)) continue;
      this.mounts[place + real.slice(mount.source.length)] = { source, mode: "ro" };
    }
  }
}
