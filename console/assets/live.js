// The queue of requests, kept up to date by one stream for the whole page.
import { call, items } from "./api.js";

/** @typedef {import("./pages/request.js").Summary} Summary */

const RETRY_MS = 2000;
// A browser has six connections for a site, which tabs in the background must not use up.
const BACKGROUND_MS = 5000;
export const PAGE = 20;

/** @type {Map<string, Summary>} */
export const requests = new Map();
/** Fires "change". */
export const queue = new EventTarget();

/** @param {Summary} request */
export const isOpen = ({ state }) => ["pending", "approved", "sending"].includes(state);
export const pending = () => [...requests.values()].filter(({ state }) => state === "pending");

let announcing = false;

function announce() {
  if (announcing) return;
  announcing = true;
  setTimeout(() => {
    announcing = false;
    queue.dispatchEvent(new Event("change"));
  });
}

/** @param {Summary} request */
function learn(request) {
  requests.set(request.id, request);
  announce();
}

/** The id before which the daemon has further requests. @type {string | undefined} */
let before;
export const hasEarlier = () => before !== undefined;

/** @param {{limit: number, before?: string}} params @param {AbortSignal} signal */
async function page(params, signal) {
  /** @type {Summary[]} */
  const listed = [];
  ({ before } = await call("approvals.list", params, { signal, onItem: (item) => listed.push(item) }));
  return listed;
}

/** @param {number} limit @param {AbortSignal} signal */
export async function loadEarlier(limit, signal) {
  (await page({ limit, before }, signal)).filter(({ id }) => !requests.has(id)).forEach(learn);
  announce();
}

/** What the stream has told since it opened is newer than the list. @param {AbortSignal} signal */
function stream(signal) {
  const told = new Set();
  return new Promise((resolve, reject) => {
    const onOpen = () => page({ limit: PAGE }, signal).then((latest) => {
      // One that seems open may have ended while nobody listened, and be on no recent page.
      for (const request of requests.values()) if (isOpen(request) && !told.has(request.id)) requests.delete(request.id);
      latest.filter(({ id }) => !told.has(id)).forEach(learn);
      announce();
    }, reject);
    const onItem = (/** @type {Summary} */ request) => {
      told.add(request.id);
      learn(request);
    };
    call("approvals.watch", {}, { signal, onOpen, onItem }).then(resolve, reject);
  });
}

/** @param {AbortSignal} signal */
async function glance(signal) {
  const open = await items("approvals.list", {}, signal);
  for (const request of requests.values()) if (isOpen(request)) requests.delete(request.id);
  open.forEach(learn);
  announce();
}

/** Follows the queue until signal fires. @param {AbortSignal} signal */
export async function follow(signal) {
  requests.clear();
  while (!signal.aborted) {
    const round = new AbortController();
    const options = { signal: round.signal };
    const over = new Promise((resolve) => {
      document.addEventListener("visibilitychange", resolve, options);
      signal.addEventListener("abort", resolve, options);
    });
    const pause = document.hidden ? BACKGROUND_MS : RETRY_MS;
    const work = (document.hidden ? glance : stream)(round.signal).catch(() => {})
      .then(() => new Promise((resolve) => setTimeout(resolve, pause)));
    await Promise.race([over, work]);
    round.abort();
  }
}
