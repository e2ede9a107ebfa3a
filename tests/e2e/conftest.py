"""Fixtures for the quick tests, which front the stand-in gateway. real/ adds the real one."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import Daemon, StandIn  # noqa: E402
from support.internet import admin, internet, net  # noqa: E402, F401
from support.jail import anyone, jail, site  # noqa: E402, F401
from support.newcomer import Newcomer  # noqa: E402


@pytest.fixture
def gateway(tmp_path):
    """The stand-in gateway, running."""
    standin = StandIn(tmp_path / "openclaw").start()
    yield standin
    standin.stop()
    assert not standin.errors, standin.errors[0]


@pytest.fixture
def make_daemon(tmp_path):
    """Makes a Daemon for a gateway, before `init`. Each is stopped and checked after the test."""
    with contextlib.ExitStack() as cleanup:
        def make(gateway, **options):
            daemon = Daemon(tempfile.mkdtemp(prefix="gl", dir=tmp_path), gateway, **options)
            cleanup.callback(daemon.finish)
            return daemon

        yield make


@pytest.fixture
def stopped(gateway, make_daemon):
    """A daemon after `init`, not yet started."""
    return make_daemon(gateway).init()


@pytest.fixture
def daemon(stopped):
    """A running daemon that is connected to `gateway`."""
    return stopped.start(wait="readyz")


@pytest.fixture
def newcomer(tmp_path):
    user = Newcomer(tmp_path)
    yield user
    user.stop()


@pytest.fixture
def public_path():
    """A short-named temporary folder that other users can enter, unlike tmp_path."""
    path = Path(tempfile.mkdtemp(prefix="gatelatch-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed:
        fixtures = getattr(item, "funcargs", {}).values()
        for used in {value for value in fixtures if isinstance(value, Daemon)}:
            report.sections.append(("the daemon's output", used.log[-4000:]))
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure. {report.longrepr[2]}"
