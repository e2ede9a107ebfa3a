"""A lockdown stops what the real gateway runs, whoever started it."""

import threading
import uuid
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from support import wait_for
from support.agent import listed, shell
from support.held import JOB
from support.system import PATIENCE


class Lockdown:
    def __init__(self, daemon):
        self.daemon = daemon

    @property
    def state(self):
        return self.daemon.rpc("lockdown.get")["result"]

    def start(self):
        self.daemon.cli("lockdown")
        wait_for(lambda: self.state["halted"], "all to be stopped")
        assert "problem" not in self.state

    def lift(self):
        self.daemon.cli("lockdown", "--lift")
        wait_for(lambda: not self.state["pausedJobs"], "the jobs to be restored")


@pytest.fixture
def lockdown(agent):
    lockdown = Lockdown(agent.daemon)
    yield lockdown
    lockdown.lift()


@pytest.fixture
def add_job(agent):
    def add(**more):
        added.append(agent.gateway.call("cron.add", {**JOB, **more})["id"])
        return added[-1]

    added = []
    yield add
    for job in added:
        agent.gateway.call("cron.remove", {"id": job})


def command(script):
    return {"kind": "command", "argv": ["sh", "-c", script]}


def definitions(gateway):
    jobs = gateway.call("cron.list", {"includeDisabled": True})["jobs"]
    return {job["id"]: gateway.call("cron.get", {"id": job["id"]})["configRevision"]
            for job in jobs}


def test_turns_end_and_none_starts(agent, lockdown, add_job):
    released = threading.Event()

    def stall(_):
        released.wait(PATIENCE)
        return shell("touch locked")

    chat, child, scheduled, queued, late = (agent.model.script(stall) for _ in range(5))
    agent.owner(listed("sessions_spawn", task=child.message))
    job = add_job(payload={"kind": "agentTurn", "message": scheduled.message})
    agent.gateway.call("cron.run", {"id": job})
    session = f"agent:main:{uuid.uuid4().hex}"
    with agent.gateway.connect() as direct:
        for turn in chat, queued:
            direct.call("chat.send", {"sessionKey": session, "message": turn.message,
                                      "idempotencyKey": turn.message})
            wait_for(lambda: chat.requests and child.requests and scheduled.requests)
        try:
            lockdown.start()
        finally:
            released.set()
        direct.event("chat", runId=chat.message, state="aborted")
        direct.chat(late.message)
    agent.daemon.connect("chat").call("chat.abort", {"sessionKey": session})
    assert agent.daemon.records(kind="lockdown", event="turn_ended", session=session)

    lockdown.lift()
    assert agent.stranger(shell("echo back")).results == ["back"]
    asked = [len(turn.requests) for turn in (chat, child, scheduled, queued, late)]
    assert asked == [1, 1, 1, 0, 0]
    assert not (agent.workspace / "locked").exists()


def test_a_host_command_ends_and_every_job_comes_back_as_it_was(agent, lockdown, add_job, tmp_path):
    daemon, pid = agent.daemon, tmp_path / "pid"
    job = add_job(payload=command(f"echo $$ > {pid}; exec sleep 600"))
    add_job(enabled=False)
    agent.gateway.call("cron.run", {"id": job})
    process = Path("/proc", wait_for(lambda: pid.exists() and pid.read_text().strip()))
    before = definitions(agent.gateway)
    drift = daemon.cli("drift", "--json", status=None).lines

    lockdown.start()
    wait_for(lambda: not process.exists(), "the command to end")
    assert not agent.gateway.call("cron.get", {"id": job})["enabled"]
    daemon.kill()
    daemon.start(wait="readyz")
    assert daemon.cli("drift", "--json", status=None).lines == drift

    lockdown.lift()
    assert definitions(agent.gateway) == before
    assert daemon.cli("drift", "--json", status=None).lines == drift


def test_a_reminder_that_falls_due_meanwhile_runs_afterwards(agent, lockdown, add_job, tmp_path):
    lockdown.start()
    due = datetime.now(timezone.utc) + timedelta(seconds=8)
    job = add_job(schedule={"kind": "at", "at": due.isoformat()}, deleteAfterRun=False,
                  payload=command(f"touch {tmp_path}/ran"))
    wait_for(lambda: job in lockdown.state["pausedJobs"] and datetime.now(timezone.utc) > due)
    assert not (tmp_path / "ran").exists()
    lockdown.lift()
    wait_for((tmp_path / "ran").exists, "the job to run")
