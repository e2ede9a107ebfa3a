"""The gateway's HTTP routes through gatelatch."""

import contextlib
import threading
from http.client import HTTPConnection, IncompleteRead

import pytest
import websocket

from support import wait_for

HISTORY = "/sessions/agent%3Amain%3Amain/history"


def serve(gateway, path, *pieces, status=200, headers=()):
    """A piece is bytes, or an Event to wait for."""
    def route(handler):
        handler.send_response(status)
        for name, value in dict(headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        for piece in pieces:
            if isinstance(piece, bytes):
                handler.wfile.write(piece)
                handler.wfile.flush()
            else:
                piece.wait(30)

    gateway.http_routes[path] = route


def open_stream(daemon, token):
    connection = HTTPConnection("127.0.0.1", daemon.port, timeout=30)
    connection.request("GET", HISTORY, headers={"Authorization": f"Bearer {token}"})
    return connection.getresponse()


def test_the_uis_files_are_fetched_with_no_credential(daemon, gateway):
    serve(gateway, "/", b"<html>", headers={"Content-Type": "text/html", "Set-Cookie": "a=b"})
    page = daemon.http("/", token=daemon.mint("operator"), headers={"Cookie": "c=d"})
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html")
    assert page.text.startswith("<html><style>") and "gatelatch ui" in page.text
    assert "Set-Cookie" not in page.headers
    assert not {"authorization", "cookie"} & set(map(str.lower, gateway.http_requests[0].headers))


def test_a_link_that_shows_a_chat_needs_no_token_and_ends_in_a_lockdown(daemon, gateway):
    links = ["/share/session", "/api/artifacts/download/a", "/__openclaw__/board/s/w/index.html"]
    for path in links + ["/sw.js"]:
        serve(gateway, path, b"shown")
    assert {daemon.http(path, token=daemon.mint("operator")).text for path in links} == {"shown"}
    assert not any("Authorization" in request.headers for request in gateway.http_requests)
    daemon.cli("lockdown")
    assert [daemon.http(path).status for path in links + ["/sw.js"]] == [503, 503, 503, 200]


def test_a_page_cannot_reach_a_plugin_that_claims_its_path(daemon, gateway):
    serve(gateway, "/", b"<html>")
    serve(gateway, "/dashboard/plugin", b"the plugin")
    assert daemon.http("/dashboard/plugin?token=guess").text == "<html>"
    assert [request.path for request in gateway.http_requests] == ["/"]


def test_a_guarded_route_needs_its_scope_and_gets_only_listed_headers(daemon, gateway):
    serve(gateway, HISTORY, b"{}")
    assert daemon.http(HISTORY).status == 401
    assert daemon.http(HISTORY, token=gateway.token).status == 401
    refused = daemon.http(HISTORY, token=daemon.mint(scopes=["chat:read:other"]))
    assert refused.status == 403 and "chat:read" in refused.text
    assert not gateway.http_requests

    assert daemon.http(HISTORY, token=daemon.mint("viewer"), headers={
        "x-openclaw-scopes": "operator.admin", "Range": "bytes=0-3"}).text == "{}"
    headers = gateway.http_requests[0].headers
    assert headers["Authorization"] == f"Bearer {gateway.token}"
    assert not {"x-openclaw-scopes", "range", "accept-encoding"} & set(map(str.lower, headers))
    assert daemon.wait_record(kind="call", decision="allow")["path"] == HISTORY


def test_an_unlisted_route_never_reaches_the_gateway(daemon, gateway):
    token = daemon.mint("operator")
    for method, path in (("POST", "/hooks/agent"), ("POST", "/"), ("GET", "/api/v1/admin/rpc")):
        assert daemon.http(path, method, token=token).status == 404
    assert not gateway.http_requests


def test_a_change_over_http_has_its_record_and_its_outcome(daemon, gateway):
    serve(gateway, "/v1/embeddings", b"[]")
    body = {"model": "openclaw", "input": "text"}
    assert daemon.http("/v1/embeddings", "POST", body, token=daemon.mint("chat")).text == "[]"
    [record] = daemon.records(kind="call", method="POST /v1/embeddings")
    assert daemon.wait_record(kind="outcome", ref=record["ref"])["outcome"] == "applied"


def test_a_stream_flows_at_once_and_hides_a_token_split_between_pieces(daemon, gateway):
    secret, go = gateway.token.encode(), threading.Event()
    serve(gateway, HISTORY, b"one\n" + secret[:5], go, secret[5:] + b"\n",
          headers={"ETag": gateway.token})
    stream = open_stream(daemon, daemon.mint("viewer"))
    assert stream.readline() == b"one\n"
    go.set()
    assert stream.read() == b"*" * len(secret) + b"\n"
    assert stream.headers["ETag"] == "*" * len(secret)


def test_revocation_cuts_a_stream(daemon, gateway):
    serve(gateway, HISTORY, b"one\n", never := threading.Event())
    stream = open_stream(daemon, token := daemon.mint("viewer"))
    assert stream.readline() == b"one\n"
    daemon.cli("token", "revoke", token.id)
    with pytest.raises(IncompleteRead):
        stream.read()
    never.set()


def test_an_answer_that_cannot_be_masked_or_is_cut_short_fails(daemon, gateway):
    token = daemon.mint("viewer")
    serve(gateway, HISTORY, b"packed", headers={"Content-Encoding": "gzip"})
    assert daemon.http(HISTORY, token=token).status == 502
    serve(gateway, HISTORY, b"half", headers={"Content-Length": "8"})
    with pytest.raises(IncompleteRead):
        daemon.http(HISTORY, token=token)
    gateway.stop()
    assert daemon.http(HISTORY, token=token).status == 502


def test_other_sites_origins_and_hosts_are_refused_until_listed(stopped, gateway):
    serve(gateway, "/", b"page")
    stopped.edit_config({"listen": {"origins": ["https://ui.example"], "hosts": ["ui.example"]}})
    daemon = stopped.start(wait="readyz")
    port = daemon.port
    for headers in ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"},
                    {"Host": "ui.example", "Origin": "https://ui.example"}):
        assert daemon.http("/", headers=headers).status == 200
    for headers in ({"Host": f"rebound.example:{port}"}, {"Origin": "null"},
                    {"Origin": "https://ui.example.evil.example"}, {"Origin": "http://ui.example"},
                    {"Origin": daemon.console_url}):
        refused = daemon.http("/", headers=headers)
        assert refused.status == 403 and "gatelatch.yaml" in refused.text
    with pytest.raises(websocket.WebSocketBadStatusException):
        daemon.connect("viewer", origin="https://evil.example")
    wait_for(lambda: len(daemon.records(kind="refusal")) == 6, "the records")


def test_open_streams_do_not_keep_a_client_out(daemon, gateway):
    serve(gateway, HISTORY, b"one\n", end := threading.Event())
    token = daemon.mint("viewer")
    streams = [open_stream(daemon, token) for _ in range(256)]
    assert daemon.connect("viewer", subject="other").call("status")
    end.set()
    assert streams[0].read() == b"one\n"


def test_records_name_the_client_only_as_a_trusted_proxy_saw_it(stopped):
    stopped.edit_config({"listen": {"trustedProxies": ["127.0.0.2", "198.51.100.0/24"]}})
    stopped.edit_policy({"rates": {"failedLogins": "1/h"}})
    daemon = stopped.start(wait="readyz")

    def get(source, token, *forwarded):
        connection = HTTPConnection("127.0.0.1", daemon.port, 30, (source, 0))
        connection.putrequest("GET", HISTORY)
        connection.putheader("Authorization", f"Bearer {token}")
        for line in forwarded:
            connection.putheader("X-Forwarded-For", line)
        connection.endheaders()
        with contextlib.closing(connection):
            return connection.getresponse().status

    for peer, source, *forwarded in [
            ("192.0.2.7", "127.0.0.2", "192.0.2.66, 192.0.2.7"),
            ("192.0.2.7", "127.0.0.2", "192.0.2.66", "192.0.2.7:4711, 198.51.100.1"),
            ("[2001:db8::7]", "127.0.0.2", "junk, 2001:DB8::7"),
            ("127.0.0.2", "127.0.0.2", "192.0.2.66, unknown"),
            ("127.0.0.1", "127.0.0.1", "192.0.2.66")]:
        token = daemon.mint("viewer")
        get(source, token, *forwarded)
        assert daemon.wait_record(kind="call", token=token.id)["peer"].rpartition(":")[0] == peer
    guesses = [get("127.0.0.2", "guess", f"192.0.2.{client}") for client in (1, 1, 2)]
    assert guesses == [401, 429, 401]


def test_a_websocket_behind_a_trusted_proxy_is_the_clients_too(stopped):
    for wrong, cure in ("0.0.0.0/0", "list the proxy alone"), ("localhost", "such as 127.0.0.1"):
        stopped.edit_config({"listen": {"trustedProxies": [wrong]}})
        assert cure in stopped.cli("serve", status=2).stderr
    stopped.edit_config({"listen": {"trustedProxies": ["127.0.0.1"]}})
    daemon = stopped.start(wait="readyz")
    daemon.connect("viewer", header=["X-Forwarded-For: 192.0.2.7"])
    assert daemon.wait_record(kind="connect")["peer"] == "192.0.2.7:0"


@pytest.mark.parametrize("written", ["/claw", " claw/ "])
def test_the_ui_is_served_beneath_the_gateways_base_path(stopped, gateway, written):
    gateway.edit_config({"gateway": {"controlUi": {"basePath": written}}})
    for path in "/claw/", "/claw/assets/a.js", "/claw/control-ui-config.json":
        serve(gateway, path, path.encode())
    daemon = stopped.start(wait="readyz")
    minted = daemon.cli("ui", "--json").json
    assert minted["link"].startswith(f"{daemon.http_url}/claw/#token=")
    assert daemon.http("/claw/settings/agents").text == "/claw/"
    for page in "/", "/claw":
        assert daemon.http(page).headers["Location"] == "/claw/"
    assert daemon.http("/claw/assets/a.js", headers={"Accept-Encoding": "br"}).status == 200
    assert gateway.http_requests[-1].headers["Accept-Encoding"] == "br"
    assert daemon.http("/claw/control-ui-config.json").status == 401
    assert daemon.http("/claw/control-ui-config.json", token=minted["token"]).status == 200
    before = len(gateway.http_requests)
    for path in "/claw/v1/models", f"/claw{HISTORY}", "/clawassets/a.js", "/claw/claw/sw.js":
        assert daemon.http(path, token=minted["token"]).status == 404
    assert len(gateway.http_requests) == before


def test_a_base_path_that_is_no_plain_path_is_not_used(stopped, gateway):
    gateway.edit_config({"gateway": {"controlUi": {"basePath": "/a HTTP/1.0\r\nX: y"}}})
    daemon = stopped.start(wait="readyz")
    assert daemon.http("/").status == 200
    assert [request.path for request in gateway.http_requests] == ["/"]
    assert "basePath" in daemon.log


def test_a_plugins_code_is_had_for_a_cookie_that_opens_nothing_else(daemon, gateway):
    code = "/__openclaw__/plugins/control-ui/workboard/0/index.js"
    for path in code, "/control-ui-config.json":
        serve(gateway, path, b"{}")
    token = daemon.mint("viewer")
    given = daemon.http("/control-ui-config.json", token=token).headers["Set-Cookie"]
    cookie = {"Cookie": f"a=b; {given.partition(';')[0]}"}
    assert token not in given and "HttpOnly" in given
    assert daemon.http(code, headers=cookie).status == 200
    assert "Cookie" not in gateway.http_requests[-1].headers
    for path, headers in [(code, {}), (code, {"Cookie": f"gatelatch-ui={token.id}"}),
                          (HISTORY, cookie), ("/control-ui-config.json", cookie)]:
        assert daemon.http(path, headers=headers).status == 401
    daemon.cli("token", "revoke", token.id)
    assert daemon.http(code, headers=cookie).status == 401
