"""A browser that is enrolled as a device."""

import base64

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from . import Client


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Device:
    """Signs in as the stock Control UI does. tests/e2e/real has the UI itself."""

    def __init__(self, daemon):
        self.daemon, self.key, self.token = daemon, Ed25519PrivateKey.generate(), None
        self.public = base64url(self.key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw))

    def connect(self, link=None, nonce=None):
        code = link and link.partition("#bootstrapToken=")[2]
        client = Client(self.daemon.url)
        challenge = client.event("connect.challenge")
        nonce = nonce or challenge["nonce"]
        signed = f"v2|d|openclaw-control-ui|webchat|operator|a,b|7|{code or self.token}|{nonce}"
        client.nonce, client.hello = nonce, client.call("connect", {
            "minProtocol": 4, "maxProtocol": 4, "role": "operator", "scopes": ["a", "b"],
            "client": {"id": "openclaw-control-ui", "mode": "webchat", "version": "1",
                       "platform": "web"},
            "device": {"id": "d", "publicKey": self.public, "signedAt": 7, "nonce": nonce,
                       "signature": base64url(self.key.sign(signed.encode()))},
            "auth": {"bootstrapToken": code} if code else {"deviceToken": self.token}})
        self.token = client.hello["auth"]["deviceToken"]
        return client


def enrolment(daemon, *flags):
    return daemon.cli("ui", "--device", "phone", "--role", "viewer", "--json", *flags).json["link"]
