"""The real OpenClaw, from the cache that scripts/deps fills: its gateway and its CLI."""

import json
import os
import signal
from urllib.parse import urlsplit

from .gateway import Gateway
from .system import (CACHE, PATIENCE, ROOT, Server, answers, clean_environment, free_port, merged,
                     run, wait_for)

RELEASES = list(json.loads((ROOT / "plugin/releases.json").read_text()))
VERSION = RELEASES[-1]
MODULES = CACHE / f"openclaw-{VERSION}/node_modules"
PROGRAM = MODULES / ".bin/openclaw"

QUIET = {
    "OPENCLAW_DISABLE_BONJOUR": "1", "OPENCLAW_NO_RESPAWN": "1", "OPENCLAW_SKIP_CHANNELS": "1",
    "OPENCLAW_NO_AUTO_UPDATE": "1", "OPENCLAW_EXEC_SHELL_SNAPSHOT": "0", "DO_NOT_TRACK": "1",
    "CI": "1", "NO_COLOR": "1",
}


def program_of(release):
    return CACHE / f"openclaw-{release}/node_modules/.bin/openclaw"


def installed():
    return PROGRAM.exists() and (CACHE / "node/bin/node").exists()


def environment(home, **more):
    path = f"{CACHE}/node/bin:{PROGRAM.parent}:{os.environ['PATH']}"
    return clean_environment(
        home, **{"PATH": path, "NODE_COMPILE_CACHE": CACHE / "compiled", **QUIET, **more})


def cli(home, url, token, *args, **options):
    """Runs the unmodified CLI as a client that knows only that address and token."""
    env = environment(home, OPENCLAW_GATEWAY_URL=url, OPENCLAW_GATEWAY_TOKEN=token)
    return run(PROGRAM, *args, env=env, **options)


class OpenClaw(Gateway):
    """Its model is the scripted one, which it expects on model_port."""

    def __init__(self, folder, config=None, env=(), release=VERSION):
        self.program = program_of(release)
        self.programs = f"{CACHE}/node/bin:{self.program.parent}"
        super().__init__(folder, merged({
            "models": {"providers": {"scripted": {
                "baseUrl": f"http://127.0.0.1:{free_port()}/v1", "apiKey": "scripted-model-key",
                "api": "openai-completions",
                "models": [{"id": "m", "name": "m", "contextWindow": 200000, "maxTokens": 4096}],
            }}},
            "agents": {"defaults": {"model": {"primary": "scripted/m"},
                                    "models": {"scripted/m": {"alias": "understudy"}}}},
            "gateway": {"http": {"endpoints": {"chatCompletions": {"enabled": True}}}},
            "logging": {"file": f"{os.path.abspath(folder)}/openclaw.log"},
        }, config or {}))
        self.model_port = urlsplit(self.config["models"]["providers"]["scripted"]["baseUrl"]).port
        self.env = environment(self.folder, **self.locator, **dict(env))
        self.server = None

    @property
    def ready(self):
        return answers(f"{self.http_url}/readyz")

    @property
    def log(self):
        return (self.folder / "gateway.log").read_text(errors="replace")

    def write_config(self, config):
        """Waits for a running gateway to apply it. Two quick renames can bring back the inode
        number that its watcher knows, and then it sees no change again."""
        def applied():
            state = self.call("config.get")
            return state["appliedConfigHash"] == state["configRevisionHash"] and state["hash"]

        runs = self.config_path.exists() and config != self.config and self.ready
        old = runs and wait_for(applied, "the last config to apply")
        super().write_config(config)
        if runs:
            wait_for(lambda: applied() not in (False, old), "the config to apply", 3 * PATIENCE)

    def start(self):
        self.server = Server([self.program, "gateway"], self.folder / "gateway.log", env=self.env,
                             cwd=self.folder)
        self.server.wait_until(lambda: self.ready, "OpenClaw was ready", 10 * PATIENCE)
        return self

    def stop(self):
        if self.server:
            self.server.stop(signal.SIGTERM)
            self.server = None

    def restart(self):
        self.stop()
        self.start()

    def cli(self, *args, **options):
        """Runs the CLI as the gateway's own user, who has its config and its token."""
        return run(self.program, *args, env=self.env, **options)
