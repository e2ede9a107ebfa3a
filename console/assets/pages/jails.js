import { call, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { action, chips, code, confirm, empty, heading, table, toast, when } from "../parts.js";

/**
 * @typedef {{id: string, startedAt: string, user: string, ageMs?: number, command?: string[], limits?: Record<string, {value: number}>}
 *   & Partial<Record<"agent" | "policy" | "holds" | "joins", string>>} Jail
 */

/** Quoted where a word's end would be in doubt. @param {Jail} jail */
function commandOf({ command, holds }) {
  const words = [command ?? []].flat().map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word)));
  return h("pre", "wide", holds ? `(held as ${holds})` : words.join(" "));
}

/** @param {import("../api.js").View} view */
export async function jailsPage({ session, signal }) {
  const list = h("div");

  async function stop(/** @type {Jail} */ jail) {
    if (!await confirm(`Stop jail ${jail.id}?`, "Stop", h("p", {}, "Every process in it is killed."), commandOf(jail))) return;
    await call("jail.stop", { id: jail.id });
    toast("good", `Stopped jail ${jail.id}.`);
    await refresh();
  }

  const rowOf = (/** @type {Jail} */ jail) => [
    code(jail.id),
    [commandOf(jail), jail.joins && h("div", "faint", `in ${jail.joins}`)],
    [jail.user, jail.agent && h("div", "faint", `agent ${jail.agent}`)],
    [jail.policy, chips(Object.entries(jail.limits ?? {}).map(([name, { value }]) => `${name} ${value}`))],
    when(jail.startedAt),
    session.rights.admin && action("Stop", { class: "danger", "data-key": jail.id, "aria-label": `Stop ${jail.id}` }, () => stop(jail)),
  ];

  /** Without its age, a jail is drawn again only when it has changed. @returns {Promise<Jail[]>} */
  const load = async () => (await call("jail.list", {}, { signal })).jails.map((/** @type {Jail} */ { ageMs, ...jail }) => jail);
  const refresh = await poll(signal, load, (jails) => fill(list, jails.length
    ? table(["Id", "Command", "User", "Policy", "Started", ""], jails.map(rowOf))
    : empty("No jail is running", "The agent's commands appear here while they run.")));
  return [heading("Jails", "What runs on this host for the agent, right now."), list];
}
