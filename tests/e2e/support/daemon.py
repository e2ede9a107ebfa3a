"""One gatelatch state folder, its daemon, and the CLI on it."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
from pathlib import Path

import yaml

from . import openclaw
from .client import Client
from .system import (BIN, PATIENCE, SANITIZER_REPORT, Server, answers, clean_environment, free_port,
                     http, merged, run, wait_for)

LISTENING = "gatelatch: listening on "


class Token(str):
    """The JWT, with the members that `token mint --json` printed as attributes."""


def process_name(pid):
    with contextlib.suppress(OSError):
        program = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[0]
        return "supervisor" if program == "gatelatch serve" else program.removeprefix("gatelatch-")


def matches(item, members):
    return all(item.get(key) == value for key, value in members.items())


def edit_yaml(path, change):
    """change is a merge patch, or a function that edits the loaded document in place."""
    document = yaml.load(path.read_text(), yaml.CSafeLoader)
    if callable(change):
        change(document)
    else:
        document = merged(document, change)
    path.write_text(yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False))


class Daemon:
    """Keeps its files in folder: the state in `home`, and the daemon's output beside it."""

    def __init__(self, folder, gateway, program=BIN / "gatelatch"):
        self.folder, self.gateway, self.program = Path(folder), gateway, program
        self.folder.mkdir(parents=True, exist_ok=True)
        self.home = self.folder / "home"
        self.config_path = self.home / "gatelatch.yaml"
        self.policy_path = self.home / "policy.yaml"
        self.token_path = self.folder / "gateway.token"
        self.env = clean_environment(self.folder, GATELATCH_HOME=self.home, **gateway.locator)
        self.server = None
        self._log_path = self.folder / "serve.log"
        self._clients = []
        self._secret = gateway.token

        ports = self.folder / "ports.json"
        if not ports.exists():
            ports.write_text(json.dumps([free_port(), free_port()]))
        self.port, self.console_port = json.loads(ports.read_text())
        self.url = f"ws://127.0.0.1:{self.port}"
        self.http_url = f"http://127.0.0.1:{self.port}"
        self.console_url = f"http://127.0.0.1:{self.console_port}"

    def init(self, discover=False, unjailed_turns=True):
        """With discover, `init` finds the gateway and its token in OpenClaw's config.

        Unlike a user's daemon it takes turns before `harden`, unless unjailed_turns is false.
        """
        upstream = []
        if not discover:
            self.token_path.touch(0o600)
            self.token_path.write_text(self.gateway.token + "\n")
            upstream = ["--upstream", self.gateway.url, "--upstream-token-file", self.token_path]
        self.cli("init", *upstream, "--listen", f"127.0.0.1:{self.port}",
                 "--console", f"127.0.0.1:{self.console_port}")
        if unjailed_turns:
            self.config_path.write_text(self.config_path.read_text().replace(
                "allowUnjailedTurns: false", "allowUnjailedTurns: true"))
        if hasattr(self.gateway, "requests"):
            # The history's own reads would be among the requests that a test counts.
            self.config_path.write_text(self.config_path.read_text().replace(
                "history:\n  enabled: true", "history:\n  enabled: false"))
        return self

    def start(self, wrapper=(), wait=None, **options):
        """Returns once it listens, and /gatelatch/WAIT is 200 if that is given."""
        assert not self.server, "the daemon is already running"
        starts = self.log.count(LISTENING)
        self.server = Server([*wrapper, self.program, "serve"], self._log_path, env=self.env,
                             **options)
        self.server.wait_until(lambda: self.log.count(LISTENING) > starts, "it listened")
        if wait:
            self.wait_ready(wait)
        return self

    def wait_ready(self, probe="readyz"):
        self.server.wait_until(lambda: answers(f"{self.http_url}/gatelatch/{probe}"), probe)

    def stop(self):
        """Stops the daemon, which must still be running and must exit with 0."""
        self._end(signal.SIGTERM, 0)

    def kill(self):
        """A process keeps its sockets until its last thread ends, which only a pidfd tells."""
        with contextlib.ExitStack() as stack:
            handles = []
            for pid in self.processes():
                with contextlib.suppress(ProcessLookupError):
                    handles.append(stack.enter_context(open(os.pidfd_open(pid))))
            self._end(signal.SIGKILL, -signal.SIGKILL)
            for handle in handles:
                ended = select.poll()
                ended.register(handle)
                assert ended.poll(1000 * PATIENCE), "one of its processes lives on"

    def restart(self, **options):
        if self.server:
            self.stop()
        return self.start(**options)

    def reload(self):
        self.server.process.send_signal(signal.SIGHUP)

    def finish(self):
        """Ends a test's use of the daemon, with the checks that hold for every test."""
        try:
            self.close_clients()
        finally:
            if self.server:
                self.stop()
        assert self._secret not in self.log, "the gateway's token is in the daemon's output"

    def close_clients(self):
        clients, self._clients = self._clients, []
        for client in clients:
            client.close()
        for client in clients:
            assert self._secret not in str(client.frames), "a client was sent the gateway's token"

    def _end(self, how, expected):
        server, self.server = self.server, None
        status = server.stop(how)
        assert not SANITIZER_REPORT.search(self.log), self.log
        assert status == expected, f"the daemon exited with {status}\n{self.log}"

    @property
    def pid(self):
        """The core's."""
        return self.processes("core")[0]

    def processes(self, name=None):
        """The pids of the daemon's processes that have that name, or of them all."""
        supervisor = self.server.process.pid
        children = Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()
        pids = [supervisor, *map(int, children)]
        return [pid for pid in pids if name in (None, process_name(pid))]

    @property
    def log(self):
        """What `serve` has printed, over all its starts."""
        return self._log_path.read_text(errors="replace") if self._log_path.exists() else ""

    def edit_config(self, change):
        edit_yaml(self.config_path, change)

    def edit_policy(self, change):
        edit_yaml(self.policy_path, change)

    def cli(self, *args, env=(), **options):
        """Runs gatelatch; system.run has the options."""
        return run(self.program, *args, env={**self.env, **dict(env)}, **options)

    def spawn(self, *args, **options):
        """Starts gatelatch with pipes, for a command that waits or streams."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([self.program, *map(str, args)],
                                **{"env": self.env, "text": True, **pipes, **options})

    def mint(self, role=None, scopes=(), subject="tester", ttl=None):
        flags = [word for scope in scopes for word in ("--scope", scope)]
        flags += ["--role", role] if role else []
        flags += ["--ttl", ttl] if ttl else []
        minted = self.cli("token", "mint", "--json", "--subject", subject, *flags).json
        token = Token(minted["token"])
        vars(token).update(minted)
        return token

    def connect(self, role=None, scopes=(), subject="tester", token=None, **options):
        """A client with that token, or a new one, kept in its `token`."""
        token = token or self.mint(role, scopes, subject)
        client = Client(self.url, token, **options)
        client.token = token
        self._clients.append(client)
        return client

    def openclaw(self, token, *args, **options):
        """Runs the unmodified OpenClaw CLI through this daemon, with only that token."""
        return openclaw.cli(self.folder, self.url, token, *args, **options)

    def http(self, path, *args, **options):
        return http(self.http_url + path, *args, **options)

    def records(self, **members):
        """The durable records that have those members."""
        return [r for r in self.cli("audit", "export").lines if matches(r, members)]

    def wait_record(self, **members):
        """The last such record, once there is one: a read's record is durable a moment later."""
        return wait_for(lambda: self.records(**members), f"a record with {members}")[-1]

    def approvals(self, **members):
        listed = self.cli("approvals", "list", "--all", "--json").lines
        return [approval for approval in listed if matches(approval, members)]

    def wait_approval(self, state="pending", **members):
        return wait_for(lambda: self.approvals(state=state, **members),
                        f"a request that is {state} with {members}")[-1]

    def rpc(self, op, params=None, name="control.sock"):
        """One call on a local socket. Returns its last line, with what came before as "items"."""
        with self.local_socket(name) as peer, peer.makefile("rb") as lines:
            peer.sendall(json.dumps({"op": op, "params": params or {}}).encode() + b"\n")
            items = []
            while "item" in (reply := json.loads(lines.readline())):
                items.append(reply["item"])
            return {**reply, "items": items}

    def local_socket(self, name="control.sock"):
        # Through a descriptor, since the path may be too long for a socket's address.
        folder = os.open(self.home, os.O_PATH)
        peer = socket.socket(socket.AF_UNIX)
        try:
            peer.settimeout(PATIENCE)
            peer.connect(f"/proc/self/fd/{folder}/{name}")
            return peer
        except OSError:
            peer.close()
            raise
        finally:
            os.close(folder)
