// Which release of OpenClaw this is, and how it differs from the newest.

import { execFile } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

import { NEEDED } from "./fetch/readers.js";

/**
 * The plugin's part of an entry. docs/reference/catalog.md explains them.
 * @typedef {object} Differences
 * @property {boolean} [extendedStable]
 * @property {string[]} [lacks]
 * @property {Record<string, string>} [names] each of its own, with the newest release's
 */

/** @type {Record<string, Differences>} */
export const RELEASES = JSON.parse(fs.readFileSync(new URL("releases.json", import.meta.url), "utf8"));

const HOOKS = ["reply_dispatch", "before_agent_run", "before_tool_call"];

/** @param {string} one @param {string} other */
const isBefore = (one, other) => one.localeCompare(other, "en", { numeric: true }) < 0;

/**
 * @param {string} program the gateway's main script, at the top of its package or in dist/
 * @returns {{ root: string, version: string } | undefined}
 */
export function packageOf(program) {
  const root = path.dirname(fs.realpathSync(program)).replace(/\/dist$/, "");
  if (!fs.existsSync(`${root}/package.json`)) return undefined;

  return { root, version: JSON.parse(fs.readFileSync(`${root}/package.json`, "utf8")).version };
}

/** As config/release.c finds them. @param {string} version */
export function differencesOf(version) {
  const line = Object.keys(RELEASES).find(
    (known) =>
      RELEASES[known].extendedStable &&
      version.startsWith(known.replace(/\d+$/, "")) &&
      isBefore(known, version),
  );
  return RELEASES[line ?? version] ?? {};
}

/** @type {Differences | undefined} */
let running;
const differences = () => (running ??= differencesOf(packageOf(process.argv[1])?.version ?? ""));

/**
 * @param {"requester" | "inputProvenance" | "registrationContext" | "executor" | "drafts" |
 *   "guardedDownload"} part
 */
export const lacks = (part) => differences().lacks?.includes(part) === true;

const names = () => Object.entries(differences().names ?? {});

/** What the newest release calls something of this one's. @param {string} own */
export const usualName = (own) => names().find(([name]) => name === own)?.[1] ?? own;

/** The other way round. @param {string} usual */
export const ownName = (usual) => names().find(([, name]) => name === usual)?.[0] ?? usual;

/**
 * A function of OpenClaw's SDK that an import cannot name, since some release has it elsewhere.
 * @param {string} module
 * @param {string} name
 * @returns {(...args: any[]) => any}
 */
export function sdkFunction(module, name) {
  /** @type {Function} */
  let found;

  return (...args) => {
    found ??= createRequire(fs.realpathSync(process.argv[1]))(
      `openclaw/plugin-sdk/${ownName(module)}`,
    )[ownName(name)];
    return found(...args);
  };
}

/**
 * Those of the texts that are in the folder's code, less the workers' copy of it.
 * @param {string} folder
 * @param {string[]} texts
 * @returns {Promise<string[]>}
 */
function search(folder, texts) {
  const where = ["--include=*.js", "--include=*.mjs", "--exclude-dir=worker", "--", folder];
  const words = ["-rhoaF", ...texts.map((text) => `-e${text}`), ...where];

  return new Promise((resolve, reject) => {
    execFile("grep", words, { env: { ...process.env, LC_ALL: "C" } }, (error, found) =>
      error && error.code !== 1 ? reject(error) : resolve(found.split("\n")),
    );
  });
}

/**
 * The guards know OpenClaw's hooks, and the functions that fetch for the agent, by their names. One
 * that a release renames would go unguarded with no sign, so this throws unless it finds each.
 * @param {string} program
 * @param {string[]} tested The search takes half a second, so for these the tests have done it.
 */
export async function checkRelease(program, tested = Object.keys(RELEASES)) {
  const { root, version = "" } = packageOf(program) ?? {};
  if (tested.includes(version)) return;

  const needed = NEEDED.filter(({ since }) => !isBefore(version, since));
  const texts = [...HOOKS.map((name) => `"${name}"`), ...needed.map(({ text }) => text)];
  const found = await search(`${root}/dist`, texts);
  const missing = texts.filter((text) => !found.includes(text));

  if (missing.length > 0) {
    throw new Error(
      `gatelatch cannot guard OpenClaw ${version}, whose code lacks ${missing.join(", ")}. ` +
        "No turn starts until you update gatelatch, or go back to the earlier OpenClaw",
    );
  }
}
