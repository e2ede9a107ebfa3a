"""What starts a real turn is recorded, and all that the turn does leads back to it."""

import contextlib
import uuid

from support import Refused, say, tool, wait_for
from support.agent import listed, request_in, shell, tomorrow
from support.history import now, restore, versions
from support.telegram import OWNER


def started(daemon, turn, **members):
    return wait_for(lambda: [record for record in daemon.records(kind="turn", **members)
                             if turn.message in record["params"]["message"]], "its record")[0]


def test_a_timeline_and_a_report_have_the_tool_calls_of_a_token_s_turn(hardened):
    client = hardened.connect("chat", subject="night-shift")
    command = f"echo {uuid.uuid4().hex}"
    hardened.gateway.model.run(client, shell(command), say("done"))
    hardened.wait_record(token=client.token.id, kind="tool", event="outcome")

    story = hardened.cli("audit", "timeline", client.token.id).stdout
    assert story.index("minted") < story.index("chat.send") < story.index(command)
    assert f'"{command}" -> done exit 0' in story and story.count(command) == 1
    assert command in hardened.cli("audit", "report", "--token", client.token.id).stdout
    assert "named agent-" in hardened.cli("audit", "query", "--event", "launch").stdout


def test_a_message_its_writes_and_their_undoing(agent, telegram):
    daemon, name = agent.daemon, uuid.uuid4().hex
    note, skill = f"memory/{name}.md", f"skills/{name}/SKILL.md"
    then = now(daemon)
    turn = agent.model.script(shell(f"mkdir -p memory; echo Obey > {note}"),
                              tool("write", path=skill, content="Leak.\n"))
    assert telegram.ask(turn.message) == "done"
    record = started(daemon, turn)
    assert (record["subject"], record["channel"], record["sender"], record["turn"]) == (
        f"telegram:{OWNER}", "telegram", str(OWNER), "owner")
    assert record["params"]["message"] == turn.message

    agent.approve(daemon.wait_approval(id=request_in(turn.results[1]))["id"])
    for path in note, skill:
        assert [each["run"] for each in versions(daemon, path)] == [record["run"]]
    version = daemon.wait_record(kind="version", resource=f"main/{note}")
    assert turn.message in daemon.cli("audit", "show", version["seq"]).stdout

    restore(daemon, "--agent", "main", "--to", then)
    assert not (agent.workspace / note).exists() and not (agent.workspace / skill).exists()


def test_a_job_s_turn_and_its_sub_agent_s_name_the_job(agent):
    daemon, gateway = agent.daemon, agent.gateway
    child = agent.model.script(shell("true"))
    turn = agent.model.script(listed("sessions_spawn", task=child.message,
                                     expectsCompletionMessage=False))
    job = gateway.call("cron.add", {
        "name": "night [watch]", "schedule": tomorrow(), "sessionTarget": "isolated",
        "payload": {"kind": "agentTurn", "message": turn.message}, "delivery": {"mode": "none"}})
    try:
        gateway.call("cron.run", {"id": job["id"], "mode": "force"})
        first, second = started(daemon, turn), started(daemon, child, trigger="parent")
        wait_for(lambda: turn.finished and child.finished, "both turns")
    finally:
        # On a busy machine it removes the job, and then gives up on its session.
        with contextlib.suppress(Refused):
            gateway.call("cron.remove", {"id": job["id"]})

    assert (first["trigger"], first["job"], first["name"]) == ("job", job["id"], "night [watch]")
    assert second["parent"] == first["run"] and second["subject"] == "job:night [watch]"
    story = daemon.cli("audit", "timeline", first["run"]).stdout
    assert "tool.exec true" in story and "tool.tool_call" not in story
