"""A host that fails the daemon: its disk, its descriptors, its clock, and slow peers."""

import contextlib
import os
import resource
import select
import socket
import time
from pathlib import Path

import pytest

from support import BIN, Client, Refused, wait_for
from support.control_ui import ui
from support.held import Held, job, soul
from support.jail import stat_of
from support.system import preload

MEMORY = soul("Noted.\n", "MEMORY.md")


class Clock:
    """Starts the daemon on a clock of its own. With steady, intervals follow that clock too."""

    def __init__(self, daemon, steady=False):
        self.path = daemon.home / "clock"
        self.set(0)
        library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)
        if not library:
            pytest.skip("libfaketime is not installed; run scripts/deps test")
        if steady:
            library = f"{BIN.parent}/tests/libhurried_clock.so:{library}"
        daemon.start(preload(daemon, library, FAKETIME_TIMESTAMP_FILE=self.path,
                             FAKETIME_NO_CACHE=1, FAKETIME_DONT_FAKE_MONOTONIC=1), wait="readyz")

    def set(self, seconds):
        self.ahead = seconds
        self.path.with_suffix(".next").write_text(f"{seconds:+}\n")
        self.path.with_suffix(".next").replace(self.path)

    def run_until(self, probe):
        """Passes time in steps, since a timer may start at any moment."""
        wait_for(lambda: self.set(self.ahead + 2) or probe(), "the daemon to give up")


def readable(peer):
    return select.select([peer], [], [], 0.05)[0]


@pytest.mark.parametrize("fault", ["FAIL_FLUSH", "FAIL_SYNCED_WRITE"])
def test_a_failing_sync_refuses_changes_and_recovers(stopped, gateway, fault):
    switch = stopped.home / "failing"
    library = BIN.parent / "tests/libfailing_disk.so"
    daemon = stopped.start(preload(stopped, library, **{fault: switch}), wait="readyz")
    client = daemon.connect("operator")

    switch.touch()
    assert client.refused(*MEMORY).reason == "audit_unavailable"
    wait_for(lambda: "Input/output error" in daemon.log, "the cause")
    client.call("health")
    daemon.cli("token", "mint", "--subject", "late", "--role", "viewer", status=1)
    assert daemon.http("/gatelatch/readyz").status == 503
    assert gateway.changes == []

    switch.unlink()
    daemon.wait_ready()
    client.call(*MEMORY)
    assert len(daemon.records(kind="call", method="health")) == 1
    assert len(daemon.records(kind="call", method=MEMORY[0], decision="allow")) == 1
    daemon.cli("audit", "verify")


def test_an_approved_call_waits_until_its_sending_is_on_disk(stopped, gateway):
    switch = stopped.home / "failing"
    library = BIN.parent / "tests/libfailing_disk.so"
    daemon = stopped.start(preload(stopped, library, FAIL_FLUSH=switch), wait="readyz")
    held = Held(daemon, daemon.connect("operator"), *job(declarationKey="once"))
    gateway.hang("cron.list")
    held.approve("--no-wait")
    comparison = gateway.wait_request("cron.list", 2)

    switch.touch()
    gateway.on("cron.list", None)
    comparison.run()
    wait_for(lambda: gateway.changes or len(gateway.received("cron.list")) > 2, "its next step")
    assert gateway.changes == []
    switch.unlink()
    held.wait("applied")
    assert len(gateway.changes) == 1


@pytest.mark.parametrize("blind", [True, False])
def test_a_kernel_that_cannot_name_a_ports_owner_is_reported_once(stopped, blind):
    wrapper = preload(stopped, BIN.parent / "tests/libno_diagnostics.so") if blind else ()
    daemon = stopped.start(wrapper, wait="readyz")
    daemon.connect("viewer").call("health")
    daemon.stop()
    assert daemon.log.count("CONFIG_INET_DIAG") == int(blind)


def processor_seconds(pid):
    fields = stat_of(pid)
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_without_descriptors_it_neither_spins_nor_drops_its_clients(daemon, gateway):
    client = daemon.connect("operator")
    held = Held(daemon, client, *soul("New."))
    limits = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        # Below what is open already, and above the count of a poll.
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (4, limits[1]))
        stack.callback(resource.prlimit, daemon.pid, resource.RLIMIT_NOFILE, limits)
        stack.enter_context(daemon.local_socket())
        stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))

        before = processor_seconds(daemon.pid)
        time.sleep(1)
        assert processor_seconds(daemon.pid) - before < 0.2
        assert client.call("health")["ok"]
        assert client.refused(*MEMORY).reason == "upstream_unavailable"
    assert gateway.changes == []
    held.approve()
    daemon.connect(token=client.token).call(*MEMORY)
    assert len(gateway.changes) == 2


def test_a_clock_set_forward_ends_tokens_and_requests_for_good(stopped, gateway):
    daemon, clock = stopped, Clock(stopped)
    client = daemon.connect("operator")
    held = Held(daemon, client, *soul("New."))
    clock.set(7200)
    assert client.wait_closed().code == 1008
    held.wait("expired")

    clock.set(0)
    for _ in range(2):
        with pytest.raises(Refused) as refusal:
            daemon.connect(token=client.token)
        assert refusal.value.reason == "token_expired"
        held.approve(status=1)
        daemon.restart(wait="readyz")
    assert gateway.changes == []
    daemon.cli("audit", "verify")


def test_revoking_a_token_days_after_it_expired_cancels_its_request(stopped):
    stopped.edit_policy({"approvals": {"expiry": "3d"}})
    daemon, clock = stopped, Clock(stopped)
    client = daemon.connect("operator")
    held = Held(daemon, client, *soul("New."))
    clock.set(2 * 86400)
    client.wait_closed()
    # Each listing first ends and forgets what is due.
    for _ in range(2):
        daemon.cli("token", "list")
    daemon.cli("token", "revoke", client.token.id)
    held.wait("cancelled")


def test_a_clock_set_back_stalls_nothing_and_prolongs_no_token(stopped, gateway):
    daemon, clock = stopped, Clock(stopped)
    client = daemon.connect("operator")
    brief = daemon.connect(token=daemon.mint("viewer", ttl="4s"))
    clock.set(-86400)
    assert brief.wait_closed().code == 1008

    client.call("health")
    Held(daemon, client, *soul("New.")).approve()
    gateway.restart()
    wait_for(lambda: gateway.clients, "the daemon to connect again")
    daemon.wait_ready()
    daemon.connect("operator").call(*MEMORY)
    found = daemon.cli("audit", "query", "--json", "--method", "health", "--since", "2d").lines
    assert len(found) == 1
    daemon.cli("audit", "verify")


def test_a_hanging_gateway_is_given_up_on_and_used_again(stopped, gateway):
    daemon, clock = stopped, Clock(stopped, steady=True)
    token = daemon.mint("operator", ttl="12h")
    gateway.hang("connect")
    with Client(daemon.url) as client:
        client.event("connect.challenge")
        call = client.send("connect", {"minProtocol": 4, "maxProtocol": 4, "role": "operator",
                                       "client": {"id": "cli"}, "auth": {"token": token}})
        wait_for(lambda: any(c.open and not c.params for c in gateway.connections), "a handshake")
        clock.run_until(lambda: readable(client.ws.sock))
        assert Refused(client.answer(call)["error"]).reason == "upstream_unavailable"

    gateway.on("connect", None)
    gateway.hang(MEMORY[0])
    daemon.wait_ready()
    client = daemon.connect(token=token)
    client.send(*MEMORY)
    gateway.wait_request(MEMORY[0])
    assert client.call("health")["ok"]
    client.close()
    clock.run_until(lambda: daemon.records(kind="outcome", outcome="unknown"))
    assert len(gateway.changes) == 1


def test_a_change_that_is_never_answered_ends_while_its_client_stays(stopped, gateway):
    daemon, clock = stopped, Clock(stopped, steady=True)
    gateway.hang(MEMORY[0])
    client = daemon.connect(token=daemon.mint("operator", ttl="24h"))
    call = client.send(*MEMORY)
    gateway.wait_request(MEMORY[0])
    clock.set(3601)
    error = client.answer(call)["error"]
    assert "did not answer in an hour; the call may have run" in error["message"]
    assert not error.get("retryable") and client.call("health")["ok"]
    wait_for(lambda: daemon.records(kind="outcome", outcome="unknown"), "its outcome")


def test_a_page_that_stayed_for_an_outcome_does_not_stay_for_ever(stopped):
    daemon, clock = stopped, Clock(stopped, steady=True)
    client = ui(daemon)
    held = Held(daemon, client, *soul("Be brief.\n"))
    daemon.rpc("token.expire", {"token": client.token})
    held.deny()
    assert held.refusal() == "approval_denied"
    assert client.refused("health").reason == "token_expired"
    wait_for(lambda: clock.set(clock.ahead + 600) or readable(client.ws.sock), "its end")
    assert "expired" in client.wait_closed().reason


def test_a_stranger_cannot_stay_by_sending_slowly(daemon):
    """On the real clock, since the front can read no file that would move its own."""
    (client := Client(daemon.url)).event("connect.challenge")
    head, body = (socket.create_connection(("127.0.0.1", daemon.port)) for _ in range(2))
    staying = [head, body, client.ws.sock]

    def dribble():
        assert daemon.http("/gatelatch/healthz").status == 200
        for peer in staying[:]:
            with contextlib.suppress(ConnectionError):
                peer.sendall(b"a")
                if not readable(peer) or peer.recv(4096):
                    continue
            staying.remove(peer)
        return not staying

    with head, body:
        head.sendall(b"GET / HTTP/1.1\r\nAccept: ")
        body.sendall(b"POST /gatelatch/token HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n"
                     b"Content-Length: 60000\r\n\r\n" % daemon.port)
        client.ws.sock.sendall(b"\x81\xfe\xf0\x00\0\0\0\0")
        assert not dribble() and len(staying) == 3
        wait_for(dribble, "all three to be sent away")
