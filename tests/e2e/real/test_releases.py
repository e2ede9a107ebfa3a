"""`gatelatch harden`, with the oldest OpenClaw that it takes."""

import pytest

from support import Model, OpenClaw, wait_for
from support.agent import request_in, shell
from support.openclaw import program_of
from support.system import PATIENCE

OLDEST = "2026.9.1"

pytestmark = pytest.mark.skipif(not program_of(OLDEST).exists(),
                                reason=f"run scripts/deps openclaw-{OLDEST}")


def test_a_running_gateway_takes_the_hardened_config(make_daemon, tmp_path, request):
    gateway = OpenClaw(tmp_path / "old", {"tools": {"exec": {"mode": "ask"}}}, release=OLDEST)
    model = Model(gateway.model_port)
    request.addfinalizer(model.stop)
    request.addfinalizer(gateway.stop)
    gateway.start()
    daemon = make_daemon(gateway).init(discover=True)
    daemon.edit_policy({"tools": {"wait": "0"}})
    daemon.start()

    report = daemon.cli("harden", "--yes", "--json", timeout=5 * PATIENCE).json
    assert (report["release"], report["gatewayRunning"]) == (OLDEST, True)
    wait_for(lambda: daemon.rpc("daemon.status")["result"]["pluginActive"], "the plugin")
    assert gateway.call("config.get")["valid"]

    # head is one of OpenClaw's safe bins, and id is on no allowlist.
    turn = model.run(daemon.connect("chat"), shell("head -c 1"), shell("id -un"))
    daemon.wait_record(kind="tool", command="head -c 1", decision="allow")
    daemon.cli("approvals", "approve", request_in(turn.results[1]), "--yes")
    assert model.run(daemon.connect("chat"), shell("id -un")).results == ["jail"]
