"""What the real gateway and its stand-in share: a state folder as OpenClaw lays it out."""

import json
import os
import secrets
from pathlib import Path

import json5

from .client import Client
from .system import free_port, merged


def parse_json5(text):
    try:
        return json.loads(text)
    except ValueError:
        return json5.loads(text)


class Gateway:
    """A folder that already has a config keeps it, with its port and token."""

    # The folders of its program `openclaw`, as in PATH.
    programs = Path(__file__).with_name("standin") / "bin"

    def __init__(self, folder, config=None):
        self.folder = Path(folder).resolve()
        self.config_path = self.folder / "openclaw.json"
        self.workspace = self.folder / "workspace"
        self.workspace.mkdir(parents=True, exist_ok=True)
        if not self.config_path.exists():
            self.write_config(merged({
                "gateway": {"mode": "local", "bind": "loopback", "port": free_port(),
                            "auth": {"mode": "token", "token": secrets.token_hex(24)}},
                "agents": {"defaults": {"workspace": str(self.workspace)}},
                "update": {"checkOnStart": False},
            }, config or {}))
        self.port = self.config["gateway"]["port"]
        self.url = f"ws://127.0.0.1:{self.port}"
        self.http_url = f"http://127.0.0.1:{self.port}"
        self.locator = {"OPENCLAW_STATE_DIR": self.folder, "OPENCLAW_CONFIG_PATH": self.config_path,
                        "PATH": f"{self.programs}:{os.environ['PATH']}"}

    @property
    def config(self):
        return parse_json5(self.config_path.read_text())

    @property
    def token(self):
        auth = self.config["gateway"]["auth"]
        return auth[auth.get("mode", "token")]

    def write_config(self, config):
        draft = self.config_path.with_suffix(".draft")
        draft.touch(0o600)
        draft.write_text(json.dumps(config, indent=2) + "\n")
        draft.replace(self.config_path)

    def edit_config(self, patch):
        """Changes the file behind the gateway's back, as a text editor would."""
        self.write_config(merged(self.config, patch))

    def connect(self, scopes=("operator.admin",), **options):
        """A client that goes round gatelatch, with the gateway's own token."""
        return Client(self.url, self.token, scopes, **options)

    def call(self, method, params=None):
        with self.connect() as client:
            return client.call(method, params)
