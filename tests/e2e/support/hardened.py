"""A real gateway whose tools run in the jail, and the daemon that it reports to."""

from pathlib import Path

from .daemon import Daemon
from .openclaw import OpenClaw
from .system import free_port, merged


def local_services():
    """Keeps memory search and the web tools on this machine. A test serves the search's port."""
    return {
        "memory": {"search": {"provider": "none"}},
        "tools": {"web": {"search": {"provider": "ollama"},
                          "fetch": {"ssrfPolicy": {"allowedHostnames": ["127.0.0.1"]}}}},
        # Named here, since enabling a plugin later reloads them all.
        "plugins": {"entries": {
            "anthropic": {"enabled": True},
            "ollama": {"enabled": True,
                       "config": {"webSearch": {"baseUrl": f"http://127.0.0.1:{free_port()}"}}}}},
    }


def hardened_site(folder, config=None):
    """The gateway and the daemon in folder, neither running, after `gatelatch harden`."""
    openclaw = OpenClaw(Path(folder) / "openclaw", merged(local_services(), config or {}))
    openclaw.env["PATH"] = f"{openclaw.folder}/bin:{openclaw.env['PATH']}"
    daemon = Daemon(Path(folder).resolve() / "gatelatch", openclaw)
    if not daemon.config_path.exists():
        daemon.init(discover=True)
        daemon.cli("harden", "--openclaw-config", openclaw.config_path, "--yes")
    return openclaw, daemon
