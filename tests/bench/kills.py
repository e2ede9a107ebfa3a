"""Kills a busy daemon and its helpers at random moments, and checks its log after each."""

import argparse
import random
import tempfile
from pathlib import Path

from support import Daemon, StandIn
from support.kills import endure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    options = parser.parse_args()
    print(f"seed: {options.seed}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        gateway = StandIn(Path(folder, "openclaw")).start()
        daemon = Daemon(folder, gateway).init()
        try:
            for name, count in endure(daemon, options.kills, options.seed).items():
                print(f"{name}: {count}")
        finally:
            daemon.finish()
            gateway.stop()
    print("The log verified each time, every change has its record, and none ran twice.")


main()
