"""Limits on a jail. Each test stays small enough to do no harm if its limit fails."""

import contextlib
import shutil
import signal

import pytest

from support import need
from support.jail import cgroups, descendants, mounts, wait_gone

PYTHON = "/usr/bin/python3"
FORK = """
import os, signal
made = 0
try:
    while made < 20:
        os.fork() or signal.pause()
        made += 1
except BlockingIOError:
    pass
print(made)
"""


def limited(**resources):
    return {"resources": resources}


def mechanism(jailer, name):
    return jailer.records(event="launch")[-1]["limits"][name]["mechanism"]


def test_memory_is_limited(anyone):
    def fill(megabytes, **options):
        return anyone.run(PYTHON, "-Sc", f"print(len(b'x' * ({megabytes} << 20)))",
                          policy=limited(memoryMb=32), **options)

    fill(4)
    done = fill(64, status=None)
    if mechanism(anyone, "memoryMb") == "rlimit":
        assert "MemoryError" in done.stderr
    else:
        assert done.returncode == 128 + signal.SIGKILL
        assert "resources.memoryMb" in done.stderr
        assert anyone.records(event="limit")[0]["limit"] == "memoryMb"


HOARD = """
import ctypes, mmap, os, signal, threading
MB = 1 << 20

def touch(memory):
    for at in range(0, len(memory), mmap.PAGESIZE):
        memory[at] = 1
    return memory

def write(fd, megabytes):
    for _ in range(megabytes):
        os.write(fd, bytes(MB))
    return fd

def segment(megabytes):
    libc = ctypes.CDLL(None)
    libc.shmat.restype = ctypes.c_void_p
    at = ctypes.c_void_p(libc.shmat(libc.shmget(0, megabytes * MB, 0o600), None, 0))
    ctypes.memset(at, 1, megabytes * MB)
    libc.shmdt(at)

def in_child(work):
    if os.fork() == 0:
        work()
        os._exit(0)
    os.wait()
"""
HOARDS = {
    "mapping": "kept = touch(mmap.mmap(-1, 96 * MB))",
    "left_by_children": "kept = [mmap.mmap(-1, 8 * MB) for _ in range(12)]\n"
                        "for each in kept: in_child(lambda: touch(each))",
    "memfd": "write(os.memfd_create('m'), 96)",
    "dev_shm": "write(os.open('/dev/shm/m', os.O_WRONLY | os.O_CREAT), 96)",
    "system_v": "for _ in range(12): segment(8)",
    "processes": "for _ in range(5):\n"
                 "    if os.fork() == 0: kept = touch(bytearray(20 * MB)); signal.pause()\n"
                 "os.kill(os.getpid(), os.wait()[1])",
}


@pytest.mark.parametrize("way", HOARDS)
def test_shared_memory_and_all_processes_count_together(anyone, way):
    done = anyone.run(PYTHON, "-Sc", f"{HOARD}\n{HOARDS[way]}\nsignal.pause()",
                      policy=limited(memoryMb=64, seconds=30), status=128 + signal.SIGKILL)
    assert "resources.memoryMb" in done.stderr and "resources.seconds" not in done.stderr


@pytest.mark.parametrize("way", ["mapping", "dev_shm"])
def test_a_held_jail_loses_only_the_command_that_hoards(jail, way):
    jail.hold(policy=limited(memoryMb=64))
    jail.run(PYTHON, "-Sc", f"{HOARD}\n{HOARDS[way]}\nsignal.pause()", policy=limited(seconds=30),
             flags=["--join", jail.label], status=128 + signal.SIGKILL)
    jail.wait_record(event="limit", limit="memoryMb")
    assert jail.join("echo alive").stdout == "alive\n"


def test_memory_that_processes_share_counts_once(jail):
    script = """
kept = touch(mmap.mmap(-1, 12 * MB)), touch(bytearray(12 * MB)), write(os.memfd_create('m'), 12)
for _ in range(5):
    if os.fork() == 0:
        touch(kept[0])
        signal.pause()
threading.Event().wait(1)  # for the meter to look
"""
    jail.run(PYTHON, "-Sc", HOARD + script, policy=limited(memoryMb=64))
    assert not jail.records(event="exit")[0]["limitsHit"]


def test_runtimes_that_reserve_much_memory_start_under_a_limit(jail):
    node = jail.make("bin") / "node"
    shutil.copy(need("node"), node)
    policy = {**limited(memoryMb=256), **mounts(node=(node, "ro"))}
    done = jail.sh("/node -p 1+1; echo $JAVA_TOOL_OPTIONS", policy=policy)
    advice = "-XX:MaxRAM=256m" if mechanism(jail, "memoryMb") == "rlimit" else ""
    assert done.stdout == f"2\n{advice}\n"


def test_processes_are_limited(anyone):
    assert anyone.run(PYTHON, "-Sc", FORK, policy=limited(processes=5)).stdout == "4\n"
    if mechanism(anyone, "processes") != "rlimit":
        assert anyone.records(event="exit")[0]["limitsHit"] == {"processes": 1}


def cpu_quotas(pids):
    """In cores, of the jails' cgroups that have one of these processes."""
    quotas = set()
    for group in cgroups("gatelatch"):
        with contextlib.suppress(OSError):
            if set(pids) & set(map(int, (group / "cgroup.procs").read_text().split())):
                names = ["cpu.max"] if (group / "cpu.max").exists() else [
                    "cpu.cfs_quota_us", "cpu.cfs_period_us"]
                quota, period = " ".join((group / name).read_text() for name in names).split()
                quotas.add(int(quota) / int(period))
    return quotas


def test_whole_cores_cannot_be_taken_back(anyone):
    script = """
import os
try:
    os.sched_setaffinity(0, range(64))
except PermissionError:
    pass
print(len(os.sched_getaffinity(0)), flush=True)
input()
"""
    jail = anyone.spawn("run", script=f"exec {PYTHON} -Sc '{script}'", policy=limited(cpu=1))
    cores = int(jail.stdout.readline())
    if mechanism(anyone, "cpu") == "affinity":
        assert cores == 1
    else:
        assert cpu_quotas(descendants(jail.pid)) == {1}


def test_fraction_of_a_core_is_enforced_or_refused(anyone):
    burn = "import time\nwhile time.process_time() < 0.1: pass"
    done = anyone.run(PYTHON, "-Sc", burn, policy=limited(cpu=0.2), status=None)
    if done.returncode == 125:
        assert "Delegate=cpu" in done.stderr
        assert anyone.sh("ulimit -t", policy=limited(cpu=0.2, seconds=100)).stdout == "20\n"
    else:
        end = anyone.records(event="exit")[0]
        assert end["wallMs"] >= 300 and end["limitsHit"]["cpu"] > 0


def test_all_scratch_space_shares_one_size(anyone):
    done = anyone.sh("for d in /tmp ~ /dev/shm; do head -c 800k /dev/zero > $d/a && echo $d; done",
                     policy=limited(diskMb=2), status=1)
    assert done.stdout == "/tmp\n/home/jail\n"
    assert anyone.records(event="limit")[0]["limit"] == "diskMb"


def test_file_in_a_writable_mount_is_limited_too(jail):
    out = jail.make("out")
    policy = {**limited(diskMb=1), **mounts(out=(out, "rw"))}
    jail.sh("head -c 3M /dev/zero > /out/a", policy=policy, status=128 + signal.SIGXFSZ)
    assert (out / "a").stat().st_size == 1 << 20
    assert jail.records(event="exit")[0]["limitsHit"] == {"diskMb": 1}


def test_time_is_limited(jail):
    done = jail.sh("trap '' TERM; sleep 30", policy=limited(seconds=1), status=137)
    assert "resources.seconds" in done.stderr
    end = jail.records(event="exit")[0]
    assert end["wallMs"] >= 1000 and end["limitsHit"] == {"seconds": 1}


def test_verbose_names_each_mechanism(anyone):
    said = anyone.run("true", policy=limited(memoryMb=64, seconds=9), flags=["--verbose"]).stderr
    assert f"memoryMb is 64, enforced by {mechanism(anyone, 'memoryMb')}" in said
    assert "seconds is 9, enforced by timer" in said


def test_held_jail_bounds_its_commands_together(anyone):
    anyone.hold(policy=limited(processes=10))
    anyone.join("for i in 1 2 3 4; do sleep 99 & done >/dev/null 2>&1")
    launcher = anyone.spawn("run", "--join", anyone.label, script=f"exec {PYTHON} -Sc '{FORK}'")
    # The command and its keeper take two of the six that are left.
    assert launcher.stdout.readline() == "4\n"


def test_cgroup_is_removed_even_after_its_launcher_was_killed(anyone):
    def folders(launcher):
        return cgroups(f"gatelatch-jail.{launcher.pid}.")

    killed = anyone.start("echo ready; read _", policy=limited(processes=5))
    assert bool(folders(killed)) == (mechanism(anyone, "processes") != "rlimit")
    inside = descendants(killed.pid)
    killed.kill()
    killed.wait()
    wait_gone(inside)
    later = anyone.spawn("run", script="true", policy=limited(processes=5))
    assert later.wait() == 0
    assert not folders(killed) and not folders(later)
