import { call, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { code, counted, empty, facts, heading, note, pill, when } from "../parts.js";

/** @typedef {{id: string, severity: string, problem: string, fix: string}} Finding */
/** @typedef {{time: string, user: string, ok: boolean, findings: Finding[]}} Report */

/** What doctor puts between backticks is to be typed. @param {string} text */
const prose = (text) => text.split("`").map((piece, at) => (at % 2 ? code(piece) : piece));

/** @param {Report} report */
function reportOf({ time, user, ok, findings }) {
  const serious = findings.filter(({ severity }) => severity === "serious").length;
  return [
    note(ok ? "good" : "bad", h("strong", {}, ok ? "Nothing serious was found." : `${counted(serious, "serious finding")}.`),
      ` ${user} ran `, code("gatelatch doctor"), " ", when(time), "; run it again to bring this up to date."),
    findings.map(({ id, severity, problem, fix }) => h("section", "card stack tight",
      h("div", "row", pill(severity), h("h2", {}, id)),
      facts([["Problem", prose(problem)], ["Fix", /^gatelatch [\w -]+$/.test(fix) ? code(fix) : prose(fix)]]))),
  ];
}

/** @param {import("../api.js").View} view */
export async function doctorPage({ signal }) {
  const content = h("div", "stack");
  await poll(signal, () => call("doctor.last", {}, { signal }), ({ report }) => fill(content,
    report ? reportOf(report) : empty("No report yet", "Run ", code("gatelatch doctor"), " as the gateway's user, and its findings appear here.")));
  return [heading("Doctor", "The ways round gatelatch that are still open on this host."), content];
}
