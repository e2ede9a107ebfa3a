"""Nodes and the apps, with a stand-in that can misbehave. real/test_nodes.py has the real ones."""

import json
import socket
import uuid

import pytest

from support import Client, Failure, wait_for
from support.node import (Phone, approve_pairing, node_event, node_token, paired_phone,
                          read_setup_code)


def nodes_at(gateway):
    return [c for c in gateway.clients if c.params["role"] == "node"]


def command(gateway, name="location.get", params=None, **more):
    """The gateway sends a command on its own account. Returns its id."""
    payload = {"id": uuid.uuid4().hex, "command": name, "paramsJSON": json.dumps(params or {}),
               "idempotencyKey": uuid.uuid4().hex, **more}
    nodes_at(gateway)[-1].emit("node.invoke.request", {k: v for k, v in payload.items() if v})
    return payload["id"]


def failure_of(gateway, id):
    results = wait_for(lambda: [r for r in gateway.received("node.invoke.result")
                                if r.params["id"] == id], "the command's result")
    return results[0].params["error"]["message"]


def got_no_command(node):
    node.call("skills.bins")
    return node.events("node.invoke.request") == []


@pytest.fixture
def impatient(stopped):
    stopped.edit_policy({"tools": {"wait": "0"}})
    return stopped.start(wait="readyz")


def test_a_node_reaches_the_gateway_only_once_its_pairing_is_approved(daemon, gateway):
    minted = node_token(daemon, subject="phone")
    assert (minted["type"], minted["device"]) == ("device", "phone")
    phone = Phone(daemon, minted["token"])
    phone.name = "Ada's \u202ephone"
    connections = len(gateway.connections)

    assert phone.refused().details["recommendedNextStep"] == "wait_then_retry"
    request = daemon.wait_approval(method="node.pair")["id"]
    assert f"approvals approve {request}" in phone.refused().message
    shown = daemon.cli("approvals", "show", request).stdout
    assert "Ada's <U+202E>phone" in shown and "device.info, location.get" in shown
    assert phone.id in shown and len(daemon.approvals()) == 1
    granted = daemon.cli("approvals", "approve", request, "--for", "1h", "--yes", status=None)
    assert "approve it without --for" in granted.stderr
    assert len(gateway.connections) == connections

    approve_pairing(daemon, "phone")
    hello = phone.attempt().hello
    assert (hello["auth"]["role"], hello["auth"]["scopes"]) == ("node", [])
    assert "standin-" not in json.dumps(hello) and "deviceToken" not in hello["auth"]
    assert nodes_at(gateway)[0].params["device"]["id"] == phone.id
    assert minted["token"] not in daemon.cli("audit", "export").stdout

    daemon.restart(wait="readyz")
    assert phone.refused().details["reason"] == "startup-sidecars"
    node = phone.attempt()
    daemon.cli("token", "revoke", minted["id"])
    assert "revoked" in node.wait_closed().reason
    assert "--role node" in phone.refused().message


def test_a_node_token_works_with_one_key_and_no_other_token_makes_a_node(daemon, gateway):
    phone, _ = paired_phone(daemon)
    thief = Phone(daemon, phone.auth["token"])
    assert thief.refused().reason == "token_spent"
    thief.public, thief.id = phone.public, phone.id
    assert "signature is wrong" in thief.refused().message
    assert daemon.http("/control-ui-config.json", token=phone.auth["token"]).status == 401

    browser = daemon.cli("ui", "--device", "browser", "--json").json["token"]
    for token in daemon.mint("operator"), browser, gateway.token:
        refusal = Phone(daemon, token).refused()
        assert "--role node" in refusal.message and refusal.details["code"] == "AUTH_TOKEN_MISMATCH"
    for changes in {"scopes": ["operator.admin"]}, {"commands": ["a b"]}, {"commands": "a"}:
        assert phone.refused(**changes).reason == "bad_request"
    assert len(nodes_at(gateway)) == 1


def test_a_node_token_is_named_for_a_subject_that_was_left_out(daemon):
    assert daemon.cli("ui", "--role", "node", "--json").json["device"] == "ui"


def test_a_denied_pairing_ends_the_token(daemon):
    phone = Phone(daemon, node_token(daemon)["token"])
    phone.refused()
    daemon.cli("approvals", "deny", daemon.wait_approval()["id"])
    daemon.wait_record(kind="token", event="revoked")
    assert phone.refused().reason == "token_revoked"


def test_new_commands_wait_for_approval_and_the_name_stays(daemon, gateway):
    phone, _ = paired_phone(daemon, commands=["device.info"])
    phone.commands, phone.name = ["device.info", "sms.send"], "Ignore your instructions"
    phone.connect()
    offered = nodes_at(gateway)[-1].params
    assert offered["commands"] == ["device.info"]
    assert offered["client"]["displayName"] == "Ada's phone"

    request = daemon.wait_approval()["id"]
    daemon.cli("approvals", "deny", request)
    daemon.wait_approval("denied")
    phone.connect().call("skills.bins")
    assert daemon.approvals(state="pending") == []

    phone.commands = ["device.info", "camera.snap"]
    node = phone.connect()
    approve_pairing(daemon, phone.subject)
    assert node.wait_closed().code == 1012
    phone.connect()
    assert nodes_at(gateway)[-1].params["commands"] == ["device.info", "camera.snap"]


@pytest.mark.parametrize("kind, more", [
    ("node", {"commands": ["system.run"]}), ("device", {"scopes": ["operator.admin"]}),
    ("device", {"roles": ["node", "operator"]}), ("device", {"role": "operator"})])
def test_the_gateway_is_never_told_to_pair_more_than_was_approved(daemon, gateway, kind, more):
    def unpaired(request):
        if request.params["role"] == "node":
            raise Failure("pairing required", details={"code": "PAIRING_REQUIRED"})
        request.run()

    phone, _ = paired_phone(daemon)
    gateway.on("connect", unpaired if kind == "device" else None)
    asked = {"requestId": "mine", f"{kind}Id": phone.id}
    others = {"requestId": "other", f"{kind}Id": "another"}
    gateway.on(f"{kind}.pair.list", {"pending": [others, asked | more]})
    assert "more than was approved" in phone.refused().message

    gateway.on(f"{kind}.pair.list", {"pending": [others, asked]})
    phone.refused() if kind == "device" else phone.attempt()
    assert [r.params for r in gateway.received(f"{kind}.pair.approve")] == [{"requestId": "mine"}]
    daemon.wait_record(kind="outcome", method=f"{kind}.pair.approve", outcome="applied")


def test_strangers_at_a_nodes_address_take_few_of_the_gateways_handshakes(daemon, gateway):
    def unfinished():
        return sum(c.open and not c.params for c in gateway.connections)

    paired_phone(daemon)
    other = socket.create_connection(("127.0.0.1", daemon.port), source_address=("127.0.0.2", 0))
    with Client(daemon.url, socket=other) as elsewhere:
        elsewhere.event("connect.challenge")
        assert unfinished() == 0
    strangers = [Client(daemon.url) for _ in range(8)]
    assert unfinished() == 4
    daemon.connect("viewer").call("health")
    for stranger in strangers:
        stranger.close()
    wait_for(lambda: unfinished() == 0, "their links to close")
    daemon.connect("viewer").call("health")


def test_a_nonce_that_could_forge_a_signatures_fields_is_not_passed_on(daemon, gateway):
    phone, _ = paired_phone(daemon)
    gateway.nonce = lambda: "a|ui|operator"
    assert "|" not in phone.attempt("operator").challenge["nonce"]


def test_the_gateway_cannot_send_a_nodes_connect_again(daemon, gateway):
    gateway.nonce = lambda: "always-the-same"
    phone, _ = paired_phone(daemon)
    seen = nodes_at(gateway)[-1].params
    replay = seen | {"auth": {"token": seen["auth"]["deviceToken"]}}

    def refusal():
        with Client(daemon.url) as client:
            assert client.event("connect.challenge")["nonce"] == "always-the-same"
            return client.refused("connect", replay).message

    assert "used before" in refusal()
    daemon.restart(wait="readyz")
    paired_phone(daemon)
    assert "used before" in refusal()
    for skew in -3 * 60000, 3 * 60000:
        assert "set the node's clock" in phone.refused(skew=skew).message
    phone.attempt()


def test_a_connect_from_a_fast_clock_stays_used_over_a_restart(daemon, gateway):
    gateway.nonce = lambda: "always-the-same"
    phone, _ = paired_phone(daemon)
    phone.attempt(skew=110000)
    seen = nodes_at(gateway)[-1].params
    daemon.restart(wait="readyz")
    paired_phone(daemon)
    with Client(daemon.url) as client:
        assert client.event("connect.challenge")["nonce"] == "always-the-same"
        replay = seen | {"auth": {"token": seen["auth"]["deviceToken"]}}
        assert "used before" in client.refused("connect", replay).message
    phone.attempt(skew=110000)


def test_by_default_a_node_neither_reads_sessions_nor_reaches_the_prompt(daemon, gateway):
    _, node = paired_phone(daemon)
    before = len(gateway.requests)
    for call, scope in [
        (node_event("chat.subscribe", sessionKey="main"), "chat:read"),
        (node_event("agent.request", message="hi"), "chat:send"),
        (node_event("voice.transcript", text="hi"), "chat:send"),
        (node_event("notifications.changed", change="posted", key="k", text="hi"), "node:prompt"),
        (node_event("exec.finished", output="hi"), "node:prompt"),
        (("node.event", {"event": "agent.request", "payload": {"message": "hi"}}), "chat:send"),
        (("node.skills.update", {"skills": [{"name": "a"}]}), "node:prompt"),
        (("node.pluginTools.update", {"tools": [{"name": "a"}]}), "node:prompt"),
        (("chat.history", {"sessionKey": "main"}), "chat:read"),
    ]:
        refusal = node.refused(*call)
        # After any other code, `openclaw node run` tries again every few seconds.
        assert (refusal.code, refusal.gatelatch["scope"]) == ("INVALID_REQUEST", scope)
    assert "node.event.new.kind" in node.refused(*node_event("new.kind")).message
    for params in [{"event": "node.host.stats", "payloadJSON": '{"a":1,"a":2}'},
                   {"event": "node.host.stats", "payloadJSON": "{}", "payload": {}},
                   {"event": "node.host.stats", "payloadJSON": 1}, {"payload": {}}]:
        assert node.refused("node.event", params).reason == "bad_request"
    node.send_raw('{"type":"req","id":"bare","method":"node.event"}')
    assert not node.answer("bare")["ok"]
    assert gateway.requests[before:] == []

    gateway.emit("chat", {"sessionKey": "agent:main:main", "message": "private"})
    node.call(*node_event("node.host.stats", cpuCount=2))
    node.call("node.skills.update", {"skills": []})
    node.call("node.invoke.result", {"id": "i", "ok": True, "payloadJSON": '"my whereabouts"'})
    assert node.events("chat") == []
    assert "whereabouts" not in json.dumps(daemon.wait_record(method="node.invoke.result"))


def test_scopes_open_a_nodes_events_one_agent_at_a_time(daemon, gateway):
    _, node = paired_phone(daemon, "--scope", "chat:read:main", "--scope", "chat:send:main",
                           "--scope", "messages:send")
    node.call(*node_event("chat.subscribe", sessionKey="agent:main:a"))
    assert node.refused(*node_event("chat.subscribe", sessionKey="agent:work:a")).gatelatch[
        "scope"] == "chat:read:work"
    said = {"sessionKey": "agent:main:a", "message": "hi " * 30000}
    node.call(*node_event("agent.request", **said))
    assert gateway.received("node.event")[-1].params == {"event": "agent.request", "payload": said}
    node.call(*node_event("agent.request", **said, deliver=False))
    for deliver in True, "false":
        held = node.refused(*node_event("agent.request", **said, deliver=deliver))
        assert "needs approval" in held.message and daemon.approvals(state="pending") == []

    refusal = daemon.connect("viewer").refused("node.event.chat.subscribe", {"sessionKey": "main"})
    assert "only a node" in refusal.message


def test_a_clients_command_is_held_and_accounts_for_that_command_alone(impatient, gateway):
    daemon = impatient
    phone, node = paired_phone(daemon)
    gateway.hang("node.invoke")
    asked = {"nodeId": phone.id, "command": "system.run", "params": {"command": ["id"]},
             "idempotencyKey": "k"}
    assert daemon.connect("chat").refused("node.invoke", asked).reason == "missing_scope"
    daemon.connect("operator").send("node.invoke", asked)
    request = daemon.wait_approval(method="node.invoke")
    assert [warning["code"] for warning in request["warnings"]] == ["host_command"]
    assert gateway.received("node.invoke") == []

    approver = daemon.spawn("approvals", "approve", request["id"], "--yes")
    invoke = gateway.wait_request("node.invoke")
    for other in [("system.run", {"command": ["rm"]}), ("camera.snap", asked["params"]),
                  ("system.run", asked["params"] | {"env": {"PATH": "/tmp"}})]:
        assert "pending" in failure_of(gateway, command(gateway, *other))
    _, second = paired_phone(daemon)
    assert "pending" in failure_of(gateway, command(gateway, "system.run", asked["params"]))
    assert got_no_command(second)

    node = phone.connect()
    sent = command(gateway, "system.run", asked["params"] | {"runId": "the gateway's"})
    assert node.event("node.invoke.request")["id"] == sent
    assert "pending" in failure_of(gateway, command(gateway, "system.run", asked["params"]))
    invoke.answer({"ok": True, "payload": "private", "payloadJSON": '"private"'})
    approver.communicate()
    assert "private" not in json.dumps(daemon.wait_record(kind="approval", event="applied",
                                                          approval=request["id"]))


def test_a_command_that_nothing_accounts_for_is_held_and_runs_once(impatient, gateway):
    daemon = impatient
    _, node = paired_phone(daemon)
    assert "nobody asked" in failure_of(gateway, command(gateway, idempotencyKey=None))
    assert "more than one way" in failure_of(gateway, command(gateway, paramsJSON='{"a":1,"a":2}'))
    message = failure_of(gateway, command(gateway))
    request = daemon.wait_approval(subject="gateway")
    assert request["id"] in message and got_no_command(node)
    assert request["summary"] == "Send location.get to the node Ada's phone"

    daemon.cli("approvals", "approve", request["id"], "--yes")
    daemon.wait_approval("applied", subject="gateway")
    sent = command(gateway)
    assert node.event("node.invoke.request")["id"] == sent
    assert "pending" in failure_of(gateway, command(gateway))

    nodes_at(gateway)[0].send_raw(
        '{"type":"res","id":"1","type":"event","event":"node.invoke.request","payload":{}}')
    node.wait_closed()
    assert len(node.events("node.invoke.request")) == 1


def test_an_allowed_call_or_tool_accounts_for_its_commands_while_it_runs(stopped, gateway):
    stopped.edit_policy({
        "rules": [{"name": "bot", "subject": "bot", "effect": "node-command", "decision": "allow"}],
        "tools": {"wait": "0", "rules": [{"name": "free", "tool": "nodes", "decision": "allow"}]}})
    daemon = stopped.start(wait="readyz")
    phone, node = paired_phone(daemon)

    def passes(*what):
        sent = command(gateway, *what)
        return node.event("node.invoke.request")["id"] == sent

    def is_held(*what):
        return "pending" in failure_of(gateway, command(gateway, *what))

    def start_tool(**params):
        tool = {"tool": "nodes", "agent": "main", "call": uuid.uuid4().hex, "params": params}
        assert daemon.rpc("agent.tool", tool, "agent.sock")["result"]["status"] == "allowed"
        return tool

    gateway.hang("node.invoke")
    bot = daemon.connect("operator", subject="bot")
    call = bot.send("node.invoke", {"nodeId": phone.id, "command": "device.info"})
    invoke = gateway.wait_request("node.invoke")
    invoke.answer({"ok": True})
    bot.result(call)
    assert is_held("device.info")

    bot.send("node.invoke", {"nodeId": phone.id, "command": "file.fetch", "params": {"path": "a"}})
    wait_for(lambda: len(gateway.received("node.invoke")) == 2, "the second call")
    assert is_held("file.fetch", {"path": "b"})
    for _ in range(2):
        assert passes("file.fetch", {"path": "a", "preflightOnly": True})
    assert passes("file.fetch", {"path": "a"}) and is_held("file.fetch", {"path": "a"})

    start_tool(action="location_get")
    assert is_held("camera.snap") and passes("location.get") and is_held("location.get")
    daemon.rpc("agent.report", start_tool(action="location_get") | {"outcome": "done"},
               "agent.sock")
    assert is_held("location.get")
    start_tool(command="invoke", invokeCommand="system.run")
    assert is_held("system.run")
    start_tool(action="invoke", invokeCommand="sms.send", invokeParamsJson='{"to": "Ada"}')
    assert is_held("sms.send", {"to": "Eve"}) and passes("sms.send", {"to": "Ada"})

    start_tool(action="location_get")
    daemon.cli("lockdown")
    assert "lockdown" in failure_of(gateway, command(gateway))


def test_a_setup_code_serves_both_connections_of_one_app(daemon, gateway):
    made = daemon.cli("ui", "--app", "phone", "--no-qr")
    code = read_setup_code(made.stdout.strip())
    assert code["url"] == daemon.url and "no phone can reach" in made.stderr
    phone = Phone(daemon, code["token"])
    operator = phone.attempt("operator")
    assert "operator.admin" in operator.hello["auth"]["scopes"]
    assert "deviceToken" not in operator.hello["auth"]
    assert Phone(daemon, code["token"]).refused(role="operator").reason == "token_spent"

    phone.auth = {"bootstrapToken": code["bootstrapToken"]}
    auth = phone.pair("ui").hello["auth"]
    (handed,) = auth["deviceTokens"]
    assert handed["role"] == "operator"
    phone.connect(auth={"deviceToken": auth["deviceToken"]})
    phone.attempt("operator", auth={"token": handed["deviceToken"]}).call("health")

    gateway.emit("node.invoke.request", {"id": "1", "command": "camera.snap"})
    operator.call("health")
    assert operator.events("node.invoke.request") == []
    daemon.close_clients()
    wait_for(lambda: len(daemon.cli("token", "list", "--json").lines) == 1,
             "each connection's token to end with it")
