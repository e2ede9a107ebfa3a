"""Paths, ports, processes and waiting."""

import collections
import json
import os
import random
import re
import shlex
import shutil
import signal
import socket
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[3]
BIN = Path(os.environ.get("GATELATCH_BIN") or ROOT / "build/bin").resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gatelatch"

# Only a failing test waits this long.
PATIENCE = int(os.environ.get("GATELATCH_PATIENCE", 60))

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")

_claimed_ports = collections.deque()


def free_port():
    """A loopback port that stays free while its server restarts.

    It lies below the range that outgoing connections draw from, and an abstract socket keeps
    other test processes from choosing it too.
    """
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0gatelatch-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claimed_ports.append(claim)
        if len(_claimed_ports) > 64:
            _claimed_ports.popleft().close()
        return port


def wait_for(probe, what="the condition", timeout=PATIENCE):
    """Calls probe until its result is true, and returns that result."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (result := probe()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result


def need(program):
    """The path of a program that a test needs. Without it the test is skipped."""
    import pytest

    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    return path or pytest.skip(f"{program} is not installed; run scripts/deps test")


def clean_environment(home, **more):
    """An environment through which no program finds the user's own state."""
    kept = ("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")
    env = {name: os.environ[name] for name in kept if name in os.environ}
    return {**env, "HOME": str(home), "LANG": "C.UTF-8", **{k: str(v) for k, v in more.items()}}


def merged(base, patch):
    """A JSON merge patch: objects merge, None deletes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    result = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


class Result(subprocess.CompletedProcess):
    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def lines(self):
        """Standard output as JSON Lines."""
        return [json.loads(line) for line in self.stdout.split("\n") if line]

    @property
    def output(self):
        return self.stdout + self.stderr


def run(*argv, status=0, input="", timeout=2 * PATIENCE, **options):
    """Runs a program, and checks that it exits with status (None: any) and no sanitizer report."""
    argv = [str(word) for word in argv]
    done = subprocess.run(argv, input=input.encode(errors="surrogateescape"), capture_output=True,
                          timeout=timeout, **options)
    # Decoded here, since text mode would rewrite line ends.
    result = Result(argv, done.returncode, done.stdout.decode(errors="surrogateescape"),
                    done.stderr.decode(errors="surrogateescape"))
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    assert status in (None, result.returncode), (
        f"{shlex.join(argv)} exited with {result.returncode}, not {status}\n{result.output}")
    return result


class Server:
    """A program in the background, in its own process group, whose output goes to a file."""

    def __init__(self, argv, log, **options):
        self.log = Path(log)
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                [str(word) for word in argv], stdin=subprocess.DEVNULL, stdout=output,
                stderr=output, start_new_session=True, **options)

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, probe, what, timeout=PATIENCE):
        def ready():
            status = self.process.poll()
            assert status is None, f"exit status {status} before {what}\n{self.output}"
            return probe()

        return wait_for(ready, what, timeout)

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status. A program that outlasts our patience is killed."""
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            return self.process.wait()


def http(url, method="GET", body=None, headers=(), token=None, timeout=PATIENCE):
    """One request, with its path sent as written. The response also has .body and .text."""
    headers = dict(headers)
    if token:
        headers["Authorization"] = f"Bearer {token}"
    if isinstance(body, (dict, list)):
        body = json.dumps(body)
        headers.setdefault("Content-Type", "application/json")
    address = urlsplit(url).netloc
    connection = HTTPConnection(address, timeout=timeout)
    try:
        connection.request(method, url.partition(address)[2] or "/", body, headers)
        response = connection.getresponse()
        response.body = response.read()
        response.text = response.body.decode(errors="replace")
        return response
    finally:
        connection.close()


def answers(url):
    try:
        return http(url, timeout=5).status == 200
    except OSError:
        return False


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def preload(daemon, library, **variables):
    """A wrapper for Daemon.start, so that only the daemon gets the library."""
    sanitizer = daemon.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    variables = {"LD_PRELOAD": library, "ASAN_OPTIONS": sanitizer, **variables}
    return ["env", *(f"{name}={value}" for name, value in variables.items())]
