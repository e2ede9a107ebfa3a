// Telegram's servers fetch the first link of a message to preview it, where no rule can stop them.
// So the bot's messages ask for no preview, also on a channel that is added after `harden`.

import { getRuntimeConfigSnapshot } from "openclaw/plugin-sdk/runtime-config-snapshot";

/** The methods that send text, and which argument holds their options. */
const OPTIONS_AT = { sendMessage: 2, editMessageText: 3 };

/**
 * @param {{ prototype: Record<string, Function> }} Api grammY's client of the Bot API
 * @param {() => boolean} isGuarded
 */
export function withholdPreviews({ prototype }, isGuarded) {
  for (const [method, at] of Object.entries(OPTIONS_AT)) {
    prototype[method] = new Proxy(prototype[method], {
      apply(send, self, args) {
        if (isGuarded() && getRuntimeConfigSnapshot()?.channels?.telegram?.linkPreview !== true) {
          args[at] = { ...args[at], link_preview_options: { is_disabled: true } };
        }
        return Reflect.apply(send, self, args);
      },
    });
  }
}
