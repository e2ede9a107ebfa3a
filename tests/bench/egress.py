"""The egress proxy beside tinyproxy, with curl in front and nginx behind, in one namespace."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from support import wait_for
from support.internet import ADDRESS, Internet, Surfer

ORIGIN, PEER = 8080, 8888
SITE = f"http://api.test:{ORIGIN}"
CURL = "curl -sSf -o /dev/null"
NGINX = """daemon off; master_process off; pid {0}/nginx.pid; events {{}}
http {{ access_log off; sendfile on; keepalive_requests 1000000; client_body_temp_path {0};
  proxy_temp_path {0}; fastcgi_temp_path {0}; uwsgi_temp_path {0}; scgi_temp_path {0};
  server {{ listen {1}:{2}; root {0}/www; }} }}"""
TINYPROXY = 'Port {1}\nListen 127.0.0.1\nLogFile "{0}/tinyproxy.log"\nLogLevel Connect\n'


def cpu_seconds(pids):
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def resident_kib(pids):
    return sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4 for pid in pids)


class Contender:
    """A shell whose curl goes through a proxy, and that proxy's processes."""

    def __init__(self, shell, pids):
        self.shell, self.pids = shell, pids
        os.set_blocking(shell.stdout.fileno(), False)

    def run(self, command):
        """Seconds, seconds of the proxy's CPU, and the KiB by which it grew."""
        start, cpu, least = time.perf_counter(), cpu_seconds(self.pids), resident_kib(self.pids)
        most = least
        print(f"{command} >/dev/null; echo $?", file=self.shell.stdin, flush=True)
        while not (status := self.shell.stdout.buffer.read()):
            most = max(most, resident_kib(self.pids))
            time.sleep(0.01)
        assert status == b"0\n", command
        return time.perf_counter() - start, cpu_seconds(self.pids) - cpu, most - least


def start(internet, children, program, flags, config, port):
    path = internet.folder / f"{program}.conf"
    path.write_text(config)
    found = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
    children.append(subprocess.Popen([*internet.enter, found, *flags, "-c", path]))
    sockets = Path(f"/proc/{internet.servers.pid}/net/tcp")
    wait_for(lambda: f":{port:04X} " in sockets.read_text(), program)
    return children[-1].pid


def measure(internet, children, options):
    folder = internet.folder
    (folder / "www/small").write_bytes(bytes(1024))
    with open(folder / "www/large", "wb") as large:
        large.truncate(options.mib << 20)
    start(internet, children, "nginx", ["-e", "stderr"], NGINX.format(folder, ADDRESS, ORIGIN),
          ORIGIN)
    peer = start(internet, children, "tinyproxy", ["-d"], TINYPROXY.format(folder, PEER), PEER)
    surfer = Surfer(internet, "ordinary")
    jail = surfer.spawn("run", script="exec sh",
                        policy=surfer.policy({"host": "api.test", "ports": [ORIGIN]}))
    outside = subprocess.Popen(
        [*internet.enter, "sh"], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        env={"PATH": os.environ["PATH"], "http_proxy": f"http://127.0.0.1:{PEER}"})
    children += [jail, outside]
    both = Contender(jail, [*internet.daemon.processes(), jail.pid]), Contender(outside, [peer])

    many = f"'{SITE}/small?[1-{options.requests}]'"
    jobs = {"tunnel": f"{CURL} -p {SITE}/large", "http": f"{CURL} {SITE}/large",
            "kept": f"{CURL} {many}", "fresh": f"{CURL} -H 'Connection: close' {many}"}
    # In turns, so that a change in load falls on both alike.
    return {name: list(zip(*([each.run(command) for each in both] for _ in range(options.runs))))
            for name, command in jobs.items()}


def report(results, options):
    def each_request(run):
        return run[1] / options.requests * 1e6

    rows = [("Tunnel, MiB/s", "tunnel", lambda run: options.mib / run[0], 1),
            ("Tunnel, CPU ms per GiB", "tunnel", lambda run: run[1] * 1024e3 / options.mib, 0),
            ("Plain HTTP download, MiB/s", "http", lambda run: options.mib / run[0], 0),
            ("CPU µs per request, client keeps its connection", "kept", each_request, -1),
            ("CPU µs per request, a connection each", "fresh", each_request, -1)]
    print("| | gatelatch | tinyproxy | Ratio | Target |\n|---|---|---|---|---|")
    for title, job, value, better in rows:
        ours, theirs = (statistics.median(map(value, runs)) for runs in results[job])
        verdict = "" if not better else "met" if (ours - theirs) * better >= 0 else "MISSED"
        print(f"| {title} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} | {verdict} |")
    grown = [max(run[2] for job in ("tunnel", "http") for run in results[job][side])
             for side in (0, 1)]
    print(f"| Most growth in memory during a download, KiB | {grown[0]} | {grown[1]} | | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024, help="the size of the download")
    parser.add_argument("--requests", type=int, default=3000)
    parser.add_argument("--runs", type=int, default=3)
    options, internet, children = parser.parse_args(), Internet(), []
    try:
        report(measure(internet, children, options), options)
    finally:
        for child in children:
            child.kill()
            child.wait()
        internet.finish()


if __name__ == "__main__":
    sys.exit(main())
