"""`gatelatch harden`, with the oldest OpenClaw that it takes."""

import pytest

from support import OpenClaw, wait_for
from support.openclaw import program_of
from support.system import PATIENCE

OLDEST = "2026.9.1"

pytestmark = pytest.mark.skipif(not program_of(OLDEST).exists(),
                                reason=f"run scripts/deps openclaw-{OLDEST}")


def test_a_running_gateway_takes_the_hardened_config(make_daemon, tmp_path, request):
    gateway = OpenClaw(tmp_path / "old", release=OLDEST)
    request.addfinalizer(gateway.stop)
    gateway.start()
    daemon = make_daemon(gateway).init(discover=True).start()

    report = daemon.cli("harden", "--yes", "--json", timeout=5 * PATIENCE).json
    assert (report["release"], report["gatewayRunning"]) == (OLDEST, True)
    wait_for(lambda: daemon.rpc("daemon.status")["result"]["pluginActive"], "the plugin")
    assert gateway.call("config.get")["valid"]
