// The client of `gatelatch-jail run --files`, which stays in the jail and does file operations one
// after another, so that a file tool costs no launch.

import { getSystemErrorMap } from "node:util";

import { ending, start } from "./launcher.js";

const IDLE_MS = 60_000;
const ANSWER_MS = 60_000;
const HEAD_MAX = 32;

/** Other processes of the agent share the jail, so even the server's answers are capped. */
export const READ_MAX = 64 << 20;

/**
 * @typedef {object} Request
 * @property {string} operation
 * @property {string} path
 * @property {string} [argument]
 * @property {Buffer} [data]
 *
 * @typedef {object} Jail what the server must run in
 * @property {string} key differs when the jail does
 * @property {() => Promise<import("./launcher.js").Launch>} launch
 *
 * @typedef {ReturnType<typeof start>} Child
 * @typedef {{ errno: number, output: Buffer }} Answer
 */

export class FileServer {
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  /** @type {{ key: string, child: Child, ended: ReturnType<typeof ending> } | undefined} */
  #running;
  /** @type {NodeJS.Timeout | undefined} */
  #idle;

  /**
   * Fails as node:fs would, with the errno's name in `code`.
   * @param {Jail} jail
   * @param {Request} request
   * @returns {Promise<Buffer>}
   */
  async ask(jail, request) {
    const { operation, path, argument = "" } = request;
    if ((path + argument).includes("\0")) throw new Error("a path may not hold a NUL");

    const turn = this.#queue.then(() => this.#exchange(jail, request));
    this.#queue = turn.catch(() => {});
    const { errno, output } = await turn;
    if (errno === 0) return output;

    const [code, text] = getSystemErrorMap().get(-errno) ?? ["EIO", `error ${errno}`];
    const cause = code === "ENXIO" ? "not a regular file" : text;
    throw Object.assign(new Error(`${code}: ${cause}, ${operation} ${path}`), { code });
  }

  stop() {
    clearTimeout(this.#idle);
    this.#running?.child.stdin.end();
    this.#running = undefined;
  }

  /** @param {Jail} jail */
  async #serverIn({ key, launch }) {
    if (this.#running?.key !== key || this.#running.child.stdout.readableEnded) {
      this.stop();
      const child = start(await launch());
      const running = (this.#running = { key, child, ended: ending(child) });

      child.once("exit", () => this.#running === running && this.stop());
    }
    clearTimeout(this.#idle);
    return this.#running;
  }

  /**
   * @param {Jail} jail
   * @param {Request} request
   */
  async #exchange(jail, { operation, path, argument = "", data = Buffer.alloc(0) }) {
    const { child, ended } = await this.#serverIn(jail);
    const stuck = setTimeout(() => child.kill("SIGKILL"), ANSWER_MS);

    child.stdin.write(`${operation}\0${path}\0${argument}\0${data.length}\0`);
    if (data.length > 0) child.stdin.write(data);
    const answer = await readAnswer(child.stdout);
    clearTimeout(stuck);
    if (answer) {
      this.#idle = setTimeout(() => this.stop(), IDLE_MS).unref();
      return answer;
    }
    this.stop();
    child.kill("SIGKILL");
    child.stdout.destroy();
    throw new Error(`The jail gave no answer. ${(await ended).stderr.trim()}`);
  }
}

/**
 * Nothing if the output ends first, or is not an answer.
 * @param {import("node:stream").Readable} output
 * @returns {Promise<Answer | undefined>}
 */
async function readAnswer(output) {
  const chunks = [];
  let size = 0;
  let head;

  if (output.destroyed) return undefined;
  for await (const chunk of output.iterator({ destroyOnReturn: false })) {
    chunks.push(chunk);
    size += chunk.length;
    head ??= /^(\d+) (\d+)\n/.exec(Buffer.concat(chunks, HEAD_MAX).toString("latin1"));
    if (head ? Number(head[2]) > READ_MAX + 1 : size > HEAD_MAX) break;
    if (head && size >= head[0].length + Number(head[2])) {
      return { errno: Number(head[1]), output: Buffer.concat(chunks).subarray(head[0].length) };
    }
  }
  return undefined;
}
