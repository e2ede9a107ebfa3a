// Run by `gatelatch harden --undo`: node leave.js STATE_FOLDER WORKSPACE...
// Takes out of each workspace what the plugin put there, and removes the sites.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { removeGitGuard } from "./git_guard.js";
import { ifReadable, lstat } from "./links.js";
import { leaveStage } from "./migrate.js";
import { siteName } from "./site.js";
import { TMP } from "./tmp.js";
import { Workspace } from "./workspace.js";

const SITE = /\.browser$|-[\da-f]{8}(-[\da-f]{32})?$/;

const [stateDir, ...roots] = process.argv.slice(2);
const sites = path.join(stateDir, "gatelatch");

/**
 * Mount points are empty, and aliases are links.
 * @param {string} place
 * @returns {boolean}
 */
function holdsData(place) {
  const found = lstat(place);

  if (found?.isDirectory())
    return fs.readdirSync(place).some((name) => holdsData(`${place}/${name}`));
  return Boolean(found?.isFile() && found.size > 0);
}

/**
 * The agent's home and its skills' state are its work, so they move into the workspace.
 * @param {string} site
 * @param {string | undefined} root
 */
function removeSite(site, root) {
  const kept = ["home", "skills"].map((name) => path.join(site, name)).filter(holdsData);

  if (kept.length > 0 && !site.endsWith(".browser")) {
    if (!root)
      return void process.stdout.write(`${site} stays, since it holds an agent's files.\n`);
    // A new name, since the agent may have put a link at any other.
    const target = fs.mkdtempSync(path.join(root, "from-jail-"));

    fs.writeFileSync(path.join(target, ".gitignore"), "*\n");
    // The two may be on different filesystems.
    execFileSync("mv", ["--", ...kept, target]);
    process.stdout.write(`What the agent kept outside its workspace is now in ${target}.\n`);
  }
  fs.rmSync(site, { recursive: true });
}

const present = roots.filter((one) => fs.existsSync(one));

for (const root of present) {
  const own = fs.readdirSync(sites).find((name) => name.endsWith(siteName("", "rw", root)));
  const workspace = new Workspace(root, { loaded: [], kept: [], secret: [], linkable: [] });

  for (const note of leaveStage(workspace, path.join(sites, own ?? "none"))) {
    process.stdout.write(`${note}\n`);
  }
  removeGitGuard(root);
  fs.rmSync(path.join(root, path.dirname(TMP)), { recursive: true, force: true });
  for (const name of [".openclaw/sandbox-skills/skills", ".openclaw/sandbox-skills", ".openclaw"]) {
    const point = path.join(root, name);
    if (lstat(point)?.isDirectory() && fs.readdirSync(point).length === 0) fs.rmdirSync(point);
  }
}

// Only what the plugin named, since gatelatch's own state may be kept here too.
for (const name of fs.readdirSync(sites).filter((one) => SITE.test(one))) {
  const isOf = (/** @type {string} */ root) =>
    ["rw", "ro"].some((access) => name.includes(siteName("", access, root)));

  removeSite(path.join(sites, name), present.find(isOf));
}
ifReadable(() => fs.rmdirSync(sites));
