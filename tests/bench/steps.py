"""A turn of exec, read and write steps on the real gateway, hardened beside bare."""

import argparse
import contextlib
import statistics
import tempfile
import time
from pathlib import Path

from support import Model, OpenClaw, say, tool
from support.agent import Agent, shell
from support.hardened import hardened_site, local_services

TIME_TARGET, BYTES_TARGET = 1.15, 3000
SIZES = [(10, 10), (200, 200), (2000, 100_000)]  # entries at the root, and files in all
ROUNDS = 5
KINDS = ["exec", "read", "write"]


def fill(workspace, entries, files):
    for n in range(files):
        path = workspace / f"entry-{n % entries}/file-{n}"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("text\n")


def step_times(gateway, client, mark):
    """Milliseconds from each of the model's answers to its next request, by kind of step."""
    asked, steps = [], []
    for n in range(ROUNDS):
        name = f"entry-0/{mark}-{n}"
        steps += [shell(f"echo {mark} | tee {name}"), tool("read", path=name),
                  tool("write", path=name, content=f"written {n}")]

    def timed(step):
        return lambda _: (asked.append(time.perf_counter()), step)[1]

    turn = gateway.model.run(client, *map(timed, [*steps, say("done")]))
    assert all(mark in result for result in turn.results), turn.results
    assert (gateway.workspace / name).read_text() == f"written {n}"
    gaps = [(later - earlier) * 1000 for earlier, later in zip(asked, asked[1:])]
    return {kind: gaps[at::len(KINDS)] for at, kind in enumerate(KINDS)}


def measure(peers, daemon, turns):
    """In turns, so that a change in load falls on both alike."""
    times = {name: {kind: [] for kind in KINDS} for name in peers}
    before = len(daemon.cli("audit", "export").stdout.encode())
    for _ in range(turns):
        mark = f"m{time.monotonic_ns()}"
        for name, (gateway, client) in peers.items():
            for kind, gaps in step_times(gateway, client, mark).items():
                times[name][kind] += gaps
    written = len(daemon.cli("audit", "export").stdout.encode()) - before
    medians = {name: [statistics.median(of[kind]) for kind in KINDS] for name, of in times.items()}
    return medians, written / (turns * ROUNDS * len(KINDS))


def start(stack, gateway):
    gateway.model = Model(gateway.model_port)
    stack.callback(gateway.model.stop)
    stack.callback(gateway.stop)
    return gateway.start()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=8)
    turns = parser.parse_args().turns
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        hardened, daemon = hardened_site(folder / "hardened")
        stack.callback(daemon.finish)
        daemon.start()
        bare = start(stack, OpenClaw(folder / "bare", local_services()))
        start(stack, hardened)
        Agent(daemon)
        peers = {"bare": (bare, stack.enter_context(bare.connect())),
                 "hardened": (hardened, daemon.connect("operator"))}

        print("| Root entries | Files | Bare ms: exec, read, write | Hardened ms | Ratio | "
              "Bytes a step |\n|---|---|---|---|---|---|")
        met = True
        for entries, files in SIZES:
            for gateway, client in peers.values():
                gateway.model.run(client)
                fill(gateway.workspace, entries, files)
                step_times(gateway, client, f"warm{entries}")
            medians, size = measure(peers, daemon, turns)
            ratio = sum(medians["hardened"]) / sum(medians["bare"])
            met &= ratio <= TIME_TARGET and size <= BYTES_TARGET
            shown = " | ".join(", ".join(f"{ms:.0f}" for ms in of) for of in medians.values())
            print(f"| {entries:,} | {files:,} | {shown} | {ratio:.2f} | {size:,.0f} |", flush=True)
    print(f"\nTarget: at most {TIME_TARGET} times bare, and {BYTES_TARGET:,} bytes a step: "
          f"{'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
