"""Fixtures for the tests of the real OpenClaw. Each gateway starts once, for all who use it."""

import contextlib
import os
from pathlib import Path

import pytest

from support import Model, OpenClaw
from support import openclaw as install
from support.agent import Agent
from support.hardened import hardened_site
from support.telegram import Telegram


@contextlib.contextmanager
def running(gateway, kept):
    gateway.model = Model(gateway.model_port)
    try:
        if kept:
            assert gateway.ready, f"no gateway runs in {kept}; start one with tests/e2e/serve.py"
        else:
            gateway.start()
        yield gateway
    finally:
        gateway.stop()
        gateway.model.stop()


@pytest.fixture(scope="session", autouse=True)
def openclaw_is_installed():
    if not install.installed():
        pytest.skip("the real OpenClaw is not installed; run scripts/deps openclaw")


@pytest.fixture(scope="session")
def openclaw(tmp_path_factory):
    """The real gateway, with its scripted model in `model`. Leave it as you found it."""
    kept = os.environ.get("GATELATCH_OPENCLAW")
    folder = Path(kept or tmp_path_factory.mktemp("real"))
    with running(OpenClaw(folder / "openclaw"), kept) as gateway:
        yield gateway


@pytest.fixture
def gateway(openclaw):
    """Here `daemon` and `stopped` front the real gateway."""
    return openclaw


@pytest.fixture(scope="session")
def hardened_session(tmp_path_factory):
    kept = os.environ.get("GATELATCH_HARDENED")
    gateway, daemon = hardened_site(kept or tmp_path_factory.mktemp("hardened"))
    try:
        daemon.start()
        with running(gateway, kept):
            yield daemon
    finally:
        daemon.finish()


@pytest.fixture
def hardened(hardened_session):
    """The session's daemon whose `gateway` is a real one after `gatelatch harden`."""
    if not hardened_session.server:
        hardened_session.start()
    hardened_session.wait_ready()
    yield hardened_session
    hardened_session.close_clients()


@pytest.fixture
def agent(hardened):
    """The hardened gateway's agent, with the plugin attached."""
    with contextlib.closing(Agent(hardened)) as driver:
        yield driver


@pytest.fixture(scope="module")
def telegram(hardened_session):
    """The hardened gateway's bot, for the length of a test file."""
    gateway, server = hardened_session.gateway, Telegram()
    before = gateway.config
    try:
        # A channel that config.patch starts cannot send once that call's client has left.
        gateway.edit_config(server.config)
        server.wait_polling()
        yield server
    finally:
        gateway.write_config(before)
        server.stop()
