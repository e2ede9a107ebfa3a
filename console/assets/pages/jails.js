import { call, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { action, chips, code, confirm, counted, empty, heading, pill, table, toast, when } from "../parts.js";

/**
 * @typedef {{id: string, startedAt: string, user: string, ageMs?: number, released?: boolean, command?: string[], limits?: Record<string, {value: number}>}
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
  /** @type {Jail[]} */
  let running = [];

  /** @param {Jail} holder @param {Jail} jail */
  const isHolderOf = (holder, jail) => Boolean(jail.joins) && holder.holds === jail.joins && holder.user === jail.user;

  async function stop(/** @type {Jail} */ jail) {
    const holder = running.find((each) => isHolderOf(each, jail));
    const joined = running.filter((each) => isHolderOf(jail, each)).length;
    const whole = h("input", { type: "checkbox" });
    const effect = jail.joins
      ? `This command and its process group are killed. Whatever it has detached runs on in the held jail ${jail.joins}.`
      : `Every process in it is killed${joined ? `, with the ${counted(joined, "command")} that joined it` : ""}.`;
    if (!await confirm(`Stop ${jail.joins ? "command" : "jail"} ${jail.id}?`, "Stop", h("p", {}, effect), commandOf(jail),
      holder && h("label", {}, whole, "Stop the whole held jail, with every process in it"))) return;
    const { id, joins } = holder && whole.checked ? holder : jail;
    await call("jail.stop", { id });
    toast(joins ? "warn" : "good", joins ? `Stopped command ${id}. The held jail ${joins} runs on.` : `Stopped jail ${id}.`);
    await refresh();
  }

  const rowOf = (/** @type {Jail} */ jail) => [
    code(jail.id),
    [commandOf(jail), jail.joins && h("div", "faint", `in ${jail.joins}`), jail.released && pill("idle")],
    [jail.user, jail.agent && h("div", "faint", `agent ${jail.agent}`)],
    [jail.policy, chips(Object.entries(jail.limits ?? {}).map(([name, { value }]) => `${name} ${value}`))],
    when(jail.startedAt),
    session.rights.admin && action("Stop", { class: "danger", "data-key": jail.id, "aria-label": `Stop ${jail.id}` }, () => stop(jail)),
  ];

  /** Without its age, a jail is drawn again only when it has changed. @returns {Promise<Jail[]>} */
  const load = async () => (await call("jail.list", {}, { signal })).jails.map((/** @type {Jail} */ { ageMs, ...jail }) => jail);
  const refresh = await poll(signal, load, (jails) => {
    running = jails;
    fill(list, jails.length
      ? table(["Id", "Command", "User", "Policy", "Started", ""], jails.map(rowOf))
      : empty("No jail is running", "The agent's commands appear here while they run."));
  });
  return [heading("Jails", "What runs on this host for the agent, right now."), list];
}
