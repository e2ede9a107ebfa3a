"""Before `gatelatch harden`, a turn's tools could read the gateway's token, so none starts."""

import pytest

SESSION = "agent:main:a"
TURN = {"sessionKey": SESSION, "message": "hi", "idempotencyKey": "run-1"}
JOB = {"name": "j", "schedule": {"kind": "every", "everyMs": 60000},
       "payload": {"kind": "agentTurn", "message": "hi"}}


@pytest.fixture
def fresh(gateway, make_daemon):
    """A daemon after only `init` and `serve`."""
    return make_daemon(gateway).init(unjailed_turns=False).start(wait="readyz")


def test_no_call_starts_or_schedules_a_turn(fresh, gateway):
    job = gateway.call("cron.add", {**JOB, "enabled": False})["id"]
    before = list(gateway.changes)
    client = fresh.connect("operator", ["tools:invoke"])
    for method, params in [
        ("chat.send", TURN), ("agent", TURN), ("sessions.send", {"key": SESSION, "message": "hi"}),
        ("sessions.create", {"task": "hi"}), ("tools.invoke", {"name": "web_fetch"}),
        ("wake", {"text": "hi"}), ("cron.run", {"id": job}), ("cron.add", JOB),
        ("cron.add", {**JOB, "enabled": True}), ("cron.add", {**JOB, "enabled": None}),
        ("cron.update", {"id": job, "patch": {"enabled": True}}),
        ("cron.update", {"id": job, "patch": {"payload": JOB["payload"]}}),
        ("cron.scratch.set", {"id": job, "content": "hi"}), ("set-heartbeats", {"enabled": True}),
        ("skills.proposals.requestRevision", {}),
    ]:
        assert "`gatelatch harden`" in client.refused(method, params).message, method
    for path in "/v1/chat/completions", "/v1/responses", "/tools/invoke":
        answer = fresh.http(path, "POST", {"tool": "web_fetch"}, token=client.token)
        assert answer.status == 403 and "`gatelatch harden`" in answer.text, path
    assert gateway.changes == before and not fresh.approvals()


def test_a_job_can_still_be_added_switched_off_or_removed(fresh, gateway):
    job = gateway.call("cron.add", JOB)["id"]
    client = fresh.connect("operator")
    for method, params in [("cron.add", {**JOB, "enabled": False}), ("cron.remove", {"id": job}),
                           ("cron.update", {"id": job, "patch": {"enabled": False}})]:
        client.send(method, params)
        fresh.wait_approval(method=method)


def test_a_job_that_was_held_before_an_undo_is_not_added_after_it(fresh, gateway):
    fresh.cli("harden", "--mark-only")
    client = fresh.connect("operator")
    call = client.send("cron.add", JOB)
    held = fresh.wait_approval()
    fresh.cli("harden", "--undo", "--mark-only")
    fresh.cli("approvals", "approve", held["id"], "--yes", status=None)
    assert "gatelatch harden" in client.answer(call)["error"]["message"]
    assert gateway.changes == []


@pytest.mark.parametrize("allowed, words", [(False, "turns are refused"), (True, "reach the host")])
def test_explain_and_the_warnings_say_what_a_turn_meets(gateway, make_daemon, allowed, words):
    daemon = make_daemon(gateway).init(unjailed_turns=allowed).start(wait="readyz")
    explained = daemon.cli("policy", "explain", "--role", "chat", "chat.send", "--json",
                           status=int(not allowed)).json
    assert (explained["rule"] != "unhardened") == allowed
    assert words in daemon.log
    assert words in daemon.cli("token", "mint", "--subject", "a", "--role", "chat").stderr
    client = daemon.connect("chat")
    assert client.answer(client.send("chat.send", TURN))["ok"] == allowed
