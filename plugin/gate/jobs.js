// Turns a call of the automations tool into the gateway call that an approver is shown. The tool
// itself never makes a change: an approval may come long after its turn has ended.

const READS = ["status", "list", "get", "runs", "next_check"];

/**
 * @param {unknown} value
 * @returns {OpenClaw.Params}
 */
const asObject = (value) =>
  value && typeof value === "object" && !Array.isArray(value) ? { ...value } : {};

/**
 * Models fill unused members with null, which cron.add refuses.
 * @param {OpenClaw.Params} object
 * @returns {OpenClaw.Params}
 */
const withoutNulls = (object) =>
  JSON.parse(JSON.stringify(object, (_, value) => value ?? undefined));

/**
 * With the defaults that the tool would give it: this agent, and this conversation.
 * @param {import("../sessions.js").Asker} asker
 * @param {OpenClaw.Params} given
 */
function newJob({ agent, session }, given) {
  const job = withoutNulls(given);

  job.agentId ??= agent;
  job.sessionTarget ??= asObject(job.payload).kind === "systemEvent" ? "main" : "current";
  if (job.sessionTarget !== "isolated") job.sessionKey ??= session;
  return job;
}

/**
 * Text that the next heartbeat takes as a system message.
 * @param {import("../sessions.js").Asker} asker
 * @param {OpenClaw.Params} params
 */
function wakeUp({ agent, session }, { text, mode, agentId, sessionKey }) {
  return {
    text,
    mode: mode === "now" ? mode : "next-heartbeat",
    agentId: agentId || agent,
    sessionKey: sessionKey || session,
  };
}

/**
 * Nothing for another tool, or for an action left to the tool. The daemon refuses an unknown one.
 * @param {import("../sessions.js").Asker} asker
 * @param {OpenClaw.Params} params
 * @returns {{ method: string, params: OpenClaw.Params } | undefined}
 */
export function jobChange(asker, params) {
  if (asker.tool !== "automations") return undefined;

  const action = String(params.action).trim();
  const id = params.jobId ?? params.id;
  const method = `cron.${action}`;

  // The tool finds only jobs that it added itself, and an approved one was added by gatelatch.
  if (action === "list" && asker.turn === "owner") {
    const { includeDisabled, limit, offset } = params;
    const page = withoutNulls({ includeDisabled, limit, offset });
    return { method, params: { ...page, agentId: asker.agent, compact: true } };
  }
  if ((action === "get" || action === "runs") && asker.turn === "owner") {
    return { method, params: { id } };
  }
  if (READS.includes(action)) return undefined;
  switch (action) {
    case "add":
      return { method, params: newJob(asker, asObject(params.job)) };
    case "update":
      return { method, params: { id, patch: asObject(params.job ?? params.patch) } };
    case "run":
      return { method, params: { id, mode: params.runMode === "force" ? "force" : "due" } };
    case "wake":
      return { method: "wake", params: wakeUp(asker, params) };
    default:
      return { method, params: { id } };
  }
}
