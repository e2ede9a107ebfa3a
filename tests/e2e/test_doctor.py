"""`gatelatch doctor`: each way round gatelatch is reported, and only while it is open."""

import socket

import pytest

from support import free_port
from support.standin.method import METHODS


@pytest.fixture
def site(daemon, gateway):
    gateway.on("device.pair.list", {"paired": [], "pending": []})
    daemon.cli("harden", "--yes")
    return daemon


def findings(daemon):
    result = daemon.cli("doctor", "--json", status=None)
    found = result.json["findings"]
    assert result.returncode == any(each["severity"] == "serious" for each in found)
    assert all(each["fix"] for each in found)
    return [each for each in found if each["id"] != "kernel"]


def ids(daemon):
    return {each["id"] for each in findings(daemon)}


# The stand-in loads no plugin, and runs as the tests' user.
ALWAYS = {"plugin-inactive", "gateway-unjailed", "shared-user"}


def test_harden_closes_what_a_stock_gateway_leaves_open(daemon, gateway):
    gateway.on("device.pair.list", {"paired": []})
    assert ids(daemon) == {"not-hardened", "terminal", "elevated-exec", "tools-unjailed",
                           "gateway-unjailed", "shared-user"}
    daemon.cli("harden", "--yes")
    assert ids(daemon) == ALWAYS
    assert daemon.rpc("doctor.last")["result"]["report"]["findings"][0]["id"] == "plugin-inactive"
    assert daemon.wait_record(event="doctor")["ok"] is False


def test_each_loose_setting_is_found(site, gateway):
    hardened = gateway.config
    for patch, expected in [
        ({"gateway": {"bind": "lan"}}, {"gateway-exposed"}),
        ({"gateway": {"tailscale": {"mode": "serve"}}}, {"tailscale-sign-in", "tailscale-exposed"}),
        ({"gateway": {"tailscale": {"mode": "serve"}, "auth": {"allowTailscale": False}}},
         {"tailscale-exposed"}),
        ({"gateway": {"terminal": None}}, {"terminal"}),
        ({"agents": {"entries": {"a": {"tools": {"codeMode": {"executor": "node"}}}}}},
         {"tools-unjailed"}),
        ({"plugins": {"entries": {"memory-core": None}}}, {"tools-unjailed"}),
        ({"commands": {"config": True}}, {"chat-commands"}),
        ({"channels": {"irc": {}}, "hooks": {"enabled": True}}, {"chat-restart", "webhooks"}),
        ({"mcp": {"servers": {"a": {"command": "x"}}}}, {"mcp-server"}),
        ({"agents": {"entries": {"a": {"tools": {"elevated": {"enabled": True}}}}}},
         {"elevated-exec"}),
        ({"agents": {"entries": {"a": {"sandbox": {"mode": "off"}, "model": "claude-cli/m"}}}},
         {"tools-unjailed", "runtime-unjailed"}),
    ]:
        gateway.write_config(hardened)
        gateway.edit_config(patch)
        assert ids(site) - ALWAYS == expected, patch


def test_chat_commands_are_no_finding_while_the_plugin_judges_them(site, gateway):
    gateway.edit_config({"commands": {"config": True}, "channels": {"irc": {}}})
    assert {"chat-commands", "chat-restart"} <= ids(site)
    with site.local_socket("agent.sock") as plugin:
        plugin.sendall(b'{"op":"agent.attach"}\n')
        assert b"attached" in plugin.recv(100)
        assert not {"chat-commands", "chat-restart"} & ids(site)


def test_only_devices_with_admin_are_named(site, gateway):
    gateway.on("device.pair.list", {"paired": [
        {"deviceId": "d1", "displayName": "\x1b[2Jlaptop", "scopes": ["operator.admin"]},
        {"deviceId": "d2", "scopes": ["operator.read"]}]})
    text = site.cli("doctor", status=1).stdout
    assert "d1 (<U+001B>[2Jlaptop)" in text and "device d2" not in text


def test_a_method_that_the_catalog_lacks_is_named(site, monkeypatch):
    monkeypatch.setitem(METHODS, "novel.method", METHODS["health"])
    site.restart(wait="readyz")
    (found,) = [each for each in findings(site) if each["id"] == "unknown-methods"]
    assert found["problem"].endswith(": novel.method")


def test_loose_files_are_named(site, gateway):
    loose = [gateway.config_path.with_name("openclaw.json.before-gatelatch"), site.token_path,
             next((site.home / "keys").iterdir())]
    for path in loose:
        path.chmod(0o644)
    problems = [each["problem"] for each in findings(site) if each["id"] == "file-mode"]
    assert sorted(problems) == sorted(f"every user can read {path} (mode 644)" for path in loose)


def test_an_open_port_is_found_whatever_the_config_says(stopped, gateway):
    with socket.create_server(("0.0.0.0", free_port())) as server:
        gateway.edit_config({"gateway": {"port": server.getsockname()[1]}})
        assert "gateway-exposed" in ids(stopped)


def test_what_cannot_be_checked_is_not_passed(site, gateway):
    gateway.fail("device.pair.list")
    assert "gateway-unchecked" in ids(site)
    site.stop()
    gateway.config_path.write_text("{")
    assert {"config-unchecked", "daemon-unchecked"} <= ids(site)


def test_the_daemon_keeps_no_malformed_report(daemon):
    report = {"version": 1, "ok": True, "findings": [{"id": 1}]}
    assert not daemon.rpc("doctor.submit", {"report": report}, name="agent.sock")["ok"]
    assert daemon.rpc("doctor.last")["result"] == {"report": None}


def test_a_repository_in_a_folder_that_an_agent_can_write_is_found(site, gateway):
    def plant(*names):
        for name in names:
            (gateway.workspace / name).mkdir(parents=True)
        return [(each["severity"], each["problem"].rpartition(": ")[2]) for each in findings(site)
                if each["id"] == "agent-repository"]

    gateway.edit_config({"agents": {"entries": {"main": {}, "other": {}}}})
    (gateway.workspace / "link").symlink_to(".openclaw")
    assert plant(".git", ".openclaw/jail/tmp/.git", "skills/a/.git", "other/.git") == []
    bare = ("warning", str(gateway.workspace / "notes"))
    assert plant("notes/HEAD", "notes/objects") == [bare]
    assert plant("other/memory/a/.b/.git") == [
        ("serious", str(gateway.workspace / "other/memory/a/.b")), bare]
