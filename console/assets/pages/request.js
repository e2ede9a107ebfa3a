// One request, with all that `gatelatch approvals show` prints, and the buttons that decide it.
import { call } from "../api.js";
import { fill, h, href } from "../dom.js";
import { isOpen, pending, queue, requests } from "../live.js";
import { action, ask, code, confirm, counted, diff, diffLine, facts, folded, note, pill, toneOf, auditLink, when } from "../parts.js";
import { prove } from "../passkey.js";

/** @typedef {import("../api.js").Session} Session */
/** @typedef {{code: string, text: string}} Warning */
/**
 * docs/reference/control-api.md describes these.
 * @typedef {Record<"id" | "state" | "digest" | "summary" | "subject" | "method" | "createdAt" | "updatedAt" | "expiresAt", string>
 *   & Partial<Record<"token" | "minter" | "peer" | "scope" | "also" | "approver" | "grant" | "granted" | "grantCovers" | "alwaysCovers" | "grantNotUsed" | "untrusted" | "reason" | "waiting", string>>
 *   & {warnings?: Warning[], quorum?: number, approvers?: string[], requireSignature?: boolean, grantable?: boolean, maxGrantMs?: number,
 *      minterMayApprove?: boolean, votes?: {approver: string, user: string, fingerprint?: string, signature?: string}[]}} Summary
 * @typedef {{title: string, diff?: string, fields?: {name: string, value: string}[],
 *   changes?: {path: string, old?: string, new?: string, secret?: string}[]}} Section
 * @typedef {{time: string, method: string, resource?: string, decision: string, count?: number}} Recent
 * @typedef {Summary & {result?: unknown, preview: {summary: string, warnings?: Warning[], sections?: Section[], recent?: Recent[]}}} Request
 */

// As in `approvals watch`: a click that was meant for what was here before must not land.
const ARMING_MS = 600;
const USUAL_GRANT_MS = 30 * 60e3;
const GRANTS_MS = [5 * 60e3, USUAL_GRANT_MS, 2 * 3600e3, 8 * 3600e3];

/** The fingerprint of the passkey that last signed a vote in this tab. */
const SIGNER = "gatelatch.signer";

/** Exact, since it is what is granted. @param {number} ms */
function spanOf(ms) {
  if (ms % 3600e3 === 0) return counted(ms / 3600e3, "hour");
  return ms % 60e3 === 0 ? counted(ms / 60e3, "minute") : counted(ms / 1000, "second");
}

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

/** Why the daemon would refuse this user's yes, if it would. @param {Request} request @param {Session} session */
function obstacleOf(request, session) {
  const { votes = [], quorum = 1, requireSignature, subject, minter, minterMayApprove } = request;
  const signer = session.passkey ?? sessionStorage.getItem(SIGNER);
  const signing = signs(request, session);
  // Several people may sign as one Unix user, each with a key of their own.
  const voted = votes.some(({ approver, user, fingerprint }) => (fingerprint && signing
    ? fingerprint === signer || (!signer && approver === session.user)
    : user === session.user && (fingerprint || !requireSignature)));
  const isUser = (/** @type {string | undefined} */ name) => !signing && name?.toLowerCase() === session.user.toLowerCase();
  if (voted && votes.length < quorum) return "You have approved. It needs another approver.";
  if (isUser(subject)) return "It was asked under your name, so someone else must decide.";
  return minterMayApprove === false && isUser(minter) && "You minted its token, so someone else must approve.";
}

/** The buttons hold the request as it was drawn. @param {Request} request @param {Session} session @param {() => Promise<void>} reload */
function buttonsOf(request, session, reload) {
  const { id, digest, maxGrantMs = 0 } = request;

  async function vote(grantMs = 0, always = false) {
    const statement = `${digest}${always ? " grant always" : grantMs ? ` grant ${grantMs / 1000}s` : ""}\n`;
    const proof = signs(request, session) ? await prove("gatelatch-approval", statement) : undefined;
    if (proof) sessionStorage.setItem(SIGNER, proof.signature.split(" ")[0]);
    await call("approvals.approve", { id, digest, proof, grantMs: grantMs || undefined, always, wait: false });
  }

  async function grant() {
    const most = maxGrantMs - maxGrantMs % 1000;
    const span = h("select", {}, [...GRANTS_MS.filter((ms) => ms < most), most].map((value) =>
      h("option", { value, selected: value === Math.min(most, USUAL_GRANT_MS) }, spanOf(value))));
    const terms = h("p", {}, `This also approves, without asking, ${request.grantCovers}.`);
    if (await ask(`Approve ${id}, and more like it?`, "Approve and grant", () => vote(Number(span.value)), terms, h("label", {}, "For", span))) await reload();
  }

  async function always() {
    const terms = h("p", {}, `Until you revoke it, this allows ${request.alwaysCovers}.`);
    if (await confirm(`Approve ${id}, and always?`, "Always allow", terms)) await vote(0, true).then(reload);
  }

  async function deny() {
    // The draft outlasts the dialog, which closes when a restart of the daemon ends the session.
    const draft = `gatelatch.reason.${id}`;
    const reason = h("input", { maxlength: 250, value: sessionStorage.getItem(draft) ?? "", oninput: () => sessionStorage.setItem(draft, reason.value) });
    const send = () => call("approvals.deny", { id, digest, reason: reason.value });
    if (!await ask(`Deny ${id}?`, "Deny", send, h("label", {}, "Reason, which the requester sees (optional)", reason))) return;
    sessionStorage.removeItem(draft);
    await reload();
  }

  const obstacle = request.state === "pending" && obstacleOf(request, session);
  const mayVote = request.state === "pending" && !obstacle;
  const buttons = h("fieldset", { class: "row", disabled: true },
    obstacle && h("span", "faint", obstacle),
    action("Deny", { class: "danger", id: "deny" }, deny),
    mayVote && request.grantable && action("Grant…", { id: "grant" }, grant),
    mayVote && request.alwaysCovers && action("Always…", { id: "always" }, always),
    mayVote && action(signs(request, session) ? "Sign and approve" : "Approve", { class: "primary", id: "approve" }, () => vote().then(reload)));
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
