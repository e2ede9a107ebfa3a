// Requests that a turn leaves pending: its conversation is told how each ends.

import { setTimeout as sleep } from "node:timers/promises";

import { messageOf } from "../daemon.js";
import { isRunning, routeOf, sessionOf } from "../sessions.js";
import { draftChange } from "./drafts.js";
import { noteHeld } from "./incomplete.js";
import { hasRoom, loadRequests, requests, saveRequests } from "./requests.js";

const RETRY_MS = 2000;
/** As the model is told of a tool, a file or a job, and of a host. */
const PENDING = /(has happened yet|under way|a person's approval): request (\w{4}-\w{4})/g;

/**
 * @typedef {import("./requests.js").Request} Request
 *
 * @typedef {object} Service the copy of the plugin that runs
 * @property {Pick<import("../gateway.js").Gateway, "tell" | "say" | "logger" | "stateDir">} gateway
 * @property {Pick<import("../daemon.js").Daemon, "call">} daemon
 *
 * @typedef {{ service?: Service, followed: WeakSet<Request>, told: WeakSet<Request> }} Shared
 */

// The gateway loads a plugin more than once.
const SHARED = Symbol.for("gatelatch.late");
const realm = /** @type {{ [SHARED]?: Shared }} */ (globalThis);
/** @type {Shared} */
const shared = (realm[SHARED] ??= { followed: new WeakSet(), told: new WeakSet() });
const { followed, told } = shared;

/**
 * @param {string} id
 * @param {import("./requests.js").Outcome} outcome
 */
function wordOutcome(id, { state, reason, permission, overdue }) {
  const start = `gatelatch: request ${id}, which was pending,`;
  const why = reason ? `: ${reason}` : "";

  if (state === "denied") return `${start} was denied${why}. Tell the user, and do not ask again.`;
  if (overdue && (state === "applied" || state === "failed")) {
    return `${start} was approved only after the reminder's time. Remind the user now, and say so.`;
  }
  if (state !== "applied") return `${start} has ended as ${state}${why}. Tell the user.`;
  return permission
    ? `${start} is approved. Unless you already have, make the same call again, and go on.`
    : `${start} is approved and applied, so do not repeat it. Tell the user, and go on.`;
}

/** @param {Request} request */
const isOwners = ({ asker, inWokenTurn }) =>
  asker.turn === "owner" || (asker.turn === "scheduled" && inWokenTurn === true);

/**
 * A woken turn is free of a sender's limits and reads the heartbeat's notes. So a stranger's chat
 * gets a plain message, and no turn.
 * @param {Service["gateway"]} gateway
 * @param {string} id
 * @param {Request} request
 */
async function tell(gateway, id, request) {
  const { asker, route, isSkill, outcome = {} } = request;
  const { agent, session = "" } = asker;
  const { state, permission, overdue } = outcome;
  const goesOn = overdue || (state === "applied" && (permission || isSkill));
  const wake = isOwners(request) && Boolean(route || goesOn);

  gateway.tell(agent, session, wordOutcome(id, outcome), wake, wake ? route : undefined);
  if (wake || !route) return;
  request.route = undefined;
  saveRequests();

  const how = state === "applied" ? `approved${permission ? "; ask again to go on" : ""}` : state;
  await gateway.say(route, `gatelatch: request ${id}: ${how}.`);
}

/**
 * Asks until the daemon is there to answer, unless it finds the question itself wrong.
 * @param {Service["daemon"]} daemon
 * @param {string} op
 * @param {object} question
 * @returns {Promise<import("../daemon.js").Ruling & import("./requests.js").Outcome>}
 */
async function insist(daemon, op, question) {
  for (;;) {
    try {
      // With onItem the call has no time limit, and does not keep the gateway from stopping.
      return await daemon.call(op, question, { onItem() {} });
    } catch (error) {
      if (error instanceof Error && error.cause === "bad_request") {
        return { status: "failed", message: error.message };
      }
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  }
}

/**
 * @param {Service} service
 * @param {string} id
 * @param {Request} request
 */
async function follow({ daemon }, id, request) {
  const { asker, draft, since } = request;
  const ask = (/** @type {string} */ approval) =>
    insist(daemon, "agent.outcome", { agent: asker.agent, approval, since });
  let made;

  if (draft) {
    const change = draftChange(asker.agent, draft);

    made = await insist(daemon, "agent.change", { ...asker, ...change, approval: id });
    request.draft = undefined;
    saveRequests();
  }

  // An identical request that is still open is joined, and keeps its own id.
  /** @type {import("./requests.js").Outcome} */
  let outcome = await ask(made?.approval ?? id);

  if (made && !outcome.state) {
    outcome = made.status === "done" ? { state: "applied" } : { state: "failed", reason: made.message };
  }
  if (outcome.state) request.outcome = outcome;
  else requests.delete(id);
  saveRequests();
  advance();
}

/** While its turn runs, a draft may grow, and the model may ask again by itself. */
export function advance() {
  const { service } = shared;

  if (!service) return;
  for (const [id, request] of requests) {
    const { session = "", run } = request.asker;
    const done = request.outcome ? told : followed;

    if (done.has(request) || ((request.draft || request.outcome) && isRunning(session, run))) continue;
    done.add(request);
    // Such as for an agent that is gone. A rejection that nobody handles ends the gateway.
    (request.outcome ? tell(service.gateway, id, request) : follow(service, id, request)).catch(
      (error) =>
        service.gateway.logger.warn(`gatelatch: ${session} was not told of ${id}: ${messageOf(error)}`),
    );
  }
}

/**
 * A request can outlast the copy of the plugin that saw it, whose runtime then refuses all calls.
 * @param {Service} service
 * @returns {() => void} what undoes it
 */
export function followThrough(service) {
  shared.service = service;
  try {
    loadRequests(service.gateway.stateDir);
  } catch (error) {
    service.gateway.logger.warn(`gatelatch: earlier requests are forgotten: ${messageOf(error)}`);
  }
  advance();
  return () => {
    if (shared.service === service) shared.service = undefined;
  };
}

/**
 * OpenClaw keeps a system message only in memory, so an outcome is kept until a turn has read it.
 * A turn that an approval woke carries on the owner's errand, so what it asks for leads back there.
 * @param {OpenClaw.RunContext} context of a turn that starts
 */
export function noteRead({ sessionKey = "", runId, trigger }) {
  const read = [...requests].filter(([, one]) => told.has(one) && one.asker.session === sessionKey);
  const [, errand] = read.findLast(([, one]) => isOwners(one) && one.outcome?.state === "applied") ?? [];

  if (errand && trigger === "heartbeat") sessionOf(sessionKey).woken = { runId, route: errand.route };
  for (const [id] of read) requests.delete(id);
  if (read.length) saveRequests();
}

/**
 * Only the hook before a call learns who asked.
 * @param {import("../sessions.js").Asker} asker
 * @param {OpenClaw.Requester | undefined} requester
 * @param {string | undefined} id of the request that the daemon's ruling names
 */
export function noteCaller(asker, requester, id) {
  const { session = "", run } = asker;
  const { woken } = sessionOf(session);
  const inWokenTurn = Boolean(run) && woken?.runId === run;
  const route = inWokenTurn ? woken?.route : routeOf(session, requester);

  sessionOf(session).caller = { asker, route, inWokenTurn, since: Date.now() };
  if (id && requests.get(id)?.outcome && requests.delete(id)) saveRequests();
}

/**
 * Such a text may be forged, or quoted from an earlier turn. So the daemon tells only of this
 * agent's requests, and of none that had ended when the call began.
 * @param {string | undefined} session
 * @param {string} text what a call gave the model
 */
export function noteResult(session, text) {
  const caller = session && sessionOf(session).caller;

  if (!caller) return;
  for (const [, how, id] of text.matchAll(PENDING)) {
    if (how !== "under way") noteHeld(caller.asker, id);
    if (requests.has(id) || !hasRoom()) continue;
    requests.set(id, { ...caller });
    saveRequests();
    advance();
  }
}
