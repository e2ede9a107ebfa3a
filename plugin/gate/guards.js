// Reading a tool call as OpenClaw will, and the refusals that no policy can lift. It is all pure.

import path from "node:path";
import { fileURLToPath } from "node:url";

import { fetchByChat } from "../fetch/embeds.js";
import { WORKDIR } from "../jail/workspace.js";
import { guardedCommands } from "./commands.js";

/** @typedef {{ rule: string, message: string }} Refusal */

export const UNJAILED = {
  rule: "plugin.sandbox",
  message:
    "This session is not in gatelatch's jail, so nothing runs in it. " +
    "Start a new session; if that is refused too, the operator should run `gatelatch harden`.",
};

export const HOST_RUNTIME = {
  rule: "plugin.runtime",
  message:
    "This model's runtime would run tools on the host, outside the jail. " +
    'Choose another model, or set its agentRuntime.id to "openclaw".',
};

export const HOST_SCRIPT = {
  rule: "plugin.runtime",
  message:
    "Code Mode would run this script inside the gateway, outside the jail. " +
    'The operator should run `gatelatch harden`, which sets tools.codeMode.executor to "quickjs".',
};

export const HOST_FILES = {
  rule: "plugin.attachments",
  message:
    "A reply's attachment could be any file of the host, so no turn starts. " +
    "The operator should run `gatelatch harden`, which sets tools.fs.workspaceOnly.",
};

/** Each moves a sub-agent to another folder, machine or runtime, or runs git on the host. */
const SPAWN_ELSEWHERE = [
  "cwd",
  "worktree",
  "worktreeName",
  "worktreeBaseRef",
  "projectId",
  "projectGitUrl",
  "resumeSessionId",
];

/** @param {string} key */
const camelCase = (key) => key.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());

/** @param {unknown} value */
const isSet = (value) => Boolean(typeof value === "string" ? value.trim() : value);

/** @param {unknown} value */
const word = (value) => (typeof value === "string" ? value.trim().toLowerCase() : value);

/**
 * The first param that would take the call out of the jail.
 * @param {string} tool
 * @param {OpenClaw.Params} params
 */
function wayOut(tool, params) {
  return Object.keys(params).find((spelling) => {
    // OpenClaw takes snake_case for camelCase.
    const [key, value] = [camelCase(spelling), params[spelling]];

    if (!isSet(value)) return false;
    if (key === "gatewayUrl" || key === "gatewayToken") return true;
    if (tool === "exec") {
      if (key === "host") return word(value) !== "sandbox" && word(value) !== "auto";
      return key === "elevated" || key === "node";
    }
    if (tool === "browser") {
      if (key === "action") return word(value) === "importprofile" || word(value) === "profiles";
      return key === "node" || key === "dashboard" || (key === "target" && word(value) === "node");
    }
    if (tool !== "sessions_spawn") return false;
    if (key === "runtime") return word(value) !== "subagent";
    if (key === "placement") return Object(value).kind !== "local";
    return SPAWN_ELSEWHERE.includes(key);
  });
}

/**
 * A path as the file tools read it: relative inside the workspace, absolute elsewhere.
 * @param {string} file
 */
function shownPath(file) {
  const plain = file.trim().replace(/^@/, "");
  const url = URL.parse(plain);
  const absolute = path.resolve(WORKDIR, url?.protocol === "file:" ? fileURLToPath(url) : plain);
  return absolute.startsWith(`${WORKDIR}/`) ? absolute.slice(WORKDIR.length + 1) : absolute;
}

/**
 * The params that will run, what the policy matches in them, and a refusal if one is due.
 * @param {OpenClaw.ToolEvent} event
 * @returns {{ params: OpenClaw.Params, host?: string, path?: string, refusal?: Refusal }}
 */
export function readCall({ toolName: tool, toolKind, params: given }) {
  const params = { ...given };
  const file = params.path ?? params.file_path;
  const url = typeof params.url === "string" ? URL.parse(params.url) : null;
  const escape = wayOut(tool, params);
  const refuse = (/** @type {string} */ rule, /** @type {string} */ message) => ({
    params,
    refusal: { rule, message },
  });

  if (escape) {
    return refuse("plugin.escape", `"${escape}" would leave the jail. Call ${tool} without it.`);
  }
  if (tool === "web_fetch" && !url?.hostname) {
    return refuse("plugin.url", "Give a whole URL, such as https://example.com/page.");
  }
  const embed = tool === "message" && fetchByChat(params);
  if (embed) return refuse(embed.rule, embed.message);
  if (tool === "exec" && !toolKind) params.host = "sandbox";
  if (tool === "web_fetch") params.url = url?.href;
  return {
    params,
    host: url?.hostname.replace(/\.+$/, "") || undefined,
    path: typeof file === "string" ? shownPath(file) : undefined,
  };
}

/**
 * A visible sub-agent gets its task as a chat message, whose commands are obeyed. In a session with
 * restricted permissions no hook sees that message.
 * @param {OpenClaw.Params} params of sessions_spawn
 * @param {import("./commands.js").Vocabulary} vocabulary
 * @returns {Refusal | undefined}
 */
export function commandInTask({ task, visible }, vocabulary) {
  const [name] = isSet(visible) ? guardedCommands(String(task), vocabulary) : [];
  const message = `The task holds the chat command ${name}. Word it without the slash.`;

  return name ? { rule: "plugin.command", message } : undefined;
}

/**
 * On whose word a call runs. OpenClaw may count a sub-agent's turn, or one that another session
 * started, as the owner's; here it is a stranger's, or a stranger could borrow the owner's rights.
 * @param {OpenClaw.ToolContext} context
 * @param {import("../sessions.js").Session} session
 * @returns {import("../sessions.js").Asker["turn"]}
 */
export function turnKind({ runId, sessionKey, requester }, { run, usedByStranger }) {
  if (!run || run.runId !== runId || sessionKey?.includes(":subagent:")) return "stranger";
  // A command that ends in the background wakes a heartbeat, with its output as the prompt.
  if (run.trigger === "heartbeat" && usedByStranger) return "stranger";
  if (run.trigger === "cron" || run.trigger === "heartbeat") return "scheduled";

  const fromPerson = (run.inputProvenance?.kind ?? "external_user") === "external_user";
  return fromPerson && requester?.senderIsOwner === true ? "owner" : "stranger";
}
