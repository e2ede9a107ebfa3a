// Which role reaches which effect, and which program which host, with the rule behind each cell.
import { call, poll, SLOW_POLL_MS } from "../api.js";
import { fill, h } from "../dom.js";
import { chips, code, counted, diffLine, facts, folded, heading, pill, toneOf } from "../parts.js";

/** @typedef {import("../dom.js").Child} Child */
/**
 * docs/reference/control-api.md describes these.
 * @typedef {{rule?: string, decision: string, file?: string, line?: number}} Rule
 * @typedef {Rule & {name: string, scope: string, about: string, read: boolean, exceptions: Rule[], methods: string[]}} Effect
 * @typedef {{name: string, effects: Record<string, {decision: string, rule: string, otherRules?: string[], scopes: string[], partial: boolean}>}} Role
 * @typedef {{name: string, host: string, ports?: number[], binaries?: string[], methods?: string[], paths?: string[], hold?: boolean}} Route
 * @typedef {{host: string, ports: number[], cells: {decision: string, partial: boolean, rules: number[]}[]}} Host
 * @typedef {{name: string, running?: string, allow: Route[], grid: {programs: (string | null)[], rows: Host[]}}} Jail
 * @typedef {{name: string, text: string}} Source
 * @typedef {{decision: string, partial?: boolean, explain: () => Child}} Cell
 */

const CONTEXT_LINES = 1;
const ANY_PROGRAM = "any program";
const MEANINGS = {
  allow: "Calls are sent at once.",
  hold: "Calls wait for an approver.",
  deny: "Calls are refused, whatever their token.",
  none: "None of the role's scopes covers this.",
};
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** The rule's name, its conditions, and its place in the file. @param {Rule} rule @param {Source[]} sources */
function ruleOf({ rule, decision, file, line, ...conditions }, sources) {
  const lines = sources.find(({ name }) => name === file)?.text.split(/\r?\n/);
  const first = Math.max((line ?? 1) - 1 - CONTEXT_LINES, 0);
  return h("div", "stack tight",
    h("div", "row", rule && code(rule), pill(decision), file && h("span", "faint", `${file}, line ${line}`)),
    Object.keys(conditions).length > 0 && facts(Object.entries(conditions).map(([name, value]) =>
      [name, chips([value].flat().map((each) => (typeof each === "object" ? JSON.stringify(each) : String(each))))])),
    lines && line && h("div", "diff", lines.slice(first, line + CONTEXT_LINES).map((text, at) => diffLine(first + at + 1 === line ? "›" : " ", text))));
}

/** @param {Role} role @param {Effect} effect @param {Source[]} sources @returns {Cell} */
function effectCell(role, effect, sources) {
  const { decision, rule, otherRules = [], scopes, partial } = role.effects[effect.name];
  const { file, line, exceptions, methods } = effect;
  const general = { rule: effect.rule, decision: effect.decision, file, line };
  const rules = [...exceptions, general];
  const others = rules.filter((each) => otherRules.includes(each.rule ?? ""));
  const explain = () => [
    h("p", {}, MEANINGS[/** @type {keyof MEANINGS} */ (decision)], partial && " That holds in part: see the scopes and the rules."),
    facts([["Effect", effect.about], ["Needs", code(effect.scope)], ["Role has", scopes.length > 0 && chips(scopes)]]),
    h("h3", {}, decision === "none" ? "The rule, for those who have the scope" : "The rule"),
    ruleOf(rules.find((each) => each.rule === rule) ?? general, sources),
    others.length > 0 && h("h3", {}, "Other rules that this role meets"),
    others.map((other) => ruleOf(other, sources)),
    methods.length > 0 && folded(counted(methods.length, "method"), () => chips(methods)),
  ];
  return { decision, partial, explain };
}

/** @param {Route} route */
const routeOf = ({ name, hold, ...terms }) => ruleOf({ ...terms, rule: name, decision: hold ? "hold" : "allow" }, []);

/** One stop for Tab, and arrow keys inside. @param {HTMLButtonElement[][]} buttons */
function steer(buttons) {
  let current = buttons[0]?.[0];
  if (current) current.tabIndex = 0;
  buttons.forEach((row, y) => row.forEach((button, x) => {
    button.addEventListener("focus", () => {
      current.tabIndex = -1;
      (current = button).tabIndex = 0;
    });
    button.addEventListener("keydown", (event) => {
      if (!Object.hasOwn(ARROWS, event.key)) return;
      event.preventDefault();
      buttons[y + ARROWS[event.key][0]]?.[x + ARROWS[event.key][1]]?.focus();
    });
  }));
}

/**
 * @param {HTMLElement} panel Where a cell is explained.
 * @param {string} corner
 * @param {string[]} rows
 * @param {string[]} columns
 * @param {(row: number, column: number) => Cell} cellAt
 */
function matrix(panel, corner, rows, columns, cellAt) {
  const buttons = rows.map((row, y) => columns.map((column, x) => {
    const { decision, partial, explain } = cellAt(y, x);
    const close = () => {
      panel.classList.remove("chosen");
      button.focus();
    };
    const onclick = () => {
      document.querySelector('.matrix [aria-pressed="true"]')?.setAttribute("aria-pressed", "false");
      button.ariaPressed = "true";
      panel.classList.add("chosen");
      fill(panel, h("div", "row spread", h("h2", {}, `${column} → ${row}`), h("button", { class: "back", onclick: close }, "Close")), explain());
    };
    /** @type {HTMLButtonElement} */
    const button = h("button", {
      class: decision !== "none" && toneOf(decision), tabindex: -1, onclick, "aria-pressed": "false",
      "aria-label": `${column}, ${row}: ${decision}${partial ? ", in part" : ""}`,
    }, decision === "none" ? "–" : decision, partial && "*");
    return button;
  }));
  steer(buttons);
  return h("div", "sheet", h("table", "matrix",
    h("thead", {}, h("tr", {}, [corner, ...columns].map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, rows.map((row, y) => h("tr", {}, h("th", { scope: "row" }, code(row)), buttons[y].map((button) => h("td", {}, button)))))));
}

/** @param {HTMLElement} panel @param {Jail} jail */
function jailSection(panel, { name, running, allow, grid }) {
  const hosts = grid.rows.map(({ host, ports }) => `${host}:${ports.join(",")}`);
  const programs = grid.programs.map((program) => program ?? ANY_PROGRAM);
  const cellAt = (/** @type {number} */ y, /** @type {number} */ x) => {
    const { rules, ...cell } = grid.rows[y].cells[x];
    return { ...cell, explain: () => (rules.length ? rules.map((at) => routeOf(allow[at])) : h("p", {}, "No rule lets this program reach this host.")) };
  };
  return h("section", "stack tight", h("h2", {}, running ? `Hosts of the running jail ${running} (${name})` : `Hosts of the jail policy ${name}`),
    matrix(panel, "Host", hosts, programs, cellAt));
}

/** @param {HTMLElement} panel @param {Jail[]} jails */
function jailSections(panel, jails) {
  const closed = jails.filter(({ allow }) => allow.length === 0).map(({ name }) => name);
  return [
    ...jails.filter(({ allow }) => allow.length > 0).map((jail) => jailSection(panel, jail)),
    closed.length > 0 && h("section", "stack tight", h("h2", {}, "Jail policies that reach no host"), chips(closed)),
  ];
}

/** @param {[{policy: string, effects: Effect[], roles: Role[], jails?: Jail[]}, Source & {extends: Source[]}]} answers */
function contentOf([map, policy]) {
  const sources = [policy, ...policy.extends];
  const panel = h("aside", { class: "card stack rule", "aria-live": "polite" },
    h("h2", {}, "Choose a cell for its rule"),
    facts([...Object.entries(MEANINGS).map(([word, meaning]) => /** @type {[Node, string]} */ ([pill(word === "none" ? "–" : word), meaning])),
      [pill("*"), "Only in part: for some agents, resources, methods or paths."]]));
  const effectSection = (/** @type {string} */ title, /** @type {Effect[]} */ effects) => h("section", "stack tight", h("h2", {}, title),
    matrix(panel, "Effect", effects.map(({ name }) => name), map.roles.map(({ name }) => name), (y, x) => effectCell(map.roles[x], effects[y], sources)));

  return [
    heading("Policy", ["Who reaches what, under ", code(map.policy)]),
    h("div", "map", h("div", "stack",
      effectSection("Changes", map.effects.filter(({ read }) => !read)),
      effectSection("Reads", map.effects.filter(({ read }) => read)),
      jailSections(panel, map.jails ?? [])), panel),
  ];
}

/** @param {import("../api.js").View} view */
export async function policyPage({ signal }) {
  const content = h("div", "stack");
  const load = () => Promise.all([call("policy.map", {}, { signal }), call("policy.get", {}, { signal })]);
  await poll(signal, load, (answers) => fill(content, ...contentOf(answers)), SLOW_POLL_MS);
  return content;
}
