// Where a command of the bare gateway looks for programs, and where a jailed one does.

import { spawnSync } from "node:child_process";
import path from "node:path";

import { holds } from "./links.js";

const SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"];
const LOGIN_TIMEOUT_MS = 15_000;

/** A jailed gateway has no profile to run, and is told the answer. */
export const LOGIN_VARIABLE = "GATELATCH_LOGIN_PATH";

/** @type {string | undefined} */
let login;

/** OpenClaw asks the login shell once too, since a service's PATH lacks what a profile adds. */
export function loginPath() {
  login ??= process.env[LOGIN_VARIABLE];
  login ??=
    spawnSync(process.env.SHELL || "/bin/sh", ["-l", "-c", "printenv PATH"], {
      cwd: "/",
      encoding: "utf8",
      stdio: ["ignore", "pipe", "ignore"],
      timeout: LOGIN_TIMEOUT_MS,
    })
      .stdout?.trim()
      .split("\n")
      .at(-1) ?? "";
  return login;
}

/**
 * A relative entry is left out, since it would lead into the agent's own folders.
 * @param {string[]} prepended `tools.exec.pathPrepend`
 */
export function searchPath(prepended) {
  const folders = [...prepended, loginPath(), process.env.PATH ?? ""].flatMap((one) =>
    one.trim().split(":"),
  );

  return [
    ...new Set(folders.filter((one) => path.isAbsolute(one)).map((one) => path.resolve(one))),
  ];
}

/**
 * OpenClaw hands a sandbox the gateway's PATH, with a folder of its state in front, unless the
 * model or `sandbox.docker.env` chose another. What they chose stands.
 * @param {string | undefined} given
 * @param {string[]} found the folders of `searched` that the jail has, and cannot write
 * @param {string[]} searched
 * @param {string} stateDir
 */
export function commandPath(given, found, searched, stateDir) {
  const folders = given?.split(":") ?? [];
  const own = (process.env.PATH ?? "").split(":").filter((one) => path.isAbsolute(one));
  const added = folders.filter(
    (one) => path.isAbsolute(one) && !searched.includes(path.resolve(one)) && !holds(stateDir, one),
  );

  if (given && !own.every((one) => folders.includes(one))) return given;
  return [...new Set([...added, ...found, ...SYSTEM_PATH])].join(":");
}
