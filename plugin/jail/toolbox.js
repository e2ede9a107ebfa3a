// What one site's commands get beside the workspace: the owner's programs and settings.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";

import { entryOf, lstat, realpath } from "./links.js";
import { Programs } from "./programs.js";
import { overlap, publicPlaces } from "./reach.js";
import { commandPath } from "./search_path.js";
import * as settings from "./settings.js";
import { HOME } from "./workspace.js";

const TOOLS = "/opt/gatelatch";
/** Not bin/: a venv that was made under the first release leads to the links that it kept there. */
const WRAPPERS = "wrappers";
const GIT = fs.readFileSync(new URL("git.sh", import.meta.url), "utf8");

/** @typedef {import("./workspace.js").Mount} Mount */

/**
 * Another turn's command may be using the file.
 * @param {string} file
 * @param {string} text
 */
function swapIn(file, text, mode = 0o644) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(`${file}~`, text, { mode });
  fs.renameSync(`${file}~`, file);
}

export class Toolbox {
  #gateway;
  #agent;
  #folder;
  #more;
  /** @type {{ key: string, programs: Programs } | undefined} */
  #known;
  /** @type {string | undefined} */
  #settingsState;

  /**
   * @param {import("../gateway.js").Gateway} gateway
   * @param {string} agent
   * @param {string} folder which it fills, and a jail has at TOOLS
   * @param {string[]} more folders of programs, beside the gateway's
   */
  constructor(gateway, agent, folder, more = []) {
    this.#more = more;
    this.#gateway = gateway;
    this.#agent = agent;
    this.#folder = folder;
  }

  /**
   * The mounts and variables of a command.
   * @param {import("./workspace.js").Workspace | undefined} workspace
   * @param {Record<string, string>} given OpenClaw's variables, and the model's
   * @returns {{ mounts: Record<string, Mount>, environment: Record<string, string> }}
   */
  equip(workspace, given) {
    const gateway = this.#gateway;
    const searched = [...gateway.searchPath(this.#agent), ...this.#more];

    this.#writeSettings();
    const { mounts, folders } = this.#programs(searched);
    // In any other folder of the workspace, the agent could shadow a program of the allowlist.
    const isKept = (/** @type {string} */ folder) =>
      workspace?.guards(entryOf(workspace.root, realpath(folder)) ?? "");
    const found = searched.filter((folder) => folders.includes(folder) || isKept(folder));
    const PATH = commandPath(given.PATH, found, searched, gateway.stateDir);
    const rustup = process.env.RUSTUP_HOME ?? `${realpath(os.homedir())}/.rustup`;

    return {
      mounts: {
        ...mounts,
        ...this.#userSites(mounts),
        [TOOLS]: { source: this.#folder, mode: "ro" },
        "/etc/pip.conf": { source: `${this.#folder}/pip.conf`, mode: "ro" },
      },
      environment: {
        LANG: "C.UTF-8",
        GIT_CONFIG_SYSTEM: `${TOOLS}/gitconfig`,
        NPM_CONFIG_GLOBALCONFIG: `${TOOLS}/npmrc`,
        ...(mounts[rustup] && { RUSTUP_HOME: rustup }),
        ...settings.hostVariables(process.env),
        ...settings.skillVariables(gateway.skillEntries),
        ...given,
        PATH: `${TOOLS}/${WRAPPERS}:${PATH}`,
      },
    };
  }

  /** @param {string[]} folders */
  #programs(folders) {
    const gateway = this.#gateway;
    // The agent could plant a link to a secret there.
    const workspaces = gateway.workspaces.map(realpath);
    const key = JSON.stringify([folders, workspaces, gateway.secretPaths]);

    if (this.#known?.key === key && this.#known.programs.isCurrent) return this.#known.programs;
    const isPublic = publicPlaces(gateway);
    const programs = new Programs({
      folders,
      home: realpath(os.homedir()),
      isOpen: (place) => isPublic(place) && !workspaces.some((root) => overlap(root, place)),
      empty: { file: `${this.#folder}/empty/file`, folder: `${this.#folder}/empty` },
    });

    this.#known = { key, programs };
    return programs;
  }

  /**
   * Python looks for what `pip install --user` brought under HOME, which a jail has its own of.
   * @param {Record<string, Mount>} mounts
   * @returns {Record<string, Mount>}
   */
  #userSites(mounts) {
    const lib = `${realpath(os.homedir())}/.local/lib`;
    const sites = mounts[lib] ? fs.globSync("python3*/site-packages", { cwd: lib }) : [];

    return Object.fromEntries(
      sites.map((site) => {
        const source = `${this.#folder}/${path.dirname(site)}.pth`;
        const line = `import site; site.addsitedir(${JSON.stringify(`${lib}/${site}`)})\n`;

        if (!lstat(source)) swapIn(source, line);
        return [`${HOME}/.local/lib/${site}/owner.pth`, { source, mode: "ro" }];
      }),
    );
  }

  /** Each is the system's config to its program, so that the agent's own still overrides it. */
  #writeSettings() {
    const [agent, folder] = [this.#agent, this.#folder];
    const { gitName, gitEmail } = this.#gateway.settings;
    const root = this.#gateway.workspace(agent);
    const files = settings.settingsFiles(process.env);
    const stateOf = () =>
      [`${folder}/${WRAPPERS}`, `${root}/.git/config`, ...Object.values(files).flat()]
        .map((file) => lstat(realpath(file))?.ctimeMs)
        .join();

    if (stateOf() === this.#settingsState) return;
    const unnamed = [
      ["user.name", `OpenClaw agent ${agent}`],
      ["user.email", `${agent}@agent.invalid`],
    ];
    const named = [
      ["user.name", gitName],
      ["user.email", gitEmail],
    ];

    swapIn(`${folder}/${WRAPPERS}/git`, GIT, 0o755);
    swapIn(`${folder}/empty/file`, "");
    swapIn(`${folder}/gitconfig`, settings.gitSettings(lstat(root) ? root : "/", unnamed, named));
    swapIn(`${folder}/pip.conf`, settings.pipSettings(files.pip));
    swapIn(`${folder}/npmrc`, settings.npmSettings(files.npm));
    this.#settingsState = stateOf();
  }
}
