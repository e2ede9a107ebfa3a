import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { loadedPaths, secretFiles } from "../../plugin/jail/loaded.js";
import { Site } from "../../plugin/jail/site.js";
import { Workspace } from "../../plugin/jail/workspace.js";
import { scratch } from "./scratch.js";

function open(t, files) {
  const root = scratch(t, files);
  const elsewhere = { loaded: [], kept: [], secret: [], linkable: [] };
  const look = () => new Workspace(root, elsewhere);
  const writable = () => fs.readdirSync(root).filter((name) => !look().guards(name));
  return { root, look, elsewhere, writable };
}

test("all that the host loads is never writable", (t) => {
  const { writable } = open(t, {
    "SOUL.md": "", "memory.md": "", "skills/a/SKILL.md": "", "hooks/a": "", ".git/config": "",
    ".env.local": "", "users/a/USER.md": "", "notes/a": "", "todo.txt": "", ".venv/a": "",
  });
  assert.deepEqual(writable(), [".venv", "notes", "todo.txt"]);
});

test("nor are the drafts of persona files, though backups and other drafts are", (t) => {
  const { look } = open(t, {});
  const names = [
    ".fs-safe-1f.tmp", "openclaw-bootstrap-x", "MEMORY.md.promotion.7.1f.tmp", ".SOUL.md.a1B2c3",
    ".syncthing.USER.md.tmp", "MEMORY.md.bak", "notes.md.tmp",
  ];
  assert.deepEqual(names.filter((name) => !look().guards(name)), ["MEMORY.md.bak", "notes.md.tmp"]);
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
  assert.deepEqual(writable(), ["free"]);
});

test("so is the folder that a .git file points to", (t) => {
  const { writable } = open(t, { ".git": "gitdir: repos/root\n", "repos/root/config": "" });
  assert.deepEqual(writable(), []);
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
  assert.deepEqual(writable(), ["free"]);
});

test("git's config is read as git reads it, with its includes and submodules", (t) => {
  const { writable } = open(t, {
    "a/x": "", "b/x": "", "lib/.git": "", "watch/x": "", "free/x": "",
    ".git/config": '[core] hooksPath = a # ours\n[includeIf "onbranch:x"]\npath = more\n',
    ".git/more": "[core]\nhookspath = b\nfsmonitor = watch/x\n",
    ".gitmodules": '[submodule "lib"]\n\tpath = lib\n',
  });
  assert.deepEqual(writable(), ["free"]);
});

test("so are the scripts that git's config runs", (t) => {
  const { writable } = open(t, {
    "tools/strip.py": "", "sync.sh": "", "keys/helper": "", "docs/a": "", "free": "",
    ".git/config": `[filter "nb"]\nclean = python3 'tools/strip.py' %f\n[user]\nname = free
      [alias]\nsync = !./sync.sh docs\n[credential "https://a.invalid"]\nhelper = !keys/later\n`,
  });
  assert.deepEqual(writable(), ["docs", "free"]);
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
  assert.deepEqual(writable(), ["free"]);

  elsewhere.loaded = loadedPaths(config(["**/AGENTS.md"]), state, root);
  assert.throws(writable, /the whole workspace/);
});

test("a folder with the gateway's state or secrets is hidden, and such a file is refused", (t) => {
  const { root, elsewhere, look } = open(t, { "state/a": "", "vault/keys": "", "keys": "" });
  const secrets = (path) => secretFiles({ secrets: { providers: { env: {}, file: { path } } } });

  elsewhere.secret = [`${root}/state`, ...secrets(`${root}/vault/keys`)];
  assert.deepEqual(look().mounts()[root].hidden, ["state", "vault"]);
  elsewhere.secret = secrets(`${root}/keys`);
  assert.throws(() => look().mounts(), /must move it/);
});

test("a linked skill is mounted only from where the config allows", (t) => {
  const { root, elsewhere, look } = open(t, { "skills/x": "" });
  const outside = scratch(t, { "allowed/a/SKILL.md": "", "other/b/SKILL.md": "" });

  fs.symlinkSync(`${outside}/allowed/a`, `${root}/skills/a`);
  fs.symlinkSync(`${outside}/other/b`, `${root}/skills/b`);
  elsewhere.linkable = [`${outside}/allowed`];
  assert.deepEqual(Object.keys(look().mounts()), [`${outside}/allowed/a`, root]);
});

test("the jail's own policy is among what the agent may not write", () => {
  const plugins = { entries: { gatelatch: { config: { policy: "/w/jail.yaml" } } } };

  assert.ok(loadedPaths({ plugins }, "/state", "/w").includes("/w/jail.yaml"));
});

test("a new link counts from the next turn, and a new config from the next call", (t) => {
  const root = scratch(t, { "linked/SKILL.md": "", "named/a.js": "", "skills/a/SKILL.md": "" });
  const gateway = {
    revision: {}, stateDir: scratch(t), loadedPaths: () => [],
    keptPaths: [], secretPaths: [], linkablePaths: [],
  };
  const site = new Site(gateway, undefined, { agent: "main", access: "rw", root });

  const first = site.look();
  assert.ok(!first.guards("named"));
  assert.equal(site.look(first), first);
  Object.assign(gateway, { revision: {}, loadedPaths: () => [`${root}/named`] });
  assert.ok(site.look(first).guards("named"));
  fs.symlinkSync("../linked", `${root}/skills/linked`);
  assert.ok(site.look().guards("linked"));
});
