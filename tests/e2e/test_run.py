"""scripts/run, from an empty home folder. real/test_first_run.py has its real throwaway gateway."""

import re
import subprocess
from types import SimpleNamespace

import pytest

from support import Client, StandIn, run, wait_for
from support.system import answers, listens
from support.terminal import Terminal


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_config(user, port, auth):
    (user.home / ".openclaw").mkdir()
    (user.home / ".openclaw/openclaw.json").write_text(
        f"// mine\n{{gateway: {{port: {port}, auth: {auth},}}}}\n")


def assert_fronts_a_gateway(user):
    wait_for(lambda: answers(f"http://127.0.0.1:{user.port}/gatelatch/readyz"))
    token = user.type("gatelatch token mint --subject me --role viewer").stdout.strip()
    with Client(f"ws://127.0.0.1:{user.port}", token) as client:
        assert client.call("health")["ok"]


@pytest.mark.parametrize("mode, auth, env", [
    ("token", "{token: 'the-secret-word'}", {}),
    ("token", "{mode: 'token'}", {"OPENCLAW_GATEWAY_TOKEN": "the-secret-word"}),
    ("password", "{mode: 'password', password: 'the-secret-word'}", {}),
])
def test_it_fronts_the_users_gateway_and_changes_none_of_its_files(
        newcomer, tmp_path, request, mode, auth, env):
    gateway = StandIn(tmp_path / "gateway",
                      {"gateway": {"auth": {"mode": mode, mode: "the-secret-word"}}}).start()
    request.addfinalizer(gateway.stop)
    write_config(newcomer, gateway.port, auth)
    before = snapshot(newcomer.home / ".openclaw")
    newcomer.env.update(env)

    newcomer.start()
    assert_fronts_a_gateway(newcomer)
    assert gateway.received("health") and not gateway.changes
    assert len(newcomer.steps) == 3
    assert "throwaway" not in newcomer.output and "the-secret-word" not in newcomer.output
    assert newcomer.stop() == 0
    assert not listens(newcomer.port)
    assert snapshot(newcomer.home / ".openclaw") == before


@pytest.mark.parametrize("answer", "yn")
def test_on_a_terminal_it_offers_to_harden_the_users_gateway(newcomer, gateway, answer):
    env = {**newcomer.env, **gateway.locator}
    starter = SimpleNamespace(spawn=lambda **ends: subprocess.Popen(newcomer.argv, env=env, **ends))
    with Terminal(starter) as terminal:
        try:
            assert "sandbox" in terminal.expect("Make this change?")
            terminal.type(answer + "\n")
            said = terminal.expect("audit query")
        finally:
            terminal.process.terminate()
            terminal.process.wait()
    hardened = "gatelatch" in gateway.config.get("plugins", {}).get("entries", {})
    assert hardened == (answer == "y") and ("turns are refused" in said) != hardened


def test_a_gateway_whose_token_is_missing_is_not_swapped_for_a_throwaway(newcomer, gateway):
    write_config(newcomer, gateway.port, "{mode: 'token'}")
    result = run(*newcomer.argv, env=newcomer.env, status=1)
    assert "openclaw.json" in result.stderr and "starting" not in result.stderr
    assert [path.name for path in newcomer.home.iterdir()] == [".openclaw"]


def test_without_node_its_steps_work_on_the_stand_in_also_a_second_time(newcomer, tmp_path):
    for program in "node", "micromamba":
        (tmp_path / program).symlink_to("/bin/false")
    newcomer.env["PATH"] = f"{tmp_path}:{newcomer.env['PATH']}"

    newcomer.start()
    assert "STAND-IN" in newcomer.output
    assert "not-hardened" not in newcomer.findings()
    assert "applied" in newcomer.follow_the_steps()
    upstream = int(re.search(r"ready at ws://127.0.0.1:(\d+)", newcomer.output)[1])
    assert newcomer.stop() == 0
    assert not listens(upstream)
    assert not (newcomer.home / ".openclaw").exists()

    newcomer.start()
    assert_fronts_a_gateway(newcomer)
    assert "applied" in newcomer.type("gatelatch audit query").stdout
