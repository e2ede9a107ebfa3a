"""Proving the log: tampering, rollback, damage, receipts, and a verifier that is not ours."""

import base64
import json
import random
import re
import shutil
import textwrap
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from support import CACHE, need, run
from support.stored import audit, fixture, key, leaf, root, tables, term

DATA = Path(__file__).parent / "data"


@pytest.fixture
def home(tmp_path):
    return fixture(1, tmp_path / "v1")


def test_the_first_format_reads_as_documented(home):
    with tables(home) as store:
        values = list(store.items("records").values())
        summary = store.get("index", b"\x06" + key(256))
        node = store.get("tree", key(32) + b"\x04")
    lines = [value[32:] for value in values]
    leaves = [leaf(line) for line in lines]
    assert len(lines) > 300 and leaves == [value[:32] for value in values]
    assert node == root(leaves[16:32]) and term(4, "health") in summary[49:]
    assert audit(home, "export").stdout.encode() == b"".join(line + b"\n" for line in lines)
    assert audit(home, "verify", "--json").json["root"] == base64.b64encode(root(leaves)).decode()


def test_the_second_format_reads_as_documented(tmp_path):
    home = fixture(2, tmp_path)
    lines = []
    for file in sorted((home / "archive").iterdir()):
        packed = file.read_bytes()
        seal = json.loads(packed[packed.rindex(bytes.fromhex("502a4d18")) + 8:])
        assert seal["first"] == len(lines) and len(seal["before"]) == len(lines).bit_count()
        lines += run(need("zstd"), "-dc", file).stdout.encode().splitlines()
        signed = base64.b64encode(root([leaf(line) for line in lines])).decode()
        assert seal["checkpoint"].split("\n")[1:3] == [str(len(lines)), signed]
        audit(home, "verify-archive", file)
    with tables(home) as store:
        assert store.get("meta", b"archived") == key(len(lines)) and len(lines) > 300
        assert min(store.items("records")) == store.get("meta", b"pruned") > key(0)
        lines += [value[32:] for name, value in store.items("records").items()
                  if name >= store.get("meta", b"archived")]
    assert audit(home, "export").stdout.encode() == b"".join(line + b"\n" for line in lines)
    assert audit(home, "verify", "--json").json["checked"] == len(lines)


@pytest.mark.parametrize("number", [1, 2])
def test_a_daemon_goes_on_from_each_format(stopped, tmp_path, number):
    for folder in ("store", "keys"):
        shutil.rmtree(stopped.home / folder)
    fixture(number, stopped.home)
    export = stopped.cli("audit", "export").stdout
    (tmp_path / "saved").write_text(stopped.cli("audit", "checkpoint").stdout)
    stopped.edit_config({"history": {"enabled": True}})
    stopped.start().mint("viewer")
    assert [a["state"] for a in stopped.approvals()] == ["applied"] * number
    assert number == 1 or stopped.cli("history", "main/SOUL.md", "3").stdout.endswith("Rule 2.\n")
    stopped.cli("audit", "archive", "--before", "2100-01-01", "--yes")
    stopped.cli("audit", "receipt", stopped.approvals()[0]["id"])
    stopped.cli("audit", "verify", "--checkpoint", tmp_path / "saved")
    assert stopped.cli("audit", "export").stdout.startswith(export)
    stopped.stop()
    with tables(stopped.home) as store:
        assert store.get("meta", b"format") == b"2"


def edit(store):
    store.put("records", key(100), store.get("records", key(100)).replace(b"allow", b"deny!"))


def edit_and_rehash(store):
    edit(store)
    line = store.get("records", key(100))[32:]
    store.put("records", key(100), leaf(line) + line)


def edit_and_rebuild(store):
    edit_and_rehash(store)
    leaves = [value[:32] for value in store.items("records").values()]
    for name in store.items("tree"):
        end = int.from_bytes(name[:8], "big")
        store.put("tree", name, root(leaves[end - (1 << name[8]):end]))


def swap(store):
    first, second = store.get("records", key(100)), store.get("records", key(101))
    store.put("records", key(100), second)
    store.put("records", key(101), first)


def cut(store):
    for name in list(store.items("records"))[290:]:
        store.delete("records", name)


def append(store):
    size = len(store.items("records"))
    line = b'{"seq":%d}' % size
    store.put("records", key(size), leaf(line) + line)


def forge_head(store):
    store.put("meta", b"head", store.get("meta", b"head").replace(b"\n3", b"\n2", 1))


@pytest.mark.parametrize("tamper, verdict", [
    (edit, "record 100 was edited"),
    (lambda store: store.delete("records", key(100)), "record 100 was deleted"),
    (lambda store: store.put("records", key(99) + b"x", b"{}"), "inserted before record 100"),
    (swap, "record 100 was moved"),
    (edit_and_rehash, "records from 96 to 111"),
    (edit_and_rebuild, "differ from what a stored checkpoint signed"),
    (cut, "records from 290 on were deleted"),
    (append, "added unsigned"),
    (forge_head, "signature is wrong"),
    (lambda store: store.delete("index", b"\x06" + key(256)), "audit reindex"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_verify_names_the_first_bad_record(home, tamper, verdict):
    with tables(home) as store:
        tamper(store)
    assert verdict in audit(home, "verify", status=1).stderr
    assert audit(home, "query", "--json", "--limit", "400").lines


@pytest.mark.parametrize("tamper", [edit_and_rebuild, cut, append, forge_head])
def test_a_forgery_is_never_signed_over(home, tamper):
    with tables(home) as store:
        tamper(store)
    assert "damaged" in audit(home, "reindex", status=1).stderr


def test_rollback_and_a_fork_fail_against_a_saved_checkpoint(daemon, tmp_path):
    saved, public, old = tmp_path / "saved", tmp_path / "key", tmp_path / "old"
    daemon.stop()
    shutil.copytree(daemon.home / "store", old)
    daemon.start()
    # As Windows would save them.
    for path, command in ((saved, "checkpoint"), (public, "key")):
        path.write_text("\ufeff" + daemon.cli("audit", command).stdout, newline="\r\n")
    verify = ("audit", "verify", "--checkpoint", saved, "--key", public)
    daemon.cli(*verify)
    daemon.stop()

    shutil.copytree(old, daemon.home / "store", dirs_exist_ok=True)
    daemon.cli("audit", "verify")
    assert "rolled back: it has" in daemon.cli(*verify, status=1).stderr
    daemon.start().restart()
    assert "not those of the saved checkpoint" in daemon.cli(*verify, status=1).stderr


@pytest.mark.parametrize("copy", [
    lambda text: text.replace("\n\n", "\n"),
    lambda text: "\n" + textwrap.indent(text, "    ").replace("\n", " \n\n"),
    lambda text: json.dumps({"kind": "checkpoint", "checkpoint": text}),
], ids=["without its empty line", "indented", "in JSON"])
def test_a_checkpoint_is_read_as_people_copy_it(home, copy):
    page = audit(home, "report").stdout
    (home / "saved").write_text(copy(re.findall("<pre><code>(.*?)</code>", page, re.S)[-1]))
    assert "extends" in audit(home, "verify", "--checkpoint", home / "saved").stdout


def test_another_log_s_key_or_checkpoint_is_refused(home, stopped):
    (home / "theirs").write_text(stopped.cli("audit", "checkpoint").stdout)
    theirs = stopped.cli("audit", "key").stdout.strip()
    assert "of the log" in audit(home, "verify", "--key", theirs, status=1).stderr
    assert "of the log" in audit(home, "verify", "--checkpoint", home / "theirs", status=1).stderr
    audit(home, "verify", "--checkpoint", "/dev/null", status=2)


def test_damaged_pages_get_a_message_not_a_crash(home):
    path = home / "store/data.mdb"
    sound = path.read_bytes()
    chance = random.Random(1)
    refused = 0
    for _ in range(15):
        data = bytearray(sound)
        for page in chance.sample(range(len(data) // 4096), 3):
            at = page * 4096 + chance.choice([0, 10, 16, 40, 2000])
            data[at:at + 200] = chance.randbytes(200)
        path.write_bytes(data)
        for command in ("verify", "query"):
            result = audit(home, command, status=None, env={"ASAN_OPTIONS": "detect_leaks=0"})
            assert result.returncode == 0 or (result.returncode == 1 and result.stderr)
            refused += result.returncode
    assert refused >= 8


def test_go_s_tlog_accepts_our_checkpoints_and_proofs(home):
    with tables(home) as store:
        name, older = list(store.items("checkpoints").items())[-2]
        size = len(store.items("records"))
    (home / "older").write_bytes(older)
    proofs = [audit(home, "prove", seq).json for seq in (0, 17, 255, 256, size - 1)]
    proofs.append(audit(home, "prove", "--older", int.from_bytes(name, "big")).json)
    proofs.append({**proofs[1], "record": proofs[0]["record"]})
    verdicts = run(need("go"), "run", DATA / "tlog_check.go", proofs[0]["key"], home / "older",
                   input="\n".join(map(json.dumps, proofs)),
                   env={"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "CGO_ENABLED": "0",
                        "GOCACHE": str(CACHE / "go")}).stdout.splitlines()
    assert verdicts == ["ok"] * 6 + ["invalid transparency proof"]


def signed_anew(home, receipt, lines):
    """What a thief of the log's key could make: a receipt from a log of these four records."""
    leaves = [leaf(line.encode()) for line in lines]
    origin, key_id = receipt["key"].split("+")[:2]
    body = f"{origin}\n4\n{base64.b64encode(root(leaves)).decode()}\n"
    secret = load_pem_private_key((home / "keys/audit.key").read_bytes(), None)
    signature = base64.b64encode(bytes.fromhex(key_id) + secret.sign(body.encode())).decode()
    proofs = [[leaves[i ^ 1], root(leaves[2:] if i < 2 else leaves[:2])] for i in range(4)]
    return {"checkpoint": f"{body}\n\u2014 {origin} {signature}\n", "records": [
        {"seq": i, "record": line, "proof": [base64.b64encode(h).decode() for h in proofs[i]]}
        for i, line in enumerate(lines)]}


def test_a_receipt_holds_offline_and_fails_when_touched(daemon, tmp_path):
    for name in ("ana", "eve"):
        run(need("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", tmp_path / name)
    daemon.cli("approvers", "add", "ana", tmp_path / "ana.pub", "--yes")
    daemon.connect("operator").send(
        "agents.files.set", {"agentId": "main", "name": "SOUL.md", "content": "Sé bréf.\n"})
    held = daemon.wait_approval()["id"]
    assert "still open" in daemon.cli("audit", "receipt", held, status=1).stderr
    daemon.cli("approvals", "approve", held, "--yes", "--key", tmp_path / "ana")
    receipt = daemon.cli("audit", "receipt", held).json
    public = daemon.cli("audit", "key").stdout.strip()

    def check(*flags, status=1, **changes):
        (tmp_path / "receipt").write_text(json.dumps({**receipt, **changes}))
        return audit(tmp_path / "nowhere", "verify-receipt", tmp_path / "receipt", *flags,
                     status=status).output

    shown = check("--key", public, "--signer", tmp_path / "ana.pub", status=0)
    assert "+Sé bréf." in shown and "is applied" in shown and "signatures: 1" in shown
    assert "give --key" in check(status=2)
    assert "no signature by" in check("--key", public, "--signer", tmp_path / "eve.pub")
    first, *rest = records = receipt["records"]
    edited = {**first, "record": first["record"].replace("bréf", "long")}
    for changes, verdict in [
        ({"records": [edited, *rest]}, "not in the signed log"),
        ({"records": rest}, "lacks the request"),
        ({"records": records[:-1]}, "lacks the outcome"),
        ({"records": [first, rest[0], *rest]}, "repeated"),
        ({"approval": "aaaa-aaaa"}, "something else"),
        ({"version": 2}, "newer"),
    ]:
        assert verdict in check("--key", public, **changes)

    lines = [record["record"] for record in records]
    check("--key", public, status=0, **signed_anew(daemon.home, receipt, lines))
    other_text = [edited["record"], *lines[1:]]
    assert "digest" in check("--key", public, **signed_anew(daemon.home, receipt, other_text))
    other_vote = [lines[0], json.dumps({**json.loads(lines[1]), "grantMs": 60000}), *lines[2:]]
    assert "signature" in check("--key", public, **signed_anew(daemon.home, receipt, other_vote))
