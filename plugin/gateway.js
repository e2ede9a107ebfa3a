// What the plugin knows of the gateway that it runs in. The config is read afresh each time.

import {
  listChatCommands,
  resolveCommandAuthorization,
} from "openclaw/plugin-sdk/command-auth-native";
import {
  loadExecApprovals,
  resolveExecApprovalsFromFile,
} from "openclaw/plugin-sdk/exec-approvals-runtime";
import { buildAgentSessionKey } from "openclaw/plugin-sdk/routing";
import { resolveSandboxRuntimeStatus } from "openclaw/plugin-sdk/sandbox";

import { linkablePaths, loadedPaths, secretFiles } from "./jail/loaded.js";
import { searchPath } from "./jail/search_path.js";
import { lacks, sdkFunction } from "./release.js";

export const ID = "gatelatch";

const SCOPE = "agent-scope-runtime";
/** @type {(config: OpenClaw.Config) => string[]} */
const listAgentIds = sdkFunction(SCOPE, "listAgentIds");
/** @type {(question: OpenClaw.Context & { config: OpenClaw.Config }) => string} */
const resolveSessionAgentIdStrict = sdkFunction(SCOPE, "resolveSessionAgentIdStrict");
/**
 * @type {(config: OpenClaw.Config, agent: string) =>
 *   { sandbox?: OpenClaw.Sandbox, tools?: OpenClaw.Tools } | undefined}
 */
const resolveAgentConfig = sdkFunction(SCOPE, "resolveAgentConfig");

export class Gateway {
  #runtime;
  /** During a live reload, the current config is still the one from before the plugin. */
  #loadedWith;

  /** @param {OpenClaw.Api} api */
  constructor(api) {
    this.#runtime = api.runtime;
    this.#loadedWith = api.config;
    this.settings = api.pluginConfig;
    this.logger = api.logger;
  }

  get #config() {
    return this.#runtime.config.current();
  }

  /** Another object whenever the config has changed. */
  get revision() {
    return /** @type {object} */ (this.#config);
  }

  get stateDir() {
    return this.#runtime.state.resolveStateDir(process.env);
  }

  /** OpenClaw silently drops the hook that refuses host runtimes, unless this is set. */
  checkHooksAllowed() {
    if (this.#loadedWith.plugins?.entries?.[ID]?.hooks?.allowConversationAccess !== true) {
      throw new Error(
        `set plugins.entries.${ID}.hooks.allowConversationAccess, or run \`gatelatch harden\``,
      );
    }
  }

  /** @param {OpenClaw.Context} context */
  agentOf({ sessionKey = "", agentId }) {
    return resolveSessionAgentIdStrict({ config: this.#config, sessionKey, agentId });
  }

  /**
   * Whether OpenClaw sends the session's tools to this plugin's backend. It reads its database.
   * @param {OpenClaw.Context} context
   */
  isJailed({ sessionKey, agentId }) {
    const cfg = this.#config;
    const status = resolveSandboxRuntimeStatus({ cfg, sessionKey, agentId });
    const backend =
      resolveAgentConfig(cfg, status.agentId)?.sandbox?.backend ??
      cfg.agents?.defaults?.sandbox?.backend;
    return status.sandboxed && backend === ID;
  }

  /**
   * Where direct chats share a session, the backend is given this key, which is the sender's own.
   * @param {import("./sessions.js").Asker} asker
   * @param {OpenClaw.Requester} requester
   */
  directChatKey({ agent, session }, { channel, accountId, senderId }) {
    if (!channel || !senderId || session?.includes(`:${channel}:`)) return undefined;
    return buildAgentSessionKey({
      agentId: agent,
      channel,
      accountId,
      peer: { kind: "direct", id: senderId },
      dmScope: "per-account-channel-peer",
      identityLinks: this.#config.session?.identityLinks,
    });
  }

  /**
   * The session that started this one, if it is a sub-agent's.
   * @param {OpenClaw.Context} context
   */
  spawnerOf({ sessionKey, agentId }) {
    if (!sessionKey?.includes(":subagent:")) return undefined;
    return this.#runtime.agent.session.getSessionEntry({ agentId, sessionKey })?.spawnedBy;
  }

  /**
   * Whether Code Mode runs the agent's scripts in WebAssembly. node:vm confines nothing.
   * @param {string} agent
   */
  confinesScripts(agent) {
    const cfg = this.#config;
    const own = resolveAgentConfig(cfg, agent)?.tools?.codeMode?.executor;
    return lacks("executor") || (own ?? cfg.tools?.codeMode?.executor) === "quickjs";
  }

  /**
   * Whether OpenClaw keeps the agent's attachments from following links to the host's files.
   * @param {string} agent
   */
  confinesAttachments(agent) {
    const cfg = this.#config;
    const own = resolveAgentConfig(cfg, agent)?.tools?.fs?.workspaceOnly;
    return (own ?? cfg.tools?.fs?.workspaceOnly) === true;
  }

  /** @returns {import("./gate/commands.js").Vocabulary} */
  get vocabulary() {
    const cfg = this.#config;
    const agents = [cfg.agents?.defaults, ...Object.values(cfg.agents?.entries ?? cfg.agents?.list ?? {})];
    const spellings = listChatCommands().flatMap(({ key, textAliases }) =>
      textAliases.map((alias) => /** @type {const} */ ([alias.slice(1), key])),
    );

    return {
      commands: new Map(spellings),
      models: agents
        .flatMap((agent) => Object.values(agent?.models ?? {}))
        .flatMap(({ alias }) => alias?.trim().toLowerCase() || []),
      bash: cfg.commands?.bash === true,
    };
  }

  /**
   * Whether OpenClaw obeys this sender's commands, and as the owner's.
   * @param {OpenClaw.Message} ctx
   */
  sender(ctx) {
    const commandAuthorized = ctx.CommandAuthorized === true;
    return resolveCommandAuthorization({ ctx, cfg: this.#config, commandAuthorized });
  }

  get owners() {
    return (this.#config.commands?.ownerAllowFrom ?? []).map(String);
  }

  /**
   * Gives a session a system message. It is read in its next turn, which wake starts now.
   * @param {string} agentId
   * @param {string} sessionKey
   * @param {string} text
   * @param {boolean} wake
   * @param {import("./sessions.js").Route} [route] where that turn answers, besides the session
   */
  tell(agentId, sessionKey, text, wake, route) {
    const { enqueueSystemEvent, requestHeartbeat } = this.#runtime.system;
    const how = { source: "background-task", intent: "immediate", reason: ID };
    const heartbeat = { target: route ? "owner" : "none" };
    const contextKey = `task:${ID}`;

    enqueueSystemEvent(text, { agentId, sessionKey, contextKey, deliveryContext: route });
    if (wake) requestHeartbeat({ ...how, agentId, sessionKey, heartbeat });
  }

  /**
   * Sends a chat a message, without a turn.
   * @param {import("./sessions.js").Route} route
   * @param {string} text
   */
  async say(route, text) {
    const { sendDurableMessageBatch } = await import("openclaw/plugin-sdk/channel-outbound");
    const batch = { cfg: this.#config, ...route, payloads: [{ text }], durability: "best_effort" };
    const sent = await sendDurableMessageBatch(batch);

    if (sent.error) throw sent.error;
  }

  get agents() {
    return listAgentIds(this.#config);
  }

  /**
   * @param {{ agent: string, session?: string }} asker
   * @returns {import("./gate/exec.js").ExecGuard}
   */
  execGuard({ agent: agentId, session: sessionKey }) {
    const cfg = this.#config;
    const sessions = this.#runtime.agent.session;
    const entry = sessionKey ? sessions.getSessionEntry({ agentId, sessionKey }) : undefined;

    return {
      layers: [cfg.tools?.exec ?? {}, resolveAgentConfig(cfg, agentId)?.tools?.exec ?? {}],
      approvals: resolveExecApprovalsFromFile({ file: loadExecApprovals(), agentId }),
      permissionMode: entry?.permissionMode,
      workspace: this.workspace(agentId),
      searchPath: this.searchPath(agentId),
    };
  }

  /** @param {string | undefined} agent */
  container(agent) {
    const cfg = this.#config;
    const own = agent ? resolveAgentConfig(cfg, agent)?.sandbox?.docker : undefined;
    return { ...cfg.agents?.defaults?.sandbox?.docker, ...own };
  }

  /** @param {string} agent */
  workspace(agent) {
    return this.#runtime.agent.resolveAgentWorkspaceDir(this.#config, agent);
  }

  /** @param {string} agent */
  searchPath(agent) {
    const cfg = this.#config;
    const own = resolveAgentConfig(cfg, agent)?.tools?.exec?.pathPrepend;
    return searchPath(own ?? cfg.tools?.exec?.pathPrepend ?? []);
  }

  get browser() {
    return this.#config.browser ?? {};
  }

  get skillEntries() {
    return Object.values(this.#config.skills?.entries ?? {});
  }

  get workspaces() {
    return this.agents.map((agent) => this.workspace(agent));
  }

  /**
   * Every place outside a workspace's usual ones that OpenClaw loads code or instructions from.
   * @param {string} workspace
   */
  loadedPaths(workspace) {
    return loadedPaths(this.#config, this.stateDir, workspace);
  }

  get linkablePaths() {
    return linkablePaths(this.#config);
  }

  /** What no jail may see, even if it lies in a workspace. */
  get secretPaths() {
    return [this.stateDir, this.settings.socket, ...secretFiles(this.#config)];
  }

  /** Each agent's workspace, and where the gateway finds programs. */
  get keptPaths() {
    return [...new Set(this.agents.flatMap((agent) => this.searchPath(agent))), ...this.workspaces];
  }
}
