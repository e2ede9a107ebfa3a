// Fills in what an older release's hooks leave out, so that the gate sees one form.

import { lacks, ownName, usualName } from "../release.js";
import { ofItsRun } from "../sessions.js";

/** OpenClaw puts this before a message that another session sent. To forge it only loses rights. */
const FROM_SESSION = "[Inter-session message]";

/**
 * @param {OpenClaw.Message} message
 * @returns {OpenClaw.Message}
 */
export const wholeMessage = (message) => ({
  ...message,
  commandText: Reflect.get(message, ownName("commandText")),
});

/**
 * @param {OpenClaw.Requester & { prompt?: string }} event of before_agent_run
 * @param {OpenClaw.RunContext} context
 * @returns {OpenClaw.RunContext}
 */
export function wholeRun({ prompt, accountId, senderId, senderIsOwner }, context) {
  const { channel } = context;
  const relayed = lacks("inputProvenance") && prompt?.includes(FROM_SESSION);

  return {
    ...context,
    ...(relayed && { inputProvenance: { kind: "inter_session" } }),
    ...(lacks("requester") && { requester: { channel, accountId, senderId, senderIsOwner } }),
  };
}

/**
 * A tool's hook, given the event and the context as the newest release has them.
 * @template T
 * @param {(event: OpenClaw.ToolEvent, context: OpenClaw.ToolContext) => T} hook
 * @returns {(event: OpenClaw.ToolEvent, context: OpenClaw.ToolContext) => T}
 */
export const withWholeCall = (hook) => (event, context) =>
  hook({ ...event, toolName: usualName(event.toolName) }, ofItsRun(context));
