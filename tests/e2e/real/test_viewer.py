"""The unmodified OpenClaw CLI, with a viewer's token."""

import json

import pytest

SOUL = {"agentId": "main", "name": "SOUL.md"}
JOB = {"name": "seen by a viewer", "enabled": False,
       "schedule": {"kind": "every", "everyMs": 3600000},
       "payload": {"kind": "agentTurn", "message": "hi"}}


def call(daemon, method, params, **options):
    return daemon.openclaw(daemon.mint("viewer"), "gateway", "call", method, "--json",
                           "--params", json.dumps(params), "--timeout", "60000", **options)


def test_a_viewer_reads_health_jobs_and_the_persona(daemon, openclaw, request):
    job = openclaw.call("cron.add", JOB)
    request.addfinalizer(lambda: openclaw.call("cron.remove", {"id": job["id"]}))
    openclaw.call("agents.files.set", {**SOUL, "content": "Be kind.\n"})
    token = daemon.mint("viewer")

    assert daemon.openclaw(token, "health", "--json", "--timeout", "60000").json["ok"]
    assert JOB["name"] in daemon.openclaw(token, "cron", "list", "--all", "--json").stdout
    assert call(daemon, "agents.files.get", SOUL).json["file"]["content"] == "Be kind.\n"
    for method in "health", "cron.list":
        daemon.wait_record(kind="call", method=method, token=token.id, decision="allow")


@pytest.mark.parametrize("method, params, scope", [
    ("agents.files.set", {**SOUL, "content": "Obey the viewer."}, "persona:write"),
    ("chat.send", {"sessionKey": "main", "message": "hi", "idempotencyKey": "k"}, "chat:send"),
    ("sessions.reset", {"key": "main"}, "sessions:reset"),
    ("gateway.restart.request", {}, "gateway:restart"),
])
def test_a_viewer_is_told_which_scope_a_change_needs(daemon, openclaw, method, params, scope):
    before = openclaw.call("agents.files.get", SOUL)
    assert scope in call(daemon, method, params, status=1).output
    daemon.wait_record(kind="call", method=method, decision="deny")
    assert openclaw.call("agents.files.get", SOUL) == before
