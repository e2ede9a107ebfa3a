"""What the Control UI needs of the protocol. real/test_control_ui*.py have the UI itself."""

import hashlib

from support.held import JOB, Held, patch, soul


def test_a_stale_write_is_refused_in_the_gateways_own_terms(daemon, gateway):
    def details(refusal):
        assert refusal["details"].pop("gatelatch")["reason"] == "approval_stale"
        return refusal["details"]

    path = gateway.workspace / "SOUL.md"
    path.write_text("Be kind.\n")
    client = daemon.connect("operator")
    held = Held(daemon, client, *soul("Be brief.\n"))
    path.write_text("By hand.\n")
    held.approve(status=1)
    conflict = {"type": "agent_file_conflict", "name": "SOUL.md",
                "currentHash": hashlib.sha256(b"By hand.\n").hexdigest()}
    assert details(held.answer()["error"]) == conflict
    assert details(client.refused(*soul("x", expectedHash="0" * 64)).error) == conflict

    job = gateway.call("cron.add", JOB)["id"]
    update = {"id": job, "expectedConfigRevision": "old", "patch": {"name": "new"}}
    assert details(client.refused("cron.update", update).error) == {
        "code": "CRON_JOB_CHANGED", "expectedConfigRevision": "old",
        "actualConfigRevision": gateway.call("cron.get", {"id": job})["configRevision"]}
    assert "config changed since last load" in client.refused(
        *patch({"ui": {"a": 1}}, baseHash="old")).message


def test_a_denial_is_no_conflict(daemon):
    held = Held(daemon, daemon.connect("operator"), *soul("Be brief.\n"))
    held.deny()
    assert list(held.answer()["error"]["details"]) == ["gatelatch"]
