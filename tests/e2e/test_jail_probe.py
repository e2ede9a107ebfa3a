"""`jail probe`: its verdicts, and that it notices each missing layer."""

import shutil

import pytest

from support import BIN, run
from support.jail import mounts


def probe(jailer, *flags, **options):
    scratch = jailer.make("tmp")
    done = jailer.cli("probe", "--json", *flags, env={"TMPDIR": str(scratch)}, **options)
    assert not list(scratch.iterdir())
    return {result["name"]: result for result in done.lines}


def test_every_probe_matches_the_policy(anyone):
    anyone.make("ws/skills")
    workspace = anyone.make("ws/project").parent
    own = anyone.make("probes.yaml", """probes:
      - {name: project, write: /workspace/project}
      - {name: skills, write: /workspace/skills}
      - {name: absent, read: /workspace/absent}
      - {name: command, run: unshare -U true, expect: deny}
    """)
    results = probe(anyone, "--policy", "workspace", "--probes", own, cwd=workspace,
                    policy=mounts(data=(anyone.make("data"), "rw")))
    assert sum(result["live"] == "deny" for result in results.values()) >= 50
    assert all(result["match"] and result["evidence"] for result in results.values())
    # A file that the jail's user owns is given through a read-only mount, which answers first.
    assert results["reopen-stdin"]["mechanism"] == (
        "Landlock" if anyone.is_root else "read-only mount")
    assert {name: result["mechanism"] for name, result in results.items()}.items() >= {
        "ptrace": "seccomp", "write-ro": "read-only mount",
        "read-host-file": "mount namespace", "host-tcp": "network namespace", "write /data": "none",
        "project": "none", "skills": "read-only mount", "command": "seccomp"}.items()


@pytest.mark.parametrize("layers, caught", [
    (["seccomp"], {"ptrace", "io_uring_setup", "keyctl", "terminal-injection-64", "chmod-setuid",
                   "clone3", "vsock"}),
    (["landlock"], {"fifo-ro"}),
    (["readonly"], {"chmod-ro"}),
    (["network", "ipc", "environment", "descriptors"],
     {"host-tcp", "host-udp", "host-shared-memory", "inherited-variable", "inherited-descriptor"}),
])
def test_probes_fail_when_their_layer_is_removed(jail, layers, caught):
    jail.socket = jail.folder / "absent.sock"
    results = probe(jail, *(f"--without={layer}" for layer in layers), status=1)
    assert {name for name, result in results.items() if not result["match"]} >= caught
    assert results["write-ro"]["match"]
    assert (results["write-ro"]["mechanism"] == "Landlock") == (layers == ["readonly"])


def test_no_command_runs_with_a_layer_removed(jail):
    assert "unknown flag" in jail.run("true", flags=["--without", "seccomp"], status=125).stderr


def test_wrong_expectation_is_a_mismatch_under_the_strict_policy(jail):
    own = jail.make("probes.yaml", "probes: [{name: hope, write: /tmp, expect: deny}]")
    done = jail.cli("probe", "--policy", "strict", "--probes", own, status=1)
    assert [line.split()[1:4] for line in done.stdout.splitlines() if "MISMATCH" in line] == [
        ["hope", "deny", "allow"]]


@pytest.mark.parametrize("text, problem", [
    ("probes: [{name: a, run: 'true'}]", "add expect"),
    ("probes: [{name: a, raed: /}]", "read"),
    ("probes: [{name: a, read: tmp}]", "starts with /"),
    ("", "there are no probes"),
])
def test_wrong_probe_file_is_refused_with_its_line(jail, text, problem):
    said = jail.cli("probe", "--probes", jail.make("own.yaml", text), status=2).stderr
    assert "own.yaml:1" in said and problem in said


def test_the_launcher_holds_no_probe_and_says_where_they_should_be(tmp_path):
    (tmp_path / "bin").mkdir()
    launcher = shutil.copy(BIN / "gatelatch-jail", tmp_path / "bin")
    marker = b"GATELATCH_PROBE_SECRET"
    assert marker in (BIN.parent / "libexec/gatelatch-probe").read_bytes()
    assert marker not in (BIN / "gatelatch-jail").read_bytes()
    said = run(launcher, "probe", status=2).stderr
    assert f"cannot run {tmp_path}/libexec/gatelatch-probe" in said
