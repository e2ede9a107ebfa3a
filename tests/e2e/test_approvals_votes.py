"""Who may approve: quorums, signatures, approvers' keys and grants."""

import base64
import getpass
import hashlib
import struct

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support import run, wait_for
from support.held import Held, job, patch, soul, ssh_key

NAMESPACE = "gatelatch-approval"


@pytest.fixture
def keys(tmp_path):
    return [ssh_key(tmp_path / name) for name in ("ana", "ben", "eve")]


def enrol(daemon, key, *flags, name=None, **options):
    return daemon.cli("approvers", "add", name or key.name, f"{key}.pub", *flags, **options)


def serve(stopped, **approvals):
    stopped.edit_policy({"approvals": approvals})
    daemon = stopped.start(wait="readyz")
    client = daemon.connect(scopes=["persona:write", "cron:write", "cron:exec", "config:write",
                                    "sessions:write", "sessions:delete"])
    return daemon, lambda call: Held(daemon, client, *call)


def sign(key, text, namespace=NAMESPACE):
    path = key.with_suffix(".sig")
    path.write_text(run("ssh-keygen", "-Y", "sign", "-n", namespace, "-f", key, input=text).stdout)
    return path


def openssh_accepts(daemon, vote):
    signers, signature = daemon.folder / "signers", daemon.folder / "vote.sig"
    signers.write_text(daemon.cli("approvers", "list", "--allowed-signers").stdout)
    signature.write_text(vote["signature"])
    run("ssh-keygen", "-Y", "verify", "-f", signers, "-I", vote["approver"], "-n", NAMESPACE,
        "-s", signature, input=vote["digest"] + "\n")


def test_only_an_enrolled_keys_signature_of_this_request_approves(stopped, gateway, keys):
    ana, _, eve = keys
    daemon, hold = serve(stopped, requireSignature=True)
    enrol(daemon, ana)
    held, other = hold(job()), hold(job(name="other"))
    line = held.get()["digest"] + "\n"

    assert "--key" in held.approve(status=1).stderr
    assert "no approver has" in held.approve("--key", eve, status=1).stderr
    assert "not valid" in other.approve("--signature", sign(ana, line), status=1).stderr
    assert "not valid" in held.approve(
        "--signature", sign(ana, line), "--for", "1h", status=1).stderr
    assert "purpose" in held.approve("--signature", sign(ana, line, "git"), status=1).stderr
    assert not daemon.rpc("approvals.approve", {"id": held.id, "proof": {"type": "ssh"}})["ok"]
    assert gateway.changes == []

    held.approve("--signature", sign(ana, line))
    openssh_accepts(daemon, daemon.wait_record(approval=held.id, event="approved"))
    other.approve(env={"GATELATCH_SIGNING_KEY": str(ana)})


def test_each_type_of_ssh_key_signs(daemon, tmp_path):
    client = daemon.connect("operator")
    for kind, bits in ("ecdsa", 256), ("ecdsa", 384), ("ecdsa", 521), ("rsa", 2048):
        key = ssh_key(tmp_path / f"{kind}{bits}", "-t", kind, "-b", bits)
        listed = enrol(daemon, key, "--json").json
        assert listed["fingerprint"] in run("ssh-keygen", "-l", "-f", key).stdout
        held = Held(daemon, client, *job(name=key.name))
        assert "not valid" in held.approve("--signature", sign(key, "else\n"), status=1).stderr
        assert held.approve("--key", key, "--json").json["approver"] == key.name
    weak = ssh_key(tmp_path / "weak", "-t", "rsa", "-b", 1024)
    assert "2048" in enrol(daemon, weak, status=2).stderr
    assert "private key" in daemon.cli("approvers", "add", "x", weak, status=2).stderr
    assert "already belongs" in enrol(daemon, key, name="twin", status=1).stderr


def strings(*items):
    return b"".join(struct.pack(">I", len(item)) + item for item in items)


class Authenticator:
    """A FIDO key in software, after OpenSSH's PROTOCOL.u2f. ssh-keygen checks that it is right."""

    def __init__(self, curve):
        if curve:
            self.type = b"sk-ecdsa-sha2-nistp256@openssh.com"
            self.key = ec.generate_private_key(curve)
            point = [b"nistp256", self.key.public_key().public_bytes(
                Encoding.X962, PublicFormat.UncompressedPoint)]
        else:
            self.type = b"sk-ssh-ed25519@openssh.com"
            self.key = ed25519.Ed25519PrivateKey.generate()
            point = [self.key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)]
        self.curve, self.public = curve, strings(self.type, *point, b"ssh:")

    def sign(self, text, touched):
        fields = strings(NAMESPACE.encode(), b"", b"sha512")
        data = b"SSHSIG" + fields + strings(hashlib.sha512(text.encode()).digest())
        trailer = struct.pack(">BI", touched, 7)
        wrapped = hashlib.sha256(b"ssh:").digest() + trailer + hashlib.sha256(data).digest()
        if self.curve:
            numbers = utils.decode_dss_signature(self.key.sign(wrapped, ec.ECDSA(hashes.SHA256())))
            proof = strings(*(n.to_bytes(n.bit_length() // 8 + 1, "big") for n in numbers))
        else:
            proof = self.key.sign(wrapped)
        blob = (b"SSHSIG\0\0\0\1" + strings(self.public) + fields
                + strings(strings(self.type, proof) + trailer))
        return {"type": "ssh", "signature": "-----BEGIN SSH SIGNATURE-----\n"
                f"{base64.encodebytes(blob).decode()}-----END SSH SIGNATURE-----\n"}


def test_a_hardware_key_approves_only_when_it_was_touched(daemon):
    client = daemon.connect("operator")
    for name, key in ("edwards", Authenticator(None)), ("nist", Authenticator(ec.SECP256R1())):
        public = f"{key.type.decode()} {base64.b64encode(key.public).decode()}"
        assert daemon.rpc("approvers.add", {"name": name, "key": public})["ok"]
        held = Held(daemon, client, *job(name=name))
        for touched in False, True:
            proof = key.sign(held.get()["digest"] + "\n", touched)
            assert daemon.rpc("approvals.approve", {"id": held.id, "proof": proof})["ok"] == touched
        openssh_accepts(daemon, daemon.wait_record(approval=held.id, event="approved"))


def test_a_quorum_takes_different_people_and_survives_a_kill(stopped, gateway, keys, tmp_path):
    ana, ben, eve = keys
    daemon, hold = serve(stopped, effects={"cron-exec": {"quorum": 2, "approvers": ["ana", "ben"]}})
    for key in keys:
        enrol(daemon, key)
    spare = ssh_key(tmp_path / "spare")
    enrol(daemon, spare, name="ana")
    hold(job()).approve()

    held = hold(job(payload={"kind": "command", "argv": ["id"]}))
    assert "1 of 2" in held.approve("--key", ana).stderr
    daemon.kill()
    daemon.start(wait="readyz")
    assert "already approved" in held.approve("--key", spare, status=1).stderr
    held.approve("--key", eve)
    assert (held.state, len(gateway.changes)) == ("pending", 1)
    assert held.approve("--key", ben, "--json").json["state"] == "applied"


def test_one_user_cannot_vote_both_unsigned_and_signed(stopped, keys):
    daemon, hold = serve(stopped, quorum=2)
    enrol(daemon, keys[0])
    held = hold(job())
    held.approve()
    assert "already approved" in held.approve(status=1).stderr
    assert "already approved" in held.approve("--key", keys[0], status=1).stderr


def test_the_vote_of_a_removed_key_stops_counting(stopped, keys):
    daemon, hold = serve(stopped, quorum=2)
    for key in keys:
        enrol(daemon, key)
    held = hold(job())
    held.approve("--key", keys[0])
    daemon.cli("approvers", "remove", "ana")
    assert "1 of 2" in held.approve("--key", keys[1]).stderr


def test_the_policy_can_bar_the_minter_and_the_unlisted(stopped, keys):
    daemon, hold = serve(stopped, minterMayApprove=False, effects={
        "persona": {"minterMayApprove": True, "approvers": ["ana"]}})
    enrol(daemon, keys[0])
    for held, why in (hold(job()), "minted"), (hold(soul("x")), "does not list"):
        assert why in held.approve(status=1).stderr
        held.approve("--key", keys[0])


def test_once_signatures_are_required_a_change_of_approvers_takes_the_quorum(stopped, keys):
    ana, ben, eve = keys
    daemon, _ = serve(stopped, effects={"config": {"requireSignature": True, "quorum": 2}})
    enrol(daemon, ana)
    assert "last key" in daemon.cli("approvers", "remove", "ana", "--key", ana, status=2).stderr
    assert "must sign" in enrol(daemon, ben, status=1).stderr
    assert "no approver has" in enrol(daemon, ben, "--key", ben, status=1).stderr
    enrol(daemon, ben, "--key", ana)

    assert "2 of its" in enrol(daemon, eve, "--key", ana, "--key", ana, status=1).stderr
    statement = enrol(daemon, eve, "--statement").stdout
    both = [word for key in (ana, ben)
            for word in ("--signature", sign(key, statement, "gatelatch-approvers"))]
    assert "not valid" in enrol(daemon, eve, *both, name="other", status=1).stderr
    enrol(daemon, eve, *both)
    daemon.cli("approvers", "remove", "eve", status=1)
    daemon.cli("approvers", "remove", "eve", "--key", ana, "--key", ben)
    assert "not valid" in enrol(daemon, eve, *both, status=1).stderr

    daemon.restart()
    listed = daemon.cli("approvers", "list", "--json").lines
    assert [key["name"] for key in listed] == ["ana", "ben"]
    assert [r["event"] for r in daemon.records(kind="approver")] == ["added"] * 3 + ["removed"]


def test_a_grant_covers_only_the_same_subject_scope_and_risks(stopped, gateway):
    daemon, hold = serve(stopped)
    first = hold(soul("one"))
    grant = first.approve("--for", "30m", "--json").json["granted"]
    daemon.restart(wait="readyz")
    client = daemon.connect("operator")
    assert client.call(*soul("two"))["ok"]
    use = daemon.wait_record(event="applied", grant=grant)
    assert use["approver"] == getpass.getuser()

    for asker, call in [(client, soul("x", "AGENTS.md")), (client, soul("https://new.example/")),
                        (daemon.connect("operator", subject="other"), soul("x"))]:
        assert Held(daemon, asker, *call).state == "pending"
    (listed,) = daemon.cli("approvals", "grants", "--json").lines
    assert (listed["id"], listed["uses"]) == (grant, 1)
    assert listed["scope"] == "persona:write:main/SOUL.md"

    daemon.cli("approvals", "revoke", grant)
    assert Held(daemon, client, *soul("three")).state == "pending"
    assert (gateway.workspace / "SOUL.md").read_text() == "two"


def test_a_grant_to_add_jobs_touches_no_job_that_exists(stopped, gateway):
    daemon, hold = serve(stopped)
    theirs = gateway.call(*job(agentId="main", declarationKey="theirs"))["job"]["id"]
    first = hold(job(agentId="main"))
    covers = first.get()["grantCovers"]
    assert covers.startswith("every cron.add by ") and " for agent main " in covers
    assert covers in first.approve("--for", "30m").stderr
    assert daemon.cli("approvals", "grants", "--json").json["covers"] == covers
    hold(job(agentId="main", name="another")).wait("applied")
    for call in [("cron.remove", {"id": theirs}), ("cron.run", {"id": theirs}),
                 ("cron.update", {"id": theirs, "patch": {"enabled": False}})]:
        assert hold(call).state == "pending"

    hold(job(agentId="main", declarationKey="theirs", description="1")).approve("--for", "30m")
    assert hold(job(agentId="main", declarationKey="theirs", description="2")).state == "pending"


def test_a_grant_on_one_job_or_session_covers_no_other(stopped, gateway):
    daemon, hold = serve(stopped)
    mine, theirs = (gateway.call(*job(agentId="main"))["id"] for _ in "ab")

    def rename(id, name):
        return hold(("cron.update", {"id": id, "patch": {"name": name}}))

    assert f" on {mine} " in rename(mine, "a").approve("--for", "30m").stderr
    rename(mine, "b").wait("applied")
    assert rename(theirs, "b").state == "pending"
    hold(("sessions.delete", {"key": "agent:main:a"})).approve("--for", "30m", status=None)
    assert len(daemon.cli("approvals", "grants", "--json").lines) == 2
    assert hold(("sessions.delete", {"key": "agent:main:b"})).state == "pending"


def test_a_call_on_several_sessions_cannot_be_granted(stopped):
    stopped.edit_policy({"effects": {"sessions": "hold"}})
    daemon, hold = serve(stopped)

    def label(*keys):
        return hold(("sessions.patchMany", {"targets": [{"key": f"agent:main:{k}"} for k in keys],
                                            "patch": {"label": "x"}}))

    label("a").approve("--for", "30m", status=None)
    assert len(daemon.cli("approvals", "grants", "--json").lines) == 1
    both = label("a", "b")
    assert both.state == "pending" and not both.get()["grantable"]


def test_revoking_a_grant_ends_its_twins(stopped):
    daemon, hold = serve(stopped)
    grants = [held.approve("--for", "30m", "--json").json["granted"]
              for held in [hold(job(name="a")), hold(job(name="b"))]]
    daemon.cli("approvals", "revoke", grants[0])
    assert hold(job(name="c")).state == "pending"


def test_a_grant_never_covers_a_host_command_or_the_whole_config(stopped):
    daemon, hold = serve(stopped)
    command = job(payload={"kind": "command", "argv": ["id"]})
    hold(job()).approve("--for", "30m")
    held = hold(command)
    assert "host command" in held.approve("--for", "30m", status=1).stderr
    assert held.state == "pending"
    rename = hold(("agents.update", {"agentId": "main", "name": "Zed"}))
    assert "no narrow scope" in rename.approve("--for", "30m", status=1).stderr
    assert "at most 8h" in hold(patch({"logging": {"level": "debug"}})).approve(
        "--for", "9h", status=1).stderr


def test_a_grant_ends_with_its_time_its_token_or_a_stricter_policy(stopped):
    daemon, hold = serve(stopped)
    hold(soul("one")).approve("--for", "1s")
    wait_for(lambda: daemon.records(kind="grant", event="expired"))
    held = hold(soul("two"))
    held.approve("--for", "1h")
    daemon.cli("token", "revoke", held.client.token.id)
    Held(daemon, daemon.connect("operator"), *soul("three")).approve("--for", "1h")

    daemon.edit_policy({"approvals": {"requireSignature": True}})
    daemon.restart(wait="readyz")
    assert Held(daemon, daemon.connect("operator"), *soul("four")).state == "pending"


def test_a_grant_does_not_cover_what_a_warning_left_unsaid(stopped):
    daemon, hold = serve(stopped)
    hold(soul("glr_one_text")).approve("--for", "30m")
    assert hold(soul("glr_another_text")).state == "pending"

    hold(soul("a\u200b", "IDENTITY.md")).approve("--for", "30m")
    assert hold(soul("b\U000e0041", "IDENTITY.md")).state == "pending"
    long = "https://one.example/" + "x" * 200
    hold(soul(long + "a", "BOOTSTRAP.md")).approve("--for", "30m")
    assert hold(soul(long + "b", "BOOTSTRAP.md")).state == "pending"

    urls = "".join(f"https://{i}.example/\n" for i in range(5))
    hold(soul(urls + "https://one.example/", "AGENTS.md")).approve("--for", "30m")
    hold(soul("", "AGENTS.md")).wait("applied")
    assert hold(soul(urls + "https://another.example/", "AGENTS.md")).state == "pending"


def test_only_a_call_with_a_guard_is_sent_again_after_a_conflict(stopped, gateway):
    daemon, hold = serve(stopped)
    gateway.fail("cron.add", "config changed since last load", code="INVALID_REQUEST")
    held = hold(job())
    held.approve(status=1)
    assert held.state == "failed" and len(gateway.received("cron.add")) == 1
