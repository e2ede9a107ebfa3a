// The guards know OpenClaw's hooks, and the functions that fetch for the agent, by their names. One
// that a release renames would go unguarded with no sign, so the plugin looks for each at its start.

import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { NEEDED } from "./fetch/readers.js";

const HOOKS = ["reply_dispatch", "before_agent_run", "before_tool_call"];
/** The search takes half a second, so for these the tests have done it. */
export const TESTED = ["2026.9.1", "2026.9.6"];
const NUMERIC = { numeric: true };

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
 * Throws unless that OpenClaw has all that the guards look for.
 * @param {string} program the gateway's main script, at the top of its package or in dist/
 */
export async function checkRelease(program, tested = TESTED) {
  const root = path.dirname(fs.realpathSync(program)).replace(/\/dist$/, "");
  const { version } = JSON.parse(fs.readFileSync(`${root}/package.json`, "utf8"));
  if (tested.includes(version)) return;

  const needed = NEEDED.filter(({ since }) => since.localeCompare(version, "en", NUMERIC) <= 0);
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
