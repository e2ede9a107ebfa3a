"""What the Control UI needs of the protocol. real/test_control_ui*.py have the UI itself."""

import hashlib

from support import wait_for
from support.control_ui import ui
from support.device import Device
from support.held import JOB, Held, patch, soul
from support.plugin import attached
from support.standin import hello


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


def test_hello_lets_the_ui_keep_its_token_whatever_the_gateways_own_mode(daemon):
    snapshot = ui(daemon, "viewer").hello["snapshot"]
    assert snapshot["authMode"] == "token"
    assert snapshot["sessionDefaults"]["defaultAgentId"] == "main"


def test_the_ui_is_offered_its_assistant_so_that_it_shows_why_that_is_blocked(daemon, gateway):
    offered = ["openclaw.chat", "terminal.open", "health"]
    gateway.on("connect", lambda request: request.answer(accept(request, offered)))
    client = ui(daemon)
    assert client.hello["features"]["methods"] == ["openclaw.chat", "health"]
    assert daemon.connect("operator").hello["features"]["methods"] == ["health"]
    refusal = client.refused("openclaw.chat", {"sessionId": "s", "welcomeVariant": "new-agent"})
    assert refusal.reason == "denied_by_policy" and "agents.create" in refusal.message
    assert not gateway.received("openclaw.chat")


def test_a_plugins_report_is_acknowledged_in_the_gateways_place(daemon, gateway):
    report = "plugins.controlUi.report", {"pluginId": "p", "revision": "0", "status": "activated"}
    assert ui(daemon, "viewer").call(*report) == {"ok": True}
    assert daemon.connect(scopes=["logs:read"]).refused(*report).reason == "missing_scope"
    assert not gateway.received(report[0])


def accept(request, methods):
    request.connection.params, request.connection.scopes = request.params, request.params["scopes"]
    return {**hello(request.gateway, request.scopes, "token"), "features": {"methods": methods}}


def test_a_held_save_outlasts_its_token_and_nothing_else_does(daemon, gateway):
    client = ui(daemon)
    held = Held(daemon, client, *soul("Be brief.\n"))
    daemon.rpc("token.expire", {"token": client.token})
    # To judge this one, the job would be fetched.
    assert client.refused("cron.get", {"id": "j"}).reason == "token_expired"
    assert not gateway.received("cron.get")
    gateway.emit("chat", {"sessionKey": "agent:main:main", "runId": "r", "state": "final"})
    gateway.emit("tick", {"ts": 1})
    client.event("tick")
    assert not client.events("chat")
    held.approve()
    assert held.answer()["ok"]


def test_a_connection_that_is_owed_nothing_ends_with_its_token(daemon):
    idle, script = ui(daemon), daemon.connect("operator")
    Held(daemon, script, *soul("Be brief.\n"))
    for client in idle, script:
        daemon.rpc("token.expire", {"token": client.token})
        assert "expired" in client.wait_closed().reason


def test_revoking_an_expired_token_ends_its_wait(daemon):
    client = ui(daemon)
    held = Held(daemon, client, *soul("Be brief.\n"))
    daemon.rpc("token.expire", {"token": client.token})
    daemon.cli("token", "revoke", client.token.id)
    assert "revoked" in client.wait_closed().reason
    held.wait("cancelled")


def test_only_a_browser_that_proved_its_key_goes_on_with_a_fresh_token(daemon):
    device = Device(daemon)
    link = daemon.cli("ui", "--device", "phone", "--json").json["link"]
    with device.connect(link) as browser:
        bearer = ui(daemon, token=device.token)
        held = Held(daemon, browser, *soul("one"))
        Held(daemon, bearer, *soul("two"))
        daemon.rpc("token.expire", {"token": device.token})
        wait_for(lambda: browser.answer(browser.send("health"))["ok"], "a fresh token")
        assert bearer.refused("health").reason == "token_expired"
        held.deny("--reason", "too curt")
        assert "too curt" in held.answer()["error"]["message"]
        fresh = daemon.wait_record(kind="call", method="health", decision="allow")["token"]
        daemon.cli("token", "revoke", fresh)
        assert "revoked" in browser.wait_closed().reason


def test_an_owners_first_message_is_sent_as_any_later_one(daemon, gateway):
    create = {"agentId": "main", "message": "hello", "label": "new", "idempotencyKey": "k"}
    client = ui(daemon)
    with attached(daemon):
        made = client.call("sessions.create", create)
        [created], [sent] = gateway.received("sessions.create"), gateway.received("chat.send")
        assert created.params == {"agentId": "main", "label": "new"}
        assert "operator.admin" in sent.scopes and "operator.admin" not in created.scopes
        assert sent.params == {
            "sessionKey": made["key"], "agentId": "main", "idempotencyKey": made["runId"],
            "message": "hello", "suppressCommandInterpretation": True}
        assert made["runStarted"] and made["entry"]["label"] == "new"
        assert daemon.wait_record(kind="outcome", method="chat.send")["run"] == made["runId"]

        gateway.fail("chat.send", "no model")
        made = client.call("sessions.create", {"message": "", "attachments": [{"content": "eA=="}]})
        assert (made["runStarted"], made["runError"]["message"]) == (False, "no model")

        gateway.fail("sessions.create", "no room")
        assert client.refused("sessions.create", create).message == "no room"
    assert len(gateway.received("chat.send")) == 2


def test_any_other_first_message_stays_in_its_call(daemon, gateway):
    owner = ui(daemon)
    once = daemon.cli("token", "mint", "--subject", "s", "--role", "operator", "--uses", "1")
    hello = {"message": "hello"}
    with attached(daemon):
        for client, params in [
                (ui(daemon, "chat"), hello), (ui(daemon, token=once.stdout.strip()), hello),
                (owner, {"message": "/status"}), (owner, {"message": " ", "attachments": []}),
                (owner, {**hello, "task": "this"}), (owner, {**hello, "emitCommandHooks": True})]:
            client.call("sessions.create", params)
            assert gateway.received("sessions.create")[-1].params == params
    assert not gateway.received("chat.send")


def test_a_first_message_meets_the_rules_for_chat_send(stopped, gateway):
    stopped.edit_policy({"rules": [
        {"name": "quiet", "method": "chat.send", "effect": "chat", "decision": "deny"}]})
    daemon = stopped.start(wait="readyz")
    with attached(daemon):
        made = ui(daemon).call("sessions.create", {"message": "hello"})
    assert not made["runStarted"] and "quiet" in made["runError"]["message"]
    assert not gateway.received("chat.send")
