"""Bad frames and bad HTTP: each gets a clear answer and a record, and goes no further."""

import json
import os
import socket
import struct

import pytest
from websocket import ABNF

from support import Client, Refused, wait_for

HEALTH = '{"type":"req","id":"x","method":"health"'


def head(first, length):
    """Of a masked frame whose mask is zero."""
    return struct.pack("!BBQI", first, 0xFF, length, 0)


def refusals(daemon, count):
    return wait_for(lambda: len(found := daemon.records(kind="refusal")) >= count and found,
                    f"{count} refusals")


def test_a_bad_request_with_an_id_is_answered_and_the_client_goes_on(daemon, gateway):
    cases = [
        (HEALTH + ',"method":"config.apply"}', "duplicate"),
        (HEALTH + ',"\\u006dethod":"config.apply"}', "duplicate"),
        (HEALTH + ',"params":{"a":{"b":1,"b":2}}}', "duplicate"),
        (HEALTH + ',"params":' + "[" * 100_000, "nesting"),
        (HEALTH + ',"params":"\\ud800"}', "surrogate"),
        (HEALTH.encode() + b',"params":"\xff"}', "UTF-8"),
        (HEALTH + ',"extra":1}', "unknown member"),
        (HEALTH + "}{}", "after the value"),
        ('{"type":"req","id":"x","method":"h\\u0065alth"}', "without escapes"),
        ('{"type":"res","id":"x","method":"health"}', '"req"'),
    ]
    client = daemon.connect("viewer")
    for frame, words in cases:
        client.send_raw(frame)
        error = client.answer("x")["error"]
        assert words in error["message"]
        assert error["details"]["gatelatch"]["reason"] == "bad_request"
    assert client.call("status")
    assert [request.method for request in gateway.relayed] == ["status"]
    assert {record["subject"] for record in refusals(daemon, len(cases))} == {"tester"}


def test_a_frame_that_cannot_be_answered_closes_only_its_connection(daemon, gateway):
    cases = [
        (head(0x81, (25 << 20) + 1), 1009),
        (head(0x81, 1 << 63), 1009),
        (head(0x01, 1 << 20) + b" " * (1 << 20) + head(0x80, 25 << 20), 1009),
        (head(0x82, 0), 1003),
        (head(0xC1, 0), 1002),
        (head(0x83, 0), 1002),
        (head(0x80, 0), 1002),
        (head(0x01, 0) + head(0x81, 0), 1002),
        (head(0x89, 126), 1002),
        (b"\x81\x02{}", 1002),
        (head(0x81, 1) + b"{", 1007),
        (head(0x81, 0), 1007),
    ]
    bystander = daemon.connect("viewer")
    for data, code in cases:
        client = daemon.connect(token=bystander.token)
        client.ws.sock.sendall(data)
        closed = client.wait_closed()
        assert (closed.code, bool(closed.reason)) == (code, True), data[:20]
    assert not gateway.relayed
    assert bystander.call("health")["ok"]
    assert {record["reason"] for record in refusals(daemon, len(cases))} == {"bad_request"}


def test_a_stranger_may_send_only_64_kib(daemon):
    with Client(daemon.url) as client:
        client.ws.sock.sendall(head(0x81, (64 << 10) + 1))
        assert client.wait_closed().code == 1009


def test_a_request_may_come_in_fragments_and_bytes_with_pings_between(daemon):
    client = daemon.connect("viewer")
    frames = [ABNF.create_frame(HEALTH[:9], ABNF.OPCODE_TEXT, 0),
              ABNF.create_frame("ping", ABNF.OPCODE_PING),
              ABNF.create_frame(HEALTH[9:] + "}", ABNF.OPCODE_CONT)]
    for byte in b"".join(frame.format() for frame in frames):
        client.ws.sock.sendall(bytes([byte]))
    assert client.ws.recv_data(control_frame=True) == (ABNF.OPCODE_PONG, b"ping")
    assert client.result("x")["ok"]


def test_a_frame_at_the_limit_passes_whole(daemon, gateway):
    start = (HEALTH + ',"params":{"text":"').encode()
    frame = start + b"x" * ((25 << 20) - len(start) - 3) + b'"}}'
    client = daemon.connect("viewer")
    client.ws.sock.sendall(head(0x81, len(frame)) + frame)
    assert client.result("x")["ok"]
    assert gateway.received("health")[0].raw == frame
    assert len(str(daemon.wait_record(method="health"))) < 100_000


@pytest.mark.parametrize("pieces, together", [(1, False), (1, True), (3, False), (3, True)])
def test_large_changes_pass_whole_however_they_arrive(daemon, gateway, pieces, together):
    """Such a call keeps the buffer that it came in, unless the next has begun there."""
    client = daemon.connect("chat")
    gateway.on("chat.send", {})
    sent, wire = [], []
    for id, size in enumerate([70_000, 9_000_000, 300_000, 10, 5_000_000]):
        sent.append({"sessionKey": "agent:main:main", "message": "m", "idempotencyKey": str(id),
                     "attachments": [{"content": os.urandom(size // 2).hex()}]})
        # The params come first, so that text follows them in the buffer.
        text = json.dumps({"params": sent[-1], "type": "req", "id": str(id),
                           "method": "chat.send" if id != 2 else "no.such.method"})
        cuts = [len(text) * n // pieces for n in range(pieces + 1)]
        wire.append(b"".join(
            head((0x80 if end == len(text) else 0) | (0 if start else 1), end - start)
            + text[start:end].encode() for start, end in zip(cuts, cuts[1:])))
    for id, data in enumerate([b"".join(wire)] if together else wire):
        client.ws.sock.sendall(data)
        assert client.answer(str(id))["ok"] == (id != 2)
    gateway.wait_request("chat.send", 4)
    assert [request.params for request in gateway.received("chat.send")] == sent[:2] + sent[3:]


def test_one_subject_cannot_fill_the_daemons_memory(daemon):
    token = daemon.mint("viewer")
    clients = [daemon.connect(token=token) for _ in range(11)]
    idle, other = daemon.connect(token=token), daemon.connect("viewer", subject="other")
    for client in *clients, other:
        client.ws.sock.sendall(head(0x81, 25 << 20))
    clients[-1].wait_closed()
    assert idle.call("status")
    [refusal] = refusals(daemon, 1)
    assert (refusal["subject"], refusal["reason"]) == ("tester", "rate_limited")


def test_one_subject_cannot_take_every_connection(stopped):
    daemon = stopped.start(wrapper=["prlimit", "--nofile=120"], wait="readyz")
    token = daemon.mint("viewer")
    clients = [daemon.connect(token=token) for _ in range(35)]
    with pytest.raises(Refused, match="too many clients"):
        daemon.connect(token=token)
    assert daemon.connect("viewer", subject="other").call("status")
    clients[0].close()
    wait_for(lambda: len(daemon.records(kind="disconnect")) == 2, "its place to be free")
    assert daemon.connect(token=token).call("status")


def raw_http(daemon, text):
    with socket.create_connection(("127.0.0.1", daemon.port)) as peer:
        peer.sendall(text.replace("HOST", f"Host: 127.0.0.1:{daemon.port}").encode())
        return peer.makefile("rb").readline().split()[1].decode()


def test_http_that_could_be_read_in_two_ways_is_refused(daemon, gateway):
    cases = [
        "GET /assets/../tools/invoke HTTP/1.1\r\nHOST\r\n\r\n",
        "GET /assets/%2e%2e/x HTTP/1.1\r\nHOST\r\n\r\n",
        "GET /assets/..%2fx HTTP/1.1\r\nHOST\r\n\r\n",
        "GET /assets/..\\x HTTP/1.1\r\nHOST\r\n\r\n",
        "GET //assets/x HTTP/1.1\r\nHOST\r\n\r\n",
        "GET / HTTP/1.1\r\nHOST\r\nHOST\r\n\r\n",
        "GET / HTTP/1.1\r\nHOST\r\nAccept: a\r\n b\r\n\r\n",
        "GET / HTTP/1.1\r\nHOST\r\nContent-Length: 0\r\nContent-Length: 1\r\n\r\nx",
        "GET / HTTP/1.1\r\nHOST\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n"
        "0\r\n\r\n",
    ]
    assert [raw_http(daemon, case) for case in cases] == ["400"] * len(cases)
    assert raw_http(daemon, "POST / HTTP/1.1\r\nHOST\r\nContent-Length: 9999999\r\n\r\n") == "413"
    assert raw_http(daemon, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n") == "400"
    assert not gateway.http_requests
    assert refusals(daemon, len(cases))[0]["reason"] == "bad_request"


def test_idle_connections_do_not_keep_a_client_out(daemon):
    idle = [socket.create_connection(("127.0.0.1", daemon.port)) for _ in range(300)]
    try:
        assert daemon.connect("viewer").call("health")["ok"]
        idle[0].settimeout(5)
        assert idle[0].recv(1) == b""
    finally:
        for peer in idle:
            peer.close()


@pytest.mark.parametrize("line", [b"nonsense\n", b'{"op":1}\n', b'{"op":"a","params":[]}\n'])
def test_a_bad_line_on_the_control_socket_is_explained(daemon, line):
    with daemon.local_socket() as peer:
        peer.sendall(line)
        assert b'"reason":"usage"' in peer.makefile("rb").read()
    assert daemon.rpc("daemon.status")["result"]["upstream"]["ready"]


def test_the_agent_socket_has_none_of_the_control_sockets_ops(daemon):
    for op in ("token.mint", "approvals.approve", "audit.query"):
        assert "no op" in daemon.rpc(op, name="agent.sock")["error"]["message"]
