"""The daemon as a system service, and the command line's help."""

import re
import socket
from pathlib import Path

import pytest

from support import BIN, run, wait_for

GATELATCH = BIN / "gatelatch"


def test_systemd_hears_of_the_start_and_the_stop(stopped, public_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(public_path / "notify"))
        systemd.settimeout(30)
        stopped.env["NOTIFY_SOCKET"] = str(public_path / "notify")
        stopped.start()
        assert systemd.recv(100) == b"READY=1"
        stopped.stop()
        assert systemd.recv(100) == b"STOPPING=1"


def test_every_thread_is_confined(daemon):
    def filters(path):
        return int(re.search(r"Seccomp_filters:\s*(\d+)", path.read_text())[1])

    supervisor, *others = daemon.processes()
    # Each inherits the supervisor's filter, so only a further one shows its own.
    inherited = filters(Path(f"/proc/{supervisor}/status"))
    threads = [path for pid in others for path in Path(f"/proc/{pid}/task").glob("*/status")]
    assert inherited > filters(Path("/proc/self/status")) and len(threads) > len(others)
    assert min(map(filters, threads)) > inherited


def test_a_stop_tells_clients_and_is_recorded(daemon):
    client = daemon.connect("viewer")
    daemon.stop()
    assert client.wait_closed().code == 1012
    assert daemon.records(kind="daemon")[-1]["event"] == "stopped"


@pytest.mark.parametrize("words, message", [
    (["tokn"], "did you mean token?"),
    (["token", "mint", "--subjet", "a"], "did you mean --subject?"),
    (["token", "mint", "--subject"], "--subject needs a value"),
    (["token", "mint", "--subject=a", "--subject=b"], "given twice"),
    (["approvals", "show"], "too few arguments"),
    (["serve", "now"], "too many arguments"),
    (["\x1b[2J"], "<U+001B>[2J"),
])
def test_wrong_usage_exits_with_2_and_names_the_cure(words, message):
    assert message in run(GATELATCH, *words, status=2).stderr


def test_the_manual_has_every_command_of_the_help():
    names = re.findall(r"^  ([a-z]+) ", run(GATELATCH, "--help").stdout, re.M)
    manual = run(GATELATCH, "manual").stdout
    assert len(names) > 10
    assert [name for name in names if f"gatelatch {name} " not in manual] == []


def test_bash_completes_commands_and_flags():
    def complete(*words):
        script = 'source <("$0" completions bash); COMP_WORDS=(gatelatch "$@"); ' \
                 f'COMP_CWORD={len(words)}; _gatelatch; echo "${{COMPREPLY[@]}}"'
        return run("bash", "-c", script, GATELATCH, *words).stdout.split()

    assert complete("approva") == ["approvals"]
    assert complete("--json", "token", "mi") == ["mint"]
    assert complete("token", "mint", "--su") == ["--subject"]


def test_the_journal_can_tell_errors_and_warnings_from_news(stopped):
    def rank(words):
        (line,) = wait_for(lambda: [line for line in stopped.log.splitlines() if words in line])
        return line.split("gatelatch: ")[0]

    stopped.env["JOURNAL_STREAM"] = "1:1"
    daemon = stopped.start(wait="readyz")
    assert daemon.cli("serve", status=1).stderr.startswith("<3>gatelatch: another")
    daemon.policy_path.write_text("version: 1\nmisspelt: true\n")
    daemon.reload()
    assert [rank("listening"), rank("Unjailed"), rank("old policy")] == ["", "<4>", "<4>"]
    del daemon.env["JOURNAL_STREAM"]
    assert daemon.cli("serve", status=2).stderr.startswith("gatelatch: ")
