"""The daemon, the gateway and the approver as three Unix users."""

import json
import os
import pwd
import shutil
import socket

import pytest

from support import BIN, Client, free_port, http, run, wait_for
from support.daemon import LISTENING
from support.system import PATIENCE, Server, clean_environment

DAEMON, GATEWAY, APPROVER, STRANGER = 61001, 61002, 61003, 61004

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to act as other users")


class Host:
    """An install that all can run, and a private folder for each user."""

    def __init__(self, root):
        self.root = root
        shutil.copytree(BIN, root / "bin")
        for folder in ("libexec", "share"):
            shutil.copytree(BIN.parent / folder, root / folder)
        self.sockets = self.folder("run", DAEMON, 0o755)
        self.homes = {uid: self.folder(str(uid), uid, 0o700)
                      for uid in (DAEMON, GATEWAY, APPROVER, STRANGER)}

    def folder(self, name, uid, mode):
        (path := self.root / name).mkdir(mode)
        os.chown(path, uid, uid)
        return path

    def give(self, uid, name, text):
        (path := self.homes[uid] / name).touch(0o600)
        path.write_text(text)
        os.chown(path, uid, uid)
        return path

    def acting(self, uid):
        state = self.homes[uid] / "state" if uid == DAEMON else self.sockets
        return {"user": uid, "group": uid, "extra_groups": [], "cwd": self.homes[uid],
                "env": clean_environment(self.homes[uid], GATELATCH_HOME=state)}

    def cli(self, uid, *args, **options):
        return run(self.root / "bin/gatelatch", *args, **self.acting(uid), **options)


@pytest.fixture
def host(public_path, gateway):
    assert not {DAEMON, GATEWAY, APPROVER, STRANGER} & {user.pw_uid for user in pwd.getpwall()}
    host = Host(public_path)
    host.url = f"ws://127.0.0.1:{free_port()}"
    host.init = ["init", "--upstream", gateway.url, "--listen", host.url.removeprefix("ws://"),
                 "--upstream-token-file", "/dev/stdin",
                 "--console", "127.0.0.1:0", "--sockets", host.sockets,
                 "--gateway-user", GATEWAY, "--approver", APPROVER]
    host.cli(DAEMON, *host.init, input=gateway.token)
    log = public_path / "serve.log"
    server = Server([public_path / "bin/gatelatch", "serve"], log, **host.acting(DAEMON))
    try:
        server.wait_until(lambda: all(text in log.read_text() for text in (LISTENING, "connected")),
                          "it connected")
        yield host
    finally:
        assert server.stop() == 0, log.read_text()


def test_each_user_can_do_their_part_and_no_more(host, gateway):
    host.cli(DAEMON, *host.init, input=gateway.token)
    host.cli(DAEMON, *host.init, input="another", status=2)
    mint = ["token", "mint", "--subject", "deploy", "--role", "operator"]
    for uid in GATEWAY, APPROVER, STRANGER:
        host.cli(uid, *mint, status=1)
    with Client(host.url, host.cli(DAEMON, *mint).stdout.strip()) as client:
        client.send("agents.files.set", {"agentId": "main", "name": "SOUL.md", "content": "New."})
        (held,) = wait_for(lambda: host.cli(APPROVER, "approvals", "list", "--json").lines)
    for uid in GATEWAY, STRANGER:
        for command in (["approvals", "approve", held["id"], "--yes"], ["history"], ["drift"],
                        ["restore", "config"], ["upstream", "rotate", "--yes"]):
            assert "may not" in host.cli(uid, *command, status=1).stderr
    host.cli(APPROVER, "approvals", "approve", held["id"], "--yes")
    assert host.cli(APPROVER, "history", "SOUL.md", "current").stdout == "New."


def test_the_gateways_user_can_harden_and_cannot_loosen_the_daemon(host, gateway):
    original = gateway.config_path.read_text()
    config = gateway.config_path = host.give(GATEWAY, "openclaw.json", original)
    program = shutil.copy(gateway.programs / "openclaw", host.root)
    mark = host.homes[DAEMON] / "state/hardened"
    host.cli(GATEWAY, "harden", "--yes", "--openclaw-config", config, "--openclaw", program)
    plugin = json.loads(config.read_text())["plugins"]["entries"]["gatelatch"]
    assert plugin["config"]["socket"] == str(host.sockets / "agent.sock") and mark.exists()

    report = host.cli(GATEWAY, "doctor", "--json", "--openclaw-config", config, status=1)
    found = {each["id"] for each in report.json["findings"]}
    assert "plugin-inactive" in found and not {"daemon-unchecked", "shared-user"} & found
    assert not report.stderr

    undo = host.cli(GATEWAY, "harden", "--undo", "--yes", "--openclaw-config", config, status=1)
    assert "--mark-only" in undo.stderr and mark.exists()
    assert config.read_text() == original
    host.cli(DAEMON, "harden", "--undo", "--mark-only")
    assert not mark.exists()


@pytest.mark.parametrize("owner", [STRANGER, GATEWAY])
def test_nothing_is_sent_to_another_user_on_the_gateways_port(host, gateway, owner):
    gateway.stop()
    with socket.socket() as listener:
        os.fchown(listener.fileno(), owner, owner)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        listener.bind(("127.0.0.1", gateway.port))
        listener.listen()
        listener.settimeout(PATIENCE)
        with listener.accept()[0] as connection:
            connection.settimeout(PATIENCE)
            assert connection.recv(3) == (b"GET" if owner == GATEWAY else b"")
        if owner == STRANGER:
            page = http(host.url.replace("ws", "http") + "/")
            assert page.status == 502 and "not trusted" in page.text
            wait_for(lambda: f"uid {STRANGER}" in (host.root / "serve.log").read_text())
