"""The real gateway under `gatelatch gateway run`, as an ordinary user. The tests share one."""

import contextlib
import json
import re
import shutil
import threading
import uuid
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from support import Model, OpenClaw, wait_for
from support.agent import listed, request_in, shell, tomorrow
from support.jail import descendants
from support.jailed import SECRET, Owner
from support.model import say, tool
from support.openclaw import QUIET
from support.sites import Page
from support.system import ROOT, listens, merged, run
from support.telegram import TOKEN, Telegram

KEYS = b"scripted-model-key", TOKEN.encode()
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
    run("/usr/bin/python3", "-m", "venv", "--without-pip", home / "venv")
    (next(home.glob("venv/lib/*/site-packages")) / "tea.py").write_text("print('brewed')")
    for name, text in {
        "venv/bin/.env": SECRET, "bin/greet": "#!/bin/sh\necho hello",
        ".profile": "PATH=~/bin:$PATH",
        ".gitconfig": f"[user]\nname = Ada\n[http]\nextraHeader = {SECRET}\n", "out/a": "bound",
    }.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    (home / "bin/greet").chmod(0o755)
    held = f"network: {{allow: [{{host: 127.0.0.1, ports: [{site.server_port}], hold: true}}]}}\n"
    (home / "agent.yaml").write_text(held)
    (home / "gateway.yaml").write_text(
        f"filesystem: {{mounts: {{{home}/notes: {{source: notes}}}}}}\n{held}")
    return OpenClaw(folder, merged(telegram.config, {
        "models": {"catalogRefresh": {"enabled": False}},
        "memory": {"search": {"provider": "none"}},
        "agents": {"defaults": {"sandbox": {"docker": {
            "binds": [f"{home}/out:/out:rw"], "dangerouslyAllowExternalBindSources": True}}}},
        "browser": {"ssrfPolicy": {"allowedHostnames": ["127.0.0.1"]}},
        "tools": {"exec": {"pathPrepend": [f"{home}/venv/bin"]},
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
        owner.harden("--move-keys")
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


def applied(owner, method, params):
    client = owner.connect("operator")
    call = client.send(method, params)
    approve(owner, method=method)
    answer = client.answer(call)
    assert answer["ok"], answer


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


def test_its_agent_has_the_owners_tools_and_nobody_has_their_secrets(owner):
    venv = owner.user_home / "venv"
    [result] = turn(owner, shell("python -c 'import tea'; greet; git config user.name; "
                                 f"cat {venv}/bin/.env /out/a; touch /out/b"))
    assert result.split() == ["brewed", "hello", "Ada", "bound"]
    assert (owner.user_home / "out/b").exists()
    for file in venv / "bin/.env", owner.user_home / ".gitconfig":
        assert SECRET not in intrude(owner, "read", str(file))["value"]
    policy = {"filesystem": {"mounts": {"/bin2": {"source": f"{venv}/bin"}}}}
    ran = intrude(owner, "run", [str(owner.launcher), "run", "--", "cat", "/bin2/.env"],
                  {"GATELATCH_JAIL_POLICY": json.dumps(policy)})["value"]
    assert (ran["status"], ran["stdout"]) == (0, "")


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


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_its_agent_has_a_browser(owner):
    page = listed("browser", action="open", url="about:blank")
    add = listed("browser", action="act", request={"kind": "evaluate", "fn": "() => 6 * 7007"})
    assert "42042" in turn(owner, page, add)[1]


def test_the_models_host_is_closed_to_the_agent(owner):
    [result] = turn(owner, shell(f"curl -sS http://127.0.0.1:{owner.gateway.model_port}/"))
    assert "curl: (7)" in result


def test_a_plugin_changes_neither_the_persona_nor_the_config(owner):
    for file in owner.gateway.config_path, owner.gateway.workspace / "SOUL.md":
        assert intrude(owner, "write", str(file), "{}") == {"error": "EROFS"}


def test_approved_writes_a_restore_and_a_rotation_work(owner):
    def wait_text(name, text):
        file = owner.gateway.workspace / name
        wait_for(lambda: file.exists() and file.read_text() == text, name)

    files = {"SOUL.md": "Calm.\n", "skills/tea/SKILL.md": "Brew.\n"}
    template = (owner.gateway.workspace / "SOUL.md").read_text()
    for result in turn(owner, *(tool("write", path=name, content=files[name]) for name in files)):
        approve(owner, id=request_in(result))
    for name, text in files.items():
        wait_text(name, text)
    restore = owner.cli("restore", "SOUL.md", "--json").json["approval"]
    owner.cli("approvals", "approve", restore, "--yes")
    wait_text("SOUL.md", template)

    before = owner.gateway.token
    owner.cli("upstream", "rotate", "--yes")
    assert owner.gateway.token != before
    wait_ready(owner)
    assert "ok" in turn(owner, shell("echo ok"))[0]


def test_approved_changes_of_the_config_and_its_agents_work(owner):
    def patch(change):
        base = owner.connect("viewer").call("config.get")["hash"]
        applied(owner, "config.patch", {"raw": json.dumps(change), "baseHash": base})

    patch({"ui": {"seamColor": "#112233"}})
    applied(owner, "agents.update", {"agentId": "main", "name": "Bo"})
    patch({"agents": {"ownership": "explicit", "entries": {"two": {"name": "Two"}}}})
    applied(owner, "agents.create", {"name": "three"})
    applied(owner, "agents.delete", {"agentId": "two"})
    assert owner.gateway.config["ui"]["seamColor"] == "#112233"
    assert set(owner.gateway.config["agents"]["entries"]) == {"main", "three"}
    assert "Bo" in (owner.gateway.workspace / "IDENTITY.md").read_text()
    assert "may not" not in owner.jail.output.rpartition("no approved request")[2]


def test_an_approved_job_runs_and_one_from_inside_is_switched_off(owner):
    script = owner.model.script(shell("echo brewed"))
    job = {"agentId": "main", "schedule": tomorrow(), "sessionTarget": "isolated",
           "delivery": {"mode": "none"},
           "payload": {"kind": "agentTurn", "message": script.message}}
    applied(owner, "cron.add", {"name": "approved", **job})
    assert intrude(owner, "call", "cron.add", {"name": "planted", **job})["value"]["ok"]

    def jobs():
        listed = owner.connect("viewer").call("cron.list", {"includeDisabled": True})["jobs"]
        return {job["name"]: job for job in listed}

    wait_for(lambda: not jobs()["planted"]["enabled"], "the planted job to be off")
    applied(owner, "cron.run", {"id": jobs()["approved"]["id"]})
    wait_for(lambda: script.results, "the job's turn")
    assert "brewed" in script.results[0] and jobs()["approved"]["enabled"]


def memory_of(pid):
    with contextlib.suppress(OSError), open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        maps = Path(f"/proc/{pid}/maps").read_text()
        for start, end in re.findall(r"^(\w+)-(\w+) rw", maps, re.MULTILINE):
            # Larger ones are only reserved.
            if (size := int(end, 16) - int(start, 16)) <= 256 << 20:
                with contextlib.suppress(OSError):
                    memory.seek(int(start, 16))
                    yield memory.read(size)


def test_its_keys_reach_their_servers_and_are_in_neither_its_files_nor_its_memory(owner):
    assert owner.model.keys == {"Bearer scripted-model-key"} and owner.telegram.polls
    files = [path for path in owner.gateway.folder.rglob("*") if path.is_file()]
    assert [path for path in files if any(key in path.read_bytes() for key in KEYS)] == []
    found = {word for pid in descendants(owner.jail.process.pid) for part in memory_of(pid)
             for word in (*KEYS, b"gatelatch-placeholder-") if word in part}
    assert found == {b"gatelatch-placeholder-"}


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


def test_an_update_of_its_package_counts_from_the_next_start_and_an_undo_gives_the_keys_back(owner):
    assert owner.jail.stop() == 0
    # As npm does it: a new folder takes the old one's place.
    package = owner.user_home / "npm/lib/node_modules/openclaw"
    package.mkdir(parents=True)
    (owner.user_home / "npm/bin").mkdir()
    (owner.user_home / "npm/bin/openclaw").symlink_to(package / "openclaw.mjs")
    path = {"PATH": f"{owner.user_home}/npm/bin:{owner.env['PATH']}"}
    for release in "old", "new":
        shutil.rmtree(package)
        package.mkdir()
        (package / "openclaw.mjs").write_text(f"#!/usr/bin/env node\nconsole.log('{release}')\n")
        (package / "openclaw.mjs").chmod(0o755)
        owner.own()
        assert owner.cli("gateway", "run", env=path).stdout == f"{release}\n"

    owner.cli("harden", "--undo", "--yes")
    assert all(key in owner.gateway.config_path.read_bytes() for key in KEYS)
    assert "gateway:" not in owner.config_path.read_text().partition("\ncredentials:")[2]
