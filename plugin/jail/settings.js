// The owner's settings for git, pip and npm, and the variables that programs need. Each is chosen
// by name, and a URL loses its credentials.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";

import { ifReadable } from "./links.js";

const GIT_KEY = /^(user\.(name|email)|init\.defaultbranch|pull\.(rebase|ff)|core\.(autocrlf|eol))$/;
const PIP_KEY = /^((extra-|no-)?index(-url)?|find-links|trusted-host|timeout)$/;
const NPM_LINE = /^\s*((?:@[\w.-]+:)?registry)\s*=\s*["']?([^\s"']+)/gm;
const VARIABLE = new RegExp(
  `^(${[
    "TZ|LANG|LC_[A-Z]+",
    "GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)",
    "PIP_((EXTRA_|NO_)?INDEX(_URL)?|TRUSTED_HOST)|UV_(DEFAULT_|EXTRA_)?INDEX(_URL)?",
    "npm_config_registry|NPM_CONFIG_REGISTRY|GO(PROXY|PRIVATE|NOSUMDB|ROOT)",
    "JAVA_HOME|VIRTUAL_ENV|CONDA_PREFIX|(PY|RB|NOD)ENV_(ROOT|VERSION)|RUSTUP_TOOLCHAIN",
    "HOMEBREW_(PREFIX|CELLAR|REPOSITORY)|VOLTA_HOME|ASDF_DATA_DIR|NODE_PATH",
  ].join("|")})$`,
);
const SECRET_NAME =
  /KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH(?!OR)|COOKIE|SESSION|WEBHOOK|DSN|(^|_)PAT$/i;
const PLACEHOLDER = "gatelatch-placeholder-";

/** @param {string} word whether it looks drawn at random */
const isToken = (word) =>
  /^[\da-f]{32,}$/i.test(word.replaceAll("-", "")) ||
  word.split(/[-_]/).some((part) => part.length >= 16 && /\d/.test(part) && /[a-z]/i.test(part)) ||
  (word.length >= 20 && [/\d/, /[a-z]/, /[A-Z]/].every((kind) => kind.test(word)));

/**
 * Takes the user, the password, the query and any token in the path out of each URL. The host
 * stays, so that a client is refused by the private index and does not turn to the public one.
 * @param {string} text
 */
export const withoutCredentials = (text) =>
  text.replace(
    /(\w:\/\/)(?:\S*@(?=[^\s/@]*[.:]|localhost))?([^\s/?#]*)([^\s?#]*)\S*/g,
    (_, scheme, host, rest) => {
      const plain = rest.replace(/[\w-]+/g, (/** @type {string} */ word) =>
        isToken(word) ? "REDACTED" : word,
      );
      return scheme + host.replace(/.*@/, "") + plain;
    },
  );

/** @param {string} file */
const textOf = (file) =>
  (fs.existsSync(file) && ifReadable(() => fs.readFileSync(file, "utf8"))) || "";

/**
 * Each program's files, of which the later override the earlier.
 * @param {NodeJS.ProcessEnv} env
 */
export function settingsFiles(env, home = os.homedir()) {
  const config = env.XDG_CONFIG_HOME || `${home}/.config`;
  const pip = ["/etc/xdg/pip", "/etc", `${home}/.pip`, `${config}/pip`];

  return {
    git: ["/etc/gitconfig", `${config}/git/config`, env.GIT_CONFIG_GLOBAL ?? `${home}/.gitconfig`],
    pip: [...pip.map((folder) => `${folder}/pip.conf`), env.PIP_CONFIG_FILE ?? ""],
    npm: [
      "/etc/npmrc",
      env.NPM_CONFIG_GLOBALCONFIG ?? process.execPath.replace(/bin\/[^/]+$/, "etc/npmrc"),
      env.NPM_CONFIG_USERCONFIG ?? `${home}/.npmrc`,
    ],
  };
}

/**
 * As git sees them in the workspace, where an include or the repository may choose the identity.
 * @param {string} cwd
 * @param {string[][]} before keys and values that the owner's override
 * @param {(string | undefined)[][]} after and those that override the owner's
 */
export function gitSettings(cwd, before, after) {
  const { stdout } = spawnSync("git", ["config", "-lz"], { cwd, encoding: "utf8" });
  const own = (stdout ?? "").split("\0").map((setting) => setting.split(/\n(.*)/s));

  return [...before, ...own, ...after]
    .filter(([key = "", value]) => GIT_KEY.test(key) && value !== undefined)
    .map(([key, value]) => `[${key?.replace(".", "]\n\t")} = ${JSON.stringify(value)}\n`)
    .join("");
}

/** @param {string[]} files */
export function pipSettings(files) {
  /** @type {Map<string, Map<string, string>>} */
  const sections = new Map();

  for (const file of files) {
    // An indented line goes on with the value above it.
    const lines = textOf(file)
      .replace(/^\s*[#;].*/gm, "")
      .replace(/\s*\n[ \t]+(?![\w-]+\s*=)/g, " ");
    let section;

    for (const line of lines.split("\n")) {
      const [, heading] = /^\s*\[(\w+)\]/.exec(line) ?? [];
      const [, name = "", value] = /^\s*([\w-]+)\s*[=:]\s*(.*)/.exec(line) ?? [];
      const key = name.toLowerCase().replaceAll("_", "-");

      if (heading) sections.set(heading, (section = sections.get(heading) ?? new Map()));
      if (PIP_KEY.test(key)) section?.set(key, withoutCredentials(value));
    }
  }
  return [...sections]
    .flatMap(([heading, keys]) => [
      `[${heading}]\n`,
      ...[...keys].map((pair) => `${pair.join(" = ")}\n`),
    ])
    .join("");
}

/** @param {string[]} files */
export const npmSettings = (files) =>
  files
    .flatMap((file) => [...textOf(file).matchAll(NPM_LINE)])
    .map(([, key, url]) => `${key}=${withoutCredentials(url)}\n`)
    .join("");

/**
 * @param {NodeJS.ProcessEnv} env the gateway's
 * @returns {Record<string, string>}
 */
export const hostVariables = (env) =>
  Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value && VARIABLE.test(name) ? [[name, withoutCredentials(value)]] : [],
    ),
  );

/**
 * What the config gives to skills, but for what looks like a secret by its name or its value.
 * @param {OpenClaw.SkillEntry[]} skills
 * @returns {Record<string, string>}
 */
export function skillVariables(skills) {
  const isPlain = (/** @type {string[]} */ [name, value]) =>
    value.startsWith(PLACEHOLDER) ||
    (!SECRET_NAME.test(name) &&
      withoutCredentials(value) === value &&
      !value.split(/[^\w-]+/).some(isToken));

  return Object.fromEntries(
    skills
      .flatMap(({ enabled, env = {} }) => (enabled === false ? [] : Object.entries(env)))
      .filter(isPlain),
  );
}
