"""Keeping the log: copies, a full disk and slow readers."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from support import need, run, wait_for

SOUL = {"agentId": "main", "name": "SOUL.md", "content": "Changed.\n"}
MEMORY = {"agentId": "main", "name": "MEMORY.md", "content": "Noted.\n"}


def test_a_copy_answers_for_itself_while_the_original_runs(daemon, tmp_path):
    copy = tmp_path / "copy"
    daemon.stop()
    run("cp", "-a", daemon.home, copy)
    before = daemon.cli("audit", "export").stdout
    daemon.start()
    (copy / "control.sock").unlink(missing_ok=True)
    (copy / "control.sock").symlink_to(daemon.home / "control.sock")
    assert daemon.cli("audit", "export", "--home", copy).stdout == before
    assert len(daemon.cli("audit", "export").stdout) > len(before)


@contextlib.contextmanager
def on_small_disk(daemon, folder):
    """That folder on 4 MiB of tmpfs that only the daemon sees. Gives (its wrapper, the folder)."""
    aside = daemon.folder / "aside"
    folder.rename(aside)
    folder.mkdir()
    script = 'mount -t tmpfs -o size=4m tmpfs "$1" && cp -r "$2"/. "$1" && echo ready && read _'
    with subprocess.Popen([need("unshare"), "--map-current-user", "--keep-caps", "--mount", "sh",
                           "-c", script, "-", folder, aside],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        yield ([need("nsenter"), "-t", holder.pid, "--user", "--mount", "--preserve-credentials"],
               Path(f"/proc/{holder.pid}/root{folder}"))


@pytest.fixture
def small_disk(stopped):
    with on_small_disk(stopped, stopped.home / "store") as disk:
        yield disk


def fill(path, spare=0):
    disk = os.statvfs(path.parent)
    with path.open("ab", buffering=0) as out:
        out.write(bytes(disk.f_bavail * disk.f_frsize - spare))


def test_a_full_disk_warns_refuses_changes_and_recovers(stopped, gateway, small_disk):
    wrapper, disk = small_disk
    fill(disk / "filler", spare=380 << 10)
    daemon = stopped.start(wrapper, wait="readyz")
    wait_for(lambda: "MiB left" in daemon.log, "the warning")
    client = daemon.connect("operator")

    fill(disk / "filler")
    # Larger than the pages that the store has spare.
    refusal = client.refused("agents.files.set", {**SOUL, "content": "a line\n" * 30000})
    assert refusal.reason == "audit_unavailable" and "cannot be written" in refusal.message
    for _ in range(200):
        client.call("health", {"probe": False})
    wait_for(lambda: daemon.http("/gatelatch/readyz").status == 503, "readyz to fail")
    assert client.refused("agents.files.set", MEMORY).reason == "audit_unavailable"
    assert not gateway.received("agents.files.set")
    daemon.cli("audit", "verify")

    (disk / "filler").unlink()
    daemon.wait_ready()
    client.call("agents.files.set", MEMORY)
    assert len(daemon.records(kind="call", method="health")) == 200
    assert daemon.records(kind="store")[-1]["event"] == "recovered"
    daemon.cli("audit", "verify")


def test_a_full_disk_stops_archiving_and_loses_nothing(stopped):
    (stopped.home / "archive").mkdir()
    with on_small_disk(stopped, stopped.home / "archive") as (wrapper, disk):
        fill(disk / "filler")
        daemon = stopped.start(wrapper, wait="readyz")
        before = daemon.cli("audit", "export").stdout
        archive = ("audit", "archive", "--before", "now", "--yes")
        assert "has no room" in daemon.cli(*archive, status=1).stderr
        assert os.listdir(disk) == ["filler"] and not daemon.records(event="archived")
        (disk / "filler").unlink()
        daemon.cli(*archive)
        assert len(os.listdir(disk)) == 1
        assert daemon.cli("audit", "export").stdout.startswith(before)
        daemon.cli("audit", "verify")


def test_a_stalled_reader_does_not_bloat_the_store(daemon):
    data = daemon.home / "store/data.mdb"
    client = daemon.connect("viewer")
    for _ in range(100):
        client.refused("no.such.method", {"padding": "x " * 10000})

    def growth():
        before = data.stat().st_size
        for _ in range(50):
            client.call("health")
            assert daemon.rpc("audit.checkpoint")["ok"]
        return data.stat().st_size - before

    assert len(daemon.cli("audit", "export").stdout) > 2_000_000
    with daemon.spawn("audit", "export") as pager:
        pager.stdout.read(1)
        # A held transaction would cost each commit some ten pages: 2 MB here.
        assert growth() < 500_000
        pager.kill()
