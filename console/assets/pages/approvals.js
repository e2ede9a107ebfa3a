// The queue, beside the one request that the address names. No change to the queue replaces that one.
import { call, poll } from "../api.js";
import { fill, h, href } from "../dom.js";
import { hasEarlier, isOpen, loadEarlier, PAGE, pending, queue, requests } from "../live.js";
import { action, confirm, counted, empty, heading, pill, toast, when } from "../parts.js";
import { requestCard } from "./request.js";

/** @typedef {import("./request.js").Summary} Summary */
/** @typedef {{id: string, subject: string, covers: string, approver: string, uses: number, expiresAt?: string}} Grant */

let endedShown = PAGE;

/** @param {Summary} request @param {string} chosen */
function entry(request, chosen) {
  const warnings = request.warnings?.length ?? 0;
  return h("li", {}, h("a", { href: href(`approvals/${request.id}`), "data-key": request.id, "aria-current": request.id === chosen && "true" },
    h("strong", {}, request.summary),
    h("span", "row spread",
      h("small", "faint", request.subject, " · ", when(isOpen(request) ? request.createdAt : request.updatedAt)),
      request.state !== "pending" ? pill(request.state) : warnings > 0 && pill(counted(warnings, "warning"), "warn"))));
}

/** @param {string} title @param {import("../dom.js").Child[]} body */
const group = (title, ...body) => h("section", "stack tight", h("h2", {}, title), ...body);

/** @param {AbortSignal} signal */
async function grants(signal) {
  const all = h("div");
  const revoke = async (/** @type {Grant} */ { id, covers }) => {
    if (!await confirm("Revoke this grant?", "Revoke", h("p", {}, `It covers ${covers}.`))) return;
    await call("grants.revoke", { id });
    toast("good", "The grant is revoked.");
    await refresh();
  };
  const refresh = await poll(signal, () => call("grants.list", {}, { signal }), (/** @type {{grants: Grant[]}} */ listed) => {
    all.hidden = listed.grants.length === 0;
    fill(all, group("Grants", listed.grants.map((grant) => h("div", "card stack tight",
      h("strong", {}, grant.subject), h("small", {}, `Covers ${grant.covers}.`),
      h("small", "faint", `From ${grant.approver}, ${counted(grant.uses, "use")}, `, grant.expiresAt ? ["ends ", when(grant.expiresAt)] : "until it is revoked"),
      action("Revoke", { class: "danger", "data-key": grant.id }, () => revoke(grant))))));
  });
  return all;
}

/** @param {import("../api.js").View} view */
export async function approvalsPage(view) {
  const { id, signal } = view;
  const waiting = h("div");
  const decided = h("div");
  const [granted, card] = await Promise.all([grants(signal), id && requestCard(view)]);

  function draw() {
    const all = [...requests.values()];
    const open = all.filter(isOpen).sort((a, b) => a.createdAt.localeCompare(b.createdAt));
    const ended = all.filter((each) => !isOpen(each)).sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
    const hasMore = ended.length > endedShown || hasEarlier();
    const more = async () => {
      endedShown += 5 * PAGE;
      if (hasEarlier()) await loadEarlier(5 * PAGE, signal);
      draw();
    };
    fill(waiting, group("Waiting", open.length ? h("ul", {}, open.map((each) => entry(each, id))) : empty("Nothing waits", "Requests appear as they come.")));
    fill(decided, (ended.length > 0 || hasMore) && group("Decided",
      h("ul", {}, ended.slice(0, endedShown).map((each) => entry(each, id))),
      hasMore && action("Show more", { "data-key": "more" }, more)));
    // Only an empty place is filled, and only where the queue stays in sight.
    if (!id && pending().length > 0 && matchMedia("(width > 70rem)").matches) location.replace(href(`approvals/${pending()[0].id}`));
  }

  signal.throwIfAborted();
  draw();
  queue.addEventListener("change", draw, { signal });
  return [
    heading("Approvals", "A held call reaches the gateway only after a yes."),
    h("div", id ? "split chosen" : "split",
      h("div", "queue stack", waiting, granted, decided),
      h("div", "detail stack tight", h("a", { class: "back", href: href("approvals") }, "← All requests"),
        card || empty("No request is open here", "Choose one to see what it would change."))),
  ];
}
