"""`gatelatch harden` says "Hardened" only of a config that OpenClaw takes."""

import signal

import pytest

from support import wait_for
from support.standin.config import get_config


@pytest.fixture
def refused(stopped, gateway):
    """Runs a `harden` that must fail and leave no trace, and returns why."""
    def harden(*flags, **options):
        before = gateway.config_path.read_bytes()
        result = stopped.cli("harden", "--yes", *flags, status=1, **options)
        assert gateway.config_path.read_bytes() == before and "Hardened" not in result.output
        assert not list(gateway.folder.glob("*gatelatch*"))
        assert not (stopped.home / "hardened").exists()
        return result.stderr
    return harden


def once_hardened(gateway, **members):
    """From then on, config.get answers with these."""
    gateway.on("config.get", lambda request: {
        **get_config(request), **(members if "plugins" in gateway.config else {})})


def test_it_needs_openclaws_program(refused):
    assert "--openclaw" in refused("--openclaw", "/nonexistent/openclaw")
    assert "names no release" in refused("--openclaw", "/bin/echo")


def test_a_release_that_is_too_old_is_named(refused, gateway):
    (gateway.folder / "release").write_text("2026.6.35")
    assert "2026.6.35 is too old" in refused()


@pytest.mark.parametrize("word, blame", [("quickjs", "the hardened config"), ("port", "as it is")])
def test_what_openclaw_rejects_is_not_written(refused, gateway, word, blame):
    (gateway.folder / "rejected").write_text(word)
    why = refused()
    assert f"{word}: Invalid input" in why and blame in why


def test_a_config_that_was_hardened_for_another_release_is_mended(stopped, gateway):
    assert stopped.cli("harden", "--yes", "--json").json["gatewayRunning"] is True
    gateway.stop()
    (gateway.folder / "release").write_text("2026.9.1")
    (gateway.folder / "rejected").write_text("codeMode")
    report = stopped.cli("harden", "--yes", "--json").json
    assert (report["release"], report["gatewayRunning"]) == ("2026.9.1", False)
    assert "codeMode" not in gateway.config["tools"]


def test_the_running_gateway_must_be_the_one_that_was_asked(refused, gateway, tmp_path):
    (copy := tmp_path / "openclaw.json").write_bytes(gateway.config_path.read_bytes())
    assert "the running gateway reads" in refused("--openclaw-config", copy)
    (gateway.folder / "release").write_text("2026.9.7")
    assert "is OpenClaw 2026.9.6, but the program is 2026.9.7" in refused()


def test_a_gateway_that_cannot_confirm_must_be_stopped_first(refused, stopped, gateway):
    gateway.fail("config.get")
    assert "stop the gateway" in refused()
    gateway.on("config.get", None)
    gateway.edit_config({"gateway": {"reload": {"mode": "off"}}})
    assert "gateway.reload.mode is off" in refused()
    gateway.stop()
    assert "No gateway is running" in stopped.cli("harden", "--yes").stderr


def test_what_the_running_gateway_rejects_is_put_back(refused, gateway):
    once_hardened(gateway, valid=False, appliedConfigHash="old",
                  issues=[{"path": "tools.x", "message": "unknown"}])
    why = refused()
    assert "put back" in why and "tools.x: unknown" in why


def test_ctrl_c_before_the_gateway_took_it_puts_it_back(stopped, gateway):
    before = gateway.config_path.read_bytes()
    once_hardened(gateway, appliedConfigHash="old")
    with stopped.spawn("harden", "--yes") as harden:
        wait_for(lambda: len(gateway.received("config.get")) > 2)
        harden.send_signal(signal.SIGINT)
        assert "put back" in harden.communicate()[1] and harden.returncode == 1
    assert gateway.config_path.read_bytes() == before and not (stopped.home / "hardened").exists()
