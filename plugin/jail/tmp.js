// Attachments from the jail's /tmp. The gateway sends only files of the workspace, so that is where
// the jail's /tmp is kept, and a path that names a file in it is respelled for the gateway.

import path from "node:path";

import { lstat } from "./links.js";

/** In the workspace. */
export const TMP = ".openclaw/jail/tmp";

const DIRECTIVE = /(\bMEDIA:\s*[`"']?)\/tmp\/([^\n`"']+)/gi;
const RESPELLED = /(\bMEDIA:\s*[`"']?)\.\/\.openclaw\/jail\/tmp\//gi;
/** The tools that open a path in the gateway, and not through the jail. */
const SENDERS = ["message"];

/**
 * @param {unknown} value
 * @param {(text: string, key: string) => string} change
 * @returns {any}
 */
function mapTexts(value, change, key = "") {
  if (typeof value === "string") return change(value, key);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change, key));
  if (!value || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, mapTexts(v, change, k)]));
}

/**
 * The gateway has files of its own in the host's /tmp, such as speech, which keep their names.
 * @param {string[]} workspaces
 * @param {string} name below /tmp
 */
function isJailed(workspaces, name) {
  const isFile = (/** @type {string} */ root) => {
    try {
      return lstat(path.join(root, TMP, name.trim()))?.isFile();
    } catch {
      return false;
    }
  };
  return !name.split("/").includes("..") && workspaces.some(isFile);
}

/**
 * For OpenClaw's text transforms, which are the only step before it opens a reply's files.
 * @param {() => string[]} workspaces
 */
export const replyTransform = (workspaces) => ({
  from: DIRECTIVE,
  to: (/** @type {string[]} */ ...[whole, lead, name]) =>
    isJailed(workspaces(), name) ? `${lead}./${TMP}/${name}` : whole,
});

/**
 * Respells a message's attachments. In any other tool's params it undoes replyTransform, which
 * OpenClaw applies to them too.
 * @param {string} tool
 * @param {OpenClaw.Params} params
 * @param {() => string} workspace
 * @returns {OpenClaw.Params}
 */
export function respellParams(tool, params, workspace) {
  if (!SENDERS.includes(tool)) {
    return mapTexts(params, (text) => text.replace(RESPELLED, "$1/tmp/"));
  }
  return mapTexts(params, (text, key) => {
    const [, name] = /^(?:file:\/\/)?\/tmp\/(.+)$/.exec(text) ?? [];
    const attaches = /media|path|url|image/i.test(key) && name && isJailed([workspace()], name);
    return attaches ? `./${TMP}/${name}` : text;
  });
}
