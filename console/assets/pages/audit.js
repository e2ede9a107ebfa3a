// What `gatelatch audit report` and `gatelatch audit timeline` tell.
import { call, items } from "../api.js";
import { h, href } from "../dom.js";
import { action, code, counted, diff, empty, folded, heading, note, pill, stamp, toneOf, auditLink } from "../parts.js";
import { plot } from "./plot.js";

/** @typedef {import("../api.js").View} View */
/**
 * docs/reference/control-api.md describes these.
 * @typedef {{seq: number, time: string, kind: string, text: string, diffOmitted?: boolean}
 *   & Partial<Record<"subject" | "decision" | "approval" | "diff", string>>} Step
 * @typedef {{title: string, events: Step[], omitted: number}} Section
 */

const PERIODS = [["15m", "15 minutes"], ["1h", "hour"], ["24h", "24 hours"], ["7d", "7 days"], ["30d", "30 days"]];
const STORIES = ["subject", "token", "approval"];
const PAGE = 50;
const SHORT_DIFF_LINES = 16;

/** @param {Step} step @param {View["session"]} session */
function stepOf({ seq, time, kind, decision, subject, approval, text, diff: lines, diffOmitted }, session) {
  const [before, ...after] = approval ? text.split(approval) : [text];
  const length = lines?.split("\n").length ?? 0;
  return h("li", { title: `Record ${seq}` }, stamp(time), h("div", {}, pill(kind, toneOf(decision ?? kind))),
    h("div", "stack tight",
      h("p", {}, subject && [auditLink(session, "subject", subject), " · "], decision && [h("strong", {}, decision), " · "], before,
        approval && [after.length === 0 && " ", auditLink(session, "approval", approval, code(approval))], after.join(approval)),
      lines && (length <= SHORT_DIFF_LINES ? diff(lines) : folded(`The change, in ${counted(length, "line")}`, () => diff(lines))),
      diffOmitted && h("p", "faint", "Its diff did not fit; choose a shorter period.")));
}

/** @param {Step[]} steps @param {View["session"]} session */
function stepList(steps, session) {
  const list = h("ol", "events");
  const more = h("button", { onclick: extend });
  function extend() {
    list.append(...steps.slice(list.children.length, list.children.length + PAGE).map((step) => stepOf(step, session)));
    more.textContent = `Show more of ${steps.length.toLocaleString("en")}`;
    more.hidden = list.children.length === steps.length;
  }
  extend();
  return [list, more];
}

/** @param {Record<string, string>} filter */
async function download(filter) {
  const { html } = await call("audit.report", { ...filter, html: true });
  // Not text/html: under this origin the file must only ever be saved.
  const url = URL.createObjectURL(new Blob([html], { type: "application/octet-stream" }));
  h("a", { href: url, download: "gatelatch-report.html" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60e3);
}

/** @param {string} since @param {string} text */
function filterForm(since, text) {
  const periods = PERIODS.some(([value]) => value === since) ? PERIODS : [[since, since], ...PERIODS];
  const period = h("select", { "aria-label": "Period" }, periods.map(([value, name]) => h("option", { value, selected: value === since }, `The last ${name}`)));
  const search = h("input", { type: "search", value: text, placeholder: "Text in a record", "aria-label": "Text in a record" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const wanted = href("audit", { since: period.value, ...(search.value && { text: search.value }) });
    if (wanted === location.hash) window.dispatchEvent(new HashChangeEvent("hashchange"));
    else location.hash = wanted;
  };
  return h("form", { class: "row", onsubmit }, period, search, h("button", {}, "Show"));
}

/** @param {View} view */
async function reportPage({ session, query, signal }) {
  const since = query.get("since") || "1h";
  const text = query.get("text") ?? "";
  const filter = { since, ...(text && { text }) };
  const report = await call("audit.report", filter, { signal });
  /** @type {{subject: string, count: number}[]} */
  const subjects = report.subjects;
  /** @type {Section[]} */
  const sections = report.sections.filter((/** @type {Section} */ { events }) => events.length > 0);

  return [
    heading("Audit", "Newest first. A name leads to its whole story.", filterForm(since, text), action("Save as HTML", {}, () => download(filter))),
    plot(report),
    subjects.length > 0 && h("p", "row", h("span", "faint", "Subjects"),
      subjects.map(({ subject, count }) => h("span", {}, auditLink(session, "subject", subject), h("span", "faint", ` ${count}`)))),
    sections.map(({ title, events, omitted }) => h("section", "card stack tight", h("h2", {}, title),
      omitted > 0 && note("warn", `The newest ${counted(omitted, "record")} did not fit; choose a shorter period.`),
      stepList(events.toReversed(), session))),
    sections.length === 0 && empty("Nothing to tell", report.total ? "There were only reads." : "No record matches."),
  ];
}

/** @param {View} view @param {string} member */
async function timelinePage({ session, query, signal }, member) {
  const value = query.get(member) ?? "";
  const steps = await items("audit.timeline", { [member]: value }, signal);
  return [
    heading(`Timeline of ${value}`, `The ${member}'s own records and those that they led to, oldest first.`,
      member === "approval" && session.rights.approve && h("a", { href: href(`approvals/${encodeURIComponent(value)}`) }, "Open the request"),
      h("a", { href: href("audit") }, "All activity")),
    h("section", "card stack tight", stepList(steps.map((record) => ({ ...record, diff: undefined, ...record.story })), session)),
  ];
}

/** @param {View} view */
export function auditPage(view) {
  const member = STORIES.find((name) => view.query.has(name));
  return member ? timelinePage(view, member) : reportPage(view);
}
