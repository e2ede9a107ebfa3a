import assert from "node:assert/strict";
import test from "node:test";

import { turnKind } from "../../plugin/gate/guards.js";
import { wholeRun, withWholeCall } from "../../plugin/gate/older.js";
import { RELEASES, differencesOf } from "../../plugin/release.js";
import { noteRun, sessionOf } from "../../plugin/sessions.js";
import { scratch } from "./scratch.js";

test("only the extended-stable line's later releases share its differences", () => {
  assert.equal(differencesOf("2026.7.100"), RELEASES["2026.7.35"]);
  assert.deepEqual([differencesOf("2026.7.4"), differencesOf("2026.9.2")], [{}, {}]);
});

test("on 2026.7 a call is the owner's only in a run that the owner started", (t) => {
  const root = scratch(t, { "package.json": '{"version": "2026.7.35"}', "openclaw.mjs": "" });
  const sessionKey = "agent:main:main";
  const start = (runId, event) => noteRun(wholeRun(event, { sessionKey, runId, trigger: "user" }));
  const hook = withWholeCall(({ toolName }, context) =>
    [toolName, turnKind(context, sessionOf(sessionKey))].join(" "));
  const call = (runId) => hook({ toolName: "cron" }, { sessionKey, runId });

  process.argv[1] = `${root}/openclaw.mjs`;
  start("a", { prompt: "Hello.", senderIsOwner: true });
  assert.deepEqual([call("a"), call("b")], ["automations owner", "automations stranger"]);
  start("b", { prompt: "Hello.", senderIsOwner: false });
  assert.equal(call("b"), "automations stranger");
  start("c", { prompt: "[Inter-session message] Hello.", senderIsOwner: true });
  noteRun({ sessionKey, runId: "c", trigger: "user", requester: { senderIsOwner: true } });
  assert.equal(call("c"), "automations stranger");
});
