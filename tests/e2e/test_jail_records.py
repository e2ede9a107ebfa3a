"""What the daemon knows and records of jails."""

import hashlib
import json
import signal

import pytest

from support import BIN, wait_for
from support.jail import descendants, mounts, wait_gone
from support.system import preload


def test_launch_is_on_record_before_the_command_runs_and_its_exit_after(jail):
    policy = {"resources": {"seconds": 99}}
    launcher = jail.start("echo ready; read _; exit 3", "--label", "agent=main", "--label",
                          "tool=exec", policy=policy)
    [launch] = jail.records()
    assert launch["command"] == ["sh", "-c", "echo ready; read _; exit 3"]
    assert launch["policyHash"] == hashlib.sha256(json.dumps(policy).encode()).hexdigest()
    assert (launch["event"], launch["decision"], launch["pid"]) == ("launch", "allow", launcher.pid)
    assert (launch["agent"], launch["tool"], launch["subject"]) == ("main", "exec", "agent:main")
    launcher.communicate("\n")
    [end] = jail.records(event="exit")
    assert (end["jail"], end["outcome"], end["status"]) == (launch["jail"], "exited", 3)
    assert end["maxRssKb"] > 0 and end["wallMs"] > 0 and "cpuMs" in end


def test_a_launch_whose_mount_is_missing_ends_on_record(jail):
    policy = {"filesystem": {"mounts": {"/m": {"source": "/no/such/folder"}}}}
    assert "does not exist" in jail.sh("true", policy=policy, status=125).stderr
    [end] = jail.records(event="exit")
    assert end["outcome"] == "failed" and "/no/such/folder" in end["reason"]


def test_secrets_in_a_command_or_policy_stay_out_of_the_log(site, jail):
    jail.run("echo", site.gateway.token, policy={"process": {"environment": {"A": "hunter2"}}})
    logged = json.dumps(jail.records())
    assert "echo" in logged and site.gateway.token not in logged and "hunter2" not in logged


def test_blocked_calls_are_named_once_and_counted(jail):
    script = ("import ctypes\nc = ctypes.CDLL(None, use_errno=True)\n"
              "for _ in range(50): c.unshare(0)\nprint(ctypes.get_errno())\n"
              "for n in range(900, 910): c.syscall(n)\nprint(ctypes.get_errno())")
    assert jail.run("/usr/bin/python3", "-Sc", script).stdout == "1\n38\n"
    assert [(r["syscall"], r["decision"]) for r in jail.records(event="blocked")] == [
        ("unshare", "deny"), ("unknown", "deny")]
    assert jail.records(event="exit")[0]["blocked"] == {"unshare": 50, "unknown": 10}


def test_trace_records_missing_and_refused_paths(anyone):
    data, hidden = anyone.make("data/a", "x").parent, anyone.make("hidden", "x")
    done = anyone.sh(f"cd /d; cat a {hidden} {hidden} b; touch new /tmp/fine; mkdir sub; :",
                     policy=mounts(d=(data, "ro")), flags=["--trace"])
    assert done.stdout == "x"
    assert f"missing: {hidden} (the host has it)" in done.stderr
    found = {r["path"]: r["problem"] for r in anyone.records(event="path")}
    assert found.items() >= {str(hidden): "missing", "/d/b": "missing", "/d/new": "refused",
                             "/d/sub": "refused"}.items()
    assert "/d/a" not in found and "/tmp/fine" not in found
    assert anyone.records(event="exit")[0]["paths"][str(hidden)] == 2


def test_failed_jail_and_killed_launcher_each_have_an_exit(jail):
    jail.run("nowhere", status=127)
    assert "not found" in jail.records(outcome="failed", status=127)[0]["reason"]
    jail.start("echo ready; read _").kill()
    jail.wait_record(event="exit", outcome="lost")


def test_without_a_daemon_only_an_unrecorded_launch_starts(jail):
    jail.socket = jail.folder / "absent.sock"
    refused = jail.run("echo", "ran", status=125)
    assert "--unrecorded" in refused.stderr and not refused.stdout
    assert jail.run("echo", "ran", flags=["--unrecorded"]).stdout == "ran\n"
    assert jail.run("echo", "ran", policy={"unrecorded": True}).stdout == "ran\n"


def test_daemon_refuses_what_only_its_config_knows_to_be_secret(site, jail):
    site.daemon.token_path.parent.chmod(0o755)
    done = jail.run("echo", "ran", policy=mounts(t=(site.daemon.token_path, "ro")),
                    flags=["--unrecorded"], status=125)
    assert "the gateway's token" in done.stderr and not done.stdout
    [record] = jail.records()
    assert (record["decision"], record["reason"]) == ("deny", "protected_path")


def test_daemon_refuses_the_files_that_the_gateways_config_leads_to(stopped, gateway, tmp_path):
    stopped.edit_config({"upstream": {"openclawConfig": str(gateway.config_path)}})
    daemon = stopped.start()
    part, vault = gateway.folder / "parts/tools.json5", tmp_path.resolve() / "vault/keys.json"
    for file in part, vault:
        file.parent.mkdir()
        file.write_text("{}")

    def mount(file, status):
        policy = json.dumps(mounts(d=(file.parent, "ro")))
        return daemon.cli("jail", "run", "--policy-json", policy, "--", "true", status=status)

    mount(part, 0)
    mount(vault, 0)
    gateway.edit_config({"tools": {"$include": "parts/tools.json5"}, "secrets": {
        "providers": {"vault": {"source": "file", "path": str(vault)}}}})
    for file in part, vault:
        assert str(file) in mount(file, 125).stderr


def test_lockdown_refuses_launches(daemon):
    daemon.cli("lockdown", "--yes")
    done = daemon.cli("jail", "run", "--unrecorded", "--", "echo", "ran", status=125)
    assert "lockdown" in done.stderr and not done.stdout
    assert daemon.records(kind="jail")[0]["reason"] == "lockdown"


def test_launches_cannot_fill_the_log(stopped):
    stopped.edit_policy({"rates": {"each": {"logMb": "1/h"}}})
    daemon = stopped.start()

    def launch(agent, status):
        return daemon.cli("jail", "run", "--label", f"agent={agent}", "--", "echo",
                          *["x" * 30_000] * 6, status=status)

    for _ in range(6):
        launch("main", 0)
    refused = launch("main", 125)
    assert "agent:main is over its rate limit for logMb" in refused.stderr and not refused.stdout
    launch("other", 0)
    assert [r["event"] for r in daemon.records(kind="jail", agent="main")] == ["launch", "exit"] * 6


def listed(daemon, **members):
    jails = daemon.cli("jail", "list", "--json").lines
    return [jail for jail in jails if jail.items() >= members.items()]


@pytest.mark.parametrize("trap, number", [("-", signal.SIGTERM), ("", signal.SIGKILL)])
def test_list_shows_a_jail_and_stop_ends_all_of_it(site, jail, trap, number):
    launcher = jail.start(f"trap '{trap}' TERM; sleep 99 & echo ready; wait # \x1b[2J")
    inside = descendants(launcher.pid)
    [found] = listed(site.daemon, session=jail.label)
    table = site.daemon.cli("jail", "list").stdout
    assert found["id"] in table and "sleep 99" in table and "\x1b" not in table
    site.daemon.cli("jail", "stop", found["id"])
    assert not listed(site.daemon, session=jail.label)
    assert launcher.wait() == 128 + number
    wait_gone(inside)
    assert [r.get("outcome", r["event"]) for r in jail.records()] == ["launch", "stop", "stopped"]
    assert "jail list" in site.daemon.cli("jail", "stop", found["id"], status=1).stderr


def test_stop_all_ends_every_jail_and_what_joined_commands_left_behind(site, jail):
    holder = jail.hold()
    jail.join("setsid sleep 99 >/dev/null 2>&1 &")
    launchers = [holder, jail.start("echo ready; read _", "--join", jail.label),
                 jail.start("echo ready; read _")]
    inside = [pid for launcher in launchers for pid in descendants(launcher.pid)]
    ids = [found["id"] for found in listed(site.daemon, session=jail.label)]
    site.daemon.cli("jail", "stop", status=2)
    site.daemon.cli("jail", "stop", "--all", ids[0], status=2)
    assert set(site.daemon.cli("jail", "stop", "--all", "--json").json["jails"]) >= set(ids)
    assert len(ids) == 3 and not listed(site.daemon)
    wait_gone(inside)
    assert "No jail is running" in site.daemon.cli("jail", "stop", "--all").stderr


def test_a_stop_that_the_daemon_does_not_see_through_is_no_success(daemon):
    # Connected first, so that a daemon that stops drops it after the launcher.
    with daemon.local_socket() as control:
        with daemon.spawn("jail", "run", "--", "sh", "-c", "echo ready; cat") as launcher:
            assert launcher.stdout.readline() == "ready\n"
            launcher.send_signal(signal.SIGSTOP)
            try:
                control.sendall(b'{"op":"jail.stop","params":{"all":true}}\n')
                daemon.wait_record(kind="jail", event="stop")
                daemon.stop()
            finally:
                launcher.kill()
        assert "is stopping" in json.loads(control.recv(4096))["error"]["message"]


def test_agent_socket_cannot_stop_a_jail_or_report_on_anothers(site, jail):
    jail.start("echo ready; read _")
    [found] = listed(site.daemon, session=jail.label)
    for op, params in [("jail.stop", {"id": found["id"]}),
                       ("jail.report", {"jail": found["id"], "event": "exit", "outcome": "exited"}),
                       ("jail.launch", {"jail": found["id"]}), ("jail.launch", {"jail": "A" * 99}),
                       ("jail.launch", {"jail": "a", "mounts": [7]}), ("jail.launch", {})]:
        assert not site.daemon.rpc(op, params, name="agent.sock")["ok"]
    assert listed(site.daemon, session=jail.label)


def test_jail_outlives_a_restart_and_is_known_again(daemon):
    with daemon.spawn("jail", "run", "--", "sh", "-c", "echo ready; cat") as launcher:
        assert launcher.stdout.readline() == "ready\n"
        [before] = listed(daemon)
        daemon.restart()
        wait_for(lambda: listed(daemon, id=before["id"], startedAt=before["startedAt"]))
    assert [r["event"] for r in daemon.records(kind="jail")] == ["launch", "resume", "exit"]


def test_a_jail_that_resumes_while_the_log_fails_can_be_stopped(stopped):
    switch = stopped.home / "failing"
    disk = preload(stopped, BIN.parent / "tests/libfailing_disk.so", FAIL_FLUSH=switch)
    daemon = stopped.start()
    with daemon.spawn("jail", "run", "--", "sh", "-c", "echo ready; cat") as launcher:
        assert launcher.stdout.readline() == "ready\n"
        launcher.send_signal(signal.SIGSTOP)
        try:
            daemon.stop()
            daemon.start(disk)
            switch.touch()
            daemon.cli("jail", "run", "--", "true", status=125)
        finally:
            launcher.send_signal(signal.SIGCONT)
        [found] = wait_for(lambda: listed(daemon), "the jail to be listed")
        daemon.cli("jail", "stop", found["id"])
        assert launcher.wait() == 128 + signal.SIGTERM
    switch.unlink()
    daemon.wait_record(jail=found["id"], event="exit")
    assert [r["event"] for r in daemon.records(jail=found["id"])] == [
        "launch", "resume", "stop", "exit"]


def test_exit_that_cannot_be_recorded_is_said(daemon):
    with daemon.spawn("jail", "run", "--", "sh", "-c", "echo ready; cat") as launcher:
        assert launcher.stdout.readline() == "ready\n"
        daemon.kill()
        assert "exit is not on record" in launcher.communicate()[1]
    assert launcher.returncode == 0
