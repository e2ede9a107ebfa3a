// The requests that turns have left behind, in a file, so that they outlast the gateway.

import fs from "node:fs";
import path from "node:path";

const MAX_OPEN = 32;
/** A job's session may never have another turn in which to read an outcome. */
const MAX_ENDED = 64;

/**
 * @typedef {{ state?: string, reason?: string, permission?: boolean, overdue?: boolean }} Outcome
 *
 * @typedef {object} Request
 * @property {import("../sessions.js").Asker} asker
 * @property {import("../sessions.js").Route} [route] of the chat in which it was asked for
 * @property {boolean} [inWokenTurn] one that an approval of the owner's earlier request woke
 * @property {number} since
 * @property {{ skill: string, files: Record<string, string | null>, grown?: boolean }} [draft]
 *   until it is made; it has grown if the model has yet to be told of its last file
 * @property {boolean} [isSkill] so the agent may be waiting to use it
 * @property {Outcome} [outcome]
 *
 * @typedef {{ requests: Map<string, Request>, file?: string }} Shared
 */

// The gateway loads a plugin more than once.
const SHARED = Symbol.for("gatelatch.requests");
const realm = /** @type {{ [SHARED]?: Shared }} */ (globalThis);
/** @type {Shared} */
const shared = (realm[SHARED] ??= { requests: new Map() });

/** By id. Call saveRequests after a change. */
export const { requests } = shared;

export const hasRoom = () => [...requests.values()].filter((one) => !one.outcome).length < MAX_OPEN;

/** A disk that refuses costs only what a restart would then forget. */
export function saveRequests() {
  const { file } = shared;
  const ended = [...requests].filter(([, { outcome }]) => outcome);

  for (const [id] of ended.slice(0, -MAX_ENDED)) requests.delete(id);
  if (!file) return;
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
    fs.writeFileSync(`${file}.new`, JSON.stringify([...requests]), { mode: 0o600 });
    fs.renameSync(`${file}.new`, file);
  } catch {
    // The next change tries again.
  }
}

/**
 * Adds those of the last gateway, the first time that it is called.
 * @param {string} stateDir
 */
export function loadRequests(stateDir) {
  const file = path.join(stateDir, "gatelatch", "requests.json");

  if (shared.file === file) return;
  shared.file = file;
  if (!fs.existsSync(file)) return;
  for (const [id, request] of JSON.parse(fs.readFileSync(file, "utf8"))) {
    if (request.asker) requests.set(id, request);
  }
}
