"""What a command finds inside a jail, and how it behaves from outside."""

import ctypes
import errno
import json
import os
import pty
import select
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from support import BIN, need, run, wait_for
from support.jail import descendants, mounts, state_of, wait_gone
from support.system import PATIENCE


def test_default_jail_holds_only_the_system_and_its_own_folders(anyone):
    script = "id; uname -n; ls / /dev | xargs; ls -A /tmp ~ | xargs; env | sort | xargs; echo $$"
    who, name, tree, scratch, env, pid = anyone.sh(script, env={"KEY": "x"}).stdout.splitlines()
    assert who.startswith("uid=1000(jail) gid=1000(jail)")
    assert (name, pid) == ("jail", "2")
    assert set(tree.split()) - {"bin", "sbin", "lib", "lib32", "lib64", "var"} == set(
        "/: dev etc home proc tmp usr /dev: fd full null ptmx pts random shm stderr stdin stdout "
        "tty urandom zero".split())
    assert set(anyone.sh("ls -d /var/*/* || true").stdout.split()) <= {
        "/var/cache/fontconfig", "/var/lib/texmf", "/var/lib/ghostscript"}
    assert scratch == "/home/jail: /tmp:"
    assert env == "HOME=/home/jail PATH=/usr/local/bin:/usr/bin:/bin PWD=/home/jail"


def test_process_is_never_root_on_the_host_and_has_its_own_namespaces(anyone):
    launcher = anyone.start("echo ready; read _")
    inside = descendants(launcher.pid)
    assert len(inside) == 2
    for pid in inside:
        status = dict(line.split(":", 1) for line in open(f"/proc/{pid}/status"))
        assert "0" not in (status["Uid"] + status["Gid"]).split()
        assert not anyone.is_root or not status["Groups"].split()
        assert int(status["CapPrm"], 16) == 0
    for name in "user", "mnt", "pid", "net", "ipc", "uts", "cgroup":
        assert os.readlink(f"/proc/{inside[1]}/ns/{name}") != os.readlink(f"/proc/self/ns/{name}")


def test_streams_and_status_behave_as_without_a_jail(anyone):
    done = anyone.sh("cat; echo oops >&2; exit 7", input="a\0b\udcff", status=7)
    assert (done.stdout, done.stderr) == ("a\0b\udcff", "oops\n")
    anyone.sh("kill -USR1 $$", status=128 + signal.SIGUSR1)
    assert "nowhere: not found in the jail" in anyone.run("nowhere", status=127).stderr
    anyone.run("/etc/passwd", status=126)


def test_dev_stdout_reaches_the_callers_pipe(anyone):
    argv = [anyone.program, "run", "--unrecorded", "--", "sh", "-c", "echo hi > /dev/stdout"]
    done = run("sh", "-c", '"$@" | cat', "sh", *argv, env=anyone.env, **anyone.become)
    assert done.stdout == "hi\n"


def test_signals_reach_the_command(anyone):
    launcher = anyone.start("trap 'echo got' USR2; echo ready; while :; do sleep 9 & wait; done")
    launcher.send_signal(signal.SIGUSR2)
    assert launcher.stdout.readline() == "got\n"
    launcher.terminate()
    assert launcher.wait() == 128 + signal.SIGTERM


def test_suspending_the_launcher_suspends_the_jail(jail):
    launcher = jail.start("echo ready; read _")
    command = descendants(launcher.pid)[-1]
    launcher.send_signal(signal.SIGTSTP)
    wait_for(lambda: state_of(command) == state_of(launcher.pid) == "T")
    launcher.send_signal(signal.SIGCONT)
    launcher.communicate("\n")
    assert launcher.returncode == 0


def test_terminal_can_be_read_and_interrupt_but_is_not_controlled(jail):
    ours, theirs = pty.openpty()
    script = "(: </dev/tty) 2>/dev/null || echo ready; read line; echo $line; sleep 99; :"
    name = os.ttyname(theirs)
    if jail.become:
        os.chown(name, jail.uid, -1)
    launcher = jail.start(script, stdin=theirs, start_new_session=True,
                          preexec_fn=lambda: os.close(os.open(name, os.O_RDWR)))
    os.write(ours, b"typed\n")
    assert launcher.stdout.readline() == "typed\n"
    wait_for(lambda: len(descendants(launcher.pid)) == 3
             and Path(f"/proc/{descendants(launcher.pid)[2]}/comm").read_text() == "sleep\n")
    os.write(ours, b"\x03")
    assert launcher.wait() == 128 + signal.SIGINT
    os.close(ours)
    os.close(theirs)


@pytest.fixture
def terminal(jail):
    ours, theirs = pty.openpty()
    if jail.become:
        os.fchown(theirs, jail.uid, -1)
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


def with_job_control(jail, terminal, lines, script):
    """Starts bash's lines on the terminal. In them, "$@" runs the script in a jail."""
    _, theirs = terminal
    return subprocess.Popen(
        ["setsid", "--ctty", "bash", "-mc", lines, "bash", jail.program, "run", "--unrecorded",
         "--", "sh", "-c", script],
        stdin=theirs, stdout=subprocess.PIPE, stderr=theirs, text=True, env=jail.env, **jail.become)


def test_background_jail_cannot_read_the_terminal(jail, terminal):
    os.write(terminal[0], b"one\ntwo\nthree\n")
    script = "read a; read b <&2; read c </proc/self/fd/2; echo jail: $a $b $c"
    shell = with_job_control(jail, terminal, '"$@" & wait; read -t 1 a; echo shell: $a', script)
    assert shell.communicate()[0] == "jail:\nshell: one\n"


def test_suspended_jail_reads_the_terminal_only_after_fg(jail, terminal):
    lines = '"$@"; bg >&2; wait %1; echo waits; read a; echo shell: $a; fg >&2'
    shell = with_job_control(jail, terminal, lines, "echo ready; read a; echo jail: $a")
    assert shell.stdout.readline() == "ready\n"
    os.write(terminal[0], b"\x1a")
    assert select.select([shell.stdout], [], [], PATIENCE)[0], "it ran on in the background"
    os.write(terminal[0], b"one\ntwo\n")
    assert shell.communicate()[0] == "waits\nshell: one\njail: two\n"


def test_mode_of_a_terminal_or_an_input_file_cannot_be_changed(jail, terminal):
    notes = jail.make("notes", "one\ntwo\nthree\n")
    before = notes.stat(), os.fstat(terminal[1]).st_mode
    script = "read a; echo $a; chmod 777 /dev/stdin /dev/stderr; touch /dev/stdin; test -t 2"
    with notes.open("rb", buffering=0) as given:
        given.seek(len("one\n"))
        launcher = jail.spawn("run", script=script, stdin=given, stderr=terminal[1])
        assert (launcher.communicate()[0], launcher.returncode) == ("two\n", 0)
        assert (notes.stat(), os.fstat(terminal[1]).st_mode) == before
        assert given.read() == b"three\n"


@pytest.mark.parametrize("ending", ["exit", "launcher killed"])
def test_nothing_outlives_the_launcher(anyone, ending):
    launcher = anyone.start("setsid sleep 99 & echo ready; read _")
    inside = descendants(launcher.pid)
    assert len(inside) == 3
    if ending == "exit":
        launcher.stdin.close()
    else:
        launcher.kill()
    wait_gone(inside)


def test_closed_streams_are_not_filled_with_the_launchers_own(jail):
    done = jail.sh("readlink /proc/self/fd/0", preexec_fn=lambda: os.close(0))
    assert done.stdout == "/dev/null\n"


def test_folder_as_a_stream_is_refused(jail):
    folder = os.open(jail.folder, os.O_RDONLY)
    launcher = jail.spawn("run", script="true", stdin=folder)
    os.close(folder)
    assert "descriptor 0 is a folder" in launcher.communicate()[1]
    assert launcher.returncode == 125


@pytest.mark.parametrize("family, kind, status", [
    (socket.AF_UNIX, socket.SOCK_STREAM, 0), (socket.AF_UNIX, socket.SOCK_DGRAM, 125),
    (socket.AF_INET, socket.SOCK_STREAM, 125)])
def test_only_a_socket_that_cannot_be_redirected_may_be_a_stream(jail, family, kind, status):
    ours, theirs = socket.socketpair(family, kind) if family == socket.AF_UNIX else (
        socket.socket(), socket.socket())
    with ours, theirs:
        assert jail.spawn("run", script="true", stdin=theirs).wait() == status


def test_appended_log_cannot_be_overwritten(jail):
    log = jail.make("log", "earlier\n")
    with log.open("a") as output:
        jail.spawn("run", script="echo new; echo gone > /dev/stdout", stdout=output).wait()
    assert log.read_text() == "earlier\nnew\n"


def test_environment_is_data_for_the_command_alone(jail):
    odd = "a\x7f\u2028 😀\n$(x)"
    policy = {"process": {"allowedEnvironment": ["LC_*", "POL*"],
                          "environment": {"ODD": odd, "EMPTY": "", "A": "policy"}}}
    done = jail.run("env", "-0", flags=["--policy-env", "POLICY", "--env", "A=fl=ag"],
                    env={"POLICY": json.dumps(policy), "LC_TIME": "C", "OTHER": "x"})
    assert dict(item.split("=", 1) for item in done.stdout.split("\0")[:-1]) == {
        "PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/home/jail", "LC_TIME": "C",
        "ODD": odd, "EMPTY": "", "A": "fl=ag"}


def test_mounts_nest_and_written_files_are_the_owners(anyone):
    anyone.make("top/note", "kept\n")
    anyone.make("top/out/frozen")
    top = anyone.make("top/scratch").parent
    top.chmod(0o700)
    policy = mounts(**{"w/out/frozen": (top / "out/frozen", "ro"), "w": (top, "ro"),
                       "w/out": (top / "out", "rw"), "opt/note": (top / "note", "ro")})
    policy["filesystem"]["writable"] = ["/w/scratch"]
    done = anyone.sh("cat /opt/note; for d in . out out/frozen scratch; do "
                     "touch $d/new && echo $d; done", policy=policy, flags=["--workdir", "/w"])
    assert done.stdout == "kept\nout\nscratch\n"
    assert list(top.rglob("new")) == [top / "out/new"]
    assert (top / "out/new").stat().st_uid == anyone.uid


@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_no_setuid_file_reaches_the_host(anyone, flags):
    out = anyone.make("out")
    anyone.sh("cd /out; : > a; chmod u+s a; chmod g+s a; /usr/bin/python3 -Sc \"import os; "
              "os.open('b', os.O_CREAT, 0o4600)\"", policy=mounts(out=(out, "rw")), flags=flags,
              status=1)
    assert [path.name for path in out.iterdir()] == ["a"]
    assert not (out / "a").stat().st_mode & (stat.S_ISUID | stat.S_ISGID)


def test_symlinks_are_followed_neither_in_a_source_nor_in_a_target(anyone):
    private, work = anyone.make("private/key", "x").parent, anyone.make("work")
    (work / "link").symlink_to(private)
    for source in work / "link", work / "link/key":
        refusal = anyone.run("true", policy=mounts(d=(source, "ro")), status=125).stderr
        assert "has a symlink in it" in refusal and str(source.resolve()) in refusal
    policy = mounts(**{"w": (work, "rw"), "w/link/made": (work, "ro")})
    assert "symlink" in anyone.run("true", policy=policy, status=125).stderr
    assert not (private / "made").exists()


def test_source_that_is_being_swapped_for_a_symlink_never_leads_elsewhere(anyone):
    source, link = anyone.make("source/name", "mine").parent, anyone.folder / "link"
    link.symlink_to(anyone.make("private/name", "private").parent)
    rename, here, exchange = ctypes.CDLL(None).renameat2, -100, 2
    seen = set()
    for _ in range(20):
        launcher = anyone.spawn("run", script="cat /d/name", policy=mounts(d=(source, "ro")))
        while launcher.poll() is None:
            assert rename(here, bytes(source), here, bytes(link), exchange) == 0
        seen.add((launcher.returncode, launcher.stdout.read()))
    assert seen <= {(0, "mine"), (125, "")}


@pytest.mark.parametrize("name", [
    "state", "state/store", "home/.openclaw", "home/.openclaw/openclaw.json.bak",
    "home/.openclaw/credentials/chat", "home/.openclaw/agents/main"])
def test_state_and_credentials_cannot_be_mounted(jail, name):
    policy = mounts(d=(jail.make(name), "ro"))
    assert "may not mount" in jail.run("true", policy=policy, status=125).stderr


def test_workspace_beside_the_credentials_can_be_mounted_but_no_alias_of_them(jail):
    workspace = jail.make("home/.openclaw/workspace")
    jail.run("true", policy=mounts(w=(workspace, "rw")))
    os.link(jail.make("home/.openclaw/openclaw.json", "{}"), workspace / "alias")
    policy = mounts(w=(workspace / "alias", "ro"))
    assert "may not mount" in jail.run("true", policy=policy, status=125).stderr


@pytest.mark.parametrize("config, variable, value", [
    ("home/.openclaw/openclaw.json", "HOME", "home"),
    ("claw/openclaw.json", "OPENCLAW_STATE_DIR", "claw"),
    ("claw/own.json5", "OPENCLAW_CONFIG_PATH", "claw/own.json5")])
def test_the_launcher_keeps_out_what_a_config_unknown_to_the_daemon_leads_to(
        jail, config, variable, value):
    part, vault = jail.make("parts/more.json5", "{}"), jail.make("home/vault/keys.json", "{}")
    config = jail.make(config, json.dumps({"$include": str(part)}))

    def mount(folder, status):
        return jail.run("true", policy=mounts(d=(folder, "ro")), status=status,
                        env={variable: str(jail.folder / value)}).stderr

    mount(vault.parent, 0)
    part.write_text("{secrets: {providers: {v: {source: 'file', path: '~/vault/keys.json'}}}}")
    for file in part, vault:
        assert str(file) in mount(file.parent, 125)
    config.write_text("{")
    assert f"which files hold the gateway's secrets: {config}" in mount(vault.parent, 125)


def test_a_jail_is_not_forked_from_memory_that_has_held_the_gateways_token(jail):
    secret = "the-gateways-own-token-"
    jail.make("home/.openclaw/openclaw.json", json.dumps({"tokens": [secret * 4] * 1000}))
    launcher = jail.start("echo ready; read _", policy=mounts(d=(jail.make("data"), "ro")))
    seen = b""
    with open(f"/proc/{launcher.pid}/maps") as maps, open(f"/proc/{launcher.pid}/mem", "rb") as mem:
        for span, mode, *_ in map(str.split, maps):
            start, end = (int(each, 16) for each in span.split("-"))
            # A sanitizer's shadow is far larger.
            if mode == "rw-p" and end - start < 8 << 20:
                seen += os.pread(mem.fileno(), end - start, start)
    assert (jail.label.encode() in seen, secret.encode() in seen) == (True, False)


@pytest.mark.parametrize("policy, cure", [
    ({"network": {"mode": "none", "allow": [{"host": "a.test"}]}}, "mode: restricted"),
    ({"kernel": {"landlockAbi": 999}}, "lower kernel.landlockAbi"),
    ({"process": {"workdir": "/absent"}}, "cannot work in /absent"),
    (mounts(d=("absent", "ro")), "optional: true"),
    (mounts(d=("/dev/null", "rw")), "device or kernel interface"),
])
def test_incomplete_jail_does_not_start(jail, policy, cure):
    done = jail.run("echo", "ran", policy=policy, status=125)
    assert cure in done.stderr and not done.stdout


@pytest.mark.parametrize("call", ["landlock_restrict_self", "seccomp", "pivot_root", "capset",
                                  "mount_setattr", "setsid"])
def test_jail_does_not_start_when_the_kernel_refuses_a_layer(jail, call):
    allow, fail = 0x7fff0000, 0x50000 | errno.EIO
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(allow))
    number = seccomp.seccomp_syscall_resolve_name(call.encode())
    assert seccomp.seccomp_rule_add(rules, fail, number, 0) == 0
    done = jail.run("echo", "ran", preexec_fn=lambda: seccomp.seccomp_load(rules), status=125)
    assert done.stderr and not done.stdout


def test_missing_namespaces_are_named_with_their_sysctl(jail):
    limit = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    done = run(need("unshare"), "--map-current-user", "--keep-caps", "sh", "-c", limit, "sh",
               jail.program, "run", "--unrecorded", "--", "true", env=jail.env, status=125,
               **jail.become)
    assert "sysctl user.max_user_namespaces" in done.stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the helper is x86-64's")
def test_32_bit_calls_are_refused(jail):
    helper = shutil.copy(BIN.parent / "tests/jail_foreign_abi", jail.make("bin"))
    bare = subprocess.run([helper], capture_output=True)
    done = jail.run("/helper", policy=mounts(helper=(helper, "ro")), status=None)
    # A kernel without that entry faults on it, in a jail or not.
    assert done.stdout == ("-1\n" if bare.returncode == 0 else "")


def test_policy_file_is_a_task_with_sources_beside_it(jail):
    jail.make("task/input/a", "data\n")
    task = jail.make("task/task.yaml", "command: [cat, /in/a]\n"
                     "filesystem: {mounts: {/in: {source: input}}}\n")
    assert jail.cli("run", "--policy", task).stdout == "data\n"
    assert jail.run("ls", "/in", flags=["--policy", task]).stdout == "a\n"


def test_gatelatch_and_its_launcher_hand_over_to_each_other(site):
    assert site.daemon.cli("jail", "run", "--", "echo", "--json").stdout == "--json\n"
    assert "did you mean --policy?" in site.daemon.cli("jail", "run", "--polcy", status=125).stderr
    assert "No jail" in run(BIN / "gatelatch-jail", "list", env=site.daemon.env).stderr


def test_workspace_policy_keeps_what_is_loaded_as_instructions(anyone):
    workspace = anyone.make("ws/SOUL.md", "soul").parent
    for name in "skills", ".git", "project":
        anyone.make(f"ws/{name}")
    (workspace / "link").symlink_to(anyone.make("outside"))
    done = anyone.sh("for f in SOUL.md AGENTS.md skills/a .git/config link/a project/a; do "
                     "touch $f && echo $f; done; ! mv project skills2",
                     flags=["--policy", "workspace"], cwd=workspace)
    assert done.stdout == "project/a\n"


WORK = """set -e
git init -q repo; cd repo
printf '#include <stdio.h>\\nint main(void) { puts("c"); }' > a.c
printf 'a: a.c\\n\\t@gcc -o a a.c\\n' > Makefile
make -j2; ./a
git add a.c; git -c user.name=a -c user.email=a@a.test commit -qm git; git log --format=%s
/usr/bin/python3 -c 'import multiprocessing as m, os; os.openpty()
print(m.Pool(1).apply(abs, [-1]))'
node -e 'const s = require("net").createServer((c) => c.end("node\\n")).listen(0, () => {
  require("net").connect(s.address().port, "localhost").on("end", () => s.close())
    .pipe(process.stdout); require("child_process").execSync("true"); })'
"""


@pytest.mark.parametrize("name", ["strict", "workspace", "build"])
def test_real_work_runs_under_each_shipped_policy(jail, name):
    policy = mounts(**{"opt/node": (shutil.copy(need("node"), jail.make("bin")), "ro")})
    policy["process"] = {"environment": {"PATH": "/opt:/usr/local/bin:/usr/bin:/bin"}}
    policy["network"] = {"loopback": True}
    done = jail.sh(f"mkdir -p project; cd project\n{WORK}", flags=["--policy", name], policy=policy,
                   cwd=jail.make("ws/project").parent)
    assert done.stdout == "c\ngit\n1\nnode\n"
