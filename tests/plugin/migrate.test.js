import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { leaveStage } from "../../plugin/jail/migrate.js";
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
