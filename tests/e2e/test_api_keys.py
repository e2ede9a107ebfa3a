"""API keys: long-lived, and good for the /v1 routes alone."""

from datetime import datetime, timedelta

import pytest

from support import Refused, wait_for

MINT = "token", "mint", "--subject", "webui", "--api-key"


def mint(daemon, *flags, role="api"):
    daemon.gateway.http_routes["/v1/models"] = lambda handler: handler.reply(200, {"data": []})
    return daemon.cli(*MINT, "--json", "--role", role, *flags).json


def models(daemon, key):
    return daemon.http("/v1/models", token=key["token"])


def test_a_key_lasts_90_days_over_restarts_until_it_is_revoked(daemon):
    key = mint(daemon)
    life = datetime.fromisoformat(key["expiresAt"]) - datetime.fromisoformat(key["issuedAt"])
    assert (key["type"], life) == ("api-key", timedelta(days=90))
    daemon.restart(wait="readyz")
    assert models(daemon, key).status == 200
    assert daemon.http("/v1/models", token=key["token"][:-1]).status == 401
    assert key["token"].split(".")[1].encode() not in (daemon.home / "store/data.mdb").read_bytes()
    daemon.cli("token", "revoke", key["id"])
    refused = models(daemon, key)
    assert refused.status == 401 and "--api-key" in refused.text


def test_a_key_opens_nothing_else_whatever_its_role(daemon, gateway):
    key = mint(daemon, role="operator")
    text, only = key["token"], "opens only the routes under /v1/"
    with pytest.raises(Refused, match=only):
        daemon.connect(token=text)
    assert only in daemon.http("/control-ui-config.json", token=text).text
    assert only in daemon.http("/tools/invoke", "POST", {"tool": "web_search"}, token=text).text
    assert daemon.http("/v1/../control-ui-config.json", token=text).status == 400
    assert only in daemon.cli("token", "derive", text, status=1).stderr
    exchanged = daemon.http("/gatelatch/token", "POST", (
        "grant_type=urn:ietf:params:oauth:grant-type:token-exchange&subject_token_type="
        f"urn:ietf:params:oauth:token-type:access_token&subject_token={text}"),
        {"Content-Type": "application/x-www-form-urlencoded"})
    assert exchanged.status == 400 and only in exchanged.text
    assert only in daemon.cli("policy", "explain", "--token", text, "health", status=1).stderr
    assert only in str(daemon.rpc("jail.launch", {"jail": "j", "token": text}, "agent.sock"))
    daemon.cli("policy", "explain", "--token", text, "GET /v1/models")
    assert not gateway.http_requests
    daemon.wait_record(kind="refusal", token=key["id"])


def test_a_key_loses_what_its_role_loses(daemon):
    key = mint(daemon)
    for scopes in ["chat:send"], ["status:read"]:
        daemon.edit_policy({"roles": {"api": scopes}})
        daemon.cli("policy", "reload")
        assert "sessions:read" in models(daemon, key).text


def test_a_wrong_order_for_a_key_names_its_cure(daemon):
    for flags, cure in [(["--life", "91d"], "90d"), (["--ttl", "1h"], "use --life"),
                        (["--refresh"], "choose one")]:
        assert cure in daemon.cli(*MINT, "--role", "api", *flags, status=2).stderr
    assert "--role api" in daemon.cli(*MINT, "--role", "viewer").stderr


def test_the_end_of_a_key_is_announced_once(daemon):
    mint(daemon)
    weekly = mint(daemon, "--life", "6d")
    warning, = daemon.cli("token", "list").stderr.splitlines()
    assert weekly["id"] in warning

    # A daemon that is starved for the whole second half of a life has nothing left to warn of.
    def announced():
        key = mint(daemon, "--life", "3s")
        wait_for(lambda: models(daemon, key).status == 401, "the key to end")
        return f"The API key {key['id']} of webui ends at" in daemon.log and key

    key = wait_for(announced, "a warning")
    daemon.wait_record(event="expiring", token=key["id"])
    assert [record["token"] for record in daemon.records(event="expiring")] == [key["id"]]
