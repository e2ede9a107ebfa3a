"""A real gateway whose tools run in the jail, and the daemon that it reports to."""

from pathlib import Path

from .daemon import Daemon
from .openclaw import OpenClaw


def hardened_site(folder, config=None):
    """The gateway and the daemon in folder, neither running, after `gatelatch harden`."""
    openclaw = OpenClaw(Path(folder) / "openclaw", config)
    daemon = Daemon(Path(folder).resolve() / "gatelatch", openclaw)
    if not daemon.config_path.exists():
        daemon.init(discover=True)
        daemon.cli("harden", "--openclaw-config", openclaw.config_path, "--yes")
    return openclaw, daemon
