// A report's activity, as stacked bars.
import { h, svg } from "../dom.js";
import { counted, duration, stamp } from "../parts.js";

/** @typedef {"allow" | "hold" | "deny" | "other"} Series */
/** @typedef {{time: string} & Record<Series, number>} Bar */

/** @type {[Series, string][]} */
const SERIES = [["deny", "refused"], ["hold", "held"], ["allow", "allowed"], ["other", "other"]];

/** @param {Bar} bar */
const heightOf = (bar) => SERIES.reduce((sum, [name]) => sum + bar[name], 0);

/** @param {Bar} bar @param {number} at @param {number} top */
function column(bar, at, top) {
  const told = SERIES.map(([name, word]) => `${bar[name]} ${word}`).join(", ");
  let y = top;
  return svg("g", {}, svg("title", {}, `${stamp(bar.time).textContent}: ${told}`),
    SERIES.filter(([name]) => bar[name] > 0).map(([name]) =>
      svg("rect", { class: name, x: at + 0.1, width: 0.8, y: y -= bar[name], height: bar[name] })));
}

/** @param {{activity: Bar[], stepMs: number, since: string, until: string, total: number}} report */
export function plot({ activity, stepMs, since, until, total }) {
  const top = Math.max(1, ...activity.map(heightOf));
  const scale = `at most ${top.toLocaleString("en")} in ${duration(stepMs)}`;
  const sum = (/** @type {Series} */ name) => activity.reduce((all, bar) => all + bar[name], 0).toLocaleString("en");
  return h("figure", "card stack tight plot",
    h("figcaption", "row spread", h("div", "row", h("h2", {}, counted(total, "record")), h("span", "faint", scale)),
      h("ul", "row", SERIES.map(([name, word]) => h("li", name, `${sum(name)} ${word}`)))),
    svg("svg", { viewBox: `0 0 ${activity.length} ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": `Records over time, ${scale}` },
      activity.map((bar, at) => column(bar, at, top))),
    h("div", "row spread faint", stamp(since), stamp(until)));
}
