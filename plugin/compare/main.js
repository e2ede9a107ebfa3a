// Run by `gatelatch policy compare`. It reads {program} as JSON, and prints what that OpenClaw
// offers, or {error}.

import fs from "node:fs";
import path from "node:path";

import { packageOf } from "../release.js";
import { describe } from "./installed.js";

/** @param {string} program a path, or a name on PATH */
function locate(program) {
  const folders = program.includes("/") ? ["/"] : (process.env.PATH ?? "").split(":");
  const found = folders.map((folder) => path.resolve(folder, program)).find(fs.existsSync);
  const installed = found && packageOf(found);

  if (installed) return installed;
  throw new Error("it is not OpenClaw's program; name the package's openclaw.mjs with --openclaw");
}

/**
 * The package's code is about to run, and its owner could have put anything there.
 * @param {string} root
 */
function becomeOwner(root) {
  const { uid, gid } = fs.statSync(root);

  if (process.getuid?.() !== 0 || uid === 0) return;
  process.setgroups?.([]);
  process.setgid?.(gid);
  process.setuid?.(uid);
  process.env = {};
}

const { program } = JSON.parse(fs.readFileSync(0, "utf8"));
const answer = {};

try {
  const { root, version } = locate(program);

  answer.release = version;
  becomeOwner(root);
  Object.assign(answer, await describe(root));
} catch (error) {
  answer.error = `cannot read ${program}: ${Object(error).message}`;
}
// OpenClaw's modules may leave timers running.
process.stdout.write(JSON.stringify(answer), () => process.exit());
