// The files that the agent may ask to change, and applying what the gateway has no method for.

import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { inFolder, pageOf, readPlain } from "./places.js";

const GATEWAY_FILES = /^(AGENTS|SOUL|IDENTITY|USER|BOOTSTRAP|MEMORY)\.md$/;
const PLUGIN_FILES =
  /^((BOOT|HEARTBEAT|TOOLS)\.md|(\.agents\/)?skills\/.+|users\/[\w-]+\/USER\.md)$/;
const FOLDERS = ["skills", ".agents", "users", "memory"];
const NOTES = /^memory\/.+\.md$/s;
const SIZE_MAX = 1 << 20;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/**
 * It stays inside the workspace, and has no dot-name below the root, such as a skill's .git. A note
 * may have one, since OpenClaw's memory search reads it all the same.
 * @param {string} name
 */
const isPlain = (name) =>
  path.posix.normalize(name) === name &&
  !/\/$|^\/|^\.\./.test(name) &&
  (name.startsWith("memory/") || !name.includes("/."));

/**
 * Whether a change to it goes to the daemon.
 * @param {string} name relative to the workspace
 */
export function isAskable(name) {
  return isPlain(name) && (GATEWAY_FILES.test(name) || PLUGIN_FILES.test(name));
}

/**
 * The folder of the skill that a file is part of.
 * @param {string} name
 */
export const skillOf = (name) => /^(\.agents\/)?skills\/[^/]+(?=\/)/.exec(name)?.[0];

/**
 * The call that makes the change.
 * @param {string} agentId
 * @param {string} name
 * @param {Buffer | null} data null removes the file
 */
export function fileChange(agentId, name, data) {
  const byGateway = data && GATEWAY_FILES.test(name);
  return {
    method: byGateway ? "agents.files.set" : "workspace.files.set",
    params: { agentId, name, content: data && textOf(name, data) },
  };
}

/**
 * Nothing unless an approver could read it.
 * @param {Buffer | undefined} data
 */
function decode(data) {
  try {
    return data && data.length <= SIZE_MAX ? utf8.decode(data) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {string} name
 * @param {Buffer} data
 */
function textOf(name, data) {
  const text = decode(data);

  if (text !== undefined) return text;
  throw new Error(`${name} must be UTF-8 text of 1 MiB at most, so that an approver can read it`);
}

/** @param {Buffer | string} data */
const hashOf = (data) => createHash("sha256").update(data).digest("hex");

/**
 * @template T
 * @param {string} workspace
 * @param {string} name of a file
 * @param {boolean} make its folders
 * @param {(place?: string) => T} use gets nothing if one of those is missing
 */
function atFile(workspace, name, make, use) {
  return inFolder(workspace, name.split("/").slice(0, -1), { name, make }, (folder) =>
    use(folder && `${folder}/${path.basename(name)}`),
  );
}

/**
 * @param {string} workspace
 * @param {string} name
 * @returns {{ name: string, missing: boolean, hash?: string, content?: string }}
 */
function describe(workspace, name) {
  const found = atFile(workspace, name, false, (place) => place && readPlain(place, name, SIZE_MAX));
  if (!found) return { name, missing: true };

  const { data, ...facts } = found;
  return { name, missing: false, ...facts, hash: data && hashOf(data), content: decode(data) };
}

/**
 * @param {string} workspace
 * @param {string} place
 * @param {string} content
 */
function replace(workspace, place, content) {
  const old = fs.lstatSync(place, { throwIfNoEntry: false });
  // A script that a restore brings back has to run.
  const mode = old?.isFile() ? old.mode & 0o777 : content.startsWith("#!") ? 0o777 : 0o666;
  // No jail may open a file of this name at the workspace's root.
  const draft = path.join(workspace, `.gatelatch-${randomUUID()}.tmp`);

  try {
    fs.writeFileSync(draft, content, { flag: "wx", mode, flush: true });
    fs.renameSync(draft, place);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/**
 * @param {string} workspace
 * @param {{ name: string, content: string | null }} file
 */
function write(workspace, { name, content }) {
  if (content !== null) fs.mkdirSync(workspace, { recursive: true });
  atFile(workspace, name, content !== null, (place) => {
    if (place && content === null) fs.rmSync(place, { force: true });
    else if (place && content !== null) replace(workspace, place, content);
    else if (content !== null) throw new Error(`the folder of ${name} went away`);
  });
}

/**
 * @param {string} workspace
 * @param {OpenClaw.Params} params
 */
function list(workspace, { name, offset = 0, limit = Infinity }) {
  if (typeof name !== "string" || (name && !isPlain(name))) throw new Error(`${name} is no folder`);
  // So that no number of the agent's own files at the root can hide the rest.
  const wanted = (/** @type {string} */ entry) =>
    Boolean(name) || PLUGIN_FILES.test(entry) || FOLDERS.includes(entry);
  const page = { offset: Number(offset), limit: Number(limit), wanted };

  return inFolder(workspace, name ? name.split("/") : [], { name }, (folder) =>
    folder ? pageOf(folder, name, page) : { entries: [] },
  );
}

/**
 * workspace.files.get and .set mirror the gateway's agents.files methods, and .list its
 * agents.workspace.list. With `files`, they are about several files of the skill `name`, which have
 * one hash. Only a restore sets a note: the agent writes those in its jail.
 * @param {Pick<import("../gateway.js").Gateway, "agents" | "workspace">} gateway
 * @param {string} method
 * @param {OpenClaw.Params} params
 */
export function serveFiles(gateway, method, params) {
  const { agentId, name, files, expectedHash } = params;

  if (typeof agentId !== "string" || !gateway.agents.includes(agentId)) {
    throw new Error(`there is no agent ${agentId}`);
  }

  const workspace = gateway.workspace(agentId);
  if (method === "workspace.files.list") return list(workspace, params);

  const wanted = (Array.isArray(files) ? files : [params]).map(({ name, content }) => {
    if (typeof name !== "string" || !(isAskable(name) || (isPlain(name) && NOTES.test(name)))) {
      throw new Error(`${name} is neither a persona file nor part of a skill, nor a note`);
    }
    return { name, content };
  });
  const state = () => {
    const each = wanted.map((one) => describe(workspace, one.name));
    const whole = () => ({ name, hash: hashOf(JSON.stringify(each.map(({ hash }) => hash))) });

    return files ? { agentId, file: whole(), files: each } : { agentId, file: each[0] };
  };
  const before = state();

  if (method === "workspace.files.get") return before;
  if (method !== "workspace.files.set") throw new Error(`the plugin has no method ${method}`);
  if (expectedHash !== undefined && expectedHash !== before.file.hash) {
    throw new Error(`${name} has changed since it was compared`);
  }
  if (wanted.some(({ content }) => content !== null && typeof content !== "string")) {
    throw new Error("content must be text, or null to remove the file");
  }

  // OpenClaw loads a skill once it has a SKILL.md, so that comes last.
  const isLast = (/** @type {{ name: string }} */ one) => Number(one.name.endsWith("/SKILL.md"));
  for (const file of wanted.toSorted((a, b) => isLast(a) - isLast(b))) write(workspace, file);
  return { ok: true, agentId, file: state().file };
}
