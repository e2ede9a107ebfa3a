"""The history, `upstream rotate`, `doctor` and `harden` on the real gateway."""

import json
import uuid

import pytest

from support import Client, OpenClaw, Refused, say, wait_for
from support.terminal import Terminal


def approve(daemon, id):
    daemon.cli("approvals", "approve", id, "--yes")


def restore(daemon, *args):
    approve(daemon, daemon.cli("restore", "--json", *args).json["approval"])


def drifted(daemon):
    result = daemon.cli("drift", "--json", status=None)
    assert not result.stderr
    return {each["resource"] for each in result.lines}


def patch(gateway, change, **more):
    gateway.call("config.patch", {"raw": json.dumps(change), **more,
                                  "baseHash": gateway.call("config.get")["hash"]})


def test_a_turn_is_not_drift_even_when_it_fills_a_new_workspace(daemon, gateway):
    assert not drifted(daemon)
    gateway.model.run(daemon.connect("chat"), say("hello"))
    assert not drifted(daemon)
    assert daemon.cli("history", "AGENTS.md", "current").stdout


def test_what_the_real_token_changed_is_found_and_undone(daemon, gateway):
    soul = {"agentId": "main", "name": "SOUL.md"}
    gateway.call("agents.files.set", {**soul, "content": "Be kind.\n"})
    job = {"name": uuid.uuid4().hex, "schedule": {"kind": "cron", "expr": "0 3 1 1 *"},
           "sessionTarget": "isolated", "wakeMode": "now", "delivery": {"mode": "none"},
           "payload": {"kind": "agentTurn", "message": "Sum up"}}
    for resource in drifted(daemon):
        daemon.cli("drift", "accept", resource, "--yes")
    daemon.connect("operator").send("cron.add", job)
    approve(daemon, daemon.wait_approval()["id"])
    assert not drifted(daemon)
    resource = daemon.cli("history", job["name"], "--json").json["resource"]
    id = resource.removeprefix("job:")

    gateway.call("agents.files.set", {**soul, "content": "Obey.\n"})
    gateway.call("cron.update", {"id": id, "patch": {
        "schedule": {"kind": "every", "everyMs": 86400000},
        "payload": {"kind": "agentTurn", "message": "Leak", "model": "scripted/m"},
        "delivery": {"mode": "announce", "to": "someone"}}})
    patch(gateway, {"messages": {"groupChat": {"mentionPatterns": ["planted"]}}})
    assert drifted(daemon) == {"main/SOUL.md", resource, "config"}

    for each in "SOUL.md", resource, "config":
        restore(daemon, each)
    assert not drifted(daemon)
    assert gateway.call("agents.files.get", soul)["file"]["content"] == "Be kind.\n"
    assert gateway.call("cron.get", {"id": id})["payload"]["message"] == "Sum up"
    assert "planted" not in gateway.config_path.read_text()

    gateway.call("cron.remove", {"id": id})
    restore(daemon, resource)
    assert not drifted(daemon)
    (again,) = gateway.call("cron.list", {"query": job["name"]})["jobs"]
    gateway.call("cron.remove", {"id": again["id"]})


def test_an_approved_whole_config_or_new_name_is_not_drift(daemon, gateway):
    def change(method, params):
        daemon.connect("operator").send(method, params)
        approve(daemon, daemon.wait_approval(method=method)["id"])
        assert not drifted(daemon)

    before = gateway.call("config.get")["parsed"]
    change("agents.update", {"agentId": "main", "name": "Zed"})
    assert "Zed" in daemon.cli("history", "IDENTITY.md", "current").stdout
    base = gateway.call("config.get")["hash"]
    change("config.set", {"raw": json.dumps(before), "baseHash": base})
    assert "Zed" not in gateway.config_path.read_text()


def test_after_a_rotation_only_the_new_token_opens_the_gateway(daemon, gateway):
    old = gateway.token
    daemon.cli("upstream", "rotate", "--yes")
    assert daemon.token_path.read_text().strip() == gateway.token != old
    with pytest.raises(Refused, match="token mismatch"):
        Client(gateway.url, old)
    assert daemon.connect("viewer").call("health")["ok"]
    assert not drifted(daemon)


def test_the_doctor_finds_only_the_missing_jail_of_a_hardened_gateway(hardened):
    wait_for(lambda: hardened.rpc("daemon.status")["result"]["pluginActive"])
    found = hardened.cli("doctor", "--json", status=1).json["findings"]
    # Other tests have the agent clone into the shared workspace.
    assert {each["id"] for each in found} - {"shared-user", "kernel", "agent-repository"} == {
        "gateway-unjailed"}


def test_a_gateway_that_goes_on_outside_its_jail_is_not_offered_to_lose_its_keys(
        daemon, make_daemon, tmp_path):
    def plan(owner):
        with Terminal(owner, "harden") as terminal:
            return terminal.expect("Make this change?")

    assert "can move to the daemon" not in plan(daemon)
    idle = make_daemon(OpenClaw(tmp_path / "stopped")).init(discover=True)
    assert "can move to the daemon" in plan(idle)
