"""An ordinary user's home folder, with a daemon and a gateway under `gatelatch gateway run`."""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from . import puppet
from .daemon import Daemon
from .jail import ORDINARY_UID
from .system import BIN, CACHE, PATIENCE, SANITIZER_REPORT, Server, answers, run

SECRET = "not for the gateway"


class Owner(Daemon):
    """Under root, its programs run as an ordinary user, who sees the cache at `cache`."""

    def __init__(self, make_gateway):
        self.top = Path(tempfile.mkdtemp(prefix="gatelatch-")).resolve()
        self.top.chmod(0o755)
        self.cache, self.user_home = self.top / "cache", self.top / "home"
        for name in ("bin", "libexec", "share/gatelatch"):
            shutil.copytree(BIN.parent / name, self.top / "prefix" / name)
        gateway = make_gateway(self.user_home / ".openclaw")
        super().__init__(self.user_home / "gatelatch", gateway, self.top / "prefix/bin/gatelatch")
        self.launcher = self.program.with_name("gatelatch-jail")
        self.diary = self.user_home / "diary.txt"
        self.diary.write_text(SECRET)
        self.jail = self.bridge = None
        self.become = []
        if os.geteuid() == 0:
            self._become_ordinary()
        else:
            self.cache.symlink_to(CACHE)
        programs = str(gateway.programs).replace(str(CACHE), str(self.cache))
        if not hasattr(gateway, "model_port"):
            programs = shutil.copytree(programs, self.top / "programs")
        self.env.update(HOME=str(self.user_home), PATH=f"{programs}:/usr/bin:/bin")

    def _become_ordinary(self):
        self.cache.mkdir()
        self.env["OPENSSL_CONF"] = "/dev/null"  # Node's own is at the cache's real path.
        bind = shlex.join(["mount", "--bind", "-o", "ro", str(CACHE), str(self.cache)])
        self.become = ["unshare", "--mount", "sh", "-c", f'{bind} && exec "$@"', "sh", "setpriv",
                       f"--reuid={ORDINARY_UID}", f"--regid={ORDINARY_UID}", "--clear-groups"]

    def own(self):
        """Gives the user what the test has written."""
        if self.become:
            run("chown", "-Rhf", f"{ORDINARY_UID}:{ORDINARY_UID}", self.user_home, status=None)

    def cli(self, *args, env=(), **options):
        return run(*self.become, self.program, *args, env={**self.env, **dict(env)}, cwd="/",
                   **options)

    def spawn(self, *args):
        return subprocess.Popen([*self.become, self.program, *args], env=self.env, cwd="/",
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def start(self, **options):
        return super().start(self.become, cwd="/", **options)

    def harden(self, *flags):
        self.own()
        self.init(discover=True, unjailed_turns=False)
        self.cli("harden", "--yes", *flags)
        return self

    def start_jail(self, *args):
        self.own()
        self.jail = Server([*self.become, self.program, "gateway", "run", *args],
                           self.top / "gateway.log", env=self.env, cwd="/")
        return self.jail

    def start_puppet(self, *ports):
        """With the stand-in behind it, also at those further ports in the jail."""
        self.bridge = socket.create_server(f"{self.user_home}/bridge", family=socket.AF_UNIX)
        policy = self.user_home / "puppet.yaml"
        policy.write_text("filesystem: {mounts: {/bridge: {source: bridge}}}")
        puppet.bridge(self.bridge, socket.AF_INET, ("127.0.0.1", self.gateway.port))
        self.start_jail("--policy", policy, "--", "python3", "-c",
                        Path(puppet.__file__).read_text(), self.gateway.port, *ports)
        self.jail.wait_until(lambda: "obeying" in self.jail.output, "it ran")
        self.gateway.start()
        self.wait_gateway()
        return self

    def inside(self, code):
        """Has the puppet run Python in its state folder. Gives "done", or an errno's name."""
        with socket.socket(socket.AF_UNIX) as peer:
            peer.settimeout(PATIENCE)
            peer.connect(f"{self.gateway.folder}/orders")
            peer.sendall(code.encode())
            peer.shutdown(socket.SHUT_WR)
            return peer.makefile().read()

    def wait_gateway(self):
        self.jail.wait_until(lambda: answers(f"{self.http_url}/gatelatch/readyz"),
                             "the gateway was ready", 10 * PATIENCE)

    def gateway_jails(self):
        return [launch for launch in self.records(kind="jail", event="launch", decision="allow")
                if "relay" in launch["command"]]

    def finish(self):
        try:
            if self.jail:
                self.jail.stop()
                assert not SANITIZER_REPORT.search(self.jail.output), self.jail.output
            if self.bridge:
                self.gateway.stop()
                self.bridge.close()
            super().finish()
        finally:
            shutil.rmtree(self.top)
