// The daemon's API. The session's secret goes in a header, so no other page can make a browser send it.

/**
 * @typedef {object} Session
 * @property {string} user
 * @property {string} gateway
 * @property {{admin: boolean, approve: boolean, audit: boolean}} rights
 * @property {string} [passkey] The fingerprint of the passkey that signed in.
 */

/**
 * What a page gets. Its signal fires when the page is left.
 * @typedef {{session: Session, id: string, query: URLSearchParams, signal: AbortSignal}} View
 */

/** @typedef {{signal?: AbortSignal, onOpen?: () => void, onItem?: (item: any) => void}} Options */

export const SECRET = "gatelatch.session";
/** For what costs the daemon some work. */
export const SLOW_POLL_MS = 5000;
const MAX_PAUSE_MS = 30e3;

/** Adding a key takes this too. It is never stored, so a stolen session lacks it. */
let keySecret = "";

export class Failure extends Error {
  /** @param {string} reason @param {string} message */
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

/** @param {unknown} error @param {string} reason */
export const failedWith = (error, reason) => error instanceof Failure && error.reason === reason;

/** Fires "ended" when the daemon no longer knows the session. */
export const sessionEvents = new EventTarget();

/** @param {Response} response */
async function* lines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; (piece = await reader?.read()) && !piece.done;) {
    const parts = piece.value.split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop() ?? "";
    yield* parts;
  }
}

/** @param {string} path @param {object} body @param {string | null} secret @param {Options} options */
async function exchange(path, body, secret, { signal, onOpen, onItem }) {
  const headers = { "content-type": "application/json", ...(secret && { authorization: `Bearer ${secret}` }) };
  let last;
  try {
    const response = await fetch(`/api/${path}`, { method: "POST", headers, body: JSON.stringify(body), signal, credentials: "omit" });
    if (response.ok) onOpen?.();
    for await (const line of lines(response)) {
      const message = JSON.parse(line);
      if ("item" in message) onItem?.(message.item);
      else last = message;
    }
  } catch {
    signal?.throwIfAborted();
  }
  return last ?? { error: { reason: "daemon_unavailable", message: "gatelatch did not answer; check that it is running" } };
}

/** @param {string} path @param {object} [body] @param {Options} [options] @returns {Promise<any>} */
export async function post(path, body = {}, options = {}) {
  const secret = localStorage.getItem(SECRET);
  const { ok, result, error } = await exchange(path, body, secret, options);
  if (ok) return result;
  if (error.reason === "signed_out" && path !== "sign-in" && secret === localStorage.getItem(SECRET)) {
    localStorage.removeItem(SECRET);
    sessionEvents.dispatchEvent(new Event("ended"));
  }
  throw new Failure(error.reason, error.message);
}

/** An op of the control API. @param {string} op @param {object} [params] @param {Options} [options] */
export function call(op, params = {}, options = {}) {
  return post("call", { op, params }, options);
}

export const mayAddKey = () => keySecret !== "";

/** An op that may add a key. @param {string} op @param {object} params */
export const callForKey = (op, params) => post("call", { op, params, keySecret });

/** An op's items. @param {string} op @param {object} params @param {AbortSignal} signal */
export async function items(op, params, signal) {
  /** @type {any[]} */
  const all = [];
  await call(op, params, { signal, onItem: (item) => all.push(item) });
  return all;
}

/** @param {object} credentials A link's code, or a passkey's assertion. @returns {Promise<Session>} */
export async function signIn(credentials) {
  const { secret, keySecret: second, ...session } = await post("sign-in", credentials);
  keySecret = second;
  localStorage.setItem(SECRET, secret);
  return session;
}

/**
 * Draws what load gives: now, whenever it has changed, and when the returned function is called.
 * @template T
 * @param {AbortSignal} signal
 * @param {() => Promise<T>} load
 * @param {(data: T) => void} draw
 * @param {number} [pauseMs] The least between two loads. A slow one waits ten times as long as it took.
 */
export async function poll(signal, load, draw, pauseMs = 2000) {
  let took = 0;
  let drawn = "";
  let asked = 0;
  async function refresh() {
    const turn = ++asked;
    const began = performance.now();
    const data = await load();
    took = performance.now() - began;
    const text = JSON.stringify(data);
    if (turn !== asked || text === drawn) return;
    drawn = text;
    draw(data);
  }
  await refresh();
  signal.throwIfAborted();
  (async () => {
    while (!signal.aborted) {
      await new Promise((resolve) => setTimeout(resolve, Math.max(pauseMs, Math.min(10 * took, MAX_PAUSE_MS))));
      // The frame's banner reports a daemon that does not answer.
      if (!signal.aborted && !document.hidden) await refresh().catch(() => {});
    }
  })();
  return refresh;
}
