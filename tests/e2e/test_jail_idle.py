"""A held jail that is not in use is released, and is back at the next command."""

import json
import signal

import pytest
from support import wait_for
from support.internet import Internet
from support.jail import descendants, mounts, state_of, wait_gone

SOON = {"idle": "50ms"}


@pytest.fixture(scope="module")
def internet():
    made = Internet()
    yield made
    made.finish()


def listed(jailer):
    lines = jailer.daemon.cli("jail", "list", "--json").stdout.splitlines()
    return next((jail for jail in map(json.loads, lines) if jail.get("holds") == jailer.label), {})


def wait_released(jailer, holder):
    wait_for(lambda: listed(jailer).get("released"), "the release")
    assert descendants(holder.pid) == []


def test_it_is_released_and_comes_back_with_its_files_and_limits(anyone):
    policy = mounts(work=(anyone.make("work"), "rw"))
    holder = anyone.hold(policy={**SOON, "resources": {"processes": 20, "memoryMb": 200}})
    for turn in "123":
        anyone.join(f"echo {turn} >>/work/notes", policy=policy)
        wait_released(anyone, holder)
    assert anyone.join("cat /work/notes", policy=policy).stdout == "1\n2\n3\n"
    assert "fork" in anyone.join("for i in $(seq 30); do sleep 9 >/dev/null 2>&1 & done",
                                 status=2).stderr
    assert anyone.wait_record(event="restore")["jail"] == listed(anyone)["id"]


@pytest.mark.parametrize("background", [False, True])
def test_a_command_or_a_process_that_it_left_keeps_the_jail(jail, background):
    holder = jail.hold(policy=SOON)
    if background:
        pid = jail.join("setsid sleep 999 >/dev/null 2>&1 & echo $!").stdout
    else:
        running = jail.start("echo ready; cat", "--join", jail.label)
    keeper = descendants(holder.pid)[0]
    jail.outwait("500ms")
    assert state_of(keeper) != "Z"
    if background:
        jail.join(f"kill {pid}")
    else:
        running.stdin.close()
    wait_gone([keeper])


@pytest.mark.parametrize("how", ["stdin", "signal", "stop", "seconds"])
def test_a_released_jail_can_be_ended(jail, how):
    seconds = {"resources": {"seconds": 2}} if how == "seconds" else {}
    holder = jail.hold(policy={**SOON, **seconds})
    if how != "seconds":
        wait_released(jail, holder)
    if how == "stdin":
        holder.stdin.close()
    elif how == "signal":
        holder.send_signal(signal.SIGTERM)
    elif how == "stop":
        jail.daemon.cli("jail", "stop", listed(jail)["id"])
    assert holder.wait(60) == 0
    jail.wait_record(event="exit")


def test_a_released_jail_finds_a_new_daemon(jail):
    holder = jail.hold(policy=SOON)
    wait_released(jail, holder)
    jail.daemon.restart()
    wait_released(jail, holder)
    assert jail.join("echo back").stdout == "back\n"


def test_one_that_cannot_come_back_ends_and_says_why(jail):
    folder = jail.make("gone")
    holder = jail.hold(policy={**SOON, **mounts(gone=(folder, "ro"))})
    wait_released(jail, holder)
    folder.rmdir()
    assert "hold it again" in jail.join("true", status=125).stderr
    assert holder.wait(60) == 125
    assert str(folder) in holder.stderr.read()


def test_it_follows_a_change_to_idle(jail):
    file = jail.make("policy.yaml", "idle: 0")
    holder = jail.spawn("hold", jail.label, "--follow", "--policy", file)
    assert holder.stdout.readline() == "ready\n"
    file.write_text("idle: 50ms")
    wait_released(jail, holder)
    file.write_text("idle: 0")
    jail.join("true")
    jail.outwait("500ms")
    assert descendants(holder.pid)


def test_its_approvals_outlast_a_release_and_it_follows_its_policy(net):
    file = net.make("policy.json", json.dumps(
        {**net.policy({"host": "api.test", "hold": True}), **SOON}))
    holder = net.spawn("hold", net.label, "--follow", "--policy", file)
    assert holder.stdout.readline() == "ready\n"

    def status(host):
        return net.sh(f"curl -s -o /dev/null -w '%{{http_code}}' http://{host}/",
                      flags=["--join", net.label, "--policy", file]).stdout

    assert status("api.test") == "403"
    net.daemon.cli("approvals", "approve", net.daemon.wait_approval()["id"], "--yes")
    wait_released(net, holder)
    assert status("api.test") == "200"
    wait_released(net, holder)
    file.write_text(json.dumps({**net.policy({"host": "other.test"}), **SOON}))
    assert (status("api.test"), status("other.test")) == ("403", "200")
