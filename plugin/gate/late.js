// Requests that a turn leaves pending: its conversation is told how each ends.

import { setTimeout as sleep } from "node:timers/promises";

import { messageOf } from "../daemon.js";
import { isRunning, sessionOf } from "../sessions.js";

const RETRY_MS = 2000;
const MAX_FOLLOWED = 32;
/** As the model is told of a tool, a file or a job, and of a host. */
const PENDING = /(?:has happened yet|under way|a person's approval): request (\w{4}-\w{4})/g;

/**
 * @typedef {import("../sessions.js").Asker} Asker
 * @typedef {{ state?: string, reason?: string, permission?: boolean, overdue?: boolean }} Outcome
 * @typedef {{ asker: Asker, inChat: boolean, since: number, outcome?: Outcome }} Request
 * @typedef {Pick<import("../gateway.js").Gateway, "tell" | "logger">} Teller
 * @typedef {{ requests: Map<string, Request>, teller?: Teller }} Shared
 */

// The gateway loads a plugin more than once.
const SHARED = Symbol.for("gatelatch.late");
const realm = /** @type {{ [SHARED]?: Shared }} */ (globalThis);
/** @type {Shared} */
const shared = (realm[SHARED] ??= { requests: new Map() });
const { requests } = shared;

/**
 * @param {string} id
 * @param {Outcome} outcome
 */
function wordOutcome(id, { state, reason, permission, overdue }) {
  const told = `gatelatch: request ${id}, which was pending,`;

  if (state === "denied") {
    return `${told} was denied${reason ? `: ${reason}` : ""}. Tell the user, and do not ask again.`;
  }
  if (overdue && (state === "applied" || state === "failed")) {
    return `${told} was approved only after the reminder's time. Remind the user now, and say so.`;
  }
  if (state !== "applied") return `${told} has ended as ${state}. Tell the user.`;
  return permission
    ? `${told} is approved. Unless you already have, make the same call again, and go on.`
    : `${told} is approved and applied, so do not repeat it. Tell the user, and go on.`;
}

/** Tells of each request that has ended, unless its turn may still ask again by itself. */
export function tellOutcomes() {
  const { teller } = shared;

  for (const [id, { asker, inChat, outcome }] of requests) {
    const { agent, session = "", run, turn } = asker;

    if (!teller || !outcome || isRunning(session, run)) continue;
    requests.delete(id);
    try {
      // A turn that this wakes is not a stranger's, so a stranger's request must not wake one.
      teller.tell(agent, session, wordOutcome(id, outcome), inChat && turn === "owner");
    } catch (error) {
      // Such as for an agent that is gone. A rejection that nobody handles ends the gateway.
      teller.logger.warn(`gatelatch: ${session} was not told of ${id}: ${messageOf(error)}`);
    }
  }
}

/**
 * A request can outlast the copy of the plugin that saw it, whose runtime then refuses all calls.
 * @param {Teller} teller of the copy whose service runs
 * @returns {() => void} what undoes it
 */
export function tellThrough(teller) {
  shared.teller = teller;
  tellOutcomes();
  return () => {
    if (shared.teller === teller) shared.teller = undefined;
  };
}

export class Late {
  #daemon;

  /** @param {import("../daemon.js").Daemon} daemon */
  constructor(daemon) {
    this.#daemon = daemon;
  }

  /**
   * Only the hook before a call learns who asked.
   * @param {Asker} asker
   * @param {OpenClaw.Requester | undefined} requester
   * @param {string | undefined} id of the request that the daemon's ruling names
   */
  noteRuling(asker, requester, id) {
    const inChat = Boolean(requester?.channel && requester.channel !== "webchat");

    sessionOf(asker.session ?? "").caller = { asker, inChat, since: Date.now() };
    if (id && requests.get(id)?.outcome) requests.delete(id);
  }

  /**
   * Such a text may be forged, or quoted from an earlier turn. So the daemon tells only of this
   * agent's requests, and of none that had ended when the call began.
   * @param {string | undefined} session
   * @param {string} text what a call gave the model
   */
  noteResult(session, text) {
    const caller = session && sessionOf(session).caller;

    if (!caller) return;
    for (const [, id] of text.matchAll(PENDING)) {
      if (requests.has(id) || requests.size >= MAX_FOLLOWED) continue;
      requests.set(id, { ...caller });
      void this.#follow({ agent: caller.asker.agent, approval: id, since: caller.since });
    }
  }

  /** @param {{ agent: string, approval: string, since: number }} question */
  async #follow(question) {
    // With onItem the call has no time limit, and does not keep the gateway from stopping.
    const ask = () => this.#daemon.call("agent.outcome", question, { onItem() {} });
    const id = question.approval;
    let outcome;

    while (!(outcome = /** @type {Outcome | undefined} */ (await ask().catch(() => undefined)))) {
      await sleep(RETRY_MS, undefined, { ref: false });
    }

    const request = requests.get(id);
    if (request && outcome.state) request.outcome = outcome;
    else requests.delete(id);
    tellOutcomes();
  }
}
