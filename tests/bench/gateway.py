"""The real gateway under `gatelatch gateway run`, beside bare: start-up, first token, a step."""

import argparse
import contextlib
import statistics
import tempfile
import time
import uuid
from pathlib import Path

import steps
from support import Model, OpenClaw, say, wait_for
from support.hardened import hardened_site, local_services
from support.system import PATIENCE, Server, answers

START_TARGET, TOKEN_TARGET_MS = 1.15, 5
WARM_UP_TURNS = 10


class Peer:
    """One gateway. `url` is where its readiness shows, and `connect` gives an owner's client."""

    def __init__(self, stack, gateway, argv, url, connect, env):
        self.gateway, self.argv, self.url, self.connect, self.env = gateway, argv, url, connect, env
        self.server = None
        gateway.model = Model(gateway.model_port)
        stack.callback(gateway.model.stop)
        stack.callback(self.stop)

    def start(self):
        began = time.perf_counter()
        self.server = Server(self.argv, self.gateway.folder / "gateway.log", env=self.env)
        self.server.wait_until(lambda: answers(self.url), "it was ready", 10 * PATIENCE)
        return time.perf_counter() - began

    def stop(self):
        if self.server:
            self.server.stop()

    def first_token(self):
        """Milliseconds from the message to the first text, and from the model's answer to it."""
        answered = []
        turn = self.gateway.model.script(
            lambda _: answered.append(time.perf_counter()) or say("Hi"))
        with self.connect() as client:
            began = time.perf_counter()
            client.send("chat.send", {"sessionKey": "agent:main:main", "message": turn.message,
                                      "idempotencyKey": uuid.uuid4().hex})
            client.event("chat", state="delta")
            now = time.perf_counter()
            client.event("chat", state="final")
        return (now - began) * 1000, (now - answered[0]) * 1000


def row(name, bare, jailed, unit):
    print(f"| {name} | {bare:.1f} {unit} | {jailed:.1f} {unit} | {jailed / bare:.2f} | "
          f"{jailed - bare:+.1f} {unit} |", flush=True)


def medians(rounds):
    return [statistics.median(column) for column in zip(*rounds)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--turns", type=int, default=30)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        hardened, daemon = hardened_site(folder / "hardened")
        stack.callback(daemon.finish)
        daemon.start()
        plain = OpenClaw(folder / "bare", local_services())
        bare = Peer(stack, plain, [plain.program, "gateway"], f"{plain.http_url}/readyz",
                    plain.connect, plain.env)
        token = daemon.mint("operator")
        jailed = Peer(stack, hardened, [daemon.program, "gateway", "run"],
                      f"{daemon.http_url}/gatelatch/readyz", lambda: daemon.connect(token=token),
                      {**plain.env, **daemon.env, "PATH": plain.env["PATH"]})
        print("| | Bare | Jailed | Ratio | Difference |\n|---|---|---|---|---|")

        # One at a time, and after a first start that fills their caches.
        starts = [[(peer.start(), peer.stop())[0] for peer in (bare, jailed)]
                  for _ in range(args.starts + 1)]
        start = medians(starts[1:])
        row("Start-up", *start, "s")

        bare.start(), jailed.start()
        wait_for(lambda: daemon.rpc("daemon.status")["result"]["pluginActive"])
        turns = [bare.first_token() + jailed.first_token()
                 for _ in range(WARM_UP_TURNS + args.turns)]
        whole, streamed, whole_jailed, streamed_jailed = medians(turns[WARM_UP_TURNS:])
        row("First token, from the model's answer", streamed, streamed_jailed, "ms")
        row("First token, from the message", whole, whole_jailed, "ms")

        peers = [(peer.gateway, peer.connect, []) for peer in (bare, jailed)]
        for gateway, *_ in peers:
            steps.fill(gateway.workspace, 10, 10)
        steps.measure(peers, daemon, steps.WARM_UP_TURNS)
        (theirs, _), (ours, _), _ = steps.measure(peers, daemon, 8)
        row("A tool's step", theirs, ours, "ms")
    met = start[1] / start[0] <= START_TARGET and whole_jailed - whole <= TOKEN_TARGET_MS
    print(f"\nTarget: start-up at most {START_TARGET} times bare, and the first token at most "
          f"{TOKEN_TARGET_MS} ms later: {'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
