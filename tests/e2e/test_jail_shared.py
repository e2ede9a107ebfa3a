"""A held jail, and the commands that join it."""

import signal
import socket

from support import wait_for
from support.jail import USERS, Jailer, descendants, mounts, wait_gone

SERVE = """/usr/bin/python3 -Sc '
import os, socket
server = socket.create_server(("127.0.0.1", 8000))
if pid := os.fork():
    print(pid, flush=True)
    os._exit(0)
os.closerange(0, 3)
while True:
    with server.accept()[0] as client:
        try:
            os.chroot("")
        except OSError as error:
            client.send(b"%d" % error.errno)
'"""
ASK = "bash -c 'cat </dev/tcp/127.0.0.1/8000'"


def test_server_outlives_its_command_and_is_reached_by_the_next(anyone):
    anyone.hold()
    pid = int(anyone.join(SERVE).stdout)
    assert anyone.join(ASK).stdout == "1"
    assert anyone.wait_record(event="blocked")["syscall"] == "chroot"
    assert "refused" in anyone.sh(ASK, status=1).stderr
    anyone.join(f"kill {pid}")
    wait_for(lambda: anyone.join(ASK, status=None).returncode)


def test_each_command_has_only_its_own_mounts(anyone):
    anyone.hold()
    data = anyone.make("data/key", "x").parent
    pid = anyone.join("sleep 99 </d/key >/dev/null 2>&1 & echo $!",
                      policy=mounts(d=(data, "ro"))).stdout.strip()
    done = anyone.join(f"cat /d/key /proc/{pid}/root/d/key /proc/{pid}/fd/0; test -d /proc/{pid}")
    assert not done.stdout


def test_all_ends_with_the_holder(anyone):
    holder = anyone.hold()
    anyone.join("setsid sleep 99 >/dev/null 2>&1 &")
    running = anyone.start("echo ready; read _", "--join", anyone.label)
    inside = descendants(holder.pid)
    assert len(inside) == 2
    holder.stdin.close()
    assert (holder.wait(), running.wait()) == (0, 128 + signal.SIGKILL)
    wait_gone(inside)
    assert "you hold no jail named" in anyone.join("true", status=125).stderr


def test_killed_joiner_takes_its_command_but_not_the_held_jail(anyone):
    anyone.hold()
    launcher = anyone.start("sleep 99 & echo ready; read _", "--join", anyone.label)
    inside = descendants(launcher.pid)
    launcher.kill()
    wait_gone(inside)
    anyone.join("true")


def test_name_is_one_holders_and_one_users(site, jail):
    jail.hold()
    assert "already held" in jail.cli("hold", jail.label, status=125).stderr
    assert "letters, digits" in jail.cli("hold", "a/b", status=125).stderr
    assert "--trace" in jail.run("true", flags=["--trace", "--join=a"], status=125).stderr
    if "root" in USERS:
        other = Jailer(site, "root").run("true", flags=["--join", jail.label], status=125)
        assert "you hold no jail" in other.stderr
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as stranger:
            stranger.connect(f"\0gatelatch-jail/{jail.uid}/{jail.label}")
            assert stranger.recv(1024) == b""
