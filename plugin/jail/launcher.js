// Command lines for gatelatch-jail, and the shared jail that one agent's commands join.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { createInterface } from "node:readline";

import { containerLimits } from "./limits.js";
import { whereabouts } from "./loaded.js";

/** The policy holds the model's environment, so it travels as data, and outside `ps`. */
const POLICY_VARIABLE = "GATELATCH_JAIL_POLICY";
const OOM_VARIABLE = "OPENCLAW_CHILD_OOM_SCORE_ADJ";

/** @typedef {{ argv: string[], env: Record<string, string> }} Launch */

/**
 * @param {Launch} launch
 * @param {AbortSignal} [signal]
 */
export function start({ argv, env }, signal) {
  const child = spawn(argv[0], argv.slice(1), { env, cwd: "/", signal });

  // A launcher that refuses never reads; its exit says why.
  child.stdin.on("error", () => {});
  return child;
}

/**
 * Once the child has ended: its status, and what it wrote to stderr.
 * @param {import("node:child_process").ChildProcessWithoutNullStreams} child
 * @returns {Promise<{ code: number, stderr: string }>}
 */
export function ending(child) {
  let stderr = "";

  child.stderr.setEncoding("utf8").on("data", (text) => (stderr = (stderr + text).slice(-4096)));
  return new Promise((resolve) => {
    child.on("error", (error) => resolve({ code: 125, stderr: error.message }));
    child.on("close", (code) => resolve({ code: code ?? 125, stderr }));
  });
}

export class Launcher {
  #gateway;
  #agent;
  /** @type {HeldJail | undefined} */
  #shared;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {import("../gateway.js").Gateway} gateway
   * @param {string | undefined} agent
   */
  constructor(gateway, agent) {
    this.#gateway = gateway;
    this.#agent = agent;
  }

  /**
   * @param {string[]} command
   * @param {object} policy laid over the operator's
   * @param {Record<string, string | undefined>} labels for the launch's record
   * @returns {Promise<Launch>}
   */
  async run(command, policy, labels) {
    const { argv, env } = this.#launch(["run", "--join", await this.held()], policy, labels);
    return { argv: [...argv, "--", ...command], env };
  }

  /**
   * A file server in the shared jail.
   * @param {object} policy
   * @param {Record<string, string | undefined>} labels
   * @returns {Promise<Launch>}
   */
  async serveFiles(policy, labels) {
    return this.#launch(["run", "--join", await this.held(), "--files"], policy, labels);
  }

  /**
   * A command in a jail of its own, which has nothing of the operator's policy.
   * @param {string[]} command
   * @param {object} policy
   * @returns {Launch}
   */
  alone(command, policy) {
    const { argv, env } = this.#launch(["run"], policy, {}, []);
    return { argv: [...argv, "--", ...command], env };
  }

  /** Differs when the operator's policy does. */
  get policyState() {
    const { policy = "agent" } = this.#gateway.settings;
    return `${policy} ${fs.statSync(policy, { throwIfNoEntry: false })?.ctimeMs}`;
  }

  /** The name of the shared jail, which is started or brought up to date if need be. */
  held() {
    const name = this.#queue.then(() => this.#hold());

    this.#queue = name.catch(() => {});
    return name;
  }

  /** Ends all that the agent left running. */
  stop() {
    this.#shared?.end();
  }

  /**
   * @param {string[]} verb
   * @param {object} policy
   * @param {Record<string, string | undefined>} labels
   */
  #launch(verb, policy, labels, base = ["--policy", this.#gateway.settings.policy ?? "agent"]) {
    const { launcher, socket } = this.#gateway.settings;
    const flags = Object.entries({ ...labels, agent: this.#agent }).flatMap(([key, value]) =>
      value ? ["--label", `${key}=${value}`] : [],
    );
    const limits = containerLimits(this.#gateway.container(this.#agent));
    const policies = [...base, "--policy-env", POLICY_VARIABLE];
    return {
      argv: [launcher, ...verb, "--socket", socket, ...policies, ...flags],
      env: {
        ...whereabouts(this.#gateway.stateDir),
        // OpenClaw looks for this here. A jailed one cannot set that score, and would say so.
        [OOM_VARIABLE]: process.env[OOM_VARIABLE] ?? "1",
        [POLICY_VARIABLE]: JSON.stringify({ ...limits, ...policy, unrecorded: false }),
      },
    };
  }

  async #hold() {
    const launch = this.#launch(["hold", "--follow"], {}, {});

    if (this.#shared?.isOf(launch) && (await this.#shared.follow())) return this.#shared.name;
    this.stop();
    const jail = (this.#shared = new HeldJail(launch));

    await jail.started();
    return jail.name;
  }
}

/** It lasts until its stdin closes, so also no longer than the gateway. */
class HeldJail {
  name = `agent-${randomBytes(8).toString("hex")}`;
  #launch;
  #child;
  #lines;
  #ended;

  /** @param {Launch} launch of `jail hold`, without the name */
  constructor(launch) {
    const [program, verb, ...flags] = launch.argv;

    this.#launch = JSON.stringify(launch);
    this.#child = start({ argv: [program, verb, this.name, ...flags], env: launch.env });

    const reader = createInterface(this.#child.stdout);

    this.#lines = reader[Symbol.asyncIterator]();
    this.#ended = ending(this.#child).finally(() => reader.close());
  }

  async started() {
    if (await this.#answers()) return;
    const { stderr } = await this.#ended;
    throw new Error(`gatelatch: denied. The jail did not start. ${stderr.trim()}`);
  }

  /** @param {Launch} launch */
  isOf(launch) {
    return this.#launch === JSON.stringify(launch);
  }

  /**
   * Whether it still runs, with the policy as it is now. If it cannot take that, the next command
   * says why. The holder is asked each time, since the news of its end may still be on its way.
   */
  async follow() {
    if (this.#child.stdin.writableEnded) return false;
    this.#child.stdin.write("\n");
    return this.#answers();
  }

  end() {
    this.#child.stdin.end();
  }

  /** False if it ends first. */
  async #answers() {
    return !(await this.#lines.next()).done;
  }
}
