"""`gatelatch exec` on an approver's terminal."""

import getpass
import json
import signal
import sys

import pytest

from support import wait_for
from support.held import Held, job
from support.system import ROOT
from support.terminal import Terminal

# It asks for a job, and gives up once the file exists, as a client does after 8 s.
CLIENT = """
import json, os, sys, time
sys.path.insert(0, sys.argv[1])
from support.client import Client
client = Client(os.environ["OPENCLAW_GATEWAY_URL"], os.environ["GATELATCH_TOKEN"])
call = client.send(*json.loads(sys.argv[2]))
if not sys.argv[3]:
    sys.exit(0 if client.answer(call)["ok"] else 7)
while not os.path.exists(sys.argv[3]):
    time.sleep(0.02)
sys.exit(9)
"""


def run_client(daemon, gives_up=""):
    return Terminal(daemon, "exec", "--role", "operator", "--", sys.executable, "-c", CLIENT,
                    ROOT / "tests/e2e", json.dumps(job()), gives_up)


def has_child(terminal):
    pid = terminal.process.pid
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        return bool(children.read())


@pytest.mark.parametrize("answer, state, status", [("y", "applied", 0), ("n", "denied", 7)])
def test_the_command_gets_the_outcome_of_what_is_decided_there(daemon, answer, state, status):
    other = Held(daemon, daemon.connect("operator"), *job(name="another's"))
    with run_client(daemon) as terminal:
        terminal.type("y\n")
        assert "Sum up the news." in terminal.expect("Enter leaves it] ")
        terminal.type(f"{answer}\n")
        assert state in terminal.rest() and terminal.process.returncode == status
    assert other.state == "pending"


@pytest.mark.parametrize("answer, status", [("y\n", 0), ("n\n", 1), ("\n", 1), ("elsewhere", 0),
                                            ("interrupt", 1)])
def test_the_status_is_the_outcomes_once_the_command_has_given_up(daemon, tmp_path, answer, status):
    with run_client(daemon, tmp_path / "late") as terminal:
        terminal.expect("Enter leaves it] ")
        (tmp_path / "late").touch()
        wait_for(lambda: not has_child(terminal), "the command to end")
        if answer == "elsewhere":
            daemon.cli("approvals", "approve", daemon.wait_approval()["id"], "--yes")
        elif answer == "interrupt":
            terminal.process.send_signal(signal.SIGINT)
        else:
            terminal.type(answer)
        terminal.rest()
        assert terminal.process.returncode == status


def test_the_policy_says_who_may_approve_there_too(stopped, tmp_path):
    stopped.edit_policy({"approvals": {"minterMayApprove": False}})
    daemon = stopped.start(wait="readyz")
    with run_client(daemon, tmp_path / "never") as terminal:
        terminal.expect("Enter leaves it] ")
        terminal.type("y\n")
        terminal.expect(f"{getpass.getuser()} minted the token")
        (tmp_path / "never").touch()
        terminal.rest()
    assert daemon.wait_approval()["votes"] == []
