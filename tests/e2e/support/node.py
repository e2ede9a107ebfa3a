"""Nodes: a scripted one that shakes hands as the mobile apps do, and OpenClaw's own."""

import base64
import contextlib
import hashlib
import json
import uuid

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from . import openclaw
from .client import Client, Refused
from .device import base64url
from .system import PATIENCE, Server, wait_for

OPERATOR_SCOPES = ["operator.admin", "operator.read", "operator.write", "operator.talk.secrets"]


def node_token(daemon, *flags, subject=None):
    subject = subject or f"node-{uuid.uuid4().hex[:8]}"
    return daemon.cli("token", "mint", "--json", "--subject", subject, "--role", "node",
                      *flags).json


def read_setup_code(code):
    return json.loads(base64.urlsafe_b64decode(code + "=" * (-len(code) % 4)))


def approve_pairing(daemon, subject):
    request = daemon.wait_approval(method="node.pair", subject=subject)["id"]
    daemon.cli("approvals", "approve", request, "--yes")
    daemon.wait_record(kind="token", event="paired", approval=request)
    return request


class Phone:
    """One key for both of its connections, each signed in OpenClaw's form "v3"."""

    def __init__(self, daemon, token=None, commands=("device.info", "location.get")):
        self.daemon, self.commands, self.name = daemon, list(commands), "Ada's phone"
        self.auth = {"token": token}
        self.key = Ed25519PrivateKey.generate()
        self.public = self.key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)
        self.id = hashlib.sha256(self.public).hexdigest()

    def attempt(self, role="node", url=None, auth=None, **changes):
        """One handshake. Raises Refused."""
        client, auth = Client(url or self.daemon.url), auth or self.auth
        self.daemon._clients.append(client)
        challenge = client.challenge = client.event("connect.challenge")
        mode, scopes = ("node", []) if role == "node" else ("ui", OPERATOR_SCOPES)
        scopes = changes.pop("scopes", scopes)
        signed_at = challenge["ts"] + changes.pop("skew", 0)
        token = auth.get("token") or auth.get("deviceToken") or auth.get("bootstrapToken") or ""
        signed = "|".join(["v3", self.id, "openclaw-ios", mode, role, ",".join(scopes),
                           str(signed_at), token, challenge["nonce"], "ios 26.0", "iphone"])
        client.hello = client.call("connect", {
            "minProtocol": 4, "maxProtocol": 4, "role": role, "scopes": scopes, "auth": auth,
            "client": {"id": "openclaw-ios", "mode": mode, "version": "2026.9.6",
                       "displayName": self.name, "platform": "iOS 26.0", "deviceFamily": "iPhone"},
            "caps": [], "commands": self.commands if role == "node" else [], "locale": "en",
            "device": {"id": self.id, "publicKey": base64url(self.public),
                       "signedAt": signed_at, "nonce": challenge["nonce"],
                       "signature": base64url(self.key.sign(signed.encode()))},
            **changes})
        return client

    def refused(self, **options):
        try:
            self.attempt(**options)
        except Refused as refusal:
            return refusal
        raise AssertionError("it was let in")

    def connect(self, **options):
        """Tries again while it is told to at once, as the apps do."""
        def attempt():
            try:
                return self.attempt(**options)
            except Refused as refusal:
                if refusal.details.get("reason") != "startup-sidecars":
                    raise

        return wait_for(attempt, "the node to be let in")

    def pair(self, subject):
        assert self.refused().details["code"] == "PAIRING_REQUIRED"
        approve_pairing(self.daemon, subject)
        return self.connect()

    def obey(self, client, result):
        """Answers the next command, and returns it."""
        command = client.event("node.invoke.request")
        client.call("node.invoke.result", {"id": command["id"], "nodeId": self.id, "ok": True,
                                           "payloadJSON": json.dumps(result)})
        return command


def paired_phone(daemon, *flags, **options):
    """A phone with a token of its own, and its open connection."""
    minted = node_token(daemon, *flags)
    phone = Phone(daemon, minted["token"], **options)
    phone.grant, phone.subject = minted["id"], minted["subject"]
    return phone, phone.pair(phone.subject)


def node_event(name, **payload):
    return "node.event", {"event": name, "payloadJSON": json.dumps(payload)}


@contextlib.contextmanager
def node_host(home, *args, **env):
    """The unmodified `openclaw node run`."""
    home.mkdir(exist_ok=True)
    server = Server([openclaw.PROGRAM, "node", "run", *args], home / "node.log",
                    env=openclaw.environment(home, **env), cwd=home)
    server.wait_for_text = lambda text: server.wait_until(lambda: text in server.output, text,
                                                          5 * PATIENCE)
    try:
        yield server
    finally:
        server.stop()
