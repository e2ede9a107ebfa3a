"""`harden` and the gateway's systemd service. A script stands in for systemctl."""

import shlex

import pytest

from support import StandIn, run
from support.jailed import Owner

COMMAND = '/bin/sh -c "exit 7" "100%% tea" gateway --port 18789'


@pytest.fixture
def owner():
    owner = Owner(StandIn)
    owner.units = owner.user_home / ".config/systemd/user"
    owner.units.mkdir(parents=True)
    (owner.units / "openclaw-gateway-other.service").write_text(
        "[Service]\nExecStart=/bin/openclaw gateway\nEnvironment=OPENCLAW_PROFILE=other\n")
    owner.calls = owner.user_home / "calls"
    (owner.top / "programs/systemctl").write_text(
        f'#!/bin/sh\necho "$*" >>{owner.calls}\n! test -e {owner.user_home}/broken\n')
    (owner.top / "programs/systemctl").chmod(0o755)
    owner.own()
    try:
        yield owner.init(discover=True)
    finally:
        owner.finish()


def install(owner):
    unit = owner.units / "openclaw-gateway.service"
    unit.write_text(f'[Service]\r\n# ExecStart=no\r\nExecStart={COMMAND}\r\n'
                    f'Environment=A=b \\\r\n "OPENCLAW_STATE_DIR=%h/.openclaw"\r\n')
    owner.own()
    return unit, owner.units / "openclaw-gateway.service.d/zz-gatelatch.conf"


def test_without_a_service_it_prints_the_command(owner):
    assert "gatelatch gateway run" in owner.cli("harden", "--yes").stderr
    assert "gateway run" not in owner.cli("harden", "--yes", "--tools-only").stderr
    assert not owner.calls.exists()


def test_the_service_moves_into_the_jail_and_back(owner):
    unit, drop_in = install(owner)
    assert COMMAND in owner.cli("harden", "--dry-run").output and not drop_in.exists()
    assert owner.cli("harden", "--yes", "--json").json["dropIn"] == str(drop_in)
    assert owner.calls.read_text() == f"--user daemon-reload\n--user try-restart {unit.name}\n"
    run("systemd-analyze", "verify", unit)

    line = drop_in.read_text().rpartition("ExecStart=")[2]
    assert line.endswith(f" -- {COMMAND}\n")
    owner.start().cli(*shlex.split(line)[1:], env={"GATELATCH_HOME": "/nowhere"}, status=7)
    assert len(owner.gateway_jails()) == 1

    owner.cli("harden", "--yes")
    assert owner.calls.read_text().count("restart") == 1
    for way_out in "--tools-only", "--undo":
        owner.cli("harden", "--yes")
        owner.cli("harden", "--yes", way_out)
        assert not drop_in.parent.exists()
    assert owner.calls.read_text().count("restart") == 4


def test_a_service_that_does_not_restart_is_left_as_it_was(owner):
    _, drop_in = install(owner)
    (owner.user_home / "broken").touch()
    assert "service and keys are as before" in owner.cli("harden", "--yes", status=1).stderr
    assert not drop_in.exists()


def test_a_fault_in_the_jails_policy_does_not_take_the_service_out_of_it(owner):
    _, drop_in = install(owner)
    owner.cli("harden", "--yes")
    (owner.user_home / ".config/gatelatch").mkdir()
    (owner.user_home / ".config/gatelatch/gateway-jail.yaml").write_text("netwrk: {}")
    assert "netwrk" in owner.cli("harden", "--yes", status=1).stderr and drop_in.exists()


def test_what_will_not_work_jailed_is_named_first(owner):
    install(owner)
    owner.gateway.edit_config({"channels": {"imessage": {}}})
    owner.own()
    assert "gateway: channels.imessage" in owner.cli("harden", "--dry-run").stderr


def test_the_doctor_calls_an_unjailed_gateway_serious(owner):
    def findings():
        report = owner.cli("doctor", "--json", status=None).json
        return {each["id"]: each["severity"] for each in report["findings"]}

    owner.cli("harden", "--yes")
    owner.start()
    assert findings()["gateway-unjailed"] == "serious"
    owner.start_puppet()
    assert "gateway-unjailed" not in findings()
