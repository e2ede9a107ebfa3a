// What one turn writes to one skill is gathered, and becomes one request when the turn ends. Until
// then its file tools see their own writes.

import { noteRuling, sessionOf } from "../sessions.js";
import { fileChange, skillOf } from "./files.js";
import { noteHeld } from "./incomplete.js";
import { hasRoom, requests, saveRequests } from "./requests.js";

/** The daemon holds no more than 2 MiB. */
const SIZE_MAX = 2_000_000;

/** @typedef {import("../sessions.js").Asker} Asker */

/**
 * @param {Partial<Asker> | undefined} asker
 * @param {string} name
 */
function draftFor({ agent, run } = {}, name) {
  return [...requests].find(
    ([, { asker, draft }]) =>
      draft && draft.skill === skillOf(name) && asker.run === run && asker.agent === agent,
  );
}

/**
 * The text that the run has written, or null if it has removed the file; else nothing.
 * @param {Asker | undefined} asker
 * @param {string} name
 */
export const drafted = (asker, name) => draftFor(asker, name)?.[1].draft?.files[name];

/** @param {string} id */
const notice = (id) =>
  `gatelatch: pending. That is only a draft so far. When this turn ends, request ${id} asks an ` +
  "operator for all that you wrote to this skill. Do not repeat it, but write its other files " +
  "now; commands see them only once they are approved. Tell the user.";

/**
 * Throws for the tool `write`, so that a new skill's notice does not depend on a later hook.
 * @param {Asker} asker
 * @param {string} fresh the id for a draft that starts with this file
 * @param {string} name
 * @param {string | null} content
 */
export function gather(asker, fresh, name, content) {
  const [id, request] = draftFor(asker, name) ?? [fresh];
  const skill = String(skillOf(name));
  const files = { ...request?.draft?.files, [name]: content };

  if (Buffer.byteLength(JSON.stringify(files)) > SIZE_MAX) {
    throw new Error(`${skill} has more new text than an approver can read; write it next turn`);
  }
  if (!request && !hasRoom()) throw new Error("too many requests wait; have some decided first");

  const { route, inWokenTurn } = sessionOf(asker.session ?? "").caller ?? {};
  const draft = { skill, files, grown: asker.tool !== "write" };

  requests.set(id, { asker, route, inWokenTurn, since: 0, isSkill: true, draft });
  saveRequests();
  noteRuling(asker, { status: "pending", approval: id });
  noteHeld(asker, id);
  if (!draft.grown) throw new Error(notice(id));
}

/**
 * Adds to an edit's or a patch's result that it is only gathered. An error would end a patch at its
 * first file.
 * @param {{ result: { content: object[] } }} event
 * @param {OpenClaw.Context} context
 */
export function noteGathered({ result }, { runId }) {
  const grown = [...requests].filter(([, { asker, draft }]) => draft?.grown && asker.run === runId);
  const notes = grown.map(([id]) => ({ type: "text", text: notice(id) }));

  for (const [, { draft }] of grown) delete draft?.grown;
  return notes.length ? { result: { ...result, content: [...result.content, ...notes] } } : undefined;
}

/**
 * The call that makes the change.
 * @param {string} agentId
 * @param {NonNullable<import("./requests.js").Request["draft"]>} draft
 */
export function draftChange(agentId, { skill, files: texts }) {
  const files = Object.entries(texts).map(([name, content]) => ({ name, content }));
  const { method } = fileChange(agentId, skill, null);

  return { method, params: { agentId, ...(files.length > 1 ? { name: skill, files } : files[0]) } };
}
