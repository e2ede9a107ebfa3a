"""The agent's tools in a VM, on the real gateway."""

import json
import os
from pathlib import Path

import pytest

from support import tool
from support.agent import shell
from support.system import ROOT

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]


@pytest.fixture
def in_a_vm(agent):
    config = json.loads(agent.gateway.config_path.read_text())
    path = Path(config["plugins"]["entries"]["gatelatch"]["config"]["policy"])
    before = path.read_text()
    path.write_text((ROOT / "jail/policy/agent-vm.yaml").read_text())
    yield
    path.write_text(before)


def test_one_vm_runs_an_agents_commands_on_its_real_workspace(agent, in_a_vm):
    def result(step):
        return agent.owner(step).results[0]

    agent.owner(tool("write", path="vm/in.txt", content="by the file tool\n"))
    persona = agent.read("AGENTS.md")
    first = result(shell("uname -r; cat vm/in.txt; echo out >vm/out.txt; echo x >>AGENTS.md; "
                         "sleep 4321 >/dev/null 2>&1 &"))
    assert "-cloud-" in first and os.uname().release not in first and "by the file tool" in first
    assert "Read-only" in first and agent.read("AGENTS.md") == persona
    assert "out" in result(tool("read", path="vm/out.txt"))
    later = result(shell("pgrep -a sleep; tty", pty=True))
    assert "sleep 4321" in later and "/dev/pts/" in later
    launches = agent.daemon.records(kind="jail", event="launch", isolation="vm")
    assert len([launch for launch in launches if "holds" in launch]) == 1
