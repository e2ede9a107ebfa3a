// Puts a fetch that the gateway makes for an agent to the network rules of that agent's jail.

import { explain } from "../daemon.js";

const TRY_AGAIN = "Once it is approved, try the same again.";

/** @typedef {{ agent: string, session?: string, run?: string }} Fetcher */

/** OpenClaw keeps an object here for each run, which follows all that the run does. */
const RUNS = Symbol.for("openclaw.agentEvents.executionContext");
// The gateway loads a plugin more than once, so the hooks and the service may not share a module.
const SHARED = Symbol.for("gatelatch.runs");
const realm =
  /** @type {{ [RUNS]?: { getStore(): object }, [SHARED]?: WeakMap<object, Fetcher> }} */ (
    globalThis
  );
const fetchers = (realm[SHARED] ??= new WeakMap());

/**
 * From a hook: the fetches of the run that called it are this agent's.
 * @param {string} agent
 * @param {OpenClaw.Context} context
 */
export function noteFetcher(agent, { sessionKey, runId }) {
  const run = realm[RUNS]?.getStore();

  if (run) fetchers.set(run, { agent, session: sessionKey, run: runId });
}

/** @returns {Fetcher | undefined} */
export const currentRun = () => fetchers.get(realm[RUNS]?.getStore() ?? {});

/**
 * Outside a run, among several agents, it is nobody's, and must not use what one was granted.
 * @param {string[]} agents
 * @returns {string | undefined}
 */
function fetcher(agents) {
  return currentRun()?.agent ?? (agents.length === 1 ? agents[0] : undefined);
}

/**
 * Rejects, with words for the model, unless that launcher's held jail may fetch the URL.
 * @param {import("../daemon.js").Daemon} daemon
 * @param {import("../jail/launcher.js").Launcher} launcher
 * @param {URL} url
 * @param {import("./readers.js").Program} program
 */
export async function admitFetch(daemon, launcher, url, program) {
  const holds = await launcher.held();
  const { session, run } = currentRun() ?? {};
  const ruling = await daemon.ask("egress.fetch", { holds, url: url.href, program, session, run });

  if (ruling.status !== "allowed") throw new Error(explain(ruling, TRY_AGAIN));
}

/**
 * @param {import("../gateway.js").Gateway} gateway
 * @param {import("../daemon.js").Daemon} daemon
 * @param {import("../jail/backend.js").Backend} backend
 * @returns {import("./intercept.js").Admit}
 */
export function byJailRules(gateway, daemon, backend) {
  return (url, program) =>
    admitFetch(daemon, backend.launcher(fetcher(gateway.agents)), url, program);
}
