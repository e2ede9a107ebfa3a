"""The operator edits the agent's jail policy while the real gateway runs."""

import http.server
import json
import threading
from pathlib import Path

import pytest

from support.agent import shell


@pytest.fixture
def policy(agent):
    config = json.loads(agent.gateway.config_path.read_text())
    path = Path(config["plugins"]["entries"]["gatelatch"]["config"]["policy"])
    before = path.read_text()
    yield path
    path.write_text(before)


@pytest.fixture
def port():
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_new_rule_counts_for_the_next_command_and_ends_no_process(agent, policy, port):
    ask = shell(f"curl -s -o /dev/null -w 'status %{{http_code}}\\n' http://localhost:{port}/; "
                "pgrep -xf 'sleep 4321' >/dev/null && echo alive")
    assert "status 000" in agent.owner(shell("sleep 4321 >/dev/null 2>&1 &"), ask).results[1]
    edit(policy, "  allow:\n", f"  allow:\n    - {{host: localhost, ports: [{port}]}}\n")
    assert "status 501\nalive" in agent.owner(ask).results[0]


def test_a_typo_is_named_and_a_new_limit_gets_a_new_jail(agent, policy):
    agent.owner(shell("true"))
    edit(policy, "processes: 1024", "proceses: 1000")
    assert "did you mean" in agent.owner(shell("true")).results[0]
    edit(policy, "proceses", "processes")
    assert "fine" in agent.owner(shell("echo fine")).results[0]
    held = [record for record in agent.daemon.records(kind="jail", event="launch")
            if "holds" in record]
    assert held[-1]["limits"]["processes"]["value"] == 1000
