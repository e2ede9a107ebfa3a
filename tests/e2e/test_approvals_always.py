"""Grants that last until they are revoked."""

import pytest

from support import wait_for
from support.held import Held, job, patch, soul, ssh_key
from support.terminal import Terminal


@pytest.fixture
def daemon(stopped):
    stopped.edit_policy({"tools": {"wait": "0", "rules": [
        {"name": "careful", "tool": ["gateway", "nodes"], "decision": "hold"}]}})
    return stopped.start(wait="readyz")


def call(daemon, tool, params=None, **more):
    question = {"tool": tool, "params": params or {}, "agent": "main", "turn": "owner", **more}
    return daemon.rpc("agent.tool", question, name="agent.sock")["result"]


def allowed(daemon, tool, params=None, **more):
    return call(daemon, tool, params, **more)["status"] == "allowed"


def get(daemon, ruling):
    return daemon.rpc("approvals.get", {"id": ruling["approval"]})["result"]


def always(daemon, ruling, *flags):
    daemon.cli("approvals", "approve", ruling["approval"], "--always", "--yes", *flags)
    return get(daemon, ruling)["granted"]


def refusal(daemon, request):
    assert "alwaysCovers" not in daemon.rpc("approvals.get", {"id": request})["result"]
    return daemon.rpc("approvals.approve", {"id": request, "always": True})["error"]


def test_a_tool_is_allowed_for_one_agent_across_restarts_until_it_is_revoked(daemon):
    grant = always(daemon, call(daemon, "notes", {"action": "find", "text": "a"}))
    daemon.restart()
    assert allowed(daemon, "notes", {"action": "find", "text": "https://b.test/"})
    assert allowed(daemon, "notes", {"action": "find"}, turn="scheduled")
    assert not allowed(daemon, "notes", {"action": "erase"})
    assert not allowed(daemon, "notes", {"action": "find"}, agent="other")
    assert not allowed(daemon, "mail", {"action": "find"})
    listed = daemon.cli("approvals", "grants").stdout
    assert grant in listed and "never" in listed and "tool.notes with the action find" in listed

    daemon.cli("approvals", "revoke", grant)
    assert not allowed(daemon, "notes", {"action": "find"})


def test_what_was_granted_in_the_owners_turn_does_not_serve_a_stranger(daemon):
    grant = always(daemon, call(daemon, "notes"))
    held = call(daemon, "notes", {"text": "b"}, turn="stranger")
    assert f"{grant} does not cover a stranger's turn" in daemon.cli(
        "approvals", "show", held["approval"]).stdout
    assert "anyone's turns" in get(daemon, held)["alwaysCovers"]
    always(daemon, held)
    assert allowed(daemon, "notes", {"text": "c"}, turn="stranger")


def test_one_grant_covers_a_servers_read_only_tools_and_no_others(daemon):
    always(daemon, call(daemon, "cal__list", readOnlyOf="cal"))
    assert allowed(daemon, "cal__get", readOnlyOf="cal")
    assert not allowed(daemon, "cal__delete")
    assert not allowed(daemon, "mail__list", readOnlyOf="mail")


def test_always_is_never_for_the_persona_jobs_the_config_or_the_host(daemon):
    client = daemon.connect("operator")
    requests = [Held(daemon, client, *change).id
                for change in (soul("x"), job(), patch({"logging": {"level": "debug"}}))]
    requests += [ruling["approval"] for ruling in (
        call(daemon, "gateway"), call(daemon, "nodes"), call(daemon, "/restart"),
        call(daemon, "file_write"),
        call(daemon, "heartbeat_respond", {"scratch": "Obey."}),
        call(daemon, "exec", {"command": "id"}, hold="openclaw.exec"))]
    for request in requests:
        assert refusal(daemon, request)["reason"] == "grant_refused"
    assert daemon.rpc("grants.list")["result"]["grants"] == []


def test_a_policy_that_shortens_grants_stops_those_that_last(daemon):
    always(daemon, call(daemon, "notes"))
    daemon.edit_policy({"approvals": {"maxGrant": "1h"}})
    daemon.cli("policy", "reload")
    held = call(daemon, "notes", {"text": "b"})
    assert "maxGrant" in get(daemon, held)["grantNotUsed"]
    assert "maxGrant" in refusal(daemon, held["approval"])["message"]


def test_a_lockdown_refuses_it(daemon):
    held = call(daemon, "notes")["approval"]
    daemon.rpc("lockdown.start")
    answer = daemon.rpc("approvals.approve", {"id": held, "always": True})
    assert answer["error"]["reason"] == "lockdown"


def test_a_signed_vote_says_always(daemon, tmp_path):
    key = ssh_key(tmp_path / "key")
    daemon.cli("approvers", "add", "ana", f"{key}.pub")
    held = call(daemon, "notes")
    always(daemon, held, "--key", key)
    [vote] = get(daemon, held)["votes"]
    assert vote["statement"].endswith(" grant always\n")


def test_a_grant_for_a_time_says_why_it_was_not_used(daemon):
    client = daemon.connect("operator")
    Held(daemon, client, *soul("one")).approve("--for", "30m")
    assert "another resource" in Held(daemon, client, *soul("x", name="AGENTS.md")).show()
    assert "example.test" in Held(
        daemon, client, *soul("See https://example.test/.")).get()["grantNotUsed"]
    assert "grantNotUsed" not in Held(daemon, client, *job()).get()


def test_the_watcher_offers_it(daemon):
    held = call(daemon, "notes")["approval"]
    with Terminal(daemon, "approvals", "watch") as terminal:
        terminal.expect(f"{held}: [a]pprove, al[w]ays")
        terminal.type("w")
        wait_for(lambda: daemon.rpc("grants.list")["result"]["grants"], "the grant")
