"""A jail's network: rules, tunnels, TLS, credentials and bad input."""

import hashlib
import json
import os
import subprocess
import tarfile

import pytest
from support import need, run, wait_for
from support.internet import ADDRESS, ADDRESS6, CLOSED, ECHO, KEY, SILENT, Internet, Surfer

API = {"host": "api.test"}
READS = {**API, "methods": ["GET"], "paths": ["/v1/**"]}
KEYED = {**API, "credential": "api"}
CURL = "curl -sS --max-time 50"
THROUGH = f"{CURL} --cacert /trust/ca.pem"

PRELUDE = """
import socket, ssl, sys
def proxy():
    return socket.create_connection(("127.0.0.1", 18680))
def tunnel(target):
    s = proxy()
    s.sendall(f"CONNECT {target} HTTP/1.1\\r\\n\\r\\n".encode())
    assert b" 200 " in s.recv(4096)
    return s
def status(s, request):
    s.sendall(request)
    return s.recv(65536)[9:12].decode()
"""


def test_plain_http_goes_out_and_is_recorded_with_program_rule_and_bytes(net):
    answer = net.under([{**API, "name": "mine"}], f"{CURL} -d hello http://API.test./a?b=c").json
    assert (answer["path"], answer["size"]) == ("/a?b=c", 5)
    assert "proxy-connection" not in answer["headers"]
    request, close = net.egress(event="request"), net.egress(event="close")
    assert [request[key] for key in ("program", "host", "port", "method", "path", "rule")] == [
        "/usr/bin/curl", "api.test", 80, "POST", "/a", "mine"]
    assert close["address"] == ADDRESS and close["sent"] > 5 and close["received"] > 100


def test_the_proxy_is_the_only_way_out(net):
    direct = net.under([API], f"{CURL} --noproxy '*' http://{ADDRESS}/", status=7)
    assert direct.stdout == "" and net.internet.seen() == []


def test_a_jail_without_rules_gets_no_proxy(net):
    assert "proxy" not in net.sh("env").stdout.lower()


def test_a_refusal_names_the_rule_that_then_allows_it(net):
    refused = net.under([API], f"{THROUGH} https://other.test/", status=56)
    assert net.egress(event="refusal", reason="no_rule")["host"] == "other.test"
    rule = json.loads(refused.stderr.partition("network.allow: ")[2].splitlines()[0])
    assert net.internet.seen() == []
    assert net.under([rule], f"{THROUGH} https://other.test/").json["path"] == "/"


def test_a_name_is_resolved_only_once_a_rule_allows_it(net):
    script = f"{CURL} -o /dev/null -w '%{{http_code}} ' http://nowhere.test/"
    assert net.under([API], script).stdout == "403 "
    assert net.under([{"host": "*.test"}], script).stdout == "502 "
    net.egress(event="failure", reason="name_not_found")


def test_a_host_can_be_open_to_one_program_and_closed_to_another(net):
    fetch = "import urllib.request as u; print(u.urlopen('http://api.test/py').status)"
    script = f'python3 -c "{fetch}"; {CURL} http://api.test/; ' \
             f"cp /usr/bin/curl /tmp/python3; /tmp/python3 -s http://api.test/"
    result = net.under([{**API, "binaries": ["/usr/bin/python3"]}], script)
    assert result.stdout.startswith("200\n") and result.stdout.count("no rule allows") == 2
    assert [seen["path"] for seen in net.internet.seen()] == ["/py"]


@pytest.mark.parametrize("address", [ADDRESS, ADDRESS6])
def test_a_rule_for_an_address_lets_plain_tcp_through_both_ways(net, address):
    code = f"""
import os, socket, threading
s, data = socket.create_connection(({address!r}, {ECHO})), os.urandom(4 << 20)
threading.Thread(target=lambda: (s.sendall(data), s.shutdown(socket.SHUT_WR))).start()
assert s.makefile("rb").read() == b"hello\\n" + data
"""
    net.python([{"host": address, "ports": [ECHO]}] * 2, code)
    close = net.egress(event="close")
    assert (close["sent"], close["received"]) == (4 << 20, (4 << 20) + 6)


def test_a_name_that_leads_to_a_private_address_needs_a_rule_that_names_it(net):
    script = f"{CURL} --noproxy '' -o /dev/null -w '%{{http_code}}' http://localhost/"
    assert net.under([{"host": "*"}], script).stdout == "403"
    assert net.egress(event="refusal")["reason"] == "address_not_public"
    assert net.under([{"host": "*", "addresses": ["127.0.0.1"]}], script).stdout == "200"


def test_no_rule_opens_the_gateways_or_the_daemons_ports(net):
    ports = [net.daemon.port, net.daemon.console_port, int(net.internet.gateway.url[-5:])]
    urls = " ".join(f"http://api.test:{port}/" for port in ports)
    result = net.under([{**API, "ports": ports}], f"{CURL} {urls}")
    assert result.stdout.count("which no rule opens") == 3


def test_tls_passes_through_untouched_unless_a_rule_inspects(admin):
    issuer = "-o /dev/null -w '%{certs}'"
    rules = [READS, {"host": "other.test"}]
    assert "Test CA" in admin.under(rules, f"{THROUGH} {issuer} https://other.test/").stdout
    assert "gatelatch jail" in admin.under(rules, f"{CURL} {issuer} https://api.test/v1").stdout


def test_only_its_own_jail_trusts_a_ca(net):
    theirs = net.under([READS], "cat /etc/gatelatch/ca.pem").stdout
    assert "PRIVATE" not in theirs
    net.under([READS], f"cat >/tmp/ca; {CURL} --cacert /tmp/ca https://api.test/v1", input=theirs,
              status=60)


def test_the_real_server_is_verified(net):
    result = net.under([{"host": "*.test", "methods": ["GET"]}],
                       f"{CURL} https://uncertified.test/")
    assert "hostname mismatch" in result.stdout and net.internet.seen() == []
    assert net.egress(event="failure", reason="tls_failed")["status"] == 502


def test_each_request_of_a_kept_connection_is_checked_on_its_canonical_path(net):
    each = f"{CURL[5:]} --path-as-is -o /dev/null -w '%{{http_code}}:%{{num_connects}} '"
    asked = ["/v1/a", "/x/../v1//%62", "/v1/../admin", "/v1/%2e%2e/admin", "/v1/..%2fadmin",
             "/v1/a -X DELETE"]
    script = "curl " + " --next ".join(f"{each} https://api.test{path}" for path in asked)
    assert net.under([READS], script).stdout == "200:1 200:0 403:0 403:1 400:1 403:1 "
    first, second = net.internet.seen()
    assert (first["path"], second["path"], first["port"]) == ("/v1/a", "/v1/b", second["port"])


def test_neither_a_tunnel_nor_another_host_or_sni_gets_round_a_rule(net):
    code = PRELUDE + """
tls = ssl._create_unverified_context()
get = b"GET /v1/x HTTP/1.1\\r\\nHost: %s\\r\\n\\r\\n"
def secure(target, name):
    return tls.wrap_socket(tunnel(target), server_hostname=name)
print(status(tunnel("api.test:80"), b"GET /admin HTTP/1.1\\r\\n\\r\\n"),
      status(tunnel("other.test:80"), get % b"api.test"),
      status(proxy(), b"GET http://other.test/ HTTP/1.1\\r\\nHost: api.test\\r\\n\\r\\n"),
      status(secure("api.test:443", "api.test"), get % b"other.test"),
      secure("api.test:443", "other.test").recv(99)[9:12].decode())
for target in "other.test", sys.argv[1]:
    try:
        secure(target + ":443", "api.test")
        print("got through")
    except OSError:
        pass
""".replace("sys.argv[1]", repr(ADDRESS))
    result = net.python([READS, {"host": "other.test"}, {"host": f"{ADDRESS}/31"}], code)
    assert result.stdout == "403 421 421 421 421\n" and net.internet.seen() == []


def test_a_body_that_the_server_ignores_does_not_become_a_request(net):
    code = PRELUDE + """
inner = b"DELETE /admin HTTP/1.1\\r\\n\\r\\n"
head = b"%s /v1/deaf HTTP/1.1\\r\\nContent-Length: %d\\r\\n\\r\\n"
print(*(status(tunnel("api.test:80"), head % (method, len(inner)) + inner)
        for method in (b"GET", b"CONNECT")))
"""
    assert net.python([{**API, "paths": ["/v1/**"]}], code).stdout == "200 400\n"
    assert [(s["path"], s["headers"].get("connection")) for s in net.internet.seen()] == [
        ("/v1/deaf", "close")]


def test_the_key_is_added_outside_and_the_jail_never_sees_it(net):
    result = net.under([KEYED], f'env; {CURL} -i -H "Authorization: Bearer $API_KEY" '
                                "https://api.test/ https://api.test/drip")
    assert [s["headers"]["authorization"] for s in net.internet.seen()] == [f"Bearer {KEY}"] * 2
    assert "API_KEY=gatelatch-placeholder-api" in result.stdout and KEY not in result.output
    assert result.stdout.endswith("Bearer " + "*" * len(KEY))
    assert net.egress(event="request")["credential"] == "api"
    assert KEY not in str(net.daemon.records())


def test_a_key_goes_to_its_own_endpoint_only(net):
    net.under([{"host": "*.test", "credential": "api"}],
              f"{CURL} -L https://api.test/redirect http://api.test/clear")
    assert [(s["path"], "authorization" in s["headers"]) for s in net.internet.seen()] == [
        ("/redirect", True), ("/landed", False), ("/clear", False)]
    assert "credential" not in net.egress(event="request", path="/landed")


def test_headers_that_change_a_request_or_cut_up_an_echo_are_dropped_in_any_spelling(net):
    names = ["X-HTTP-Method-Override", "X_HTTP_Method_Override", "X.Original.URL", "Forwarded",
             "Range", "Request-Range", "X_Kept"]
    options = " ".join(f"-H '{name}: mine'" for name in names)
    headers = net.under([KEYED], f"{CURL} {options} https://api.test/").json["headers"]
    assert [name for name in headers if headers[name] == "mine"] == ["x_kept"]


def test_a_key_that_a_websocket_echoes_is_starred_out_and_no_frame_waits(net):
    code = """if True:
        import websocket
        ws = websocket.create_connection("wss://api.test/socket", header=[
            "Sec-WebSocket-Extensions: permessage-deflate"])
        print(ws.recv())
        ws.send("")
        print(ws.recv(), ws.recv(), sep="\\n")
        try:
            ws.recv()
        except websocket.WebSocketConnectionClosedException:
            print("closed")"""
    starred = f"Bearer {'*' * len(KEY)}"
    assert net.python([KEYED], code).stdout.splitlines() == [
        starred, starred * 10000, "end", "closed"]
    assert "sec-websocket-extensions" not in net.internet.seen()[-1]["headers"]


def test_a_launch_cannot_name_an_unknown_credential_or_mount_a_key(net):
    assert "`credentials`" in net.under([{**API, "credential": "nope"}], "true", status=125).stderr
    mount = {"filesystem": {"mounts": {"/k": {"source": str(net.internet.folder / "keys")}}}}
    assert "a credential" in net.sh("true", policy=mount, status=125).stderr


def test_bodies_arrive_whole_in_every_framing(net):
    data = os.urandom(3 << 20)
    (net.internet.folder / "www/big").write_bytes(data)
    put = f"{CURL} -o /dev/null https://api.test/up"
    result = net.under([KEYED], f"""set -e; cd /tmp; {CURL} -O https://api.test/big
        {put} -T big; {put} -T - <big; {CURL} -I https://api.test/big | grep -i length
        {CURL} https://api.test/unframed""")
    assert result.stdout.split() == ["Content-Length:", str(len(data)), "all", "of", "it"]
    assert [s["sha256"] for s in net.internet.seen() if s["method"] == "PUT"] == [
        hashlib.sha256(data).hexdigest()] * 2


@pytest.mark.parametrize("opening", ["proxy()", "tunnel('api.test:443')"])
def test_a_reader_that_stops_holds_the_server_back(net, opening):
    blocked = net.internet.folder / "blocked"
    blocked.unlink(missing_ok=True)
    ask = ("s.sendall(b'GET http://api.test/endless HTTP/1.1\\r\\n\\r\\n')" if opening == "proxy()"
           else "s = ssl._create_unverified_context().wrap_socket(s); "
                "s.sendall(b'GET /endless HTTP/1.1\\r\\n\\r\\n')")
    code = f"{PRELUDE}s = {opening}; {ask}; print('ready', flush=True); input()"
    net.start('python3 -c "$CODE"', "--env", f"CODE={code}", policy=net.policy(API))
    assert 0 < int(wait_for(lambda: blocked.exists() and blocked.read_text())) < 48 << 20


BAD_REQUESTS = [
    b"\x00\x01\x02", b"GET\r\n\r\n", b"GET http://api.test/ HTTP/1.1\n\n",
    b"GET /local HTTP/1.1\r\n\r\n", b"GET ftp://api.test/ HTTP/1.1\r\n\r\n",
    b"GET http://user@api.test/ HTTP/1.1\r\n\r\n", b"CONNECT api.test HTTP/1.1\r\n\r\n",
    b"CONNECT api.test:99999 HTTP/1.1\r\n\r\n", b"GET http://api.test/ HTTP/2.0\r\n\r\n",
    b"GET http://api.test/" + b"a" * 100000,
    *(b"POST http://api.test/ HTTP/1.1\r\n%s\r\n\r\n" % lines for lines in [
        b"Content-Length: 1\r\nTransfer-Encoding: chunked", b"Content-Length: -1",
        b"Content-Length: 1\r\nContent-Length: 2", b"Transfer-Encoding: gzip", b"A: b\r\n c",
        b"A: b\nContent-Length: 3", b"A : b", b"Host: api.test\r\nHost: api.test"]),
]


def test_a_bad_request_gets_a_400_and_a_record(net):
    code = f"{PRELUDE}print(*(status(proxy(), bad) for bad in eval(input())))"
    assert net.python([API], code, input=repr(BAD_REQUESTS)).stdout.split() == [
        "400"] * len(BAD_REQUESTS)
    assert len(net.daemon.records(session=net.label, reason="bad_request")) == len(BAD_REQUESTS)
    assert net.internet.seen() == []


def test_one_jail_cannot_take_every_connection(net):
    code = f"""{PRELUDE}
held = [tunnel("api.test:80") for _ in range(256)]
print(status(proxy(), b"GET http://api.test/ HTTP/1.1\\r\\n\\r\\n"))"""
    assert net.python([API], code).stdout == "503\n"


def test_a_dead_or_slow_server_gets_a_502_or_504():
    internet = Internet(egress={"idleTimeout": "1s"})
    try:
        urls = [f"http://api.test{rest}" for rest in (f":{CLOSED}/", f":{SILENT}/", "/garbage")]
        result = Surfer(internet, "ordinary").under(
            [{**API, "ports": [80, CLOSED, SILENT]}],
            f"{CURL} -w '%{{http_code}} ' " + " ".join(f"-o /dev/null {url}" for url in urls))
        assert result.stdout == "502 504 502 "
    finally:
        internet.finish()


def test_git_npm_and_python_work_unchanged(net, tmp_path):
    www, git = net.internet.folder / "www", [need("git"), "-c", "user.name=t", "-c", "user.email=t"]
    (tmp_path / "package.json").write_text('{"name": "tiny", "version": "1.0.0"}')
    with tarfile.open(www / "tiny.tgz", "w:gz") as archive:
        archive.add(tmp_path / "package.json", "package/package.json")
    (www / "tiny").write_text(json.dumps({"name": "tiny", "versions": {"1.0.0": {
        "name": "tiny", "version": "1.0.0", "dist": {"tarball": "https://api.test/tiny.tgz"}}}}))
    for step in ("init", "add .", "commit -m first", f"clone --bare . {www}/repo.git",
                 f"-C {www}/repo.git update-server-info"):
        run(*git, *step.split(), cwd=tmp_path)

    policy = net.policy({**API, "methods": ["GET"]})
    node = os.path.dirname(os.path.dirname(subprocess.getoutput(f"realpath {need('node')}")))
    policy["filesystem"]["mounts"]["/node"] = {"source": node}
    result = net.sh("""set -e; PATH=/node/bin:$PATH; git clone -q https://api.test/repo.git; cd repo
        python3 -c "import urllib.request as u; u.urlopen('https://api.test/')"; rm package.json
        npm install --fetch-retries 0 --no-audit --no-update-notifier \\
            --registry https://api.test tiny >&2
        cat node_modules/tiny/package.json""", policy=policy)
    assert result.json["name"] == "tiny"
