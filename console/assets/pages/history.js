// Drift, which notifications link to, and the versions of the persona, the jobs and the config.
import { call, failedWith } from "../api.js";
import { h, href } from "../dom.js";
import { action, code, confirm, diff, empty, heading, note, pill, stamp, table, auditLink, when } from "../parts.js";

/** @typedef {import("../api.js").View} View */
/**
 * docs/reference/control-api.md describes these.
 * @typedef {{resource: string, version: number, time: string, origin: string, deleted?: boolean, drifted?: boolean}
 *   & Partial<Record<"name" | "subject" | "user" | "approval" | "approver", string>>} Version
 * @typedef {{resource: string, version: number, time: string, change: string, diff: string}} Drift
 */

const VERSIONS = ["Version", "When", "Origin", "By", "Approval"];

const redraw = () => window.dispatchEvent(new Event("redraw"));

/** A refusal may mean that the page is out of date. @param {unknown} error @returns {never} */
function refused(error) {
  redraw();
  throw error;
}

/**
 * A restore is held like any other change, so it leads to its request.
 * @param {string} resource @param {number | "approved"} version @param {number} seen The latest version on screen.
 */
async function restore(resource, version, seen) {
  const { approval } = await call("history.restore", { resource, version, seen }).catch(refused);
  location.hash = href(`approvals/${approval}`);
}

/** @param {Drift} drift @param {View["session"]} session */
function driftCard({ resource, version, time, change, diff: lines }, session) {
  const card = h("section", "card stack tight",
    h("div", "row", h("h2", {}, resource), pill("drifted"), h("span", "faint", `${change} without approval, seen `, when(time))),
    diff(lines),
    session.rights.approve && h("div", "row", action("Restore…", { class: "primary" }, () => restore(resource, "approved", version)), action("Accept", {}, accept)));

  async function accept() {
    if (!await confirm(`Accept the change to ${resource}?`, "Accept", h("p", {}, "What is shown becomes the approved state."))) return;
    await call("drift.accept", { resource, version }).catch(refused);
    redraw();
  }
  return card;
}

/** @param {Version} each @param {View["session"]} session */
function cellsOf({ resource, version, time, origin, subject, user, approval, approver, deleted }, session) {
  return [
    [h("a", { href: href("history", { resource, version: String(version) }) }, `Version ${version}`), deleted && [" ", pill("deleted")]],
    stamp(time), origin, subject ?? user,
    approval && [auditLink(session, "approval", approval, code(approval)), approver && ` by ${approver}`],
  ];
}

/** @param {View} view @param {string} resource */
async function resourcePage({ session, query, signal }, resource) {
  /** @type {{versions: Version[]}} */
  const { versions } = await call("history.list", { resource }, { signal });
  const version = Number(query.get("version")) || versions.length;
  const change = await call("history.diff", { resource, from: version - 1, to: version }, { signal });
  return [
    heading(resource, "Every version that gatelatch has seen.", h("a", { href: href("history") }, "All resources")),
    h("section", "card stack tight",
      h("div", "row spread", h("h2", {}, `What version ${version} changed`),
        session.rights.approve && version < versions.length && action("Restore this version…", {}, () => restore(resource, version, versions.length))),
      change.diff ? diff(change.diff) : h("p", "faint", "Nothing that can be shown.")),
    table(VERSIONS, versions.toReversed().map((each) => cellsOf(each, session))),
  ];
}

/** @param {View} view */
async function overview({ session, signal }) {
  /** @type {[{drift: Drift[], stale?: string}, {versions: Version[]}]} */
  const [{ drift, stale }, { versions }] = await Promise.all([call("drift.list", {}, { signal }), call("history.list", {}, { signal })]);
  return [
    stale && note("warn", `This may be out of date: ${stale}`),
    ...drift.map((each) => driftCard(each, session)),
    !stale && drift.length === 0 && note("good", "No drift: the persona, jobs and config are as approved."),
    versions.length > 0 && table(["Resource", ...VERSIONS], versions.map((each) =>
      [[code(each.resource), each.name && h("div", "faint", each.name)], ...cellsOf(each, session)])),
  ];
}

/** @param {View} view */
export async function historyPage(view) {
  const resource = view.query.get("resource");
  if (resource) return resourcePage(view, resource);
  const content = await overview(view).catch((error) => {
    if (!failedWith(error, "config")) throw error;
    return [empty("The history is turned off", "Set ", code("history.enabled"), " in gatelatch.yaml to keep versions and notice drift.")];
  });
  return [heading("History", "The persona, the jobs and the config, and what changed them."), ...content];
}
