// Run by `gatelatch harden --move-keys` and its undo, outside any jail. It reads one order as JSON,
// and prints the answer. See host/harden/own_keys.c.

import fs from "node:fs";

import { findKeys, tokenFiles } from "./find.js";
import { Stores } from "./stores.js";

/**
 * @typedef {object} Order
 * @property {"find" | "swap"} verb
 * @property {string} state
 * @property {string} home
 * @property {any} config with its includes in place
 * @property {string[]} files the config's own
 * @property {Record<string, string>} urls of the services that need none in a config
 * @property {[string, string][]} pairs each an old text and its new one
 */

/** @type {Order} */
const order = JSON.parse(fs.readFileSync(0, "utf8"));
const stores = new Stores(order);

function swap() {
  const found = stores.swap(order.pairs, tokenFiles(order));
  return { found, left: stores.holding(order.pairs.map(([old]) => old)) };
}

process.stdout.write(JSON.stringify(order.verb === "find" ? findKeys(order, stores) : swap()));
