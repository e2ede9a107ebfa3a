"""The daemon's processes: what each holds and can reach, and what follows a fault in one."""

import base64
import contextlib
import errno
import json
import os
import re
import shutil
import signal
import socket
import ssl
import struct
import threading
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (Encoding, NoEncryption, PrivateFormat,
                                                          load_pem_private_key)

from support import BIN, Daemon, StandIn, wait_for
from support.console import visit
from support.daemon import process_name
from support.held import Held, job, soul
from support.system import PATIENCE, ROOT
from test_certificates import issue
from test_notify import Receiver

STANDING = ["front", "console", "egress", "sender"]
HELPERS = [*STANDING, "query"]
MESSAGES = re.findall(r"^\tMSG_(\w+),", (ROOT / "privsep/messages.h").read_text(), re.M)

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can look into these processes")


class Rig:
    """A daemon with every kind of helper, each of which obeys tests/preload/orders.c."""

    def __init__(self, folder, receiver, **config):
        self.libexec, self.receiver = folder / "libexec", receiver
        shutil.copytree(BIN, folder / "bin")
        shutil.copytree(BIN.parent / "libexec", self.libexec)
        shutil.copy(BIN.parent / "tests/liborders.so", self.libexec / "orders.so")
        for name in {*HELPERS} - {"console"}:
            program = self.libexec / f"gatelatch-{name}"
            program.rename(f"{program}.real")
            shutil.copy(BIN.parent / "tests/with_orders", program)
        self.gateway = StandIn(folder / "openclaw").start()
        self.daemon = daemon = Daemon(folder / "d", self.gateway, folder / "bin/gatelatch").init()
        daemon.edit_config({"notifications": {"webhooks": [{"url": f"{receiver.url}/hook"}]},
                            **config})
        sanitizer = daemon.env.get("ASAN_OPTIONS", "")
        daemon.env["ASAN_OPTIONS"] = f"{sanitizer}:verify_asan_link_order=0"
        daemon.env["OPENCLAW_GATEWAY_TOKEN"] = self.gateway.token
        daemon.start(wait="readyz")
        self._askers = []
        # So many records that a query sends the first while it still has the store open.
        with daemon.connect("viewer") as client:
            for call in [client.send("health", {"text": "x" * 200}) for _ in range(300)]:
                client.answer(call)

    def give(self, name, *orders):
        """Has the next such helper carry them out. Returns the path of its report."""
        report = self.libexec / f"orders.so.gatelatch-{name}.report"
        report.unlink(missing_ok=True)
        (self.libexec / f"orders.so.gatelatch-{name}.orders").write_text("\n".join(orders))
        if name == "query":
            self._askers.append(self.daemon.local_socket())
            self.asker.sendall(b'{"op":"audit.query","params":{}}\n')
        else:
            os.kill(self.pid(name), signal.SIGKILL)
        wait_for(report.exists, f"the {name} process to take its orders")
        return report

    def order(self, name, *orders):
        """The same, for a helper that will live to report. Returns the errno of each."""
        report = self.give(name, *orders)
        wait_for(lambda: len(report.read_text().split()) >= len(orders), "its report")
        return [int(word) for word in report.read_text().split()]

    @property
    def asker(self):
        return self._askers[-1]

    def pid(self, name):
        return wait_for(lambda: self.daemon.processes(name), f"the {name} process")[0]

    def losses(self, name):
        return [r["message"] for r in self.daemon.records(event="helper_lost", process=name)]

    def use(self, name):
        """Does real work that needs this helper."""
        daemon = self.daemon
        if name == "front":
            assert daemon.connect("viewer").call("health")
            assert daemon.http("/gatelatch/jwks.json").status == 200
        elif name == "console":
            assert visit(daemon).call("daemon.status")["ok"]
        elif name == "egress":
            rule = {"host": "127.0.0.1", "ports": [self.receiver.server_port]}
            assert daemon.cli(
                "jail", "run", "--role", "viewer", "--policy-json",
                json.dumps({"network": {"allow": [rule]}}), "--", "sh", "-c",
                f"curl -s -w %{{http_code}} --noproxy '' -d x {self.receiver.url}/jail",
            ).stdout == "204"
        elif name == "sender":
            held = Held(daemon, daemon.connect("operator"), *soul(os.urandom(8).hex()))
            wait_for(lambda: any(held.id.encode() in post.body for post in self.receiver.posts),
                     "the notice")
            held.approve()
            assert held.answer()["ok"]
        else:
            assert daemon.records(event="started")

    def finish(self):
        for asker in self._askers:
            asker.close()
        try:
            self.daemon.finish()
        finally:
            self.gateway.stop()


@contextlib.contextmanager
def rigged(folder, **config):
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        made = Rig(folder, receiver, **config)
        yield made
        made.finish()
        receiver.closing.set()
        receiver.shutdown()


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with rigged(tmp_path_factory.mktemp("rig")) as made:
        yield made


@pytest.fixture(scope="module")
def unconfined(tmp_path_factory):
    with rigged(tmp_path_factory.mktemp("free"), confinement={"enabled": False}) as made:
        yield made


@pytest.fixture
def everyone(rig):
    """Each process by its name, after real use. The query has read the store, and stands still."""
    for name in HELPERS:
        rig.use(name)
    wait_for(lambda: not rig.daemon.processes("query"), "earlier queries to end")
    rig.order("query", "wait")
    with rig.asker:
        yield {name: rig.pid(name) for name in ["supervisor", "core", *HELPERS]}


def memory(pid):
    """Each mapping that is in use, but for the vast and empty ones of a sanitizer."""
    pattern = r"^(\w+)-(\w+) r.*?^Rss: +(\d+)"
    with open(f"/proc/{pid}/mem", "rb", 0) as file:
        for start, end, used in re.findall(pattern, Path(f"/proc/{pid}/smaps").read_text(),
                                           re.M | re.S):
            size = int(end, 16) - int(start, 16)
            if int(used) > 0 and size <= 128 << 20:
                with contextlib.suppress(OSError):
                    yield os.pread(file.fileno(), size, int(start, 16))


def secrets(daemon):
    """The forms that each secret may have in memory."""
    found = {"the gateway's token": [daemon.gateway.token.encode()]}
    for path in (daemon.home / "keys").iterdir():
        text = path.read_bytes()
        if b"PRIVATE KEY" in text:
            key = load_pem_private_key(text, None)
            raw = (key.private_numbers().private_value.to_bytes(32, "big")
                   if isinstance(key, ec.EllipticCurvePrivateKey)
                   else key.private_bytes(Encoding.Raw, PrivateFormat.Raw, NoEncryption()))
            found[path.name] = [raw, raw[::-1], text.split(b"-----\n")[1][:64]]
        elif text.startswith(b"whsec_"):
            found[path.name] = [text.strip(), base64.b64decode(text.removeprefix(b"whsec_"))]
        elif path.suffix != ".pub":
            found[path.name] = [text.strip()]
    return found


@as_root
def test_only_the_core_has_the_gateways_token_or_a_key(rig, everyone):
    wanted = secrets(rig.daemon)
    held = {name: {secret for region in memory(pid) for secret, forms in wanted.items()
                   if any(form in region for form in forms)} for name, pid in everyone.items()}
    assert held.pop("core") >= {"the gateway's token", "tokens.pem", "audit.key", "webhook.key"}
    assert held == dict.fromkeys(held, set())


@as_root
def test_each_process_loads_only_its_own_libraries(everyone):
    owners = {"h2o": {"front", "console"}, "ssl": {"front", "console", "egress", "sender"},
              "curl": {"sender"}, "http_parser": {"egress"}, "lmdb": {"core", "query"}}
    maps = {name: Path(f"/proc/{pid}/maps").read_text() for name, pid in everyone.items()}
    assert {library: {name for name in maps if f"/lib{library}." in maps[name]}
            for library in owners} == owners


@as_root
@pytest.mark.parametrize("name", HELPERS)
def test_a_helper_inherits_no_file_variable_or_capability(rig, everyone, name):
    process = Path(f"/proc/{everyone[name]}")
    sanitized = re.search(r"/lib[at]san\.", (process / "maps").read_text())
    files = {}
    for fd in (process / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            path = os.readlink(fd)
            if path.startswith("/") and not (sanitized and fd.name == "2"):
                flags = re.search(r"flags:\s*(\d+)", (process / "fdinfo" / fd.name).read_text())
                files[Path(path).name] = int(flags[1], 8) & os.O_ACCMODE
    files.pop(f"orders.so.gatelatch-{name}.report", None)
    assert files.pop("null") == os.O_RDWR
    # LMDB's readers enter themselves in its lock file.
    assert files == ({"data.mdb": os.O_RDONLY, "lock.mdb": os.O_RDWR} if name == "query" else {})
    variables = {each.partition("=")[0] for each in (process / "environ").read_text().split("\0")}
    assert not variables & {"HOME", "PATH", "GATELATCH_HOME", "OPENCLAW_GATEWAY_TOKEN"}
    assert re.search(r"CapPrm:\s*0+\n", (process / "status").read_text())


def refused(rig, name):
    """Of the things that no helper may do: those that it was refused, and all."""
    daemon, port = rig.daemon, rig.gateway.url.rpartition(":")[2]
    (store,) = daemon.home.rglob("data.mdb")
    orders = [f"read {daemon.home}/keys", *(f"read {key}" for key in daemon.home.glob("keys/*")),
              f"read {daemon.token_path}", f"read {store}", f"write {store}",
              f"write {daemon.policy_path}", f"unix {daemon.home}/control.sock",
              f"unix {daemon.home}/agent.sock", f"tcp {port}", f"mptcp {port}", f"fastopen {port}",
              f"signal {daemon.pid}", f"own {daemon.pid}", "linger"]
    return [order for order, result in zip(orders, rig.order(name, *orders))
            if result in (errno.EPERM, errno.EACCES)], orders


@pytest.mark.parametrize("name", HELPERS)
def test_a_helper_reaches_no_key_store_socket_or_gateway(rig, unconfined, name):
    denied, orders = refused(rig, name)
    assert denied == orders
    assert refused(unconfined, name)[0] == []


def message(kind, fields, payload=b"", fds=0, size=None):
    text = fields if isinstance(fields, bytes) else json.dumps(fields).encode()
    head = struct.pack("4I", MESSAGES.index(kind), fds, len(text), size or len(payload))
    return head + text + payload


REQUEST = {"id": 1 << 40, "peer": "127.0.0.1:1", "local": "127.0.0.1:2", "method": "GET",
           "target": "/", "headers": 0}
FORBIDDEN = {
    "another helper's message": ("front", message("SENT", {})),
    "one of the core's": ("front", message("START", {"id": 1, "process": 2})),
    "too much": ("front", message("REQUEST", REQUEST, size=1 << 30)),
    "a descriptor that never came": ("front", message("CONNECT", {"id": 1, "length": 0}, fds=1)),
    "headers beyond the payload": ("front", message("REQUEST", {**REQUEST, "headers": 1})),
    "a path with two readings": ("front", message("REQUEST", {**REQUEST, "target": "/a/../b"})),
    "a long text for a record": (
        "console", message("MALFORMED", {"peer": "127.0.0.1:1", "problem": "x" * 5000})),
    "a field too many": ("console", message("GONE", {"id": 1, "more": 1})),
    "a field of another type": ("console", message("GONE", {"id": "1"})),
    "no JSON": ("console", message("GONE", b"{")),
    "a connection that it lacks": ("egress", message("DIAL", {"id": 1 << 40, "address": "::1"})),
    "an answer to nothing": ("sender", message("SENT", {"status": 200})),
    "half a line": ("query", message("ITEMS", {}, b"{")),
}


@pytest.mark.parametrize("fault", FORBIDDEN)
def test_a_helper_that_sends_what_it_may_not_is_replaced(rig, fault):
    name, said = FORBIDDEN[fault]
    before = rig.losses(name).count("sent what it may not")
    rig.give(name, f"say {said.hex()}")
    wait_for(lambda: rig.losses(name).count("sent what it may not") == before + 1, "its record")
    rig.use(name)


@pytest.mark.parametrize("name", STANDING)
def test_a_killed_helper_is_back_with_a_record_and_nothing_held_is_lost(rig, name):
    client = rig.daemon.connect("operator")
    held = Held(rig.daemon, client, *job(name=f"outlasts the {name}"))
    records, losses, core = rig.daemon.records(), rig.losses(name), rig.daemon.pid
    os.kill(rig.pid(name), signal.SIGKILL)
    wait_for(lambda: rig.losses(name) == [*losses, "ended"], "its record")
    assert f"helper_lost {name}" in rig.daemon.cli("audit", "query", "--kind", "daemon").stdout
    rig.use(name)
    held.approve()
    assert held.answer()["ok"] and client.call("health")
    assert rig.daemon.records()[:len(records)] == records and rig.daemon.pid == core


def test_a_killed_query_fails_its_question_alone(rig):
    losses = rig.losses("query")
    wait_for(lambda: not rig.daemon.processes("query"), "earlier queries to end")
    rig.order("query", "wait")
    os.kill(rig.pid("query"), signal.SIGKILL)
    assert "ask again" in json.loads(rig.asker.makefile().readline())["error"]["message"]
    assert rig.losses("query") == [*losses, "ended"]


def test_a_client_that_comes_while_there_is_no_front_is_served_by_the_next(rig):
    rig.order("front", "wait")
    with socket.create_connection(("127.0.0.1", rig.daemon.port), PATIENCE) as early:
        early.sendall(b"GET /gatelatch/healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        os.kill(rig.pid("front"), signal.SIGKILL)
        assert early.recv(100).startswith(b"HTTP/1.1 200")


def test_a_notice_outlasts_the_sender_that_had_it(rig):
    rig.order("sender", "wait")
    held = Held(rig.daemon, rig.daemon.connect("operator"), *soul("is told of late"))
    os.kill(rig.pid("sender"), signal.SIGKILL)
    wait_for(lambda: any(held.id.encode() in post.body for post in rig.receiver.posts), "a notice")
    held.deny()


def test_a_new_front_waits_for_a_certificate_that_it_can_use(stopped, tmp_path):
    issue(tmp_path)
    stopped.edit_config({"listen": {"certificate": str(tmp_path / "certificate.pem"),
                                    "key": str(tmp_path / "key.pem")}})
    stopped.start()
    (tmp_path / "key.pem").unlink()
    os.kill(stopped.processes("front")[0], signal.SIGKILL)
    wait_for(lambda: "cannot use the certificate" in stopped.log, "the warning")
    renewed = issue(tmp_path)
    assert ssl.get_server_certificate(("127.0.0.1", stopped.port), timeout=PATIENCE) == renewed


def test_a_killed_core_is_back_with_new_helpers_and_its_queue(daemon):
    held = Held(daemon, daemon.connect("operator"), *soul("outlasts the core"))
    old = daemon.processes()[1:]
    os.kill(daemon.pid, signal.SIGKILL)
    wait_for(lambda: daemon.log.count("listening on") == 2, "the next core")
    assert not any(map(process_name, old))
    daemon.wait_ready()
    held.approve()
    held.wait("applied")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_that_reaches_the_helpers_first_loses_none(daemon, number):
    helpers = daemon.processes("front") + daemon.processes("console")
    for pid in helpers:
        os.kill(pid, number)
    daemon.connect("viewer").call("health")
    daemon.stop()
    assert not daemon.records(event="helper_lost") and not any(map(process_name, helpers))


def test_killing_serve_ends_even_a_helper_that_hangs(tmp_path):
    with rigged(tmp_path) as rig:
        for name in HELPERS:
            rig.order(name, "wait")
        pids = rig.daemon.processes()
        assert set(map(process_name, pids)) == {"supervisor", "core", *HELPERS}
        rig.daemon.kill()
        assert not any(map(process_name, pids))
