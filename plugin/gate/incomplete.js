// The output of a scheduled turn whose tool was held says so, whatever the model writes. A hook on
// outgoing replies could add that, but OpenClaw would then stop streaming every reply.

import { sessionOf } from "../sessions.js";

const NOTE = "gatelatch: this may be incomplete. Held for approval:";
const SILENT = /^\W*(NO_REPLY|HEARTBEAT_OK)\W*$/;
const NAMED = 5;
const FRAMES = 40;
/** The params in which a tool takes a turn's output. */
const OUTPUTS = new Map([
  ["message", ["message"]],
  ["heartbeat_respond", ["notificationText", "notification_text", "summary"]],
]);

/**
 * @param {import("../sessions.js").Asker} asker
 * @param {string} id
 */
export function noteHeld({ session = "", run: runId, tool }, id) {
  const { run } = sessionOf(session);

  if (run?.runId !== runId || (run?.trigger !== "cron" && run?.trigger !== "heartbeat")) return;
  if ((run.held ??= new Map()).size < NAMED && !run.held.has(id)) run.held.set(id, tool);
}

/**
 * @param {string | undefined} session
 * @param {string} text
 */
function withNote(session, text) {
  const held = [...((session && sessionOf(session).run?.held) || [])];
  const calls = held.map(([id, tool]) => `\`${tool}\` (request ${id})`).join(", ");

  if (!calls || SILENT.test(text) || text.includes(NOTE)) return text;
  return `${text}\n\n${NOTE} ${calls}.`;
}

/**
 * OpenClaw gives a transform each piece of a stream and each argument of a tool too, and only the
 * caller tells them from a message's whole text.
 */
function isMessageText() {
  const { stackTraceLimit } = Error;

  Error.stackTraceLimit = FRAMES;
  const { stack = "" } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return stack.includes("transformMessageText") && !stack.includes("transformToolCallArgumentText");
}

/**
 * For OpenClaw's text transforms, the only step between the model and what a job delivers.
 * @param {() => string | undefined} session of the run that is under way
 */
export const noteTransform = (session) => ({
  from: /^[^]+$/,
  to: (/** @type {string} */ text) => {
    const noted = withNote(session(), text);
    return noted !== text && isMessageText() ? noted : text;
  },
});

/**
 * @param {import("../sessions.js").Asker} asker
 * @param {OpenClaw.Params} params
 */
export function markParams({ tool, session }, params) {
  const key = OUTPUTS.get(tool)?.find((name) => params[name] && typeof params[name] === "string");

  return key ? { ...params, [key]: withNote(session, String(params[key])) } : params;
}
