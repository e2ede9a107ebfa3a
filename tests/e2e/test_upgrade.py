"""A gateway that is another release of OpenClaw, older or newer."""

import json

from support import BIN, run, wait_for
from support.held import job
from support.openclaw import VERSION
from test_notify import receiver, serve  # noqa: F401


def test_an_upgrade_is_recorded_and_told_once(stopped, gateway, receiver):  # noqa: F811
    daemon = serve(stopped, {"url": f"{receiver.url}/hook"})
    daemon.stop()
    gateway.become("2027.1.1", "tea.brew", "see https://example.test")
    daemon.start(wait="readyz")

    record = daemon.wait_record(event="release_changed")
    assert (record["from"], record["to"], record["known"]) == (VERSION, "2027.1.1", False)
    assert record["deniedMethods"] == ["tea.brew", "see https://example.test"]
    notice = receiver.wait("/hook").body.decode()
    assert "2027.1.1" in notice and "tea.brew and 1 more" in notice and "policy compare" in notice
    assert "example.test" not in notice
    assert "policy compare" in daemon.connect("operator").refused("tea.brew").message
    assert "unknown-release" in daemon.cli("doctor", "--json", status=None).stdout

    daemon.restart(wait="readyz")
    gateway.become("2026.9.1")
    daemon.wait_record(event="release_changed", to="2026.9.1", known=True)
    assert len(daemon.records(event="release_changed")) == 2


def test_a_gateway_that_is_too_old_is_not_fronted(stopped, gateway):
    gateway.become("2026.6.35")
    daemon = stopped.start()
    wait_for(lambda: "2026.6.35 is too old" in daemon.log, "the refusal")
    assert "openclaw update" in daemon.log and daemon.http("/gatelatch/readyz").status == 503
    assert gateway.requests == []
    gateway.become("2026.7.35")
    daemon.wait_ready()


def test_a_new_param_is_refused_until_the_policy_lists_it(daemon, gateway):
    method, params = job(payload={"kind": "agentTurn", "message": "Hi.", "spell": "x"})
    assert '"payload.spell"' in daemon.connect("operator").refused(method, params).message
    assert gateway.changes == [] and daemon.approvals() == []

    daemon.edit_policy({"catalog": {"params": {method: ["payload.spell"]}}})
    daemon.cli("policy", "reload")
    daemon.connect("operator").send(method, params)
    daemon.wait_approval(method=method)


def test_a_lockdown_asks_only_what_an_older_release_takes(stopped, gateway):
    gateway.become("2026.7.36")
    gateway.sessions.update({"agent:main:busy": {"entry": {}, "running": True},
                             "agent:main:idle": {"entry": {"hasActiveRun": False}}})
    daemon = stopped.start(wait="readyz")
    daemon.cli("lockdown")
    wait_for(lambda: gateway.sessions["agent:main:busy"].get("running") is None, "the turn to end")
    gateway.sessions["agent:main:busy"]["entry"]["hasActiveRun"] = False
    wait_for(lambda: daemon.rpc("lockdown.get")["result"]["halted"], "all to be stopped")
    assert {json.dumps(call.params) for call in gateway.received("sessions.abort")} == {
        '{"key": "agent:main:busy"}'}
    assert "activeOnly" not in gateway.received("sessions.list")[0].params


def test_harden_follows_the_form_of_the_extended_stable_release(stopped, gateway):
    gateway.stop()
    (gateway.folder / "release").write_text("2026.7.35")
    config = {**gateway.config, "agents": {"list": [{"id": "Work", "sandbox": {"mode": "off"}}]}}
    gateway.write_config(config)
    assert "agents.defaults.workspace" in stopped.cli("harden", "--yes", status=1).stderr

    config["agents"]["defaults"] = {"workspace": str(gateway.workspace)}
    gateway.write_config(config)
    stopped.cli("harden", "--yes")
    agents = gateway.config["agents"]
    assert agents["list"][0]["sandbox"]["mode"] == "all" and "entries" not in agents
    assert gateway.config["skills"]["workshop"]["autonomous"] == {"enabled": False}
    assert "codeMode" not in gateway.config["tools"]
    stopped.cli("harden", "--undo", "--yes")
    assert gateway.config == config


def test_prove_tries_each_method_with_the_params_that_it_takes(tmp_path):
    """sessions.reset shares its entry with methods that call the session's key otherwise."""
    (policy := tmp_path / "policy.yaml").write_text(json.dumps({
        "roles": {"resetter": ["method:sessions.reset"]},
        "properties": [{"name": "no", "role": "resetter", "effect": "reset", "atMost": "deny"}]}))
    assert "sessions.reset" in run(BIN / "gatelatch", "policy", "prove", policy, status=1).output
