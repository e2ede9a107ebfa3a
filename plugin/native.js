// Telegram runs /login, and channels run other plugins' commands, straight from their own menus,
// where no hook sees them. OpenClaw has no interface for this, so here the plugin reaches inside it.

import { listChatCommands } from "openclaw/plugin-sdk/command-auth-native";

import { lacks } from "./release.js";

const TABLE = Symbol.for("openclaw.pluginCommandsState");
const REGISTRIES = Symbol.for("openclaw.pluginRegistryState");
// The gateway loads a plugin more than once, and keeps other plugins' commands across a reload.
const SHARED = Symbol.for("gatelatch.native");
const HIDDEN = "this release of OpenClaw hides its commands from gatelatch";

/**
 * @typedef {(name: string, context: OpenClaw.CommandContext) => Promise<string | undefined>} Judge
 * @typedef {{ name: string, handler(context: OpenClaw.CommandContext): unknown }} Command
 * @typedef {{ registry: { commands: { command: Command }[] } }} Registration
 * @typedef {{ judge?: Judge, seen: WeakSet<object> }} Shared
 */

const realm =
  /** @type {{ [SHARED]?: Shared, [REGISTRIES]?: { registrationContext?: Registration } }} */ (
    globalThis
  );

/**
 * @param {Shared} shared
 * @param {Command} command
 */
function guard(shared, command) {
  const { name, handler } = command;

  if (shared.seen.has(handler)) return;
  command.handler = async (context) => {
    const text = await shared.judge?.(name, context);
    return text ? { text } : handler(context);
  };
  shared.seen.add(command.handler);
}

/**
 * Guards a registry's commands, and those that it gains later.
 * @param {Shared} shared
 * @param {Registration} registration
 */
function watch(shared, { registry: { commands } }) {
  for (const { command } of commands) guard(shared, command);
  Object.defineProperty(commands, "push", {
    configurable: true,
    value: (/** @type {typeof commands} */ ...added) => {
      for (const { command } of added) guard(shared, command);
      return Array.prototype.push.apply(commands, added);
    },
  });
}

/** OpenClaw names the registry that it is filling before each plugin registers, this one too. */
function watchRegistries() {
  const registries = realm[REGISTRIES];
  const shared = { seen: new WeakSet() };
  let current = registries?.registrationContext;

  if (!current) throw new Error(HIDDEN);
  watch(shared, current);
  Object.defineProperty(registries, "registrationContext", {
    get: () => current,
    set(next) {
      current = next;
      if (next) watch(shared, next);
    },
  });
  return shared;
}

/** Without such registries, all commands are in one table. */
function watchTable() {
  /** @type {Map<string, Command> | undefined} */
  const table = Reflect.get(globalThis, TABLE)?.pluginCommands;
  const shared = { seen: new WeakSet() };

  if (!table) throw new Error(HIDDEN);
  for (const command of table.values()) guard(shared, command);
  table.set = (key, command) => {
    guard(shared, command);
    return Map.prototype.set.call(table, key, command);
  };
  return shared;
}

/**
 * Has every plugin's command ask judge first, and /login arrive as a plain message. The first call
 * must come while the plugin registers, since a channel copies the commands when it starts.
 * @param {Judge} judge
 */
export function guardNativeCommands(judge) {
  const watchAll = lacks("registrationContext") ? watchTable : watchRegistries;
  const shared = (realm[SHARED] ??= /** @type {Shared} */ (watchAll()));

  for (const command of listChatCommands()) {
    if (command.key === "login") command.scope = "text";
  }
  shared.judge = judge;
}
