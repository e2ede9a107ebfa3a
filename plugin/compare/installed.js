// What an installed OpenClaw offers to clients, read from its package. No gateway is started.

import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

/**
 * @typedef {object} Schema as much of JSON Schema as tells which members a value may have
 * @property {Record<string, Schema>} [properties]
 * @property {Schema | boolean} [additionalProperties]
 * @property {object} [patternProperties]
 * @property {string} [type]
 * @property {Schema} [items]
 * @property {Schema[]} [anyOf]
 * @property {Schema[]} [oneOf]
 * @property {Schema[]} [allOf]
 */

/** The ways in which a handler names its method beside the check of its params. */
const CHECKS = [
  /(?<check>validate\w+Params), "(?<method>[\w.-]+)"/g,
  /"(?<method>[\w.-]+)", (?<check>validate\w+Params)/g,
  /method: "(?<method>[\w.-]+)",[^{}]{0,200}?validate: (?<check>validate\w+Params)/g,
];

/**
 * @param {Schema} schema
 * @returns {Schema[]}
 */
function alternatives(schema) {
  const parts = schema.anyOf ?? schema.oneOf ?? schema.allOf;

  return parts ? [...(schema.properties ? [schema] : []), ...parts.flatMap(alternatives)] : [schema];
}

/** @param {Schema} schema */
const takesAnyKey = ({ type, properties, additionalProperties, patternProperties }) =>
  type === "object" && (!properties || !!patternProperties || additionalProperties !== false);

/**
 * The catalog's paths to all that lies in a value, as far down as its keys are fixed.
 * @param {Schema[]} schemas any of which the value may fit
 * @param {string} at the value's own path
 * @returns {string[]}
 */
function pathsIn(schemas, at = "") {
  const all = schemas.flatMap(alternatives);
  const members = at && all.some(takesAnyKey) ? [] : all.map((each) => each.properties ?? {});
  const items = all.flatMap((each) => each.items ?? []);
  const inner = [...new Set(members.flatMap(Object.keys))].flatMap((key) =>
    pathsIn(members.flatMap((each) => each[key] ?? []), at ? `${at}.${key}` : key),
  );

  if (items.length > 0) inner.push(...pathsIn(items, `${at}[]`).filter((p) => !p.endsWith("[]")));
  return inner.length > 0 || !at ? inner : [at];
}

/** @param {string} file */
const load = (file) => import(pathToFileURL(file).href);

/** So "cron.run" meets validateCronRunParams. @param {string} name */
const folded = (name) => name.toLowerCase().replace(/^validate|params$|[.-]/g, "");

/**
 * The bundler renames exports and files in each release, but no function.
 * @param {Map<string, string>} code
 * @param {string} name
 * @returns {Promise<Function>}
 */
async function functionNamed(code, name) {
  for (const [file, text] of code) {
    const exported = text.includes(`function ${name}(`) ? Object.values(await load(file)) : [];
    const found = exported.find((value) => typeof value === "function" && value.name === name);
    if (found) return found;
  }
  throw new Error(`its code has no function ${name}`);
}

/**
 * Each method's schema, where its handler has a published one.
 * @param {string} dist
 * @param {Map<string, string>} code
 */
async function schemasIn(dist, code) {
  /** @type {Record<string, { schema?: Schema }>} */
  const protocol = await load(`${dist}/gateway/protocol/index.js`);
  const checks = Object.keys(protocol).filter((name) => /^validate\w+Params$/.test(name));
  const byName = new Map(checks.map((name) => [folded(name), name]));
  const byHandler = new Map();

  for (const text of code.values()) {
    for (const pattern of /validate\w+Params/.test(text) ? CHECKS : []) {
      for (const { groups } of text.matchAll(pattern)) byHandler.set(groups?.method, groups?.check);
    }
  }
  return (/** @type {string} */ method) =>
    protocol[byHandler.get(method) ?? byName.get(folded(method))]?.schema;
}

/** @param {Map<string, string>} code */
function eventsIn(code) {
  const texts = [...code.values()];
  const find = (/** @type {string} */ name, /** @type {RegExp} */ value) => {
    const text = texts.find((each) => each.includes(`const ${name} = `));
    const found = text?.split(`const ${name} = `)[1].match(value);
    if (!found) throw new Error(`its code has no constant ${name}`);
    return found[1];
  };

  return find("GATEWAY_EVENTS", /^\[([^\]]*)/)
    .split(",")
    .map((item) => item.trim())
    .map((item) => (item.startsWith('"') ? item.slice(1, -1) : find(item, /^"([^"]*)"/)));
}

/** @param {string} root the folder of OpenClaw's package */
export async function describe(root) {
  const dist = path.join(root, "dist");
  const files = fs.readdirSync(dist).filter((name) => /\.m?js$/.test(name));
  const code = new Map(
    files.map((name) => [`${dist}/${name}`, fs.readFileSync(`${dist}/${name}`, "latin1")]),
  );
  const names = await functionNamed(code, "listCoreGatewayMethodNames");
  const scopes = await functionNamed(code, "resolveLeastPrivilegeOperatorScopesForMethod");
  const commands = await functionNamed(code, "listChatCommands");
  const schemaOf = await schemasIn(dist, code);

  return {
    methods: names().map((/** @type {string} */ name) => {
      const schema = schemaOf(name);
      const native = scopes(name, {})[0]?.split(".")[1];
      return { name, native, params: schema && pathsIn([schema]) };
    }),
    events: eventsIn(code),
    commands: commands().flatMap((/** @type {{ textAliases: string[] }} */ { textAliases }) =>
      textAliases.map((alias) => alias.slice(1)),
    ),
  };
}
