// Which of the gateway's keys the egress proxy can put back into its requests.

import fs from "node:fs";

import { ifReadable } from "../jail/links.js";

const PLACEHOLDER = "gatelatch-placeholder-";
/** It is swapped as a word of text, so it must be one, and no ordinary one such as "not-needed". */
const KEY = /^(?=.{16}|.*\d)[\w:.+/~-]{8,}=*$/;
const REFERENCE = /^\$\{(\w+)\}$|^\$?([A-Z][A-Z\d_]*)$/;
/** OpenClaw tells these logins by their shape, or signs with them. */
const LOGIN = /^(sk-ant-oat|eyJ)/;

/** @type {Record<string, { token: string, gateway: string, frames?: string }>} */
const CHANNELS = {
  telegram: { token: "botToken", gateway: "path" },
  discord: { token: "token", gateway: "header", frames: "*.discord.gg" },
};
/** @type {Record<string, string[]>} those not named SERVICE_API_KEY */
const VARIABLES = {
  google: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  huggingface: ["HF_TOKEN", "HUGGINGFACE_HUB_TOKEN"],
  telegram: ["TELEGRAM_BOT_TOKEN"],
  discord: ["DISCORD_BOT_TOKEN"],
};

/**
 * @typedef {import("./main.js").Order} Order
 * @typedef {{ what: string, service: string, value: unknown, url?: string }} Candidate
 */

/**
 * A channel's own settings, and each account's.
 * @param {Order} order
 * @param {string} name
 * @returns {[string, any][]}
 */
function accountsOf({ config }, name) {
  const channel = config.channels?.[name] ?? {};
  const accounts = Object.entries(channel.accounts ?? {});

  return [
    [`channels.${name}`, channel],
    ...accounts.map(
      ([id, own]) =>
        /** @type {[string, any]} */ ([
          `channels.${name}.accounts.${id}`,
          { apiRoot: channel.apiRoot, ...own },
        ]),
    ),
  ];
}

/**
 * @param {Order} order
 * @param {{ tokenFile?: string }} account
 */
const fileOf = ({ home }, { tokenFile }) => tokenFile?.replace(/^~(?=\/)/, () => home);

/** @param {Order} order */
export const tokenFiles = (order) =>
  accountsOf(order, "telegram").flatMap(([, account]) => fileOf(order, account) ?? []);

/**
 * @param {Order} order
 * @param {Record<string, string | undefined>} variables
 * @returns {Candidate[]}
 */
function configured(order, variables) {
  const providers = Object.entries(order.config.models?.providers ?? {});
  const ofChannel = (/** @type {string} */ service) =>
    accountsOf(order, service).map(([what, account]) => {
      const file = fileOf(order, account);
      const saved = file && ifReadable(() => fs.readFileSync(file, "utf8").trim());
      const value = saved ?? account[CHANNELS[service].token];

      return { what, service, value, url: account.apiRoot };
    });

  return [
    ...providers.map(([service, { apiKey }]) => ({
      what: `models.providers.${service}`,
      service,
      value: apiKey,
    })),
    ...Object.keys(CHANNELS).flatMap(ofChannel),
    ...Object.keys(order.urls).flatMap((service) =>
      (VARIABLES[service] ?? [`${service.toUpperCase()}_API_KEY`]).map((name) => ({
        what: `$${name}`,
        service,
        value: variables[name],
      })),
    ),
  ];
}

/**
 * The key that a setting holds or refers to. Null if that is not in the gateway's files.
 * @param {any} value
 * @param {Record<string, string | undefined>} variables
 * @returns {string | null}
 */
function resolved(value, variables) {
  if (typeof value !== "string") return (value?.source === "env" && variables[value.id]) || null;
  const [, braced, bare] = value.match(REFERENCE) ?? [];

  return braced ? (variables[braced] ?? null) : (variables[bare] ?? value);
}

/**
 * @param {Order} order
 * @param {Candidate} candidate
 */
function originOf({ config, urls }, { service, url }) {
  const own = config.models?.providers?.[service]?.baseUrl ?? config.channels?.[service]?.apiRoot;
  return URL.parse(url ?? own ?? urls[service])?.origin;
}

/**
 * @param {Order} order
 * @param {import("./stores.js").Stores} stores
 */
export function findKeys(order, stores) {
  const { env, channels = {} } = order.config;
  const variables = { ...env, ...env?.vars, ...stores.variables };
  /** @type {Map<string, { what: string, url: string } & Record<string, unknown>>} */
  const moves = new Map();
  /** @type {Map<string, { what: string, why: string, fix: string }>} */
  const stays = new Map();
  const stay = (/** @type {string[]} */ ...[what, why, fix]) => stays.set(what, { what, why, fix });
  const candidates = configured(order, variables);
  const profiles = new Map(stores.profiles);
  const shared = new Set();

  for (const [id, { type, provider, key }] of profiles) {
    const what = `the sign-in ${id}`;

    if (type === "api_key") candidates.push({ what, service: `${provider}`, value: key ?? null });
    else if (type) stay(what, "OpenClaw reads and renews an OAuth login itself", "use an API key");
  }
  for (const candidate of candidates.filter(({ value }) => value !== undefined)) {
    const { what, service } = candidate;
    const [key, url] = [resolved(candidate.value, variables), originOf(order, candidate)];
    const { gateway = "header", frames } = CHANNELS[service] ?? {};
    const name = service.replace(/[^\w-]/g, "-");

    if (key === null) stay(what, "its key is kept elsewhere", "write it into the config or .env");
    else if (key.startsWith(PLACEHOLDER) || profiles.has(key)) continue;
    else if (LOGIN.test(key)) stay(what, "OpenClaw reads an OAuth login itself", "use an API key");
    else if (!KEY.test(key)) stay(what, "it does not look like a key", "nothing, if it is none");
    else if (!url) stay(what, "its host is not known", `set models.providers.${service}.baseUrl`);
    else if (moves.has(key) && moves.get(key)?.url !== url) shared.add(key);
    else moves.set(key, { what, service: name, key, url, gateway, frames });
  }
  for (const key of shared) {
    stay(moves.get(key)?.what ?? "", "one key is used for two hosts", "give each a key of its own");
    moves.delete(key);
  }
  for (const name of Object.keys(channels).filter((one) => !CHANNELS[one] && one !== "defaults")) {
    stay(`channels.${name}`, "the proxy does not know where it sends its login", "nothing yet");
  }
  return { moves: [...moves.values()], stays: [...stays.values()] };
}
