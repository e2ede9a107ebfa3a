// Which of the host's places the owner's tools may bring into a jail.

import os from "node:os";

import { holds, realpath } from "./links.js";
import { HOME, WORKDIR } from "./workspace.js";

/** Nothing in these is shown. WSL has Windows' drives on its PATH. */
const CLOSED = [WORKDIR, HOME, "/proc", "/sys", "/dev", "/etc", "/mnt/c"];
const CLOSED_AT_HOME = [".ssh", ".gnupg", ".aws", ".docker", ".kube", ".netrc", ".password-store"];
/** A folder inside these may be shown, but not the whole. */
const SHARED = ["/tmp", "/var/tmp", "/run", "/var/run", "/opt/gatelatch"];
const SHARED_AT_HOME = [
  ".config",
  ".cache",
  ".local/share",
  ".local/state",
  ".cargo/credentials.toml",
];
/** OpenClaw installs itself, and its skills' programs, in these parts of its state folder. */
const INSTALLED = ["bin", "tools"];

/**
 * @param {string} one
 * @param {string} other
 */
export const overlap = (one, other) => holds(one, other) || holds(other, one);

/**
 * Tells whether a place neither holds secrets nor lies among them.
 * @param {{ stateDir: string, secretPaths: string[] }} gateway
 * @returns {(place: string) => boolean}
 */
export function publicPlaces({ stateDir, secretPaths }) {
  const atHome = (/** @type {string} */ name) => realpath(`${realpath(os.homedir())}/${name}`);
  const state = realpath(stateDir);
  const named = secretPaths.map(realpath).filter((place) => place !== state);
  const closed = [...CLOSED, ...CLOSED_AT_HOME.map(atHome), ...named];
  const shared = [...SHARED, ...SHARED_AT_HOME.map(atHome)];

  return (place) =>
    !closed.some((other) => overlap(other, place)) &&
    !shared.some((other) => holds(place, other)) &&
    (!overlap(state, place) || INSTALLED.some((name) => holds(`${state}/${name}`, place)));
}
