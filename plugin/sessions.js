// What the hooks learn and the backend needs: OpenClaw tells a backend only a session's key, and
// not always the one that the hooks see.

const KEPT = 1024;
const ROUTES_KEPT = 32;

/** @typedef {import("./daemon.js").Ruling} Ruling */

/**
 * Who asks, as the daemon takes it.
 * @typedef {object} Asker
 * @property {string} tool
 * @property {string} agent
 * @property {"owner" | "scheduled" | "stranger"} turn
 * @property {string} [session]
 * @property {string} [run]
 * @property {string} [call]
 *
 * @typedef {{ channel: string, to: string, accountId?: string, threadId?: string | number }} Route
 *
 * @typedef {object} Session
 * @property {OpenClaw.RunContext & { held?: Map<string, string> }} [run] its latest turn; a session
 *   runs one at a time. `held` has the tool of each request that a scheduled one has left pending
 * @property {{ asker: Asker, route?: Route, inWokenTurn: boolean, since: number }} [caller] of its
 *   latest tool call
 * @property {{ runId?: string, route?: Route }} [woken] its latest turn that an approval woke
 * @property {Map<string, Route>} [routes] where each of its latest senders wrote from
 * @property {{ run: string, untold?: object }} [start] of that turn, until the daemon has it
 * @property {string} [ended] the id of the latest turn that has ended
 * @property {Map<string, Asker>} [askers] of the runs whose backend has this key, the latest tool
 *   call that was allowed, by the session that the hooks see
 * @property {Asker} [asker] the one of those on whose word the backend works
 * @property {boolean} [usedByStranger] whether a stranger's tool call has run in it
 * @property {Map<string | undefined, Ruling>} [rulings] of calls that did not simply run, by id
 */

// The gateway loads a plugin more than once, so the hooks and the backend may not share a module.
const SHARED = Symbol.for("gatelatch.sessions");
const realm = /** @type {{ [SHARED]?: Map<string, Session> }} */ (globalThis);
const sessions = (realm[SHARED] ??= new Map());

/**
 * The longest unused is forgotten; a session that is not known is a stranger's.
 * @param {string} key
 * @returns {Session}
 */
export function sessionOf(key) {
  const session = sessions.get(key) ?? {};

  sessions.delete(key);
  sessions.set(key, session);
  if (sessions.size > KEPT) sessions.delete(sessions.keys().next().value);
  return session;
}

/**
 * What an earlier hook of the same run told stands, unless this one tells otherwise.
 * @param {OpenClaw.RunContext} context
 */
export function noteRun({ sessionKey, runId, trigger, inputProvenance, requester }) {
  if (!sessionKey) return;
  const session = sessionOf(sessionKey);
  const earlier = runId && session.run?.runId === runId ? session.run : undefined;

  session.run = {
    runId,
    trigger,
    inputProvenance: inputProvenance ?? earlier?.inputProvenance,
    requester: requester ?? earlier?.requester,
    // A run starts again if its model fails.
    held: earlier?.held,
  };
}

/**
 * A tool's context, with its run's session and requester. OpenClaw gives an MCP tool's hooks the
 * backend's key and no requester, and an older release gives no tool a requester.
 * @param {OpenClaw.ToolContext} context
 * @returns {OpenClaw.ToolContext}
 */
export function ofItsRun(context) {
  const { sessionKey: given, runId, requester } = context;
  const keys = [...sessions].flatMap(([key, { run }]) => (runId && run?.runId === runId ? key : []));
  // A client chooses its run's id, so two sessions may have the same one.
  const own = keys.find((key) => key === given);
  const key = own ?? (keys.length === 1 && !requester ? keys[0] : undefined);
  const run = key && sessionOf(key).run;

  if (!run) return context;
  run.requester = requester ?? run.requester;
  return { ...context, sessionKey: key, requester: run.requester };
}

/**
 * Direct chats may share a session, so its last route could be another person's.
 * @param {string | undefined} key
 * @param {OpenClaw.Message} message
 */
export function noteRoute(key, message) {
  const { OriginatingChannel: channel, OriginatingTo: to, SenderId: sender } = message;

  if (!key || !channel || channel === "webchat" || !to || !sender) return;

  const routes = (sessionOf(key).routes ??= new Map());
  const { AccountId: accountId, MessageThreadId: threadId } = message;

  routes.delete(`${channel}:${sender}`);
  routes.set(`${channel}:${sender}`, { channel, to, accountId, threadId });
  if (routes.size > ROUTES_KEPT) routes.delete(routes.keys().next().value);
}

/**
 * @param {string} key
 * @param {OpenClaw.Requester} [requester]
 */
export const routeOf = (key, { channel, senderId } = {}) =>
  sessionOf(key).routes?.get(`${channel}:${senderId}`);

/**
 * The backend cannot tell two runs with one key apart, so it goes by the less trusted.
 * @param {Session} session
 */
function chooseAsker(session) {
  const askers = [...(session.askers?.values() ?? [])];

  session.asker = askers.findLast(({ turn }) => turn === "stranger") ?? askers.at(-1);
}

/**
 * Credits the backend's work to this call, until its run's next call or its end.
 * @param {Asker} asker
 * @param {string} [alias] another key that the run's backend may have been given
 */
export function noteCall(asker, alias) {
  if (!asker.session) return;
  const own = sessionOf(asker.session);

  own.usedByStranger ||= asker.turn === "stranger";
  // OpenClaw ends a run after each attempt, and makes another if the model fails.
  if (own.ended === asker.run) own.ended = undefined;
  for (const key of [asker.session, alias ?? asker.session]) {
    const session = sessionOf(key);

    (session.askers ??= new Map()).delete(asker.session);
    session.askers.set(asker.session, asker);
    chooseAsker(session);
  }
}

/** @param {OpenClaw.Context} context */
export function endRun({ sessionKey = "", runId }) {
  sessionOf(sessionKey).ended = runId;
  for (const session of sessions.values()) {
    if (!runId || session.askers?.get(sessionKey)?.run !== runId) continue;
    session.askers.delete(sessionKey);
    chooseAsker(session);
  }
}

/**
 * @param {string} key
 * @param {string | undefined} runId
 */
export function isRunning(key, runId) {
  const { run, ended } = sessionOf(key);

  return run?.runId === runId && ended !== runId;
}

/**
 * Keeps a ruling for the call's outcome. The call's error cannot tell it: the model can word that.
 * @param {Partial<Asker>} asker
 * @param {Ruling} ruling
 */
export function noteRuling({ session = "", call }, { status, approval }) {
  const rulings = (sessionOf(session).rulings ??= new Map());

  rulings.set(call, { status, approval });
  if (rulings.size > KEPT) rulings.delete(rulings.keys().next().value);
}

/** @param {Partial<Asker>} asker */
export function takeRuling({ session = "", call }) {
  const { rulings } = sessionOf(session);
  const ruling = rulings?.get(call);

  rulings?.delete(call);
  return ruling;
}
