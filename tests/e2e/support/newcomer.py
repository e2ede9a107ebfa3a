"""A user with a home folder of their own, who starts scripts/run and types what it prints."""

import os
import re
import signal
import subprocess
from pathlib import Path

from .system import BIN, PATIENCE, ROOT, Server, clean_environment, free_port, run, wait_for


class Newcomer:
    def __init__(self, folder):
        self.home = Path(folder) / "a home"
        self.home.mkdir()
        self.env = clean_environment(self.home, GATELATCH_BIN=BIN)
        self.port = free_port()
        self.argv = ["env", "--default-signal=INT", ROOT / "scripts/run", "--listen",
                     f"127.0.0.1:{self.port}", "--console", f"127.0.0.1:{free_port()}"]
        self.server = None
        self._log = Path(folder) / "run.log"

    def start(self):
        self._log.unlink(missing_ok=True)
        self.server = Server(self.argv, self._log, env=self.env, cwd=self.home)
        self.server.wait_until(lambda: "audit query" in self.output, "the next steps",
                               10 * PATIENCE)
        self.setup, *self.steps = re.findall(r"^  (\S.*)", self.output, re.MULTILINE)

    def stop(self):
        server, self.server = self.server, None
        if server and server.process.poll() is None:
            # As Ctrl-C does.
            os.killpg(server.process.pid, signal.SIGINT)
        return server and server.stop(signal.SIGINT)

    @property
    def output(self):
        return self._log.read_text()

    def type(self, command):
        return run("bash", "-c", f"{self.setup}\n{command}", env=self.env, cwd=self.home)

    def findings(self):
        report = self.type("gatelatch doctor --json || true").json
        return {finding["id"] for finding in report["findings"]}

    def follow_the_steps(self):
        """Asks, approves and reads the log. Returns what the last step printed."""
        ask, approve, read = self.steps
        with subprocess.Popen(["bash", "-c", f"{self.setup}\n{ask}"], env=self.env, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as asker:
            def held():
                ended = asker.poll() is not None
                listed = self.type("gatelatch approvals list --json").lines
                assert listed or not ended, asker.stdout.read()
                return listed

            approval, = wait_for(held, "the held call", 3 * PATIENCE)
            self.type(approve.replace("ID", approval["id"]) + " --yes")
            asker.communicate(timeout=PATIENCE)
        return self.type(read).stdout
