"""The log at 1 and 10 million records, in the store and then in archives, beside grep and openssl
over its export.

Needs about 8 GB in $TMPDIR, and as much free memory to keep the files cached.
Other sizes can be given as arguments.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lmdb

from support import BIN

NEEDLES = 20
KEPT_TABLES = (b"records", b"tree", b"index", b"checkpoints", b"state")


def clocks():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), usage.ru_utime + usage.ru_stime


def seconds(command):
    """Elapsed and CPU time. On a busy machine only the second means much."""
    start = clocks()
    subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return [after - before for before, after in zip(start, clocks())]


def peak_heap_kib(command):
    """Anonymous memory, sampled; resident size would count the store's mapped pages."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak = max(peak, int(line.split()[1]))
            time.sleep(0.01)
    assert child.returncode == 0
    return peak


class Log:
    def __init__(self, folder, size):
        self.size = size
        self.home = Path(folder, str(size))
        self.export = self.home / "export.jsonl"
        fill = [BIN.parent / "tests/bench_audit", self.home, str(size)]
        self.micros = float(subprocess.check_output(fill))
        with self.export.open("wb") as out:
            subprocess.run(self.audit("export"), check=True, stdout=out)
            os.fsync(out.fileno())
        self.commands = {
            "query": self.audit("query", "--subject", "intruder", "--json"),
            "grep": ["grep", "-F", '"subject":"intruder"', self.export],
            "verify": self.audit("verify"),
            "dgst": ["openssl", "dgst", "-sha256", self.export],
        }
        self.times = {name: [] for name in self.commands}
        found = subprocess.check_output(self.commands["query"])
        assert found == subprocess.check_output(self.commands["grep"])
        assert found.count(b"\n") == NEEDLES

    def audit(self, *args):
        return [BIN / "gatelatch", "audit", *args, "--home", self.home]

    def archive(self):
        """Moves every record into archives, and starts the times afresh."""
        _, self.archive_cpu = seconds(self.audit("archive", "--before", "now", "--yes"))
        self.times = {name: [] for name in self.commands}
        found = subprocess.check_output(self.commands["query"])
        assert found == subprocess.check_output(self.commands["grep"])

    def archive_figures(self):
        files = list((self.home / "archive").iterdir())
        packed = sum(file.stat().st_size for file in files)
        with lmdb.open(str(self.home / "store"), readonly=True, max_dbs=6) as env:
            tables = [env.open_db(name, create=False) for name in KEPT_TABLES]
            with env.begin() as txn:
                kept = sum(stat["psize"] * (stat["leaf_pages"] + stat["overflow_pages"])
                           for stat in map(txn.stat, tables))
        return {
            "archives": len(files),
            "bytes a record, archived": f"{packed / self.size:.1f}",
            "  and left in the store": f"{kept / self.size:.1f}",
            "export / archives": f"{self.export.stat().st_size / packed:.1f}",
            "CPU us to archive a record": f"{1e6 * self.archive_cpu / self.size:.2f}",
            "query of archives, ms (CPU)": self.millis("query"),
            "grep / that query (CPU)": self.ratio("grep", "query"),
            "verify them / dgst (CPU)": self.ratio("verify", "dgst"),
        }

    def medians(self, name):
        return [statistics.median(times) for times in zip(*self.times[name])]

    def millis(self, name):
        return "{:.0f} ({:.0f})".format(*(1000 * time for time in self.medians(name)))

    def ratio(self, a, b):
        return "{:.1f} ({:.1f})".format(*(x / y for x, y in zip(self.medians(a), self.medians(b))))

    def figures(self):
        stored = (self.home / "store/data.mdb").stat().st_size
        return {
            "records": f"{self.size:,}",
            "bytes a record, stored": f"{stored / self.size:.0f}",
            "bytes a record, exported": f"{self.export.stat().st_size / self.size:.0f}",
            "CPU us to write a record": f"{self.micros:.2f}",
            **{f"{name}, ms (CPU)": self.millis(name) for name in self.commands},
            "grep / query (CPU)": self.ratio("grep", "query"),
            "verify / dgst (CPU)": self.ratio("verify", "dgst"),
            "heap of verify, KiB": peak_heap_kib(self.audit("verify")),
            "heap of export, KiB": peak_heap_kib(self.audit("export")),
        }


def take_turns(logs):
    for _ in range(3):
        for name in logs[0].commands:
            for log in logs * (7 if name == "query" else 1):
                log.times[name].append(seconds(log.commands[name]))


def main():
    sizes = [int(size) for size in sys.argv[1:]] or [1_000_000, 10_000_000]
    with tempfile.TemporaryDirectory(prefix="gatelatch-bench-") as folder:
        logs = [Log(folder, size) for size in sizes]
        take_turns(logs)
        columns = [log.figures() for log in logs]
        for log in logs:
            log.archive()
        take_turns(logs)
        columns = [column | log.archive_figures() for column, log in zip(columns, logs)]
    for name in columns[0]:
        print(f"{name:28}" + "".join(f"{column[name]:>18}" for column in columns))


if __name__ == "__main__":
    main()
