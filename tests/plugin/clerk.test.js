// The clerk's protocol, with a plain shell in place of the jail.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import test from "node:test";

import { Bridge } from "../../plugin/jail/bridge.js";
import { CLERK_COMMAND, Clerk } from "../../plugin/jail/clerk.js";
import { Launcher } from "../../plugin/jail/launcher.js";
import { read, scratch } from "./scratch.js";

function open(t, files, argv = CLERK_COMMAND) {
  const folder = scratch(t, files);
  const launch = t.mock.fn(async () => ({ argv, env: { PATH: "/usr/bin:/bin" } }));
  const clerk = new Clerk(launch);

  t.after(() => clerk.dismiss());
  const at = (name, more) => ({ filePath: `${folder}/${name}`, ...more });
  return { folder, launch, at, bridge: new Bridge("/nowhere", undefined, clerk) };
}

test("any bytes and any name survive, all in one launch", async (t) => {
  const { bridge, at, launch } = open(t);
  const name = "new/ -rf $(x) `y` 'é\\ *";
  const data = randomBytes(3 << 20);

  await bridge.writeFile(at(name, { data }));
  assert.ok(data.equals(await bridge.readFile(at(name))));
  assert.equal((await bridge.stat(at(name))).size, data.length);
  assert.deepEqual(await bridge.readDirectory(at("new")), [
    { name: name.slice(4), isDirectory: false },
  ]);
  assert.equal(launch.mock.callCount(), 1);
});

test("the data of a failed write is never read as a request", async (t) => {
  const { bridge, at, folder } = open(t, { "folder/keep": "kept" });
  const data = `mark remove 0\n${folder}/folder/keep\n-f\n`;

  await assert.rejects(bridge.writeFile(at("folder", { data })), { code: "EISDIR" });
  await assert.rejects(bridge.readFile(at("a\nb")), /newline/);
  assert.equal(String(await bridge.readFile(at("folder/keep"))), "kept");
});

test("failures have the codes that OpenClaw's tools look for", async (t) => {
  const { bridge, at, folder } = open(t, { a: "12345" });
  execFileSync("mkfifo", [`${folder}/pipe`]);

  assert.equal(await bridge.stat(at("none")), null);
  await assert.rejects(bridge.readFile(at("none")), { code: "ENOENT" });
  await assert.rejects(bridge.remove(at("none", { force: false })), { code: "ENOENT" });
  await assert.rejects(bridge.readFile(at("a", { maxBytes: 4 })), /exceeds 4 bytes/);
  await assert.rejects(bridge.readFile(at("pipe")), /not a regular file/);
  assert.equal(await bridge.createFileExclusive(at("a", { data: "" })), "exists");
  assert.equal(await bridge.createFileExclusive(at("b", { data: "new" })), "created");
  await bridge.rename({ from: `${folder}/b`, to: `${folder}/c/d` });
  assert.deepEqual([read(folder, "a"), read(folder, "c/d")], ["12345", "new"]);
});

test("a launcher that refuses, or is missing, says why each time", async (t) => {
  const refusing = open(t, {}, ["/bin/sh", "-c", "echo no daemon >&2; exit 125"]);
  const missing = open(t, {}, ["/nowhere/gatelatch-jail"]);

  await assert.rejects(refusing.bridge.stat(refusing.at("a")), /no daemon/);
  await assert.rejects(refusing.bridge.stat(refusing.at("a")), /no daemon/);
  await assert.rejects(missing.bridge.stat(missing.at("a")), /gatelatch-jail/);
});

const GATEWAY = { settings: { launcher: "/bin/echo", socket: "unused" }, stateDir: "/srv/claw" };

test("the launcher is told where the gateway's config is, to keep its parts out of jails", async (t) => {
  const before = process.env;
  t.after(() => (process.env = before));
  process.env = { OPENCLAW_HOME: "/srv", OPENCLAW_CONFIG_PATH: "~/own.json5", API_KEY: "k" };
  const { env } = await new Launcher(GATEWAY, "main").run(["true"], {}, {});

  delete env.GATELATCH_JAIL_POLICY;
  assert.deepEqual(env, {
    OPENCLAW_HOME: "/srv", OPENCLAW_STATE_DIR: "/srv/claw", OPENCLAW_CONFIG_PATH: "/srv/own.json5",
  });
});

test("no policy of the operator's lets the plugin's launches go unrecorded", async () => {
  const launcher = new Launcher(GATEWAY, "main");
  const { env } = await launcher.run(["true"], {}, {});

  assert.equal(JSON.parse(env.GATELATCH_JAIL_POLICY).unrecorded, false);
});
