"""The relay, with authorisation and the log on, beside nginx as a blind tunnel."""

import argparse
import contextlib
import ctypes
import hashlib
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from support import BIN, Daemon, free_port
from support.gateway import Gateway
from support.system import Server, listens, preload, run, wait_for

LOAD = BIN.parent / "tests/load"
SLOW_DISK = BIN.parent / "tests/libfailing_disk.so"
SLOW_SYNC_US = 2000
LARGE_KIB = (25 << 10) - 1
EVENTS_A_CALL = 1000

NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections {descriptors}; }}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} {tls};
        location / {{
            proxy_pass {scheme}://127.0.0.1:{upstream};
            proxy_ssl_protocols TLSv1.3;
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
            proxy_read_timeout 1h;
        }}
    }}
}}
"""
NGINX_TLS = "ssl; ssl_protocols TLSv1.3; ssl_certificate {certificate}; ssl_certificate_key {key}"


def request(method, session, **params):
    return json.dumps({"type": "req", "id": "1", "method": method, "params": {
        "sessionKey": f"agent:main:{session}", **params}}, separators=(",", ":"))


READ = request("chat.history", "s" * 103, limit=1)
CHANGE = request("chat.send", "main", message="m" * 70, idempotencyKey="k")


@dataclass
class Proxy:
    pids: list
    port: int
    token: str = ""

    def cpu_seconds(self):
        """Of all its processes and threads: the clocks that clock_getcpuclockid names."""
        return sum(time.clock_gettime((~pid << 3) | 2) for pid in self.pids)

    def kib(self, field, file="status"):
        return sum(int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text())[1])
                   for pid in self.pids)


@dataclass
class Sample:
    cpu: float
    seconds: float
    round_trip: float
    events: int


@contextlib.contextmanager
def load(proxy, connections, text):
    """Opens the connections. Yields a function that makes so many calls, and returns a Sample."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(text)
        file.flush()
        with subprocess.Popen([LOAD, "client", str(proxy.port), str(connections), file.name],
                              env={"LOAD_TOKEN": proxy.token}, text=True, bufsize=1,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
            def line():
                return client.stdout.readline() or sys.exit("the load client gave up")

            def make_calls(count):
                before = proxy.cpu_seconds()
                print(count, file=client.stdin)
                took, round_trip, events = map(int, line().split())
                # The records of reads are written a moment later, and are part of the cost.
                time.sleep(0.15)
                return Sample(proxy.cpu_seconds() - before, took / 1e9, round_trip / 1e9, events)

            line()
            yield make_calls


def row(work, unit, ours, theirs, target):
    """Each side has a value a round; the ratio is the median of the rounds' own ratios."""
    ratios = [a / b for a, b in zip(ours, theirs) if b]
    ratio = f"{statistics.median(ratios):.2f}" if ratios else "-"
    if len(ratios) > 1:
        ratio += f" ({min(ratios):.2f} to {max(ratios):.2f})"
    ours, theirs = (f"{statistics.median(side):,.1f} {unit}" for side in (ours, theirs))
    print(f"| {work} | {ours} | {theirs} | {ratio} | {target} |", flush=True)


def cpu_a_call(sample, calls):
    return sample.cpu / calls * 1e6


def hash_milliseconds(data):
    start = time.process_time()
    hashlib.sha256(data)
    return (time.process_time() - start) * 1e3


class Bench:
    def __init__(self, options, folder, gateway, proxies):
        self.options, self.folder, self.gateway, self.proxies = options, folder, gateway, proxies

    def scaled(self, count):
        return max(1, int(count * self.options.scale))

    def compare(self, connections, text, calls, figure, proxies=None):
        """Each proxy's figure a round. They take turns, and take turns to go first."""
        calls = self.scaled(calls)
        with contextlib.ExitStack() as stack:
            sides = [(stack.enter_context(load(proxy, connections, text)), [])
                     for proxy in proxies or self.proxies]
            for make_calls, _ in sides:
                make_calls(max(1, calls // 10))
            for turn in range(self.options.rounds):
                for make_calls, figures in sides[::-1] if turn % 2 else sides:
                    figures.append(figure(make_calls(calls), calls))
        return [figures for _, figures in sides]

    def memory(self):
        for proxy in self.proxies:
            with load(proxy, 1, READ) as make_calls:
                make_calls(1)
        sizes = ([proxy.kib("Pss", "smaps_rollup") / 1024] for proxy in self.proxies)
        row("Memory, idle, as PSS", "MiB", *sizes, "16 MiB")
        count, grown = self.scaled(5000), []
        for proxy in self.proxies:
            before = proxy.kib("RssAnon")
            with load(proxy, count, READ) as make_calls:
                make_calls(count)
                grown.append([(proxy.kib("RssAnon") - before) / count])
        row(f"Memory a connection, at {count:,}", "KiB", *grown, "32 KiB")

    def calls(self):
        figures = self.compare(64, READ, 50_000, cpu_a_call)
        row("CPU a 200 B read call, 64 connections", "µs", *figures, "at most 1.25")

    def tls(self):
        """The load client has no TLS, so it speaks through an nginx that is not measured."""
        folder = self.folder / "tls"
        folder.mkdir()
        files = {"certificate": str(folder / "cert.pem"), "key": str(folder / "key.pem")}
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=bench", "-out", files["certificate"], "-keyout", files["key"])
        with contextlib.ExitStack() as stack:
            proxies = (start_gatelatch(stack, folder, self.gateway, tls=files),
                       start_nginx(stack, folder, self.gateway.port, tls=files))
            for proxy in proxies:
                proxy.port = start_nginx(stack, folder, proxy.port, scheme="https").port
            row("The same over TLS, on both", "µs",
                *self.compare(64, READ, 20_000, cpu_a_call, proxies), "")

    def trip(self):
        figures = self.compare(1, READ, 5000, lambda sample, calls: sample.round_trip * 1e6)
        row("Round trip, 1 connection", "µs", *figures, "at most 1.25")

    def events(self):
        def cpu_an_event(sample, calls):
            assert sample.events == calls * EVENTS_A_CALL, f"only {sample.events} events arrived"
            return sample.cpu / sample.events * 1e6

        text = request("chat.history", "events", limit=EVENTS_A_CALL)
        row("CPU a streamed chat event", "µs", *self.compare(1, text, 100, cpu_an_event),
            "at most 1.5")

    def large(self):
        image = {"mimeType": "image/png", "content": "QUJD" * (LARGE_KIB << 8)}
        for way, text in (
            ("to", request("chat.send", "main", message="m", idempotencyKey="k",
                           attachments=[image])),
            ("from", request("chat.history", "large", limit=LARGE_KIB)),
        ):
            figures = self.compare(1, text, 4, lambda sample, calls: sample.cpu / calls * 1e3)
            row(f"CPU a 25 MiB frame {way} the gateway", "ms", *figures, "at most 1.5")
            if way == "to":
                hashing = [hash_milliseconds(text.encode()) for _ in figures[1]]
                row("Its SHA-256 for the record, alone", "ms", hashing, figures[1], "")

    def sync_rate(self, sync):
        count = self.scaled(500)
        with open(self.folder / "raw", "wb", buffering=0) as file:
            start = time.monotonic()
            for _ in range(count):
                file.write(b"x" * 300)
                sync(file.fileno())
            return count / (time.monotonic() - start)

    def beside_disk(self, work, proxy, sync, target):
        calls, ours, disk = self.scaled(10_000), [], []
        with load(proxy, 64, CHANGE) as make_calls:
            for _ in range(self.options.rounds):
                ours.append(calls / make_calls(calls).seconds)
                disk.append(self.sync_rate(sync))
        row(f"{work} (peer: fdatasync)", "/s", ours, disk, target)

    def changes(self):
        figures = self.compare(64, CHANGE, 10_000, lambda sample, calls: calls / sample.seconds)
        row("Durable changes, 64 clients (nginx records none)", "/s", *figures, "at least 0.5")
        with contextlib.ExitStack() as stack:
            slow = start_gatelatch(stack, self.folder / "slow", self.gateway, SLOW_SYNC_US)
            os.environ["SYNC_DELAY_US"] = str(SLOW_SYNC_US)
            self.beside_disk(f"Durable changes, each sync made {SLOW_SYNC_US / 1000:g} ms slower",
                             slow, ctypes.CDLL(SLOW_DISK).fdatasync, "")

    def soak(self):
        """Connections come and go, and calls are paced so that the log stays small."""
        gatelatch, sizes = self.proxies[0], []
        deadline = time.monotonic() + 600 * self.options.scale
        while not sizes or time.monotonic() < deadline:
            with load(gatelatch, 64, READ) as make_calls:
                make_calls(500)
                sizes.append(gatelatch.kib("RssAnon") / 1024)
        row(f"Heap after {600 * self.options.scale:g} s of load (peer: itself, a tenth in)", "MiB",
            [sizes[-1]], [sizes[len(sizes) // 10]], "flat")


def serve(stack, argv, folder, port):
    server = Server(argv, folder / f"{port}.log")
    stack.callback(server.stop)
    server.wait_until(lambda: listens(port), f"{argv[0]} listened")
    return Proxy([server.process.pid], port)


def start_nginx(stack, folder, upstream, tls=None, scheme="http"):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not nginx:
        sys.exit("nginx is not installed; run scripts/deps bench")
    config = folder / f"nginx-{(port := free_port())}.conf"
    config.write_text(NGINX_CONFIG.format(
        port=port, upstream=upstream, descriptors=10240, scheme=scheme,
        tls=NGINX_TLS.format(**tls) if tls else ""))
    return serve(stack, [nginx, "-e", "stderr", "-p", folder, "-c", config], folder, port)


def start_gatelatch(stack, folder, gateway, sync_delay_us=0, tls=None):
    daemon = Daemon(folder / "gatelatch", gateway).init()
    stack.callback(daemon.finish)
    wrapper = preload(daemon, SLOW_DISK, SYNC_DELAY_US=sync_delay_us) if sync_delay_us else ()
    if tls:
        daemon.edit_config({"listen": tls})
    daemon.start(wrapper, wait=None)
    wait_for(lambda: "connected to the gateway" in daemon.log, "the gateway")
    return Proxy(daemon.processes(), daemon.port, daemon.mint("chat", subject="bench", ttl="1h"))


def main():
    usual = ["memory", "calls", "tls", "trip", "events", "large", "changes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*usual, "soak"], default=usual)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count")
    options = parser.parse_args()

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        # Beside the build, since /tmp may not be a disk.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=BIN.parent)))
        gateway = Gateway(folder / "upstream")
        serve(stack, [LOAD, "upstream", gateway.port], folder, gateway.port)
        proxies = start_gatelatch(stack, folder, gateway), start_nginx(stack, folder, gateway.port)
        print("| Work | gatelatch | Peer | Ratio (range) | Target |\n|---|---|---|---|---|")
        for name in options.only:
            getattr(Bench(options, folder, gateway, proxies), name)()


if __name__ == "__main__":
    main()
