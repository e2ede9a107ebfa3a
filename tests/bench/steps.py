"""A turn of exec, read and write steps on the real gateway, hardened beside bare."""

import argparse
import contextlib
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import Model, OpenClaw, say, tool
from support.agent import Agent, shell
from support.hardened import hardened_site, local_services
from support.jail import descendants, stat_of

TIME_TARGET, BYTES_TARGET = 1.15, 3000
FILES = {10: 10, 200: 200, 2000: 100_000}  # by the number of entries at the root
ROUNDS = 5
WARM_UP_TURNS = 4
KINDS = 3  # of step


def fill(workspace, entries, files):
    for n in range(files):
        path = workspace / f"entry-{n % entries}/file-{n}"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("text\n")


def cpu_ms(servers):
    """Of those processes and all below them, living or reaped."""
    ticks = 0
    for server in servers:
        for pid in server.pid, *descendants(server.pid):
            with contextlib.suppress(OSError):
                ticks += sum(map(int, stat_of(pid)[11:15]))
    return ticks * 1000 / os.sysconf("SC_CLK_TCK")


def one_turn(gateway, connect, servers, rounds=ROUNDS):
    """Milliseconds from each of the model's answers to its next request, and CPU ms a step."""
    mark, asked, used, steps = f"m{time.monotonic_ns()}", [], [], []
    for n in range(rounds):
        name = f"entry-0/{mark}-{n}"
        steps += [shell(f"echo {mark} | tee {name}"), tool("read", path=name),
                  tool("write", path=name, content=f"written {n}")]

    def next_step(_):
        if not asked:
            used.append(cpu_ms(servers))
        asked.append(time.perf_counter())
        if len(asked) <= len(steps):
            return steps[len(asked) - 1]
        used.append(cpu_ms(servers))
        return say("done")

    with connect() as client:
        turn = gateway.model.run(client, *[next_step] * (len(steps) + 1), timeout=900)
    assert [mark in result for result in turn.results] == [True] * len(steps), turn.results
    assert (gateway.workspace / name).read_text() == f"written {n}"
    gaps = [(later - earlier) * 1000 for earlier, later in zip(asked, asked[1:])]
    return gaps, (used[1] - used[0]) / len(steps)


def measure(peers, daemon, turns):
    """For each peer, the mean of each kind's median ms and the median CPU ms; and bytes a step."""
    before = len(daemon.cli("audit", "export").stdout.encode())
    # In turns, so that a change in load falls on both alike.
    runs = zip(*[[one_turn(*peer) for peer in peers] for _ in range(turns)])
    written = len(daemon.cli("audit", "export").stdout.encode()) - before
    figures = []
    for gaps, cpu in (zip(*run) for run in runs):
        kinds = [sum(gaps, [])[kind::KINDS] for kind in range(KINDS)]
        figures.append((statistics.mean(map(statistics.median, kinds)), statistics.median(cpu)))
    return *figures, written / (turns * ROUNDS * KINDS)


def start(stack, gateway):
    gateway.model = Model(gateway.model_port)
    stack.callback(gateway.model.stop)
    stack.callback(gateway.stop)
    return gateway.start()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=8)
    parser.add_argument("--entries", type=int, nargs="+", choices=FILES, default=FILES)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        hardened, daemon = hardened_site(folder / "hardened")
        stack.callback(daemon.finish)
        daemon.start()
        bare = OpenClaw(folder / "bare", local_services())
        with ThreadPoolExecutor() as pool:
            list(pool.map(start, [stack] * 2, [bare, hardened]))
        Agent(daemon)
        peers = [(bare, bare.connect, [bare.server.process]),
                 (hardened, lambda: daemon.connect("operator"),
                  [hardened.server.process, daemon.server.process])]

        print("| Root entries | Files | Bare ms | Hardened ms | Ratio | Bare CPU ms | "
              "Hardened CPU ms | Bytes a step |\n|---|---|---|---|---|---|---|---|", flush=True)
        met = True
        for entries in args.entries:
            for peer in peers:
                fill(peer[0].workspace, entries, FILES[entries])
            # A gateway does its start-up chores, and compiles its code, during the first turns.
            measure(peers, daemon, WARM_UP_TURNS)
            (theirs, their_cpu), (ours, our_cpu), size = measure(peers, daemon, args.turns)
            met &= ours / theirs <= TIME_TARGET and size <= BYTES_TARGET
            print(f"| {entries:,} | {FILES[entries]:,} | {theirs:.0f} | {ours:.0f} | "
                  f"{ours / theirs:.2f} | {their_cpu:.0f} | {our_cpu:.0f} | {size:,.0f} |",
                  flush=True)
    print(f"\nTarget: at most {TIME_TARGET} times bare, and {BYTES_TARGET:,} bytes a step: "
          f"{'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
