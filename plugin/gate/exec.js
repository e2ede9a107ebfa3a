// The operator's own guard on commands. OpenClaw applies it on the host, and skips it in a sandbox.

import path from "node:path";

/** @typedef {import("./guards.js").Refusal} Refusal */

/**
 * @typedef {object} ExecGuard
 * @property {OpenClaw.Exec[]} layers `tools.exec`, and then the agent's
 * @property {OpenClaw.Approvals} approvals the agent's part of `openclaw approvals get`
 * @property {string} [permissionMode] the session's
 * @property {string} workspace
 * @property {string[]} searchPath
 */

const RULE = "openclaw.exec";

/** @type {Record<string, OpenClaw.Exec>} */
const MODES = {
  deny: { security: "deny", ask: "off" },
  allowlist: { security: "allowlist", ask: "off" },
  ask: { security: "allowlist", ask: "on-miss" },
  // A person takes the place of OpenClaw's reviewing model.
  auto: { security: "allowlist", ask: "on-miss" },
  full: { security: "full", ask: "off" },
};
/** @type {Record<string, string>} */
const SESSION_MODES = { guarded: "ask", workspace: "auto", full: "full" };

/** Text in which the shell expands nothing, so that what was matched is what runs. */
const LITERAL = /^(?:[^'"\\$`*?[{~<#]|(?<=\w)~|'[^']*'|"[^"\\$`]*")*$/;

/** @param {OpenClaw.Exec} layer */
const spelledOut = ({ mode, ...rest }) => ({ ...rest, ...(mode && (MODES[mode] ?? MODES.deny)) });

/**
 * Whether OpenClaw, looking from outside the jail, found the program that bash will start.
 * @param {OpenClaw.Segment} segment
 * @param {boolean} alone else an earlier `cd` may have moved it
 */
function isSameProgram({ argv, resolution }, alone) {
  return [argv[0], resolution?.effectiveArgv?.[0] ?? ""].every(
    (name) => !name.includes("..") && (alone || !name.includes("/") || path.isAbsolute(name)),
  );
}

/**
 * OpenClaw's own reading of the command.
 * @param {OpenClaw.Params} params
 * @param {OpenClaw.Exec} exec
 * @param {ExecGuard} guard
 */
async function analyse({ command: given, workdir, env }, exec, { approvals, workspace, searchPath }) {
  // It is large, and most gateways have no allowlist.
  const sdk = await import("openclaw/plugin-sdk/infra-runtime");
  const command = String(given);
  const { allowlist } = approvals;
  const safeBins = sdk.resolveSafeBins(exec.safeBins);

  // OpenClaw does not export what reads a custom profile, which may be narrower than its own.
  for (const name of Object.keys(exec.safeBinProfiles ?? {})) safeBins.delete(name.toLowerCase());

  const { analysisOk, allowlistSatisfied, segments, authorizationPlan } =
    await sdk.evaluateShellAllowlistWithAuthorization({
      command,
      allowlist,
      safeBins,
      cwd: path.resolve(workspace, typeof workdir === "string" ? workdir : ""),
      env: { PATH: searchPath.join(":") },
      platform: process.platform,
    });
  const steps = authorizationPlan?.groups?.flatMap((group) => group.candidates) ?? [];
  const matches =
    analysisOk &&
    allowlistSatisfied &&
    LITERAL.test(command) &&
    steps.every((step) => step.transport.kind === "direct") &&
    segments.every((segment) => isSameProgram(segment, segments.length === 1));
  const remembered = sdk.hasExactCommandDurableExecApproval({ allowlist, commandText: command });

  // In a sandbox OpenClaw lets the model set PATH, BASH_ENV and LD_PRELOAD.
  return { segments, listed: (matches || remembered) && Object.keys(env ?? {}).length === 0 };
}

/**
 * Whether it may hand an interpreter its program, as `python -c` does.
 * @param {OpenClaw.Segment[]} segments
 */
async function mayEvaluate(segments) {
  const sdk = await import("openclaw/plugin-sdk/agent-harness-exec-review-runtime");

  for (const { raw: command } of segments) {
    const input = await sdk.buildExecAutoReviewInputForShellCommand({ command, host: "gateway" });
    if (input?.analysis.inlineEval !== false) return true;
  }
  return segments.length === 0;
}

/**
 * What the guard demands of a call of exec. The strictest of its sources counts.
 * @param {OpenClaw.Params} params
 * @param {ExecGuard} guard
 * @returns {Promise<{ refusal?: Refusal, hold?: string }>} hold names the rule that asks a person
 */
export async function judgeCommand(params, guard) {
  const { layers, approvals, permissionMode = "full" } = guard;
  /** @type {OpenClaw.Exec} */
  const exec = Object.assign({}, ...layers.map(spelledOut));
  const sources = [exec, approvals.agent, MODES[SESSION_MODES[permissionMode] ?? "deny"]];
  const says = (/** @type {string} */ word) =>
    sources.some(({ security, ask }) => security === word || ask === word);
  const refuse = (/** @type {string} */ message) => ({ refusal: { rule: RULE, message } });

  if (says("deny")) return refuse("OpenClaw's exec policy denies every command here.");
  if (says("always")) return { hold: RULE };
  if (!says("allowlist") && !exec.strictInlineEval) return {};

  exec.safeBinProfiles = Object.assign({}, ...layers.map((layer) => layer.safeBinProfiles));
  const { segments, listed } = await analyse(params, exec, guard);

  if (says("allowlist") && !listed) {
    if (says("on-miss")) return { hold: RULE };
    return refuse(
      "This command is not on OpenClaw's exec allowlist. One that is must be written out, " +
        "with no env, variables, patterns or inner shell.",
    );
  }
  return exec.strictInlineEval && (await mayEvaluate(segments)) ? { hold: RULE } : {};
}
