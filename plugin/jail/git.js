// Where the host's git finds config and code when it runs at the workspace's root.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

import { ifReadable } from "./links.js";

const INCLUDE = /^include(if\..*)?\.path$/s;
const SUBMODULE = /^submodule\..*\.path$/s;
/** The keys whose value is a command line. */
const COMMAND = new RegExp(
  "^(alias|pager)\\.|\\.(askpass|clean|cmd|\\w*command|difffilter|driver|editor|external|" +
    "fsmonitor|gitproxy|helper|pager|process|program|smudge|textconv)$",
);
const FILES_MAX = 64;

/** @type {Map<string, string[][]>} */
const parsed = new Map();

/** @param {string} file */
function textOf(file) {
  const found = ifReadable(() => fs.statSync(file, { throwIfNoEntry: false }));
  return found?.isFile() ? ifReadable(() => fs.readFileSync(file, "utf8")) : undefined;
}

/**
 * Its keys and values, as git itself reads them. Each text is read once.
 * @param {string} file
 */
function settingsOf(file) {
  const input = textOf(file);
  if (!input) return [];
  const known = parsed.get(input);
  if (known) return known;

  const { error, stdout } = spawnSync("git", ["config", "--file=-", "--no-includes", "-lz"], {
    input,
    cwd: "/",
    encoding: "utf8",
  });
  if (Object(error).code === "ENOENT") return [];
  if (!stdout && error) throw error;

  const settings = stdout.split("\0").map((setting) => setting.split(/\n(.*)/s));
  if (parsed.size >= FILES_MAX) parsed.clear();
  parsed.set(input, settings);
  return settings;
}

/**
 * Not normalised: after a link, `..` leads elsewhere.
 * @param {string} folder
 * @param {string} name
 */
function from(folder, name) {
  const whole = name.replace(/^~(?=\/|$)/, os.homedir());
  return path.isAbsolute(whole) ? whole : `${folder}/${whole}`;
}

/**
 * The program that a command line starts, and the files that it names, which may be scripts.
 * @param {string} root
 * @param {string} command
 */
function scriptsOf(root, command) {
  const [first = "", ...rest] = command.match(/[^\s"'!;&|()<>]+/g) ?? [];
  const isFile = (/** @type {string} */ word) =>
    ifReadable(() => fs.statSync(from(root, word), { throwIfNoEntry: false })?.isFile());

  return [...(first.includes("/") ? [first] : []), ...rest.filter(isFile)].map((word) =>
    from(root, word),
  );
}

/**
 * Every include counts, whatever its condition. So does a submodule, since `git status` enters it.
 * @param {string} root
 * @returns {{ hooks: string[], others: string[] }}
 */
export function gitPlaces(root) {
  const pointer = textOf(`${root}/.git`)?.replace(/^gitdir:/, "");
  const own = from(root, pointer?.trim() ?? ".git");
  const common = from(own, textOf(`${own}/commondir`)?.trim() ?? ".");
  const hooks = [`${common}/hooks`];
  const others = [own];
  const files = new Set([
    `${common}/config`,
    `${own}/config.worktree`,
    `${root}/.gitmodules`,
    `${os.homedir()}/.gitconfig`,
    `${process.env.XDG_CONFIG_HOME || `${os.homedir()}/.config`}/git/config`,
    "/etc/gitconfig",
  ]);

  for (const file of files) {
    if (files.size > FILES_MAX) throw new Error(`git's config includes too many files: ${file}`);
    for (const [key, value] of settingsOf(file)) {
      if (!value) continue;
      if (INCLUDE.test(key)) files.add(from(path.dirname(file), value));
      if (key === "core.hookspath") hooks.push(from(root, value));
      if (COMMAND.test(key)) others.push(...scriptsOf(root, value));
      if (SUBMODULE.test(key)) others.push(from(root, value));
    }
  }
  return { hooks, others: [...others, ...files] };
}
