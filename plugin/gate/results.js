// Gives the model the result of a change to a job, which the daemon makes in the tool's place.
// A hook can only block a call, and OpenClaw reports that as an error. So the tool is run with an
// action that changes nothing, and its result is replaced.

import { jobChange } from "./jobs.js";

const HARMLESS = "status";
const KEPT = 256;

/**
 * A call of the model's, whose result is to be replaced.
 * @typedef {object} StandIn
 * @property {string} run
 * @property {string} call
 * @property {unknown} [action] what a tool_call asked for, before it was made harmless
 * @property {string} [text] the result, once the change is made
 */

/** @typedef {import("../sessions.js").Asker} Asker */

// The gateway loads a plugin more than once.
const SHARED = Symbol.for("gatelatch.results");
const realm = /** @type {{ [SHARED]?: StandIn[] }} */ (globalThis);
const standIns = (realm[SHARED] ??= []);

/** @param {StandIn} standIn */
function remember(standIn) {
  if (standIns.push(standIn) > KEPT) standIns.shift();
  return standIn;
}

/** OpenClaw's id for a call that another makes starts so. */
const NESTED = "tool_search_code:";

/** @param {Asker} asker */
function outerCall({ tool, run, call }) {
  const spelled = (/** @type {string} */ id) => id.trim().replace(/[^\w.:-]+/g, "_").slice(0, 120);

  return standIns.findLast(
    (outer) => outer.run === run && call?.startsWith(`${NESTED}${spelled(outer.call)}:${tool}:`),
  );
}

/**
 * The params with which a call is to run. tool_call checks its tool's result against the action
 * that it passed on, so the action is changed here already. The change itself waits for the inner
 * call, which OpenClaw makes only if the turn may use that tool.
 * @param {Asker} asker
 * @param {OpenClaw.Params} params
 */
export function deferAction(asker, params) {
  const { tool, run, call } = asker;
  const args = Object(params.args);

  if (tool !== "tool_call" || !run || !call) return params;
  if (!/^(openclaw:[\w-]+:)?automations$/.test(String(params.id))) return params;
  if (!jobChange({ ...asker, tool: "automations" }, args)) return params;
  remember({ run, call, action: args.action });
  return { ...params, args: { ...args, action: HARMLESS } };
}

/**
 * The params as the model gave them.
 * @param {Asker} asker
 * @param {OpenClaw.Params} params
 */
export function restoreAction(asker, params) {
  const action = outerCall(asker)?.action;

  return action === undefined ? params : { ...params, action };
}

/**
 * What the hook answers once the change is made.
 * @param {Asker} asker
 * @param {OpenClaw.Params} params
 * @param {string} text for the model
 */
export function succeed(asker, params, text) {
  const { run, call } = asker;
  const direct = run && call && !call.startsWith(NESTED);
  const standIn = direct ? remember({ run, call }) : outerCall(asker);

  // What a script's call returns cannot be replaced.
  if (!standIn) return { block: true, blockReason: text };
  standIn.text = text;
  return { params: { ...params, action: HARMLESS } };
}

/**
 * @param {{ toolCallId: string }} event
 * @param {OpenClaw.Context} context
 */
export function replaceResult({ toolCallId }, { runId }) {
  const at = standIns.findIndex(({ run, call }) => run === runId && call === toolCallId);
  const text = at < 0 ? undefined : standIns.splice(at, 1)[0].text;

  return text ? { result: { content: [{ type: "text", text }], details: {} } } : undefined;
}
