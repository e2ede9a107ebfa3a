"""Egress through a company's proxy, which is a real tinyproxy that knows a name more."""

import base64

import pytest
from support import need
from support.internet import ADDRESS, ECHO, KEY, Internet, Surfer

PORT, PASSWORD = 3128, "correct-horse"
PROXY = f"http://ana:correct%2Dhorse@other.test:{PORT}/"
CURL = "curl -sS --max-time 50"
ALL = [{"host": "*.test", "ports": [80, 443, ECHO, 81]}, {"host": "localhost"}]


@pytest.fixture(scope="module")
def company():
    need("tinyproxy")
    internet = Internet()
    folder = internet.folder
    (folder / "company-hosts").write_text(f"{ADDRESS} api.test files.cdn.test behind.test\n")
    (folder / "tinyproxy.conf").write_text(
        f"Port {PORT}\nListen {ADDRESS}\nBasicAuth ana {PASSWORD}\nLogLevel Connect\n"
        f'LogFile "{folder}/tinyproxy.log"\nConnectPort 443\nConnectPort {ECHO}\n')
    script = f"mount --bind {folder}/company-hosts /etc/hosts; exec tinyproxy -d -c $0"
    try:
        with internet.running("unshare", "--mount", "sh", "-ec", script, folder / "tinyproxy.conf",
                              port=PORT):
            yield internet
    finally:
        internet.finish()


def behind(company, variables=(), proxy=None, no_proxy=None):
    company.restart(variables, egress={"proxy": proxy, "noProxy": no_proxy})
    surfer = Surfer(company, "ordinary")
    log = company.folder / "tinyproxy.log"
    before = len(log.read_text())
    surfer.proxied = lambda: [line.partition("): ")[2].rpartition(" ")[0]
                              for line in log.read_text()[before:].splitlines()
                              if "Request (" in line]
    return surfer


def test_requests_tunnels_and_inspected_tls_go_through_it_after_the_rules(company):
    net = behind(company, proxy=PROXY)
    hello = f"import socket; print(socket.create_connection(('behind.test', {ECHO})).recv(5))"
    result = net.under([{"host": "api.test", "credential": "api"}, *ALL], f"""set -e; env
        {CURL} -d hi 'http://behind.test/a?b'; {CURL} https://api.test/keyed
        {CURL} --cacert /trust/ca.pem https://files.cdn.test/blind; python3 -c "{hello}"
        {CURL} http://no.rule/""")
    assert "b'hello'" in result.stdout and "no rule allows" in result.stdout
    assert net.proxied() == ["POST http://behind.test/a?b", "CONNECT api.test:443",
                             "CONNECT files.cdn.test:443", f"CONNECT behind.test:{ECHO}"]
    plain, keyed, _ = company.seen()
    assert plain["size"] == 2 and keyed["headers"]["authorization"] == f"Bearer {KEY}"
    assert net.egress(event="close")["proxy"] == f"other.test:{PORT}"
    everything = result.stdout + str(company.seen()) + str(net.daemon.records()) + net.daemon.log
    assert "horse" not in everything
    assert base64.b64encode(f"ana:{PASSWORD}".encode()).decode() not in everything


def test_a_websocket_without_a_key_may_be_compressed(company):
    code = """if True:
        import socket
        proxy = socket.create_connection(("127.0.0.1", 18680))
        proxy.sendall(b"GET http://behind.test/socket HTTP/1.1\\r\\nHost: behind.test\\r\\n"
                      b"Upgrade: websocket\\r\\nSec-WebSocket-Key: k\\r\\n"
                      b"Authorization: own\\r\\n\\r\\n")
        answer = proxy.makefile("rb")
        while answer.readline().strip():
            pass
        proxy.sendall(bytes(6))
        print(answer.read()[-8:])"""
    assert behind(company, proxy=PROXY).python(ALL, code).stdout == "b'\\xc1\\x06hidden'\n"


def test_the_daemons_own_variables_are_the_default(company):
    variables = [f"HTTPS_PROXY={PROXY}", "no_proxy=pi.test, .cdn.test"]
    script = f"{CURL} --cacert /trust/ca.pem https://api.test/ https://files.cdn.test/ " \
             "http://api.test/"
    net = behind(company, variables)
    net.under(ALL, script)
    assert net.proxied() == ["CONNECT api.test:443"] and len(company.seen()) == 3
    net = behind(company, variables, proxy="none")
    net.under(ALL, script)
    assert net.proxied() == [] and len(company.seen()) == 3


def test_loopback_and_listed_addresses_are_reached_directly_and_still_checked(company):
    net = behind(company, proxy=PROXY, no_proxy="203.0.113.0/24")
    net.under(ALL, f"{CURL} http://localhost/ http://api.test/")
    assert "loopback address" in net.under([{"host": "*"}],
                                           f"{CURL} --noproxy '' http://localhost/").stdout
    assert net.proxied() == [] and len(company.seen()) == 2


@pytest.mark.parametrize("proxy, url, said", [
    (f"other.test:{PORT}", "http://api.test/", "check the user and password in egress.proxy"),
    (f"other.test:{PORT}", "https://api.test/", "check the user and password in egress.proxy"),
    (PROXY, "https://api.test:81/", "answers 403 for api.test:81"),
    ("other.test:8002", "http://api.test/", "cannot connect to the proxy other.test:8002"),
    ("gone.test:3128", "http://api.test/", "cannot find the address of the proxy gone.test"),
])
def test_a_proxy_that_fails_is_named_and_never_gone_around(company, proxy, url, said):
    assert said in behind(company, proxy=proxy).under(ALL, f"{CURL} {url} || true").stderr
    assert company.seen() == []


def test_a_proxy_that_cannot_be_used_is_refused_without_its_password(stopped):
    stopped.edit_config({"egress": {"proxy": f"socks5://ana:{PASSWORD}@proxy.test:1080"}})
    said = stopped.cli("serve", status=2).stderr
    assert "SOCKS proxies are not supported" in said and PASSWORD not in said
