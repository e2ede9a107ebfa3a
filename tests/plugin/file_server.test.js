// The file server's client, with a shell in place of the jail.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { Bridge } from "../../plugin/jail/bridge.js";
import { FileServer } from "../../plugin/jail/file_server.js";
import { Launcher } from "../../plugin/jail/launcher.js";
import { scratch } from "./scratch.js";

const A = { filePath: "/a" };
const sh = (script) => ["/bin/sh", "-c", script];

function open(t, argv) {
  const jail = { key: "", launch: t.mock.fn(async () => ({ argv, env: {} })) };
  const server = new FileServer();

  t.after(() => server.stop());
  return { jail, bridge: new Bridge("/nowhere", () => undefined, (one) => server.ask(jail, one)) };
}

test("one server answers until its jail changes", async (t) => {
  const { bridge, jail } = open(t, ["/bin/bash", "-c",
    `while for _ in 1 2 3 4; do read -rd '' || exit; done; do printf '0 2\\nhi'; done`]);

  assert.equal(`${await bridge.readFile(A)} ${await bridge.readFile(A)}`, "hi hi");
  assert.equal(jail.launch.mock.callCount(), 1);
  jail.key = "another";
  await assert.rejects(bridge.readFile({ ...A, maxBytes: 1 }), /exceeds 1 bytes/);
  assert.equal(jail.launch.mock.callCount(), 2);
});

test("a NUL cannot start another request, and an answer cannot fill the gateway", async (t) => {
  await assert.rejects(open(t, sh("")).bridge.stat({ filePath: "a\0b" }), /NUL/);
  for (const script of ["echo 0 99999999999; exec yes", "exec yes"]) {
    await assert.rejects(open(t, sh(script)).bridge.readFile(A), /no answer/);
  }
});

test("a launcher that refuses, or is missing, says why each time", async (t) => {
  const refusing = open(t, sh("echo no daemon >&2; exit 125"));
  const missing = open(t, ["/nowhere/gatelatch-jail"]);

  await assert.rejects(refusing.bridge.stat(A), /no daemon/);
  await assert.rejects(refusing.bridge.stat(A), /no daemon/);
  await assert.rejects(missing.bridge.stat(A), /gatelatch-jail/);
});

const GATEWAY = {
  settings: { launcher: "/bin/echo", socket: "unused" }, stateDir: "/srv/claw",
  container: () => ({}),
};

test("the launcher is told where the gateway's config is, to keep its parts out of jails", async (t) => {
  const before = process.env;
  t.after(() => (process.env = before));
  process.env = { OPENCLAW_HOME: "/srv", OPENCLAW_CONFIG_PATH: "~/own.json5", API_KEY: "k" };
  const { env } = await new Launcher(GATEWAY, "main").run(["true"], {}, {});

  delete env.GATELATCH_JAIL_POLICY;
  delete env.OPENCLAW_CHILD_OOM_SCORE_ADJ;
  assert.deepEqual(env, {
    OPENCLAW_HOME: "/srv", OPENCLAW_STATE_DIR: "/srv/claw", OPENCLAW_CONFIG_PATH: "/srv/own.json5",
  });
});

test("no policy of the operator's lets the plugin's launches go unrecorded", async () => {
  const launcher = new Launcher(GATEWAY, "main");
  const { env } = await launcher.run(["true"], {}, {});

  assert.equal(JSON.parse(env.GATELATCH_JAIL_POLICY).unrecorded, false);
});

test("a holder that has ended is not joined, though its exit is not known yet", async (t) => {
  const program = `${scratch(t)}/launcher`;
  // It answers one question, and ends at the next.
  fs.writeFileSync(program, "#!/bin/sh\necho ready; read _; echo ready; read _", { mode: 0o755 });
  const launcher = new Launcher({ ...GATEWAY, settings: { launcher: program, socket: "-" } }, "a");
  t.after(() => launcher.stop());
  const first = await launcher.held();

  assert.equal(await launcher.held(), first);
  assert.notEqual(await launcher.held(), first);
});

test("a launcher that is missing holds no jail, and says why", async () => {
  const settings = { launcher: "/nowhere/gatelatch-jail", socket: "-" };

  await assert.rejects(new Launcher({ ...GATEWAY, settings }, "a").held(), /ENOENT/);
});
