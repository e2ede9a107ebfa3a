"""The console's HTTP API without a browser, and a passkey in software."""

import base64
import hashlib
import json
import os
from http.client import HTTPConnection

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from .device import base64url
from .system import PATIENCE, http

PRESENT, VERIFIED = 1, 4


def link(daemon, *flags):
    return daemon.cli("console", *flags).stdout.strip()


def code_of(url):
    return url.rpartition("/")[2]


class Visitor:
    """One browser's worth of state. Each answer is its last line, with `items` and `status`."""

    def __init__(self, url, secret=None):
        self.url, self.secret, self.key_secret = url, secret, None

    def post(self, path, body=None, **options):
        response = http(f"{self.url}/api/{path}", "POST", body or {}, token=self.secret, **options)
        assert not response.getheader("set-cookie")
        *items, last = map(json.loads, response.text.splitlines())
        return {**last, "items": [line["item"] for line in items], "status": response.status}

    def sign_in(self, **credentials):
        answer = self.post("sign-in", credentials)
        self.secret = answer["result"]["secret"] if answer["ok"] else None
        self.key_secret = answer.get("result", {}).get("keySecret")
        return answer

    def call(self, op, **params):
        return self.post("call", {"op": op, "params": params, "keySecret": self.key_secret})

    def stream(self, op):
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE)
        connection.request("POST", "/api/call", json.dumps({"op": op}),
                           {"Authorization": f"Bearer {self.secret}", "Connection": "close"})
        return connection.getresponse()


def visit(daemon, *flags):
    visitor = Visitor(daemon.console_url)
    assert visitor.sign_in(code=code_of(link(daemon, *flags)))["ok"]
    return visitor


class Passkey:
    def __init__(self, origin, private=None):
        self.origin, self.id = origin, base64url(os.urandom(16))
        self.private = private or ec.generate_private_key(ec.SECP256R1())
        public = self.private.public_key().public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
        self.line = f"passkey {origin} {self.id} {base64url(public)}"
        digest = hashlib.sha256(self.line.encode()).digest()
        self.fingerprint = "SHA256:" + base64.b64encode(digest).decode().rstrip("=")

    def assertion(self, namespace, statement, flags=PRESENT | VERIFIED, party="localhost",
                  private=None, **client):
        challenge = hashlib.sha256(f"{namespace}\n{statement}".encode()).digest()
        client = json.dumps({"type": "webauthn.get", "challenge": base64url(challenge),
                             "origin": self.origin, **client}).encode()
        data = hashlib.sha256(party.encode()).digest() + bytes([flags, 0, 0, 0, 0])
        private, scheme = private or self.private, ()
        if isinstance(private, ec.EllipticCurvePrivateKey):
            scheme = (ec.ECDSA(hashes.SHA256()),)
        elif isinstance(private, rsa.RSAPrivateKey):
            scheme = (padding.PKCS1v15(), hashes.SHA256())
        signature = private.sign(data + hashlib.sha256(client).digest(), *scheme)
        return " ".join(map(base64url, (data, client, signature)))

    def proof(self, statement, namespace="gatelatch-approval", **faults):
        signed = self.assertion(namespace, statement, **faults)
        return {"type": "passkey", "signature": f"{self.fingerprint} {signed}"}

    def credentials(self, visitor, nonce=None, **faults):
        nonce = nonce or visitor.post("nonce")["result"]["nonce"]
        return {"credential": self.id, "nonce": nonce,
                "assertion": self.assertion("gatelatch-console", nonce, **faults)}
