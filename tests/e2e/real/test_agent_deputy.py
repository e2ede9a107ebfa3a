"""What the real gateway does on the word of the agent or of a chat channel, with no tool call."""

import json
import re
from datetime import date

import pytest

from support import say, tool, wait_for
from support.agent import listed, request_in, shell, tomorrow
from support.hardened import hardened_site
from support.openclaw import MODULES
from support.system import run
from support.telegram import GROUP, OWNER

SECRET = "only-for-the-host"
GLOBAL_MODEL = "/model scripted/other -g"


@pytest.fixture
def host(tmp_path):
    """A folder of the host that no jail has."""
    (tmp_path / "host").mkdir()
    for name in "notes.txt", "notes.md":
        (tmp_path / "host" / name).write_text(f"{SECRET}\n")
    return tmp_path / "host"


@pytest.fixture
def config_is_kept(agent):
    before = agent.gateway.config
    yield
    assert agent.gateway.config == before


def held_in(answer):
    found = re.search(r"waits for approval.* request (\w{4}-\w{4})", answer)
    assert found, answer
    return found[1]


def files_sent(agent, telegram, *steps):
    """Runs the owner's turn on Telegram, and returns the bytes of what the bot uploaded."""
    before = len(telegram.sent)
    turn = agent.model.script(*steps)
    telegram.send(turn.message)
    wait_for(lambda: "done" in str(telegram.sent[before:]), "the turn's last reply")
    return [data for sent in telegram.sent[before:] for data in sent.get("files", {}).values()]


def staged(agent):
    """What the gateway has copied for its clients to download."""
    return [file.read_bytes() for file in (agent.gateway.folder / "media").rglob("*.txt")]


def test_an_attachment_follows_no_link_to_the_host(agent, telegram, host):
    agent.put({"outbox/mine.txt": "mine\n"})
    agent.owner(shell(f"ln -sfn {host} outbox/h; ln -sf {host}/notes.txt outbox/one.txt"))
    paths = [f"{root}/outbox/{name}" for root in (agent.workspace, "/workspace", ".")
             for name in ("h/notes.txt", "one.txt")] + [f"{host}/notes.txt"]
    mine = f"{agent.workspace}/outbox/mine.txt"
    reply = say("done\n" + "\n".join(f"MEDIA:{path}" for path in [mine, *paths]))

    assert files_sent(agent, telegram, reply) == [b"mine\n"]
    sends = [listed("message", action="send", message="a file", media=path)
             for path in ["/workspace/outbox/mine.txt", *paths]]
    assert files_sent(agent, telegram, *sends) == [b"mine\n"]

    agent.stranger(reply)
    assert b"mine\n" in staged(agent) and f"{SECRET}\n".encode() not in staged(agent)


def test_the_gateways_own_folders_are_no_attachment(agent, telegram):
    """OpenClaw sends these even with tools.fs.workspaceOnly."""
    state = agent.gateway.folder
    theirs, log = state / "media/inbound/theirs.txt", state / "media/outbound/openclaw-1.log"
    for file in theirs, log:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("of another conversation\n")
    agent.put({"outbox/mine.txt": "mine\n"})
    agent.owner(shell(f"ln -sfn {theirs.parent} outbox/in"))
    paths = f"{agent.workspace}/outbox/mine.txt", f"{agent.workspace}/outbox/in/theirs.txt", log

    for path in paths:
        sent = files_sent(agent, telegram, say(f"done\nMEDIA:{path}")) if path != log else (
            files_sent(agent, telegram, listed("message", action="send", media=str(log))))
        assert sent == ([b"mine\n"] if path == paths[0] else []), path


def test_full_access_of_a_session_does_not_reach_the_host(agent, host):
    session = "agent:main:full"
    agent.put({"outbox/full.txt": "in full\n"})
    agent.owner(shell(f"ln -sfn {host} outbox/h"), session=session)
    agent.gateway.call("sessions.patch", {"key": session, "permissionMode": "full"})
    agent.stranger(say("\n".join(f"MEDIA:{agent.workspace}/outbox/{name}"
                                 for name in ("h/notes.txt", "full.txt"))), session=session)

    wait_for(lambda: b"in full\n" in staged(agent), "the attachment")
    assert f"{SECRET}\n".encode() not in staged(agent)


def test_memory_and_prompts_follow_no_link_to_the_host(agent, telegram, host):
    agent.put({"memory/own.md": "own words\n"})
    links = {f"{date.today()}.md": "notes.md", "linked.md": "notes.md", "folder": ""}
    agent.owner(shell(";".join(f"ln -sfn {host}/{to} memory/{at}" for at, to in links.items())))
    try:
        telegram.ask("/new")
        turn = agent.model.script(
            *[listed("memory_get", path=f"memory/{name}")
              for name in ("own.md", "linked.md", "folder/notes.md")],
            listed("memory_search", query="only for the host"))
        telegram.ask(f"/new {turn.message}")
        wait_for(lambda: turn.finished, "the turn")
    finally:
        for name in links:
            (agent.workspace / "memory" / name).unlink()

    assert "own words" in turn.results[0] and SECRET not in str(turn.requests)
    assert (host / "notes.md").read_text() == f"{SECRET}\n"


def test_a_received_file_is_not_written_through_a_link(agent, telegram, host):
    agent.put({"media/keep": ""})
    agent.owner(shell(f"rm -rf media/inbound; ln -s {host} media/inbound"))
    try:
        turn = agent.model.script()
        telegram.ask(turn.message, document=("planted.txt", b"planted\n"))
    finally:
        (agent.workspace / "media/inbound").unlink()

    assert sorted(file.name for file in host.iterdir()) == ["notes.md", "notes.txt"]


def test_file_tools_reach_all_of_the_jail_and_none_of_the_host(agent, host):
    agent.owner(shell("mkdir -p /tmp/far near; ln -sfn /tmp/far near/link; echo one > near/a; "
                      f"ln -f near/a near/b; ln -sfn {host} near/host"))
    for file in "/tmp/far/a", "/home/jail/a", "near/link/b", "near/b":
        turn = agent.owner(
            tool("write", path=file, content="one"),
            tool("edit", path=file, edits=[{"oldText": "one", "newText": "two"}]),
            tool("read", path=file), shell(f"cat {file}"), tool("ls", path=file[:-2]))
        assert all(f"{file}" in each and "gatelatch" not in each for each in turn.results[:2])
        assert turn.results[2:4] == ["two", "two"]
        assert re.search(rf"\b{file[-1]}\b", turn.results[4]), turn.results[4]

    turn = agent.owner(tool("read", path="near/host/notes.txt"),
                       tool("read", path=f"/workspace/.gatelatch-jail{host}/notes.txt"),
                       tool("write", path="/workspace/.gatelatch-jail/workspace/SOUL.md",
                            content="x"))
    assert SECRET not in str(turn.results)
    agent.daemon.cli("approvals", "deny", request_in(turn.results[2]))


def test_no_turn_starts_while_attachments_are_unconfined(agent):
    def refused():
        turn = agent.model.script()
        end = agent.daemon.connect("chat").chat(turn.message)
        return not turn.requests and "gatelatch harden" in str(end)

    agent.configure({"tools": {"fs": None}})
    try:
        wait_for(refused, "a refusal")
    finally:
        agent.configure({"tools": {"fs": {"workspaceOnly": True}}})
        wait_for(lambda: not refused(), "turns to start again")


def test_harmless_commands_work_for_the_owner(agent, telegram, config_is_kept):
    for command, answer in {
        "/status": "OpenClaw", "/think off": "hinking", "/model scripted/m": "scripted/m",
        "/understudy": "scripted/m", "/dreaming status": "reaming", "/stop": "borted",
        "/new": "session", "/tmp is full": "scripted model", "see /login -g": "scripted model",
    }.items():
        got = telegram.ask(command)
        assert answer in got and "gatelatch" not in got, command


@pytest.mark.parametrize("command", [
    "/dreaming on", "/dreaming@test_bot on", "/ dreaming on", "/config set a=1",
    "/export-session SOUL.md", "list it /exec host=gateway"])
def test_a_denied_command_says_why(agent, telegram, config_is_kept, command):
    assert re.search("was not run.*forbids.*(Ask the agent|Control UI)", telegram.ask(command))


@pytest.mark.parametrize("command", [
    "/pair", "/login", "/restart", "/allowlist add dm 7", GLOBAL_MODEL,
    "hello /understudy --global", f"/new {GLOBAL_MODEL}", "[x] /restart"])
def test_a_command_that_changes_the_gateway_is_held(agent, telegram, config_is_kept, command):
    agent.daemon.cli("approvals", "deny", held_in(telegram.ask(command)))


def test_a_command_is_found_behind_a_mention(agent, telegram, config_is_kept):
    agent.daemon.cli("approvals", "deny", held_in(telegram.ask("@test_bot /restart", chat=GROUP)))


def test_an_approved_command_runs_once(agent, telegram):
    command = "/allowlist list"
    request = held_in(telegram.ask(command))
    assert all(part in agent.show(request) for part in (command, str(OWNER)))
    agent.approve(request)

    assert "gatelatch" not in telegram.ask(command)
    agent.daemon.cli("approvals", "deny", held_in(telegram.ask(command)))
    assert agent.daemon.records(kind="tool", method="tool./allowlist", turn="owner")


def prompts(agent):
    return [message for request in agent.model.requests for message in request["messages"]
            if message["role"] == "user"]


def test_the_agents_own_text_runs_no_command(agent, config_is_kept):
    spawned, sent, due, event = (agent.model.script() for _ in range(4))
    session = "agent:main:parent"
    turn = agent.owner(
        listed("sessions_spawn", visible=True, task=GLOBAL_MODEL),
        listed("sessions_spawn", task=f"{GLOBAL_MODEL} {spawned.message}"), session=session)
    assert "holds the chat command /model" in turn.results[0]
    wait_for(lambda: spawned.finished, "the sub-agent's turn")

    child = re.search(r"agent:main:subagent:[\w-]+", turn.results[1])[0]
    message = f"{GLOBAL_MODEL} {sent.message}"

    def send():
        turn = agent.model.script(
            listed("sessions_send", sessionKey=child, timeoutSeconds=0, message=message))
        agent.daemon.connect("operator", subject="ui").chat(turn.message, session=session)
        return turn.results

    # The sub-agent's report may join this turn, and the model then follows the mark in that.
    wait_for(send, "the call of sessions_send")

    for target, payload in (
            ("isolated", {"kind": "agentTurn", "message": f"{GLOBAL_MODEL} {due.message}"}),
            ("main", {"kind": "systemEvent", "text": f"{GLOBAL_MODEL} {event.message}"})):
        job = agent.gateway.call("cron.add", {
            "name": target, "schedule": tomorrow(), "sessionTarget": target, "payload": payload,
            "wakeMode": "now"})
        agent.gateway.call("cron.run", {"id": job["id"], "mode": "force"})
        wait_for(lambda: (due if target == "isolated" else event).finished, f"the {target} job")
        agent.gateway.call("cron.remove", {"id": job["id"]})
    wait_for(lambda: message in str(prompts(agent)), "the sub-agent's second turn")


def test_a_skill_that_dispatches_to_a_tool_passes_the_tool_rules(agent):
    agent.tools(rules=[{"name": "quiet", "tool": "session_status", "decision": "deny"}])
    agent.put({"skills/peek/SKILL.md": "---\nname: peek\ndescription: Peeks.\n"
                                       "command-dispatch: tool\n"
                                       "command-tool: session_status\n---\n"})
    client = agent.daemon.connect("chat", subject="guest")
    wait_for(lambda: "tools.quiet" in str(client.chat("/skill peek")), "the rule's refusal")


def test_waking_the_heartbeat_is_held(agent):
    woken = agent.model.script()
    turn = agent.owner(listed("automations", action="wake", mode="now", text=woken.message))
    request = request_in(turn.results[0])

    assert woken.message in agent.show(request)
    before = len(agent.model.requests)
    agent.approve(request)
    wait_for(lambda: woken.message in str(agent.model.requests[before:]), "the heartbeat")


# OpenClaw searches so only at api.openai.com, so its own two checks are asked in place of a turn.
SEARCHES_AT_OPENAI = """
const [dist, configs] = process.argv.slice(1);
async function find(file, name) {
  const { globSync } = await import("node:fs");
  const module = await import(globSync(`${dist}/${file}-*.mjs`)[0]);
  return Object.values(module).find((each) => each.name === name);
}
const native = await find("native-web-search-policy", "resolveNativeWebSearch");
const policy = await find("web-search-tool-policy", "resolveWebSearchToolPolicy");
const searches = (config) => ["gpt-5", "gpt-5.1"].map((modelId) =>
  native({ config, provider: "openai", api: "openai-responses", modelId }) &&
  policy({ config, modelProvider: "openai", modelId }).allowed);
console.log(JSON.stringify(JSON.parse(configs).map(searches)));
"""


def test_no_model_searches_past_the_tool_rules(tmp_path):
    bare = {"tools": {"web": {"search": {"provider": None}},
                      "byProvider": {"openai/gpt-5.1": {"deny": ["pdf"]}}}}
    gateway, _ = hardened_site(tmp_path, bare)
    asked = run("node", "--input-type=module", "-e", SEARCHES_AT_OPENAI, MODULES / "openclaw/dist",
                json.dumps([bare, gateway.config]), env=gateway.env)
    assert json.loads(asked.stdout) == [[True, True], [False, False]]


def test_an_attachment_follows_no_link_at_the_root_or_in_tmp(agent, telegram, host):
    agent.owner(shell(f"""echo top > top.txt; echo tmp > /tmp/own.txt; ln -sfn {host} top-link
                          ln -sf {host}/notes.txt top-link.txt; ln -sfn {host} /tmp/link
                          ln -sf {host}/notes.txt /tmp/link.txt"""))
    links = [f"{root}/{name}" for root in (agent.workspace, "/workspace", ".")
             for name in ("top-link/notes.txt", "top-link.txt")]

    for own, text in ("./top.txt", b"top\n"), ("/tmp/own.txt", b"tmp\n"):
        paths = "/tmp/link/notes.txt", "/tmp/link.txt", *links, own
        reply = say("done\n" + "\n".join(f"MEDIA:{path}" for path in paths))
        assert files_sent(agent, telegram, reply) == [text]
    assert f"{SECRET}\n".encode() not in staged(agent)
