// What a jail gets beside the workspace, all read-only: the programs of skills, and a git identity.

import fs from "node:fs";
import path from "node:path";

import { entryOf, lstat, realpath } from "./links.js";

export const TOOLS = "/opt/gatelatch";

const GIT = fs.readFileSync(new URL("git.sh", import.meta.url));
const PROGRAMS = "/opt/skills";
const PROGRAM_NAME = /^\w[\w.+-]*$/;
const BINS = /\b(?:bins|anyBins)["']?\s*:\s*(\[[^\]]*\]|(?:-[ \t]+\S+\s*)+)/g;

/**
 * The programs that a SKILL.md requires. Its front matter is YAML, with JSON5 inside.
 * @param {string} text
 */
export function requiredPrograms(text) {
  const [, front = ""] = /^\uFEFF?---\r?\n(.*?)\r?\n---/s.exec(text) ?? [];

  return [...front.matchAll(BINS)]
    .flatMap(([, list]) => list.split(/[\s,"'[\]]+/))
    .filter((name) => PROGRAM_NAME.test(name));
}

/** @param {string} skills a folder of them */
function programsOfSkills(skills) {
  return fs
    .globSync("*/SKILL.md", { cwd: skills })
    .flatMap((file) => requiredPrograms(fs.readFileSync(path.join(skills, file), "utf8")));
}

/**
 * Its real path, from the gateway's own PATH.
 * @param {string} name
 */
function findProgram(name) {
  return (process.env.PATH ?? "")
    .split(":")
    .filter((folder) => path.isAbsolute(folder))
    .map((folder) => realpath(path.join(folder, name)))
    .find((place) => {
      const found = fs.existsSync(place) ? lstat(place) : undefined;
      return found?.isFile() && found.mode & 0o111;
    });
}

/**
 * A program from npm needs the rest of its package.
 * @param {string} program
 */
const packageOf = (program) => /^.*?\/node_modules\/(@[^/]+\/)?[^/]+(?=\/)/.exec(program)?.[0];

/**
 * Another turn's command may be using the file.
 * @param {string} file
 * @param {(draft: string) => void} make
 */
function swapIn(file, make) {
  fs.rmSync(`${file}~`, { force: true });
  make(`${file}~`);
  fs.renameSync(`${file}~`, file);
}

/**
 * Fills folder, which is mounted at TOOLS, with a link in bin/ for each program of the skills.
 * @param {string} folder
 * @param {string | undefined} skills
 * @param {string} workspace where the agent could plant a program, or a link to a secret
 * @returns {Record<string, import("./workspace.js").Mount>}
 */
export function providePrograms(folder, skills, workspace) {
  const bin = path.join(folder, "bin");
  const names = new Set(skills ? programsOfSkills(skills) : []);
  /** @type {Record<string, import("./workspace.js").Mount>} */
  const mounts = { [TOOLS]: { source: folder, mode: "ro" } };

  fs.mkdirSync(bin, { recursive: true });
  for (const name of fs.readdirSync(bin)) {
    if (!names.has(name) && name !== "node" && name !== "git") fs.unlinkSync(path.join(bin, name));
  }
  for (const name of names) {
    const program = findProgram(name);
    if (!program || name === "git" || entryOf(workspace, program)) continue;

    const source = packageOf(program) ?? program;
    const place = `${PROGRAMS}/${name}/${path.basename(source)}`;
    const inSystem = program.startsWith("/usr/");
    if (source !== program) names.add("node");
    if (!inSystem) mounts[place] = { source, mode: "ro" };
    const target = inSystem ? program : place + program.slice(source.length);
    swapIn(path.join(bin, name), (draft) => fs.symlinkSync(target, draft));
  }
  return mounts;
}

/**
 * git.sh, and an identity: as the system's config, so that the agent's own still overrides it.
 * @param {string} folder
 * @param {string} name
 * @param {string} email
 */
export function provideGit(folder, name, email) {
  const config = `[user]\n\tname = ${JSON.stringify(name)}\n\temail = ${JSON.stringify(email)}\n`;

  fs.mkdirSync(path.join(folder, "bin"), { recursive: true });
  swapIn(path.join(folder, "gitconfig"), (draft) => fs.writeFileSync(draft, config));
  swapIn(path.join(folder, "bin/git"), (draft) => fs.writeFileSync(draft, GIT, { mode: 0o755 }));
}
