#!/usr/bin/python3
"""Runs a throwaway gateway in a folder until it is interrupted.

Tests use it in place of their own when GATELATCH_OPENCLAW (real) or GATELATCH_HARDENED (hardened)
names the folder. They bring their own model, and their own daemon.
"""

import argparse
import signal
from pathlib import Path

from support.hardened import hardened_site
from support.model import Model
from support.openclaw import OpenClaw
from support.standin import StandIn

KINDS = {
    "standin": lambda folder: StandIn(folder / "openclaw"),
    "real": lambda folder: OpenClaw(folder / "openclaw"),
    "hardened": lambda folder: hardened_site(folder)[0],
}
STOPS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def interrupt(*_):
    """Only once: after Ctrl-C, scripts/run sends a signal of its own."""
    for stop in STOPS:
        signal.signal(stop, lambda *_: None)
    raise KeyboardInterrupt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", action="store_true", help="also serve the scripted model")
    parser.add_argument("--jailed", action="store_true",
                        help="leave starting it to `gatelatch gateway run`")
    args = parser.parse_args()

    for stop in STOPS:
        signal.signal(stop, interrupt)
    gateway = KINDS[args.kind](args.folder)
    try:
        if args.model and args.kind != "standin":
            Model(gateway.model_port)
        if not args.jailed:
            gateway.start()
        print(f"{'configured for' if args.jailed else 'ready at'} {gateway.url}, "
              f"with its token in {gateway.config_path}", flush=True)
        while True:
            signal.pause()
    except KeyboardInterrupt:
        pass
    finally:
        gateway.stop()


if __name__ == "__main__":
    main()
