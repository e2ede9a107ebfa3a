// Run by `gatelatch gateway run`, outside any jail. It finds the owner's programs and settings as
// the plugin would, so that the plugin finds them again inside. See host/gateway/survey.h.

import fs from "node:fs";
import os from "node:os";

import { holds, realpath } from "./links.js";
import { Programs } from "./programs.js";
import { overlap, publicPlaces } from "./reach.js";
import { LOGIN_VARIABLE, loginPath, searchPath } from "./search_path.js";
import * as settings from "./settings.js";

/**
 * @type {{ state: string, folder: string, more: string[], workspaces: string[],
 *   secrets: string[] }}
 */
const { state, folder, more, workspaces, secrets } = JSON.parse(process.argv[2]);
const home = realpath(os.homedir());
const isPublic = publicPlaces({ stateDir: state, secretPaths: secrets });
const empty = { file: `${folder}/empty-file`, folder: `${folder}/empty` };
// The gateway could write the profile that a shell would run, and has the real settings.
const hasHome = holds(state, home);

if (hasHome) process.env[LOGIN_VARIABLE] = "";
fs.mkdirSync(empty.folder, { recursive: true, mode: 0o700 });
fs.writeFileSync(empty.file, "", { mode: 0o600 });

const { mounts } = new Programs({
  folders: searchPath(more),
  home,
  isOpen: (place) => isPublic(place) && !workspaces.some((root) => overlap(root, place)),
  empty,
});
const sources = Object.entries(mounts).map(([place, { source }]) => [place, source]);
const covers = sources.filter(([, source]) => holds(folder, source));
const files = settings.settingsFiles(process.env);
const copies = [
  [files.git.at(-1), settings.gitSettings("/", [], [])],
  [files.pip.at(-2), settings.pipSettings(files.pip)],
  [files.npm.at(-1), settings.npmSettings(files.npm)],
].flatMap(([place = "", text], n) => {
  if (hasHome || !text || !holds(os.homedir(), place)) return [];
  fs.writeFileSync(`${folder}/settings-${n}`, text);
  return [[place, `${folder}/settings-${n}`]];
});

fs.writeFileSync(
  `${folder}/found.json`,
  JSON.stringify({
    places: sources.filter((mount) => !covers.includes(mount)).map(([place]) => place),
    covers: Object.fromEntries(covers.map(([place, source]) => [realpath(place), source])),
    settings: Object.fromEntries(copies),
    environment: { [LOGIN_VARIABLE]: loginPath() },
  }),
);
