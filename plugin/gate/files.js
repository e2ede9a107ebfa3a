// The files that the agent may ask to change, and applying what the gateway has no method for.

import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

const GATEWAY_FILES = /^(AGENTS|SOUL|IDENTITY|USER|BOOTSTRAP|MEMORY)\.md$/;
const PLUGIN_FILES =
  /^((BOOT|HEARTBEAT|TOOLS)\.md|(\.agents\/)?skills\/.+|users\/[\w-]+\/USER\.md)$/;
const SIZE_MAX = 1 << 20;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/**
 * Whether a change to it goes to the daemon. A dot-name below a skill, such as .git, never does.
 * @param {string} name relative to the workspace
 */
export function isAskable(name) {
  const plain = path.posix.normalize(name) === name && !/\/\.|\/$/.test(name);
  return plain && (GATEWAY_FILES.test(name) || PLUGIN_FILES.test(name));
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
 * @param {string} name
 * @param {Buffer} data
 */
function textOf(name, data) {
  try {
    if (data.length <= SIZE_MAX) return utf8.decode(data);
  } catch {
    // The same cure as for its size.
  }
  throw new Error(`${name} must be UTF-8 text of 1 MiB at most, so that an approver can read it`);
}

/**
 * The file's place on the host. A link on the way could lead to where the agent can write.
 * @param {string} workspace
 * @param {string} name
 */
function locate(workspace, name) {
  let place = fs.realpathSync(workspace);

  for (const part of name.split("/")) {
    place = path.join(place, part);
    if (fs.lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink()) {
      throw new Error(`${name} is behind a symbolic link; the operator must change it by hand`);
    }
  }
  return place;
}

/** @param {Buffer | string} data */
const hashOf = (data) => createHash("sha256").update(data).digest("hex");

/**
 * @param {string} place
 * @param {string} name
 */
function describe(place, name) {
  if (!fs.existsSync(place)) return { name, missing: true };

  const data = fs.readFileSync(place);
  const content = textOf(name, data);
  return { name, missing: false, size: data.length, hash: hashOf(data), content };
}

/**
 * @param {string} workspace
 * @param {string} place
 * @param {string} content
 */
function replace(workspace, place, content) {
  const mode = fs.statSync(place, { throwIfNoEntry: false })?.mode;
  // No jail may open a file of this name at the workspace's root.
  const draft = path.join(workspace, `.gatelatch-${randomUUID()}.tmp`);

  fs.mkdirSync(path.dirname(place), { recursive: true });
  try {
    fs.writeFileSync(draft, content, { flag: "wx", mode, flush: true });
    fs.renameSync(draft, place);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/**
 * workspace.files.get and workspace.files.set, which mirror the gateway's agents.files methods.
 * With `files`, they are about several files of the skill `name`, which have one hash.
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
  const wanted = (Array.isArray(files) ? files : [params]).map(({ name, content }) => {
    if (typeof name !== "string" || !isAskable(name)) {
      throw new Error(`${name} is neither a persona file nor part of a skill`);
    }
    return { name, content, place: locate(workspace, name) };
  });
  const state = () => {
    const each = wanted.map((one) => describe(one.place, one.name));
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
  for (const { place, content } of wanted.toSorted((a, b) => isLast(a) - isLast(b))) {
    if (content === null) fs.rmSync(place, { force: true });
    else replace(workspace, place, content);
  }
  return { ok: true, agentId, file: state().file };
}
