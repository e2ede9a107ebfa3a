import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";

import { findKeys } from "../../plugin/keys/find.js";
import { Stores } from "../../plugin/keys/stores.js";
import { put, read, scratch } from "./scratch.js";

const URLS = { anthropic: "https://a.test", openai: "https://o.test", discord: "https://d.test" };
const PROFILES = {
  "anthropic:manual": { type: "api_key", provider: "anthropic", key: "sk-stored-1" },
  "openai:me": { type: "oauth", provider: "openai", access: "eyJ1" },
};

function install(t, config, files = {}) {
  const state = scratch(t, { "openclaw.json": JSON.stringify(config), ...files });
  const file = path.join(state, "openclaw.json");

  fs.mkdirSync(`${state}/state`);
  const db = new DatabaseSync(`${state}/state/openclaw.sqlite`);
  db.exec("PRAGMA journal_mode = WAL; CREATE TABLE config_machine_state (name TEXT, value TEXT)");
  const insert = db.prepare("INSERT INTO config_machine_state VALUES ('a', ?)");
  insert.run(JSON.stringify({ profiles: PROFILES }));
  db.close();

  const order = { state, home: state, config, files: [file], urls: URLS };
  return { order, stores: new Stores(order) };
}

test("each key is found with its one host, and what cannot move is named", (t) => {
  const providers = {
    local: { baseUrl: "http://localhost:8000/v1", apiKey: "${LOCAL_KEY}" },
    ollama: { baseUrl: "http://localhost:11434", apiKey: "ollama-local" },
    vault: { baseUrl: "https://v.test", apiKey: { source: "exec", id: "x" } },
    one: { baseUrl: "https://1.test", apiKey: "sk-shared-1" },
    two: { baseUrl: "https://2.test", apiKey: "sk-shared-1" },
  };
  const channels = { discord: { accounts: { b: { token: "MTIz.abc.def1" } } }, slack: {} };
  const env = "\ufeffLOCAL_KEY='sk-local-1'\r\nexport OPENAI_API_KEY=sk-env-1\r\n";
  const { order, stores } = install(t, { models: { providers }, channels }, { ".env": env });
  const { moves, stays } = findKeys(order, stores);

  assert.deepEqual(Object.fromEntries(moves.map(({ key, url }) => [key, url])), {
    "sk-local-1": "http://localhost:8000",
    "MTIz.abc.def1": "https://d.test",
    "sk-env-1": "https://o.test",
    "sk-stored-1": "https://a.test",
  });
  assert.deepEqual(stays.map(({ what }) => what).sort(), [
    "channels.slack",
    "models.providers.ollama",
    "models.providers.one",
    "models.providers.vault",
    "the sign-in openai:me",
  ]);
});

test("a swap leaves no copy but those that it names, and the way back restores each byte", (t) => {
  const files = {
    ".env": "\ufeffA=sk-stored-1\r\nB=sk-other-2 # é\r\n",
    "openclaw.json.bak": "{key: 'sk-stored-1'}",
    "notes.txt": "sk-stored-1",
  };
  const { order, stores } = install(t, {}, files);
  const pair = ["sk-stored-1", "gatelatch-placeholder-a"];

  fs.chmodSync(`${order.state}/.env`, 0o640);
  put(order.state, { "agents/a/agent/openclaw-agent.sqlite": "no database, but long enough" });
  fs.symlinkSync(`${order.state}/notes.txt`, `${order.state}/agents/a/agent/auth.json`);
  assert.deepEqual(new Set(stores.swap([pair, ["sk-absent-1", "x"]], [])), new Set([pair[0]]));
  assert.deepEqual(stores.holding([pair[0]]), [`${order.state}/notes.txt`]);
  assert.equal(stores.profiles[0][1].key, pair[1]);
  stores.swap([pair.toReversed()], []);
  for (const name of Object.keys(files)) assert.equal(read(order.state, name), files[name]);
  assert.deepEqual(Object.fromEntries(stores.profiles), PROFILES);
  assert.equal(fs.statSync(`${order.state}/.env`).mode & 0o777, 0o640);
});
