// Where OpenClaw's config and state folder have it load code, instructions or secrets from.

import os from "node:os";
import path from "node:path";

const SCRIPT = /^[^-].*\.([cm]?[jt]s|py|rb|pl|php|(ba)?sh|jar)$/;

/** @param {string} name */
const expand = (name, home = os.homedir()) => name.trim().replace(/^~(?=\/|$)/, () => home);

/**
 * A pattern up to its first wildcard: the folder in which the agent could add a match.
 * @param {string} pattern
 */
const fixedPart = (pattern) => pattern.trim().replace(/[^/]*[*?[{(].*/s, "");

/**
 * The programs and scripts that the gateway starts as MCP servers. Other arguments are their data.
 * @param {OpenClaw.Config["mcp"]} mcp
 */
function serverCode(mcp) {
  return Object.values(mcp?.servers ?? {}).flatMap(({ command = "", args = [], cwd = "" }) =>
    [...(command.includes("/") ? [command] : []), ...args.filter((arg) => SCRIPT.test(arg))].map(
      (name) => path.resolve(expand(cwd), expand(name)),
    ),
  );
}

/**
 * @param {OpenClaw.Config} config
 * @param {string} stateDir
 * @param {string} workspace
 */
export function loadedPaths({ plugins, skills, hooks, mcp }, stateDir, workspace) {
  const extra = hooks?.internal?.entries?.["bootstrap-extra-files"];
  const patterns = extra?.enabled === false ? [] : [extra?.paths, extra?.patterns, extra?.files];
  // Whoever writes the jail's policy chooses its mounts and its network.
  const policy = plugins?.entries?.gatelatch?.config?.policy ?? "";
  const named = [
    ...(path.isAbsolute(policy) ? [policy] : []),
    ...(plugins?.load?.paths ?? []),
    ...(skills?.load?.extraDirs ?? []),
    ...(hooks?.internal?.load?.extraDirs ?? []),
    "~/.agents/skills",
  ];
  return [
    ...named.map((name) => path.resolve(expand(name))),
    ...serverCode(mcp),
    ...["skills", "hooks", "extensions"].map((name) => path.join(stateDir, name)),
    ...patterns.flatMap((list) => list ?? []).map((one) => path.resolve(workspace, fixedPart(one))),
  ];
}

/**
 * The files that the config's references to secrets lead to.
 * @param {OpenClaw.Config} config
 */
export function secretFiles({ secrets }) {
  return Object.values(secrets?.providers ?? {}).flatMap((provider) =>
    provider.path ? [path.resolve(expand(provider.path))] : [],
  );
}

/**
 * The variables by which a launcher finds the gateway's config, to keep its parts out of jails.
 * @param {string} stateDir
 */
export function whereabouts(stateDir) {
  const home = path.resolve(expand(process.env.OPENCLAW_HOME?.trim() || "~"));
  const config = process.env.OPENCLAW_CONFIG_PATH?.trim();

  return {
    OPENCLAW_HOME: home,
    OPENCLAW_STATE_DIR: stateDir,
    ...(config && { OPENCLAW_CONFIG_PATH: path.resolve(expand(config, home)) }),
  };
}

/**
 * Where OpenClaw lets a skill's link lead.
 * @param {OpenClaw.Config} config
 */
export function linkablePaths({ skills }) {
  return (skills?.load?.allowSymlinkTargets ?? []).map((name) => path.resolve(expand(name)));
}
