// `git add` and `git commit` in the workspace's own repository, which no command may write.
//
// git.sh sends them here, and they run in a jail of their own, with no network and none of the
// agent's processes. There the index and the history are writable, and hooks and config are not.
// So the agent chooses only which of the workspace's files go in, and the message.

import fs from "node:fs";
import net from "node:net";
import { text } from "node:stream/consumers";

import { messageOf } from "../daemon.js";
import { guardScript, quoted } from "./git_guard.js";
import { ending, start } from "./launcher.js";
import { holds, lstat } from "./links.js";

export const BACKUP_SOCKET = "/run/gatelatch-git";

const REQUEST_MAX = 1 << 20;
const OUTPUT_MAX = 1 << 16;
const WAITING_MAX = 8;
const KEPT = "config config.* hooks info modules worktrees commondir gatelatch".split(" ");

/** Repositories within inherit these. A hook would run what the agent wrote, such as its tests. */
const SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "maintenance.auto=false"];

/** It works on a copy of the index, so that the operator's git never sees a gitlink in that. */
const SCRIPT = `
index=$TOP/.git/index
(set -C && : >"$index.lock") || exit 128
trap 'rm -f "$index.lock"' EXIT
trap 'exit 143' TERM
export GIT_INDEX_FILE=/dev/shm/index
guard() { (cd "$TOP" && sh -c ${quoted(guardScript(""))}); }
{ [ ! -e "$index" ] || cp -p "$index" "$GIT_INDEX_FILE"; } && guard || exit 128
git "$@"
status=$?
guard || exit 128
if [ -e "$GIT_INDEX_FILE" ]; then
  cp -p "$GIT_INDEX_FILE" "$index.lock" && mv "$index.lock" "$index" && trap - EXIT || exit 128
fi
exit $status`;

/**
 * Of git's own options only the author's name passes: `-c` can name a program.
 * @param {string} request
 */
export function readRequest(request) {
  const [, workdir, input, name, email, ...words] = request.split("\0");
  const settings = [`user.name=${name}`, `user.email=${email}`];

  while (["-C", "-c", "-P", "--no-pager"].includes(words[0])) {
    const option = words.shift();
    const value = option === "-C" || option === "-c" ? (words.shift() ?? "") : "";
    if (option === "-c" && /^user\.(name|email)=/.test(value)) settings.push(value);
  }
  if (words[0] !== "add" && words[0] !== "commit") throw new Error("only add and commit work");
  return { workdir, input, settings, words };
}

/**
 * The status, and then each line of output after the number of its stream.
 * @param {number} status
 * @param {string[]} streams
 */
function answer(status, ...streams) {
  const linesOf = (/** @type {string} */ all) => (all ? all.replace(/\n$/, "").split("\n") : []);
  const lines = streams.flatMap((all, n) => linesOf(all).map((line) => `${n + 1}${line}`));

  return [status, ...lines].join("\n");
}

export class Backup {
  #launcher;
  #mounts;
  #folder;
  #server;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {string} folder for the socket
   * @param {import("./launcher.js").Launcher} launcher
   * @param {() => { workspace: import("./workspace.js").Workspace, tmp: string }} mounts
   */
  constructor(folder, launcher, mounts) {
    this.socket = `${folder}/git.sock`;
    this.#launcher = launcher;
    this.#mounts = mounts;
    // The folder's path may be too long for a socket's address.
    this.#folder = fs.openSync(folder, "r");
    fs.rmSync(this.socket, { force: true });
    this.#server = net.createServer({ allowHalfOpen: true }, (client) => void this.#serve(client));
    this.#server.maxConnections = WAITING_MAX;
    this.#server.on("error", () => {}).listen(`/proc/self/fd/${this.#folder}/git.sock`).unref();
  }

  stop() {
    this.#server.close(() => fs.closeSync(this.#folder));
  }

  /** @param {net.Socket} client */
  async #serve(client) {
    let request = "";

    client.on("error", () => {});
    try {
      for await (const chunk of client.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
        request += chunk;
        if (request.length > REQUEST_MAX) throw new Error("the command is too long");
      }
      const turn = this.#queue.then(() => this.#run(readRequest(request)));
      this.#queue = turn.catch(() => {});
      client.write(await turn);
    } catch (error) {
      client.write(answer(128, "", `git: ${messageOf(error)}`));
    }
    client.destroySoon();
  }

  /** @param {ReturnType<typeof readRequest>} request */
  async #run({ workdir, input, settings, words }) {
    const { workspace, tmp } = this.#mounts();
    const { root, place } = workspace;

    if (!lstat(`${root}/.git`)?.isDirectory()) throw new Error(`${root}/.git is not a folder`);
    const mounts = {
      [place]: { ...workspace.mounts()[place], except: ["*"] },
      [`${place}/.git`]: { source: `${root}/.git`, mode: "guarded", except: KEPT },
      // For a message in a file. Around the workspace, it would let the agent swap that.
      ...(!holds("/tmp", place) && { "/tmp": { source: tmp, mode: "ro" } }),
    };
    const config = [...settings, ...SETTINGS].flatMap((setting, n) => {
      const [key, value] = setting.split(/=(.*)/s);
      return [
        [`GIT_CONFIG_KEY_${n}`, key],
        [`GIT_CONFIG_VALUE_${n}`, value],
      ];
    });
    const environment = {
      ...Object.fromEntries(config),
      GIT_CONFIG_COUNT: String(config.length / 2),
      // Whatever the working folder: a repository within has the agent's config.
      GIT_DIR: `${place}/.git`,
      GIT_WORK_TREE: place,
      TOP: place,
      GIT_EDITOR: "true",
      LANG: "C.UTF-8",
    };
    const child = start(
      this.#launcher.alone(["/bin/sh", "-c", SCRIPT, "git", ...words], {
        filesystem: { mounts },
        network: { mode: "none" },
        resources: { memoryMb: 4096, processes: 256 },
        process: { workdir, environment },
      }),
    );

    child.stdin.end(input && `${input}\n`);
    const [output, { code, stderr }] = await Promise.all([text(child.stdout), ending(child)]);
    return answer(code, output.slice(-OUTPUT_MAX), stderr);
  }
}
