// Keeps the agent's repositories out of the index of the workspace's own.
//
// `git add` records a repository that it finds in a folder as a gitlink. From then on `git status`
// and `git add` run git inside that one, which obeys its config. No setting stops `git add` from
// doing so, and the agent must be free to clone. So hooks take each gitlink out again at once.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { ifReadable, lstat } from "./links.js";

/** `git commit -a` writes its index under another name, which only the second is told. */
const HOOKS = ["post-index-change", "prepare-commit-msg"];
const HOOK_LINE =
  'for guard in "$(git rev-parse --git-common-dir)"/gatelatch/guard-*; do ' +
  '[ ! -f "$guard" ] || sh "$guard"; done # gatelatch';
const NEW_HOOK = "#!/bin/sh\n";
const SHELL_SCRIPT = /^#!.*\b(ba|da|z|k)?sh\b.*\n/;

/** For the commands that look into a gitlink before any hook has seen it. */
const INCLUDED = "gatelatch/config";
const CONFIG = `[diff]
\tignoreSubmodules = dirty
\tsubmodule = short
[fetch]
\trecurseSubmodules = false
[status]
\tsubmoduleSummary = false
`;

/** @param {string} text */
export const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * A script to run at the top of the repository. Submodules at the workspace's root are the
 * operator's, and read-only in a jail, so they stay.
 * @param {string} prefix the workspace's path in the repository
 */
export const guardScript = (prefix) =>
  String.raw`# Written by gatelatch. Takes the agent's repositories out of the index.
prefix=${quoted(prefix)}
unset GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS
set -f -- ":(literal)./$prefix"
IFS='
'
[ -n "$prefix" ] ||
for key in $(git config -f .gitmodules --name-only --get-regexp '^submodule\..*\.path$'); do
  set -- "$@" ":(exclude,literal)$(git config -f .gitmodules "$key")"
done
found=$(git -c core.quotePath ls-files -s -- "$@" | sed -n 's/^160000 \([0-9a-f]*\) ./0 \1/p')
[ -n "$found" ] || exit 0
printf '%s\n' "$found" | git update-index --index-info || exit
printf '%s\n' "$found" | cut -f2- |
  sed 's/.*/gatelatch: & is left out of this repository, since the agent can write its .git/' >&2
`;

/**
 * @param {string} root
 * @param {string[]} words
 */
const git = (root, ...words) => spawnSync("git", words, { cwd: root, encoding: "utf8" });

/**
 * @param {string} root
 * @param {string[]} words
 */
function ask(root, ...words) {
  const { status, stdout, stderr } = git(root, ...words);

  if (status !== 0) throw new Error(`git ${words[0]} failed: ${stderr.trim()}`);
  return stdout.replace(/\n$/, "");
}

/**
 * Left alone if it is right, since git may be reading it.
 * @param {string} file
 * @param {string} text
 */
function provide(file, text) {
  if (ifReadable(() => fs.readFileSync(file, "utf8")) !== text) fs.writeFileSync(file, text);
}

/** @param {string} file */
function addToHook(file) {
  const text = ifReadable(() => fs.readFileSync(file, "utf8")) ?? NEW_HOOK;
  const mode = fs.statSync(file, { throwIfNoEntry: false })?.mode ?? 0o755;

  if (mode & 0o100 && text.includes(HOOK_LINE)) return;
  if (!(mode & 0o100) || !SHELL_SCRIPT.test(text)) {
    throw new Error(`${file} is no executable shell script; wrap it in one, or remove it`);
  }
  const added = text.replace(SHELL_SCRIPT, (first) => `${first}${HOOK_LINE}\n`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(`${file}.gatelatch`, added, { mode });
  fs.renameSync(`${file}.gatelatch`, file);
}

/** @param {string} file */
function removeFromHook(file) {
  const text = ifReadable(() => fs.readFileSync(file, "utf8"));
  const rest = text?.replace(`${HOOK_LINE}\n`, "");

  if (rest === undefined || rest === text) return;
  if (rest === NEW_HOOK) fs.unlinkSync(file);
  else fs.writeFileSync(file, rest);
}

/**
 * Where the guard goes, in the repository that holds root.
 * @param {string} root
 */
function locate(root) {
  const common = path.resolve(root, ask(root, "rev-parse", "--git-common-dir"));
  const folder = path.resolve(root, ask(root, "rev-parse", "--git-path", "hooks"));
  const prefix = ask(root, "rev-parse", "--show-prefix");
  const id = createHash("sha256").update(prefix).digest("hex").slice(0, 8);
  const hooks = HOOKS.map((name) => path.join(folder, name));

  return { common, hooks, prefix, guard: path.join(common, "gatelatch", `guard-${id}`) };
}

/**
 * @param {string} root
 * @returns {string[]} the files that the guard rests on
 */
function install(root) {
  const { error, status } = git(root, "rev-parse", "--git-dir");

  if (Object(error).code === "ENOENT") return [];
  if (error) throw error;
  // As OpenClaw does for a new workspace. One made later would have no guard at first.
  if (status !== 0 && !lstat(`${root}/.git/HEAD`)) ask(root, "init", "-q");

  const { common, hooks, prefix, guard } = locate(root);

  fs.mkdirSync(path.dirname(guard), { recursive: true });
  provide(guard, guardScript(prefix));
  provide(path.join(common, INCLUDED), CONFIG);
  if (git(root, "config", "--local", "--get", "include.path", `^${INCLUDED}$`).status !== 0) {
    ask(root, "config", "--local", "--add", "include.path", INCLUDED);
  }
  hooks.forEach(addToHook);

  const cwd = ask(root, "rev-parse", "--show-toplevel");
  const swept = spawnSync("sh", [guard], { cwd, encoding: "utf8" });
  if (swept.status !== 0) throw new Error(swept.stderr.trim());
  // The index too, since some programs write it and run no hook.
  return [...hooks, guard, ...["config", INCLUDED, "index"].map((name) => path.join(common, name))];
}

/** @param {string} root */
export function removeGitGuard(root) {
  if (git(root, "rev-parse", "--git-dir").status !== 0) return;
  const { hooks, guard } = locate(root);
  const folder = path.dirname(guard);

  if (!lstat(guard)) return;
  fs.unlinkSync(guard);
  // One repository may hold several workspaces.
  if (fs.readdirSync(folder).some((name) => name.startsWith("guard-"))) return;
  hooks.forEach(removeFromHook);
  git(root, "config", "--local", "--unset-all", "include.path", `^${INCLUDED}$`);
  fs.rmSync(folder, { recursive: true });
}

/** @param {string[]} files */
const stateOf = (files) => files.map((file) => lstat(file)?.ctimeMs).join();

export class GitGuard {
  /** @type {string[]} */
  #files = [];
  /** @type {string | undefined} */
  #state;

  /**
   * Puts the guard in place, unless nothing has changed since it last was.
   * @param {import("./workspace.js").Workspace} workspace
   */
  ensure({ root, hookFolders }) {
    const state = () => `${stateOf([`${root}/.git/config`, ...this.#files])} ${hookFolders}`;

    if (state() === this.#state) return;
    try {
      this.#files = install(root);
    } catch (cause) {
      throw new Error(
        `gatelatch: denied. git in ${root} could come to run what the agent writes, and the ` +
          `operator must clear the way for the hooks that prevent it: ${Object(cause).message}`,
        { cause },
      );
    }
    this.#state = state();
  }
}
