// Building the page. A string only ever becomes a text node, with what cannot be seen spelt out.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | (Leaf | Leaf[])[])[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

// As in base/text.c, invisible characters are let through only where they build an emoji.
const EMOJI = String.raw`[\p{Extended_Pictographic}\p{Emoji_Modifier}][\ufe0e\ufe0f]?(?:\u200d(?=\p{Extended_Pictographic}))?|\ufe0f\u20e3`;
const HIDDEN = String.raw`(?![ \n\t])[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc]`;
const SPECIAL = new RegExp(`${EMOJI}|(${HIDDEN})`, "gu");
const SPELT = /(<U\+[0-9A-F]{4,6}>)/;

/** @param {string} text */
function spell(text) {
  return text.replace(SPECIAL, (whole, hidden) =>
    hidden ? `<U+${hidden.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}>` : whole);
}

/** @param {Child[]} children */
function nodes(children) {
  const all = document.createDocumentFragment();
  for (const child of children.flat(3)) {
    if (child instanceof Node) all.append(child);
    else if (child || child === 0) {
      spell(String(child)).split(SPELT).forEach((piece, at) => {
        all.append(at % 2 ? Object.assign(document.createElement("mark"), { textContent: piece }) : piece);
      });
    }
  }
  return all;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens for the event that its name gives after "on".
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(nodes(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), typeof attributes === "string" ? { class: attributes } : attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces what element holds. The focus passes to the successor that has the same data-key.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  element.replaceChildren(nodes(children));
  const successor = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/** The address of a page. @param {string} page @param {Record<string, string>} [query] */
export function href(page, query = {}) {
  const search = String(new URLSearchParams(query));
  return `#/${page}${search && `?${search}`}`;
}
