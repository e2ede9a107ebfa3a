"""Clients that know no proxy, and reach hosts by name."""

import pytest
from support import wait_for
from support.internet import ADDRESS, CLOSED, ECHO, KEY

DIRECT = "curl -sS --max-time 50 --noproxy '*'"
HELLO = "import socket; print(socket.create_connection(({!r}, {})).recv(9).decode().strip())"


def greet(host, port=ECHO):
    return f'python3 -c "{HELLO.format(host, port)}"'


@pytest.mark.parametrize("host", ["files.cdn.test", "*.cdn.test", "*"])
def test_plain_tcp_reaches_a_host_that_is_allowed_by_name(net, host):
    rule = {"host": host, "ports": [ECHO], "binaries": ["/usr/bin/python3"]}
    assert net.under([rule], greet("Files.CDN.test.")).stdout == "hello\n"
    assert net.egress(event="connect")["resource"] == f"files.cdn.test:{ECHO}"
    assert net.egress(event="close")["address"] == ADDRESS


def test_a_pattern_and_a_name_can_share_a_port(net):
    rules = [{"host": host, "ports": [ECHO]} for host in ("api.test", "*.cdn.test")]
    script = f"{greet('api.test')}; {greet('files.cdn.test')}; {greet('other.test')}"
    result = net.under(rules, script)
    assert result.stdout == "hello\nhello\n\n"
    assert f"no rule allows a connection to other.test:{ECHO}" in result.stderr


def test_localhost_is_the_hosts_only_on_the_ports_of_its_rule(net):
    rules = [{"host": "localhost", "ports": [ECHO]}]
    assert net.under(rules, greet("localhost")).stdout == "hello\n"
    assert "ConnectionRefused" in net.under(rules, greet("localhost", 80), status=1).stderr


def test_a_names_port_stays_free_for_the_jails_own_server(net):
    code = f"import socket; s = socket.create_server(('127.0.0.1', {ECHO})); "
    rules = [{"host": "api.test", "ports": [ECHO]}]
    assert net.python(rules, code + HELLO.format("api.test", ECHO)).stdout == "hello\n"


def test_requests_are_inspected_and_get_their_key_without_the_proxys_variables(net):
    rules = [{"host": "api.test", "paths": ["/v1/**"], "credential": "api"}]
    net.under(rules, f"{DIRECT} https://api.test/v1/a")
    assert "no rule allows GET" in net.under(rules, f"{DIRECT} https://api.test/admin").stdout
    assert [s["headers"]["authorization"] for s in net.internet.seen()] == [f"Bearer {KEY}"]


def test_the_made_up_address_of_one_name_does_not_lead_to_another(net):
    script = f"{DIRECT} -k --connect-to ::api.test: https://other.test/"
    assert "TLS asks for other.test" in net.under([{"host": "api.test"}], script, status=35).stderr
    script = f"{DIRECT} --connect-to ::api.test: http://other.test/"
    assert "Host differs" in net.under([{"host": "api.test"}], script).stdout
    unused = net.under([{"host": "*"}], f"{DIRECT} http://28.186.1.1/ || true")
    assert "no rule allows" in unused.stderr and net.internet.seen() == []


def test_a_name_reaches_the_resolver_only_once_a_rule_or_a_person_allows_it(net):
    net.hold(policy=net.policy({"host": "*.held.test", "ports": [ECHO], "hold": True}))
    assert net.join("getent hosts secret.test").stdout.startswith("28.186.")
    assert "no rule allows" in net.join(greet("secret.test")).stderr
    assert "needs a person's approval" in net.join(greet("waiting.held.test")).stderr
    assert not net.internet.was_asked("secret") and not net.internet.was_asked("waiting")

    request, = net.daemon.approvals(state="pending", resource=f"waiting.held.test:{ECHO}")
    net.daemon.cli("approvals", "approve", request["id"], "--yes")
    wait_for(lambda: "cannot resolve" in net.join(greet("waiting.held.test")).stderr, "a lookup")
    assert net.internet.was_asked("waiting")


def test_a_port_that_no_rule_has_is_refused_with_the_rule_to_add(net):
    policy, script = net.policy({"host": "*"}), greet("api.test", CLOSED)
    alone = net.sh(script, policy=policy, status=1)
    net.hold(policy=policy)
    for result in alone, net.join(script, status=1):
        assert f'network.allow: {{"host":"api.test","ports":[{CLOSED}]}}' in result.stderr
    assert net.egress(event="refusal", reason="no_rule")["port"] == CLOSED


def test_only_a_jails_own_launcher_can_report_a_refusal(admin):
    admin.hold(policy=admin.policy({"host": "api.test"}))
    params = {"jail": admin.wait_record(event="launch")["jail"], "to": "other.test:22"}
    assert not admin.daemon.rpc("egress.refused", params, "agent.sock")["ok"]


def test_names_outlast_bad_queries_and_more_lookups_than_there_are_addresses(net):
    code = """
import socket
s = socket.socket(type=socket.SOCK_DGRAM)
s.connect(("127.0.0.1", 53))
head = b"ab\\1\\0\\0\\1" + bytes(6)
for bad in b"", head, head + b"\\xc0\\x0c\\0\\1\\0\\1", head + b"\\x3fa", head + b"\\1a\\0\\0":
    s.send(bad)
s.send(head + b"\\1a\\0\\0\\x0f\\0\\1")
assert s.recv(512)[3] & 15 == 5, "a query for MX is refused"
for n in range(17000):
    s.send(head + b"\\6n%05d\\0\\0\\1\\0\\1" % n)
    assert s.recv(512)[-4:-2] == bytes([28, 186])
""" + HELLO.format("api.test", ECHO)
    assert net.python([{"host": "api.test", "ports": [ECHO]}], code).stdout == "hello\n"
