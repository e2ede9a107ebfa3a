"""A jail's network over time: approvals, caps, shared jails, roles, lockdown and restarts."""

import json

import pytest

from support import BIN, wait_for
from support.internet import ADDRESS, ECHO, KEY, Internet, Surfer
from support.system import preload

API = {"host": "api.test"}
KEYED = {**API, "credential": "api"}
STATUS = "curl -s -o /dev/null -w '%{http_code}\\n'"
# Fetches each URL that it is given on stdin.
FETCHER = f"echo ready; while read -r url; do {STATUS} $url; done"


def fetch(jail, url):
    jail.stdin.write(url + "\n")
    jail.stdin.flush()
    return int(jail.stdout.readline())


def pending(net, host):
    return net.daemon.wait_approval(method="egress.connect", resource=f"{host}:80")["id"]


def test_a_held_host_waits_for_a_person_once(net):
    jail = net.start(FETCHER, policy=net.policy({"host": "*", "hold": True}))
    assert fetch(jail, "http://api.test/early") == 403
    approval = pending(net, "api.test")
    assert approval in jail.stderr.readline() and net.internet.seen() == []
    net.daemon.cli("approvals", "approve", approval, "--yes")
    wait_for(lambda: fetch(jail, "http://api.test/") == 200, "the approval to take effect")
    assert fetch(jail, "http://api.test/") == 200
    assert net.egress(event="request")["approval"] == approval

    assert fetch(jail, "http://other.test/") == 403
    net.daemon.cli("approvals", "deny", pending(net, "other.test"))
    assert fetch(jail, "http://other.test/") == 403 and len(net.internet.seen()) == 2


def test_connections_that_wait_all_go_ahead_on_one_approval(net):
    def wait(time):
        net.daemon.edit_policy({"tools": {"wait": time}})
        net.daemon.cli("policy", "reload")

    wait("60s")
    try:
        jail = net.spawn("run", script=f"{STATUS} http://api.test/ & " * 3 + "wait",
                         policy=net.policy({**API, "hold": True}))
        net.daemon.cli("approvals", "approve", pending(net, "api.test"), "--yes")
        assert jail.stdout.read().split() == ["200"] * 3
    finally:
        wait("0")


def test_a_rate_is_kept_across_connections(net):
    script = f"for i in 1 2 3; do {STATUS} http://api.test/; done"
    assert net.under([{**API, "rate": "2/h"}], script).stdout.split() == ["200", "200", "429"]
    assert len(net.internet.seen()) == 2


def test_no_more_is_sent_than_the_cap(net):
    upload = "head -c 300000 /dev/zero | curl -s --cacert /trust/ca.pem -o /dev/null -T -"
    for scheme in "http", "https":
        net.under([{**API, "maxSent": "400k"}], f"{upload} {scheme}://api.test/; " * 2, status=None)
    assert [seen["size"] for seen in net.internet.seen()] == [300000, 300000]
    for port in 80, 443:
        net.egress(event="refusal", reason="byte_cap", port=port)


def test_commands_of_a_held_jail_share_its_rules_and_hear_its_refusals(net):
    net.hold(policy=net.policy(KEYED))
    assert net.join(f"echo $API_KEY; {STATUS} https://api.test/").stdout.split() == [
        "gatelatch-placeholder-api", "200"]
    assert net.egress(event="request")["program"] == "/usr/bin/curl"
    assert "no rule allows" in net.join(f"{STATUS} http://other.test/").stderr
    wider = net.join("true", policy=net.policy({"host": "*"}), status=125)
    assert "gets that jail's network" in wider.stderr


def test_web_fetch_is_decided_by_the_held_jails_rules(admin):
    admin.hold(policy=admin.policy({**API, "paths": ["/docs/**"]},
                                   {"host": "other.test", "binaries": ["/usr/bin/curl"]},
                                   {"host": "*.cdn.test", "hold": True}))

    def ask(url, holds=admin.label):
        params = {"holds": holds, "url": url}
        return admin.daemon.rpc("egress.fetch", params, "agent.sock")["result"]["status"]

    assert ask("https://api.test/docs/a") == "allowed"
    assert admin.egress(event="fetch")["program"] == "web_fetch"
    for url in "https://api.test/docs/../x", "https://other.test/", "file:///x", "":
        assert ask(url) == "denied"
    assert ask("https://api.test/docs/a", holds="another") == "denied"
    assert ask("http://files.cdn.test/") == "pending"
    admin.daemon.cli("approvals", "approve", pending(admin, "files.cdn.test"), "--yes")
    wait_for(lambda: ask("http://files.cdn.test/") == "allowed", "the approval to take effect")


AGENT = """
import json, os, urllib.request, websocket
url, token = os.environ["GATELATCH_URL"], os.environ["GATELATCH_TOKEN"]
ws = websocket.create_connection(url.replace("http", "ws"), suppress_origin=True)
def call(method, **params):
    ws.send(json.dumps({"type": "req", "id": method, "method": method, "params": params}))
    while (frame := json.loads(ws.recv()))["type"] != "res":
        pass
    return frame["ok"]
ws.recv()
client = {"id": "cli", "version": "1", "platform": "linux", "mode": "cli"}
calls = [call("connect", minProtocol=3, maxProtocol=9, client=client, role="operator",
              auth={"token": token}),
         call("cron.list"), call("cron.remove", id="x")]
answer = urllib.request.urlopen(url + "/providers/api/v1/messages?a=b", b"{}").read().decode()
print(json.dumps({"env": dict(os.environ), "calls": calls, "answer": answer}))
"""


def test_a_role_gives_three_variables_that_reach_the_gateway_and_the_provider(admin):
    result = admin.python([KEYED], AGENT, flags=["--role", "viewer"])
    env = result.json["env"]
    assert set(env) - set(json.loads(admin.python(
        [], "import os, json; print(json.dumps(list(os.environ)))").stdout)) == {
        "GATELATCH_TOKEN", "GATELATCH_URL", "GATELATCH_SESSION"}
    assert result.json["calls"] == [True, True, False] and KEY not in result.output
    [seen] = admin.internet.seen()
    assert (seen["path"], seen["headers"]["authorization"]) == ("/v1/messages?a=b", f"Bearer {KEY}")
    assert admin.egress(event="request")["jail"] == env["GATELATCH_SESSION"]
    after = admin.daemon.rpc("token.derive", {"token": env["GATELATCH_TOKEN"]})
    assert after["error"]["reason"] == "token_expired"
    assert env["GATELATCH_TOKEN"] not in str(admin.daemon.records())


def test_a_role_opens_no_provider_without_a_rule(admin):
    script = f"{STATUS} $GATELATCH_URL/providers/api/; {STATUS} $GATELATCH_URL/providers/x/"
    assert admin.sh(script, flags=["--role", "viewer"]).stdout.split() == ["403", "404"]


def test_lockdown_cuts_open_connections_and_refuses_new_ones(net):
    listen = f"import socket; s = socket.create_connection(('{ADDRESS}', {ECHO})); s.recv(9); " \
             "print('ready', flush=True); s.recv(9)"
    jail = net.start(f'python3 -c "{listen}"; {FETCHER}',
                     policy=net.policy(API, {"host": ADDRESS, "ports": [ECHO]}))
    net.daemon.rpc("lockdown.start")
    try:
        assert jail.stdout.readline() == "ready\n"
        assert fetch(jail, "http://api.test/") == 403
    finally:
        net.daemon.rpc("lockdown.lift")
    assert fetch(jail, "http://api.test/") == 200


def test_a_jail_has_no_network_without_the_daemon_and_keeps_its_ca_for_the_next(net):
    jail = net.start(FETCHER, policy=net.policy(KEYED))
    assert fetch(jail, "https://api.test/") == 200
    net.daemon.stop()
    try:
        assert fetch(jail, "http://api.test/") == 503
    finally:
        net.internet.start()
    net.wait_record(event="resume")
    assert fetch(jail, "https://api.test/") == 200


@pytest.fixture(scope="module")
def failing():
    """A user of a daemon whose disk fails while the file `switch` exists."""
    internet = Internet()
    surfer = Surfer(internet, "ordinary")
    surfer.switch = internet.daemon.home / "failing"
    internet.daemon.stop()
    internet.start(preload(internet.daemon, BIN.parent / "tests/libfailing_disk.so",
                           FAIL_FLUSH=surfer.switch))
    yield surfer
    surfer.finish()
    internet.finish()


def as_the_disk_fails(net, request, rule=API):
    """The status of a request whose record is the first that the disk refuses."""
    jail = net.start(f"echo ready; read _; {STATUS} {request}", policy=net.policy(rule))
    net.switch.touch()
    try:
        return int(jail.communicate("\n")[0].split()[-1])
    finally:
        net.switch.unlink()
        wait_for(lambda: net.daemon.rpc("daemon.status")["result"]["log"]["ready"], "the log")


@pytest.mark.parametrize("asked, rule", [
    ("-X DELETE http://api.test/", API),
    ("-X GET -d body http://api.test/", API),
    ("-H 'Upgrade: websocket' http://api.test/", API),
    ("-k -w '%{http_connect}' https://api.test/", API),
    ("https://api.test/", KEYED),
], ids=["delete", "body", "websocket", "tunnel", "credential"])
def test_what_can_change_something_or_has_a_key_waits_for_its_record(failing, asked, rule):
    before = failing.internet.seen()
    assert as_the_disk_fails(failing, asked, rule) == 503
    assert failing.internet.seen() == before


def test_a_plain_read_does_not_wait_for_its_record(failing):
    # Some other record may meet the fault first, and then nothing goes out.
    wait_for(lambda: as_the_disk_fails(failing, "http://api.test/") == 200, "a read to go out")


def test_a_record_names_a_credential_only_if_it_was_added(net):
    net.under([KEYED], f"{STATUS} http://api.test:443/clear; {STATUS} https://api.test/keyed")
    assert "credential" not in net.egress(event="request", path="/clear")
    assert net.egress(event="request", path="/keyed")["credential"] == "api"
