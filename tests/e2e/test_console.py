"""The console's listener, its sessions and its passkeys, without a browser."""

import json
import os
import re
import socket

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from support import ROOT, http, wait_for
from support.console import PRESENT, VERIFIED, Passkey, Visitor, code_of, link, visit
from support.held import Held, soul


def origin(daemon):
    return f"http://localhost:{daemon.console_port}"


def reason(answer):
    return answer["error"]["reason"]


def enrol(daemon, visitor, name="ana", private=None):
    passkey = Passkey(origin(daemon), private)
    assert visitor.call("console.claim", key=passkey.line)["ok"]
    assert visitor.call("approvers.add", type="passkey", name=name, key=passkey.line)["ok"]
    return passkey


def test_every_file_of_the_page_is_built_in_and_fenced(daemon):
    assets = ROOT / "console/assets"
    for path in filter(lambda each: each.is_file(), assets.rglob("*")):
        name = str(path.relative_to(assets)).removesuffix("index.html")
        response = http(f"{daemon.console_url}/{name}")
        assert response.body == path.read_bytes(), name
        policy = response.getheader("content-security-policy")
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "require-trusted-types-for" in policy
    assert http(f"{daemon.console_url}/api/call").status == 404
    assert daemon.http("/main.js").body != (assets / "main.js").read_bytes()


def test_metrics_count_calls_and_name_nobody(daemon):
    client = daemon.connect("operator", subject="deploy")
    Held(daemon, client, *soul("New."))
    response = http(f"{daemon.console_url}/metrics")
    assert response.getheader("content-type").startswith("text/plain; version=0.0.4")
    samples = dict(line.split() for line in response.text.splitlines() if line[0] != "#")
    assert all(re.fullmatch(r'gatelatch_\w+(\{\w+="[^"]+"\})?', name) for name in samples)
    assert samples['gatelatch_calls_total{decision="hold"}'] == "1"
    assert "deploy" not in response.text and client.token.id not in response.text


def test_other_hosts_and_origins_are_refused_even_with_a_session(daemon):
    visitor = visit(daemon)
    assert visitor.post("session", headers={"Origin": origin(daemon)})["ok"]
    for headers in ({"Origin": daemon.http_url}, {"Origin": "null"}, {"Host": "rebound.test"}):
        assert visitor.post("session", headers=headers)["status"] == 403
        assert http(f"{daemon.console_url}/metrics", headers=headers).status == 403


def test_a_link_signs_in_once_and_is_not_a_session(daemon):
    made = link(daemon)
    code = code_of(made)
    assert made == f"{origin(daemon)}/#/sign-in/{code}"
    for secret in (None, code, daemon.mint("operator")):
        assert Visitor(daemon.console_url, secret).call("token.list")["status"] == 401
    visitor = Visitor(daemon.console_url)
    assert visitor.sign_in(code=code)["ok"] and visitor.call("token.list")["items"]
    for again in (code, visitor.secret, ""):
        assert Visitor(daemon.console_url).sign_in(code=again)["status"] == 401
    assert daemon.wait_record(kind="console", event="signed-in")["peer"].startswith("127.0.0.1:")
    written = daemon.cli("audit", "export").stdout + daemon.log
    assert code not in written and visitor.secret not in written


def test_links_and_sessions_expire(daemon):
    code = code_of(link(daemon, "--ttl", "1s"))
    visitor = visit(daemon, "--life", "1s")
    wait_for(lambda: visitor.post("session")["status"] == 401, "the session to end")
    assert visitor.sign_in(code=code)["status"] == 401
    for flags in (["--ttl", "2h"], ["--life", "13h"], ["--ttl", "soon"], ["--life", "0"]):
        assert "up to" in daemon.cli("console", *flags, status=2).stderr


def test_a_users_oldest_session_makes_room(daemon):
    oldest = visit(daemon)
    for _ in range(32):
        assert oldest.post("session")["ok"]
        daemon.rpc("console.link")
    assert oldest.post("session")["status"] == 401


def test_signing_out_ends_the_session_and_its_streams(daemon):
    first, second, unused = visit(daemon), visit(daemon), code_of(link(daemon))
    with first.stream("approvals.watch") as stream:
        held = Held(daemon, daemon.connect("operator"), *soul("New."))
        assert json.loads(stream.readline())["item"]["id"] == held.id
        assert first.post("sign-out")["ok"]
        assert reason(json.loads(stream.read().splitlines()[-1])) == "signed_out"
    assert first.post("session")["status"] == 401 and second.post("session")["ok"]
    assert daemon.cli("console", "--sign-out", "--json").json == {"ended": 2}
    assert second.post("session")["status"] == 401 and not second.sign_in(code=unused)["ok"]


def test_a_stream_outlasts_idle_connections_and_not_the_daemon(daemon):
    visitor = visit(daemon)
    with visitor.stream("approvals.watch") as stream:
        idle = [socket.create_connection(("127.0.0.1", daemon.console_port)) for _ in range(140)]
        held = Held(daemon, daemon.connect("operator"), *soul("New."))
        assert json.loads(stream.readline())["item"]["id"] == held.id
        daemon.restart()
    for each in idle:
        each.close()
    assert visitor.post("session")["status"] == 401


def test_only_listed_ops_run_and_a_vote_needs_the_digest_on_screen(daemon, gateway):
    visitor = visit(daemon)
    for op in ("token.mint", "console.link", "upstream.rotate", "agent.attach", "audit.hash"):
        assert "does not offer" in visitor.call(op, subject="x")["error"]["message"]
    for body in ("[]", "{", '{"op": 1}', '{"op": "token.list", "params": []}'):
        assert visitor.post("call", body)["status"] == 400

    client = daemon.connect("operator")
    held, other = Held(daemon, client, *soul("One.")), Held(daemon, client, *soul("Two."))
    for op in ("approvals.approve", "approvals.deny"):
        for digest in ({}, {"digest": 7}, {"digest": other.get()["digest"]}):
            assert reason(visitor.call(op, id=held.id, **digest)) == "usage"
    assert held.state == "pending" and gateway.changes == []
    answer = visitor.call("approvals.approve", id=held.id, digest=held.get()["digest"])
    assert answer["result"]["state"] == "applied"


def test_an_answer_larger_than_the_buffers_arrives_whole(daemon):
    client = daemon.connect("operator")
    for letter in "abcd":
        Held(daemon, client, *soul(f"{letter * 99}\n" * 2000))
    steps = visit(daemon).call("audit.timeline", subject="tester")
    assert steps["ok"] and len(json.dumps(steps)) > 2 << 20
    assert steps["items"] == daemon.rpc("audit.timeline", {"subject": "tester"})["items"]


def test_a_passkey_signs_in_once_for_each_nonce_until_it_is_removed(daemon):
    passkey = enrol(daemon, visit(daemon))
    daemon.restart()
    visitor, other = Visitor(daemon.console_url), Visitor(daemon.console_url)
    credentials = passkey.credentials(visitor)
    assert visitor.sign_in(**credentials)["result"]["passkey"] == passkey.fingerprint
    assert not other.sign_in(**credentials)["ok"]
    forged = "9" + other.post("nonce")["result"]["nonce"]
    assert not other.sign_in(**passkey.credentials(other, forged))["ok"]
    assert not other.sign_in(**passkey.credentials(other, private=Passkey("").private))["ok"]
    assert not other.sign_in()["ok"]

    with visitor.stream("approvals.watch") as stream:
        daemon.cli("approvers", "remove", "ana")
        assert reason(json.loads(stream.read())) == "signed_out"
    assert not other.sign_in(**passkey.credentials(other))["ok"]


def test_the_secret_that_a_browser_stores_cannot_add_a_key(daemon):
    copy, passkey = Visitor(daemon.console_url, visit(daemon).secret), Passkey(origin(daemon))
    assert copy.call("approvers.list")["ok"]
    for copy.key_secret in (None, "", copy.secret, visit(daemon).key_secret):
        for op in ("console.claim", "approvers.add"):
            refusal = copy.call(op, type="passkey", name="x", key=passkey.line)
            assert "sign in again" in refusal["error"]["message"]
    assert not copy.call("approvers.list")["result"]["keys"]


def test_a_passkey_signs_in_only_when_claimed_and_enrolled(daemon, tmp_path):
    visitor, stranger = visit(daemon), Visitor(daemon.console_url)
    claimed, enrolled = Passkey(origin(daemon)), Passkey(origin(daemon))
    assert visitor.call("console.claim", key=claimed.line)["ok"]
    assert "already" in visitor.call("console.claim", key=claimed.line)["error"]["message"]
    (path := tmp_path / "ben.passkey").write_bytes(f"\ufeff{enrolled.line}\r\n".encode())
    assert enrolled.fingerprint in daemon.cli("approvers", "add", "ben", path).stdout
    for passkey in (claimed, enrolled):
        assert stranger.sign_in(**passkey.credentials(stranger))["status"] == 401


def test_only_a_verified_signature_of_this_request_for_this_origin_counts(stopped, tmp_path):
    stopped.edit_policy({"approvals": {"requireSignature": True}})
    daemon = stopped.start(wait="readyz")
    visitor = visit(daemon)
    passkey = enrol(daemon, visitor)
    held = Held(daemon, daemon.connect("operator"), *soul("New."))
    digest = held.get()["digest"]

    def vote(**params):
        return visitor.call("approvals.approve", id=held.id, digest=digest, **params)

    assert reason(vote()) == "signature_required"
    for faults in ({"flags": PRESENT}, {"flags": VERIFIED}, {"party": "other.test"},
                   {"origin": f"http://localhost:{daemon.port}"}, {"crossOrigin": True},
                   {"type": "webauthn.create"}, {"namespace": "gatelatch-console"},
                   {"private": Passkey("").private}):
        assert reason(vote(proof=passkey.proof(f"{digest}\n", **faults))) == "bad_signature", faults
    good = passkey.proof(f"{digest}\n")
    assert reason(vote(proof=passkey.proof("0" * 64 + "\n"))) == "bad_signature"
    assert reason(vote(proof=good, grantMs=60000)) == "bad_signature"
    signer, data, client, signature = good["signature"].split()
    for text in ("", signer, f"{signer} AA {client} {signature}", f"{signer} {data} AA {signature}",
                 f"{signer} {data} {client} *", f"{good['signature']} more"):
        assert reason(vote(proof={**good, "signature": text})) == "bad_signature", text

    assert vote(proof=good)["result"]["approver"] == "ana"
    (receipt := tmp_path / "receipt.json").write_text(
        json.dumps(daemon.rpc("audit.receipt", {"approval": held.id})["result"]))
    key = daemon.rpc("audit.checkpoint")["result"]["key"]
    checked = daemon.cli("audit", "verify-receipt", receipt, "--key", key, "--json").json
    assert [each["fingerprint"] for each in checked["votes"]] == [passkey.fingerprint]


def test_the_three_usual_algorithms_work_and_weak_or_garbled_keys_do_not(daemon):
    visitor, other = visit(daemon), Visitor(daemon.console_url)
    for private in (ed25519.Ed25519PrivateKey.generate(), rsa.generate_private_key(65537, 2048)):
        assert other.sign_in(**enrol(daemon, visitor, private=private).credentials(other))["ok"]
    weak = (rsa.generate_private_key(65537, 1024), ec.generate_private_key(ec.SECP192R1()))
    good = Passkey(origin(daemon)).line
    for line in (*(Passkey(origin(daemon), private).line for private in weak), good[:-8],
                 good + "AAAA", good + " more", Passkey("ftp://x").line, Passkey("http://x/y").line,
                 Passkey("http://x\x1b").line, ""):
        assert reason(visitor.call("approvers.add", type="passkey", name="x", key=line)) == "usage"


def test_a_link_names_the_first_listed_origin(stopped):
    stopped.edit_config({"console": {"origins": ["https://gate.test"], "hosts": ["gate.test"]}})
    assert link(stopped.start()).startswith("https://gate.test/#/sign-in/")
    headers = {"Host": "gate.test", "Origin": "https://gate.test"}
    assert visit(stopped).post("session", headers=headers)["ok"]


@pytest.mark.parametrize("family, host", [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")])
def test_the_daemon_does_not_start_while_another_has_localhosts_port(stopped, family, host):
    try:
        taken = socket.create_server((host, stopped.console_port), family=family)
    except OSError:
        # Without IPv6 there is no second address, and the daemon must do without.
        assert family == socket.AF_INET6 and visit(stopped.start())
        return
    with taken:
        assert "console.address" in stopped.cli("serve", status=1).stderr


def test_a_session_has_its_users_rights_and_no_more(daemon):
    passkey = enrol(daemon, visit(daemon))
    nobody = {name: [] for name in ("admins", "approvers", "auditors")}
    daemon.edit_config({"users": {**nobody, "auditors": [os.geteuid()]}})
    daemon.restart()
    by_link, by_passkey = visit(daemon), Visitor(daemon.console_url)
    assert by_passkey.sign_in(**passkey.credentials(by_passkey))["ok"]
    for visitor in (by_link, by_passkey):
        assert visitor.call("jail.list")["ok"]
        for op in ("approvals.watch", "jail.stop", "approvers.add"):
            assert reason(visitor.call(op)) == "not_permitted"

    daemon.edit_config({"users": nobody})
    daemon.restart()
    assert "may not use the console" in daemon.cli("console", status=1).stderr
    assert reason(by_passkey.sign_in(**passkey.credentials(by_passkey))) == "not_permitted"
