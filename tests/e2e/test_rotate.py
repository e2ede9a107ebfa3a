"""`gatelatch upstream rotate`, also when it is interrupted."""

import pytest

from support import wait_for


@pytest.mark.parametrize("discover", [False, True], ids=["token-file", "openclaw-config"])
def test_the_old_token_dies_and_the_daemon_follows(make_daemon, gateway, discover):
    daemon = make_daemon(gateway).init(discover).start(wait="readyz")
    old = gateway.token
    daemon.cli("upstream", "rotate", status=2)
    assert gateway.token == old

    said = daemon.cli("upstream", "rotate", "--yes").output
    assert gateway.token != old and len(gateway.token) == 64
    assert discover or daemon.token_path.read_text() == gateway.token + "\n"
    assert not (daemon.home / "keys/upstream.next").exists()
    assert daemon.restart(wait="readyz").connect("viewer").call("health")["ok"]
    assert daemon.wait_record(event="rotated")["user"]
    assert gateway.token not in said + daemon.log + daemon.cli("audit", "export").stdout


@pytest.mark.parametrize("applied", [False, True])
def test_a_daemon_killed_halfway_is_not_locked_out(daemon, gateway, applied):
    old = gateway.token
    gateway.hang("config.patch")
    with daemon.spawn("upstream", "rotate", "--yes"):
        request = gateway.wait_request("config.patch")
        daemon.kill()
    if applied:
        request.run()
    gateway.on("config.patch", None)

    daemon.start(wait="readyz")
    assert (gateway.token != old) == applied
    assert daemon.token_path.read_text().strip() == gateway.token
    daemon.cli("upstream", "rotate", "--yes")
    assert daemon.token_path.read_text().strip() == gateway.token != old


def test_a_token_file_cut_short_by_a_crash_is_completed(stopped, gateway):
    (stopped.home / "keys/upstream.next").write_text(gateway.token)
    stopped.token_path.write_text("")
    stopped.start(wait="readyz")
    assert stopped.token_path.read_text() == gateway.token + "\n"


def test_a_refusal_changes_nothing(daemon, gateway):
    gateway.fail("config.patch", "the config is read-only")
    assert "read-only" in daemon.cli("upstream", "rotate", "--yes", status=1).stderr
    assert daemon.token_path.read_text().strip() == gateway.token


def test_a_file_with_more_in_it_is_not_overwritten(stopped, gateway):
    stopped.token_path.write_text(f"OTHER=1\nOPENCLAW_GATEWAY_TOKEN={gateway.token}\n")
    stopped.start(wait="readyz")
    assert "holds more" in stopped.cli("upstream", "rotate", "--yes", status=1).stderr
    assert not gateway.changes


def test_a_token_from_the_environment_is_left_to_its_owner(stopped, gateway):
    stopped.edit_config({"upstream": {"tokenFile": None, "tokenEnv": "SECRET"}})
    stopped.env["SECRET"] = gateway.token
    stopped.start(wait="readyz")
    assert "environment" in stopped.cli("upstream", "rotate", "--yes", status=1).stderr
    assert not gateway.changes


def test_a_token_changed_by_hand_is_picked_up(make_daemon, gateway):
    daemon = make_daemon(gateway).init(discover=True).start(wait="readyz")
    gateway.edit_config({"gateway": {"auth": {"token": "changed-by-hand"}}})
    gateway.drop(4001, "gateway auth changed")
    wait_for(lambda: gateway.clients)
    daemon.wait_ready()
    assert daemon.connect("viewer").call("health")["ok"]
