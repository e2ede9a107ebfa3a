import { call, items, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { action, chips, code, confirm, counted, empty, explain, folded, heading, pill, table, toast, auditLink, when } from "../parts.js";

/**
 * @typedef {Record<"id" | "subject" | "type" | "state" | "issuedAt" | "expiresAt" | "minter", string>
 *   & {scopes: string[], role?: string, parent?: string, device?: string, usesLeft?: number}} Token
 */

const MOST_SHOWN = 200;
const KEY_NOTICE_MS = 7 * 86400e3;

/** @param {Token} token */
function powersOf({ role, scopes }) {
  if (!role && scopes.length <= 3) return chips(scopes);
  return folded(role ?? counted(scopes.length, "scope"), () => chips(scopes));
}

/** @param {Token} token */
function remarksOf({ type, device, parent, usesLeft }) {
  return [type !== "access" && type, device, parent && `from ${parent}`, usesLeft !== undefined && `${counted(usesLeft, "use")} left`]
    .filter(Boolean).join(", ");
}

/** All that its row shows. @param {Token} token */
const wordsOf = (token) => [token.subject, remarksOf(token), token.id, token.role, ...token.scopes, token.minter, token.state].join(" ").toLowerCase();

/** @param {Token} token */
const endsSoon = ({ type, expiresAt }) => type === "api-key" && Date.parse(expiresAt) - Date.now() <= KEY_NOTICE_MS;

/** @param {import("../api.js").View} view */
export async function tokensPage({ session, signal }) {
  const list = h("div", "stack");
  const all = h("input", { type: "checkbox", onchange: () => refresh().catch((error) => toast("bad", explain(error))) });
  const search = h("input", { type: "search", placeholder: "Subject, device, role or id", "aria-label": "Find a token", oninput: () => draw() });
  /** @type {Token[]} */
  let tokens = [];

  async function revoke(/** @type {Token} */ { id, subject, state, parent }) {
    const issuer = tokens.find((each) => each.id === parent && each.type !== "access");
    const effect = h("p", {}, code(id), state === "live"
      ? " and every token made from it stop working at once. Their connections close, and their open requests and grants are cancelled."
      : " has expired. Any open requests and grants of it, and of the tokens made from it, are cancelled.");
    const withIssuer = issuer && h("p", {}, issuer.device ? `The device ${issuer.device}` : "Its refresh token",
      " would only get another, so it is revoked too, with all of its tokens.");
    if (!await confirm(`Revoke this token of ${subject}?`, "Revoke", effect, withIssuer)) return;
    const { revoked, liveParent, workload } = await call("token.revoke", { token: id });
    const done = revoked ? `Revoked ${counted(revoked, "token")}.` : "It was already revoked.";
    if (liveParent) toast("warn", `${done} It was made from ${liveParent}, which still works and can make another.`);
    else if (workload) toast("warn", `${done} The Unix user ${workload} can get another until it is removed from the policy's workloads.`);
    else toast("good", done);
    await refresh();
  }

  const rowOf = (/** @type {Token} */ token) => [
    [h("strong", {}, auditLink(session, "subject", token.subject)), h("div", "faint", remarksOf(token))],
    auditLink(session, "token", token.id, code(token.id)),
    powersOf(token),
    [token.minter, h("div", "faint", when(token.issuedAt))],
    token.state === "live" ? [when(token.expiresAt), endsSoon(token) && [" ", pill("ends soon", "warn")]] : pill(token.state),
    // An expired token's requests and grants outlive it.
    token.state !== "revoked" && (session.rights.admin || token.minter === session.user) &&
      action("Revoke", { class: "danger", "data-key": token.id, "aria-label": `Revoke ${token.id}` }, () => revoke(token)),
  ];

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const found = tokens.filter((token) => wordsOf(token).includes(wanted))
      .sort((a, b) => b.issuedAt.localeCompare(a.issuedAt));
    fill(list,
      found.length ? table(["Subject", "Id", "Scopes", "Minted by", "Expires", ""], found.slice(0, MOST_SHOWN).map(rowOf))
        : empty(wanted ? "No token matches" : "No live token", code("gatelatch token mint"), " makes one."),
      found.length > MOST_SHOWN && h("p", "faint", `The newest ${MOST_SHOWN} of ${found.length} are shown. Search for the others.`));
  }

  const refresh = await poll(signal, () => items("token.list", { all: all.checked }, signal), (listed) => {
    tokens = listed;
    draw();
  });
  const about = session.rights.admin || session.rights.audit ? "Who can reach the gateway, and with what." : "Those that you minted.";
  return [heading("Tokens", about, search, h("label", {}, all, "Include ended")), list];
}
