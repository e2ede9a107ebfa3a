import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { bindMounts } from "../../plugin/jail/container.js";
import { holds } from "../../plugin/jail/links.js";
import { Programs } from "../../plugin/jail/programs.js";
import { publicPlaces } from "../../plugin/jail/reach.js";
import * as settings from "../../plugin/jail/settings.js";
import { put, scratch } from "./scratch.js";

/** A home folder. A file that starts with #! is a program, and one with -> a link. */
function homeWith(t, files) {
  const home = scratch(t, files);
  const before = process.env.HOME;

  t.after(() => (process.env.HOME = before));
  process.env.HOME = home;
  for (const [name, text] of Object.entries(files)) {
    const [file, content] = [path.join(home, name), text.replaceAll("~", home)];

    fs.rmSync(file);
    if (text.startsWith("->")) fs.symlinkSync(content.slice(2), file);
    else fs.writeFileSync(file, content, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  return home;
}

const gatewayIn = (home) => ({ stateDir: `${home}/.openclaw`, secretPaths: [`${home}/.openclaw`] });

function look(home, folders) {
  const programs = new Programs({
    folders: folders.map((folder) => path.join(home, folder)),
    home,
    isOpen: publicPlaces(gatewayIn(home)),
    empty: { file: "/empty", folder: "/empty" },
  });
  const shows = (name) => {
    const places = Object.keys(programs.mounts).filter((place) => holds(place, `${home}/${name}`));
    return places.length > 0 && places.every((place) => programs.mounts[place].source !== "/empty");
  };
  return { programs, shows };
}

/** For each: its folders on PATH, what a jail needs, and what it must not see. */
const INSTALLS = {
  nvm: [
    [".nvm/v24/bin"],
    { ".nvm/v24/bin/node": "#!", ".nvm/v24/lib/libnode.so": "", ".nvm/v24/include/node.h": "" },
    [".nvm/v24/etc/npmrc", ".npmrc"],
  ],
  pyenv: [
    [".pyenv/shims"],
    {
      ".pyenv/shims/python": "#!",
      ".pyenv/libexec/pyenv": "#!",
      ".pyenv/versions/3/lib/os.py": "",
    },
    [".pyenv/versions/3/pip.conf"],
  ],
  conda: [
    ["conda/condabin"],
    { "conda/condabin/conda": "#!", "conda/conda-meta/history": "", "conda/envs/a/bin/r": "#!" },
    ["conda/.condarc", "conda/pkgs/urls.txt", "conda/conda-meta/state", "conda/envs/a/.condarc"],
  ],
  Homebrew: [
    ["brew/bin"],
    {
      "brew/bin/jq": "->../Cellar/jq/1/bin/jq",
      "brew/Cellar/jq/1/bin/jq": "#!",
      "brew/opt/z/z.so": "",
    },
    ["brew/var/postgres/data", "brew/etc/my.cnf"],
  ],
  cargo: [
    [".cargo/bin"],
    { ".cargo/bin/rustup": "#!", ".rustup/toolchains/stable/bin/rustc": "#!" },
    [".cargo/credentials.toml"],
  ],
  pipx: [
    [".local/bin"],
    {
      ".local/bin/yt": "->~/.local/share/pipx/yt/bin/yt",
      ".local/share/pipx/yt/bin/yt": "#!~/pythons/3/bin/python\n",
      ".local/share/pipx/yt/pyvenv.cfg": "",
      "pythons/3/bin/python": "#!",
      "pythons/3/lib/os.py": "",
    },
    [".local/share/keyrings/login", ".local/state/gatelatch/key"],
  ],
  "a linked npm package": [
    ["bin"],
    {
      "bin/b": "->../all/node_modules/b/cli",
      "all/node_modules/b/cli": "#!",
      "all/node_modules/c/i": "",
    },
    ["all/.env"],
  ],
  "the owner's scripts": [
    ["bin", ".", ".ssh", ".config", ".openclaw"],
    { "bin/backup": "#!", "bin/common.sh": "", "bin/x": "->~/dotfiles/x", "dotfiles/x": "#!" },
    [
      "bin/.env",
      "bin/.git/config",
      "bin/conf/api-token",
      "lib/diary",
      "dotfiles/netrc",
      ".ssh/id",
      ".config/gh/hosts.yml",
      ".openclaw/openclaw.json",
    ],
  ],
};

for (const [name, [folders, needed, secrets]] of Object.entries(INSTALLS)) {
  test(`${name}: the code comes along, and no secret`, (t) => {
    const home = homeWith(t, {
      ...needed,
      ...Object.fromEntries(secrets.map((one) => [one, "s"])),
    });
    const { programs, shows } = look(home, folders);

    assert.deepEqual(programs.folders, [path.join(home, folders[0])]);
    assert.deepEqual(Object.keys(needed).filter(shows), Object.keys(needed));
    assert.deepEqual(secrets.filter(shows), []);
  });
}

test("a link leads to nothing but a program, and a library folder not out of its install", (t) => {
  const home = homeWith(t, {
    "a/bin/notes": "->~/notes",
    "a/bin/key": "->~/.ssh/key",
    "a/lib": "->~/papers",
    notes: "s",
    ".ssh/key": "#!",
    "papers/will": "s",
  });
  assert.deepEqual(Object.keys(look(home, ["a/bin"]).programs.mounts), [`${home}/a/bin`]);
});

test("a folder that appears later is noticed", (t) => {
  const home = homeWith(t, {});
  const { programs } = look(home, ["bin"]);

  assert.ok(programs.isCurrent);
  put(home, { "bin/x": "" });
  assert.ok(!programs.isCurrent);
});

test("an index keeps its host and loses its credentials", () => {
  const cases = {
    "https://me:p@ss@pypi.corp/simple/": "https://pypi.corp/simple/",
    "https://me:a/b@pypi.corp:8443/simple?token=1": "https://pypi.corp:8443/simple",
    "https://pypi.fury.io/aB3dE5gH7jK9mN1pQ2rS/me/": "https://pypi.fury.io/REDACTED/me/",
    "http://u:p@nexus/a https://npm.corp/@team/": "http://nexus/a https://npm.corp/@team/",
  };
  for (const [url, plain] of Object.entries(cases))
    assert.equal(settings.withoutCredentials(url), plain);
});

test("pip's files are merged, and only the settings of indexes stay", (t) => {
  const home = scratch(t, {
    a: "[global]\nindex-url = https://old.corp/\nproxy = http://u:p@proxy\n",
    b: "[global]\nindex_url: https://u:p@new.corp/\nextra-index-url =\n  https://u:p@a.corp/\n  https://b.corp/\n",
  });
  assert.equal(
    settings.pipSettings([`${home}/a`, `${home}/b`, ""]),
    "[global]\nindex-url = https://new.corp/\nextra-index-url = https://a.corp/ https://b.corp/\n",
  );
});

test("a skill's variable stays out if its name or its value looks secret", () => {
  const plain = {
    CITY: "Oslo",
    BASE_URL: "https://a.example/v1",
    A_KEY: "gatelatch-placeholder-a",
  };
  const secret = { B_KEY: "b", DB: "postgres://u:p@db.corp/x", ID: "sk-a1b2c3d4e5f6g7h8i9" };
  const skills = [{ env: { ...plain, ...secret } }, { enabled: false, env: { OFF: "1" } }];

  assert.deepEqual(settings.skillVariables(skills), plain);
});

test("a bind shows no secret, and opens nothing that the host loads", (t) => {
  const home = homeWith(t, {});
  const root = `${home}/work`;
  const gateway = {
    ...gatewayIn(home),
    loadedPaths: () => [`${home}/code/hooks`],
    keptPaths: [root],
  };
  const workspace = { guards: (name) => name === "skills" };
  const modeOf = (source, dangerouslyAllowExternalBindSources = true) => {
    const docker = { binds: [`${home}/${source}:/x:rw`], dangerouslyAllowExternalBindSources };
    return bindMounts(gateway, docker, root, workspace)["/x"].mode;
  };

  assert.deepEqual(
    ["data", "work/data"].map((one) => modeOf(one)),
    ["rw", "rw"],
  );
  assert.deepEqual(
    ["code", "work", "work/skills/a"].map((one) => modeOf(one)),
    ["ro", "ro", "ro"],
  );
  assert.throws(() => modeOf(".ssh"), /secret/);
  assert.throws(() => modeOf("data", false), /dangerouslyAllowExternalBindSources/);
});
