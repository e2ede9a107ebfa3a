// A chat service's own servers fetch the images of a card, and the links that it is told to expand.

const CARDS = /^(embeds?|components|blocks|card)$/;

/**
 * A refusal, if this call of `message` would have them do so.
 * @param {OpenClaw.Params} params
 * @returns {import("../gate/guards.js").Refusal | undefined}
 */
export function fetchByChat(params) {
  const key = Object.keys(params).find((name) => {
    const text = JSON.stringify(params[name]) ?? "";

    if (/^suppress_?embeds$/i.test(name)) return text !== "true";
    // JSON inside a string could spell a link with escapes.
    return CARDS.test(name) && /https?:|\\\\u/i.test(text);
  });
  const message =
    `With "${key}", the chat would fetch a link past the network rules. ` +
    "Send the link as plain text, or an image as media.";

  return key ? { rule: "plugin.url", message } : undefined;
}
