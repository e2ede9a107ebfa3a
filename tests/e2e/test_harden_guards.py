"""`gatelatch harden` widens no sandbox that the operator had. real/ shows the guards at work."""

import json

import pytest

from support import run
from test_harden_checks import once_hardened


@pytest.fixture
def harden(stopped, gateway):
    """Returns the config's agents, and the names of what is lost."""
    def with_agents(defaults, entries, **more):
        gateway.edit_config({"agents": {"defaults": {"sandbox": defaults}, "entries": entries},
                             **more})
        losses = stopped.cli("harden", "--yes", "--json").json["losses"]
        assert stopped.cli("harden", "--json").json["changes"] is False
        agents = gateway.config["agents"]
        return {**agents["entries"], None: agents["defaults"]}, {loss["name"] for loss in losses}
    return with_agents


def reach(agent):
    sandbox = agent.get("sandbox", {})
    return sandbox.get("workspaceAccess"), sandbox.get("docker", {}).get("network")


@pytest.mark.parametrize("mode", ["all", "non-main"])
def test_a_sandbox_keeps_its_defaults_and_an_agent_without_one_its_reach(harden, gateway, mode):
    agents, _ = harden({"mode": mode}, {"main": {"sandbox": {"mode": "off"}}, "guest": {}},
                       tools={"sandbox": {"tools": {"alsoAllow": ["pdf"]}}})
    assert (reach(agents[None]), agents["guest"]) == (("none", "none"), {})
    assert reach(agents["main"]) == ("rw", "bridge")
    assert gateway.config["tools"]["sandbox"]["tools"] == {"alsoAllow": ["pdf"]}
    assert agents["main"]["tools"]["sandbox"]["tools"]["alsoAllow"] == ["pdf", "*"]


def test_one_agents_sandbox_gains_nothing_from_the_others(harden, gateway):
    agents, _ = harden({}, {"main": {}, "guest": {"sandbox": {"mode": "all"}}})
    assert (reach(agents[None]), reach(agents["guest"])) == (("rw", None), ("none", "none"))
    assert "sandbox" not in gateway.config["tools"] and "tools" not in agents["guest"]
    assert agents["main"]["tools"]["sandbox"]["tools"]["alsoAllow"] == ["*"]
    assert list(gateway.config["browser"]["profiles"]) == ["gatelatch-main"]


def test_sessions_stay_apart_and_agents_are_parted(harden):
    agents, _ = harden({"scope": "session"}, {"main": {}, "a": {"sandbox": {"scope": "shared"}}})
    scopes = [agents[name].get("sandbox", {}).get("scope") for name in (None, "main", "a")]
    assert scopes == ["session", None, "agent"]


def test_a_guard_that_the_jail_cannot_take_is_named(harden):
    docker = {"network": "filtered", "seccompProfile": "/p.json", "setupCommand": "true"}
    _, lost = harden({}, {"a": {"sandbox": {"mode": "all", "docker": docker}},
                          "b": {"sandbox": {"mode": "all", "backend": "ssh"}},
                          "c": {"tools": {"exec": {"host": "node"}}}})
    assert {"docker", "ssh", "tools.exec.host", *(f"sandbox.docker.{k}" for k in docker)} <= lost


@pytest.mark.parametrize("own", [{}, {"unfurlMedia": True}], ids=["unset", "chosen"])
def test_slack_fetches_no_link_unless_the_operator_chose_that(harden, gateway, own):
    harden({}, {"main": {}}, channels={"slack": own})
    assert gateway.config["channels"]["slack"] == {"unfurlMedia": False, **own}


@pytest.fixture
def harden_as_first_release(gateway):
    def harden():
        gateway.config_path.with_suffix(".json.before-gatelatch").write_text(
            gateway.config_path.read_text())
        gateway.edit_config({
            "agents": {"defaults": {"sandbox": {"mode": "all", "backend": "gatelatch",
                                                "scope": "agent", "workspaceAccess": "rw"}}},
            "tools": {"sandbox": {"tools": {"alsoAllow": ["group:web", "message"]}}},
            "skills": {"entries": {"tea": {"apiKey": "gatelatch-placeholder-tea"}}},
            "plugins": {"entries": {"gatelatch": {"enabled": True}}}})
        gateway.config_path.with_suffix(".json.after-gatelatch").write_text(
            json.dumps(gateway.config))

    gateway.edit_config({"skills": {"entries": {"tea": {"apiKey": "hush-1"}}}})
    return harden


@pytest.mark.parametrize("sandbox", [{}, {"mode": "all", "scope": "session"}], ids=["none", "own"])
def test_the_first_releases_hardening_is_done_anew(stopped, gateway, harden_as_first_release,
                                                   sandbox):
    gateway.edit_config({"agents": {"defaults": {"sandbox": sandbox}}})
    later = {"ui": {"seamColor": "#123456"}}
    original = gateway.config
    stopped.cli("harden", "--yes")
    wanted = gateway.config | later
    wanted["skills"]["entries"]["tea"]["apiKey"] = "gatelatch-placeholder-tea"
    stopped.cli("harden", "--undo", "--yes")

    harden_as_first_release()
    gateway.edit_config(later)
    stopped.cli("harden", "--yes")
    assert gateway.config == wanted
    assert ("browser" in wanted, "sandbox" in wanted["tools"]) == (not sandbox, not sandbox)
    stopped.cli("harden", "--undo", "--yes")
    assert gateway.config == original | later


@pytest.mark.parametrize("first", [True, False], ids=["first-release", "this-release"])
def test_tools_that_the_operator_took_away_stay_away(stopped, gateway, harden_as_first_release,
                                                     first):
    harden_as_first_release() if first else stopped.cli("harden", "--yes")
    chosen = {"tools": {"alsoAllow": ["message"]}}
    for _ in range(2):
        gateway.edit_config({"tools": {"sandbox": chosen, "elevated": {"enabled": True}}})
        stopped.cli("harden", "--yes")
        assert gateway.config["tools"]["sandbox"] == chosen


def test_a_redo_that_could_not_write_is_tried_again(stopped, gateway, harden_as_first_release):
    harden_as_first_release()
    # A file that is a mount point cannot be replaced.
    failed = run("unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c",
                 'mount --bind "$0" "$0" && exec "$@"', gateway.config_path, stopped.program,
                 "harden", "--yes", env=stopped.env, status=1)
    assert "busy" in failed.stderr
    stopped.cli("harden", "--yes")
    assert gateway.config["tools"]["sandbox"]["tools"]["alsoAllow"] == ["*"]


def test_a_redo_that_was_put_back_is_tried_again(stopped, gateway, harden_as_first_release):
    harden_as_first_release()
    once_hardened(gateway, valid=False, appliedConfigHash="old", issues=[])
    assert "put back" in stopped.cli("harden", "--yes", status=1).stderr
    gateway.stop()
    stopped.cli("harden", "--yes")
    assert gateway.config["tools"]["sandbox"]["tools"]["alsoAllow"] == ["*"]
