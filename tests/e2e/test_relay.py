"""The WebSocket relay: the handshake, what passes, and what happens when a side goes away."""

import json
import os
import ssl
import threading

import pytest

from support import BIN, Client, Refused, http, run, wait_for
from support.system import preload

SEND = {"sessionKey": "agent:main:main", "message": "hello", "idempotencyKey": "run-1"}


def test_the_gateway_sees_gatelatch_and_never_admin_for_a_client(daemon, gateway):
    client = daemon.connect("operator", connect={"caps": ["tool-events", "run-tool-bindings"]},
                            origin=daemon.http_url, header=["X-Forwarded-For: 192.0.2.1"])
    client.call("health")
    connection = gateway.received("health")[0].connection
    assert "operator.admin" not in connection.scopes
    assert connection.params["client"]["id"] == "cli"
    assert connection.params["caps"] == ["tool-events"]
    assert not {"origin", "x-forwarded-for"} & {name.lower() for name in connection.headers}
    assert client.token not in json.dumps(connection.params)


def test_hello_offers_only_what_the_token_can_use_and_no_way_past(daemon):
    viewer, operator = daemon.connect("viewer").hello, daemon.connect("operator", subject="o").hello
    assert "agents.files.get" in viewer["features"]["methods"]
    assert "agents.files.set" not in viewer["features"]["methods"]
    assert "agents.files.set" in operator["features"]["methods"]
    assert "standin-capability" not in json.dumps([viewer, operator])
    assert viewer["auth"]["recoveryScope"] != operator["auth"]["recoveryScope"]


@pytest.mark.parametrize("params, words", [
    ({"role": "node"}, "--role node"),
    ({"client": {"id": "openclaw-worker", "mode": "worker"}}, "workers"),
    ({"minProtocol": 5, "maxProtocol": 6}, "version 4"),
])
def test_what_is_no_operator_is_told_so(daemon, params, words):
    with pytest.raises(Refused) as refused:
        daemon.connect("viewer", connect=params)
    assert words in refused.value.message


def test_a_bad_token_and_the_gateways_own_are_refused_and_recorded(daemon, gateway):
    for token in ("", "nonsense", gateway.token):
        with Client(daemon.url) as client, pytest.raises(Refused) as refused:
            client.handshake(token)
        assert refused.value.details["code"] == "AUTH_TOKEN_MISMATCH"
    wait_for(lambda: len(daemon.records(kind="refusal", reason="token_invalid")) == 3, "records")
    assert gateway.token not in daemon.cli("audit", "export").stdout
    assert len(gateway.connections) == 1


def test_the_token_may_come_as_a_password(daemon):
    client = daemon.connect(token="unused", connect={"auth": {"password": daemon.mint("viewer")}})
    assert client.call("health")["ok"]


def test_nothing_passes_before_connect(daemon, gateway):
    with Client(daemon.url) as client:
        assert "first request must be connect" in client.refused("health").message
        assert client.wait_closed().code == 1008
    assert not gateway.relayed


def test_the_gateways_token_is_masked_in_answers_and_events(daemon, gateway):
    client = daemon.connect("viewer")
    gateway.on("status", {"text": f"the token is {gateway.token}.", gateway.token: 1})
    stars = "*" * len(gateway.token)
    assert client.call("status") == {"text": f"the token is {stars}.", stars: 1}
    gateway.emit("chat", {"sessionKey": "agent:main:main", "text": gateway.token})
    assert client.event("chat")["text"] == stars


def test_the_gateways_token_is_masked_in_its_reason_for_closing(daemon, gateway):
    gateway.on("connect", lambda request: request.connection.close(1008, f"bad {gateway.token}"))
    with pytest.raises(Refused) as refusal:
        daemon.connect("viewer")
    assert f"bad {'*' * len(gateway.token)}" in refusal.value.message


def test_filtered_events_leave_no_gap_in_the_sequence(daemon, gateway):
    client = daemon.connect(scopes=["chat:read:main"])
    for agent in ("main", "other", "main", "other"):
        gateway.emit("chat", {"sessionKey": f"agent:{agent}:main"})
    gateway.emit("never.heard.of", {})
    gateway.emit("tick", {"ts": 1})
    client.event("tick")
    assert [(event["event"], event["seq"]) for event in client.events()[1:]] == [
        ("chat", 1), ("chat", 2), ("tick", 3)]


def test_a_change_is_recorded_before_it_is_sent_and_gets_an_outcome(stopped, gateway):
    fifo, library = stopped.home / "stall", BIN.parent / "tests/libfailing_disk.so"
    daemon = stopped.start(preload(stopped, library, STALL_FLUSH=fifo), wait="readyz")
    gateway.hang("chat.send")
    client, reader = daemon.connect("chat"), daemon.connect("viewer")
    os.mkfifo(fifo)
    id = client.send("chat.send", SEND)
    with fifo.open("wb"):
        fifo.unlink()
        # Reads do not wait for the disk, so these overtake a change that does.
        assert reader.call("health") and reader.call("health")
        assert gateway.received("chat.send") == []
    request = gateway.wait_request("chat.send")
    [record] = daemon.records(kind="call", method="chat.send")
    assert (record["subject"], record["token"], record["decision"]) == (
        "tester", client.token.id, "allow")
    request.answer({"runId": "run-1", "status": "started"})
    assert client.result(id)["runId"] == "run-1"
    assert daemon.wait_record(kind="outcome", ref=record["ref"])["outcome"] == "applied"


def test_an_outcome_is_recorded_after_its_client_has_left(daemon, gateway):
    gateway.hang("chat.send")
    client = daemon.connect("chat")
    client.send("chat.send", SEND)
    request = gateway.wait_request("chat.send")
    client.close()
    daemon.connect("viewer").call("health")
    request.answer({})
    assert daemon.wait_record(kind="outcome")["outcome"] == "applied"


def test_both_answers_of_an_agent_call_arrive(daemon, gateway):
    def twice(request):
        request.answer({"status": "accepted"})
        request.answer({"status": "ok"})

    gateway.on("agent", twice)
    client = daemon.connect("chat")
    id = client.send("agent", SEND)
    assert [client.result(id)["status"] for _ in range(2)] == ["accepted", "ok"]


def test_a_client_cannot_borrow_the_id_of_a_followed_call(daemon, gateway):
    gateway.hang("chat.send")
    client = daemon.connect("chat")
    client.send("chat.send", SEND)
    taken = gateway.wait_request("chat.send").id
    assert client.result(client.send("status", id=taken))["runtimeVersion"]
    assert gateway.received("status")[0].id != taken


def test_a_call_that_needs_admin_goes_alone(stopped, gateway):
    stopped.edit_policy({"effects": {"persona": "allow"}})
    client = stopped.start(wait="readyz").connect("operator")
    client.call("agents.files.set", {"agentId": "main", "name": "SOUL.md", "content": "new"})
    connection = gateway.received("agents.files.set")[0].connection
    assert connection.scopes == ["operator.admin"]
    wait_for(lambda: not connection.open, "the admin connection to close")


def test_a_lost_change_is_not_called_retryable(daemon, gateway):
    gateway.on("chat.send", lambda request: request.connection.close())
    client = daemon.connect("chat")
    refusal = client.refused("chat.send", SEND)
    assert refusal.reason == "upstream_unavailable" and "may have run" in refusal.message
    assert not refusal.error.get("retryable")
    assert daemon.wait_record(kind="outcome")["outcome"] == "unknown"


def test_clients_recover_from_an_absent_and_a_restarting_gateway(stopped, gateway):
    gateway.stop()
    daemon = stopped.start(wait="healthz")
    assert daemon.http("/gatelatch/readyz").status == 503
    with pytest.raises(Refused) as refused:
        daemon.connect("viewer")
    assert refused.value.reason == "upstream_unavailable" and refused.value.error["retryable"]

    gateway.start()
    daemon.wait_ready()
    client = daemon.connect("viewer")
    gateway.restart()
    assert client.wait_closed().code == 1012
    assert daemon.connect("viewer").call("health")["ok"]


def test_a_gateway_that_grants_admin_unasked_is_not_used(daemon, gateway):
    gateway.on("connect", {"auth": {"scopes": ["operator.read", "operator.admin"]}})
    with pytest.raises(Refused) as refused:
        daemon.connect("viewer")
    assert "other scopes" in refused.value.message


def test_garbage_from_the_gateway_ends_only_that_connection(daemon, gateway):
    gateway.on("status", lambda request: request.connection.send(["garbage"]))
    client, other = daemon.connect("viewer"), daemon.connect("viewer")
    client.send("status")
    assert client.wait_closed().code == 1013
    assert other.call("health")["ok"]


def test_revocation_and_expiry_close_open_sockets(daemon):
    revoked = daemon.connect("viewer")
    daemon.cli("token", "revoke", revoked.token.id)
    assert "revoked" in revoked.wait_closed().reason
    assert "expired" in daemon.connect(token=daemon.mint("viewer", ttl="3s")).wait_closed().reason


def test_a_reload_reaches_open_connections_and_a_bad_file_does_not(daemon):
    client = daemon.connect("viewer")
    daemon.edit_policy({"effects": {"cron-read": "deny"}})
    daemon.reload()
    daemon.wait_record(kind="policy", event="reloaded")
    assert client.refused("cron.list").reason == "denied_by_policy"
    daemon.policy_path.write_text("efects: {}\n")
    daemon.reload()
    assert "effects" in daemon.wait_record(kind="policy", event="refused")["message"]
    assert client.refused("cron.list").reason == "denied_by_policy"


def test_more_clients_than_the_gateway_takes_handshakes_all_connect(daemon, gateway):
    token = daemon.mint("viewer")
    clients = [Client(daemon.url) for _ in range(48)]
    gateway.on("connect", (waiting := []).append)
    ids = [client.send("connect", {"minProtocol": 4, "maxProtocol": 4, "auth": {"token": token}})
           for client in clients]
    wait_for(lambda: len(waiting) >= 16, "the first handshakes")
    assert daemon.http("/gatelatch/healthz").status == 200
    assert len(gateway.connections) <= 32
    gateway.on("connect", None)
    for request in waiting:
        request.run()
    for client, id in zip(clients, ids):
        assert client.result(id)["type"] == "hello-ok"
        client.close()


def test_a_stalled_reader_stalls_its_gateway_connection_and_loses_nothing(daemon, gateway):
    client = daemon.connect("viewer")
    client.call("health")
    connection = gateway.received("health")[0].connection
    sent = []

    def flood():
        for number in range(64):
            connection.emit("chat", {"number": number, "text": "x" * (1 << 20)})
            sent.append(number)

    sender = threading.Thread(target=flood)
    sender.start()
    sender.join(1)
    assert len(sent) < 48
    assert daemon.connect("viewer").call("health")["ok"]
    assert [client.event("chat")["number"] for _ in range(64)] == list(range(64))
    sender.join()


def test_tls_carries_http_and_large_frames(stopped, gateway, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out",
        certificate)
    stopped.edit_config({"listen": {"certificate": str(certificate), "key": str(key)}})
    daemon = stopped.start()
    gateway.on("status", lambda request: request.params)
    options = {"sslopt": {"context": ssl.create_default_context(cafile=certificate)}}
    with Client(daemon.url.replace("ws:", "wss:"), daemon.mint("viewer"), **options) as client:
        assert client.call("status", {"text": "x" * 3_000_000}) == {"text": "x" * 3_000_000}
    with pytest.raises(OSError):
        http(daemon.http_url + "/gatelatch/healthz")


def test_a_second_daemon_on_the_same_state_is_refused(daemon):
    assert "another" in daemon.cli("serve", status=1).stderr
    assert daemon.connect("viewer").call("health")["ok"]
