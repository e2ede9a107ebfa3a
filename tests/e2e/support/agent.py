"""Driving a hardened gateway's agent through gatelatch."""

import json
import re
from datetime import datetime, timedelta, timezone

from .client import Refused
from .model import tool
from .system import wait_for

RELOADED = "reloaded the policy"


def shell(command, **more):
    # A loaded machine must not send a short command to the background.
    return tool("exec", command=command, yieldMs=100000, **more)


def listed(name, /, **arguments):
    """A call of a tool that OpenClaw keeps in its catalog, as it does all but the coding tools."""
    return tool("tool_call", id=name, args=arguments)


def tomorrow():
    return {"kind": "at", "at": (datetime.now(timezone.utc) + timedelta(days=1)).isoformat()}


def request_in(result):
    """The id of the request that the model was told is pending."""
    found = re.search(r"gatelatch: pending\..* request (\w{4}-\w{4})", result)
    assert found, result
    return found[1]


class Agent:
    def __init__(self, daemon):
        self.daemon, self.gateway = daemon, daemon.gateway
        self.workspace, self.model = daemon.gateway.workspace, daemon.gateway.model
        self._policy = daemon.policy_path.read_text()
        self.wait_active()
        self.tools()

    def close(self):
        self.daemon.policy_path.write_text(self._policy)
        self._reload()

    @property
    def active(self):
        return self.daemon.rpc("daemon.status")["result"]["pluginActive"]

    def wait_active(self):
        wait_for(lambda: self.active, "the plugin to attach")

    def tools(self, **section):
        """Changes the policy's tools section until the test ends. Held calls do not wait."""
        self.daemon.edit_policy({"tools": {"wait": "0", **section}})
        self._reload()

    def _reload(self):
        before = self.daemon.log.count(RELOADED)
        self.daemon.reload()
        wait_for(lambda: self.daemon.log.count(RELOADED) > before, "the policy to load")

    def stranger(self, *steps, **params):
        return self.model.run(self.daemon.connect("chat", subject="guest"), *steps, **params)

    def owner(self, *steps, **params):
        return self.model.run(self.daemon.connect("operator", subject="ui"), *steps, **params)

    def put(self, files):
        for name, content in files.items():
            (self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (self.workspace / name).write_text(content)

    def program(self, name, script):
        """Puts a shell script first on the gateway's PATH."""
        path = self.gateway.folder / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def read(self, name):
        return (self.workspace / name).read_text()

    def approve(self, request):
        self.daemon.cli("approvals", "approve", request, "--yes")

    def show(self, request):
        return self.daemon.cli("approvals", "show", request).stdout

    def configure(self, patch, **more):
        """Changes the gateway's config, round gatelatch."""
        def accepted():
            params = {"raw": json.dumps(patch), "baseHash": self.gateway.call("config.get")["hash"]}
            try:
                return self.gateway.call("config.patch", params | more)
            except Refused as refusal:
                # config.get answers from a cache, which lags behind a write.
                if "config changed since last load" not in str(refusal):
                    raise

        wait_for(accepted, "the gateway to take the patch")
