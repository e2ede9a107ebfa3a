"""The guards that an operator set in OpenClaw still hold in the jail."""

import contextlib
import uuid

import pytest

from support import tool
from support.agent import request_in, shell


@contextlib.contextmanager
def configured(agent, path, **settings):
    """Sets these members of the object at a dotted path, and then puts back what was there."""
    def patch(members):
        for key in reversed(path.split(".")):
            members = {key: members}
        agent.configure(members, replacePaths=[f"{path}.{name}" for name in settings])

    before = agent.gateway.config
    for key in path.split("."):
        before = before.get(key, {})
    patch(settings)
    try:
        yield
    finally:
        patch({name: before.get(name) for name in settings})


@pytest.fixture
def approvals(agent):
    """Sets the agent's part of OpenClaw's exec approvals."""
    def write(**own):
        base = agent.gateway.call("exec.approvals.get")["hash"]
        agent.gateway.call("exec.approvals.set", {
            "file": {"version": 1, "agents": {"main": own}}, "baseHash": base})
    yield write
    write()


@pytest.fixture
def fates(agent):
    """What becomes of each command. Whatever is held is then denied, and so is its repeat."""
    def run(*commands, **params):
        turn = agent.stranger(*(shell(c) if isinstance(c, str) else c for c in commands), **params)
        words = []
        for result in turn.results:
            if "gatelatch: pending" in result:
                agent.daemon.cli("approvals", "deny", request_in(result))
                words.append("held")
            else:
                words.append("denied" if "gatelatch: denied" in result else result)
        return words
    return run


def test_ask_always_holds_a_command_until_a_person_approves(agent):
    with configured(agent, "tools.exec", security="allowlist", ask="always"):
        request = request_in(agent.stranger(shell("id -un")).results[0])
        assert "id -un" in agent.show(request)
        agent.approve(request)
        assert agent.stranger(shell("id -un")).results == ["jail"]
    agent.daemon.wait_record(rule="openclaw.exec", decision="hold")


def test_only_what_the_allowlist_names_runs(agent, approvals, fates):
    approvals(security="allowlist", allowlist=[{"pattern": "/usr/bin/id"}])
    assert fates("id -un", "id '-un' | head -c 2") == ["jail", "ja"]
    others = ["whoami", "id; whoami", "id $(whoami)", "id *", "bash -c id", "id | head /etc/passwd",
              "/tmp/../usr/bin/id", shell("id", env={"BASH_ENV": "/tmp/x"})]
    assert fates(*others) == ["denied"] * len(others)

    approvals(security="allowlist", ask="on-miss", allowlist=[{"pattern": "/usr/bin/id"}])
    assert fates("id -un", "whoami") == ["jail", "held"]
    approvals(security="deny")
    assert fates("id -un") == ["denied"]


def test_an_agents_own_exec_policy_counts(agent, fates):
    with configured(agent, "agents.entries.main.tools", exec={"mode": "ask"}):
        assert fates("uname") == ["held"]
    with configured(agent, "agents.entries.main.tools", exec={"strictInlineEval": True}):
        assert fates("whoami", "true; python3 -c 'print(1)'") == ["jail", "held"]


def test_a_guarded_session_asks(agent, fates):
    session = f"agent:main:{uuid.uuid4()}"
    assert fates("whoami", session=session) == ["jail"]
    agent.gateway.call("sessions.patch", {"key": session, "permissionMode": "guarded"})
    assert fates("hostname", session=session) == ["held"]


def test_a_denied_tool_stays_denied(agent):
    with configured(agent, "agents.entries.main.tools", deny=["write"]):
        turn = agent.stranger(tool("write", path="denied.txt", content="x"))
    assert "write" not in turn.tools and not (agent.workspace / "denied.txt").exists()


def test_a_workspace_that_was_hidden_stays_hidden(agent):
    agent.put({"hidden.txt": "private"})
    with configured(agent, "agents.defaults.sandbox", workspaceAccess="none"):
        turn = agent.stranger(shell("cat hidden.txt"), tool("read", path="hidden.txt"))
    assert "No such file" in turn.results[0] and "private" not in turn.results[1]


def test_a_sessions_jail_is_its_own_with_the_containers_limits(agent):
    first, second = (f"agent:main:{uuid.uuid4()}" for _ in range(2))
    look = shell("cat /tmp/mine; echo ${HTTPS_PROXY:-offline}")
    with configured(agent, "agents.defaults.sandbox", scope="session",
                    docker={"network": "none", "memory": "300m", "pidsLimit": 77}):
        turn = agent.stranger(shell("echo private >/tmp/mine"), look, session=first)
        assert turn.results[1].split() == ["private", "offline"]
        assert "No such file" in agent.stranger(look, session=second).results[0]
    limits = agent.daemon.wait_record(kind="jail", event="launch", session=first)["limits"]
    assert (limits["memoryMb"]["value"], limits["processes"]["value"]) == (300, 77)
