"""A real gateway whose tools run in the jail, and the daemon that it reports to."""

import json
from pathlib import Path
from urllib.parse import urlsplit

from .daemon import Daemon
from .gateway import parse_json5
from .openclaw import OpenClaw
from .sites import reach_sites
from .system import ROOT, free_port, merged


def local_services():
    """Keeps memory search and the web tools on this machine. A test serves the search's port."""
    return {
        "gateway": {"http": {"endpoints": {"responses": {"enabled": True}}}},
        "memory": {"search": {"provider": "none"}},
        "tools": {"web": {"search": {"provider": "ollama"},
                          "fetch": {"ssrfPolicy": {"allowedHostnames": ["127.0.0.1"]}}}},
        # Named here, since enabling a plugin later reloads them all.
        "plugins": {"entries": {
            "anthropic": {"enabled": True},
            "ollama": {"enabled": True,
                       "config": {"webSearch": {"baseUrl": f"http://127.0.0.1:{free_port()}"}}}}},
    }


def open_local_site(openclaw, path):
    """Gives the plugin the shipped jail policy, and a rule for the site that tests serve."""
    config = parse_json5(openclaw.config_path.read_text())
    entries = config["plugins"]["entries"]
    port = urlsplit(entries["ollama"]["config"]["webSearch"]["baseUrl"]).port
    path.write_text((ROOT / "jail/policy/agent.yaml").read_text().replace(
        "  allow:\n", f"  allow:\n    - {{host: 127.0.0.1, ports: [{port}]}}\n"))
    entries["gatelatch"] = {"config": {"policy": str(path)}}
    openclaw.config_path.write_text(json.dumps(config, indent=2))


def hardened_site(folder, config=None):
    """The gateway and the daemon in folder, neither running, after `gatelatch harden`."""
    openclaw = OpenClaw(Path(folder) / "openclaw", merged(local_services(), config or {}))
    reach_sites(openclaw)
    openclaw.env["PATH"] = f"{openclaw.folder}/bin:{openclaw.env['PATH']}"
    del openclaw.env["OPENCLAW_SKIP_CHANNELS"]  # None runs until a test configures it.
    daemon = Daemon(Path(folder).resolve() / "gatelatch", openclaw)
    if not daemon.config_path.exists():
        daemon.init(discover=True)
        open_local_site(openclaw, Path(folder).resolve() / "jail.yaml")
        daemon.cli("harden", "--openclaw-config", openclaw.config_path, "--yes")
    return openclaw, daemon
