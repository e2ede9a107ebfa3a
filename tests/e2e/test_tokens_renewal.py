"""Tokens without a person at hand: OAuth's grants, enrolled devices and mapped Unix users."""

import json
import os
import resource
import shutil
from urllib.parse import urlencode

import pytest

from support import BIN, Daemon, Refused, need, run
from support.device import Device, enrolment

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"


def post(daemon, path="/gatelatch/token", **form):
    answer = daemon.http(path, "POST", urlencode(form), FORM)
    assert answer.getheader("Cache-Control") == "no-store"
    return {"status": answer.status, **json.loads(answer.text)}


def refresh(daemon, token, **form):
    return post(daemon, grant_type="refresh_token", refresh_token=token, **form)


def exchange(daemon, token, **form):
    return post(daemon, grant_type="urn:ietf:params:oauth:grant-type:token-exchange",
                **{"subject_token": token, "subject_token_type": ACCESS_TOKEN, **form})


def refresh_token(daemon, *flags):
    return daemon.cli("token", "mint", "--subject", "far", "--role", "viewer", "--refresh",
                      *flags).stdout


def test_a_refresh_token_rotates_and_its_reuse_revokes_the_family(daemon):
    first = refresh_token(daemon)
    with pytest.raises(Refused, match="/gatelatch/token"):
        daemon.connect(token=first.strip())
    second = refresh(daemon, first)
    assert (second["token_type"], second["expires_in"]) == ("Bearer", 900)
    daemon.kill()
    third = refresh(daemon.start(wait="readyz"), second["refresh_token"])
    client = daemon.connect(token=third["access_token"])
    assert client.call("health")
    assert "traded" in daemon.cli("token", "inspect", first, status=1).stdout

    assert refresh(daemon, first)["error"] == "invalid_grant"
    assert "revoked" in client.wait_closed().reason
    assert refresh(daemon, third["refresh_token"])["error"] == "invalid_grant"
    assert daemon.wait_record(kind="token", type="refresh", event="revoked")["reason"] == "reuse"
    assert first.strip().split(".")[1] not in daemon.cli("audit", "export").stdout


def test_renewal_never_outlasts_the_life_or_widens_the_scopes(daemon):
    token = refresh_token(daemon, "--life", "5m")
    assert refresh(daemon, token, scope="chat:send")["error"] == "invalid_scope"
    narrow = refresh(daemon, token, scope="status:read")
    assert narrow["scope"] == "status:read"
    again = refresh(daemon, narrow["refresh_token"])
    assert "cron:read" in again["scope"]
    assert again["expires_in"] == again["refresh_token_expires_in"] <= 300
    assert len({t["expiresAt"] for t in daemon.cli("token", "list", "--json").lines}) == 1


def test_renewal_follows_a_role_down_and_never_up(stopped):
    def with_role(*scopes):
        stopped.edit_policy({"roles": {"far": list(scopes) or None}})
        return stopped.restart(wait="readyz")

    daemon = with_role("status:read", "persona:read")
    token = daemon.cli("token", "mint", "--subject", "a", "--role", "far", "--refresh").stdout
    phone = Device(daemon)
    phone.connect(daemon.cli("ui", "--device", "phone", "--role", "far").stdout.strip()).close()

    with_role("persona:read:main", "cron:read")
    assert refresh(daemon, token, scope="status:read")["error"] == "invalid_scope"
    renewed = refresh(daemon, token)
    assert renewed["scope"] == "persona:read:main"
    assert phone.connect().refused("health").reason == "missing_scope"
    assert refresh(with_role(), renewed["refresh_token"])["error"] == "invalid_grant"


def test_a_full_disk_yields_no_token_loses_none_and_delays_no_revocation(daemon):
    def limit_files(size):
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    token, client = refresh_token(daemon), daemon.connect("viewer")
    limit_files(0)
    assert refresh(daemon, token)["status"] == 503
    assert daemon.cli("token", "mint", "--subject", "a", "--role", "viewer", status=1).stdout == ""
    assert "in force" in daemon.cli("token", "revoke", client.token.id, status=1).stderr
    assert "revoked" in client.wait_closed().reason
    assert "in force" in daemon.cli("lockdown", status=1).stderr
    daemon.cli("lockdown", "--lift", status=1)

    limit_files(resource.RLIM_INFINITY)
    daemon.wait_ready()
    daemon.restart(wait="readyz")
    assert refresh(daemon, token)["status"] == 200
    assert "revoked" in daemon.cli("token", "inspect", client.token, status=1).stdout
    assert daemon.cli("lockdown", "--status", "--json").json["lockdown"]


def test_exchange_gives_a_narrower_shorter_token_and_never_a_wider_one(daemon):
    parent = daemon.mint(scopes=["status:read", "persona:read:main"], ttl="10m")
    child = exchange(daemon, parent, scope="persona:read:main/SOUL.md", expires_in=60, uses=5)
    assert (child["issued_token_type"], child["expires_in"]) == (ACCESS_TOKEN, 60)
    client = daemon.connect(token=child["access_token"])
    assert client.call("agents.files.get", {"agentId": "main", "name": "SOUL.md"})
    assert client.refused("health").reason == "missing_scope"
    assert daemon.cli("token", "inspect", child["access_token"], "--json").json["usesLeft"] == 4
    assert exchange(daemon, parent, expires_in=10**6)["expires_in"] <= 600
    for wider in ("persona:read", "persona:read:*", "persona:read:main2", "persona:write:main"):
        assert exchange(daemon, parent, scope=wider)["error"] == "invalid_scope"

    assert post(daemon, "/gatelatch/revoke", token=parent) == {"status": 200}
    assert "revoked" in client.wait_closed().reason
    assert exchange(daemon, parent)["reason"] == "token_revoked"
    assert post(daemon, "/gatelatch/revoke", token="unknown") == {"status": 200}


def test_a_bad_request_gets_oauths_error_and_no_token(daemon):
    token = daemon.mint("viewer")
    for answer, error in [
        (post(daemon), "invalid_request"),
        (post(daemon, grant_type="password"), "unsupported_grant_type"),
        (post(daemon, grant_type="refresh_token"), "invalid_request"),
        (refresh(daemon, token), "invalid_grant"),
        (exchange(daemon, token, subject_token_type="saml"), "invalid_request"),
        (exchange(daemon, token, actor_token=token), "invalid_request"),
        (exchange(daemon, token, audience="other"), "invalid_target"),
        (exchange(daemon, token, uses=0), "invalid_request"),
        (exchange(daemon, token, scope="status:raed"), "invalid_scope"),
    ]:
        assert (answer["status"], answer["error"]) == (400, error), answer
    for body, cause in [("scope=a&scope=b", "repeats"), ("a=%0", "escape"), ("a=%00", "NUL"),
                        ("a=%ff", "UTF-8")]:
        assert cause in daemon.http("/gatelatch/token", "POST", body, FORM).text
    assert "POST a form" in daemon.http("/gatelatch/token", "POST", {"grant_type": "x"}).text
    assert len(daemon.cli("token", "list", "--json").lines) == 1


def test_a_throttled_renewal_keeps_its_token_and_a_reuse_is_never_throttled(stopped):
    stopped.edit_policy({"rates": {"each": {"tokens": "1/h"}, "failedLogins": "1/h"}})
    daemon = stopped.start(wait="readyz")
    first = refresh_token(daemon)
    assert [refresh(daemon, "glr_wrong")["status"] for _ in range(2)] == [400, 429]
    second = refresh(daemon, first)
    assert refresh(daemon, second["refresh_token"])["status"] == 429
    assert exchange(daemon, second["access_token"])["status"] == 429
    daemon.cli("token", "inspect", second["refresh_token"])
    refresh(daemon, first)
    assert "revoked" in daemon.cli("token", "inspect", second["refresh_token"], status=1).stdout


def test_revoking_a_renewed_token_by_its_id_ends_what_would_renew_it(daemon):
    def id_of(token):
        return daemon.rpc("token.inspect", {"token": token})["result"]["id"]

    phone = Device(daemon)
    phone.connect(enrolment(daemon))
    assert "would have replaced it" in daemon.cli("token", "revoke", id_of(phone.token)).stderr
    with pytest.raises(Refused, match="revoked"):
        phone.connect()

    first = refresh(daemon, refresh_token(daemon))
    derived = exchange(daemon, first["access_token"])["access_token"]
    assert "still works" in daemon.cli("token", "revoke", id_of(derived)).stderr
    # Whoever finds an access token must not be able to end its refresh token.
    assert daemon.rpc("token.revoke", {"token": first["access_token"]})["result"] == {
        "revoked": 1, "liveParent": id_of(first["refresh_token"])}
    second = refresh(daemon, first["refresh_token"])
    daemon.cli("token", "revoke", id_of(second["access_token"]))
    assert refresh(daemon, second["refresh_token"])["error"] == "invalid_grant"


def test_a_device_gets_short_tokens_for_its_key_until_it_is_revoked(daemon):
    link, phone, thief = enrolment(daemon), Device(daemon), Device(daemon)
    first = phone.connect(link)
    with pytest.raises(Refused, match="another browser"):
        thief.connect(link)
    thief.token = phone.token
    with pytest.raises(Refused, match="not enrolled"):
        thief.connect()
    thief.public = phone.public
    with pytest.raises(Refused, match="signature"):
        thief.connect()
    with pytest.raises(Refused, match="signature"):
        phone.connect(nonce=first.nonce)

    daemon.rpc("token.expire", {"token": phone.token})
    daemon.restart(wait="readyz")
    client = phone.connect()
    assert client.call("health") and phone.token != thief.token
    assert client.refused("gateway.restart.request").reason == "missing_scope"
    daemon.cli("token", "revoke", "--device", "phone")
    assert "revoked" in client.wait_closed().reason
    with pytest.raises(Refused, match="revoked"):
        phone.connect()


def scanned(picture, path):
    """What a QR reader makes of the terminal's half blocks."""
    rows = [[cell in light for cell in line] for line in picture for light in ("█▀", "█▄")]
    pixels = bytes(255 * cell for row in rows for _ in range(4) for cell in row for _ in range(4))
    path.write_bytes(b"P5 %d %d 255\n" % (4 * len(rows[0]), 4 * len(rows)) + pixels)
    return run("zbarimg", "--quiet", "--raw", "--nodbus", path).stdout


def test_ui_prints_a_link_and_a_code_that_scans_as_it(daemon, tmp_path):
    need("zbarimg")
    for flags, start in [((), "/#token=ey"), (("--device", "phone"), "/#bootstrapToken=gld_")]:
        shown = daemon.cli("ui", *flags)
        picture = [line for line in shown.stderr.splitlines() if line.startswith("█")]
        assert shown.stdout.startswith(daemon.http_url + start)
        assert scanned(picture, tmp_path / "code.pgm") == shown.stdout
    assert len(picture[0]) < 80


def test_ui_links_only_to_an_origin_that_the_listener_accepts(stopped):
    stopped.edit_config({"listen": {"origins": ["https://claw.test"], "hosts": ["claw.test"]}})
    daemon = stopped.start()
    assert enrolment(daemon).startswith("https://claw.test/#")
    assert enrolment(daemon, "--url", "https://Claw.test/ui").startswith("https://Claw.test/ui/#")
    assert enrolment(daemon, "--url", daemon.http_url).startswith(daemon.http_url + "/#")
    assert "listen.origins" in daemon.cli("ui", "--url", "https://other.test", status=2).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_a_mapped_user_gets_tokens_within_its_roles_and_no_one_else_does(gateway, public_path):
    def as_user(uid, *args, **options):
        return run(program, *args, env={**daemon.env, "GATELATCH_HOME": sockets}, user=uid,
                   group=uid, extra_groups=[], **options)

    program = shutil.copy(BIN.parent / "libexec/gatelatch-cli", public_path)
    sockets = str(public_path / "sockets")
    daemon = Daemon(public_path, gateway).init()
    daemon.edit_config({"sockets": {"folder": sockets}})
    daemon.edit_policy({"workloads": {"4001": {"subject": "deploy", "roles": ["viewer"]}}})
    try:
        daemon.start(wait="readyz")
        mine = as_user(4001, "token", "mint", "--json").json
        assert (mine["subject"], mine["role"], mine["minter"]) == ("deploy", "viewer", "4001")
        assert daemon.connect(token=mine["token"]).call("health")
        as_user(4001, "exec", "--scope", "status:read", "--", "true")
        for flags, cause in [("--role chat", "chat:send"), ("--subject other", "as deploy"),
                             ("--ttl 2h", "maxTtl"), ("--refresh", "admin")]:
            assert cause in as_user(4001, "token", "mint", *flags.split(), status=1).stderr
        assert "workloads" in as_user(4002, "token", "mint", "--subject", "deploy", "--role",
                                      "viewer", status=1).stderr
        assert daemon.wait_record(kind="refusal", user="4002")["method"] == "token.mint"

        admins = daemon.mint("viewer", subject="deploy")
        assert [t["id"] for t in as_user(4001, "token", "list", "--json").lines] == [mine["id"]]
        for refused in (f"token revoke {admins.id}", f"token inspect {admins.id}", "lockdown",
                        "lockdown --lift", "token rotate-key"):
            as_user(4001, *refused.split(), status=1)
        for which in (["--subject", "deploy"], [mine["id"]]):
            assert "4001 can get another" in as_user(4001, "token", "revoke", *which).stderr
        assert [t["id"] for t in daemon.cli("token", "list", "--json").lines] == [admins.id]
    finally:
        daemon.finish()
