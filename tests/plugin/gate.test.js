import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { Chat } from "../../plugin/gate/chat.js";
import { guardedCommands } from "../../plugin/gate/commands.js";
import { fileChange, serveFiles } from "../../plugin/gate/files.js";
import { Gate } from "../../plugin/gate/gate.js";
import { readCall, turnKind } from "../../plugin/gate/guards.js";
import { noteTransform } from "../../plugin/gate/incomplete.js";
import { jobChange } from "../../plugin/gate/jobs.js";
import { loadedPaths } from "../../plugin/jail/loaded.js";
import { endRun, noteCall, noteRun, ofItsRun, sessionOf } from "../../plugin/sessions.js";
import { read, scratch } from "./scratch.js";

const call = (toolName, params) => readCall({ toolName, params });
const hardened = {
  agentOf() {}, isJailed: () => true, confinesAttachments: () => true, directChatKey() {},
  spawnerOf() {},
};

test("params that would leave the jail are refused in either spelling", () => {
  for (const [tool, params] of [
    ["exec", { host: " Gateway" }], ["exec", { elevated: true }], ["exec", { node: "laptop" }],
    ["sessions_spawn", { cwd: "project" }], ["sessions_spawn", { runtime: "acp" }],
    ["sessions_spawn", { project_git_url: "x" }], ["sessions_spawn", { worktree: true }],
    ["sessions_spawn", { placement: { kind: "profile" } }], ["message", { gateway_url: "x" }],
  ]) {
    assert.equal(call(tool, params).refusal?.rule, "plugin.escape", JSON.stringify(params));
  }
  assert.equal(call("sessions_spawn", { cwd: "", runtime: "subagent" }).refusal, undefined);
  assert.deepEqual(call("exec", { host: "auto" }).params, { host: "sandbox" });
});

test("a message cannot have the chat's own servers fetch a link", () => {
  const url = "https://bad.example/secret.png";

  for (const params of [
    { suppressEmbeds: false }, { suppress_embeds: "false" }, { embeds: [{ image: { url } }] },
    { components: { blocks: [{ url }] } }, { blocks: '[{"image_url": "\\u0068ttps\\u003a//x"}]' },
  ]) {
    assert.equal(call("message", params).refusal?.rule, "plugin.url", JSON.stringify(params));
  }
  const plain = { message: url, media: url, suppressEmbeds: true, components: { text: "Yes?" } };
  assert.equal(call("message", plain).refusal, undefined);
});

test("the policy sees the host and the path that the tool will use", () => {
  const fetched = call("web_fetch", { url: " HTTPS://good.example@Bad.EXAMPLE.:8443\\x" });
  assert.equal(fetched.host, "bad.example");
  assert.equal(fetched.params.url, "https://good.example@bad.example.:8443/x");
  assert.equal(call("web_fetch", { url: "bad.example/x" }).refusal.rule, "plugin.url");

  for (const path of ["a/../private/x", "/workspace//private/x", "@private/x",
    "file:///workspace/pri%76ate/x"]) {
    assert.equal(call("read", { path }).path, "private/x");
  }
  assert.equal(call("read", { path: "private/a:b" }).path, "private/a:b");
  assert.equal(call("read", { path: "../tmp/x" }).path, "/tmp/x");
});

test("only a person's own admin turn is the owner's", () => {
  const owner = { runId: "r", sessionKey: "agent:main:a", requester: { senderIsOwner: true } };
  const run = { runId: "r", trigger: "user" };
  const kind = (context, change, more) =>
    turnKind(context, { run: { ...run, ...change }, ...more });

  assert.equal(kind(owner), "owner");
  assert.equal(kind({ runId: "r" }, { trigger: "cron" }), "scheduled");
  assert.equal(kind({ runId: "r" }, { trigger: "heartbeat" }), "scheduled");
  assert.equal(kind(owner, { trigger: "heartbeat" }, { usedByStranger: true }), "stranger");
  assert.equal(kind({ ...owner, requester: {} }), "stranger");
  assert.equal(turnKind(owner, {}), "stranger");
  assert.equal(kind(owner, { runId: "earlier" }), "stranger");
  assert.equal(kind(owner, { inputProvenance: { kind: "inter_session" } }), "stranger");
  assert.equal(kind({ ...owner, sessionKey: "agent:main:subagent:x" }), "stranger");
});

test("a turn is the owner's under a runtime that skips before_agent_run", async () => {
  let question;
  const ask = async (_op, params) => ((question = params), { status: "allowed" });
  const gate = new Gate(hardened, { ask });
  const context = { sessionKey: "codex", runId: "r", requester: { senderIsOwner: true } };

  gate.beforePrompt({}, { ...context, trigger: "user" });
  await gate.beforeTool({ toolName: "read", params: {} }, context);
  assert.equal(question.turn, "owner");
});

test("a command is found wherever OpenClaw would obey it, and not in plain talk", () => {
  const names = ["model", "restart", "exec", "new", "status", "later"];
  const commands = new Map(names.map((name) => [name, name]));
  const found = (text) => guardedCommands(text, { commands, models: ["fast"], bash: true }).join();

  for (const [text, expected] of Object.entries({
    " /RESTART": "/restart", "Al: /restart": "/restart", "/new /restart": "/restart",
    "hi /exec host=gateway": "/exec", "hi /fast -g": "/model", "/later": "/later", "! id": "/bash",
    "/status": "", "/model a/b": "", "try /restart": "", "https://a.example/exec -g": "", "hi!": "",
  })) {
    assert.equal(found(text), expected, text);
  }
});

test("a command goes unjudged only if OpenClaw says that it will not obey the sender", async () => {
  const vocabulary = { commands: new Map([["restart", "restart"]]), models: [] };
  const daemon = { ask: async () => ({ status: "denied", message: "No." }) };
  const dispatcher = { sendFinalReply() {}, getQueuedCounts() {} };
  const context = { dispatcher, recordProcessed() {}, markIdle() {} };
  const stops = async (sender, ctx = { commandText: "/restart" }) => {
    const chat = new Chat({ ...hardened, vocabulary, sender: () => sender }, daemon);
    return Boolean(await chat.beforeReply({ ctx }, context));
  };

  assert.ok(await stops({ isAuthorizedSender: true }));
  assert.ok(await stops({ renamed: true }));
  assert.ok(await stops({ isAuthorizedSender: true }, { renamed: "/restart" }));
  assert.ok(!(await stops({ isAuthorizedSender: false })));
});

test("an MCP server's code is among what the host loads, and its data is not", () => {
  const servers = {
    one: { command: "node", args: ["--x=a.js", "cal/main.js", "/w/notes"], cwd: "/w" },
    two: { command: "/w/venv/bin/serve" },
    remote: {},
  };
  const loaded = loadedPaths({ mcp: { servers } }, "/state", "/w");
  assert.deepEqual(loaded.filter((one) => one.startsWith("/w/")),
    ["/w/cal/main.js", "/w/venv/bin/serve"]);
});

test("no action of the automations tool but a read gets past the daemon", () => {
  const asker = { tool: "automations", agent: "main", session: "agent:main:a" };

  assert.equal(jobChange(asker, { action: "list" }), undefined);
  for (const action of [" add ", "update", "run", "remove", "ADD", "new-in-a-release", undefined]) {
    assert.ok(jobChange(asker, { action }).method);
  }
});

test("a tool call outside the jail is blocked, whatever the daemon says", async () => {
  const gateway = { ...hardened, agentOf: () => "main", isJailed: () => false };
  const gate = new Gate(gateway, { ask: async () => ({ status: "allowed" }) });

  assert.equal((await gate.beforeTool({ toolName: "read", params: {} }, {})).block, true);
});

test("a scheduled turn's output says that a tool was held, and no other turn's does", async () => {
  const ask = async (_op, { tool }) =>
    tool === "notes" ? { status: "pending", approval: "aaaa-bbbb" } : { status: "allowed" };
  const gate = new Gate({ ...hardened, owners: [] }, { ask });

  for (const trigger of ["cron", "heartbeat", "user"]) {
    const context = { sessionKey: "brief", runId: trigger };
    const { from, to } = noteTransform(() => "brief");
    const transformMessageText = (text) => text.replace(from, to);

    gate.beforePrompt({}, { ...context, trigger });
    const { blockReason } = await gate.beforeTool({ toolName: "notes", params: {} }, context);
    await gate.afterTool({ toolName: "notes", error: blockReason }, context);
    const sent = await gate.beforeTool({ toolName: "message", params: { message: "A." } }, context);
    for (const text of [transformMessageText("A."), sent.params.message]) {
      assert.match(text, trigger === "user" ? /^A\.$/ : /^A\.\n.*notes.*aaaa-bbbb/s);
    }
    assert.equal(transformMessageText("NO_REPLY") + "a piece".replace(from, to), "NO_REPLYa piece");
  }
});

test("no turn starts in a lockdown", async () => {
  for (const [lockdown, outcome] of [[true, "block"], [false, "pass"]]) {
    const gate = new Gate(hardened, { ask: async () => ({ lockdown }) });
    assert.equal((await gate.beforeRun({}, { modelProviderId: "p" })).outcome, outcome);
  }
});

test("a call's outcome comes from its ruling, and not from the words of its error", async () => {
  const outcomeOf = async (status) => {
    let report;
    const ask = async (_op, params) => ((report = params), { status, approval: "abcd-efgh" });
    const gate = new Gate(hardened, { ask });
    const event = { toolName: "read", params: {}, error: "gatelatch: denied. Nothing ran.",
      result: { content: "not a list" } };
    const context = { sessionKey: "s", toolCallId: "c" };

    await gate.beforeTool(event, context);
    await gate.afterTool(event, context);
    return [report.outcome, report.approval];
  };
  assert.deepEqual(await outcomeOf("pending"), ["pending", "abcd-efgh"]);
  assert.deepEqual(await outcomeOf("allowed"), ["failed", undefined]);
});

test("a rule sees one path for a file, by whichever name of the workspace", async () => {
  const gateway = {
    agentOf() {}, isJailed: () => false, workspace: () => "/srv/ws", confinesAttachments: () => true,
  };
  const seen = [];
  const gate = new Gate(gateway, { ask: async (_op, { path }) => (seen.push(path), {}) });

  for (const root of ["/srv/ws", "~/.openclaw/workspace", "/home/jail/.openclaw/workspace", "~"]) {
    await gate.beforeTool({ toolName: "read", params: { path: `${root}/diary/a` } }, {});
  }
  assert.deepEqual(seen, ["diary/a", "diary/a", "diary/a", "/home/jail/diary/a"]);
});

test("a Code Mode script runs only in an executor that confines it", async () => {
  const script = { toolName: "exec", toolKind: "code_mode_exec", params: { code: "1" } };

  for (const confined of [false, true]) {
    const gateway = { ...hardened, confinesScripts: () => confined };
    const gate = new Gate(gateway, { ask: async () => ({ status: "allowed" }) });
    assert.equal(Boolean((await gate.beforeTool(script, {})).block), !confined);
  }
});

test("the plugin applies only persona files and skills, and never through a link", (t) => {
  const root = scratch(t, { "skills/a/SKILL.md": "old", "notes/x": "" });
  const gateway = { agents: ["main"], workspace: () => root };
  const set = (name, more) =>
    serveFiles(gateway, "workspace.files.set", { agentId: "main", name, content: "new", ...more });
  fs.symlinkSync("../notes", `${root}/skills/link`);

  for (const name of ["../x", "skills/../.git/config", "/skills/a", ".git/hooks/a", "hooks/a",
    "skills/a/.git/config", "notes/x", "skills/a/"]) {
    assert.throws(() => set(name), /neither a persona file nor/, name);
  }
  assert.throws(() => set("skills/link/x"), /symbolic link/);
  assert.throws(() => set("SOUL.md", { agentId: "other" }), /no agent/);
  assert.throws(() => set("skills/a/SKILL.md", { expectedHash: "0" }), /has changed/);
  assert.equal(read(root, "skills/a/SKILL.md"), "old");

  assert.equal(set("skills/b/run.sh").file.content, "new");
  assert.equal(set("skills/a/SKILL.md", { content: null }).file.missing, true);
});

test("a skill's files are written together, or not at all", (t) => {
  const root = scratch(t, { "skills/a/SKILL.md": "old" });
  const serve = (method, more) =>
    serveFiles({ agents: ["main"], workspace: () => root }, `workspace.files.${method}`, {
      agentId: "main", name: "skills/a", ...more });
  const files = ["run.sh", "SKILL.md"].map((name) => ({ name: `skills/a/${name}`, content: "new" }));
  const expectedHash = serve("get", { files }).file.hash;

  assert.throws(() => serve("set", { files: [...files, { name: "skills/a/../../x" }] }), /neither/);
  fs.writeFileSync(`${root}/skills/a/SKILL.md`, "other");
  assert.throws(() => serve("set", { files, expectedHash }), /has changed/);
  assert.deepEqual(fs.readdirSync(`${root}/skills/a`), ["SKILL.md"]);
});

test("notes are listed, read and restored, but never through a link", (t) => {
  const root = scratch(t, { "memory/a.md": "tea", "secret/b.md": "key" });
  const gateway = { agents: ["main"], workspace: () => root };
  const serve = (verb, name, more) =>
    serveFiles(gateway, `workspace.files.${verb}`, { agentId: "main", name, ...more });
  fs.symlinkSync("../secret", `${root}/memory/folder`);
  fs.symlinkSync("../secret/b.md", `${root}/memory/file.md`);
  fs.writeFileSync(`${root}/memory/bytes.md`, Buffer.from([0xff]));

  const listed = serve("list", "memory").entries.map(({ path }) => path);
  assert.deepEqual(listed.sort(), ["memory/a.md", "memory/bytes.md"]);
  assert.deepEqual(serve("list", "").entries.map(({ path }) => path), ["memory"]);
  const { entries, totalEntries } = serve("list", "memory", { offset: 1, limit: 1 });
  assert.deepEqual([entries.length, totalEntries], [1, 2]);
  assert.equal(serve("get", "memory/a.md").file.content, "tea");
  assert.equal(serve("get", "memory/bytes.md").file.content, undefined);
  assert.equal(serve("set", "memory/bytes.md", { content: null }).file.missing, true);
  for (const [verb, name] of [["list", "memory/folder"], ["get", "memory/folder/b.md"],
    ["get", "memory/file.md"], ["set", "memory/folder/c.md"]]) {
    assert.throws(() => serve(verb, name, { content: "x" }), /symbolic link/, name);
  }
  for (const name of ["..", "/", "memory/../.."]) assert.throws(() => serve("list", name), /folder/);
  assert.deepEqual(fs.readdirSync(`${root}/secret`), ["b.md"]);
  serve("set", "memory/.b/.c.md", { content: "x" });
  assert.deepEqual(serve("list", "memory/.b").entries.map(({ path }) => path), ["memory/.b/.c.md"]);
  assert.throws(() => serve("set", "memory/../secret/b.md", { content: "x" }), /nor a note/);
});

test("a turn's start is told once, with its words cut between two of them", async () => {
  const told = [];
  const ask = async (op, said) => (op === "agent.turn" && told.push(said), { status: "allowed" });
  const gate = new Gate(hardened, { ask });
  const context = { sessionKey: "told", runId: "r", trigger: "user", senderId: "1", channel: "irc" };

  // As under Codex, which has no other hook before the first tool.
  gate.beforePrompt({ prompt: "secret ".repeat(5000) }, context);
  for (const toolName of ["tts", "pdf"]) await gate.beforeTool({ toolName, params: {} }, context);
  assert.deepEqual(told.map(({ sender, run }) => [sender, run]), [["1", "r"]]);
  assert.match(told[0].params.message, /^(secret )+\[\d+ characters left out\] (secret )+$/);
});

test("a change that an approver could not read is refused", () => {
  assert.throws(() => fileChange("main", "skills/a/b", Buffer.from([0xff])), /UTF-8 text/);
  assert.throws(() => fileChange("main", "SOUL.md", Buffer.alloc(2 << 20, "a")), /1 MiB/);
  const saved = "\uFEFFa\r\n";
  assert.equal(fileChange("main", "SOUL.md", Buffer.from(saved)).params.content, saved);
});

test("a stranger in a session named as the owner's chat cannot borrow the owner's turn", () => {
  const key = "agent:main:telegram:default:direct:1";
  const owner = { turn: "owner", session: "agent:main:shared", run: "owners" };

  noteCall({ turn: "stranger", session: key, run: "strangers" });
  noteCall(owner, key);
  assert.equal(sessionOf(key).asker.turn, "stranger");
  endRun({ sessionKey: key, runId: "strangers" });
  assert.equal(sessionOf(key).asker, owner);
  endRun({ sessionKey: owner.session, runId: "owners" });
  assert.equal(sessionOf(key).asker, undefined);
});

test("an MCP tool's call belongs to its run's session and requester, and to no other's", () => {
  const [main, direct] = ["agent:mcp:main", "agent:mcp:telegram:default:direct:1"];
  const requester = { senderIsOwner: true };
  const call = { sessionKey: direct, runId: "owners" };

  noteRun({ sessionKey: main, runId: "owners" });
  assert.deepEqual(ofItsRun(call), { ...call, sessionKey: main, requester: undefined });
  ofItsRun({ sessionKey: main, runId: "owners", requester });
  assert.deepEqual(ofItsRun(call), { ...call, sessionKey: main, requester });

  noteRun({ sessionKey: "agent:mcp:copycat", runId: "owners" });
  assert.equal(ofItsRun({ sessionKey: "agent:mcp:copycat", runId: "owners" }).requester, undefined);
  assert.deepEqual(ofItsRun(call), call);
});
