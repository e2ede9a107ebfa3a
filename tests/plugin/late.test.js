import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { setImmediate as settle } from "node:timers/promises";

import { explain } from "../../plugin/daemon.js";
import { drafted, gather, noteGathered } from "../../plugin/gate/drafts.js";
import { markParams } from "../../plugin/gate/incomplete.js";
import { advance, followThrough, noteCaller, noteRead, noteResult } from "../../plugin/gate/late.js";
import { recipientOf } from "../../plugin/gate/recipient.js";
import { requests } from "../../plugin/gate/requests.js";
import { endRun, noteCall, noteRoute, noteRun } from "../../plugin/sessions.js";
import { scratch } from "./scratch.js";

const pending = (approval) => explain({ status: "pending", approval }, "");

function serve(t, call, stateDir = scratch(t, {})) {
  const told = [];
  const said = [];
  const gateway = { stateDir, tell: (...all) => told.push(all), say: (...all) => said.push(all) };

  requests.clear();
  t.after(followThrough({ gateway, daemon: { call } }));
  return { told, said, stateDir };
}

function begin(session, turn = "owner") {
  noteRun({ sessionKey: session, runId: "r" });
  return { agent: "main", session, run: "r", turn };
}

async function end({ session }) {
  endRun({ sessionKey: session, runId: "r" });
  advance();
  await settle();
}

test("only the owner's turn is woken, after it has ended, and in the sender's chat", async (t) => {
  for (const [turn, channel, wakes, route, plain] of [
    ["owner", "telegram", true, "chat 1"], ["owner", "webchat", true],
    ["stranger", "telegram", false, undefined, "chat 1"], ["stranger", "webchat", false],
  ]) {
    const { told, said } = serve(t, async () => ({ state: "applied", permission: true }));
    const asker = begin(`${turn}:${channel}`, turn);

    for (const id of "12") {
      noteRoute(asker.session, { OriginatingChannel: channel, OriginatingTo: `chat ${id}`, SenderId: id });
    }
    noteCaller(asker, { channel, senderId: "1" });
    noteResult(asker.session, "a.example:443 needs a person's approval: request abcd-efgh. Try");
    await settle();
    assert.deepEqual(told, []);
    await end(asker);
    assert.match(told[0][2], /abcd-efgh.*make the same call again/);
    assert.deepEqual([told[0][3], told[0][4]?.to, said[0]?.[0].to], [wakes, route, plain]);
  }
});

test("a turn that an approval woke asks on behalf of the same chat", async (t) => {
  for (const [state, trigger, turn, wakes, plain] of [
    ["applied", "heartbeat", "scheduled", true], ["expired", "heartbeat", "scheduled", false],
    ["applied", "cron", "scheduled", false], ["applied", "heartbeat", "stranger", false, "chat"],
  ]) {
    const { told, said } = serve(t, async () => ({ state, permission: true }));
    const asker = begin(`${state} ${trigger} ${turn}`);
    const sessionKey = asker.session;

    noteRoute(sessionKey, { OriginatingChannel: "telegram", OriginatingTo: "chat", SenderId: "1" });
    noteCaller(asker, { channel: "telegram", senderId: "1" });
    noteResult(sessionKey, pending("aaaa-0001"));
    await end(asker);
    noteRead({ sessionKey, runId: "woken", trigger });
    noteCaller({ ...asker, run: "woken", turn });
    noteResult(sessionKey, pending("aaaa-0002"));
    await settle();
    assert.deepEqual([told[1][3], told[1][4]?.to, said[0]?.[0].to],
      [wakes, wakes ? "chat" : undefined, plain]);
  }
});

test("a draft that the daemon cannot read ends, and the model is told why", async (t) => {
  const { told } = serve(t, () => Promise.reject(new Error("too long", { cause: "bad_request" })));
  const asker = begin("unreadable");

  gather(asker, "aaaa-0001", "skills/a/SKILL.md", "a");
  await end(asker);
  assert.match(told[0][2], /aaaa-0001.*failed: too long/);
});

test("nothing is told of a request that is made up, or that the turn has collected", async (t) => {
  for (const outcome of [{}, { state: "applied" }]) {
    const { told } = serve(t, async () => outcome);
    const asker = begin(`collects ${outcome.state}`);

    noteCaller(asker);
    noteResult(asker.session, pending("1111-2222"));
    await settle();
    if (outcome.state) noteCaller(asker, {}, "1111-2222");
    await end(asker);
    assert.deepEqual(told, []);
  }
});

test("an outcome outlasts the gateway until a turn has read it", async (t) => {
  const restart = async ({ stateDir }) => {
    const copy = scratch(t, {});
    fs.cpSync(stateDir, copy, { recursive: true });
    const next = serve(t, async () => ({ state: "expired" }), copy);
    await settle();
    return next;
  };
  const first = serve(t, () => new Promise(() => {}));
  const asker = begin("restarts");

  noteCaller(asker);
  noteResult("restarts", explain({ status: "pending", approval: "3333-4444", approved: true }));
  await end(asker);
  const third = await restart(await restart(first));
  assert.match(third.told[0][2], /3333-4444.*expired/);
  noteRead({ sessionKey: "restarts" });
  assert.deepEqual((await restart(third)).told, []);
});

test("a refusal to be told ends nothing", async (t) => {
  const warned = [];
  const logger = { warn: (text) => warned.push(text) };

  requests.set("5555-6666", { asker: { session: "gone", run: "r" }, outcome: { state: "denied" } });
  t.after(followThrough({ gateway: { stateDir: scratch(t, {}), tell: assert.fail, logger } }));
  await settle();
  assert.match(warned.join(), /gone was not told of 5555-6666/);
});

test("a turn's drafts are its own, and become one request for each skill", async (t) => {
  const asked = [];
  const asker = begin("writes");

  serve(t, (op, question) => (asked.push(question), new Promise(() => {})));
  gather(asker, "aaaa-0001", "skills/a/SKILL.md", "a");
  gather(asker, "aaaa-0002", "skills/b/SKILL.md", "b");
  gather(asker, "aaaa-0003", "skills/a/run.sh", null);
  assert.throws(() => gather({ ...asker, tool: "write", run: "w" }, "aaaa-0004", "skills/c/d", ""),
    /pending.*aaaa-0004/);
  requests.delete("aaaa-0004");
  assert.throws(() => gather(asker, "", "skills/a/big", "x".repeat(2e6)), /more new text/);
  assert.equal(drafted(asker, "skills/a/SKILL.md"), "a");
  assert.equal(drafted({ ...asker, run: "other" }, "skills/a/SKILL.md"), undefined);
  const note = (runId) => noteGathered({ result: { content: [] } }, { runId, sessionKey: "alias" });
  assert.equal(note("other"), undefined);
  assert.match(JSON.stringify(note("r")), /pending.*aaaa-0001.*aaaa-0002/);
  assert.equal(note("r"), undefined);
  advance();
  assert.deepEqual(asked, []);
  await end(asker);
  assert.deepEqual(asked.map(({ approval, params }) => [approval, params.name, params.files?.length]),
    [["aaaa-0001", "skills/a", 2], ["aaaa-0002", "skills/b/SKILL.md", undefined]]);
});

test("a scheduled turn's output names the request for its draft", (t) => {
  const asker = { agent: "main", session: "job", run: "r", turn: "scheduled", tool: "edit" };

  serve(t, assert.fail);
  noteRun({ sessionKey: "job", runId: "r", trigger: "cron" });
  gather(asker, "bbbb-0001", "skills/a/SKILL.md", "a");
  assert.match(markParams({ ...asker, tool: "message" }, { message: "Done." }).message, /bbbb-0001/);
});

test("a run that starts again with another model gathers until it ends again", async (t) => {
  const asked = [];

  serve(t, (op, question) => (asked.push(question), new Promise(() => {})));
  await end(begin("retries"));
  const asker = begin("retries");

  noteCall(asker);
  gather(asker, "cccc-0001", "skills/a/SKILL.md", "a");
  advance();
  assert.deepEqual(asked, []);
  await end(asker);
  assert.equal(asked.length, 1);
});

test("a message's recipients are all but its own conversation and the owners", () => {
  const context = { requester: { channel: "telegram" }, channelId: "-5" };
  const to = (params) => recipientOf({ action: "send", ...params }, context, ["telegram:1"]);

  for (const own of [{}, { target: "-5" }, { target: "telegram:1" }, { action: "read", to: "2" }]) {
    assert.equal(to(own), undefined, JSON.stringify(own));
  }
  for (const other of [{ target: "2" }, { to: 2 }, { chat_id: " 2" }, { targets: ["1", "2"] },
    { target: "1", channelId: "2" }, { action: "new-in-a-release", target: "2" }]) {
    assert.equal(to(other), "telegram:2", JSON.stringify(other));
  }
  assert.equal(to({ channel: "slack", target: "-5" }), "slack:-5");
});
