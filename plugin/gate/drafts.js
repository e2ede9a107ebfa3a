// What one turn writes to one skill is gathered, and becomes one request when the turn ends. Until
// then its file tools see their own writes.

import { noteRuling, sessionOf } from "../sessions.js";
import { fileChange, skillOf } from "./files.js";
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

/**
 * @param {Asker} asker
 * @param {string} fresh the id for a draft that starts with this file
 * @param {string} name
 * @param {string | null} content
 */
export function gather(asker, fresh, name, content) {
  const session = sessionOf(asker.session ?? "");
  const [id, request] = draftFor(asker, name) ?? [fresh];
  const skill = String(skillOf(name));
  const files = { ...request?.draft?.files, [name]: content };

  if (Buffer.byteLength(JSON.stringify(files)) > SIZE_MAX) {
    throw new Error(`${skill} has more new text than an approver can read; write it next turn`);
  }
  if (!request && !hasRoom()) throw new Error("too many requests wait; have some decided first");

  const { route } = session.caller ?? {};

  requests.set(id, { asker, route, since: 0, isSkill: true, draft: { skill, files } });
  saveRequests();
  noteRuling(asker, { status: "pending", approval: id });
  (session.gathered ??= new Set()).add(id);
}

/**
 * Adds to a file tool's result that its write is only gathered. To fail the write would end a patch
 * at its first file.
 * @param {{ result: { content: object[] } }} event
 * @param {OpenClaw.Context} context
 */
export function noteGathered({ result }, { sessionKey = "" }) {
  const session = sessionOf(sessionKey);
  const notes = [...(session.gathered ?? [])].map((id) => ({
    type: "text",
    text:
      `gatelatch: pending. That is only a draft so far. When this turn ends, request ${id} asks ` +
      "an operator for all that you wrote to this skill. Write its other files now; commands " +
      "see them only once they are approved. Tell the user.",
  }));

  session.gathered = undefined;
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
