// Chat commands. OpenClaw obeys them with no tool call, so each that could change its config, jobs
// or credentials is put to the daemon as if it were one, under a name such as "/restart".

import { messageOf } from "../daemon.js";
import { noteRoute } from "../sessions.js";
import { guardedCommands } from "./commands.js";
import { wholeMessage } from "./older.js";

export class Chat {
  #gateway;
  #daemon;

  /**
   * @param {import("../gateway.js").Gateway} gateway
   * @param {import("../daemon.js").Daemon} daemon
   */
  constructor(gateway, daemon) {
    this.#gateway = gateway;
    this.#daemon = daemon;
  }

  /**
   * Replies in OpenClaw's place to a message whose built-in command may not run.
   * @param {{ ctx: OpenClaw.Message, sessionKey?: string }} event
   * @param {OpenClaw.DispatchContext} context
   */
  async beforeReply({ ctx, sessionKey }, { dispatcher, recordProcessed, markIdle }) {
    noteRoute(sessionKey, ctx);
    // OpenClaw would take an error as leave to go on.
    const text = await this.#judgeMessage(wholeMessage(ctx), sessionKey).catch(
      (error) => `gatelatch: this message could not be checked for commands: ${messageOf(error)}`,
    );
    if (!text) return undefined;

    const queuedFinal = dispatcher.sendFinalReply({ text });
    recordProcessed("completed", { reason: "gatelatch" });
    markIdle("message_completed");
    return { handled: true, queuedFinal, counts: dispatcher.getQueuedCounts() };
  }

  /**
   * Why a plugin's command may not run; nothing if it may.
   * @param {string} name
   * @param {OpenClaw.CommandContext} context
   */
  judgePluginCommand(name, context) {
    const message = {
      commandText: `/${name} ${context.args ?? ""}`.trim(),
      Provider: context.channel,
      AccountId: context.accountId,
      SenderId: context.senderId,
      GatewayClientScopes: context.gatewayClientScopes,
    };
    return this.#ask(`/${name.toLowerCase()}`, message, context.sessionKey);
  }

  /**
   * @param {OpenClaw.Message} message
   * @param {string} [session]
   */
  async #judgeMessage(message, session) {
    const isGroup = (message.ChatType ?? "direct") !== "direct";
    const names = guardedCommands(message.commandText, this.#gateway.vocabulary, isGroup);

    if (names.length === 0) return undefined;
    if (this.#gateway.sender(message).isAuthorizedSender === false) return undefined;
    if (names.length === 1) return this.#ask(names[0], message, session);
    return `gatelatch: nothing was done. Send ${names.join(" and ")} in separate messages.`;
  }

  /**
   * @param {string} name
   * @param {OpenClaw.Message} message
   * @param {string} [session]
   */
  async #ask(name, message, session) {
    const ruling = await this.#daemon.ask("agent.tool", {
      tool: name,
      agent: this.#gateway.agentOf({ sessionKey: session }),
      session,
      turn: this.#gateway.sender(message).senderIsOwner ? "owner" : "stranger",
      // An approval is for these params alone, so nobody else can use it.
      params: { command: message.commandText, channel: message.Provider, sender: message.SenderId },
    });

    if (ruling.status === "allowed") return undefined;
    if (ruling.status !== "pending") return `gatelatch: ${name} was not run. ${ruling.message}`;
    return (
      `gatelatch: ${name} can change the gateway, so it waits for approval. Approve request ` +
      `${ruling.approval} in the console or with \`gatelatch approvals approve ` +
      `${ruling.approval}\`, then send the same message again.`
    );
  }
}
