"""The real gateway under `gatelatch gateway run`, beside bare and `harden --tools-only`."""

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
from support.system import PATIENCE, Server

START_TARGET, TOKEN_TARGET_MS = 1.15, 5
WARM_UP_TURNS = 10


class Peer:
    """One gateway, with its daemon unless it is the bare one."""

    def __init__(self, stack, gateway, daemon=None, jailed=False):
        self.gateway, self.daemon, self.server = gateway, daemon, None
        self.argv = [daemon.program, "gateway", "run"] if jailed else [gateway.program, "gateway"]
        self.env = {**gateway.env, "NODE_OPTIONS": ""}
        gateway.model = Model(gateway.model_port)
        stack.callback(gateway.model.stop)
        if daemon:
            self.env["GATELATCH_HOME"] = str(daemon.home)
            stack.callback(daemon.finish)
            self.token = daemon.start().mint("operator")
        stack.callback(self.stop)

    def connect(self):
        return self.daemon.connect(token=self.token) if self.daemon else self.gateway.connect()

    def start(self):
        """Seconds until it says that it is ready."""
        (log := self.gateway.folder / "gateway.log").unlink(missing_ok=True)
        began = time.perf_counter()
        self.server = Server(self.argv, log, env=self.env)
        self.server.wait_until(lambda: "[gateway] ready" in self.server.output, "it was ready",
                               10 * PATIENCE)
        took = time.perf_counter() - began
        if self.daemon:
            self.daemon.wait_ready()
            wait_for(lambda: self.daemon.rpc("daemon.status")["result"]["pluginActive"])
        return took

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


def row(name, unit, bare, tools_only, jailed):
    print(f"| {name}, {unit} | {bare:.1f} | {tools_only:.1f} | {jailed:.1f} | "
          f"{jailed / bare:.2f} |", flush=True)


def medians(rounds):
    return [statistics.median(column) for column in zip(*rounds)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--turns", type=int, default=30)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        peers = [Peer(stack, OpenClaw(folder / "bare", local_services())),
                 Peer(stack, *hardened_site(folder / "tools")),
                 Peer(stack, *hardened_site(folder / "jailed"), jailed=True)]
        print("| | Bare | Tools only | Jailed | Jailed to bare |\n|---|---|---|---|---|")

        # One at a time, and after a first start that fills their caches.
        starts = [[(peer.start(), peer.stop())[0] for peer in peers]
                  for _ in range(args.starts + 1)]
        start = medians(starts[1:])
        row("Start-up", "s", *start)

        for peer in peers:
            peer.start()
            steps.fill(peer.gateway.workspace, 10, 10)
        turns = [[peer.first_token() for peer in peers] for _ in range(WARM_UP_TURNS + args.turns)]
        whole, streamed = zip(*map(medians, zip(*turns[WARM_UP_TURNS:])))
        row("First token, from the model's answer", "ms", *streamed)
        row("First token, from the message", "ms", *whole)

        runners = [(peer.gateway, peer.connect, []) for peer in peers]
        steps.measure(runners, peers[2].daemon, steps.WARM_UP_TURNS)
        *figures, _ = steps.measure(runners, peers[2].daemon, 8)
        row("A tool's step", "ms", *(ms for ms, _ in figures))
    met = start[2] / start[0] <= START_TARGET and whole[2] - whole[0] <= TOKEN_TARGET_MS
    print(f"\nTarget: start-up at most {START_TARGET} times bare, and the first token at most "
          f"{TOKEN_TARGET_MS} ms later: {'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
