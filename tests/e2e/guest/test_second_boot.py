"""The guest of test_first_boot.py, started again, and then the package's removal."""

import os
from pathlib import Path

from support import run, wait_for
from support.guest import (PACKAGE, PROFILE, STATE, apt, cli, jails_label, records, start_gateway,
                           systemctl, unit, wait_ready)


def test_the_daemon_starts_at_boot_and_waits_for_its_gateway():
    wait_for(lambda: unit("ActiveState") == "active", "the service")
    events = [record["event"] for record in records(kind="daemon")]
    assert [event for event in events if event in ("stopped", "started")][-2:] == [
        "stopped", "started"]
    gateway = start_gateway("openclaw")
    wait_ready()
    gateway.stop()
    cli("alice", "audit", "verify")


def test_apparmor_starts_and_loads_the_profile_if_it_is_linked():
    run("systemctl", "start", "apparmor")
    assert jails_label().startswith("gatelatch-jail") == PROFILE.exists()


def test_an_upgrade_leaves_a_stopped_daemon_stopped():
    systemctl("stop")
    apt("install", "--reinstall", PACKAGE)
    assert (unit("ActiveState"), unit("UnitFileState")) == ("inactive", "enabled")


def test_removing_stops_the_daemon():
    systemctl("start")
    process = Path("/proc", unit("MainPID"))
    assert process.exists()
    apt("remove", "gatelatch")
    assert not process.exists()
    assert unit("LoadState") == "not-found"
    assert not os.path.lexists(PROFILE) and not list(Path("/etc/systemd").rglob("gatelatch*"))


def test_the_log_outlives_a_purge():
    assert f"{STATE} are kept" in apt("purge", "gatelatch").output
    apt("install", PACKAGE)
    systemctl("start")
    assert records(kind="daemon", event="hardened")
    cli("alice", "audit", "verify")
