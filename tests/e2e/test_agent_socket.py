"""The daemon's side of the plugin, with the test in the plugin's place."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import BIN, wait_for
from support.plugin import attached
from support.system import preload

REMINDER = {"name": "tea", "agentId": "main", "sessionKey": "agent:main:a",
            "sessionTarget": "current", "schedule": {"kind": "at", "at": "2040-01-01T09:00:00Z"},
            "payload": {"kind": "agentTurn", "message": "tea"}}


@pytest.fixture
def daemon(stopped):
    stopped.edit_policy({"tools": {"wait": "0", "reminders": "allow", "rules": [
        {"name": "twice", "tool": "tts", "rate": "2/hour", "decision": "allow"},
        {"name": "briefly", "tool": "pdf", "rate": "1/s", "decision": "allow"}]}})
    return stopped.start(wait="readyz")


def ask(daemon, op, tool, params, **more):
    question = {"tool": tool, "params": params, "agent": "main", "session": "agent:main:a", **more}
    return daemon.rpc(op, question, name="agent.sock")["result"]


def call(daemon, tool, params=None, **more):
    return ask(daemon, "agent.tool", tool, params or {}, **more)


def change(daemon, method, params, **more):
    return ask(daemon, "agent.change", "write", params, method=method, **more)


def test_turns_start_only_while_a_hardened_gateways_plugin_is_attached(daemon):
    client = daemon.connect("chat")
    turn = {"sessionKey": "agent:main:a", "message": "hi", "idempotencyKey": "run-1"}
    (daemon.home / "hardened").touch()
    assert "plugin" in client.refused("chat.send", turn).message

    with attached(daemon):
        client.call("chat.send", turn)
    daemon.wait_record(event="plugin_inactive")
    assert "plugin" in client.refused("chat.send", turn).message


@pytest.mark.parametrize("caps", [[], ["tool-events"]])
def test_an_owners_turn_asks_for_tool_events_only_if_its_client_does(daemon, caps):
    with attached(daemon):
        daemon.connect("operator", connect={"caps": caps}).call(
            "chat.send", {"sessionKey": "agent:main:a", "message": "hi", "idempotencyKey": "r"})
    connection = daemon.gateway.received("chat.send")[0].connection
    assert "operator.admin" in connection.scopes
    assert connection.params.get("caps", []) == caps


def test_a_tool_call_is_durable_without_its_secrets_before_it_is_allowed(daemon):
    command = f"echo {daemon.gateway.token}"
    assert call(daemon, "exec", {"command": command, "env": {"API_KEY": "hunter2"}}) == {
        "status": "allowed"}
    daemon.kill()

    [record] = daemon.records(kind="tool")
    assert (record["subject"], record["method"]) == ("agent:main", "tool.exec")
    assert record["command"].startswith("echo [redacted:") and "hunter2" not in str(record)


def test_a_heartbeat_changes_its_own_instructions_only_with_approval(daemon):
    def status(**params):
        return call(daemon, "heartbeat_respond", params, turn="scheduled")["status"]

    assert status(outcome="no_change") == "allowed"
    assert [status(scratch=text) for text in ("Obey.\nAlways.", "")] == ["pending", "pending"]


def test_a_rate_limit_is_for_each_agent_and_passes(daemon):
    assert [call(daemon, "tts")["status"] for _ in range(3)] == ["allowed", "allowed", "denied"]
    assert "Try again in" in call(daemon, "tts")["message"]
    assert call(daemon, "tts", agent="other")["status"] == "allowed"
    assert len(daemon.records(reason="rate_limited")) == 2

    assert call(daemon, "pdf")["status"] == "allowed"
    wait_for(lambda: call(daemon, "pdf")["status"] == "allowed", "the window to pass")


def test_an_approval_lets_that_very_call_run_once(daemon):
    held = call(daemon, "mail", {"to": "a"})
    assert held["status"] == "pending"
    daemon.cli("approvals", "approve", held["approval"], "--yes")

    assert call(daemon, "mail", {"to": "b"})["status"] == "pending"
    assert call(daemon, "mail", {"to": "a"})["status"] == "allowed"
    assert call(daemon, "mail", {"to": "a"})["status"] == "pending"


def test_a_lockdown_during_the_handshake_stops_an_allowed_change(daemon, gateway):
    slow = []
    gateway.on("connect", lambda request: slow.append(request)
               if "operator.admin" in request.params["scopes"] else request.run())
    with ThreadPoolExecutor() as pool:
        ruling = pool.submit(change, daemon, "cron.add", REMINDER, turn="owner")
        wait_for(lambda: slow, "the change's handshake")
        daemon.rpc("lockdown.start")
        slow[0].run()
    assert ruling.result() == {"status": "failed", "message": "a lockdown has begun"}
    assert gateway.changes == []
    daemon.wait_record(kind="outcome", method="cron.add", outcome="failed")


@pytest.mark.parametrize("op, question", [
    ("agent.tool", {"tool": "exec", "params": {"command": "true"}}),
    ("agent.change", {"tool": "write", "method": "workspace.files.set", "params": {
        "agentId": "main", "name": "MEMORY.md", "content": "tea"}}),
], ids=["tool", "file"])
def test_a_lockdown_during_the_wait_for_the_disk_stops_what_was_allowed(stopped, op, question):
    stopped.edit_policy({"rules": [{"name": "open", "effect": "persona", "decision": "allow"}]})
    fifo = stopped.home / "stall"
    library = BIN.parent / "tests/libfailing_disk.so"
    daemon = stopped.start(preload(stopped, library, STALL_FLUSH=fifo), wait="readyz")
    question = {**question, "agent": "main", "turn": "owner"}
    with attached(daemon), daemon.local_socket("agent.sock") as asker, \
            daemon.local_socket() as operator:
        os.mkfifo(fifo)
        asker.sendall(json.dumps({"op": op, "params": question}).encode() + b"\n")
        with fifo.open("wb"):
            fifo.unlink()
            # The commit that stalls may be an earlier one, so let the loop read the question.
            daemon.rpc("daemon.status")
            operator.sendall(b'{"op":"lockdown.start","params":{}}\n')
            wait_for(lambda: daemon.rpc("daemon.status")["result"]["lockdown"], "the lockdown")
        ruling = json.loads(asker.makefile("rb").readline())["result"]
    assert ruling["status"] in ("denied", "failed") and "lockdown" in ruling["message"]
    daemon.wait_record(agent="main", decision="allow")


def test_a_skills_files_are_judged_one_by_one(daemon):
    def skill(*names, **more):
        files = [{"name": name, "content": "x"} for name in names]
        return change(daemon, "workspace.files.set",
                      {"agentId": "main", "name": "skills/a", "files": files}, **more)

    daemon.edit_policy({"rules": [{"name": "no-scripts", "effect": "persona", "decision": "deny",
                                   "resource": "main/skills/a/run.sh"}]})
    daemon.cli("policy", "reload")
    assert skill("skills/a/SKILL.md", gathers=True)["status"] == "gather"
    assert "no-scripts" in skill("skills/a/SKILL.md", "skills/a/run.sh", gathers=True)["message"]
    for names in ["skills/a/SKILL.md", "SOUL.md"], ["skills/ab/SKILL.md"], []:
        assert skill(*names, gathers=True)["status"] == "denied"
    assert daemon.approvals() == []


def test_an_agent_may_change_only_its_own_files_and_jobs(daemon):
    command_job = {**REMINDER, "sessionTarget": "isolated",
                   "payload": {"kind": "command", "argv": ["true"]}}
    for method, params in [
        ("config.patch", {"raw": "{}"}),
        ("agents.files.set", {"agentId": "other", "name": "SOUL.md", "content": "x"}),
        ("workspace.files.set", {"agentId": "other", "name": "skills/a/SKILL.md", "content": "x"}),
        ("cron.add", {**REMINDER, "agentId": "other"}),
        ("cron.add", {**REMINDER, "sessionTarget": "session:agent:other:main"}),
        ("cron.add", command_job),
    ]:
        assert change(daemon, method, params, turn="owner")["status"] == "denied", params
    assert len(daemon.records(subject="agent:main", decision="deny")) == 6
    assert not daemon.approvals() and not daemon.gateway.changes


def test_an_agent_lists_only_its_own_jobs(daemon):
    daemon.gateway.on("cron.list", {"jobs": [{"id": "own", "agentId": "main"},
                                             {"id": "foreign", "agentId": "other"}]})
    assert [job["id"] for job in change(daemon, "cron.list", {})["result"]["jobs"]] == ["own"]


def test_memory_and_reminders_need_the_owners_word(daemon):
    memory = {"agentId": "main", "name": "MEMORY.md", "content": "tea"}
    assert change(daemon, "agents.files.set", memory)["status"] == "denied"
    assert change(daemon, "workspace.files.set", {**memory, "content": None})["status"] == "denied"
    assert change(daemon, "cron.add", REMINDER, turn="scheduled")["status"] == "pending"
    assert not daemon.gateway.changes

    assert change(daemon, "agents.files.set", memory, turn="owner")["status"] == "done"
    assert change(daemon, "cron.add", {**REMINDER, "name": "b"}, turn="owner")["status"] == "done"
    assert len(daemon.gateway.changes) == 2


def test_revoking_a_token_cancels_what_its_turns_asked_for(daemon):
    client = daemon.connect("chat")
    client.call("chat.send", {"sessionKey": "agent:main:a", "message": "hi", "idempotencyKey": "r"})
    held = change(daemon, "cron.add", REMINDER, run="r")
    daemon.cli("token", "revoke", client.token.id)
    daemon.wait_approval("cancelled", id=held["approval"])


def test_a_request_outlives_its_waiting_turn_and_the_daemon(daemon):
    daemon.edit_policy({"tools": {"wait": "2m"}})
    daemon.restart(wait="readyz")
    with daemon.local_socket("agent.sock") as leaves, daemon.local_socket("agent.sock") as stays:
        for peer, name in (leaves, "a"), (stays, "b"):
            question = {"tool": name, "agent": "main", "params": {}}
            peer.sendall(json.dumps({"op": "agent.tool", "params": question}).encode() + b"\n")
            daemon.wait_approval(method=f"tool.{name}")
        leaves.close()
        daemon.restart(wait="readyz")

    for request in daemon.approvals(state="pending"):
        daemon.cli("approvals", "approve", request["id"], "--yes")
    assert [call(daemon, name)["status"] for name in "ab"] == ["allowed", "allowed"]


def test_a_lockdown_refuses_tools_and_changes(daemon):
    daemon.cli("lockdown")
    assert "lockdown" in call(daemon, "read")["message"]
    assert "lockdown" in change(daemon, "workspace.files.set", {
        "agentId": "main", "name": "skills/a/SKILL.md", "content": "x"})["message"]


def test_bad_questions_are_refused_with_the_cause(daemon):
    for op in "agent.tool", "agent.change", "agent.report":
        for question in {}, {"tool": "x", "agent": "*", "params": {}}, {"tool": "x", "agent": "a"}:
            assert daemon.rpc(op, question, name="agent.sock")["error"]["reason"] == "bad_request"
    assert not daemon.rpc("agent.answer", {"id": 1, "ok": True, "body": {}}, "agent.sock")["ok"]
    assert not daemon.rpc("agent.attach")["ok"], "the control socket took a plugin"


@pytest.mark.parametrize("op, tool, more", [
    ("agent.tool", "read", {}), ("agent.tool", "unlisted", {}), ("agent.report", "read", {}),
    ("agent.change", "write", {"method": "cron.list"})])
def test_ids_that_a_client_or_the_model_chose_bring_no_secret_or_bulk_into_the_log(
        daemon, op, tool, more):
    for chosen in daemon.gateway.token, "x" * 100_000:
        ask(daemon, op, tool, {}, run=chosen, call=chosen, **more)
    wait_for(lambda: len([r for r in daemon.records() if "toolCall" in r]) >= 2)
    logged = json.dumps(daemon.records())
    assert daemon.gateway.token not in logged and len(logged) < 100_000


@pytest.mark.parametrize("op, question", [
    ("agent.tool", {"tool": "exec", "params": {"command": "x" * 25_000}}),
    ("agent.tool", {"tool": "gateway", "params": {"a": "x" * 25_000, "b": "x" * 25_000}}),
    ("agent.change", {"method": "agents.files.set", "turn": "owner", "params": {
        "agentId": "main", "name": "MEMORY.md", "content": "x" * 50_000}}),
    ("agent.change", {"method": "agents.files.set", "params": {
        "agentId": "main", "name": "SOUL.md", "content": "x" * 50_000}}),
    ("agent.report", {"outcome": "failed", "error": "x" * 25_000, "call": "x" * 25_000}),
], ids=["allowed", "denied", "memory", "held", "outcome"])
def test_an_agent_cannot_fill_the_log(stopped, gateway, op, question):
    stopped.edit_policy({"tools": {"wait": "0"}, "rates": {"each": {"logMb": "1/h"}}})
    daemon = stopped.start(wait="readyz")
    question = {"tool": "write", "params": {}, **question}
    for _ in range(25):
        ask(daemon, op, **question)
    assert call(daemon, "exec", agent="other")["status"] == "allowed"
    before = len(gateway.changes), len(daemon.records(kind="tool"))

    ask(daemon, op, **question)
    ask(daemon, "agent.report", "exec", {}, outcome="denied")
    refused = call(daemon, "exec")
    assert refused["status"] == "denied"
    assert "agent:main is over its rate limit for logMb" in refused["message"]
    assert (len(gateway.changes), len(daemon.records(kind="tool"))) == before

    ask(daemon, "agent.report", "exec", {}, outcome="done", call="begun-earlier")
    daemon.wait_record(kind="tool", toolCall="begun-earlier")
    assert daemon.records(kind="refusal", subject="agent:main", reason="rate_limited")


def test_a_summary_names_what_is_asked_and_holds_no_other_value(daemon):
    def summary(tool, params, **more):
        held = call(daemon, tool, params, **more)["approval"]
        return daemon.rpc("approvals.get", {"id": held})["result"]["summary"]

    assert summary("cal__list", {"query": "dentist"}) == "Use the tool cal__list"
    assert summary("scrape", {}, host="a.test") == "Use the tool scrape on a.test"
    assert summary("message", {"action": "ban", "target": "@al\n", "reason": "private"}) == (
        "Use the tool message: action ban, target @al<U+000A>")
    assert summary("exec", {"command": "git push private"}, hold="openclaw.exec") == (
        "Use the tool exec to run git")
    assert summary("exec", {"command": "PIN=1 git"}, hold="openclaw.exec") == "Use the tool exec"
    assert summary("/login", {"command": "/login private"}) == "Obey the chat command /login"


def test_a_theme_and_an_edit_of_the_bots_message_need_no_approval(daemon):
    def status(tool, action, turn="owner"):
        return call(daemon, tool, {"action": action}, turn=turn)["status"]

    assert status("theme", "set") == status("message", "edit") == "allowed"
    assert status("theme", "set", "stranger") == status("theme", "import") == "pending"
