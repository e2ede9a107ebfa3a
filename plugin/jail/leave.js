// Run by `gatelatch harden --undo`: node leave.js STATE_FOLDER WORKSPACE...
// Takes out of each workspace what the plugin put there.

import fs from "node:fs";
import path from "node:path";

import { removeGitGuard } from "./git_guard.js";
import { lstat } from "./links.js";
import { leaveStage } from "./migrate.js";
import { siteName } from "./site.js";
import { TMP } from "./tmp.js";
import { Workspace } from "./workspace.js";

const [stateDir, ...roots] = process.argv.slice(2);
const sites = path.join(stateDir, "gatelatch");

for (const root of roots.filter((one) => fs.existsSync(one))) {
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
