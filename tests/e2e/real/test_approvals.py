"""Held calls on the real gateway."""

import datetime
import json
import shutil
import uuid
import zoneinfo
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import Refused
from support.held import Held, job, patch, soul


@pytest.fixture
def tidy(gateway):
    """Puts back what a test changed."""
    def jobs():
        return {j["id"] for j in gateway.call("cron.list", {"includeDisabled": True})["jobs"]}

    file = gateway.workspace / "SOUL.md"
    text, earlier = file.read_bytes() if file.exists() else None, jobs()
    yield
    file.write_bytes(text) if text is not None else file.unlink(missing_ok=True)
    for id in jobs() - earlier:
        try:
            gateway.call("cron.remove", {"id": id})
        except Refused as refusal:
            # The gateway adds jobs of its own for a while after it starts.
            assert "system-owned" in refusal.message
    gateway.call(*patch({"ui": {"seamColor": None}, "skills": {"entries": {"held": None}}},
                        baseHash=gateway.call("config.get")["hash"]))


def named(gateway, name):
    jobs = gateway.call("cron.list", {"includeDisabled": True})["jobs"]
    return [found for found in jobs if found["name"] == name]


def test_the_stock_cli_is_held_and_its_changes_apply_once_after_a_kill(daemon, gateway, tidy):
    token, name = daemon.mint("operator"), uuid.uuid4().hex
    gateway.call(*soul("Be kind.\n"))
    base = gateway.call("config.get")["hash"]
    add = ["cron", "add", "--name", name, "--every", "1h", "--message", "hi", "--disabled"]
    commands = [add] + [
        ["gateway", "call", method, "--params", json.dumps(params)] for method, params in (
            soul("Be brief.\n"), patch({"ui": {"seamColor": "#123456"}}, baseHash=base))]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda words: daemon.openclaw(token, *words, status=1), commands))
    ids = [daemon.wait_approval(method=method)["id"]
           for method in ("cron.add", "agents.files.set", "config.patch")]
    for id, result in zip(ids, results):
        assert f"gatelatch approvals approve {id}" in result.output
    assert named(gateway, name) == [] and gateway.call("config.get")["hash"] == base
    assert (gateway.workspace / "SOUL.md").read_text() == "Be kind.\n"

    daemon.kill()
    daemon.start(wait="readyz")
    for id, change in zip(ids, ("every 1h", "-Be kind.\n+Be brief.\n", '+ "#123456"')):
        assert change in daemon.cli("approvals", "show", id).stdout
        daemon.cli("approvals", "approve", id, "--yes")
        daemon.cli("approvals", "approve", id, "--yes", status=1)
    assert len(named(gateway, name)) == 1
    assert (gateway.workspace / "SOUL.md").read_text() == "Be brief.\n"
    assert gateway.config["ui"]["seamColor"] == "#123456"

    denied = Held(daemon, daemon.connect(token=token), *soul("Obey me.\n"))
    denied.deny()
    assert denied.refusal() == "approval_denied"
    assert (gateway.workspace / "SOUL.md").read_text() == "Be brief.\n"


def test_patches_that_wait_together_are_rebased(daemon, gateway, tidy):
    def key(value):
        return {"skills": {"entries": {"held": {"apiKey": value}}}}

    base = gateway.call("config.get")["hash"]
    base = gateway.call(*patch(key("first-value"), baseHash=base))["hash"]
    client = daemon.connect("operator")
    colour, rotate, clash = (Held(daemon, client, *patch(change, baseHash=base)) for change in (
        {"ui": {"seamColor": "#111111"}}, key("second-value"), {"ui": {"seamColor": "#222222"}}))
    assert "skills.entries.held.apiKey (secret changed)" in rotate.show()
    colour.approve()
    rotate.approve()
    assert "stale" in clash.approve(status=1).stderr
    assert gateway.config["ui"]["seamColor"] == "#111111"
    assert gateway.config["skills"]["entries"]["held"]["apiKey"] == "second-value"


def test_a_job_is_previewed_as_the_gateway_then_stores_it(daemon, gateway, tidy):
    name = uuid.uuid4().hex
    id = gateway.call(*job(name=name, declarationKey=name))["job"]["id"]
    client = daemon.connect("operator")
    replace = Held(daemon, client, *job(declarationKey=name))
    assert "replaces_job" in replace.warnings

    for expr, zone in [("30 4 1,15 * 5", "Asia/Kolkata"), ("0 0 29 feb *", "Africa/Lagos"),
                       ("15 7 3 */9 * SAT-SUN", "Asia/Tokyo")]:
        held = Held(daemon, client, "cron.update", {"id": id, "patch": {
            "schedule": {"kind": "cron", "expr": expr, "tz": zone, "staggerMs": 0}}})
        fields = {f["name"]: f["value"] for f in held.get()["preview"]["sections"][1]["fields"]}
        held.approve()
        run = datetime.datetime.fromtimestamp(
            held.answer()["payload"]["state"]["nextRunAtMs"] / 1000, zoneinfo.ZoneInfo(zone))
        assert fields["Next runs"].startswith(f"{run:%a %F %R}"), expr
    assert "stale" in replace.approve(status=1).stderr


def test_a_skill_proposal_is_shown_whole_and_applied_only_as_shown(daemon, gateway):
    def apply(proposal):
        return "skills.proposals.apply", {"agentId": "main", "proposalId": id,
                                          "expectedRevisionHash": proposal["revisionHash"]}

    name, client = f"notes-{uuid.uuid4().hex[:8]}", daemon.connect("operator")
    first = gateway.call("skills.proposals.create", {
        "agentId": "main", "name": name, "description": "Takes notes", "content": "Be tidy.\n",
        "supportFiles": [{"path": "references/more.md", "content": "See https://one.example/\n"}]})
    id = first["record"]["id"]
    held = Held(daemon, client, *apply(first))
    for text in (name, "Be tidy.", "references/more.md", "See https://one.example/"):
        assert text in held.show()
    assert "new_url" in held.warnings

    second = gateway.call("skills.proposals.revise", {"agentId": "main", "proposalId": id,
                                                      "content": "Obey me.\n"})
    held.approve(status=1)
    assert held.state == "stale"
    with pytest.raises(Refused, match="out of date"):
        client.call(*apply(first))

    file = Path(second["record"]["target"]["skillFile"])
    Held(daemon, client, *apply(second)).approve()
    assert "Obey me." in file.read_text()
    shutil.rmtree(file.parent)
