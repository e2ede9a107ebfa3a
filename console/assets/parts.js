// What several pages draw.
import { fill, h, href, svg } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

const ICONS = {
  approvals: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  tokens: "M3 7h18v3a2 2 0 000 4v3H3v-3a2 2 0 000-4zM14 7v2m0 2v2m0 2v2",
  jails: "M4 4h16v16H4zM9.3 4v16M14.7 4v16",
  policy: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  audit: "M3 12h4l3-7 4 14 3-7h4",
  history: "M12 7v5l3 2M12 3a9 9 0 100 18 9 9 0 000-18",
  doctor: "M9 4h6v5h5v6h-5v5H9v-5H4V9h5z",
  keys: "M8 11a4.5 4.5 0 100 9 4.5 4.5 0 000-9M11.5 12.5L20 4M16.5 7.5l3 3",
  theme: "M12 3a9 9 0 100 18 9 9 0 000-18v18M12 8h7.5M12 12h9M12 16h7.5",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  good: "M5 13l4 4L19 7",
  warn: "M12 4l9 16H3zM12 10v4M12 17v.1",
  bad: "M12 3a9 9 0 100 18 9 9 0 000-18M12 8v5M12 16v.1",
  plain: "M12 3a9 9 0 100 18 9 9 0 000-18M12 11v5M12 8v.1",
};
/** @typedef {keyof typeof ICONS} Icon */

/** @type {Record<string, Tone>} */
const TONES = {
  allow: "good", applied: "good", live: "good",
  hold: "warn", pending: "warn", approved: "warn", sending: "warn", unknown: "warn", warning: "warn", drift: "warn", drifted: "warn",
  deny: "bad", denied: "bad", failed: "bad", revoked: "bad", serious: "bad",
};

/** @param {string} word @returns {Tone} */
export const toneOf = (word) => (Object.hasOwn(TONES, word) ? TONES[word] : "plain");
/** @param {Icon} name */
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
/** @param {string} word */
export const pill = (word, tone = toneOf(word)) => h("span", `pill ${tone}`, word);
/** @param {Child} text */
export const code = (text) => h("code", {}, text);
/** @param {string[]} texts */
export const chips = (texts) => h("div", "chips", texts.map(code));
/** @param {Tone} tone @param {Child[]} text */
export const note = (tone, ...text) => h("div", `note ${tone}`, icon(tone), h("div", {}, ...text));
/** @param {string} title @param {Child[]} text */
export const empty = (title, ...text) => h("p", "empty", h("strong", {}, title), ...text);
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string} gateway */
export const brand = (gateway) => h("div", "brand", h("img", { src: "/icon.svg", alt: "", width: 32, height: 32 }),
  h("div", {}, h("strong", {}, "gatelatch"), h("small", "faint", gateway)));

/** @param {string} title @param {Child} about @param {Child[]} tools */
export function heading(title, about, ...tools) {
  return h("header", "row spread", h("div", {}, h("h1", {}, title), h("p", "faint", about)), h("div", "row", ...tools));
}

/** Rows without a value are left out. @param {[string | Node, Child][]} rows */
export function facts(rows) {
  return h("dl", "facts", rows.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/** @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  return h("div", "sheet", h("table", "records",
    h("thead", {}, h("tr", {}, headings.map((name) => h("th", { scope: "col" }, name || h("span", "unseen", "Action"))))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell, at) => h("td", { "data-label": headings[at] }, h("div", {}, cell))))))));
}

/** The sign has a column of its own, so that no text can pass for one. @param {string} sign @param {string} text */
export function diffLine(sign, text) {
  const tone = { "+": "good", "-": "bad", "!": "warn", "›": "marked", " ": "" }[sign] ?? "plain";
  return h("div", tone, h("span", {}, sign), h("span", {}, text));
}

/** @param {string} text */
export function diff(text) {
  return h("div", "diff", text.split("\n").filter(Boolean).map((line) =>
    (/^[-+ !#\\]/.test(line) ? diffLine(line[0], line.slice(1)) : diffLine("", line))));
}

/** A link to all that the log has on it. @param {View["session"]} session @param {string} member @param {string} value @param {Child} [label] */
export function auditLink(session, member, value, label = value) {
  return session.rights.audit ? h("a", { href: href("audit", { [member]: value }), "data-key": `${member} ${value}` }, label) : h("span", {}, label);
}
/** @typedef {import("./api.js").View} View */

/** @param {number} ms */
export function duration(ms) {
  const [size, unit] = /** @type {[number, string][]} */ ([[86400e3, "d"], [3600e3, "h"], [60e3, "min"]])
    .find(([least]) => ms >= least && (ms >= 2 * least || ms % least === 0 || least === 60e3)) ?? [1e3, "s"];
  return `${Math.floor(ms / size)} ${unit}`;
}

/** @param {string} time */
function relative(time) {
  const away = Date.parse(time) - Date.now();
  if (Math.abs(away) < 5000) return "just now";
  return away > 0 ? `in ${duration(away)}` : `${duration(-away)} ago`;
}

/** @param {string} time */
export const when = (time) => h("time", { class: "relative", datetime: time, title: time }, relative(time));

setInterval(() => {
  for (const each of document.querySelectorAll("time.relative")) each.textContent = relative(each.getAttribute("datetime") ?? "");
}, 1000);

const CLOCK = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" });

/** In the browser's zone. @param {string} time */
export const stamp = (time) => h("time", { datetime: time, title: time }, CLOCK.format(new Date(time)).replace(/\s/g, " "));

/**
 * An input for a time in the browser's zone. Unless it is edited, it gives back ms exactly.
 * @param {string} label @param {number} ms @param {number} [extraMs] Added to a typed time, which has whole seconds.
 */
export function timeInput(label, ms, extraMs = 0) {
  const value = new Date(ms - new Date(ms).getTimezoneOffset() * 60e3).toISOString().slice(0, 19);
  const input = h("input", { type: "datetime-local", step: 1, value, required: true, "aria-label": label });
  const shown = input.value;
  return { input, read: () => new Date(input.value === shown ? ms : Date.parse(input.value) + extraMs).toISOString() };
}

/** @param {unknown} error */
export function explain(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.startsWith("gatelatch") ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {Tone} tone @param {string} text */
export function toast(tone, text) {
  const shown = note(tone, text);
  shown.addEventListener("click", () => shown.remove());
  document.getElementById("toasts")?.replaceChildren(shown);
  setTimeout(() => shown.remove(), tone === "bad" ? 15000 : 4000);
}

/**
 * A button that runs act once at a time, and reports its failure.
 * @param {Child} label
 * @param {import("./dom.js").Attributes} attributes
 * @param {() => Promise<unknown>} act
 */
export function action(label, attributes, act) {
  const button = h("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await act().catch((error) => error.name === "AbortError" || toast("bad", explain(error)));
    button.ariaBusy = null;
  });
  return button;
}

/**
 * Asks, and on a yes runs act. The dialog stays until that succeeds, so that nothing typed is lost.
 * @param {string} title @param {string} verb @param {() => Promise<unknown>} act @param {Child[]} body
 * @returns {Promise<boolean>} Whether it did.
 */
export function ask(title, verb, act, ...body) {
  const dialog = h("dialog", { "aria-labelledby": "question" });
  const problem = h("div", { role: "alert", hidden: true });
  const yes = h("button", "primary", verb);
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (yes.ariaBusy) return;
    yes.ariaBusy = "true";
    await act().then(() => dialog.close("yes"), (error) => {
      if (!dialog.open) return toast("bad", explain(error));
      problem.hidden = false;
      fill(problem, note("bad", explain(error)));
    });
    yes.ariaBusy = null;
  };
  dialog.append(h("form", { class: "stack", onsubmit }, h("h2", { id: "question" }, title), ...body, problem,
    h("div", "row", h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), yes)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

/** Whether the user says yes. @param {string} title @param {string} verb @param {Child[]} body */
export const confirm = (title, verb, ...body) => ask(title, verb, async () => {}, ...body);

/** Its content is made when it is first opened. @param {string} title @param {() => Child} make */
export function folded(title, make) {
  const inside = h("div");
  return h("details", { ontoggle: () => inside.hasChildNodes() || fill(inside, make()) }, h("summary", {}, title), inside);
}
