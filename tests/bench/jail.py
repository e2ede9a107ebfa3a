"""Starting `true` in the default jail, with its records, beside bubblewrap."""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from support import BIN, Daemon, StandIn

TARGET = 1.0


def bubblewrap():
    """The same namespaces and a smaller tree, with no seccomp filter, Landlock or record."""
    argv = [shutil.which("bwrap"), "--unshare-all", "--die-with-parent", "--new-session",
            "--clearenv", "--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev",
            "--tmpfs", "/tmp"]
    for path in filter(os.path.exists, ["/bin", "/lib", "/lib64"]):
        link = os.path.islink(path)
        argv += ["--symlink", os.readlink(path), path] if link else ["--ro-bind", path, path]
    return argv


def milliseconds(argv, env):
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(argv[0], argv, env), 0)
    assert status == 0, argv
    return (time.perf_counter() - start) * 1000


def measure(daemon, runs):
    launcher = [str(BIN / "gatelatch-jail"), "run"]
    peers = {
        "no jail": [],
        "bubblewrap": bubblewrap(),
        "gatelatch-jail run": [*launcher, "--"],
        "the same, with no daemon": [*launcher, "--unrecorded", "--socket", "/nonexistent", "--"],
        "gatelatch jail run": [str(BIN / "gatelatch"), "jail", "run", "--"],
    }
    times = {name: [] for name in peers}
    # In turns, so that a change in load falls on all alike, and with a pause, so that none pays
    # for the kernel clearing up after the one before.
    for _ in range(runs):
        for name, prefix in peers.items():
            time.sleep(0.02)
            times[name].append(milliseconds([*prefix, "/usr/bin/true"], daemon.env))
    assert len(daemon.records(kind="jail", event="exit")) == 2 * runs
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        gateway = StandIn(Path(folder) / "openclaw").start()
        daemon = Daemon(folder, gateway).init().start()
        try:
            times = measure(daemon, runs)
        finally:
            daemon.finish()
            gateway.stop()

    peer = statistics.median(times["bubblewrap"])
    print("| Starting `true` | Median ms | 90th percentile | Times bubblewrap |\n|---|---|---|---|")
    for name, values in times.items():
        median, slow = statistics.median(values), statistics.quantiles(values, n=10)[-1]
        print(f"| {name} | {median:.2f} | {slow:.2f} | {median / peer:.2f} |")
    ratio = statistics.median(times["gatelatch jail run"]) / peer
    print(f"\nTarget: at most {TARGET} times bubblewrap: {'met' if ratio <= TARGET else 'MISSED'}")


if __name__ == "__main__":
    main()
