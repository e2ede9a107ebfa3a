// One request, with all that `gatelatch approvals show` prints, and the buttons that decide it.
import { call } from "../api.js";
import { fill, h, href } from "../dom.js";
import { isOpen, pending, queue, requests } from "../live.js";
import { action, code, confirm, counted, diff, diffLine, facts, folded, note, pill, toneOf, auditLink, when } from "../parts.js";
import { prove } from "../passkey.js";

/** @typedef {import("../api.js").Session} Session */
/** @typedef {{code: string, text: string}} Warning */
/**
 * docs/reference/control-api.md describes these.
 * @typedef {Record<"id" | "state" | "digest" | "summary" | "subject" | "method" | "createdAt" | "updatedAt" | "expiresAt", string>
 *   & Partial<Record<"token" | "minter" | "peer" | "scope" | "also" | "approver" | "grant" | "granted" | "grantCovers" | "alwaysCovers" | "grantNotUsed" | "untrusted" | "reason" | "waiting", string>>
 *   & {warnings?: Warning[], quorum?: number, approvers?: string[], requireSignature?: boolean, grantable?: boolean,
 *      votes?: {approver: string, signature?: string}[]}} Summary
 * @typedef {{title: string, diff?: string, fields?: {name: string, value: string}[],
 *   changes?: {path: string, old?: string, new?: string, secret?: string}[]}} Section
 * @typedef {{time: string, method: string, resource?: string, decision: string, count?: number}} Recent
 * @typedef {Summary & {result?: unknown, preview: {summary: string, warnings?: Warning[], sections?: Section[], recent?: Recent[]}}} Request
 */

// As in `approvals watch`: a click that was meant for what was here before must not land.
const ARMING_MS = 600;
const GRANT_MINUTES = [5, 30, 120, 480];

/** @param {Section} section */
function sectionOf({ title, diff: hunks, changes, fields }) {
  return h("section", "stack tight", h("h3", {}, title),
    hunks && diff(hunks),
    fields && facts(fields.map(({ name, value }) => [name, h("pre", {}, value)])),
    changes?.map((change) => h("div", "diff",
      diffLine("", change.secret ? `${change.path} (secret ${change.secret})` : change.path),
      diffLine("-", change.old ?? "(not set)"),
      diffLine("+", change.new ?? "(not set)"))));
}

/** @param {Request} request */
function votesOf({ grant, granted, approver, votes = [], quorum = 1, approvers, requireSignature }) {
  if (grant) return `none needed, under the grant ${grant}${approver ? ` from ${approver}` : ""}`;
  const names = votes.map((vote) => `${vote.approver}${vote.signature ? " (signed)" : ""}`).join(", ");
  return [
    `${votes.length} of ${quorum}${names && `: ${names}`}`,
    approvers?.length && `approvers: ${approvers.join(", ")}`,
    requireSignature && "each must be signed",
    granted && `made the grant ${granted}`,
  ].filter(Boolean).join("; ");
}

/** @param {Request} request @param {Session} session */
function factsOf(request, session) {
  const { subject, peer, token, minter, scope, also } = request;
  return facts([
    ["Asked by", [auditLink(session, "subject", subject), peer && `, from ${peer}`, ", ", when(request.createdAt)]],
    ["Token", (token || minter) && [token && auditLink(session, "token", token, code(token)), minter && `${token ? ", " : ""}minted by ${minter}`]],
    ["Call", [code(request.method), scope && [", with the scope ", code(scope)], also && [" and ", code(also)]]],
    ["Votes", votesOf(request)],
    ["After", request.untrusted && `untrusted text from ${request.untrusted}`],
    ["Grant", request.grantNotUsed],
    ["Digest", h("code", "faint", request.digest)],
  ]);
}

/** @param {Recent[]} calls */
function recentOf(calls) {
  return calls.length > 0 && h("section", "stack tight", h("h3", {}, "The same subject's latest calls"),
    facts(calls.map(({ time, method, resource, decision, count = 1 }) => [when(time),
      [code(resource ? `${method} ${resource}` : method), " ", pill(decision), count > 1 && ` ${count} times`]])));
}

/** @param {Request} request */
function outcomeOf({ state, approver, reason, waiting }) {
  return state !== "pending" && note(toneOf(state), h("strong", {}, state[0].toUpperCase() + state.slice(1)),
    state === "denied" && approver && ` by ${approver}`, reason && `: ${reason}`, waiting && `, waiting: ${waiting}`);
}

/** @param {Request} request @param {Session} session */
function signs({ requireSignature, approvers }, session) {
  return Boolean(requireSignature || session.passkey || (approvers?.length && !approvers.includes(session.user)));
}

/** The buttons hold the request as it was drawn. @param {Request} request @param {Session} session @param {() => Promise<void>} reload */
function buttonsOf(request, session, reload) {
  const { id, digest } = request;

  async function approve(grantMs = 0, always = false) {
    const statement = `${digest}${always ? " grant always" : grantMs ? ` grant ${grantMs / 1000}s` : ""}\n`;
    const proof = signs(request, session) ? await prove("gatelatch-approval", statement) : undefined;
    await call("approvals.approve", { id, digest, proof, grantMs: grantMs || undefined, always, wait: false });
    await reload();
  }

  async function grant() {
    const minutes = h("select", {}, GRANT_MINUTES.map((value) =>
      h("option", { value, selected: value === 30 }, value < 60 ? counted(value, "minute") : counted(value / 60, "hour"))));
    const terms = h("p", {}, `This also approves, without asking, ${request.grantCovers}.`);
    if (await confirm(`Approve ${id}, and more like it?`, "Approve and grant", terms, h("label", {}, "For", minutes))) await approve(Number(minutes.value) * 60e3);
  }

  async function always() {
    const terms = h("p", {}, `Until you revoke it, this allows ${request.alwaysCovers}.`);
    if (await confirm(`Approve ${id}, and always?`, "Always allow", terms)) await approve(0, true);
  }

  async function deny() {
    const reason = h("input", { maxlength: 250 });
    if (!await confirm(`Deny ${id}?`, "Deny", h("label", {}, "Reason, which the requester sees (optional)", reason))) return;
    await call("approvals.deny", { id, digest, reason: reason.value });
    await reload();
  }

  const undecided = request.state === "pending";
  const buttons = h("fieldset", { class: "row", disabled: true },
    action("Deny", { class: "danger", id: "deny" }, deny),
    undecided && request.grantable && action("Grant…", { id: "grant" }, grant),
    undecided && request.alwaysCovers && action("Always…", { id: "always" }, always),
    undecided && action(signs(request, session) ? "Sign and approve" : "Approve", { class: "primary", id: "approve" }, approve));
  return buttons;
}

/** @param {Request} request @param {Session} session @param {import("../dom.js").Child} buttons */
function contentOf(request, session, buttons) {
  const { summary, warnings = [], sections = [], recent = [] } = request.preview;
  return [
    h("header", "stack tight",
      h("div", "row", pill(request.state), auditLink(session, "approval", request.id, code(request.id)),
        isOpen(request) && h("span", "faint", "expires ", when(request.expiresAt))),
      h("h2", {}, summary),
      h("div", { role: "status" }, outcomeOf(request)),
      warnings.map(({ text }) => note("warn", text))),
    factsOf(request, session),
    sections.map(sectionOf),
    recentOf(recent),
    request.result !== undefined && folded("The gateway's answer", () => h("pre", {}, JSON.stringify(request.result, null, 2))),
    h("footer", "decide row spread",
      h("span", "row", code(request.id), request.state !== "pending" && pill(request.state),
        warnings.length > 0 && pill(counted(warnings.length, "warning"), "warn")),
      buttons),
  ];
}

/** @param {import("../api.js").View} view */
export async function requestCard({ id, session, signal }) {
  const card = h("article", { class: "card stack", tabindex: -1, "data-start": true });
  const next = h("span");
  /** @type {Request} */
  let shown;
  let asked = 0;

  function offerNext() {
    const other = pending().find((each) => each.id !== shown.id);
    fill(next, other && h("a", { href: href(`approvals/${other.id}`), "data-key": "next" }, "Next request →"));
  }

  async function reload() {
    const turn = ++asked;
    const request = await call("approvals.get", { id }, { signal });
    if (turn !== asked || JSON.stringify(request) === JSON.stringify(shown)) return;
    shown = request;
    const buttons = ["pending", "approved"].includes(shown.state) && buttonsOf(shown, session, reload);
    const focused = card.contains(document.activeElement);
    fill(card, ...contentOf(shown, session, buttons || next));
    offerNext();
    if (focused && !card.contains(document.activeElement)) card.focus({ preventScroll: true });
    if (buttons) arm(buttons, signal);
  }

  function catchUp() {
    const latest = requests.get(shown.id);
    offerNext();
    if (latest && (latest.updatedAt !== shown.updatedAt || latest.state !== shown.state)) reload().catch(() => {});
  }

  await reload();
  queue.addEventListener("change", catchUp, { signal });
  catchUp();
  return card;
}

/** The wait starts once the buttons are in the page. @param {HTMLFieldSetElement} buttons @param {AbortSignal} signal */
function arm(buttons, signal) {
  requestAnimationFrame(() => {
    if (buttons.isConnected) setTimeout(() => { buttons.disabled = false; }, ARMING_MS);
    else if (!signal.aborted && buttons.closest("article")) arm(buttons, signal);
  });
}
