"""git push from a jail that never sees its key, to a real git server and a real sshd."""

import base64
import os
import subprocess
from pathlib import Path

import pytest
from support import need, run
from support.internet import ADDRESS, KEY, Internet, Surfer
from support.system import CACHE

SSHD = CACHE / "sshd/usr"
OTHER_PORT = 2222
COMMIT = """set -e; git clone -q {url} notes; cd notes
    head -c 3000000 /dev/urandom >large; git add large
    git -c user.name=A -c user.email=a@a.test commit -qm more; git push -q origin HEAD:main
    git rev-parse HEAD"""
SSH = "ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new"


def keygen(path):
    run("ssh-keygen", "-qN", "", "-t", "ed25519", "-f", path)
    return " ".join(Path(f"{path}.pub").read_text().split()[:2])


def sshd(internet, port):
    """It lets root in with any key of `authorized`, and has a /run of its own."""
    folder = internet.folder
    program = SSHD / "sbin/sshd" if SSHD.exists() else need("sshd")
    settings = {"HostKey": folder / f"host{port}", "ListenAddress": f"{ADDRESS}:{port}",
                "AuthorizedKeysFile": folder / "authorized", "StrictModes": "no", "UsePAM": "no",
                "PasswordAuthentication": "no", "PidFile": "none"}
    for name in "Session", "Auth":
        if (part := SSHD / f"lib/openssh/sshd-{name.lower()}").exists():
            settings[f"Sshd{name}Path"] = part
    (folder / "passwd").write_text(f"root:x:0:0::{folder}:/bin/sh\nsshd:x:65534:65534::/:/\n")
    script = f"mount --bind {folder}/passwd /etc/passwd; mount -t tmpfs -o mode=755 run /run; " \
             'mkdir /run/sshd; [ ! -e /etc/shadow ] || mount --bind /dev/null /etc/shadow; ' \
             'exec "$@"'
    return internet.running("unshare", "--mount", "sh", "-ec", script, "sh", program, "-De", "-f",
                            "/dev/null", *(f"-o{key}={value}" for key, value in settings.items()),
                            port=port, stderr=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def internet():
    made = Internet(credentials={"api": {"username": "ana"}})
    run("git", "init", "-q", "--bare", "-b", "main", made.folder / "git/notes.git")
    yield made
    made.finish()


@pytest.fixture(scope="module")
def host_keys(internet):
    """Of two servers, which both know the user's key."""
    if os.geteuid() != 0:
        pytest.skip("sshd needs a second user for its privilege separation")
    keys = [keygen(internet.folder / f"host{port}") for port in (22, OTHER_PORT)]
    with sshd(internet, 22), sshd(internet, OTHER_PORT):
        yield keys


@pytest.fixture(params=["root", "ordinary"])
def owner(internet, host_keys, request):
    surfer = Surfer(internet, request.param)
    surfer.key = surfer.make("home/.ssh") / "deploy"
    (internet.folder / "authorized").write_text(keygen(surfer.key))
    os.chown(surfer.key, surfer.uid, surfer.uid)
    surfer.rule = {"host": "api.test", "ports": [22], "sshKey": str(surfer.key),
                   "hostKey": host_keys[0]}
    yield surfer
    surfer.finish()


def head(internet):
    return run("git", "-C", internet.folder / "git/notes.git", "rev-parse", "main").stdout


def test_a_push_over_https_gets_its_password_outside(net):
    rule = {"host": "api.test", "paths": ["/git/notes.git/**"], "credential": "api"}
    push = COMMIT.format(url="https://api.test/git/notes.git")
    assert net.under([rule], push).stdout == head(net.internet)
    keyless = net.under([{"host": "api.test", "methods": ["GET", "POST"]}], push, status=128)
    assert "could not read Username" in keyless.stderr


def test_neither_spelling_of_a_password_comes_back(net):
    (net.internet.folder / "www/echo").write_text(f"ana:{KEY}\n")
    said = net.under([{"host": "api.test", "credential": "api"}],
                     "curl -sSi https://api.test/ https://api.test/echo").stdout
    login = base64.b64encode(f"ana:{KEY}".encode()).decode()
    assert net.internet.seen()[0]["headers"]["authorization"] == f"Basic {login}"
    assert "ana:***" in said and KEY not in said and login not in said


def test_a_push_over_ssh_works_alone_and_in_a_held_jail(owner):
    push = COMMIT.format(url="root@api.test:git/notes.git")
    assert owner.under([owner.rule], push).stdout == head(owner.internet)
    owner.hold(policy=owner.policy(owner.rule))
    assert owner.join(push, policy=owner.policy(owner.rule)).stdout == head(owner.internet)
    assert owner.egress(event="connect")["program"] == "/usr/bin/ssh"


def test_the_key_opens_only_the_servers_of_its_rules(owner, host_keys):
    other = {"host": "other.test", "ports": [OTHER_PORT]}
    script = f"{SSH} root@api.test echo first; {SSH} -p {OTHER_PORT} root@other.test echo second"
    refused = owner.under([owner.rule, other], script, status=255)
    assert refused.stdout == "first\n" and "Permission denied" in refused.stderr
    both = [owner.rule, {**owner.rule, **other, "hostKey": host_keys[1]}]
    assert owner.under(both, script).stdout == "first\nsecond\n"


def test_the_jail_can_neither_sign_anything_else_nor_change_the_agent(owner):
    result = owner.under([owner.rule], """ssh-add -L >key.pub; cat key.pub
        echo text | ssh-keygen -Y sign -n git -f key.pub || echo unsigned
        ssh-add -D || echo kept""")
    assert result.stdout.startswith("ssh-ed25519 ") and result.stdout.endswith("unsigned\nkept\n")


def test_a_jail_with_a_key_cannot_mount_it(owner):
    policy = owner.policy(owner.rule)
    policy["filesystem"]["mounts"]["/keys"] = {"source": str(owner.key.parent)}
    assert "a rule's sshKey" in owner.sh("true", policy=policy, status=125).stderr


def test_a_key_that_cannot_be_used_is_named(owner):
    run("ssh-keygen", "-qp", "-a1", "-P", "", "-N", "passphrase", "-f", owner.key)
    result = owner.under([owner.rule], f"{SSH} root@api.test true", status=255)
    assert f"private key at {owner.key} with no passphrase" in result.stderr


@pytest.mark.parametrize("change, said", [
    ({"hostKey": "ssh-ed25519 AAAA"}, "ssh-keygen -F api.test"),
    ({"host": "*.test"}, "has one host and its ports"),
    ({"sshKey": "~/.ssh/deploy"}, "the whole path"),
])
def test_a_rule_for_a_key_must_name_one_server(net, change, said):
    rule = {"host": "api.test", "ports": [22], "sshKey": "/key", **change}
    assert said in net.under([rule], "true", status=125).stderr
