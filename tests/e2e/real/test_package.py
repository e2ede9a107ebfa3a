"""The .deb, installed on a scratch machine that lacks the checkout, and used by three users."""

import contextlib
import gzip
import os
import re
import socket

import pytest

from support import BIN, CACHE, ROOT, Client, Model, OpenClaw, free_port, need, run, tool, wait_for
from support.machine import Machine
from support.openclaw import MODULES, QUIET
from support.system import PATIENCE, Server, answers

UNIT = "/usr/lib/systemd/system/gatelatch.service"
GATEWAY, APPROVER = "test-gateway", "test-approver"

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to mount overlays")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run(need("cpack"), "--config", BIN.parent / "CPackConfig.cmake", "-B", folder, cwd=folder)
    (path,) = folder.glob("*.deb")
    return path


def install(machine, package):
    # Container images tell dpkg to leave manuals out.
    machine.run("root", "dpkg", "--no-triggers", "--path-include=*", "--install", package)


@pytest.fixture(scope="module")
def machine(package):
    with Machine(package.parent / "layers") as machine:
        install(machine, package)
        machine.lend((CACHE / "node/bin/node").resolve().parents[1], "/srv/node")
        machine.lend(MODULES, "/srv/node_modules")
        machine.hide(BIN.parent)
        machine.hide(ROOT)
        yield machine


@contextlib.contextmanager
def service(machine, folder):
    """Runs the unit's command as its user, and returns when it tells systemd that it is ready."""
    unit = dict(re.findall(r"^(\w+)=(.*)", machine.path(UNIT).read_text(), re.M))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        (folder / "notify").chmod(0o666)
        systemd.settimeout(PATIENCE)

        def argv(key):
            return machine.argv(unit["User"], unit["Environment"], *unit[key].split(),
                                NOTIFY_SOCKET=folder / "notify")

        server = Server(argv("ExecStart"), folder / "serve.log", umask=int(unit["UMask"], 8))
        try:
            assert systemd.recv(100) == b"READY=1"
            run(*argv("ExecReload"))
            yield
        finally:
            assert server.stop() == 0, server.output


@contextlib.contextmanager
def running(machine, gateway):
    model = Model(gateway.model_port)
    argv = machine.argv(GATEWAY, "/srv/node_modules/.bin/openclaw", "gateway", **QUIET)
    server = Server(argv, gateway.folder.parent / "gateway.log")
    try:
        server.wait_until(lambda: gateway.ready, "OpenClaw was ready", 10 * PATIENCE)
        yield model
    finally:
        server.stop()
        model.stop()


def test_three_users_hold_approve_jail_and_read_the_log(machine, public_path):
    gateway = OpenClaw(public_path / GATEWAY / ".openclaw")
    address = f"127.0.0.1:{free_port()}"
    for user, group in (GATEWAY, "gatelatch-agents"), (APPROVER, "gatelatch-approvers"):
        (public_path / user).mkdir(exist_ok=True)
        machine.run("root", "useradd", "-U", "-d", public_path / user, "-G", group, user)
        machine.run("root", "chown", "-R", f"{user}:", public_path / user)

    def cli(user, *args, **options):
        return machine.run(user, "gatelatch", *args, **options)

    for _ in range(2):
        cli("gatelatch", "init", "--home", "/var/lib/gatelatch", "--upstream", gateway.url,
            "--upstream-token-file", "-", "--gateway-user", "%gatelatch-agents",
            "--approver", "%gatelatch-approvers", "--listen", address, "--console", "127.0.0.1:0",
            input=gateway.token)
    with service(machine, public_path), contextlib.ExitStack() as stack:
        cli(GATEWAY, "harden", "--yes", "--openclaw", "/srv/node_modules/.bin/openclaw")
        assert gateway.config["plugins"]["load"]["paths"] == ["/usr/share/gatelatch/plugin"]
        model = stack.enter_context(running(machine, gateway))
        wait_for(lambda: answers(f"http://{address}/gatelatch/readyz"), "the daemon to be ready")
        token = cli("gatelatch", "token", "mint", "--subject", "deploy", "--role", "operator")
        client = stack.enter_context(Client(f"ws://{address}", token.stdout.strip()))

        call = client.send("agents.files.set",
                           {"agentId": "main", "name": "SOUL.md", "content": "New."})
        (held,) = wait_for(lambda: cli(APPROVER, "approvals", "list", "--json").lines)
        refusal = cli(GATEWAY, "approvals", "approve", held["id"], "--yes", status=1)
        assert "may not" in refusal.stderr
        cli(APPROVER, "approvals", "approve", held["id"], "--yes")
        client.result(call)
        assert (gateway.workspace / "SOUL.md").read_text() == "New."

        turn = model.run(client, tool("exec", command="echo $(id -un)-$((6 * 7))"))
        assert "jail-42" in turn.results[0]

        def recorded(**members):
            records = cli(APPROVER, "audit", "export").lines
            return [record for record in records if members.items() <= record.items()]

        assert recorded(approval=held["id"], approver=APPROVER)
        assert recorded(kind="jail", event="launch", user=GATEWAY)
        cli(APPROVER, "audit", "verify")
    for user in GATEWAY, APPROVER:
        assert "denied" in machine.run(user, "ls", "/var/lib/gatelatch", status=2).stderr


def test_the_unit_is_valid_and_hardened(machine):
    analyze = need("systemd-analyze")
    assert machine.run("root", analyze, "verify", "--man=no", UNIT).output == ""
    machine.run("root", analyze, "security", "--offline=true", "--threshold=20", UNIT)


def test_the_manuals_are_well_formed_and_have_the_launchers_flags(machine):
    for name in "gatelatch", "gatelatch-jail":
        page = gzip.decompress(machine.path(f"/usr/share/man/man1/{name}.1.gz").read_bytes())
        assert run(need("groff"), "-man", "-ww", "-z", input=page.decode()).output == ""
    helps = [machine.run("root", "gatelatch-jail", verb, "--help").stdout
             for verb in ("run", "hold", "probe")]
    assert (set(re.findall(r"--[a-z-]+", page.decode().replace("\\-", "-")))
            == set(re.findall(r"--[a-z-]+", "".join(helps))))


def test_it_depends_on_what_it_links_and_loads(package):
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert [name for name in ("liblmdb", "libcurl4", "tzdata") if name not in depends] == []
    # Debian 13 has no h2o, so the package carries it.
    assert "libh2o" not in depends
    assert "libh2o.so.0.13" in run("dpkg-deb", "--contents", package).stdout


def test_a_purge_takes_the_apparmor_profile_and_keeps_the_log(package, tmp_path):
    with Machine(tmp_path / "layers") as machine:
        abi = machine.path("/etc/apparmor.d/abi/4.0")
        profile = machine.path("/etc/apparmor.d/gatelatch-jail")
        abi.parent.mkdir(parents=True, exist_ok=True)
        abi.unlink(missing_ok=True)
        install(machine, package)
        assert not profile.is_symlink()

        machine.run("gatelatch", "gatelatch", "init", "--home", "/var/lib/gatelatch")
        abi.touch()
        install(machine, package)
        assert "userns," in machine.run("root", "cat", "/etc/apparmor.d/gatelatch-jail").stdout

        machine.run("root", "dpkg", "--no-triggers", "--purge", "gatelatch")
        assert not profile.is_symlink() and not machine.path("/usr/share/gatelatch").exists()
        assert any(machine.path("/var/lib/gatelatch/store").iterdir())
