"""An operator's first day with the package. Each test starts from what those before it left."""

import json
import os
import pwd
import re
import socket
from pathlib import Path

import pytest

from support import Client, StandIn, run, wait_for
from support.guest import (ADDRESS, PACKAGE, PROFILE, STATE, apt, cli, edit, jails_label, priority,
                           records, start_gateway, sudo, systemctl, unit, wait_ready)
from support.held import soul, ssh_key
from support.system import PATIENCE, Server

SOUL = Path("/home/openclaw/.openclaw/workspace/SOUL.md")
WARNING, INFO = 4, 6


@pytest.fixture(scope="module", autouse=True)
def gateway():
    for user in "openclaw", "alice", "stranger":
        run("useradd", "--create-home", user)
    run("install", StandIn.programs / "openclaw", "/usr/local/bin")
    servers = [start_gateway("openclaw")]
    yield servers
    servers[0].stop()


def connect():
    wait_ready()
    token = cli("gatelatch", "token", "mint", "--subject", "deploy", "--role", "operator").stdout
    return Client(f"ws://{ADDRESS}", token.strip())


def hold(client, content):
    client.send(*soul(content))
    (held,) = wait_for(lambda: cli("alice", "approvals", "list", "--json").lines)
    return held["id"]


def wait_written(content):
    wait_for(lambda: SOUL.exists() and SOUL.read_text() == content, "the write")


def restart():
    # Or the tests would meet systemd's limit on starts.
    systemctl("reset-failed")
    systemctl("restart")


def as_user_service(*words, **options):
    """Runs a command as OpenClaw runs its gateway: as a service of the user's own systemd."""
    run("loginctl", "enable-linger", "openclaw")
    uid = pwd.getpwnam("openclaw").pw_uid
    run("systemctl", "start", f"user@{uid}")
    return sudo("openclaw", "env", f"XDG_RUNTIME_DIR=/run/user/{uid}", "systemd-run", "--user",
                "--quiet", "--wait", "--pipe", "--collect", *words, **options)


def limited(resources, *command):
    return ["gatelatch", "jail", "run", "--policy-json", json.dumps({"resources": resources}), "--",
            *command]


def last_jail():
    """The mechanism of each of its limits, and its hits."""
    *_, launch, end = (r for r in records(kind="jail") if r["event"] in ("launch", "exit"))
    return {name: limit["mechanism"] for name, limit in launch["limits"].items()}, end["limitsHit"]


def test_installing_starts_nothing():
    apt("install", PACKAGE)
    assert (unit("ActiveState"), unit("UnitFileState")) == ("inactive", "disabled")


def test_the_unit_is_valid_and_hardened():
    assert run("systemd-analyze", "verify", "--man=no", "gatelatch.service").output == ""
    run("systemd-analyze", "security", "--threshold=20", "gatelatch.service")


def test_the_manuals_commands_start_the_service():
    page = Path("/usr/share/doc/gatelatch/docs/deploy.md").read_text()
    (commands,) = re.findall(r"```sh\n(sudo usermod.*?)```", page, re.S)
    done = run("bash", "-eo", "pipefail", "-c", commands.replace(" harden", " harden --yes"))
    with Client(f"ws://{ADDRESS}", done.stdout.split()[-1]) as client:
        assert client.call("health")["ok"]
    assert (unit("ActiveState"), unit("UnitFileState")) == ("active", "enabled")
    assert records(kind="daemon", event="hardened")


def test_the_journal_ranks_warnings():
    assert priority("gatelatch: listening on") == INFO
    assert priority("gatelatch: warning: agent turns are refused") == WARNING


def test_a_held_write_waits_for_the_approver():
    with connect() as client:
        held = hold(client, "New.")
        for user in "openclaw", "stranger":
            assert "may not" in cli(user, "approvals", "approve", held, "--yes", status=1).stderr
        assert not SOUL.exists()
        cli("alice", "approvals", "approve", held, "--yes")
    wait_written("New.")
    cli("alice", "audit", "verify")


def test_a_reload_fails_on_a_wrong_policy_and_keeps_the_daemon():
    pid, policy = unit("MainPID"), (STATE / "policy.yaml").read_text()
    edit("policy.yaml", {"aprovals": {}})
    systemctl("reload", status=1)
    (STATE / "policy.yaml").write_text(policy)
    systemctl("reload")
    assert [record["event"] for record in records(kind="policy")[-2:]] == ["refused", "reloaded"]
    assert unit("MainPID") == pid


def test_a_signed_vote_is_checked():
    key = ssh_key(Path("/srv/key"))
    run("chown", "alice", key)
    cli("gatelatch", "approvers", "add", "alice", f"{key}.pub")
    edit("policy.yaml", {"approvals": {"requireSignature": True}})
    systemctl("reload")
    with connect() as client:
        held = hold(client, "Signed.")
        cli("alice", "approvals", "approve", held, "--yes", status=1)
        cli("alice", "approvals", "approve", held, "--yes", "--key", key)
    wait_written("Signed.")


def test_a_webhook_is_found_through_dns():
    names = Server(["dnsmasq", "--no-daemon", "--no-resolv", "--address=/hook.test/127.0.0.1",
                    "--local=/test/"], "/run/dnsmasq.log")
    with socket.create_server(("127.0.0.1", 8080)) as receiver:
        receiver.settimeout(PATIENCE)
        edit("gatelatch.yaml", {"notifications": {"webhooks": [{"url": "http://hook.test:8080/"}]}})
        restart()
        with connect() as client:
            held = hold(client, "Announced.")
            with receiver.accept()[0] as post:
                assert b"webhook-signature: v1," in post.recv(4096)
            cli("alice", "approvals", "deny", held)
    edit("gatelatch.yaml", {"notifications": None})
    names.stop()


def test_a_stranger_on_the_gateways_port_is_not_given_its_token(gateway):
    gateway.pop().stop()
    stranger = start_gateway("stranger")
    try:
        restart()
        priority(f"its port belongs to uid {pwd.getpwnam('stranger').pw_uid}")
    finally:
        stranger.stop()
        gateway.append(start_gateway("openclaw"))
    wait_ready()


def test_a_start_returns_when_the_daemon_answers():
    restart()
    with socket.socket(socket.AF_UNIX) as control:
        control.connect("/run/gatelatch/control.sock")
    status = Path(f"/proc/{unit('MainPID')}/status").read_text()
    assert "CapBnd:\t0000000000000000" in status and "Seccomp:\t2" in status


def test_a_killed_daemon_comes_back():
    pid = unit("MainPID")
    systemctl("kill", "--signal=KILL")
    wait_for(lambda: unit("MainPID") not in (pid, "0"), "another daemon")
    wait_ready()
    cli("alice", "audit", "verify")


def test_a_stop_tells_clients_and_succeeds():
    with connect() as client:
        systemctl("stop")
        assert client.wait_closed().code == 1012
    assert (unit("ActiveState"), unit("Result")) == ("inactive", "success")


def test_a_wrong_config_is_not_tried_again():
    edit("gatelatch.yaml", {"lisen": {}})
    systemctl("start", status=1)
    outcome = unit("SubState"), unit("ExecMainStatus")
    edit("gatelatch.yaml", {"lisen": None})
    restart()
    assert outcome == ("failed", "2")
    priority('did you mean "listen"?')


def test_every_probe_holds_for_an_ordinary_user():
    as_user_service("gatelatch", "jail", "probe")


def test_a_user_service_limits_memory_with_a_cgroup():
    fill = limited({"memoryMb": 32}, "python3", "-Sc", "b'x' * (64 << 20)")
    assert "resources.memoryMb" in as_user_service(*fill, status=137).stderr
    mechanisms, hits = last_jail()
    assert mechanisms["memoryMb"] == "cgroup2" and hits["memoryMb"] > 0


def test_a_user_service_limits_processes_with_a_cgroup():
    script = "for i in 1 2 3 4 5 6 7 8; do sleep 60 & echo; done"
    assert as_user_service(*limited({"processes": 5}, "sh", "-c", script), status=2).stdout == (
        "\n" * 4)
    mechanisms, hits = last_jail()
    assert mechanisms["processes"] == "cgroup2" and hits["processes"] == 1


def test_a_user_service_with_a_cpu_weight_limits_cpu_with_a_cgroup():
    burn = "import time\nwhile time.process_time() < 0.5: pass"
    as_user_service("--property=CPUWeight=100", *limited({"cpu": 0.05}, "python3", "-Sc", burn))
    mechanisms, hits = last_jail()
    assert mechanisms["cpu"] == "cgroup2" and hits["cpu"] > 0


def test_no_cgroup_is_left_behind():
    assert not list(Path("/sys/fs/cgroup").rglob("gatelatch-jail.*"))


def test_without_delegation_limits_are_rlimits():
    sudo("openclaw", *limited({"memoryMb": 32, "processes": 5}, "true"))
    mechanisms, _ = last_jail()
    assert mechanisms["memoryMb"] == mechanisms["processes"] == "rlimit"


def test_the_profile_is_loaded_where_the_parser_takes_it():
    parses = run("apparmor_parser", "--skip-kernel-load", "--skip-cache",
                 "/usr/share/gatelatch/apparmor", status=None).returncode == 0
    assert parses == ("version 3." not in run("apparmor_parser", "--version").stdout)
    assert os.path.lexists(PROFILE) == parses
    assert jails_label() == ("gatelatch-jail (unconfined)\n" if parses else "unconfined\n")


def test_an_upgrade_restarts_a_running_daemon():
    pid = unit("MainPID")
    apt("install", "--reinstall", PACKAGE)
    assert unit("MainPID") not in (pid, "0")
    connect().close()
