"""Whatever agents, clients and tunnels take, admins and approvers still get in."""

import contextlib
import json
import os
import resource
import select
import socket

import pytest

from support import Client, http, wait_for
from support.held import Held, soul
from support.system import PATIENCE

FEW = ["prlimit", "--nofile=200"]
STRANGER, WORKLOAD = 61004, 61005


@pytest.fixture
def held_open():
    """Closes the sockets that a test leaves open. There are more of them than the usual limit."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    with contextlib.ExitStack() as stack:
        yield stack.enter_context
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def ask(peer, op, **params):
    """The first line of the answer, which a full daemon sends without being asked."""
    with contextlib.suppress(BrokenPipeError):
        peer.sendall(json.dumps({"op": op, "params": params}).encode() + b"\n")
    with peer.makefile("rb") as lines:
        return json.loads(lines.readline())


def launch_until_refused(daemon, held_open):
    """As launchers do, with two connections each. Returns those that ran, and the refusal."""
    launchers = []
    while True:
        peer = held_open(daemon.local_socket("agent.sock"))
        answer = ask(peer, "jail.launch", jail=f"j{len(launchers)}", event="launch")
        if "item" not in answer:
            return launchers, answer["error"]
        launchers.append(peer)
        held_open(daemon.local_socket("agent.sock"))


def fill_agent_socket(daemon, held_open):
    while True:
        answer = ask(held_open(daemon.local_socket("agent.sock")), "no.such.op")
        if answer["error"]["reason"] == "rate_limited":
            return


def connect_idle(held_open, port, count):
    for _ in range(count):
        held_open(socket.create_connection(("127.0.0.1", port), PATIENCE))


@pytest.mark.parametrize("wrapper", [(), FEW], ids=["pool", "descriptors"])
def test_an_agents_jails_leave_room_for_its_tools_and_the_admin(stopped, held_open, wrapper):
    daemon = stopped.start(wrapper, wait="readyz")
    token = daemon.mint("viewer")
    launchers, refusal = launch_until_refused(daemon, held_open)
    assert "no room for another jail" in refusal["message"]
    assert daemon.rpc("doctor.facts", name="agent.sock")["ok"]

    fill_agent_socket(daemon, held_open)
    daemon.cli("lockdown")
    daemon.cli("token", "revoke", token.id)
    with daemon.spawn("jail", "stop", "--all") as stop:
        for peer in launchers:
            assert b'"stop":true' in peer.recv(100)
            peer.close()
        assert stop.wait(PATIENCE) == 0


def test_with_every_way_in_full_a_request_can_be_approved(stopped, gateway, held_open):
    daemon = stopped.start(FEW, wait="readyz")
    held = Held(daemon, daemon.connect("operator"), *soul("New."))
    fill_agent_socket(daemon, held_open)
    for _ in range(60):
        held_open(daemon.local_socket("egress.sock"))
    connect_idle(held_open, daemon.port, 60)
    connect_idle(held_open, daemon.console_port, 60)
    assert http(daemon.console_url + "/").status == 200
    held.approve()
    assert len(gateway.changes) == 1


def jail_network(daemon, held_open, rule):
    """Returns a function that connects to the egress proxy as a jail with that rule does."""
    launcher = held_open(daemon.local_socket("agent.sock"))
    assert "item" in ask(launcher, "jail.launch", jail="j", allow=[rule])
    egress = held_open(daemon.local_socket("egress.sock"))
    # The daemon knows a jail's proxy by its port, so the address is what keeps tests apart.
    address = "127.1.%d.%d" % divmod(daemon.port, 256)
    proxy = held_open(socket.create_server((address, 18680)))

    def connect():
        inside = held_open(socket.create_connection(proxy.getsockname(), PATIENCE))
        with proxy.accept()[0] as outside:
            socket.send_fds(egress, [b'{"jail":"j"}'], [outside.fileno()])
        return inside

    return connect


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root sees the daemon's descriptors")


def descriptors(daemon, process):
    return len(os.listdir(f"/proc/{daemon.processes(process)[0]}/fd"))


@needs_root
def test_tunnels_leave_room_for_the_admin(stopped, held_open):
    daemon = stopped.start(FEW, wait="readyz")
    connect = jail_network(daemon, held_open, {"host": "api.test"})
    for _ in range(120):
        inside = connect()
    assert inside.recv(1) == b""
    assert descriptors(daemon, "core") < 50 and descriptors(daemon, "egress") > 160
    daemon.cli("lockdown")


@needs_root
def test_tunnels_that_carry_bulk_leave_room_for_the_admin(stopped, held_open):
    daemon = stopped.start(FEW, wait="readyz")
    server = held_open(socket.create_server(("127.0.0.1", 0)))
    server.settimeout(PATIENCE)
    port = server.getsockname()[1]
    connect = jail_network(daemon, held_open, {"host": "127.0.0.1", "ports": [port]})
    tunnels = []
    for _ in range(40):
        inside = connect()
        inside.sendall(b"CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n" % port)
        assert b" 200 " in inside.recv(200)
        inside.sendall(b"x")
        outside = held_open(server.accept()[0])
        assert outside.recv(1) == b"x"
        tunnels += (inside, outside), (outside, inside)
    bulk = os.urandom(100_000)
    for sender, receiver in tunnels:
        sender.sendall(bulk)
        with receiver.makefile("rb") as received:
            assert received.read(len(bulk)) == bulk
    assert descriptors(daemon, "core") < 50 and 160 < descriptors(daemon, "egress") < 180
    daemon.cli("lockdown")


def test_clients_handshakes_do_not_hold_up_a_lockdown(stopped, gateway, held_open):
    daemon = stopped.start(wait="readyz")
    token, stuck = daemon.mint("viewer"), []
    gateway.on("connect", stuck.append)
    for _ in range(40):
        held_open(Client(daemon.url)).send("connect", {
            "minProtocol": 4, "maxProtocol": 4, "role": "operator", "auth": {"token": token},
            "client": {"id": "cli", "version": "1.0.0", "platform": "linux", "mode": "cli"}})
    wait_for(lambda: len(stuck) == 16)
    gateway.on("connect", None)
    daemon.cli("lockdown")
    wait_for(lambda: daemon.rpc("lockdown.get")["result"]["halted"])
    assert all(request.connection.open for request in stuck)


def test_leases_leave_room_for_the_admin(stopped, held_open):
    daemon = stopped.start(FEW, wait="readyz")
    token = daemon.mint("viewer")
    line = json.dumps({"op": "token.attend", "params": {"token": token}}).encode() + b"\n"
    for _ in range(220):
        peer = held_open(daemon.local_socket())
        peer.sendall(line)
        assert daemon.rpc("daemon.status")["ok"]
        if select.select([peer], [], [], 0)[0]:
            break
    assert b"no room for another lease" in peer.recv(200)
    daemon.cli("lockdown")


def test_the_agent_socket_has_a_bound_on_memory(daemon, held_open):
    with daemon.local_socket("agent.sock") as peer:
        dear = ask(peer, "doctor.facts", values=[{}] * 1_000_000)
    assert dear["error"]["reason"] == "rate_limited"
    with daemon.local_socket("agent.sock") as peer:
        assert ask(peer, "no.such.op", text='\\"{,' * 1_000_000)["error"]["reason"] == "usage"

    peers = [held_open(daemon.local_socket("agent.sock")) for _ in range(18)]
    for peer in peers:
        peer.sendall(b" " * (15 << 20))
    assert b"too much of the daemon's memory" in peers[-1].recv(200)
    daemon.cli("lockdown")
    peers[0].close()
    with daemon.local_socket("agent.sock") as peer:
        assert ask(peer, "no.such.op", text="x" * (8 << 20))["error"]["reason"] == "usage"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to act as other users")
def test_a_user_with_no_right_cannot_keep_out_another(stopped, public_path, held_open):
    stopped.gateway.stop()  # its threads could not read their files as another user
    stopped.edit_config({"sockets": {"folder": str(public_path)}})
    stopped.start()

    def connect_as(uid):
        peer = held_open(socket.socket(socket.AF_UNIX))
        peer.settimeout(PATIENCE)
        os.setegid(uid)
        os.seteuid(uid)
        try:
            peer.connect(str(public_path / "control.sock"))
        finally:
            os.seteuid(0)
            os.setegid(0)
        return peer

    early = connect_as(WORKLOAD)
    crowd = [connect_as(STRANGER) for _ in range(300)]
    assert crowd[0].recv(1) == b""
    for peer in early, connect_as(WORKLOAD):
        assert ask(peer, "daemon.status")["ok"]
