// Drift, which notifications link to, and the versions of the persona, the jobs and the config.
import { call, failedWith, poll, SLOW_POLL_MS } from "../api.js";
import { fill, h, href } from "../dom.js";
import { action, ask, code, confirm, diff, empty, heading, note, pill, stamp, table, timeInput, auditLink, when } from "../parts.js";

/** @typedef {import("../api.js").View} View */
/** @typedef {() => Promise<void>} Refresh */
/**
 * docs/reference/control-api.md describes these.
 * @typedef {{resource: string, version: number, time: string, origin: string, deleted?: boolean, drifted?: boolean}
 *   & Partial<Record<"name" | "subject" | "user" | "approval" | "approver" | "run" | "startedBy" | "untrusted", string>>} Version
 * @typedef {{resource: string, name?: string, version: number, time: string, change: string, diff: string}} Drift
 */

const VERSIONS = ["Version", "When", "Origin", "By", "Approval"];

/** @param {string} resource */
const nounOf = (resource) => (resource.startsWith("job:") ? "job" : "file");

/** A refusal may mean that the page is out of date. @param {Refresh} refresh */
const refused = (refresh) => async (/** @type {unknown} */ error) => {
  await refresh().catch(() => {});
  throw error;
};

/** A restore is held like any other change, so it leads to its request. @param {object} params */
async function restore(params) {
  const held = await call("history.restore", params).catch(async (error) => {
    const plan = (/** @type {boolean} */ partial) => call("history.restore", { ...params, partial, dryRun: true }).catch(() => {});
    // A version may hold something that was not kept, such as a secret.
    const { notes } = (!await plan(false) && await plan(true)) || {};
    if (!notes) throw error;
    return await confirm("Restore the rest?", "Restore the rest", notes.map((/** @type {string} */ text) => note("warn", text))) &&
      call("history.restore", { ...params, partial: true });
  });
  if (held) location.hash = href(`approvals/${held.approval}`);
}

/** @param {string[]} agents */
function restoreAgent(agents) {
  const agent = h("select", {}, agents.map((value) => h("option", { value, selected: value === "main" }, value)));
  const time = timeInput("As it was at", Date.now() - 3600e3, 999);
  return ask("Restore an agent", "Show the request", () => restore({ agent: agent.value, to: time.read() }),
    h("p", {}, "This asks for its persona, skills, memory and jobs as they were. You see the whole change before you approve it."),
    h("label", {}, "Agent", agent), h("label", {}, "As it was at", time.input));
}

/** @param {Version[]} versions */
const agentsOf = (versions) => [...new Set(versions.flatMap(({ resource }) => /^([^:/]+)\//.exec(resource)?.[1] ?? []))];

/** @param {Drift} drift @param {View["session"]} session @param {Refresh} refresh */
function driftCard({ resource, name, version, time, change, diff: lines }, session, refresh) {
  const title = name ? `job ${name}` : resource;
  const undo = { created: `Remove the ${nounOf(resource)}…`, deleted: `Bring the ${nounOf(resource)} back…` }[change] ?? "Restore…";

  // The card may have been drawn again just before the click, so the question repeats the change.
  async function accept() {
    if (!await confirm(`Accept the change to ${title}?`, "Accept", h("p", {}, "This becomes the approved state."), diff(lines))) return;
    await call("drift.accept", { resource, version }).catch(refused(refresh));
    await refresh();
  }
  return h("section", "card stack tight",
    h("div", "row", h("h2", {}, title), pill("drifted"), h("span", "faint", `${change} without approval, seen `, when(time))),
    diff(lines),
    session.rights.approve && h("div", "row",
      action(undo, { class: "primary", "data-key": `undo ${resource}` }, () => restore({ resource, version: "approved", seen: version }).catch(refused(refresh))),
      action("Accept", { "data-key": `accept ${resource}` }, accept)));
}

/** @param {Version} each @param {View["session"]} session */
function cellsOf({ resource, version, time, origin, subject, user, approval, approver, deleted, run, startedBy, untrusted }, session) {
  return [
    [h("a", { href: href("history", { resource, version: String(version) }), "data-key": `${resource} ${version}` }, `Version ${version}`), deleted && [" ", pill("deleted")]],
    stamp(time), origin,
    [startedBy ?? subject ?? user ?? (!approval && approver), run && [" · ", auditLink(session, "run", run, "its turn")],
      untrusted && h("div", "faint", `after untrusted text from ${untrusted}`)],
    approval && [auditLink(session, "approval", approval, code(approval)), approver && ` by ${approver}`],
  ];
}

/** @param {View} view @param {string} resource @param {HTMLElement} content */
async function showResource({ session, query, signal }, resource, content) {
  async function load() {
    /** @type {{versions: Version[]}} */
    const { versions } = await call("history.list", { resource }, { signal });
    const version = Number(query.get("version")) || versions.length;
    const isBaseline = versions[version - 1]?.origin === "baseline";
    const text = isBaseline ? (await call("history.get", { resource, version }, { signal })).text
      : (await call("history.diff", { resource, from: version - 1, to: version }, { signal })).diff;
    return { versions, version, isBaseline, text };
  }

  const refresh = await poll(signal, load, ({ versions, version, isBaseline, text }) => {
    const [shown, latest] = [versions[version - 1], versions[versions.length - 1]];
    const verb = shown.deleted ? `Remove the ${nounOf(shown.resource)} again…` : "Restore this version…";
    const undo = () => restore({ resource, version, seen: latest.version }).catch(refused(refresh));
    fill(content,
      heading(latest.name ? `job ${latest.name}` : latest.resource, "Every version that gatelatch has seen.", h("a", { href: href("history") }, "All resources")),
      h("section", "card stack tight",
        h("div", "row spread", h("h2", {}, isBaseline ? `Version ${version}, as it was first seen` : `What version ${version} changed`),
          session.rights.approve && shown !== latest && !(shown.deleted && latest.deleted) && action(verb, { "data-key": "restore" }, undo)),
        !text ? h("p", "faint", "Nothing that can be shown.") : diff(isBaseline ? ` ${text.trimEnd().replaceAll("\n", "\n ")}` : text)),
      table(VERSIONS, versions.toReversed().map((each) => cellsOf(each, session))));
  }, SLOW_POLL_MS);
}

/** @param {View} view @param {HTMLElement} content */
async function showOverview({ session, signal }, content) {
  /** @returns {Promise<[{drift: Drift[], stale?: string}, {versions: Version[]}]>} */
  const load = () => Promise.all([call("drift.list", {}, { signal }), call("history.list", {}, { signal })]);
  const refresh = await poll(signal, load, ([{ drift, stale }, { versions }]) => fill(content,
    heading("History", "The persona, skills, memory, jobs and config, and what changed them.",
      session.rights.approve && agentsOf(versions).length > 0 && action("Restore an agent…", { "data-key": "agent" }, () => restoreAgent(agentsOf(versions)))),
    stale && note("warn", `This may be out of date: ${stale}`),
    drift.map((each) => driftCard({ name: versions.find(({ resource }) => resource === each.resource)?.name, ...each }, session, () => refresh())),
    !stale && drift.length === 0 && note("good", "No drift: the persona, skills, jobs and config are as approved."),
    versions.length > 0 && table(["Resource", ...VERSIONS], versions.map((each) =>
      [[code(each.resource), each.name && h("div", "faint", each.name)], ...cellsOf(each, session)]))), SLOW_POLL_MS);
}

/** @param {View} view */
export async function historyPage(view) {
  const resource = view.query.get("resource");
  const content = h("div", "stack");
  await (resource ? showResource(view, resource, content) : showOverview(view, content)).catch((error) => {
    if (!failedWith(error, "config")) throw error;
    fill(content, h("h1", {}, "History"),
      empty("The history is turned off", "Set ", code("history.enabled"), " in gatelatch.yaml to keep versions and notice drift."));
  });
  return content;
}
