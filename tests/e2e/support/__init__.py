"""What the end-to-end tests are built from. CONTRIBUTING.md is the guide."""

from .client import Client, Closed, Refused
from .daemon import Daemon
from .model import Model, say, tool
from .openclaw import OpenClaw
from .standin import Failure, StandIn
from .system import BIN, CACHE, ROOT, free_port, http, need, run, wait_for

__all__ = [
    "BIN", "CACHE", "ROOT", "Client", "Closed", "Daemon", "Failure", "Model", "OpenClaw",
    "Refused", "StandIn", "free_port", "http", "need", "run", "say", "tool", "wait_for",
]
