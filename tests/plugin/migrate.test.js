import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import test from "node:test";

import { Backend } from "../../plugin/jail/backend.js";
import { leaveStage } from "../../plugin/jail/migrate.js";
import { Toolbox } from "../../plugin/jail/toolbox.js";
import { Workspace } from "../../plugin/jail/workspace.js";
import { put, read, scratch } from "./scratch.js";

const NOWHERE = { loaded: [], kept: [], secret: [], linkable: [] };

/** A workspace as the first release leaves it. */
function staged(t) {
  const root = scratch(t, { "SOUL.md": "soul", "notes/a": "note", "plan.txt": "the operator's" });
  const own = scratch(t, { "mount-points.json": '["SOUL.md", "notes", "removed"]' });
  const stage = `${root}/.gatelatch`;

  put(stage, {
    ".gitignore": "*\n", "SOUL.md": "", "BOOT.md": "", "removed": "",
    "project/src/a.c": "int", "out.csv": "1,2", "empty.txt": "", ".venv/bin/python": "py",
    "plan.txt": "the agent's", "TOOLS.md": "never loaded", ".envrc": "never run",
  });
  for (const name of ["notes", "skills", ".git"]) fs.mkdirSync(`${stage}/${name}`);
  for (const name of ["project", "out.csv", "empty.txt", "deleted"]) {
    fs.symlinkSync(`.gatelatch/${name}`, `${root}/${name}`);
  }
  fs.symlinkSync("project/src", `${stage}/latest`);
  fs.symlinkSync("skills", `${stage}/memory`);
  return { root, migrate: () => leaveStage(new Workspace(root, NOWHERE), own) };
}

function assertMoved(root) {
  const texts = {
    "SOUL.md": "soul", "notes/a": "note", "plan.txt": "the operator's", "project/src/a.c": "int",
    "out.csv": "1,2", "empty.txt": "", ".venv/bin/python": "py", "latest/a.c": "int",
    "agent-1-plan.txt": "the agent's", "agent-1-TOOLS.md": "never loaded",
    "agent-1-.envrc": "never run",
  };
  const entries = fs.readdirSync(root, { withFileTypes: true });
  const names = [...Object.keys(texts).map((name) => name.split("/")[0]), "agent-1-memory"];

  for (const [name, text] of Object.entries(texts)) assert.equal(read(root, name), text);
  assert.deepEqual(entries.map(({ name }) => name), names.sort());
  assert.deepEqual(entries.filter((one) => one.isSymbolicLink()).map(({ name }) => name), [
    "agent-1-memory", "latest",
  ]);
}

test("all that the agent made reaches the root, and none of it under a loaded name", (t) => {
  const { root, migrate } = staged(t);

  assert.equal(migrate().length, 4);
  assertMoved(root);
  assert.deepEqual(migrate(), []);
});

test("a migration that is cut short at any rename is finished by the next", (t) => {
  const { renameSync } = fs;

  for (let allowed = 0; allowed < 9; allowed++) {
    const { root, migrate } = staged(t);
    let left = allowed;
    const cut = t.mock.method(fs, "renameSync", (...names) => {
      if (left-- === 0) throw new Error("cut");
      renameSync(...names);
    });
    assert.throws(migrate, /cut/);
    cut.mock.restore();
    migrate();
    assertMoved(root);
  }
});

test("a skill that the operator linked from the stage is still loaded, and still guarded", (t) => {
  const { root, migrate } = staged(t);
  fs.mkdirSync(`${root}/skills`);
  fs.symlinkSync("../.gatelatch/project", `${root}/skills/made`);

  migrate();
  assert.equal(read(root, "skills/made/src/a.c"), "int");
  assert.ok(new Workspace(root, NOWHERE).guards("project"));
});

test("a name that is not UTF-8 does not stop it", (t) => {
  const { root, migrate } = staged(t);
  for (const name of ["caf\xe9", "caf\xe8", "\xff".repeat(255)]) {
    fs.writeFileSync(Buffer.from(`${root}/.gatelatch/${name}`, "latin1"), "kept");
  }

  assert.equal(migrate().length, 7);
  const names = fs.readdirSync(root).filter((name) => name.includes("\uFFFD"));
  assert.deepEqual(names.map((name) => read(root, name)), ["kept", "kept", "kept"]);
});

test("nor does a folder that its owner may not write", (t) => {
  const root = scratch(t, { ".gatelatch/cache/a": "kept" });
  const user = process.geteuid();
  // Root may move anything.
  const owner = user || 65534;

  for (const name of ["", "/.gatelatch", "/.gatelatch/cache"]) fs.chownSync(root + name, owner, -1);
  fs.chmodSync(`${root}/.gatelatch/cache`, 0o555);
  const workspace = new Workspace(root, NOWHERE);
  process.seteuid(owner);
  try {
    leaveStage(workspace, `${root}/none`);
  } finally {
    process.seteuid(user);
  }
  assert.equal(fs.statSync(`${root}/cache`).mode & 0o777, 0o555);
  fs.chmodSync(`${root}/cache`, 0o755);
  assert.equal(read(root, "cache/a"), "kept");
});

test("the plugin migrates as it starts, and the next backup holds content", (t) => {
  const { root } = staged(t);
  const git = (...words) => String(execFileSync("git", words, { cwd: root, stdio: "pipe" }));
  const warn = t.mock.fn();

  git("init");
  git("add", "-A");
  new Backend({
    agents: ["main"], workspace: () => root, stateDir: scratch(t), logger: { warn },
    loadedPaths: () => [], keptPaths: [], secretPaths: [], linkablePaths: [],
  }).start();
  git("add", "-A");
  assert.equal(git("show", ":out.csv", ":project/src/a.c"), "1,2int");
  assert.equal(warn.mock.callCount(), 4);
  assert.ok(fs.existsSync(`${root}/.git/hooks/post-index-change`));
});

test("a link that old venvs lead to stays, and hides none of the owner's programs", (t) => {
  const folder = scratch(t, { "bin/python3": "" });
  const gateway = {
    searchPath: () => ["/usr/bin"], workspace: () => folder, stateDir: scratch(t), settings: {},
    workspaces: [], secretPaths: [], skillEntries: [],
  };
  const { mounts, environment } = new Toolbox(gateway, "main", folder).equip(undefined, {});

  assert.ok(fs.existsSync(`${mounts["/opt/gatelatch"].source}/bin/python3`));
  assert.ok(!environment.PATH.includes("/opt/gatelatch/bin"));
});
