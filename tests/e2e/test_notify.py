"""Webhooks, on a local receiver."""

import base64
import hmac
import json
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import free_port, run, wait_for
from support.held import Held, job
from support.system import PATIENCE


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append(self)
        if self.path == "/hangs":
            self.server.closing.wait()
            return
        statuses = self.server.statuses.get(self.path)
        self.send_response(statuses.pop(0) if statuses else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts, self.statuses, self.closing = [], {}, threading.Event()

    def got(self, path):
        return [post for post in self.posts if post.path == path]

    def wait(self, path, count=1):
        return wait_for(lambda: self.got(path)[count - 1:], f"a post to {path}")[0]


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def serve(stopped, *webhooks, **more):
    stopped.edit_config({"notifications": {"webhooks": list(webhooks), **more}})
    return stopped.start(wait="readyz")


def is_signed(post, key):
    content = f"{post.headers['webhook-id']}.{post.headers['webhook-timestamp']}.".encode()
    mac = base64.b64encode(hmac.digest(key, content + post.body, "sha256")).decode()
    return post.headers["webhook-signature"] == f"v1,{mac}"


def test_each_format_carries_a_signed_summary_and_a_link_and_no_value(stopped, receiver):
    (stopped.home / "own.key").write_text("\ufeffour own secret\r\n")
    (stopped.home / "ntfy.token").write_text("tk_example\n")
    daemon = serve(
        stopped, {"url": f"{receiver.url}/generic", "events": ["approval.*"]},
        {"url": f"{receiver.url}/ntfy", "format": "ntfy", "tokenFile": "ntfy.token"},
        {"url": f"{receiver.url}/slack", "format": "slack", "secretFile": "own.key"},
        consoleUrl="https://console.example/")
    held = Held(daemon, daemon.connect("operator"), *job(
        name="<!channel>\r\nX-Evil: 1", payload={"kind": "agentTurn", "message": "private words"},
        delivery={"mode": "webhook", "to": "https://hook.example/private-path"}))
    link = f"https://console.example/#/approvals/{held.id}"
    generic, ntfy, slack = (receiver.wait(path) for path in ("/generic", "/ntfy", "/slack"))

    made = base64.b64decode((daemon.home / "keys/webhook.key").read_text().removeprefix("whsec_"))
    assert is_signed(generic, made) and is_signed(ntfy, made)
    assert is_signed(slack, b"our own secret")
    body = json.loads(generic.body)
    assert (body["type"], body["link"]) == ("approval.pending", link)
    assert (body["approval"]["id"], body["approval"]["method"]) == (held.id, "cron.add")
    assert (ntfy.headers["Click"], ntfy.headers["Priority"]) == (link, "high")
    assert ntfy.headers["Authorization"] == "Bearer tk_example"
    assert "X-Evil" not in ntfy.headers and b"Add the job" in ntfy.body
    assert b"<!channel>" not in slack.body and f"<{link}|".encode() in slack.body
    assert not any(b"private" in post.body for post in receiver.posts)

    held.approve()
    assert json.loads(receiver.wait("/generic", 2).body)["type"] == "approval.applied"
    daemon.stop()
    assert len(receiver.posts) == 4


def test_a_passing_failure_is_retried_and_a_lasting_one_is_recorded(stopped, receiver):
    receiver.statuses = {"/flaky": [503], "/moved-secret": [307]}
    daemon = serve(stopped, *({"url": receiver.url + path} for path in receiver.statuses))
    Held(daemon, daemon.connect("operator"), *job())
    assert receiver.wait("/flaky", 2).headers["webhook-id"] == (
        receiver.wait("/flaky").headers["webhook-id"])
    record = daemon.wait_record(kind="notification")
    assert "307" in record["reason"]
    assert len(receiver.got("/moved-secret")) == 1 and not receiver.got("/elsewhere")
    assert "moved-secret" not in daemon.log + json.dumps(record)


def test_a_dead_webhook_delays_neither_approvals_nor_other_webhooks(stopped, receiver):
    daemon = serve(stopped, {"url": f"{receiver.url}/hangs"},
                   {"url": f"http://127.0.0.1:{free_port()}/"}, {"url": f"{receiver.url}/live"})
    client = daemon.connect("operator")
    for name in "one", "two":
        Held(daemon, client, *job(name=name)).approve()
    receiver.wait("/live", 2)
    assert len({post.headers["webhook-id"] for post in receiver.got("/hangs")}) == 1


def test_a_notice_outlasts_a_kill_and_is_sent_once(stopped, receiver):
    receiver.statuses = {"/hook": [503] * 100}
    daemon = serve(stopped, {"url": f"{receiver.url}/hook"})
    Held(daemon, daemon.connect("operator"), *job()).deny()
    first = receiver.wait("/hook").headers["webhook-id"]
    daemon.kill()
    receiver.statuses, receiver.posts = {}, []
    Held(daemon.start(wait="readyz"), daemon.connect("operator"), *job(name="second")).deny()
    assert receiver.wait("/hook", 2) and receiver.wait("/hook").headers["webhook-id"] == first
    daemon.stop()
    Held(daemon.start(wait="readyz"), daemon.connect("operator"), *job(name="third"))
    wait_for(lambda: b"third" in receiver.posts[-1].body, "the third notice")
    assert [post.headers["webhook-id"] for post in receiver.posts].count(first) == 1


def test_what_waited_for_a_webhook_that_is_removed_is_given_up(stopped, receiver):
    receiver.statuses = {"/hook": [503] * 100}
    daemon = serve(stopped, {"url": f"{receiver.url}/hook"})
    Held(daemon, daemon.connect("operator"), *job()).deny()
    receiver.wait("/hook")
    daemon.stop()
    assert serve(daemon).wait_record(event="undelivered")["notice"] == "approval.pending"
    daemon.stop()
    receiver.statuses, receiver.posts = {}, []
    serve(daemon, {"url": f"{receiver.url}/hook"})
    Held(daemon, daemon.connect("operator"), *job(name="second"))
    assert b"second" in receiver.wait("/hook").body


@pytest.mark.parametrize("more", [{}, {"consoleUrl": "http://[::1]:8080"}])
def test_a_phone_gets_no_link_to_localhost(stopped, receiver, more):
    daemon = serve(stopped, *({"url": f"{receiver.url}/{name}", "format": name}
                              for name in ("ntfy", "slack")), **more)
    Held(daemon, daemon.connect("operator"), *job())
    assert "Click" not in receiver.wait("/ntfy").headers
    assert b"http" not in receiver.wait("/slack").body


def test_a_webhook_over_tls_must_have_a_trusted_certificate(stopped, tmp_path):
    pem = tmp_path / "own.pem"
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost",
        "-keyout", pem, "-out", pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        daemon = serve(stopped, {"url": f"https://localhost:{server.getsockname()[1]}/"})
        Held(daemon, daemon.connect("operator"), *job())
        with server.accept()[0] as peer, pytest.raises(ssl.SSLError, match="UNKNOWN_CA"):
            context.wrap_socket(peer, server_side=True)


def test_a_sender_runs_only_for_a_webhook(stopped, receiver):
    assert stopped.start().processes("sender") == []
    stopped.stop()
    serve(stopped, {"url": receiver.url})
    wait_for(lambda: len(stopped.processes("sender")) == 1, "the sender")


def test_a_wrong_webhook_is_refused_with_its_line(stopped):
    url = "https://hook.example/"
    for webhook, cure in [({"url": "file:///etc/passwd"}, "https://"), ({}, "needs a url"),
                          ({"url": url, "format": "slak"}, "slack"),
                          ({"url": url, "events": ["drfit"]}, "drift"),
                          ({"url": url, "secretFile": "missing"}, "missing")]:
        stopped.edit_config({"notifications": {"webhooks": [webhook]}})
        error = stopped.cli("serve", status=2).stderr
        assert "gatelatch.yaml:" in error and cure in error


def test_drift_is_announced_without_its_content(stopped, gateway, receiver):
    stopped.edit_config({"history": {"enabled": True}})
    daemon = serve(stopped, {"url": receiver.url + "/hook"})
    daemon.cli("drift")
    (gateway.workspace / "SOUL.md").write_text("Private words.")
    daemon.cli("drift", status=1)
    body = receiver.wait("/hook").body
    assert b"main/SOUL.md was created without approval" in body and b"Private" not in body
