"""`gatelatch init`: finding the gateway, and making the state folder."""

import pytest
import yaml


@pytest.fixture
def fresh(gateway, make_daemon):
    return make_daemon(gateway)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and "lock" not in path.name}


def test_it_finds_the_gateway_and_touches_none_of_its_files(fresh, gateway):
    before = snapshot(gateway.folder)
    report = fresh.cli("init", "--json").json
    assert (report["found"], report["upstream"], report["auth"]) == (True, gateway.url, "token")
    assert snapshot(gateway.folder) == before
    assert not any(gateway.token.encode() in data for data in snapshot(fresh.home).values())
    assert not [path for path in (fresh.home, *fresh.home.rglob("*"))
                if path.stat().st_mode & 0o077]


def test_a_second_run_keeps_keys_and_edits(stopped):
    with stopped.policy_path.open("a") as policy, stopped.config_path.open("a") as config:
        policy.write("# mine\n")
        config.write("# mine\n")
    before = snapshot(stopped.home)
    stopped.init()
    assert stopped.cli("init", "--json").json["created"] is False
    assert snapshot(stopped.home) == before


def test_a_flag_that_contradicts_the_file_is_not_ignored(stopped):
    old = stopped.config_path.read_text()
    assert "--force" in stopped.cli("init", "--listen", "127.0.0.1:0", status=2).stderr
    stopped.cli("init", "--listen", "127.0.0.1:0", "--force")
    assert yaml.safe_load(stopped.config_path.read_text())["listen"]["address"] == "127.0.0.1:0"
    assert (stopped.home / "gatelatch.yaml.old").read_text() == old


@pytest.mark.parametrize("flags, message", [
    (["--listen", "0.0.0.0:1"], "beyond loopback"),
    (["--approver", "no-such-user"], "no user"),
    (["--upstream-token-file", "/no/such/file"], "/no/such/file"),
    (["--openclaw-config", "/no/such/file"], "/no/such/file"),
])
def test_a_wrong_flag_writes_nothing(fresh, flags, message):
    assert message in fresh.cli("init", *flags, status=2).stderr
    assert not fresh.home.exists()


@pytest.mark.parametrize("setting", [{"port": "23456"}, {"tls": {"enabled": True}}])
def test_a_gateway_that_it_would_miss_is_not_guessed_at(fresh, gateway, setting):
    gateway.edit_config({"gateway": setting})
    assert f"gateway.{next(iter(setting))}" in fresh.cli("init", status=2).stderr


def test_an_emptied_config_is_not_read_as_the_defaults(stopped):
    stopped.config_path.write_text("\n")
    assert "is empty" in stopped.cli("serve", status=2).stderr


def test_it_says_when_there_is_no_gateway(fresh, gateway):
    gateway.config_path.unlink()
    report = fresh.cli("init", "--dry-run", "--json").json
    assert not report["found"] and str(gateway.config_path) in report["problem"]
    assert not fresh.home.exists()


def test_a_token_from_the_environment_outlives_that_shell(fresh, gateway):
    config = gateway.config
    gateway.edit_config({"gateway": {"auth": {"token": None}}})
    fresh.env["OPENCLAW_GATEWAY_TOKEN"] = config["gateway"]["auth"]["token"]
    fresh.init(discover=True)
    del fresh.env["OPENCLAW_GATEWAY_TOKEN"]
    gateway.write_config(config)
    fresh.start(wait="readyz")


def test_a_token_from_a_pipe_is_kept(fresh, gateway):
    report = fresh.cli("init", "--json", "--upstream-token-file", "/dev/stdin",
                       input=gateway.token + "\n").json
    assert open(report["secretSource"]).read() == gateway.token


def test_a_gateway_with_a_password_is_fronted(fresh, gateway):
    gateway.edit_config({"gateway": {"auth": {"mode": "password", "password": "pass: word#1"}}})
    fresh.init(discover=True).start(wait="readyz")


def test_an_odd_path_stays_a_path(fresh, gateway, tmp_path):
    odd = tmp_path / 'a: b #c @d "é".json'
    odd.write_bytes(gateway.config_path.read_bytes())
    assert fresh.cli("init", "--json", "--openclaw-config", odd).json["openclawConfig"] == str(odd)
