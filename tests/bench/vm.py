"""Starting `true` in a VM, beside the plain jail and beside bare QEMU with the same kernel."""

import argparse
import contextlib
import ctypes
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support import BIN, Daemon, StandIn
from support.jail import descendants

TARGET = 1.2
KERNEL = "/usr/local/lib/gatelatch/kernel/vmlinuz"
PR_SET_CHILD_SUBREAPER = 36
# With `stay` on the kernel's command line, it waits to be measured.
INIT = """#include <stdio.h>
#include <sys/reboot.h>
#include <unistd.h>
int main(int argc, char **argv) { if (argc > 1) puts("up"), pause(); return reboot(RB_AUTOBOOT); }
"""


def make_initrd(folder):
    subprocess.run(["gcc", "-static", "-s", "-xc", "-o", folder / "init", "-"], input=INIT.encode(),
                   check=True)
    archive = b""
    for name, data in (b"init", (folder / "init").read_bytes()), (b"TRAILER!!!", b""):
        fields = [0, 0o100500, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0]
        for part in b"070701" + b"".join(b"%08x" % each for each in fields) + name + b"\0", data:
            archive += part + bytes(-len(part) % 4)
    (folder / "initrd").write_bytes(archive)
    return folder / "initrd"


def bare_qemu(words, initrd, more=""):
    """gatelatch's own command line, without the serial port, and with an init that only ends."""
    words = words[:words.index("-chardev")]
    words[words.index("-kernel") + 1] = KERNEL
    words[words.index("-initrd") + 1] = str(initrd)
    words[words.index("-append") + 1] += more
    return words


@contextlib.contextmanager
def running(argv, env):
    with subprocess.Popen(argv, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline().strip() in (b"up", b"ready"), argv
        yield [child.pid, *descendants(child.pid)]
        child.terminate()


def mebibytes(pids):
    texts = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids]
    return sum(int(re.search(r"^Pss: +(\d+)", text, re.M)[1]) for text in texts) / 1024


def timed(argv, env):
    """The launcher leaves its keeper, which has QEMU's time, to be reaped by us."""
    known = set(descendants(os.getpid()))
    start = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1)]
    _, status, used = os.wait4(os.posix_spawn(argv[0], argv, env, file_actions=quiet), 0)
    wall, usages = time.perf_counter() - start, [used]
    assert status == 0, argv
    for pid in set(descendants(os.getpid())) - known:
        with contextlib.suppress(ChildProcessError):
            usages.append(os.wait4(pid, 0)[2])
    return wall, sum(each.ru_utime + each.ru_stime for each in usages)


def measure(env, folder, runs):
    launcher = [str(BIN / "gatelatch-jail")]
    in_vm = ["--policy-json", "{isolation: vm}"]
    stay = ["--", "sh", "-c", "echo up; exec sleep 999"]
    memory = {}
    with running([*launcher, "run", *stay], env) as pids:
        memory["The plain jail"] = mebibytes(pids)
    with running([*launcher, "run", *in_vm, *stay], env) as pids:
        memory["`isolation: vm`"] = mebibytes(pids)
        lines = [Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1] for pid in pids]
        [qemu] = [words for words in lines if "-kernel" in words]
    initrd = make_initrd(folder)
    with running(bare_qemu(qemu, initrd, " -- stay"), env) as pids:
        memory["Bare QEMU"] = mebibytes(pids)
    peers = {"The plain jail": [*launcher, "run", "true"], "Bare QEMU": bare_qemu(qemu, initrd),
             "`isolation: vm`": [*launcher, "run", *in_vm, "true"]}
    times = {name: [] for name in peers}
    for _ in range(runs):
        for name, argv in peers.items():
            times[name].append(timed(argv, env))
    name = f"bench-{os.getpid()}"
    with running([*launcher, "hold", name, *in_vm], env):
        joined = [timed([*launcher, "run", "--join", name, "true"], env)[0] for _ in range(20)]
    return times, memory, statistics.median(joined), qemu[qemu.index("-accel") + 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    runs = parser.parse_args().runs
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as folder:
        gateway = StandIn(Path(folder) / "openclaw").start()
        daemon = Daemon(folder, gateway).init().start()
        try:
            times, memory, joined, accelerator = measure(daemon.env, Path(folder), runs)
        finally:
            daemon.finish()
            gateway.stop()

    rows = {name: [*map(statistics.median, zip(*times[name])), memory[name]] for name in times}
    print(f"| Starting `true`, with {accelerator.split(',')[0]} | Median s | CPU s | MiB (PSS) |")
    print("|---|---|---|---|")
    for name, (wall, cpu, used) in rows.items():
        print(f"| {name} | {wall:.3f} | {cpu:.3f} | {used:.0f} |")
    ratios = [ours / bare for ours, bare in zip(rows["`isolation: vm`"], rows["Bare QEMU"])]
    print("| Times bare QEMU |", " | ".join(f"{ratio:.2f}" for ratio in ratios), "|")
    print(f"\nA command in a held VM: {joined * 1000:.0f} ms")
    verdict = "met" if max(ratios) <= TARGET else "MISSED"
    print(f"Target: at most {TARGET} times bare QEMU: {verdict}")


if __name__ == "__main__":
    main()
