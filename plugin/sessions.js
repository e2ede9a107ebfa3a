// What the hooks learn and the backend needs: OpenClaw tells a backend only its session's key.

const KEPT = 1024;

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
 * @typedef {object} Session
 * @property {OpenClaw.RunContext} [run] its latest turn; a session runs one at a time
 * @property {Asker} [asker] its latest tool call that was allowed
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

/** @param {OpenClaw.RunContext} context */
export function noteRun({ sessionKey, runId, trigger, inputProvenance }) {
  if (sessionKey) sessionOf(sessionKey).run = { runId, trigger, inputProvenance };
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
