// The client of the daemon's agent socket: a line of JSON out, and lines of JSON back.

import fs from "node:fs";
import net from "node:net";
import path from "node:path";

const RETRY_MS = 250;
const ADDRESS_MAX = 107;
const O_PATH = 0o10000000;

/** Longer than the policy lets a held call wait. */
export const CALL_TIMEOUT_MS = 6 * 60_000;

/**
 * @typedef {object} Ruling
 * @property {"allowed" | "denied" | "pending" | "done" | "failed" | "gather"} status
 * @property {string} [message]
 * @property {string} [approval]
 * @property {boolean} [approved] though it is pending
 * @property {unknown} [result]
 * @property {boolean} [lockdown] the answer to lockdown.get
 *
 * @typedef {{ attached?: boolean, id: number, method: string, params: OpenClaw.Params }} Item
 * @typedef {{ reason: string, message: string }} Failure
 * @typedef {{ item?: Item, ok?: boolean, result: Ruling, error?: Failure }} Reply
 */

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * A path too long for a socket's address is reached through its folder's descriptor.
 * @param {string} file
 */
function connect(file) {
  if (Buffer.byteLength(file) <= ADDRESS_MAX) return net.connect(file);
  const folder = fs.openSync(path.dirname(file), O_PATH);
  const socket = net.connect(`/proc/self/fd/${folder}/${path.basename(file)}`);
  return socket.once("close", () => fs.closeSync(folder));
}

/**
 * The result of the call that was sent on it. Not by an async iterator, which costs a millisecond.
 * @param {net.Socket} socket
 * @param {(item: Item) => void} [onItem]
 * @returns {Promise<Ruling>}
 */
function resultOn(socket, onItem) {
  let rest = "";

  return new Promise((resolve, reject) => {
    socket.on("error", reject).on("end", () => reject(new Error("it closed the connection")));
    socket.setEncoding("utf8").on("data", (/** @type {string} */ chunk) => {
      const lines = chunk.split("\n");

      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      try {
        for (const line of lines) {
          const reply = /** @type {Reply} */ (JSON.parse(line));

          if (reply.item) onItem?.(reply.item);
          else if (reply.ok === true) resolve(reply.result);
          else reject(new Error(reply.error?.message, { cause: reply.error?.reason }));
        }
      } catch (error) {
        reject(error);
      }
    });
  });
}

export class Daemon {
  #socket;

  /** @param {string} socket */
  constructor(socket) {
    this.#socket = socket;
  }

  /**
   * One call, on a connection of its own, since a held call keeps its connection busy.
   * @param {string} op
   * @param {object} params
   * @param {{ signal?: AbortSignal, onItem?: (item: Item) => void }} [options]
   */
  async call(op, params, { signal, onItem } = {}) {
    const socket = connect(this.#socket);
    const hangUp = () => socket.destroy(new Error("the call was given up"));

    signal?.addEventListener("abort", hangUp);
    if (signal?.aborted) hangUp();
    if (onItem) socket.unref();
    else socket.setTimeout(CALL_TIMEOUT_MS, hangUp);
    try {
      socket.write(`${JSON.stringify({ op, params })}\n`);
      return await resultOn(socket, onItem);
    } finally {
      signal?.removeEventListener("abort", hangUp);
      socket.destroy();
    }
  }

  /**
   * A call whose failure is a denial.
   * @param {string} op
   * @param {object} params
   * @param {AbortSignal} [signal]
   * @returns {Promise<Ruling>}
   */
  async ask(op, params, signal) {
    try {
      return await this.call(op, params, { signal });
    } catch (error) {
      return {
        status: "denied",
        message:
          `No tool runs without the daemon's answer, and it gave none (${messageOf(error)}). ` +
          "If it is down, the operator can start it with `gatelatch serve`.",
      };
    }
  }

  /**
   * Stays connected, again after each loss, and answers the daemon's calls with serve.
   * @param {(method: string, params: OpenClaw.Params) => object} serve
   * @param {OpenClaw.Api["logger"]} logger
   * @returns {() => void} what detaches
   */
  attach(serve, logger) {
    const ended = new AbortController();
    let complaint = "";

    const onItem = (/** @type {Item} */ item) => {
      if (!item.attached) return void this.#answer(item, serve);
      complaint = "";
      logger.info("gatelatch: attached to the daemon");
    };
    const stay = async () => {
      const why = await this.call("agent.attach", {}, { signal: ended.signal, onItem }).then(
        () => "it let go",
        messageOf,
      );
      if (ended.signal.aborted) return;
      if (!complaint) logger.warn(`gatelatch: no daemon at ${this.#socket}: ${why}`);
      complaint = why;
      setTimeout(stay, RETRY_MS).unref();
    };
    void stay();
    return () => ended.abort();
  }

  /**
   * @param {Item} item
   * @param {(method: string, params: OpenClaw.Params) => object} serve
   */
  async #answer({ id, method, params }, serve) {
    let answer;
    try {
      answer = { ok: true, body: await serve(method, params) };
    } catch (error) {
      answer = { ok: false, body: { code: "INVALID_REQUEST", message: messageOf(error) } };
    }
    void this.ask("agent.answer", { id, ...answer });
  }
}

/**
 * What the model is told of a ruling that did not simply let its call run.
 * @param {Ruling} ruling
 * @param {string} whenApproved what happens next, if it is pending
 */
export function explain({ status, message, approval, approved, result }, whenApproved) {
  switch (status) {
    case "pending":
      if (approved) {
        return (
          `gatelatch: pending. It is approved and under way: request ${approval} has not ended ` +
          "yet, and you will be told how it does. Do not repeat it now."
        );
      }
      return (
        `gatelatch: pending. Nothing has happened yet: request ${approval} waits for an operator ` +
        `(gatelatch approvals show ${approval}). ${whenApproved} Tell the user.`
      );
    case "done":
      return `gatelatch: done. The call succeeded, so do not repeat it: ${JSON.stringify(result)}`;
    case "failed":
      return `gatelatch: failed. ${message}`;
    default:
      return `gatelatch: denied. ${message}`;
  }
}

export const APPLIES_ITSELF = "Once approved it is applied for you, so do not repeat it.";
