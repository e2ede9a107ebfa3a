// A shell in the jail that does file operations, one after another, so that a tool call that
// stats, reads, writes and reads again costs one launch. It needs only sh and coreutils.

import { randomUUID } from "node:crypto";

import { ending, start } from "./launcher.js";

const IDLE_MS = 10_000;
const ANSWER_MS = 60_000;

/** Other processes of the agent share the jail, so even the clerk's answers are capped. */
export const READ_MAX = 64 << 20;

/** Statuses by which the script names an errno. */
export const ERRNOS = /** @type {Record<number, string>} */ ({
  40: "ENOENT",
  41: "EISDIR",
  42: "EEXIST",
  43: "ENOTDIR",
});

// A request is a line "MARK OPERATION SIZE", a line for each of two arguments, and SIZE bytes. The
// answer is the operation's output, then MARK, its status in three digits, and a newline.
const SCRIPT = String.raw`
present() { [ -e "$1" ] || exit 40; }
no_folder() { [ ! -d "$1" ] || exit 41; }
regular() { [ -f "$1" ] || [ ! -e "$1" ] || { echo "not a regular file"; exit 1; }; }
do_stat() { present "$1"; stat -L -c '%f %s %.3Y' -- "$1"; }
do_read() { present "$1"; no_folder "$1"; regular "$1"; head -c "$2" -- "$1"; }
do_mkdir() { mkdir -p -- "$1"; }
do_write() { no_folder "$1"; regular "$1"; mkdir -p -- "$(dirname -- "$1")" && cat >"$1"; }
do_create() { [ ! -e "$1" ] && [ ! -L "$1" ] || exit 42; set -C; do_write "$1"; }
do_remove() { [ -L "$1" ] || present "$1"; rm "$2" -- "$1"; }
do_rename() { mkdir -p -- "$(dirname -- "$2")" && mv -T -- "$1" "$2"; }
do_list() {
  present "$1"
  [ -d "$1" ] || exit 43
  ls -- "$1" >/dev/null || exit
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ -d "$entry" ]; then printf 'd%s\0' "$entry"
    elif [ -e "$entry" ] || [ -L "$entry" ]; then printf 'f%s\0' "$entry"
    fi
  done
}
while read -r mark operation size && IFS= read -r first && IFS= read -r second; do
  head -c "$size" | {
    ("do_$operation" "$first" "$second") 2>&1
    status=$?
    cat >/dev/null
    printf '%s%03d\n' "$mark" "$status"
  }
done`;

export const CLERK_COMMAND = ["/bin/sh", "-c", SCRIPT, "gatelatch-files"];

/** @typedef {{ status: number, output: Buffer }} Answer */

export class Clerk {
  #launch;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  /** @type {{ child: ReturnType<typeof start>, ended: ReturnType<typeof ending> } | undefined} */
  #shell;
  /** @type {NodeJS.Timeout | undefined} */
  #idle;

  /** @param {() => Promise<import("./launcher.js").Launch>} launch of CLERK_COMMAND */
  constructor(launch) {
    this.#launch = launch;
  }

  /**
   * @param {string} operation
   * @param {string} first
   * @param {string} [second]
   * @param {Buffer} [data]
   * @returns {Promise<Answer>}
   */
  ask(operation, first, second = "", data = Buffer.alloc(0)) {
    const answer = this.#queue.then(async () => {
      if (/[\n\0]/.test(first + second)) throw new Error("a path may not hold a newline or a NUL");
      clearTimeout(this.#idle);
      try {
        return await this.#exchange(`${operation} ${data.length}\n${first}\n${second}\n`, data);
      } finally {
        this.#idle = setTimeout(() => this.dismiss(), IDLE_MS).unref();
      }
    });
    this.#queue = answer.catch(() => {});
    return answer;
  }

  /** Lets the shell end, after what was asked of it. The next request gets fresh mounts. */
  dismiss() {
    this.#queue = this.#queue.then(() => {
      clearTimeout(this.#idle);
      this.#shell?.child.stdin.end();
      this.#shell = undefined;
    });
  }

  /**
   * @param {string} request
   * @param {Buffer} data
   * @returns {Promise<Answer>}
   */
  async #exchange(request, data) {
    if (!this.#shell) {
      const child = start(await this.#launch());
      this.#shell = { child, ended: ending(child) };
    }
    const { child, ended } = this.#shell;
    const mark = randomUUID();
    const stuck = setTimeout(() => child.kill("SIGKILL"), ANSWER_MS);

    child.stdin.write(`${mark} ${request}`);
    child.stdin.write(data);
    const answer = await readAnswer(child.stdout, mark);
    clearTimeout(stuck);
    if (answer) return answer;

    this.#shell = undefined;
    child.kill("SIGKILL");
    child.stdout.destroy();
    throw new Error(`The jail gave no answer. ${(await ended).stderr.trim()}`);
  }
}

/**
 * Nothing if the output ends first, or grows too long.
 * @param {import("node:stream").Readable} output
 * @param {string} mark
 * @returns {Promise<Answer | undefined>}
 */
async function readAnswer(output, mark) {
  const trailer = mark.length + "000\n".length;
  const chunks = [];
  let tail = "";
  let size = 0;

  if (output.destroyed) return undefined;
  for await (const chunk of output.iterator({ destroyOnReturn: false })) {
    chunks.push(chunk);
    size += chunk.length;
    tail = (tail + chunk.subarray(-trailer).toString("latin1")).slice(-trailer);
    if (tail.length === trailer && tail.startsWith(mark)) {
      const status = Number(tail.slice(mark.length));
      return { status, output: Buffer.concat(chunks, size - trailer) };
    }
    if (size > READ_MAX + 1 + trailer) break;
  }
  return undefined;
}
