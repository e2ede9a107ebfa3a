"""Minting, ending and limiting tokens, through the CLI and on open connections."""

import json
import shutil
import signal
import sys

import jwt
import pytest

from support import Refused, wait_for

SOUL = {"agentId": "main", "name": "SOUL.md", "content": "changed"}
CHAT = {"sessionKey": "agent:main:main", "message": "hello", "idempotencyKey": "run-1"}
SHOW_AND_WAIT = 'echo "$OPENCLAW_GATEWAY_TOKEN"; read line'


def login_refusal(daemon, token):
    with pytest.raises(Refused) as refusal:
        daemon.connect(token=token)
    return refusal.value


def inspect(daemon, token):
    return daemon.rpc("token.inspect", {"token": token})["result"]


def test_mint_prints_the_token_alone_and_an_independent_library_verifies_it(daemon):
    printed = daemon.cli("token", "mint", "--subject", "deploy", "--scope", "status:read").stdout
    key, = daemon.cli("token", "keys").json["keys"]
    claims = jwt.decode(printed.removesuffix("\n"), jwt.PyJWK(key).key, ["ES256"],
                        audience="openclaw", issuer="gatelatch")
    assert (claims["sub"], claims["scope"]) == ("deploy", "status:read")
    assert claims["exp"] - claims["iat"] == 15 * 60
    record, = daemon.records(kind="token", event="minted")
    assert (record["token"], record["scopes"]) == (claims["jti"], ["status:read"])
    assert printed.strip().encode() not in (daemon.home / "store/data.mdb").read_bytes()


def test_a_wrong_order_is_refused_with_its_cure(daemon):
    for flags, cure in [
        ("--role viewer", "--subject"),
        ("--subject a", "--role or --scope"),
        ("--subject a --role veiwer", "viewer"),
        ("--subject a --scope persona:raed", "persona:read"),
        ("--subject a --role viewer --ttl 25h", "24h"),
        ("--subject a --role viewer --ttl 15", "15m"),
        ("--subject a --role viewer --uses 0", "from 1"),
        ("--subject a --role viewer --life 2d", "--ttl"),
        ("--subject a --role viewer --refresh --life 31d", "30d"),
        ("--subject =a --role viewer", "letter or digit first"),
    ]:
        assert cure in daemon.cli("token", "mint", *flags.split(), status=2).stderr
    misspelt = daemon.rpc("token.mint", {"subject": "a", "roles": ["viewer"], "use": 1})
    assert misspelt["error"]["reason"] == "usage"
    assert daemon.cli("token", "list", "--all", "--json").stdout == ""


def test_only_a_token_that_starts_turns_warns_and_only_until_hardened(daemon):
    def warning(role):
        return daemon.cli("token", "mint", "--subject", "a", "--role", role).stderr

    assert "gatelatch harden" in warning("chat")
    assert warning("viewer") == ""
    (daemon.home / "hardened").touch()
    assert warning("chat") == ""


def test_list_and_inspect_follow_a_tokens_life(daemon):
    token = daemon.mint("viewer", subject="deploy")
    assert token.id in daemon.cli("token", "list").stdout
    assert daemon.cli("token", "inspect", "-", "--json", input=f"\ufeff{token}\r\n").json["valid"]
    daemon.cli("token", "revoke", token.id)
    assert "was revoked" in daemon.cli("token", "inspect", token, status=1).stdout
    assert daemon.cli("token", "list", "--json").lines == []
    assert [t["state"] for t in daemon.cli("token", "list", "--all", "--json").lines] == ["revoked"]
    assert "not a JWT" in daemon.cli("token", "inspect", "a.b", status=1).stderr
    assert "token list" in daemon.cli("token", "revoke", "nosuchid", status=1).stderr
    assert "--subject" in daemon.cli("token", "revoke", status=2).stderr


def test_expiry_closes_an_open_socket(daemon):
    token = daemon.rpc("token.mint", {"subject": "a", "roles": ["viewer"], "ttl": "3s"})["result"]
    assert "expired" in daemon.connect(token=token["token"]).wait_closed().reason
    assert login_refusal(daemon, token["token"]).reason == "token_expired"


def test_revoking_a_parent_closes_its_childs_socket_and_outlasts_a_crash(daemon):
    parent = daemon.mint("chat")
    child = daemon.cli("token", "derive", parent, "--role", "viewer").stdout.strip()
    client = daemon.connect(token=child)
    assert client.refused("chat.send", CHAT).reason == "missing_scope"
    assert "chat:send" in daemon.cli("token", "derive", child, "--role", "chat", status=1).stderr
    assert daemon.cli("token", "revoke", parent.id, "--json").json == {"revoked": 2}
    assert "revoked" in client.wait_closed().reason
    daemon.kill()
    daemon.start(wait="readyz")
    assert login_refusal(daemon, child).reason == "token_revoked"


def test_revoking_a_subject_cancels_its_requests_and_spares_others(daemon):
    first, second = (daemon.connect("operator", subject="leaked") for _ in range(2))
    other = daemon.connect("viewer", subject="other")
    first.send("agents.files.set", SOUL)
    daemon.wait_approval()
    daemon.cli("token", "revoke", "--subject", "leaked")
    assert "revoked" in second.wait_closed().reason
    daemon.wait_approval("cancelled")
    assert other.call("health")


def test_a_restored_backup_brings_no_token_back(daemon, tmp_path):
    token = daemon.mint("viewer")
    daemon.cli("audit", "backup", tmp_path / "backup")
    daemon.stop()
    shutil.rmtree(daemon.home)
    (tmp_path / "backup").rename(daemon.home)
    assert login_refusal(daemon.start(wait="readyz"), token).reason == "token_revoked"
    token = daemon.mint("viewer")
    assert daemon.restart(wait="readyz").connect(token=token).call("health")


def test_uses_are_shared_by_connections_and_outlast_a_restart(daemon, gateway):
    token = daemon.cli("token", "mint", "--subject", "a", "--role", "viewer", "--uses", "3",
                       "--json").json["token"]
    assert daemon.connect(token=token).refused("chat.send", CHAT).reason == "missing_scope"
    daemon.connect(token=token).call("cron.status")
    daemon.restart(wait="readyz")
    client = daemon.connect(token=token)
    client.call("cron.status")
    client.call("cron.status")
    assert client.refused("cron.status").reason == "token_spent"
    assert login_refusal(daemon, token).reason == "token_spent"
    assert len(gateway.received("cron.status")) == 3


def test_lockdown_refuses_changes_until_lifted_even_across_a_crash(daemon, gateway):
    token = daemon.mint("operator")
    client = daemon.connect(token=token)
    assert daemon.cli("lockdown", "--json").json["lockdown"]
    assert "lockdown" in client.refused("chat.send", CHAT).message
    daemon.kill()
    client = daemon.start(wait="readyz").connect(token=token)
    assert "lockdown" in client.refused("agents.files.set", SOUL).message
    assert client.call("health")
    assert "Locked down" in daemon.cli("lockdown", "--status").stdout
    assert not gateway.received("chat.send")
    assert "allowed again" in daemon.cli("lockdown", "--lift").stdout
    assert client.call("chat.send", CHAT)
    assert [r["event"] for r in daemon.records(kind="lockdown")] == ["started", "lifted"]


def test_rotation_keeps_old_tokens_and_publishes_both_keys(daemon):
    def published():
        jwks = json.loads(daemon.http("/gatelatch/jwks.json").text)
        return {key["kid"]: key for key in jwks["keys"]}

    old = daemon.mint("viewer")
    daemon.cli("token", "rotate-key")
    new = daemon.mint("viewer")
    daemon.restart(wait="readyz")
    keys = published()
    assert list(keys) == [new.key, old.key] and not any("d" in key for key in keys.values())
    for token in (old, new):
        key = jwt.PyJWK(keys[jwt.get_unverified_header(token)["kid"]]).key
        assert jwt.decode(token, key, ["ES256"], audience="openclaw")["jti"] == token.id
        assert daemon.connect(token=token).call("health")
    daemon.cli("token", "revoke", old.id)
    assert list(published()) == [new.key]


def test_exec_lends_a_token_and_passes_the_status_on(daemon):
    script = "import json, os, sys; print(json.dumps(dict(os.environ))); sys.exit(7)"
    before = {"OPENCLAW_GATEWAY_PASSWORD": "real", "OPENCLAW_GATEWAY_TOKEN": "real"}
    env = daemon.cli("exec", "--role", "viewer", "--", sys.executable, "-c", script, status=7,
                     env=before).json
    assert env["OPENCLAW_GATEWAY_URL"] == daemon.url and "real" not in env.values()
    assert login_refusal(daemon, env["OPENCLAW_GATEWAY_TOKEN"]).reason == "token_expired"
    daemon.cli("exec", "--role", "viewer", "--", "sh", "-c", "kill $$", status=143)
    assert "nosuch" in daemon.cli("exec", "--role", "viewer", "--", "nosuch", status=127).stderr
    assert daemon.cli("token", "list", "--json").lines == []


def test_a_request_outlives_the_exec_that_made_it(daemon, gateway):
    with daemon.spawn("exec", "--role", "operator", "--", "sh", "-c", SHOW_AND_WAIT) as command:
        client = daemon.connect(token=command.stdout.readline().strip())
        client.send("agents.files.set", SOUL)
        request = daemon.wait_approval()
        command.terminate()
        assert command.wait() == 128 + signal.SIGTERM
    assert "expired" in client.wait_closed().reason
    daemon.cli("approvals", "approve", request["id"], "--yes")
    assert (gateway.workspace / "SOUL.md").read_text() == "changed"


def test_execs_token_outlasts_a_restart_of_the_daemon_but_not_sigkill(daemon):
    with daemon.spawn("exec", "--role", "viewer", "--", "sh", "-c", SHOW_AND_WAIT) as command:
        token = command.stdout.readline().strip()
        daemon.restart(wait="readyz")
        wait_for(lambda: inspect(daemon, token).get("attended"), "exec to come back")
        assert daemon.connect(token=token).call("health")
        command.kill()
        wait_for(lambda: inspect(daemon, token)["state"] == "expired", "the token to expire")


def test_rates_bind_each_subject_and_effect_apart(stopped, gateway):
    stopped.edit_policy({"rates": {"each": {"cron-read": "2/h"},
                                   "subjects": {"slow": {"calls": "3 / 1 hour"},
                                                "free": {"cron-read": "unlimited"}}}})
    daemon = stopped.start(wait="readyz")
    slow, free = (daemon.connect("viewer", subject=name) for name in ("slow", "free"))
    for _ in range(2):
        slow.call("cron.status")
    refusal = daemon.connect("viewer", subject="slow").refused("cron.status")
    assert refusal.reason == "rate_limited" and "cron-read, 2 in 1h" in refusal.message
    assert refusal.error["retryable"] and refusal.error["retryAfterMs"] > 60_000
    assert slow.call("health")
    assert "calls, 3 in 1h" in slow.refused("health").message
    for _ in range(5):
        free.call("cron.status")
    assert len(gateway.received("cron.status")) == 7
    assert daemon.wait_record(kind="call", method="cron.status", reason="rate_limited",
                              decision="deny")["subject"] == "slow"


def test_the_default_rates_let_a_reader_run_and_bound_changes(daemon):
    client = daemon.connect("operator")
    assert all(client.answer(id)["ok"] for id in [client.send("health") for _ in range(500)])
    answers = [client.answer(id) for id in
               [client.send("sessions.reset", {"key": "agent:main:main"}) for _ in range(200)]]
    assert any("rate limit" in answer.get("error", {}).get("message", "") for answer in answers)


@pytest.mark.parametrize("method", ["chat.history", "chat.send", "no.such.method"])
def test_a_subject_cannot_fill_the_log(stopped, gateway, method):
    stopped.edit_policy({"rates": {"each": {"logMb": "1/h"}}})
    daemon = stopped.start(wait="readyz")
    loud = daemon.connect("chat", subject="loud")
    params = {"sessionKey": "agent:main:main", "message": "m", "idempotencyKey": "k",
              "thinking": "x" * 20_000}
    gateway.on(method, {})
    answers = [loud.answer(loud.send(method, params)) for _ in range(300)]
    assert "logMb, 1 in 1h" in answers[-1]["error"]["message"]
    assert answers[-1]["error"]["retryAfterMs"] > 60_000
    assert login_refusal(daemon, loud.token).reason == "rate_limited"
    assert daemon.http("/v1/models", token=loud.token).status == 429
    assert daemon.connect("viewer", subject="quiet").call("health")

    daemon.stop()
    recorded = daemon.records(kind="call", subject="loud")
    assert len(recorded) in range(50, 54)
    assert len(gateway.received(method)) == sum(r["decision"] == "allow" for r in recorded)
    listed = daemon.records(kind="refusal", subject="loud")
    counted = sum(flood["count"] for flood in daemon.records(kind="flood"))
    # Beside the refused calls: the login, the HTTP request and the alarm.
    assert counted > 100 and len(recorded) + len(listed) + counted == 300 + 3
    assert daemon.log.count("loud is over its rate limit") == 1


def test_a_subject_cannot_fill_the_store_through_the_history(stopped, gateway):
    stopped.edit_config({"history": {"enabled": True}})
    stopped.edit_policy({"rates": {"each": {"logMb": "1/h"}}})
    client = stopped.start(wait="readyz").connect("operator")
    file = {"agentId": "main", "name": "MEMORY.md"}
    for letter in "ab":
        client.call("agents.files.set", {**file, "content": letter * 600_000})
    assert client.refused("agents.files.set", {**file, "content": "c"}).reason == "rate_limited"


def test_failed_logins_are_limited_and_never_lock_out_a_valid_token(stopped):
    stopped.edit_policy({"rates": {"failedLogins": "2/h"}})
    daemon = stopped.start(wait="readyz")
    assert [login_refusal(daemon, "wrong").reason for _ in range(3)] == [
        "token_invalid", "token_invalid", "rate_limited"]
    answer = daemon.http("/v1/models", token="wrong")
    assert answer.status == 429 and int(answer.getheader("Retry-After")) > 60
    assert daemon.connect("viewer").call("health")


def test_a_wrong_rate_or_workload_is_refused_with_its_line(stopped):
    for section, cure in [
        ("rates: {each: {persnoa: 3/min}}", "persona"),
        ("rates: {each: {persona: 3}}", "30/min"),
        ("rates: {failedLogins: 0/min}", "a count from 1"),
        ("workloads: {ci: {roles: [veiwer]}}", "viewer"),
        ("workloads: {ci: {subject: deploy}}", "roles"),
        ("workloads: {ci: {roles: viewer, maxTtl: 2d}}", "24h"),
    ]:
        stopped.policy_path.write_text(f"version: 1\n{section}\n")
        message = stopped.cli("serve", status=2).stderr
        assert "policy.yaml:2" in message and cure in message
