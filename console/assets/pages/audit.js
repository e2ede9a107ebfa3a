// What `gatelatch audit report` and `gatelatch audit timeline` tell.
import { call, poll, SLOW_POLL_MS } from "../api.js";
import { fill, h, href } from "../dom.js";
import { action, code, counted, diff, empty, explain, folded, heading, note, pill, stamp, timeInput, toneOf, auditLink } from "../parts.js";
import { plot } from "./plot.js";

/** @typedef {import("../api.js").View} View */
/**
 * docs/reference/control-api.md describes these.
 * @typedef {{seq: number, time: string, kind: string, text: string, diffOmitted?: boolean}
 *   & Partial<Record<"subject" | "token" | "decision" | "approval" | "run" | "diff", string>>} Step
 * @typedef {{name: string, title: string, events: Step[], omitted: number}} Section
 * @typedef {{file: string, since: string, until: string}} Archive
 * @typedef {Record<string, string>} Filter
 */

const PERIODS = [["15m", "15 minutes"], ["1h", "hour"], ["24h", "24 hours"], ["7d", "7 days"], ["30d", "30 days"]];
const BETWEEN = "between";
const STORIES = ["subject", "token", "approval", "run"];
const PAGE = 50;
const SHORT_DIFF_LINES = 16;

/** @param {Step} step @param {View["session"]} session */
function stepOf({ seq, time, kind, decision, subject, token, approval, run, text: whole, diff: lines, diffOmitted }, session) {
  const text = run ? whole.replace(` in turn ${run}`, "") : whole;
  const [before, ...after] = approval ? text.split(approval) : [text];
  const length = lines?.split("\n").length ?? 0;
  return h("li", { title: `Record ${seq}` }, stamp(time), h("div", {}, pill(kind, toneOf(decision ?? kind))),
    h("div", "stack tight",
      h("p", {}, subject && [auditLink(session, "subject", subject), " · "], decision && [h("strong", {}, decision), " · "], before,
        approval && [after.length === 0 && " ", auditLink(session, "approval", approval, code(approval))], after.join(approval),
        token && h("span", "faint", " · token ", auditLink(session, "token", token, code(token))),
        run && h("span", "faint", " · ", auditLink(session, "run", run, "its turn"))),
      lines && (length <= SHORT_DIFF_LINES ? diff(lines) : folded(`The change, in ${counted(length, "line")}`, () => diff(lines))),
      diffOmitted && h("p", "faint", "Its diff did not fit; choose a shorter period.")));
}

/** A list that takes new steps, and keeps what the reader has opened or selected. @param {View["session"]} session */
function stepList(session) {
  const list = h("ol", "events");
  const more = h("button", { onclick: () => show(steps, shown + PAGE) });
  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();
  /** @type {Step[]} */
  let steps = [];
  let shown = PAGE;

  /** @param {Step[]} all */
  function show(all, count = shown) {
    [steps, shown] = [all, count];
    rows = new Map(steps.slice(0, shown).map((step) => {
      const key = `${step.seq} ${step.text}`;
      return [key, rows.get(key) ?? stepOf(step, session)];
    }));
    const wanted = [...rows.values()];
    for (const row of [...list.children]) if (!wanted.some((each) => each === row)) row.remove();
    wanted.forEach((row, at) => row === list.children[at] || list.insertBefore(row, list.children[at] ?? null));
    more.textContent = `Show more of ${steps.length.toLocaleString("en")}`;
    more.hidden = steps.length <= shown;
  }
  return { parts: [list, more], show };
}

/** @param {Archive[]} [missing] */
const gapsOf = (missing = []) => missing.map(({ file, since, until }) =>
  note("warn", "This lacks the records from ", stamp(since), " to ", stamp(until), ": the archive ", code(file), " was moved away."));

/** @param {Filter} filter */
async function download(filter) {
  const { html } = await call("audit.report", { ...filter, html: true });
  // Not text/html: under this origin the file must only ever be saved.
  const url = URL.createObjectURL(new Blob([html], { type: "application/octet-stream" }));
  h("a", { href: url, download: "gatelatch-report.html" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60e3);
}

/** @param {Filter} filter */
function filterForm({ since, until, search: text }) {
  const timeOr = (/** @type {string | undefined} */ time, /** @type {number} */ ms) => (time?.includes("T") && Date.parse(time)) || ms;
  const chosen = !until && PERIODS.some(([value]) => value === since) ? since : BETWEEN;
  const from = timeInput("From", timeOr(since, Date.now() - 86400e3));
  const to = timeInput("Until", timeOr(until, Date.now()), 999);
  const times = h("fieldset", "row", from.input, "to", to.input);
  const fit = () => { times.hidden = times.disabled = period.value !== BETWEEN; };
  const period = h("select", { "aria-label": "Period", onchange: fit },
    [...PERIODS.map(([value, name]) => [value, `The last ${name}`]), [BETWEEN, "Between…"]]
      .map(([value, name]) => h("option", { value, selected: value === chosen }, name)));
  const search = h("input", { type: "search", value: text, placeholder: "Text in a record", "aria-label": "Text in a record" });
  /** @returns {Filter} */
  const read = () => ({
    ...(period.value === BETWEEN ? { since: from.read(), until: to.read() } : { since: period.value }),
    ...(search.value.trim() && { search: search.value.trim() }),
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const wanted = href("audit", read());
    if (wanted === location.hash) window.dispatchEvent(new HashChangeEvent("hashchange"));
    else location.hash = wanted;
  };
  const form = h("form", { class: "row", onsubmit }, period, times, search, h("button", {}, "Show"),
    action("Save as HTML", {}, async () => form.reportValidity() && download(read())));
  fit();
  return form;
}

/** @param {string} title @param {View["session"]} session */
function sectionCard(title, session) {
  const steps = stepList(session);
  const earlier = h("div");
  const card = h("section", "card stack tight", h("h2", {}, title), earlier, steps.parts);

  /** @param {Section} section @param {Filter} filter */
  function show({ events, omitted }, filter) {
    card.hidden = events.length === 0;
    earlier.hidden = omitted === 0;
    fill(earlier, omitted > 0 && note("warn", `These are the latest; ${counted(omitted, "earlier record")} did not fit. `,
      h("a", { href: href("audit", { ...filter, until: events[0].time }), "data-key": "earlier" }, "Show earlier ones")));
    steps.show(events.toReversed());
  }
  return { card, show };
}

/** @param {View} view */
async function reportPage({ session, query, signal }) {
  /** @type {Filter} */
  const filter = { since: "1h" };
  for (const name of ["since", "until", "search"]) if (query.get(name)) filter[name] = query.get(name) ?? "";
  const figures = h("div", "stack");
  const lists = h("div", "stack");
  /** @type {Record<string, ReturnType<typeof sectionCard>>} */
  const cards = {};

  /** @param {Parameters<typeof plot>[0] & {subjects: {subject: string, count: number}[], sections: Section[], missing?: Archive[]}} report */
  function draw(report) {
    const { subjects, sections, since, total, missing } = report;
    fill(figures, gapsOf(missing), plot(report),
      subjects.length > 0 && h("p", "row", h("span", "faint", "Subjects"),
        subjects.map(({ subject, count }) => h("span", {}, auditLink(session, "subject", subject), h("span", "faint", ` ${count}`)))),
      sections.every(({ events }) => events.length === 0) && empty("Nothing to tell", total ? "There were only reads." : "No record matches."));
    for (const section of sections) {
      if (!cards[section.name]) lists.append((cards[section.name] = sectionCard(section.title, session)).card);
      cards[section.name].show(section, { ...filter, since });
    }
  }

  const load = () => call("audit.report", filter, { signal });
  const isOver = Date.parse(filter.until) < Date.now();
  // The form stays, so that a wrong period can be put right.
  await (isOver ? load().then(draw) : poll(signal, load, draw, SLOW_POLL_MS)).catch((error) => fill(figures, note("bad", explain(error))));
  return [heading("Audit", "Newest first. A name or a token leads to its whole story.", filterForm(filter)), figures, lists];
}

/** @param {View} view @param {string} member */
async function timelinePage({ session, query, signal }, member) {
  const value = query.get(member) ?? "";
  const steps = stepList(session);
  const gaps = h("div", "stack");

  async function load() {
    /** @type {Step[]} */
    const all = [];
    const onItem = (/** @type {any} */ record) => all.push({ ...record, diff: undefined, ...record.story });
    const { missing } = await call("audit.timeline", { [member]: value }, { signal, onItem });
    return { all, missing };
  }

  await poll(signal, load, ({ all, missing }) => {
    gaps.hidden = !missing;
    fill(gaps, gapsOf(missing));
    steps.show(all);
  }, SLOW_POLL_MS);
  return [
    heading(`Timeline of ${member === "run" ? "turn " : ""}${value}`, `The ${member === "run" ? "turn" : member}'s own records and those that they led to, oldest first.`,
      member === "approval" && session.rights.approve && h("a", { href: href(`approvals/${encodeURIComponent(value)}`) }, "Open the request"),
      h("a", { href: href("audit") }, "All activity")),
    gaps,
    h("section", "card stack tight", steps.parts),
  ];
}

/** @param {View} view */
export function auditPage(view) {
  const member = STORIES.find((name) => view.query.has(name));
  return member ? timelinePage(view, member) : reportPage(view);
}
