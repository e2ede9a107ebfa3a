// What starts a turn, as the daemon records it.

import { sessionOf } from "../sessions.js";

/** The log would keep only a hash of a text of over 32 KiB. */
const WORDS_KEPT = 5000;
const JOB = /^\[cron:(\S+) (.*?)\](?: |$)/s;

/** @param {string} text */
function abridged(text) {
  if (text.length <= 2 * WORDS_KEPT) return text;
  // At white space, so that no secret is cut in two and missed.
  const head = text.slice(0, WORDS_KEPT).replace(/\S{0,500}$/, "");
  const tail = text.slice(-WORDS_KEPT).replace(/^\S{0,500}/, "");

  return `${head}[${text.length - head.length - tail.length} characters left out]${tail}`;
}

/**
 * @param {string} prompt
 * @param {OpenClaw.RunContext} context
 * @param {string | undefined} spawner the session that a sub-agent's belongs to
 */
export function turnStart(prompt, context, spawner) {
  const { trigger, inputProvenance: origin, channel, chatId: chat, senderId: sender } = context;
  const fromPerson = origin?.kind === "external_user" || (!origin && !spawner);
  const from = fromPerson ? undefined : (origin?.sourceSessionKey ?? spawner);
  const job = trigger === "cron" ? JOB.exec(origin?.sourcePromptPrefix ?? prompt) : null;
  const params = { message: abridged(prompt).toWellFormed() };

  if (trigger === "cron") return { trigger: "job", job: job?.[1], name: job?.[2], params };
  if (from) return { trigger: "parent", parent: sessionOf(from).run?.runId, params };
  if (trigger && trigger !== "user") return { trigger, params };
  return { trigger: "message", channel, chat, sender, params };
}
