"""Nodes at the real gateway: `openclaw node run`, and a script with the apps' handshake."""

import json
import uuid

import pytest

from support import Daemon, Model, OpenClaw, Refused, wait_for
from support.agent import listed, request_in, shell
from support.jailed import Owner
from support.node import (Phone, approve_pairing, node_event, node_host, node_token, paired_phone,
                          read_setup_code)
from support.openclaw import QUIET
from support.system import PATIENCE


def invoke(daemon, node_id, command, params=None):
    """Has a client's command held and approved. Returns the function that waits for its result."""
    client = daemon.connect("operator", connect={"client": {
        "id": "openclaw-control-ui", "version": "1", "platform": "web", "mode": "webchat"}})
    call = client.send("node.invoke", {
        "nodeId": node_id, "command": command, "params": params or {},
        "timeoutMs": int(PATIENCE * 1000), "idempotencyKey": str(uuid.uuid4())})
    request = daemon.wait_approval(method="node.invoke")["id"]
    approver = daemon.spawn("approvals", "approve", request, "--yes")

    def result():
        approver.communicate()
        return client.result(call)["payload"]

    return result


def use_node_host(daemon, host, subject):
    """Pairs it, and sends it a client's command. Returns its id."""
    host.wait_for_text("waits to be paired")
    shown = daemon.cli("approvals", "show", approve_pairing(daemon, subject)).stdout
    assert "workshop" in shown and "system.run" in shown
    host.wait_for_text("gateway connected")
    (node,) = [node for node in daemon.connect("viewer").call("node.list")["nodes"]
               if node.get("displayName") == "workshop" and node["connected"]]

    def which():
        try:
            return invoke(daemon, node["nodeId"], "system.which", {"bins": ["sh"]})()
        except Refused as refusal:
            # The gateway says so while it stores what a new node has published.
            if "pairing changed" not in refusal.message:
                raise

    assert "sh" in wait_for(which, "the command's result")["bins"]
    assert daemon.records(subject=subject, kind="call", decision="deny") == []
    # The gateway adds a member of its own to this one's params.
    ran = invoke(daemon, node["nodeId"], "system.run", {"command": ["echo", "on the node"]})()
    assert ran["stdout"] == "on the node\n"
    return node["nodeId"]


def command_from_agent(daemon, model):
    def turn(*steps):
        return model.run(daemon.connect("operator", subject="ui"), *steps).results

    which = listed("nodes", action="which", node="workshop", bins=["env"])
    status, pending, escape = turn(listed("nodes", action="status"), which,
                                   shell("id", host="node"))
    assert "workshop" in status and "would leave the jail" in escape
    daemon.cli("approvals", "approve", request_in(pending), "--yes")
    assert "bin/env" in turn(which)[0]
    assert daemon.approvals(subject="gateway") == []


def test_a_node_host_is_paired_and_takes_commands_only_with_approval(agent, tmp_path):
    daemon, minted = agent.daemon, node_token(agent.daemon)
    with node_host(tmp_path / "node", "--host", "127.0.0.1", "--port", daemon.port,
                   "--display-name", "workshop", OPENCLAW_GATEWAY_TOKEN=minted["token"]) as host:
        node_id = use_node_host(daemon, host, minted["subject"])
        daemon.cli("token", "revoke", minted["id"])
        assert host.process.wait(PATIENCE) == 1 and "was revoked" in host.output
    daemon.gateway.call("device.pair.remove", {"deviceId": node_id})


def test_an_app_gets_both_connections_and_nothing_that_works_at_the_gateway(agent):
    daemon, gateway = agent.daemon, agent.gateway
    made = daemon.cli("ui", "--app", "phone", "--subject", "app", "--json").json
    code = read_setup_code(made["setupCode"])
    phone = Phone(daemon)
    phone.auth = {"bootstrapToken": code["bootstrapToken"]}
    node = phone.pair("app")
    auth = node.hello["auth"]
    operator = phone.attempt("operator", auth={"token": auth["deviceTokens"][0]["deviceToken"]})
    assert operator.call("agents.list")["agents"]

    result = invoke(daemon, phone.id, "location.get")
    assert phone.obey(node, {"lat": 51})["command"] == "location.get"
    assert result() == {"lat": 51}

    key, turn = f"agent:main:{uuid.uuid4()}", agent.model.script()
    node.call(*node_event("chat.subscribe", sessionKey=key))
    node.call(*node_event("agent.request", sessionKey=key, message=turn.message))
    node.event("chat", 3 * PATIENCE, sessionKey=key, state="final")
    assert turn.requests

    assert auth["deviceToken"] == auth["deviceTokens"][0]["deviceToken"] == code["token"]
    assert "/__openclaw__/cap/" not in json.dumps(node.frames)
    for field in "token", "deviceToken":
        refusal = phone.refused(url=gateway.url, auth={field: code["token"]})
        assert refusal.details["code"].startswith("AUTH_")
    daemon.cli("token", "revoke", made["id"])
    gateway.call("device.pair.remove", {"deviceId": phone.id})


@pytest.mark.long
@pytest.mark.timeout(900)
def test_a_node_host_works_with_a_jailed_gateway_that_pairs_nobody_silently(tmp_path):
    owner = Owner(lambda folder: OpenClaw(folder, {
        "models": {"catalogRefresh": {"enabled": False}},
        "memory": {"search": {"provider": "none"}},
        "gateway": {"nodes": {"pairing": {"autoApproveLocal": False}}}}))
    owner.env.update(QUIET)
    model = Model(owner.gateway.model_port)
    try:
        owner.harden()
        owner.edit_policy({"tools": {"wait": "0"}})
        owner.start().start_jail()
        owner.wait_gateway()
        wait_for(lambda: owner.rpc("daemon.status")["result"]["pluginActive"], "the plugin")
        code = owner.cli("ui", "--app", "workshop", "--role", "node", "--subject", "workshop",
                         "--no-qr").stdout.strip()
        with node_host(tmp_path / "node", "--pair", code, "--display-name", "workshop") as host:
            use_node_host(owner, host, "workshop")
            command_from_agent(owner, model)
        assert owner.records(kind="outcome", method="device.pair.approve", outcome="applied")

        (tmp_path / "node/node.log").unlink()
        with node_host(tmp_path / "node") as host:
            host.wait_for_text("gateway connected")
        assert len(owner.approvals(method="node.pair")) == 1
    finally:
        print(owner.log, owner.jail and owner.jail.output)
        owner.finish()
        model.stop()


@pytest.mark.long
@pytest.mark.parametrize("mode", ["token", "password"])
def test_an_older_gateway_takes_nodes_with_a_password_and_else_says_so(tmp_path, mode):
    gateway = OpenClaw(tmp_path / "openclaw", release="2026.9.1")
    config = gateway.config
    config["gateway"]["auth"] = {"mode": mode, mode: gateway.token}
    gateway.config_path.write_text(json.dumps(config))
    daemon = Daemon(tmp_path / "gatelatch", gateway)
    try:
        gateway.start()
        daemon.init(discover=True).start(wait="readyz")
        if mode == "password":
            phone, node = paired_phone(daemon)
            result = invoke(daemon, phone.id, "location.get")
            phone.obey(node, {"lat": 51})
            assert result() == {"lat": 51}
        else:
            with pytest.raises(Refused, match="gateway.auth.mode"):
                paired_phone(daemon)
    finally:
        daemon.finish()
        gateway.stop()
