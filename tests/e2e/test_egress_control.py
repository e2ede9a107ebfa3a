"""A jail's network over time: approvals, caps, shared jails, roles, lockdown and restarts."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess

import pytest

from support import BIN, run, wait_for
from support.internet import ADDRESS, ECHO, KEY, Internet, Surfer
from support.jail import ORDINARY_UID
from support.system import PATIENCE, preload

API = {"host": "api.test"}
KEYED = {**API, "credential": "api"}
STATUS = "curl -s -o /dev/null -w '%{http_code}\\n'"
# Fetches each URL that it is given on stdin.
FETCHER = f"echo ready; while read -r url; do {STATUS} $url; done"
# Is ready once it is connected, and ends when that connection does.
LISTENER = (f"python3 -c \"import socket; s = socket.create_connection(('{ADDRESS}', {ECHO})); "
            "s.recv(9); print('ready', flush=True); s.recv(9)\"")


def next_line(jail):
    assert select.select([jail.stdout], [], [], PATIENCE)[0], "the jail's connection is still open"
    return jail.stdout.readline()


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
    assert "Connect to api.test:80" in net.daemon.cli("approvals", "list").stdout
    net.daemon.cli("approvals", "approve", approval, "--yes")
    wait_for(lambda: fetch(jail, "http://api.test/") == 200, "the approval to take effect")
    assert fetch(jail, "http://api.test/") == 200
    assert net.egress(event="request")["approval"] == approval

    assert fetch(jail, "http://other.test/") == 403
    net.daemon.cli("approvals", "deny", pending(net, "other.test"), "--reason", "not ours")
    assert fetch(jail, "http://other.test/") == 403 and len(net.internet.seen()) == 2
    assert "not ours" in net.egress(reason="approval_denied")["message"]


def test_a_host_that_is_always_allowed_serves_the_agents_next_jail_until_it_is_revoked(net):
    def start(agent):
        return net.start(FETCHER, "--label", f"agent={agent}",
                         policy=net.policy({"host": "*", "hold": True}))

    def asked(agent):
        return net.daemon.wait_approval(method="egress.connect", agent=agent)["id"]

    first = start("lasting")
    assert fetch(first, "http://api.test/") == 403
    net.daemon.cli("approvals", "approve", asked("lasting"), "--always", "--yes")
    second = start("lasting")
    assert [fetch(jail, "http://api.test/") for jail in (second, first)] == [200, 200]
    assert fetch(start("another"), "http://api.test/") == 403
    net.daemon.cli("approvals", "deny", asked("another"))

    [grant] = net.daemon.rpc("grants.list")["result"]["grants"]
    assert grant["covers"] == "every connection to api.test:80 for agent lasting"
    net.daemon.cli("approvals", "revoke", grant["id"])
    assert [fetch(jail, "http://api.test/") for jail in (second, first)] == [403, 403]
    net.daemon.cli("approvals", "deny", asked("lasting"))


def test_a_registry_is_one_question_for_its_read_only_set(net):
    def start():
        rules = {"set": "pypi", "hold": True}, {"set": "npm", "hold": True}, {
            "name": "pypi", "host": "other.test", "methods": ["GET"], "hold": True}
        return net.start(FETCHER, "--label", "agent=packer",
                         policy=net.policy(*rules, {"host": "*", "hold": True}))

    def asked(**members):
        return net.daemon.wait_approval(agent="packer", **members)

    jail, index, file = start(), "https://pypi.org/simple/", "https://files.pythonhosted.org/a"
    assert fetch(jail, index) == fetch(jail, file) == 403
    [request] = net.daemon.approvals(agent="packer")
    assert request["summary"] == ("Download from pypi.org, files.pythonhosted.org "
                                  "(the read-only set pypi)")
    net.daemon.cli("approvals", "approve", request["id"], "--always", "--yes")
    jail = start()
    assert fetch(jail, file) == fetch(jail, index) == 200

    for other, summary in (
        (f"-XPOST {index}", "Connect to pypi.org:443"),
        ("https://other.test/", "Connect to other.test:443"),
        ("https://registry.npmjs.org/a", "Download from registry.npmjs.org (the read-only set npm)")
    ):
        assert fetch(jail, other) == 403
        net.daemon.cli("approvals", "deny", asked(summary=summary)["id"])
    [grant] = net.daemon.rpc("grants.list")["result"]["grants"]
    assert grant["covers"].startswith("every download from pypi.org, files")
    net.daemon.cli("approvals", "revoke", grant["id"])


def test_what_a_command_downloads_is_untrusted_and_shows_on_a_hosts_request(admin):
    def shell(session, script):
        run(admin.program, "run", "--socket", admin.socket, "--join", admin.label, "--label",
            "agent=reader", "--label", f"session={session}", "--", "sh", "-c", script,
            env=admin.env, cwd=admin.folder, **admin.become)

    def source_before(host):
        request = admin.daemon.wait_approval(resource=f"{host}:80")
        admin.daemon.cli("approvals", "deny", request["id"])
        return request.get("untrusted")

    admin._ready(admin.spawn("hold", admin.label, "--label", "agent=reader",
                             policy=admin.policy(API, {"host": "*.cdn.test", "hold": True})))
    shell("one", f"{STATUS} http://api.test/")
    shell("two", f"{STATUS} http://a.cdn.test/")
    assert source_before("a.cdn.test") is None
    shell("one", f"{STATUS} http://b.cdn.test/")
    assert source_before("b.cdn.test") == "a command's connection to api.test"
    admin.daemon.rpc("egress.fetch", {"holds": admin.label, "url": "http://c.cdn.test/",
                                      "session": "one"}, "agent.sock")
    assert source_before("c.cdn.test") == "a command's connection to api.test"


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


@pytest.mark.parametrize("host, status", [("api.test", 200), ("other.test", 403)])
def test_requests_cannot_fill_the_log(net, host, status):
    subject = f"agent:loud-{status}"
    net.daemon.edit_policy({"rates": {"subjects": {subject: {"logMb": "1/h"}}}})
    net.daemon.cli("policy", "reload")
    script = f"{STATUS} 'http://{host}/[1-50]'; {STATUS} http://api.test/"
    # A long label, which is in each of the jail's records.
    done = net.under([API], script, flags=["--label", subject.replace(":", "="), "--label",
                                           "tool=" + "x" * 30_000])
    assert (done.stdout.split()[0], done.stdout.split()[-1]) == (str(status), "429")
    assert f"{subject} is over its rate limit for logMb" in done.stderr

    counted = net.egress(event="flood")["count"]
    listed = [r for r in net.daemon.records(kind="egress", subject=subject) if "path" in r]
    assert len(listed) <= 35 and len(listed) + counted == 51
    assert len(net.internet.seen()) == sum(r["decision"] == "allow" for r in listed)
    assert net.under([API], f"{STATUS} http://api.test/").stdout == "200\n"


def test_no_more_is_sent_than_the_cap(net):
    upload = "head -c 300000 /dev/zero | curl -s --cacert /trust/ca.pem -o /dev/null -T -"
    for scheme in "http", "https":
        net.under([{**API, "maxSent": "400k"}], f"{upload} {scheme}://api.test/; " * 2, status=None)
    assert [seen["size"] for seen in net.internet.seen()] == [300000, 300000]
    for port in 80, 443:
        net.egress(event="refusal", reason="byte_cap", port=port)


def test_names_that_are_looked_up_count_against_the_cap(net):
    names = " ".join(f"https://{letter * 60}.cdn.test/" for letter in "abc")
    net.under([{"host": "*.cdn.test", "maxSent": "150"}], f"{STATUS} {names}", status=None)
    assert net.egress(reason="byte_cap")["host"].startswith("ccc")


def test_a_credential_is_for_the_agent_main_unless_it_lists_others(net):
    def ask(agent):
        return net.under([KEYED, {"host": "other.test"}],
                         f"{STATUS} https://api.test/; {STATUS} http://other.test/",
                         flags=["--label", f"agent={agent}"])

    refused = ask("family")
    assert refused.stdout.split() == ["403", "200"] and "credentials.api.agents" in refused.stderr
    assert KEY not in json.dumps(net.internet.seen())
    assert net.egress(reason="credential_not_granted")["agent"] == "family"
    assert ask("main").stdout.split() == ["200", "200"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_among_several_users_a_credential_is_for_those_that_it_lists():
    def entry(host, **more):
        return {"url": f"https://{host}", "environment": "PATH", **more}

    internet = Internet(
        users={"agents": [0, ORDINARY_UID, ORDINARY_UID + 1]},
        credentials={"listed": entry("other.test", users=[ORDINARY_UID], agents=["family"]),
                     "theirs": entry("files.cdn.test", users=[ORDINARY_UID + 1])})
    rules = [KEYED, {"host": "other.test", "credential": "listed"},
             {"host": "files.cdn.test", "credential": "theirs"}]

    def ask(user, agent):
        script = "; ".join(f"{STATUS} https://{rule['host']}/" for rule in rules)
        return Surfer(internet, user).under(
            rules, script, flags=["--label", f"agent={agent}"]).stdout.split()

    try:
        assert ask("ordinary", "main") == ["403", "403", "403"]
        assert ask("ordinary", "family") == ["403", "200", "403"]
        assert ask("root", "main") == ["200", "403", "200"]
    finally:
        internet.finish()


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


def test_a_preview_asks_nobody_but_follows_an_approval(admin):
    admin.hold(policy=admin.policy({"host": "files.test", "binaries": ["attachment"]},
                                   {"host": "*.cdn.test", "hold": True}))

    def ask(program, url):
        params = {"holds": admin.label, "url": url, "program": program}
        return admin.daemon.rpc("egress.fetch", params, "agent.sock")["result"]["status"]

    assert ask("preview", "http://b.cdn.test/favicon.ico") == "denied"
    assert admin.egress(reason="not_approved")["program"] == "preview"
    assert ask("/usr/bin/curl", "http://b.cdn.test/") == "denied"
    assert admin.daemon.approvals(state="pending", resource="b.cdn.test:80") == []
    assert ask("attachment", "https://files.test/") == "allowed"
    assert ask("web_fetch", "https://files.test/") == "denied"

    assert ask("attachment", "http://b.cdn.test/a.png") == "pending"
    admin.daemon.cli("approvals", "approve", pending(admin, "b.cdn.test"), "--yes")
    wait_for(lambda: ask("preview", "http://b.cdn.test/favicon.ico") == "allowed", "the approval")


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


def test_revoking_a_roles_token_ends_all_of_the_jails_network(admin):
    fetcher = FETCHER.replace("$url", "-x $GATELATCH_URL $url")
    jail = admin.start(f"{LISTENER}; {fetcher}", "--role", "viewer",
                       policy=admin.policy(API, {"host": ADDRESS, "ports": [ECHO]}))
    [token] = [each for each in admin.daemon.cli("token", "list", "--json").lines
               if each["state"] == "live"]
    admin.daemon.cli("token", "revoke", token["id"])
    assert next_line(jail) == "ready\n"
    assert fetch(jail, "http://api.test/") == 401 and admin.internet.seen() == []


def test_only_a_jails_own_launcher_can_hand_over_a_connection(admin):
    admin.start("echo ready; read _", policy=admin.policy(API))
    said = json.dumps({"jail": admin.wait_record(event="launch")["jail"], "programs": []})
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as egress:
        with socket.create_connection(server.getsockname(), PATIENCE) as ours:
            with server.accept()[0] as handed:
                egress.connect(str(admin.socket.with_name("egress.sock")))
                socket.send_fds(egress, [said.encode()], [handed.fileno()])
            assert ours.recv(1) == b""
    assert admin.daemon.records(kind="egress", session=admin.label) == []


# Makes more connections than one of the launcher's can queue, and counts those that are refused.
BURST = """import select, socket
print("ready", flush=True), input()
held = [socket.create_connection(("127.0.0.1", 18680)) for _ in range(400)]
while any(" 0A 00000000:00000000 " not in line for line in open("/proc/net/tcp") if " 0A " in line):
    pass
print("handed over", flush=True)
for _ in range(400 - 256):
    held.remove(refused := select.select(held, [], [])[0][0])
    assert b"too_many_connections" in refused.recv(999)
print("refused", flush=True)"""


def test_a_burst_waits_for_a_busy_daemon_and_meets_the_jails_cap(net):
    jail = net.start(f"python3 -c '{BURST}'", policy=net.policy(API), stderr=subprocess.DEVNULL)
    os.kill(net.daemon.pid, signal.SIGSTOP)
    try:
        print(file=jail.stdin, flush=True)
        assert next_line(jail) == "handed over\n"
    finally:
        os.kill(net.daemon.pid, signal.SIGCONT)
    assert jail.communicate(timeout=PATIENCE)[0] == "refused\n"


def test_one_user_cannot_borrow_the_rules_of_anothers_held_jail(net, admin):
    if net.uid == admin.uid:
        pytest.skip("two users need root")
    net.hold(policy=net.policy(API))
    asked = {"holds": net.label, "url": "http://api.test/"}
    assert admin.daemon.rpc("egress.fetch", asked, "agent.sock")["result"]["status"] == "denied"


def test_lockdown_cuts_open_connections_and_refuses_new_ones(net):
    jail = net.start(f"{LISTENER}; {FETCHER}",
                     policy=net.policy(API, {"host": ADDRESS, "ports": [ECHO]}))
    net.daemon.rpc("lockdown.start")
    try:
        assert next_line(jail) == "ready\n"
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
    """A user of a daemon whose disk fails while `switch` exists, and stalls on `fifo`."""
    internet = Internet()
    surfer = Surfer(internet, "ordinary")
    surfer.switch, surfer.fifo = (internet.daemon.home / name for name in ("failing", "stall"))
    surfer.faults = preload(internet.daemon, BIN.parent / "tests/libfailing_disk.so",
                            FAIL_FLUSH=surfer.switch, STALL_FLUSH=surfer.fifo)
    internet.daemon.stop()
    internet.start(surfer.faults)
    yield surfer
    surfer.finish()
    internet.finish()


@contextlib.contextmanager
def disk_failure(net):
    net.switch.touch()
    try:
        yield
    finally:
        net.switch.unlink()
        wait_for(lambda: net.daemon.rpc("daemon.status")["result"]["log"]["ready"], "the log")


def as_the_disk_fails(net, request, rule=API):
    """The status of a request whose record is the first that the disk refuses."""
    jail = net.start(f"echo ready; read _; {STATUS} {request}", policy=net.policy(rule))
    with disk_failure(net):
        return int(jail.communicate("\n")[0].split()[-1])


def test_a_launch_whose_record_fails_runs_nothing(failing):
    with disk_failure(failing):
        assert failing.run("echo", "ran", flags=["--unrecorded"], status=125).stdout == ""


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


def test_a_lockdown_stops_a_request_that_waits_for_its_record(failing):
    daemon = failing.daemon
    jail = failing.start(f"echo ready; read _; {STATUS} -X DELETE http://api.test/",
                         policy=failing.policy(API))
    os.mkfifo(failing.fifo)
    jail.stdin.write("\n")
    jail.stdin.flush()
    with daemon.local_socket() as operator:
        with open(failing.fifo, "w"):
            failing.fifo.unlink()
            operator.sendall(b'{"op":"lockdown.start","params":{}}\n')
            wait_for(lambda: daemon.rpc("daemon.status")["result"]["lockdown"], "the lockdown")
        status = int(next_line(jail))
    daemon.rpc("lockdown.lift")
    # If the disk was slow, the lockdown has cut the connection by now.
    assert status in (403, 0)


def test_the_daemon_stops_while_a_request_waits_for_its_record(failing):
    jail = failing.start(f"echo ready; read _; {STATUS} -X DELETE http://api.test/",
                         policy=failing.policy(API))
    os.mkfifo(failing.fifo)
    jail.stdin.write("\n")
    jail.stdin.flush()
    with open(failing.fifo, "w"):
        failing.fifo.unlink()
        failing.daemon.server.process.terminate()
        wait_for(lambda: not failing.socket.with_name("egress.sock").exists(), "egress to stop")
    failing.daemon.stop()
    failing.internet.start(failing.faults)


def test_a_record_names_a_credential_only_if_it_was_added(net):
    net.under([KEYED], f"{STATUS} http://api.test:443/clear; {STATUS} https://api.test/keyed")
    assert "credential" not in net.egress(event="request", path="/clear")
    assert net.egress(event="request", path="/keyed")["credential"] == "api"
