"""isolation: vm. A boot takes seconds, so most checks share one held VM."""

import hashlib
import json
import os
import pty
import select
import signal
import socket
import subprocess
import termios
from pathlib import Path

import pytest
from support import need, run, wait_for
from support.internet import CLOSED, ECHO, KEY, Internet, Surfer
from support.jail import USERS, descendants, mounts, state_of, wait_gone
from support.system import PATIENCE

VM = {"isolation": "vm"}
BOOT = 300
RULES = [{"host": "api.test", "credential": "api"}, {"host": "other.test", "ports": [ECHO]}]
CURL = "curl -sS --max-time 200"

pytestmark = pytest.mark.timeout(2 * BOOT)


class HeldVm(Surfer):
    """It follows its policy file."""

    def __init__(self, internet, user, **policy):
        super().__init__(internet, user)
        self.file = self.make("policy.json", json.dumps({**VM, **policy}))
        self.holder = self._ready(
            self.spawn("hold", self.label, "--follow", "--verbose", "--policy", self.file))
        self.flags = ["--join", self.label, "--policy", self.file]

    def do(self, script, **options):
        return self.sh(script, flags=self.flags, timeout=BOOT, **options)

    def begin(self, script, **options):
        return self.start(script, *self.flags, **options)

    def change(self, **policy):
        self.file.write_text(json.dumps({**json.loads(self.file.read_text()), **policy}))
        self.holder.stdin.write("\n")
        self.holder.stdin.flush()
        return self.holder.stdout.readline()


@pytest.fixture(scope="module")
def internet():
    need("/usr/bin/qemu-system-x86_64")
    made = Internet()
    yield made
    made.finish()


@pytest.fixture(scope="module")
def vm(internet):
    key = Surfer(internet, "ordinary").make("ssh") / "key"
    run("ssh-keygen", "-qN", "", "-t", "ed25519", "-f", key)
    os.chown(key, key.parent.stat().st_uid, -1)
    ssh = {"host": "api.test", "ports": [22], "sshKey": str(key),
           "hostKey": " ".join(key.with_suffix(".pub").read_text().split()[:2])}
    held = HeldVm(internet, "ordinary", network={"allow": [*RULES, ssh]},
                  resources={"memoryMb": 64, "processes": 40})
    held.ssh = ssh
    yield held
    held.finish()


def qemu_of(launcher):
    def name(pid):
        return run("ps", "-o", "comm=", "-p", pid, status=None).stdout

    [pid] = [pid for pid in descendants(launcher.pid) if name(pid).startswith("qemu")]
    return pid


def last_exit(jailer):
    return jailer.records(event="exit")[-1]


def test_a_command_has_another_kernel_and_qemu_is_in_a_jail(vm):
    boot_id = "/proc/sys/kernel/random/boot_id"
    with open(boot_id) as ours:
        # Whatever the command's own policy says.
        assert vm.join(f"cat {boot_id}").stdout not in ("", ours.read())
    qemu = qemu_of(vm.holder)
    with open(f"/proc/{qemu}/status") as status:
        assert "Seccomp:\t2\n" in status.read()
    for kind in "user", "mnt", "net", "pid":
        assert os.readlink(f"/proc/{qemu}/ns/{kind}") != os.readlink(f"/proc/self/ns/{kind}")
    launch = vm.records(event="launch")[0]
    assert launch["isolation"] == "vm" and launch["accelerator"] in ("kvm", "emulation")
    assert launch["limits"]["memoryMb"] == {"value": 64, "mechanism": "vm"}
    assert any(launch["accelerator"] in line for line in iter(vm.holder.stderr.readline, ""))
    assert vm.records(event="blocked") == []


def test_words_variables_streams_and_status_pass_as_they_are(vm):
    data = os.urandom(3 << 20).decode(errors="surrogateescape")
    script = 'echo "$1|$A|$(id -un)|$PWD|$(umask)" >/dev/stderr; cat; exit 7'
    result = vm.run("sh", "-c", script, "sh", "a\udcff\n", input=data, status=7, umask=0o27,
                    flags=[*vm.flags, "--env", "A=b c", "--workdir", "/tmp"], timeout=BOOT)
    assert result.stderr == "a\udcff\n|b c|jail|/tmp|0027\n" and result.stdout == data
    assert last_exit(vm)["status"] == 7


def test_how_a_command_fails_is_told_and_recorded(vm):
    assert "not found in the jail" in vm.run("nope", flags=vm.flags, status=127).stderr
    vm.run("/etc/passwd", flags=vm.flags, status=126)
    vm.do("unshare -U true; unshare -U true; kill -SEGV $$", status=139)
    end = last_exit(vm)
    assert (end["outcome"], end["signal"], end["blocked"]) == ("killed", 11, {"unshare": 2})


def test_output_keeps_its_order_and_is_never_lost_in_silence(vm):
    both = vm.spawn("run", *vm.flags, script="for i in 1 2 3; do echo a; echo b >&2; done; yes",
                    stderr=subprocess.STDOUT)
    assert both.stdout.read(14) == "a\nb\n" * 3 + "y\n"
    both.stdout.close()
    assert both.wait(BOOT) == 128 + signal.SIGPIPE
    with open("/dev/full", "w") as full:
        lost = vm.spawn("run", *vm.flags, script="echo a", stdout=full)
    assert lost.wait(BOOT) != 0 and "No space left" in lost.stderr.read()


def test_file_operations_come_out_as_in_the_plain_jail(vm):
    script = """cd /work; mkdir -p a/b; echo 1 >a/b/f; echo 2 >>a/b/f; ln a/b/f hard; ln -s a/b soft
        exec 3<>gone; rm gone; echo kept >&3; cat /dev/fd/3
        (cd a/b; mv ../../a ../../c; cat f; ls); chmod 600 hard; truncate -s 3 hard
        touch -d @1000 hard; mkfifo fifo; echo through >fifo & cat fifo; rmdir c; mkdir c
        mkdir many; (cd many; seq -f 'a-long-name-%g' 120 | xargs touch; ls | wc -l); rm -r many
        (mkdir d; cd d; rmdir ../d; mkdir ../e; touch ../e/x)
        printf '#!/bin/sh\\necho ran' >run; chmod +x run; ./run; head -c 1000000 /dev/zero >big
        find . -printf '%p %y %m %n %u %l\\n' | sort; stat -c %Y,%s hard; cksum big"""
    plain = vm.sh(script, policy=mounts(work=(vm.make("plain"), "rw")))
    inside = vm.do(script, policy=mounts(work=(vm.make("inside"), "rw")))
    assert "120\nran" in plain.stdout and inside.output == plain.output
    assert (vm.folder / "inside/c/b/f").read_text() == "1\n2"


def test_a_folder_that_the_host_replaces_is_not_taken_for_the_old_one(vm):
    old = vm.make("moved/out/note", "old").parent
    script = "cd /work/out; echo ready; read go; rm note; echo a >other; cat /work/out/note"
    child = vm.begin(script, policy=mounts(work=(old.parent, "rw")))
    old.rename(old.with_name("before"))
    vm.make("moved/out/note", "new")
    assert child.communicate("\n", BOOT)[0] == "new"
    assert os.listdir(old) == ["note"]


def test_the_host_keeps_what_a_mount_guards(vm):
    work = vm.make("guarded/SOUL.md", "mine").parent
    vm.make("guarded/keys/key", "secret")
    policy = {"filesystem": {"mounts": {
        "/work": {"source": str(work), "mode": "guarded", "except": ["SOUL.md", "*.env"],
                  "hidden": ["keys"], "aliases": ["/also"]},
        "/one": {"source": str(work / "SOUL.md")}}}}
    result = vm.do("""cd /also; echo a >SOUL.md; rm SOUL.md; touch new.env; echo a >/one; ls keys
        mkdir sub; echo fine >sub/a; mv sub/a b; chmod 600 b; cat /one""", policy=policy)
    assert result.stdout == "mine" and result.stderr.count("Read-only file system") == 4
    assert sorted(os.listdir(work)) == ["SOUL.md", "b", "keys", "sub"]


def test_commands_share_servers_sockets_and_locks_and_see_the_hosts_changes(vm):
    work = vm.make("shared/note", "old").parent
    policy = mounts(work=(work, "rw"))
    server = "flock /work/lock socat UNIX-LISTEN:/work/socket SYSTEM:'cat /work/note'"
    vm.do(f"cat /work/note; {server} >/dev/null 2>&1 &\n"
          "until [ -S /work/socket ]; do sleep .1; done", policy=policy)
    vm.do("touch /work/note", policy=mounts(work=(work, "ro")), status=1)
    (work / "note").write_text("new")
    ask = "flock -n /work/lock true || socat -u UNIX:/work/socket,retry=600,interval=.1 -"
    assert vm.do(ask, policy=policy).stdout == "new"


def test_the_guest_keeps_the_limits_and_the_vm_survives_them(vm):
    hog = vm.do("dd if=/dev/zero of=/dev/null bs=300M count=1", status=137)
    assert "resources.memoryMb" in hog.stderr
    full = vm.do("for i in 1 2; do head -c 900K /dev/zero >/tmp/$i; done", status=1,
                 policy={"resources": {"diskMb": 1}})
    assert "No space left" in full.stderr and "resources.diskMb" in full.stderr
    forks = vm.do("trap 'kill 0' EXIT; for i in $(seq 50); do sleep 999 & done", status=None)
    assert "Cannot fork" in forks.stderr
    vm.do("exec sleep 4321", policy={"resources": {"seconds": 1}}, status=137)
    wait_for(lambda: vm.do("pgrep -x sleep", status=None).returncode == 1, "their end")


SIGNALS = """exec python3 -ISuc '
import os, signal
wanted = {signal.SIGUSR1, signal.SIGWINCH, signal.SIGCONT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready")
while (got := signal.sigwait(wanted)) != signal.SIGTERM:
    print(got.name, *(os.get_terminal_size() if os.isatty(1) else ()))
raise SystemExit(3)'"""


def test_signals_suspension_and_stop_reach_the_command(vm):
    child = vm.begin(SIGNALS)
    child.send_signal(signal.SIGUSR1)
    assert child.stdout.readline() == "SIGUSR1\n"
    child.send_signal(signal.SIGTSTP)
    wait_for(lambda: state_of(child.pid) == "T", "the launcher to stop")
    assert vm.do("ps -o state= -C python3").stdout == "T\n"
    child.send_signal(signal.SIGCONT)
    assert child.stdout.readline() == "SIGCONT\n"
    child.terminate()
    assert child.wait(BOOT) == 3
    child = vm.begin("trap '' TERM; echo ready; exec sleep 4321")
    vm.daemon.cli("jail", "stop", vm.records(event="launch")[-1]["jail"])
    assert child.wait(BOOT) == 137 and last_exit(vm)["outcome"] == "stopped"
    wait_for(lambda: vm.do("pgrep -x sleep", status=None).returncode == 1, "its end")


def test_a_terminal_has_its_size_modes_and_keys(vm):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (24, 80))

    def until(end):
        text = b""
        while not text.endswith(end):
            assert select.select([ours], [], [], PATIENCE)[0], text
            text += os.read(ours, 1)
        return text

    script = f"stty size -echo; echo word; read a; stty echo; echo got $a; cat; {SIGNALS}"
    child = vm.spawn("run", *vm.flags, script=script, stdin=theirs, stdout=theirs, stderr=theirs)
    assert until(b"word\r\n") == b"24 80\r\nword\r\n"
    os.write(ours, b"secrex\x7ft\n")
    assert until(b"\n") == b"got secret\r\n"
    os.write(ours, b"\x04")
    until(b"ready\r\n")
    termios.tcsetwinsize(ours, (30, 100))
    child.send_signal(signal.SIGWINCH)
    assert until(b"\n") == b"SIGWINCH 100 30\r\n"
    child.send_signal(signal.SIGUSR1)
    assert until(b"\n") == b"SIGUSR1 100 30\r\n"
    child.terminate()
    assert child.wait(BOOT) == 3
    os.close(ours)
    os.close(theirs)


def test_rules_credentials_and_records_hold_for_the_guests_connections(vm):
    data = os.urandom(2 << 20)
    (vm.internet.folder / "www/big").write_bytes(data)
    result = vm.do(f"""env; {CURL} https://api.test/big | sha256sum; {CURL} http://files.cdn.test/
        echo ping | socat -t 200 - TCP:other.test:{ECHO}; socat - TCP:other.test:{CLOSED}""",
                   status=1)
    assert hashlib.sha256(data).hexdigest() in result.stdout and KEY not in result.stdout
    assert vm.internet.seen()[-1]["headers"]["authorization"] == f"Bearer {KEY}"
    assert 'network.allow: {"host":"files.cdn.test"' in result.stdout
    assert "binaries" not in result.output and result.stdout.endswith("hello\nping\n")
    assert vm.egress(event="refusal", port=CLOSED)["host"] == "other.test"


def test_a_rules_ssh_key_is_offered_as_in_the_plain_jail(vm):
    script = "ssh-add -l; cat /etc/ssh/ssh_known_hosts"
    plain = vm.under([vm.ssh], script).stdout
    assert "(ED25519)" in plain and vm.do(script).stdout == plain


def test_a_held_vm_follows_its_rules_but_takes_none_that_it_cannot_keep(vm):
    greet = f"socat -t 200 - TCP:127.0.0.1:{ECHO}"
    rule = {"host": "localhost", "ports": [ECHO]}
    vm.do(greet, status=1)
    assert vm.change(network={"allow": [{**rule, "binaries": ["/usr/bin/curl"]}]}) == "failed\n"
    assert vm.change(network={"allow": [*RULES, vm.ssh, rule]}) == "ready\n"
    assert vm.do(greet).stdout == "hello\n"


def test_an_idle_vm_is_released_and_comes_back(internet):
    held = HeldVm(internet, "ordinary", idle="500ms")
    try:
        policy = mounts(work=(held.make("work"), "rw"))
        pid = held.do("echo kept >/work/a; setsid sleep 999 >/dev/null 2>&1 & echo $!",
                      policy=policy).stdout
        qemu = qemu_of(held.holder)
        held.outwait("2s")
        assert state_of(qemu) != "Z"
        held.do(f"kill {pid}")
        wait_gone([qemu])
        assert held.do("cat /work/a", policy=policy).stdout == "kept\n"
    finally:
        held.finish()


def test_a_worker_has_its_links_in_a_vm_of_its_own_which_goes_with_it(admin):
    admin.daemon.edit_config({"storage": {"files": {
        "url": "https://other.test", "bucket": "work", "accessKeyId": "KEYID",
        "secretFile": str(admin.internet.folder / "keys/api")}}})
    script = f"""link=$({CURL} -X POST -H "Authorization: Bearer $GATELATCH_TOKEN" \\
            "$GATELATCH_URL/storage/files/a?method=PUT" | cut -d'"' -f4)
        {CURL} -w '%{{http_code}} ' -o /dev/null $GATELATCH_URL/gatelatch/healthz \\
            -o /dev/null "$link" --next -sS -w '%{{http_code}}' -o /dev/null -T /usr/bin/sh "$link"
        sleep 999 & echo; read line; exit 5"""
    child = admin.spawn("run", "--role", "viewer", "--session", "boxed", script=script,
                        policy={**VM, "storage": ["files"], "resources": {"memoryMb": 100}})
    assert child.stdout.readline() == "200 403 200\n"
    [put] = admin.internet.seen()
    assert put["method"] == "PUT" and put["path"].startswith("/work/root/boxed/a?X-Amz-")
    assert put["sha256"] == hashlib.sha256(Path("/usr/bin/sh").read_bytes()).hexdigest()
    processes = descendants(child.pid)
    assert qemu_of(child) in processes
    out, err = child.communicate("\n", BOOT)
    assert (child.returncode, out) == (5, "") and "only this worker's own links" in err
    wait_gone(processes)
    assert last_exit(admin)["blocked"] == {}


def test_a_vm_that_dies_as_it_boots_has_run_nothing(net):
    child = net.spawn("run", policy=VM, script="echo ran")

    def qemu():
        try:
            return qemu_of(child)
        except ValueError:
            return None

    os.kill(wait_for(qemu, "QEMU"), signal.SIGKILL)
    out, err = child.communicate(timeout=BOOT)
    assert (child.returncode, out) == (125, "") and "the VM has stopped" in err


def test_every_probe_matches_in_a_vm(net):
    result = net.cli("probe", "--json", "--policy", "workspace", timeout=2 * BOOT,
                     cwd=net.make("work/sub").parent,
                     policy={**VM, **net.policy({"host": "api.test"})})
    verdicts = {probe["name"]: probe["mechanism"] for probe in result.lines}
    assert len(verdicts) > 67 and verdicts["ptrace"] == "seccomp"
    assert verdicts["reopen-stdin"] == "the VM"


def test_what_cannot_hold_in_a_vm_refuses_the_launch(net):
    def refusal(policy, *flags):
        return net.sh("true", policy={**VM, **policy}, flags=flags, status=125).stderr

    assert "binaries" in refusal(net.policy({"host": "api.test", "binaries": ["/usr/bin/curl"]}))
    assert "--trace" in refusal({}, "--trace")
    assert "gateway" in refusal({}, "--gateway")
    assert "kernel, vm" in refusal({"isolation": "docker"})
    with socket.create_server(str(net.folder / "socket"), family=socket.AF_UNIX):
        assert "is a socket" in refusal(mounts(socket=(net.folder / "socket", "rw")))
    net.hold()
    assert "is no VM" in refusal({}, "--join", net.label)
    assert "--without" in net.cli("probe", "--without", "seccomp", policy=VM, status=1).stderr


@pytest.mark.parametrize("missing", ["/usr/bin/qemu-system-x86_64",
                                     "/usr/local/lib/gatelatch/kernel/vmlinuz"])
def test_without_qemu_or_its_kernel_the_cure_is_named(net, missing):
    folder = os.path.dirname(missing)
    hide = f"mount --bind /dev/null {missing}" if "qemu" in missing else f"mount -ttmpfs x {folder}"
    as_user = [] if "root" in USERS else ["--map-current-user", "--keep-caps"]
    result = run("unshare", "--mount", *as_user, "sh", "-ec", f'{hide}; exec "$@"', "sh",
                 net.program, "run", "--policy", "agent-vm", "true", env=net.env, status=125)
    assert "apt-get install qemu-system-x86" in result.stderr
    assert f"{net.internet.folder}/libexec/gatelatch-get-kernel" in result.stderr
