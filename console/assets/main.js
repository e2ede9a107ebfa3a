// The frame: signing in, the menu, the banners, and which page is shown.
import { call, poll, post, SECRET, sessionEvents, signIn } from "./api.js";
import { fill, h, href } from "./dom.js";
import { follow, pending, queue } from "./live.js";
import { action, brand, empty, explain, icon, note, toast } from "./parts.js";
import { approvalsPage } from "./pages/approvals.js";
import { auditPage } from "./pages/audit.js";
import { doctorPage } from "./pages/doctor.js";
import { historyPage } from "./pages/history.js";
import { jailsPage } from "./pages/jails.js";
import { keysPage } from "./pages/keys.js";
import { policyPage } from "./pages/policy.js";
import { signInPage } from "./pages/signin.js";
import { tokensPage } from "./pages/tokens.js";

/** @typedef {import("./api.js").Session} Session */
/**
 * @typedef {object} Page
 * @property {import("./parts.js").Icon} name
 * @property {string} title
 * @property {(view: import("./api.js").View) => Promise<import("./dom.js").Child>} draw
 * @property {keyof Session["rights"]} [right]
 */

/** @type {Page[]} */
const PAGES = [
  { name: "approvals", title: "Approvals", draw: approvalsPage, right: "approve" },
  { name: "tokens", title: "Tokens", draw: tokensPage },
  { name: "jails", title: "Jails", draw: jailsPage, right: "audit" },
  { name: "policy", title: "Policy", draw: policyPage },
  { name: "audit", title: "Audit", draw: auditPage, right: "audit" },
  { name: "history", title: "History", draw: historyPage, right: "audit" },
  { name: "doctor", title: "Doctor", draw: doctorPage, right: "audit" },
  { name: "keys", title: "Keys", draw: keysPage },
];
const THEME = "gatelatch.theme";
const WANTED = "gatelatch.wanted";
const WANTED_MS = 3600e3;
const THEMES = ["auto", "light", "dark"];

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const root = document.documentElement;
let scene = new AbortController();

/** Ends whatever is shown, and gives the signal of what follows. */
function nextScene() {
  scene.abort();
  closeDialogs();
  scene = new AbortController();
  return scene.signal;
}

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function themeButton() {
  const button = h("button", { class: "quiet", id: "theme" });
  const label = () => {
    button.ariaLabel = `Theme: ${root.dataset.theme}`;
    fill(button, icon("theme"), h("span", {}, button.ariaLabel));
  };
  button.addEventListener("click", () => {
    root.dataset.theme = THEMES[(THEMES.indexOf(root.dataset.theme ?? "") + 1) % THEMES.length];
    localStorage.setItem(THEME, root.dataset.theme);
    label();
  });
  label();
  return button;
}

async function signOut() {
  await post("sign-out");
  localStorage.removeItem(SECRET);
  history.replaceState(null, "", "#/");
  showEntrance();
}

/** @param {AbortSignal} signal */
function banners(signal) {
  const all = h("div", { class: "banners", role: "status" });
  const load = () => call("daemon.status", {}, { signal })
    .then(({ lockdown, upstream, log }) => [
      lockdown && "Lockdown: jobs are paused, and turns, changes and tool launches are refused until an admin runs `gatelatch lockdown --lift`.",
      !upstream.ready && `The gateway is not connected: ${upstream.problem}`,
      !log.ready && `The log cannot be written, so changes are refused: ${log.problem}`,
    ], () => ["gatelatch does not answer, so this page may be out of date."]);
  poll(signal, load, (texts) => fill(all, texts.map((text) => text && note("bad", text)))).catch(() => {});
  return all;
}

/** @param {Session} session */
function showConsole(session) {
  const signal = nextScene();
  localStorage.removeItem(WANTED);
  const pages = PAGES.filter(({ right }) => !right || session.rights[right]);
  const count = h("span", "count");
  const links = pages.map(({ name, title }) => h("a", { href: href(name) }, icon(name), title, name === "approvals" && count));
  const main = h("main", { class: "stack", tabindex: -1 });
  const loading = h("p", { class: "loading", role: "status" });
  let visit = new AbortController();
  let title = "";

  function retitle() {
    const waiting = pending().length;
    fill(count, waiting > 0 && waiting);
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · gatelatch`;
  }

  /** @param {boolean} moved Whether the user went there, so that the focus should follow. */
  async function route(moved) {
    visit.abort();
    closeDialogs();
    const mine = visit = new AbortController();
    const [path, search] = location.hash.slice(2).split("?");
    const [name, id = ""] = path.split("/");
    const page = name ? pages.find((each) => each.name === name) : pages[0];
    links.forEach((link, at) => { link.ariaCurrent = pages[at] === page ? "page" : null; });
    title = page?.title ?? "Not found";
    retitle();
    // What is left of the last page must not be acted on under the new address.
    main.inert = true;
    fill(loading, "Loading…");
    const content = await page?.draw({ session, id, query: new URLSearchParams(search), signal: mine.signal })
      .catch((error) => [h("h1", {}, title), note("bad", explain(error))]);
    if (mine.signal.aborted) return;
    fill(main, content ?? empty("No such page", `It does not exist, or ${session.user} lacks the right to see it.`));
    main.inert = false;
    fill(loading);
    if (!moved) return;
    document.getElementById("toasts")?.replaceChildren();
    window.scrollTo(0, 0);
    (/** @type {HTMLElement | null} */ (main.querySelector("[data-start]")) ?? main).focus({ preventScroll: true });
  }

  fill(app, h("div", "shell",
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the page"),
    h("header", "side", brand(session.gateway), h("nav", { "aria-label": "Pages" }, links),
      h("div", "account", h("p", "faint", "Signed in as ", h("strong", {}, session.user)), themeButton(),
        action([icon("leave"), h("span", {}, "Sign out")], { class: "quiet", id: "sign-out", "aria-label": "Sign out" }, signOut))),
    h("div", "content", banners(signal), loading, main)));
  signal.addEventListener("abort", () => visit.abort());
  window.addEventListener("hashchange", () => route(true), { signal });
  queue.addEventListener("change", retitle, { signal });
  sessionEvents.addEventListener("ended", () => showEntrance("The session has ended."), { signal });
  if (session.rights.approve) follow(signal);
  route(false);
}

/** A sign-in link has an address of its own, and often a tab: it must still lead to the page that was asked for. */
function rememberWanted() {
  if (location.hash.length > 2 && !linkCode()) localStorage.setItem(WANTED, JSON.stringify({ hash: location.hash, at: Date.now() }));
}

function wanted() {
  const { hash = "#/", at = 0 } = JSON.parse(localStorage.getItem(WANTED) ?? "{}");
  return Date.now() - at < WANTED_MS ? hash : "#/";
}

/** @param {string} [problem] */
function showEntrance(problem) {
  window.addEventListener("hashchange", rememberWanted, { signal: nextScene() });
  rememberWanted();
  document.title = "Sign in · gatelatch";
  fill(app, signInPage(problem, showConsole));
}

const linkCode = () => /^#\/sign-in\/(.*)/.exec(location.hash)?.[1];

async function start() {
  const code = linkCode();
  let problem;
  nextScene();
  if (code) {
    history.replaceState(null, "", wanted());
    await signIn({ code }).catch((error) => { problem = explain(error); });
  }
  if (!localStorage.getItem(SECRET)) return showEntrance(problem);
  if (problem) toast("warn", problem);
  await post("session").then(showConsole, (error) => showEntrance(explain(error)));
}

root.dataset.theme = localStorage.getItem(THEME) ?? THEMES[0];
window.addEventListener("hashchange", () => linkCode() && start());
// Another tab has signed in or out, perhaps as someone else.
window.addEventListener("storage", ({ key }) => key === SECRET && start());
start();
