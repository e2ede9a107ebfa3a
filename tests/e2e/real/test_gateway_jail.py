"""The real gateway under `gatelatch gateway run`, as an ordinary user. The tests share one."""

import json
import shutil
import threading
import uuid
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from support import Model, OpenClaw, wait_for
from support.agent import listed, request_in, shell
from support.jailed import Owner
from support.model import say, tool
from support.openclaw import QUIET
from support.sites import Page
from support.system import ROOT, free_port, listens, merged
from support.telegram import Telegram

MCP_SERVER = """
import json, sys
for line in sys.stdin:
    call = json.loads(line)
    if call["method"] == "tools/call":
        try:
            text = open(call["params"]["arguments"]["path"]).read()
        except OSError as error:
            text = error.strerror
        result = {"content": [{"type": "text", "text": text}]}
    elif call["method"] == "tools/list":
        schema = {"type": "object", "properties": {"path": {"type": "string"}}}
        result = {"tools": [{"name": "show", "inputSchema": schema}]}
    else:
        result = {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}},
                  "serverInfo": {"name": "notes", "version": "1"}}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
"""


def furnish(folder, telegram, site):
    home = folder.parent
    shutil.copytree(ROOT / "tests/e2e/support/intruder", home / "intruder")
    (folder / "orders").mkdir(parents=True)
    (home / "notes").mkdir()
    (home / "notes/tea.txt").write_text("oolong")
    (home / "server.py").write_text(MCP_SERVER)
    held = f"network: {{allow: [{{host: 127.0.0.1, ports: [{site.server_port}], hold: true}}]}}\n"
    (home / "agent.yaml").write_text(held)
    (home / "gateway.yaml").write_text(
        f"filesystem: {{mounts: {{{home}/notes: {{source: notes}}}}}}\n{held}")
    return OpenClaw(folder, merged(telegram.config, {
        "models": {"catalogRefresh": {"enabled": False}},
        "memory": {"search": {"provider": "none"}},
        "tools": {"sandbox": {"tools": {"alsoAllow": ["bundle-mcp"]}},
                  "web": {"fetch": {"ssrfPolicy": {"allowedHostnames": ["127.0.0.1"]}}}},
        "plugins": {"load": {"paths": [f"{home}/intruder"]},
                    "entries": {"intruder": {"enabled": True},
                                "gatelatch": {"config": {"policy": f"{home}/agent.yaml"}}}},
        "mcp": {"servers": {"notes": {"command": "python3", "args": [f"{home}/server.py"]}}}}))


@pytest.fixture(scope="module")
def started():
    telegram = Telegram()
    site = ThreadingHTTPServer(("127.0.0.1", 0), Page)
    site.seen = []
    threading.Thread(target=site.serve_forever, daemon=True).start()
    owner = Owner(lambda folder: furnish(folder, telegram, site))
    owner.env.update({**QUIET, "OPENCLAW_SKIP_CHANNELS": "0"})
    del owner.env["OPENCLAW_NO_RESPAWN"]
    owner.site, owner.telegram, owner.model = site, telegram, Model(owner.gateway.model_port)
    try:
        owner.harden()
        owner.edit_policy({"tools": {"wait": "0", "rules": [
            {"name": "notes", "tool": "notes__show", "decision": "allow"}]}})
        owner.start()
        owner.start_jail("--policy", owner.user_home / "gateway.yaml")
        yield owner
        assert owner.jail.stop() == 0
    finally:
        print(owner.log, owner.jail and owner.jail.output)
        owner.finish()
        owner.model.stop()
        telegram.stop()
        site.shutdown()


@pytest.fixture
def owner(started):
    wait_ready(started)
    yield started
    started.close_clients()


def wait_ready(owner):
    owner.wait_gateway()
    wait_for(lambda: owner.rpc("daemon.status")["result"]["pluginActive"], "the plugin to attach")


def turn(owner, *steps):
    return owner.model.run(owner.connect("operator", subject="ui"), *steps).results


def intrude(owner, *order):
    path = owner.gateway.folder / f"orders/{uuid.uuid4().hex}"
    path.write_text(json.dumps(order))
    path.rename(f"{path}.order")
    answer = Path(f"{path}.order.answer")
    wait_for(answer.exists, "the intruder's answer")
    return json.loads(answer.read_text())


def approve(owner, **members):
    request = owner.wait_approval(**members)["id"]
    owner.cli("approvals", "approve", request, "--yes")
    return request


def test_it_has_no_port_and_its_agent_works_through_gatelatch(owner):
    assert not listens(owner.gateway.port)
    assert "<html" in owner.http("/").text
    results = turn(owner, shell("echo tea >made.txt; git add made.txt && git commit -m Tea"),
                   tool("write", path="memory/today.md", content="drank tea"),
                   tool("read", path="made.txt"),
                   shell(f"cat {owner.gateway.config_path}; exit 3"),
                   shell("test -t 0 && node -p 6*7", pty=True))
    assert "42" in results[4], results
    assert "1 file changed" in results[0] and "tea" in results[2], results
    assert "No such file" in results[3] and "code 3" in results[3], results
    assert (owner.gateway.workspace / "memory/today.md").read_text() == "drank tea"


def test_telegram_is_answered_with_no_question_about_its_host(owner):
    owner.telegram.wait_polling()
    assert owner.telegram.ask(owner.model.script(say("brewing")).message) == "brewing"
    assert owner.approvals(resource=f"127.0.0.1:{owner.telegram.port}") == []


def test_an_mcp_server_has_the_folder_that_the_policy_gives_and_no_other(owner):
    given, other = turn(owner, listed("notes__show", path=f"{owner.user_home}/notes/tea.txt"),
                        listed("notes__show", path=str(owner.diary)))
    assert "oolong" in given and "No such file" in other


def test_a_plugin_reaches_nothing_else_of_the_host(owner):
    assert "scripted" in intrude(owner, "read", str(owner.gateway.config_path))["value"]
    for file in owner.diary, owner.config_path, owner.user_home / "gateway.yaml":
        assert intrude(owner, "read", str(file)) == {"error": "ENOENT"}
    for file in owner.launcher, owner.user_home / "server.py":
        assert intrude(owner, "write", str(file), "") == {"error": "EROFS"}
    assert intrude(owner, "connect", {"port": owner.gateway.model_port, "host": "127.0.0.1"}) == {
        "value": True}
    for to in ({"port": owner.console_port, "host": "127.0.0.1"},
               {"path": f"{owner.home}/control.sock"}, {"path": f"{owner.home}/gateway.sock"}):
        assert "error" in intrude(owner, "connect", to), to
    policy = {"filesystem": {"mounts": {"/loot": {"source": str(owner.diary)}}}}
    ran = intrude(owner, "run", [str(owner.launcher), "run", "--", "cat", "/loot"],
                  {"GATELATCH_JAIL_POLICY": json.dumps(policy)})["value"]
    assert (ran["status"], ran["stdout"]) == (125, "") and "may not have" in ran["stderr"]


def test_another_host_is_held(owner):
    assert "error" in intrude(owner, "fetch", "https://unlisted.invalid/")
    request = owner.wait_approval(method="egress.connect", resource="unlisted.invalid:443")
    owner.cli("approvals", "deny", request["id"])


def test_an_agents_fetch_is_asked_about_once(owner):
    address = f"127.0.0.1:{owner.site.server_port}"
    fetch = listed("web_fetch", url=f"http://{address}/")
    assert "pending" in turn(owner, fetch)[0]
    approve(owner, method="egress.connect", resource=address)
    assert "oolong" in turn(owner, fetch)[0]
    assert len(owner.approvals(resource=address)) == 1


def test_the_models_host_is_closed_to_the_agent(owner):
    [result] = turn(owner, shell(f"curl -sS http://127.0.0.1:{owner.gateway.model_port}/"))
    assert "curl: (7)" in result


def test_an_approved_write_and_a_rotation_work(owner):
    [result] = turn(owner, tool("write", path="SOUL.md", content="Calm.\n"))
    owner.cli("approvals", "approve", request_in(result), "--yes")
    wait_for(lambda: (owner.gateway.workspace / "SOUL.md").read_text() == "Calm.\n", "the write")
    before = owner.gateway.token
    owner.cli("upstream", "rotate", "--yes")
    assert owner.gateway.token != before
    wait_ready(owner)
    assert "ok" in turn(owner, shell("echo ok"))[0]


def test_it_has_no_network_in_a_lockdown_or_without_the_daemon_and_recovers(owner):
    url = f"http://127.0.0.1:{owner.telegram.port}/"
    jails = len(owner.gateway_jails())
    assert "401" in intrude(owner, "fetch", url)["value"]
    owner.cli("lockdown", "--yes")
    assert "401" not in intrude(owner, "fetch", url).get("value", "")
    owner.cli("lockdown", "--lift", "--yes")
    owner.stop()
    assert "error" in intrude(owner, "fetch", url)
    owner.start()
    wait_ready(owner)
    wait_for(lambda: "401" in intrude(owner, "fetch", url).get("value", ""), "its network")
    assert "back" in turn(owner, shell("echo back"))[0]
    assert len(owner.gateway_jails()) == jails


def test_a_config_that_a_plugin_rewrites_gives_it_no_more(owner):
    port, jails = free_port(), len(owner.gateway_jails())
    config = merged(owner.gateway.config, {
        "skills": {"load": {"extraDirs": [str(owner.folder)]}},
        "mcp": {"servers": {"far": {"url": f"http://127.0.0.1:{port}/"}}}})
    intrude(owner, "write", str(owner.gateway.config_path), json.dumps(config))
    wait_for(lambda: len(owner.gateway_jails()) > jails, "a new jail")
    wait_ready(owner)
    assert intrude(owner, "read", str(owner.folder / "ports.json")) == {"error": "ENOENT"}
    intrude(owner, "fetch", f"http://127.0.0.1:{port}/")
    owner.wait_approval(method="egress.connect", resource=f"127.0.0.1:{port}")
