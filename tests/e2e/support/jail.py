"""Launching jails as root and as an ordinary user, through one daemon."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from . import BIN, Daemon, StandIn, run, wait_for
from .system import PATIENCE, clean_environment

ORDINARY_UID = 61234
USERS = ["root", "ordinary"] if os.geteuid() == 0 else ["ordinary"]


def install_launcher(prefix):
    """Where any user can run it, unlike the build folder."""
    for program in "bin/gatelatch-jail", "libexec/gatelatch-probe", "libexec/gatelatch-vm":
        (prefix / program).parent.mkdir(exist_ok=True)
        if (BIN.parent / program).exists():
            shutil.copy(BIN.parent / program, prefix / program)


class Jailer:
    """One user's launcher, with a folder of their own."""

    def __init__(self, site, user):
        self.daemon, self.program = site.daemon, site.folder / "bin/gatelatch-jail"
        self.is_root = user == "root"
        self.uid = 0 if self.is_root else os.geteuid() or ORDINARY_UID
        self.socket = site.folder / "sockets/agent.sock"
        self.folder = Path(tempfile.mkdtemp(dir=site.folder)).resolve()
        self.label = self.folder.name
        self.env = clean_environment(self.folder / "home", GATELATCH_HOME=self.folder / "state")
        self.become = {}
        if self.uid != os.geteuid():
            self.become = {"user": self.uid, "group": self.uid, "extra_groups": []}
        self._own(self.folder)
        self._children = []

    def _own(self, path):
        if self.become:
            os.chown(path, self.uid, self.uid)
        return path

    def make(self, name, text=None):
        """A folder of this user's, or with text a file."""
        path = self.folder / name
        if not path.parent.exists():
            self.make(path.parent)
        if text is None:
            path.mkdir()
        else:
            path.write_text(text)
        return self._own(path)

    def _argv(self, verb, flags, policy):
        argv = [self.program, verb, "--socket", self.socket, *flags]
        argv += ["--label", f"session={self.label}"] if verb != "probe" else []
        return argv + (["--policy-json", json.dumps(policy)] if policy else [])

    def _options(self, env, options):
        return {"env": {**self.env, **dict(env)}, "cwd": self.folder, **self.become, **options}

    def cli(self, verb, *flags, policy=None, command=(), env=(), **options):
        command = ["--", *command] if command else []
        return run(*self._argv(verb, flags, policy), *command, **self._options(env, options))

    def run(self, *command, flags=(), **options):
        return self.cli("run", *flags, command=command, **options)

    def sh(self, script, **options):
        return self.run("sh", "-c", script, **options)

    def spawn(self, verb, *flags, policy=None, script=None, **options):
        argv = self._argv(verb, flags, policy) + (["--", "sh", "-c", script] if script else [])
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        child = subprocess.Popen([str(word) for word in argv],
                                 **self._options((), {"text": True, **pipes, **options}))
        self._children.append(child)
        return child

    def start(self, script, *flags, **options):
        """Returns the launcher once the script has printed "ready"."""
        return self._ready(self.spawn("run", *flags, script=script, **options))

    def hold(self, **options):
        """Holds a jail under this jailer's label."""
        return self._ready(self.spawn("hold", self.label, **options))

    def join(self, script, **options):
        return self.sh(script, flags=["--join", self.label], **options)

    def outwait(self, idle):
        """Another jail's release shows that a shorter `idle` has passed."""
        clock = self._ready(self.spawn("hold", f"clock-{self.label}", policy={"idle": idle}))
        wait_for(lambda: not descendants(clock.pid), "the other's release")

    @staticmethod
    def _ready(child):
        assert child.stdout.readline() == "ready\n", child.stderr.read()
        return child

    def records(self, **members):
        return self.daemon.records(kind="jail", session=self.label, **members)

    def wait_record(self, **members):
        return self.daemon.wait_record(kind="jail", session=self.label, **members)

    def finish(self):
        for child in self._children:
            with child:
                child.kill()
                child.wait(PATIENCE)


class Site:
    """A daemon and a launcher that any user can reach."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="gatelatch-")).resolve()
        self.folder.chmod(0o755)
        install_launcher(self.folder)
        self.gateway = StandIn(self.folder / "openclaw").start()
        self.daemon = Daemon(self.folder / "daemon", self.gateway).init()
        self.daemon.edit_config({"sockets": {"folder": str(self.folder / "sockets")},
                                 "users": {"agents": [os.geteuid(), ORDINARY_UID]}})
        self.daemon.start()

    def finish(self):
        self.daemon.finish()
        self.gateway.stop()
        shutil.rmtree(self.folder)


def mounts(**targets):
    """A policy from /TARGET=(source, mode)."""
    return {"filesystem": {"mounts": {
        f"/{target}": {"source": str(source), "mode": mode}
        for target, (source, mode) in targets.items()}}}


def stat_of(pid):
    """The fields that follow a process's name, which may be any bytes."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()


def cgroups(prefix):
    """By os.walk, since Path.rglob fails on a cgroup that another jail removes under it."""
    return [Path(parent, name) for parent, names, _ in os.walk("/sys/fs/cgroup")
            for name in names if name.startswith(prefix)]


def descendants(pid):
    parents = {}
    # Not Path.glob, which fails on a process that ends under it.
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            parents[int(name)] = int(stat_of(name)[1])
    found = [pid]
    for known in found:
        found += [child for child, parent in parents.items() if parent == known]
    return found[1:]


def state_of(pid):
    """A process's state letter; "Z" also for one that is gone."""
    try:
        return stat_of(pid)[0]
    except OSError:
        return "Z"


def wait_gone(pids):
    assert pids
    wait_for(lambda: all(state_of(pid) == "Z" for pid in pids), "the jail's processes to end")


@pytest.fixture(scope="module")
def site():
    site = Site()
    yield site
    site.finish()


def _jailer(site, user):
    jailer = Jailer(site, user)
    yield jailer
    jailer.finish()


@pytest.fixture(params=USERS)
def anyone(site, request):
    """Root where the tests run as root, and an ordinary user."""
    yield from _jailer(site, request.param)


@pytest.fixture
def jail(site):
    """An ordinary user, for what does not depend on the user."""
    yield from _jailer(site, "ordinary")
