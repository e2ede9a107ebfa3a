// The hooks: no turn starts outside the jail, and no tool runs without the daemon's word.

import { prepareBrowser, profileOf } from "../browser.js";
import { APPLIES_ITSELF, CALL_TIMEOUT_MS, explain, messageOf } from "../daemon.js";
import { disguise } from "../jail/bridge.js";
import { markTerminal } from "../jail/pty.js";
import { respellParams } from "../jail/tmp.js";
import { shortestPath } from "../jail/workspace.js";
import { noteCall, noteRuling, noteRun, sessionOf, takeRuling } from "../sessions.js";
import { judgeCommand } from "./exec.js";
import {
  HOST_FILES,
  HOST_RUNTIME,
  HOST_SCRIPT,
  UNJAILED,
  commandInTask,
  readCall,
  turnKind,
} from "./guards.js";
import { markParams } from "./incomplete.js";
import { jobChange } from "./jobs.js";
import { noteCaller, noteRead, noteResult } from "./late.js";
import { readOnlyServer } from "./mcp.js";
import { recipientOf } from "./recipient.js";
import { deferAction, restoreAction, succeed } from "./results.js";
import { turnStart } from "./turn.js";

export const HOOK_TIMEOUT_MS = CALL_TIMEOUT_MS + 10_000;

const SHELLS = ["exec", "sandbox_exec"];
const ERROR_KEPT = 500;
const ASK_AGAIN = "Once it is approved, make exactly the same call again.";
const OWN_UP = "Your output must say what it lacks for that reason.";
const LOCKDOWN = {
  rule: "lockdown",
  message: "A lockdown is in force: no turn starts until an operator lifts it.",
};

export class Gate {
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
   * Codex runs this hook, and not the next.
   * @param {{ prompt?: string }} event
   * @param {OpenClaw.RunContext} context
   */
  beforePrompt({ prompt = "" }, context) {
    noteRun(context);
    this.#noteStart(prompt, context);
    noteRead(context);
  }

  /**
   * @param {{ prompt?: string, senderIsOwner?: boolean }} event
   * @param {OpenClaw.RunContext} context
   */
  async beforeRun({ prompt = "", senderIsOwner }, context) {
    const agent = this.#gateway.agentOf(context);
    let refusal;

    this.#noteStart(prompt, context);
    // Only OpenClaw's own runtime names its provider here. A CLI runtime brings its own shell.
    if (!context.modelProviderId) refusal = HOST_RUNTIME;
    else if (context.sessionKey && !this.#gateway.isJailed(context)) refusal = UNJAILED;
    else if (!this.#gateway.confinesAttachments(agent)) refusal = HOST_FILES;
    else if (await this.#lockedDown()) refusal = LOCKDOWN;

    if (!refusal) {
      noteRun(context);
      if (context.trigger === "user" && senderIsOwner === false) await this.noteSession(context);
      await this.#tellStart({ ...context, requester: { senderIsOwner } });
      return { outcome: "pass" };
    }
    await this.#tellStart({ ...context, requester: { senderIsOwner } });
    await this.#daemon.ask("agent.tool", { ...this.#asker("turn", context), params: {}, refusal });
    return { outcome: "block", reason: refusal.rule, message: `gatelatch: ${refusal.message}` };
  }

  /**
   * The first hook of a run has the words as they were said; a run starts again if its model fails.
   * @param {string} prompt
   * @param {OpenClaw.RunContext} context
   */
  #noteStart(prompt, context) {
    const session = sessionOf(context.sessionKey ?? "");

    if (!context.runId || session.start?.run === context.runId) return;
    const untold = turnStart(prompt, context, this.#gateway.spawnerOf(context));
    session.start = { run: context.runId, untold };
  }

  /**
   * Once, and before the turn's first tool call at the latest.
   * @param {OpenClaw.ToolContext} context
   */
  async #tellStart(context) {
    const { start } = sessionOf(context.sessionKey ?? "");
    const untold = start?.untold;

    if (!untold || start.run !== context.runId) return;
    start.untold = undefined;
    await this.#daemon.ask("agent.turn", { ...this.#asker("turn", context), call: undefined, ...untold });
  }

  /**
   * Tells the daemon that a stranger has spoken in the session, or that it starts afresh.
   * @param {OpenClaw.Context} context
   */
  async noteSession(context, reset = false) {
    await this.#daemon.ask("agent.session", { ...this.#asker("turn", context), params: {}, reset });
  }

  /**
   * @param {OpenClaw.ToolEvent} event
   * @param {OpenClaw.ToolContext} context
   */
  async beforeTool(event, context) {
    await this.#tellStart(context);
    const asker = this.#asker(event.toolName, context);
    const workspace = () => this.#gateway.workspace(asker.agent);
    const given = markParams(asker, restoreAction(asker, event.params));
    const call = readCall({ ...event, params: respellParams(asker.tool, given, workspace) });
    if (call.path && /^[/~]/.test(call.path)) call.path = shortestPath(workspace(), call.path);
    if (asker.tool === "sessions_spawn") {
      call.refusal ??= commandInTask(call.params, this.#gateway.vocabulary);
    }
    // Code Mode's tool is also named exec, but never reaches the backend.
    if (event.toolKind && !this.#gateway.confinesScripts(asker.agent)) call.refusal = HOST_SCRIPT;
    if (!this.#gateway.confinesAttachments(asker.agent)) call.refusal = HOST_FILES;
    if (!this.#gateway.isJailed(context)) call.refusal = UNJAILED;
    if (SHELLS.includes(asker.tool) && !event.toolKind && !call.refusal) {
      Object.assign(call, await judgeCommand(call.params, this.#gateway.execGuard(asker)));
    }

    const question = {
      ...asker,
      ...call,
      readOnlyOf: readOnlyServer(asker.tool, context),
      recipient:
        asker.tool === "message" ? recipientOf(call.params, context, this.#gateway.owners) : undefined,
    };
    const ruling = await this.#daemon.ask("agent.tool", question, context.abortSignal);
    noteCaller(asker, context.requester, ruling.approval);
    if (ruling.status !== "allowed" || call.refusal) {
      noteRuling(asker, ruling);
      const next = asker.turn === "scheduled" ? OWN_UP : ASK_AGAIN;
      return { block: true, blockReason: explain(ruling, next) };
    }

    const change = jobChange(asker, call.params);
    if (change) {
      const made = await this.#daemon.ask(
        "agent.change",
        { ...asker, ...change },
        context.abortSignal,
      );
      noteRuling(asker, made);
      const text = explain(made, APPLIES_ITSELF);
      if (made.status === "done") return succeed(asker, call.params, text);
      return { block: true, blockReason: text };
    }
    // The model chooses a call's id, so it could reuse that of a refused one.
    takeRuling(asker);
    noteCall(asker, context.requester && this.#gateway.directChatKey(asker, context.requester));
    call.params = deferAction(asker, call.params);
    if (asker.tool === "browser") {
      const params = { ...call.params, target: "host", profile: profileOf(asker.agent) };
      return prepareBrowser(asker.agent, params).then(
        () => ({ params }),
        (error) => ({ block: true, blockReason: messageOf(error) }),
      );
    }
    // ls resolves its path once more than the other file tools, before OpenClaw checks it.
    if (asker.tool === "ls" && call.path) call.params.path = disguise(call.path);
    return { params: SHELLS.includes(asker.tool) ? markTerminal(call.params) : call.params };
  }

  /**
   * @param {OpenClaw.ToolEvent} event
   * @param {OpenClaw.ToolContext} context
   */
  async afterTool({ toolName, result, error, durationMs }, context) {
    const asker = this.#asker(toolName, context);
    const { status: ruled, approval } = takeRuling(asker) ?? {};
    const said = [error, ...[result?.content].flat().map((part) => part?.text)].join("\n");
    noteResult(asker.session, said);
    const running = result?.details?.status === "running";
    await this.#daemon.ask("agent.report", {
      ...asker,
      params: {},
      outcome: ruled ?? (error ? "failed" : running ? "running" : "done"),
      approval,
      error: ruled ? undefined : error?.slice(0, ERROR_KEPT).toWellFormed(),
      spawned: toolName === "sessions_spawn" ? result?.details?.runId : undefined,
      exitCode: result?.details?.exitCode,
      durationMs: durationMs && Math.round(durationMs),
    });
  }

  /** Without a daemon a turn may start, since it gets no tool. */
  async #lockedDown() {
    return (await this.#daemon.ask("lockdown.get", {})).lockdown === true;
  }

  /**
   * @param {string} tool
   * @param {OpenClaw.ToolContext} context
   * @returns {import("../sessions.js").Asker}
   */
  #asker(tool, context) {
    const { sessionKey: session, runId: run, toolCallId: call } = context;
    const turn = turnKind(context, session ? sessionOf(session) : {});
    return { tool, agent: this.#gateway.agentOf(context), session, run, call, turn };
  }
}
