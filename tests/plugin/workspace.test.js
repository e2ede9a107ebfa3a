import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import test from "node:test";

import { loadedPaths, secretFiles } from "../../plugin/jail/loaded.js";
import { providePrograms, requiredPrograms } from "../../plugin/jail/programs.js";
import { STAGE, Workspace } from "../../plugin/jail/workspace.js";
import { put, read, scratch } from "./scratch.js";

function open(t, files) {
  const root = scratch(t, files);
  const elsewhere = { loaded: [], kept: [], secret: [] };
  const workspace = new Workspace(root, scratch(t), () => elsewhere);
  const writable = () =>
    Object.entries(workspace.mounts())
      .filter(([, { mode }]) => mode === "rw")
      .map(([, { source }]) => source.slice(root.length + 1))
      .sort();
  return { root, stage: `${root}/${STAGE}`, workspace, elsewhere, writable };
}

test("the root and all that the host loads are never writable", (t) => {
  const { writable } = open(t, {
    "SOUL.md": "", "memory.md": "", "skills/a/SKILL.md": "", "hooks/a": "", ".git/config": "",
    ".env": "", "users/a/USER.md": "", "notes/a": "", "todo.txt": "",
  });
  assert.deepEqual(writable(), [STAGE, "notes", "todo.txt"]);
});

test("a folder that is loaded through a link, the config or git is read-only", (t) => {
  const { root, elsewhere, writable } = open(t, {
    "a/soul.md": "", "b/skill/SKILL.md": "", "c/plugin.js": "", "d/pre-commit": "", "e/more": "",
    "free/x": "", "skills/x": "",
    ".git/config": '[core]\n\thooksPath = d\n[include]\n\tpath = "../e/more"\n',
  });
  fs.symlinkSync("a/soul.md", `${root}/SOUL.md`);
  fs.symlinkSync("../b/skill", `${root}/skills/b`);
  elsewhere.loaded.push(`${root}/c/plugin.js`);
  assert.deepEqual(writable(), [STAGE, "free"]);
});

test("so is the folder that a .git file points to", (t) => {
  const { writable } = open(t, { ".git": "gitdir: repos/root\n", "repos/root/config": "" });
  assert.deepEqual(writable(), [STAGE]);
});

test("so is each folder on a link's way, however deep the link, and whether or not it ends", (t) => {
  const { root, writable } = open(t, {
    "hop/x": "", "deep/x": "", "dangling/x": "", "user/x": "", "tools/x": "", "free/x": "",
    "skills/a/x": "", "users/ann/x": "",
  });
  fs.symlinkSync(`${scratch(t, { soul: "" })}/soul`, `${root}/hop/soul`);
  fs.symlinkSync("hop/soul", `${root}/SOUL.md`);
  fs.symlinkSync("../../deep/x", `${root}/skills/a/SKILL.md`);
  fs.symlinkSync("../dangling/later", `${root}/skills/b`);
  fs.symlinkSync("../../user/x", `${root}/users/ann/USER.md`);
  fs.symlinkSync("tools/x", `${root}/TOOLS.md`);
  fs.symlinkSync("loop", `${root}/skills/loop`);
  assert.deepEqual(writable(), [STAGE, "free"]);
});

test("git's config is read as git reads it, with its includes and submodules", (t) => {
  const { writable } = open(t, {
    "a/x": "", "b/x": "", "lib/.git": "", "watch/x": "", "free/x": "",
    ".git/config": '[core] hooksPath = a # ours\n[includeIf "onbranch:x"]\npath = more\n',
    ".git/more": "[core]\nhookspath = b\nfsmonitor = watch/x\n",
    ".gitmodules": '[submodule "lib"]\n\tpath = lib\n',
  });
  assert.deepEqual(writable(), [STAGE, "free"]);
});

test("extra bootstrap files, linked managed skills and the gateway's PATH are read-only", (t) => {
  const { root, elsewhere, writable } = open(t, {
    "packages/x": "", "mine/SKILL.md": "", "bin/git": "", "free/x": "",
  });
  const state = scratch(t, { "skills/x": "" });
  const config = (paths) => ({
    hooks: { internal: { entries: { "bootstrap-extra-files": { paths } } } },
  });
  fs.symlinkSync(`${root}/mine`, `${state}/skills/mine`);
  elsewhere.kept = [`${root}/bin`];
  elsewhere.loaded = loadedPaths(config(["packages/*/AGENTS.md"]), state, root);
  assert.deepEqual(writable(), [STAGE, "free"]);

  elsewhere.loaded = loadedPaths(config(["**/AGENTS.md"]), state, root);
  assert.throws(writable, /the whole workspace/);
});

test("a file that is loaded straight from the stage is taken from the agent", (t) => {
  const { root, stage, workspace } = open(t);
  workspace.mounts();
  put(stage, { "draft.md": "x" });
  fs.symlinkSync(`${stage}/draft.md`, `${root}/SOUL.md`);
  assert.equal(workspace.mounts()["/workspace/draft.md"].mode, "ro");
});

test("the host's git never takes in a repository that the agent made", (t) => {
  const { root, stage, workspace } = open(t);
  const git = (...words) => String(execFileSync("git", words, { cwd: root, stdio: "pipe" }));
  git("init");
  assert.equal(workspace.mounts()["/workspace/.gitignore"].mode, "ro");
  put(stage, { "project/.gitignore": "!*\n" });
  git("init", `${stage}/project`);
  git("-C", `${stage}/project`, "-c", "user.name=a", "-c", "user.email=a@b.invalid", "commit",
    "--allow-empty", "-m", "a");
  workspace.mounts();
  git("add", "-A");
  assert.equal(git("ls-files"), "project\n");
});

test("a state folder inside the workspace is not mounted", (t) => {
  const { root, workspace, elsewhere } = open(t, { "state/openclaw.json": "" });
  elsewhere.secret.push(`${root}/state`);
  assert.equal(workspace.mounts()["/workspace/state"], undefined);
});

test("an entry that holds a file of the gateway's secrets is not shown", (t) => {
  const { root, elsewhere, workspace } = open(t, { "vault/keys.json": "{}" });
  const providers = { env: { source: "env" }, file: { path: `${root}/vault/keys.json` } };
  assert.ok(workspace.mounts()["/workspace/vault"]);
  elsewhere.secret = secretFiles({ secrets: { providers } });
  assert.equal(workspace.mounts()["/workspace/vault"], undefined);
});

test("what the agent makes appears at the root, unless the host would load it", (t) => {
  const { root, stage, workspace } = open(t);
  workspace.mounts();
  put(stage, {
    "project/a.c": "int", "out.csv": "1,2", "BOOT.md": "x", "skills/a/SKILL.md": "x",
    "Soul.md": "x", "HEAD": "x", ".envrc": "x", "TOOLS.md": "x",
  });
  fs.symlinkSync("/etc", `${stage}/link`);
  workspace.publish();
  assert.deepEqual(fs.readdirSync(root), [STAGE, "out.csv", "project"]);
  assert.equal(read(root, "project/a.c"), "int");

  fs.rmSync(`${stage}/project`, { recursive: true });
  workspace.publish();
  assert.deepEqual(fs.readdirSync(root), [STAGE, "out.csv"]);
});

test("memory becomes a real folder, and never a link of the agent's", (t) => {
  const { root, stage, workspace } = open(t);
  workspace.mounts();
  fs.symlinkSync("/etc", `${stage}/memory`);
  workspace.publish();
  assert.deepEqual(fs.readdirSync(root), [STAGE]);

  fs.unlinkSync(`${stage}/memory`);
  put(stage, { "memory/today.md": "tea" });
  workspace.publish();
  assert.ok(fs.lstatSync(`${root}/memory`).isDirectory());
  assert.equal(read(root, "memory/today.md"), "tea");
});

test("the agent's folder stops being writable once the config loads it", (t) => {
  const { root, stage, workspace, elsewhere } = open(t);
  workspace.mounts();
  put(stage, { "made/SKILL.md": "x" });
  workspace.publish();
  elsewhere.loaded.push(`${root}/made`);
  assert.deepEqual(workspace.mounts()["/workspace/made"], { source: `${root}/made`, mode: "ro" });
  assert.equal(read(root, "made/SKILL.md"), "x");
});

test("what the operator removes does not come back, and a clash loses nothing", (t) => {
  const { root, stage, workspace } = open(t, { "old/a": "" });
  workspace.mounts();
  put(stage, { "plan.txt": "the agent's" });
  put(root, { "plan.txt": "the operator's" });
  fs.rmSync(`${root}/old`, { recursive: true });
  workspace.mounts();
  workspace.publish();

  const [, mine, kept, ...more] = fs.readdirSync(root);
  assert.deepEqual([read(root, mine), read(root, kept)], ["the operator's", "the agent's"]);
  assert.deepEqual(more, []);
});

test("a link planted at a mount point is not followed", (t) => {
  const { stage, workspace } = open(t);
  const outside = scratch(t);
  workspace.mounts();
  fs.unlinkSync(`${stage}/SOUL.md`);
  fs.symlinkSync(`${outside}/made`, `${stage}/SOUL.md`);
  workspace.mounts();
  assert.ok(fs.lstatSync(`${stage}/SOUL.md`).isFile());
  assert.deepEqual(fs.readdirSync(outside), []);
});

test("a skill's programs are read from either style of front matter", () => {
  const flow =
    '\uFEFF---\r\nmetadata: { "requires": { "bins": ["gh", "../sh"], anyBins: [a] } }\r\n---';
  const block = "---\nrequires:\n  bins:\n    - jq\n    - rg\n  env: [KEY]\n---\nbins: [body]";
  assert.deepEqual(requiredPrograms(flow), ["gh", "a"]);
  assert.deepEqual(requiredPrograms(block), ["jq", "rg"]);
});

test("a program brings its npm package, and none comes from the workspace", (t) => {
  const host = scratch(t, {
    "lib/node_modules/@a/b/cli.js": "", "bin/x": "", "workspace/bin/planted": "",
    "skills/s/SKILL.md": "---\nbins: [b, planted, absent]\n---",
  });
  const before = process.env.PATH;
  t.after(() => (process.env.PATH = before));
  process.env.PATH = `${host}/bin:${host}/workspace/bin`;
  fs.chmodSync(`${host}/lib/node_modules/@a/b/cli.js`, 0o755);
  fs.chmodSync(`${host}/workspace/bin/planted`, 0o755);
  fs.symlinkSync("../lib/node_modules/@a/b/cli.js", `${host}/bin/b`);

  assert.deepEqual(providePrograms(`${host}/tools`, `${host}/skills`, `${host}/workspace`), {
    "/opt/gatelatch": { source: `${host}/tools`, mode: "ro" },
    "/opt/skills/b/b": { source: `${host}/lib/node_modules/@a/b`, mode: "ro" },
  });
  assert.equal(fs.readlinkSync(`${host}/tools/bin/b`), "/opt/skills/b/b/cli.js");
});
