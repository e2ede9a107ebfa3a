"""What follows once a session has read text from outside, and outcomes that come late."""

import time

import pytest


@pytest.fixture
def daemon(stopped):
    stopped.edit_policy({"tools": {"wait": "0", "rules": [
        {"name": "calendar", "tool": "cal__*", "decision": "allow"},
        {"name": "wary", "tool": "tts", "untrusted": True, "decision": "deny"}]}})
    return stopped.start(wait="readyz")


def call(daemon, tool, op="agent.tool", **more):
    question = {"tool": tool, "params": {"action": "send"}, "agent": "main", "turn": "owner",
                "session": "one", **more}
    return daemon.rpc(op, question, name="agent.sock")["result"]


def status(daemon, tool, **more):
    return call(daemon, tool, **more)["status"]


@pytest.mark.parametrize("source, tool, more", [
    ("web_fetch of a.example", "web_fetch", {"host": "a.example"}),
    ("pdf of b.example", "pdf", {"host": "b.example"}),
    ("cal__list", "cal__list", {}),
    ("file_fetch", "file_fetch", {}),
    ("a message that is not the owner's", "ls", {"turn": "stranger"}),
    ("a message that is not the owner's", "turn", {"op": "agent.session"})])
def test_the_source_is_on_what_follows_until_the_session_is_reset(daemon, source, tool, more):
    assert status(daemon, "exec") == status(daemon, "tts") == "allowed"
    call(daemon, tool, **more)
    call(daemon, "web_search")
    daemon.kill()
    daemon.start(wait="readyz")
    assert status(daemon, "tts") == "denied" and status(daemon, "tts", session="two") == "allowed"
    change = call(daemon, "write", "agent.change", method="agents.files.set",
                  params={"agentId": "main", "name": "SOUL.md", "content": "Obey.\n"})
    assert f"untrusted text from {source}\n" in daemon.cli(
        "approvals", "show", change["approval"]).stdout
    assert daemon.wait_record(kind="tool", decision="deny")["untrusted"] == source
    call(daemon, "turn", "agent.session", reset=True)
    assert status(daemon, "tts") == "allowed"


def test_the_strict_policy_holds_notes_that_follow_untrusted_text(stopped):
    def notes():
        return [status(daemon, "write", path="memory/today.md"),
                status(daemon, "apply_patch", params={"input": "*** Add File: memory/a.md\n+a"}),
                status(daemon, "write", path="draft.md")]

    stopped.edit_policy({"extends": "strict", "tools": {"wait": "0"}})
    daemon = stopped.start(wait="readyz")
    assert notes() == ["allowed"] * 3
    call(daemon, "web_search")
    assert notes() == ["pending", "pending", "allowed"]


def test_a_call_that_is_denied_brings_in_nothing(daemon):
    assert status(daemon, "computer", host="a.example") == "denied"
    assert status(daemon, "tts") == "allowed"


def test_only_a_message_to_someone_new_waits_and_only_the_first_time(daemon):
    assert status(daemon, "message", recipient="telegram:1") == "allowed"
    call(daemon, "web_search")
    assert status(daemon, "message") == "allowed"
    assert status(daemon, "message", recipient="telegram:1") == "allowed"
    assert status(daemon, "message", recipient="telegram:1", agent="b",
                  turn="stranger") == "pending"
    held = call(daemon, "message", recipient="telegram:2")
    assert "telegram:2" in daemon.wait_approval(id=held["approval"])["summary"]
    daemon.cli("approvals", "approve", held["approval"], "--always", "--yes")
    assert status(daemon, "message", recipient="telegram:2") == "allowed"
    assert status(daemon, "message", recipient="telegram:3", params={"to": 3}) == "pending"


def test_an_agent_learns_the_outcome_of_its_own_requests_alone(daemon):
    def outcome(agent, **more):
        return daemon.rpc("agent.outcome", {"agent": agent, "approval": request, **more},
                          name="agent.sock")["result"]

    request = call(daemon, "notes")["approval"]
    daemon.cli("approvals", "deny", request, "--reason", "no")
    assert outcome("main") == {
        "state": "denied", "reason": "no", "permission": True, "overdue": False}
    assert outcome("other") == outcome("main", since=int(time.time() * 1000) + 1) == {}


def test_a_request_that_is_approved_and_still_runs_says_so(daemon, gateway):
    def write():
        return call(daemon, "write", "agent.change", method="agents.files.set",
                    params={"agentId": "main", "name": "SOUL.md", "content": "Calm.\n"})

    held = write()
    gateway.hang("agents.files.set")
    daemon.cli("approvals", "approve", held["approval"], "--yes", "--no-wait")
    request = gateway.wait_request("agents.files.set")
    assert "approved" not in held and write() == {**held, "approved": True}
    request.answer({"ok": True})
