"""Usage: seeds.py FOLDER. Adds first inputs to FOLDER/corpus/TARGET, and writes FOLDER/words."""

import base64
import contextlib
import hashlib
import json
import re
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EARLIER, LATER = "2020-01-01T00:00:00Z", "2099-01-01T00:00:00Z"


def listed():
    for line in (ROOT / "tests/fuzz/seeds.txt").read_text().splitlines()[1:]:
        targets, _, text = line.partition(" ")
        data = text.encode().decode("unicode_escape").encode("latin-1")
        yield from ((target, data) for target in targets.split(","))


def signed():
    for kind in "ed25519", "ecdsa", "rsa":
        with tempfile.TemporaryDirectory() as folder:
            key = Path(folder, "key")
            subprocess.run(["ssh-keygen", "-qN", "", "-t", kind, "-f", key]
                           + ["-b2048"] * (kind == "rsa"), check=True)
            armored = subprocess.check_output(
                ["ssh-keygen", "-qY", "sign", "-n", "gatelatch-approval", "-f", key],
                input=b"statement")
            yield "signature", b"ssh\n" + key.with_suffix(".pub").read_bytes() + armored
            yield "ssh", base64.b64decode(b"".join(armored.splitlines()[1:-1]))[10:]


def passkey():
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    public = encoded(bytes.fromhex("302a300506032b6570032100") + bytes(range(32)))
    client = {"type": "webauthn.get", "origin": "https://a.test:8",
              "challenge": encoded(hashlib.sha256(b"gatelatch-approval\nstatement").digest())}
    key = f"passkey {client['origin']} AAAA {public}\n".encode()
    yield "signature", b"passkey\n" + key + b"signer AAAA e30 AAAA"
    yield "passkey", (key + json.dumps(client).encode() + b"\n"
                      + hashlib.sha256(b"a.test").digest() + b"\5\0\0\0\0")


def archive():
    frame = bytes.fromhex("28b52ffd2003190000") + b"{}\n"
    seal = json.dumps({"version": 1, "first": 1, "before": ["A" * 43 + "="],
                       "checkpoint": "fuzz\n2\n" + "A" * 43 + "=\n\n"}).encode()
    yield "archive", frame
    yield "archive", frame + bytes.fromhex("502a4d18") + len(seal).to_bytes(4, "little") + seal


def hello():
    sent = ssl.MemoryBIO()
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), sent,
                                                              server_hostname="a.test")
    with contextlib.suppress(ssl.SSLWantReadError):
        client.do_handshake()
    yield "hello", sent.read()


def shipped():
    yield "policy", (ROOT / "policies/default.yaml").read_bytes()
    yield "zone", Path("/usr/share/zoneinfo/Asia/Tokyo").read_bytes()
    for path in (ROOT / "jail/policy").glob("*.yaml"):
        yield "jail", b"{}\n" + path.read_bytes()


def rows(*listed):
    return "".join(f"{table}\t{key}\t{value if isinstance(value, str) else json.dumps(value)}\n"
                   for table, key, value in listed).encode()


def stored_tokens():
    token = {"format": 1, "id": "a", "subject": "s", "type": "refresh", "scopes": ["a:b"],
             "expiresAt": LATER, "issuedAt": EARLIER, "minter": "m", "state": "live",
             "usesLeft": 2, "tokenSeconds": 900, "secret": "0" * 64, "family": "1" * 64}
    yield "stored-token", rows(("tokens", "a", token), ("lockdown", "current", {"since": 1}),
                               ("tokens", "b", token | {"id": "b", "parent": "a"}))


def stored_approvals():
    vote = {"approver": "bob", "user": "bob", "fingerprint": "f", "grantMs": 60000}
    asked = {"v": 1, "subject": "s", "token": "t", "scope": "persona:write:main", "votes": [vote],
             "effects": ["persona"], "expiresAt": LATER, "warnings": [{"code": "c", "text": "t"}]}
    key = {"name": "ann", "type": "ssh", "key": "k", "fingerprint": "f"}
    for state in "pending", "approved", "sending", "applied":
        summary = asked | {"id": "a", "state": state, "method": "agents.files.set", "grant": "g",
                           "createdAt": EARLIER, "digest": "d", "summary": "s"}
        yield "stored-approval", rows(
            ("approvals.live", "1", "a"), ("approvals.all", "1", "a"),
            ("approvals", "a", summary),
            ("approvals.shown", "a", {"v": 1, "params": {}}), ("approvals.sealed", "a", ""),
            ("approvals.grants", "g", asked | {"id": "g", "approval": "b", "uses": 1}),
            ("approvers", "keys", {"v": 1, "generation": 1, "keys": [key]}))


def stored_history():
    job = {"name": "n", "schedule": {"kind": "at", "at": EARLIER}, "payload": {"kind": "a"}}
    for resource, method, old, new in (("main/SOUL.md", "agents.files.set", "x\n", "y\n"),
                                       ("config", "config.patch", {"a": [1]}, {"b": {"c": 2}}),
                                       ("job:j", "cron.update", job, {"name": "m"})):
        is_file = isinstance(old, str)
        text = old if is_file else json.dumps(old, indent=2, sort_keys=True) + "\n"
        digest = hashlib.sha256(text.encode()).hexdigest()
        version = {"resource": resource, "version": 1, "time": EARLIER, "hash": digest,
                   "origin": "approved"}
        claim = {"id": "c", "method": method, "effects": ["persona", "config", "cron"],
                 "job": "j", "shape": {"a": True}}
        kept = [("heads", resource, {"latest": version, "content": new, "approved": old}),
                ("versions", f"{resource} 0000000001", version), ("claims", "c", claim),
                ("content", digest + "{}" * (not is_file), old), ("flags", "jobs", True)]
        yield "stored-history", rows(*((f"history.{table}", key, {"v": 1, "value": value})
                                       for table, key, value in kept))


def words():
    """The catalog's names, and the short strings of the code that reads requests."""
    yield from re.findall(r"\b[a-z][\w.-]{2,30}", (ROOT / "policies/openclaw.yaml").read_text())
    for module in "policies", "approvals", "audit", "history":
        for path in (ROOT / module).rglob("*.c"):
            yield from re.findall(r'"([\w.:-]{2,30})"', path.read_text())


def main(folder):
    seeds = [*listed(), *signed(), *passkey(), *archive(), *hello(), *shipped(), *stored_tokens(),
             *stored_approvals(), *stored_history()]
    for number, (target, data) in enumerate(seeds):
        (folder / "corpus" / target).mkdir(parents=True, exist_ok=True)
        (folder / "corpus" / target / f"seed-{number}").write_bytes(data)
    (folder / "words").write_text(
        "".join(f'"{word}"\n"\\"{word}\\":"\n' for word in sorted(set(words()))))


main(Path(sys.argv[1]))
