import assert from "node:assert/strict";
import test from "node:test";
import { setImmediate as settle } from "node:timers/promises";

import { explain } from "../../plugin/daemon.js";
import { Late, tellOutcomes, tellThrough } from "../../plugin/gate/late.js";
import { recipientOf } from "../../plugin/gate/recipient.js";
import { endRun, noteRun } from "../../plugin/sessions.js";

const pending = (approval) => explain({ status: "pending", approval }, "");

function watch(outcome) {
  const told = [];
  const late = new Late({ call: async () => outcome });

  tellThrough({ tell: (...all) => told.push(all) });
  return { late, told };
}

test("only the owner's chat is woken, and not before its turn has ended", async () => {
  for (const [turn, channel, wakes] of [
    ["owner", "telegram", true], ["stranger", "telegram", false], ["owner", "webchat", false],
  ]) {
    const { late, told } = watch({ state: "applied", permission: true });
    const run = { sessionKey: `${turn}:${channel}`, runId: "r" };

    noteRun(run);
    late.noteRuling({ agent: "main", session: run.sessionKey, run: "r", turn }, { channel });
    late.noteResult(run.sessionKey,
      "a.example:443 needs a person's approval: request abcd-efgh. Try again");
    await settle();
    assert.deepEqual(told, []);
    endRun(run);
    tellOutcomes();
    assert.match(told[0][2], /abcd-efgh.*make the same call again/);
    assert.equal(told[0][3], wakes);
  }
});

test("nothing is told of a request that is made up, or that the turn has collected", async () => {
  for (const outcome of [{}, { state: "applied" }]) {
    const { late, told } = watch(outcome);
    const run = { sessionKey: "collects", runId: JSON.stringify(outcome) };
    const asker = { agent: "main", session: "collects", run: run.runId };

    noteRun(run);
    late.noteRuling(asker);
    late.noteResult("collects", pending("1111-2222"));
    await settle();
    if (outcome.state) late.noteRuling(asker, {}, "1111-2222");
    endRun(run);
    tellOutcomes();
    assert.deepEqual(told, []);
  }
});

test("an outcome waits for the next copy of the plugin, and a refusal ends nothing", async () => {
  const { late } = watch({ state: "expired" });
  const warned = [];

  tellThrough({})();
  late.noteRuling({ agent: "gone", session: "reloads", run: "r" });
  late.noteResult("reloads", pending("3333-4444"));
  await settle();
  tellThrough({ tell: assert.fail, logger: { warn: (text) => warned.push(text) } });
  assert.match(warned.join(), /reloads was not told of 3333-4444/);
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
