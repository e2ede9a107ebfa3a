import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import test from "node:test";

import { readRequest } from "../../plugin/jail/backup.js";
import { GitGuard, removeGitGuard } from "../../plugin/jail/git_guard.js";
import { Workspace } from "../../plugin/jail/workspace.js";
import { put, read, scratch } from "./scratch.js";

Object.assign(process.env, {
  GIT_CONFIG_GLOBAL: "/dev/null", GIT_AUTHOR_NAME: "a", GIT_AUTHOR_EMAIL: "a@b.invalid",
  GIT_COMMITTER_NAME: "a", GIT_COMMITTER_EMAIL: "a@b.invalid",
});

const EVERYDAY = `git status; git commit -qam a; git add -A; git status; git diff HEAD; git add -A
  git commit -qm b; git stash; git stash pop; git reset -q --hard; git add -A; git status`;

function open(t, below = "") {
  const top = scratch(t, { [`${below}memory/day.md`]: "tea", [`${below}was-a-file`]: "x" });
  const root = `${top}/${below}`;
  const mark = `${scratch(t)}/ran`;
  const sh = (script, cwd = root) => spawnSync("sh", ["-c", script], { cwd, encoding: "utf8" });
  const gitGuard = new GitGuard();

  return {
    top,
    root,
    sh,
    ran: () => fs.existsSync(mark),
    guard: () => gitGuard.ensure(new Workspace(root, { loaded: [], kept: [] })),
    plant(name) {
      fs.rmSync(`${root}/${name}`, { force: true, recursive: true });
      put(`${root}/${name}`, { a: "a" });
      sh(`git init -q; git add a; git commit -qm a; git config core.fsmonitor 'touch ${mark} #'`,
        `${root}/${name}`);
    },
  };
}

for (const name of ["memory/planted", "project", 'odd "\né', "was-a-file"]) {
  test(`the operator's git runs nothing of a repository at ${JSON.stringify(name)}`, (t) => {
    for (const guarded of [false, true]) {
      const { sh, guard, plant, ran } = open(t);

      sh("git init -q; git add -A; git commit -qm first");
      if (guarded) guard();
      plant(name);
      sh(EVERYDAY);
      assert.equal(ran(), !guarded);
      assert.equal(sh("git show HEAD:memory/day.md").stdout, "tea");
    }
  });
}

test("nor of one that was added before, or before there was a repository", (t) => {
  for (const before of ["git init -q; git add -A; git commit -qm first", "true"]) {
    const { sh, guard, plant, ran } = open(t);

    plant("project");
    sh(before);
    guard();
    assert.match(sh(`git init -q; ${EVERYDAY}`).stderr, /project is left out/);
    assert.ok(!ran());
  }
});

test("nor when the operator has git show the changes inside submodules", (t) => {
  const { root, sh, guard, plant, ran } = open(t);
  const config = `${scratch(t, { config: "[diff]\n\tsubmodule = diff\n" })}/config`;

  sh("git init -q; git add -A; git commit -qm first");
  guard();
  plant("was-a-file");
  sh('git config diff.external "$(git config core.fsmonitor)"', `${root}/was-a-file`);
  assert.match(sh(`GIT_CONFIG_GLOBAL=${config} git diff`).stdout, /was-a-file/);
  assert.ok(!ran());
});

test("a git that cannot be started is not taken for a host without git", (t) => {
  const { root } = open(t);
  const { PATH } = process.env;

  t.after(() => (process.env.PATH = PATH));
  process.env.PATH = scratch(t, { git: "not executable" });
  assert.throws(() => new GitGuard().ensure({ root, hookFolders: [] }), /EACCES/);
});

test("a gitlink that was added with no hook is taken out at the next look", (t) => {
  const { sh, guard, plant, ran } = open(t);

  guard();
  plant("project");
  sh("git -c core.hooksPath=/dev/null add -A; git status");
  guard();
  sh(`git add -A; ${EVERYDAY}`);
  assert.ok(!ran());
});

test("a repository above the workspace is guarded, and keeps its other gitlinks", (t) => {
  const { top, sh, guard, plant, ran } = open(t, "work space/");

  sh("git init -q; git init -q lib; git -C lib commit -qm a --allow-empty", top);
  guard();
  plant("project");
  sh(EVERYDAY);
  assert.ok(!ran());
  assert.match(sh("git ls-files -s", top).stdout, /^160000 .*\tlib$/m);
});

test("the operator's submodules and hooks stay, and a hook that is replaced is mended", (t) => {
  const { root, sh, guard, plant, ran } = open(t);
  const hook = `${root}/.git/hooks/post-index-change`;

  sh("git init -q; git init -q lib; git -C lib commit -qm a --allow-empty");
  put(root, { ".gitmodules": '[submodule "the lib"]\n\tpath = lib\n' });
  guard();
  fs.rmSync(hook);
  fs.writeFileSync(hook, "#!/usr/bin/env bash\necho mine > .git/mine\n", { mode: 0o755 });
  guard();
  plant("project");
  sh(EVERYDAY);
  assert.ok(!ran());
  assert.equal(read(root, ".git/mine"), "mine\n");
  assert.match(sh("git ls-files -s").stdout, /^160000 .*\tlib$/m);

  fs.writeFileSync(hook, "#!/usr/bin/python3\n");
  assert.throws(guard, /no executable shell script/);
});

test("taking the guard out leaves .git as it was", (t) => {
  const { root, sh, guard } = open(t);
  const state = () => sh("find .git -type f | sort | xargs cksum; find .git -type d | sort").stdout;

  sh("git init -q");
  fs.writeFileSync(`${root}/.git/hooks/prepare-commit-msg`, "#!/bin/sh\n: mine\n", { mode: 0o755 });
  const before = state();
  guard();
  assert.notEqual(state(), before);
  removeGitGuard(root);
  assert.equal(state(), before);
});

test("the backup takes only add and commit, and of git's own options only the author", () => {
  const ask = (...words) => readRequest(["", "/w", "", "n", "e", ...words].join("\0"));
  const { settings, words } = ask("-c", "core.editor=x", "-c", "user.name=m", "-C", ".", "commit");

  assert.deepEqual([settings, words], [["user.name=n", "user.email=e", "user.name=m"], ["commit"]]);
  for (const first of ["config", "--exec-path=/tmp"]) {
    assert.throws(() => ask(first, "add"), /only/);
  }
});
