"""What started a turn, and the story that a timeline makes of it."""

import unicodedata

import pytest

from support.history import JOB, approve, ask
from support.standin.plugin import Plugin
from support.terminal import Terminal


@pytest.fixture
def daemon(stopped):
    stopped.edit_config({"history": {"enabled": True}})
    stopped.edit_policy({"tools": {"wait": "0"}})
    stopped.start(wait="readyz").cli("drift")
    return stopped


def speak(daemon, words, run="r1", **more):
    origin = {"trigger": "message", "channel": "telegram", "sender": "1001", **more}
    Plugin(daemon).ask("agent.turn", "turn", {"message": words}, run=run, **origin)


def use(daemon, tool, call, run="r1", params=None, **more):
    Plugin(daemon).ask("agent.tool", tool, params, run=run, call=call, **more)
    return lambda **report: Plugin(daemon).ask("agent.report", tool, run=run, call=call,
                                               **{"outcome": "done", **report})


def story(daemon, *words):
    steps = daemon.cli("audit", "timeline", "--json", *words).lines
    return [step["story"]["text"] for step in steps]


def test_a_record_leads_to_its_turn_its_words_and_all_that_it_had_read(daemon):
    speak(daemon, "Tidy up.\nPlease.")
    use(daemon, "web_fetch", "a", host="a.example")
    use(daemon, "web_search", "b")
    use(daemon, "exec", "c", params={"command": "rm -r drafts"})
    use(daemon, "web_fetch", "d", host="later.example")

    call = daemon.wait_record(method="tool.exec")
    assert (call["subject"], call["startedBy"]) == ("agent:main", "telegram:1001")
    turn = daemon.cli("audit", "show", call["seq"]).stdout.partition("Its turn")[2]
    for part in "telegram:1001", "| Tidy up.", "| Please.", "web_fetch of a.example", "web_search":
        assert part in turn
    assert "later.example" not in turn


def test_a_turn_s_words_are_kept_like_any_chat(stopped):
    stopped.edit_policy({"audit": {"chatText": 4}})
    speak(stopped.start(wait="readyz"), "Tidy up, in private.")
    assert stopped.wait_record(kind="turn")["params"]["message"].startswith("Tidy[omitted:")


def test_outcomes_and_tool_call_s_doubles_fold_and_a_sub_agent_follows(daemon):
    speak(daemon, "Research it.")
    outer = use(daemon, "tool_call", "o")
    use(daemon, "tts", "tool_search_code:o:tts:1")()
    outer()
    use(daemon, "tool_call", "p")(outcome="failed", error="no such tool")
    speak(daemon, "Look it up.", "r2", trigger="parent", parent="r1", channel=None, sender=None)
    use(daemon, "exec", "c", "r2", {"command": "false"})(exitCode=1)
    speak(daemon, "Unrelated.", "r3", sender="2002")

    told = ['message on telegram from 1001 saying "Research it." in turn r1',
            "call tool.tts -> done", "call tool.tool_call -> failed - no such tool",
            'parent under r1 saying "Look it up." in turn r2',
            "call tool.exec false -> done exit 1"]
    assert story(daemon, "r1") == story(daemon, "telegram:1001") == told
    assert story(daemon, "--run", "r2") == [told[0], *told[3:]]
    assert story(daemon, "agent:main")[:-1] == told


def test_jobs_go_by_name_and_an_overwrite_shows_what_it_replaced(daemon, gateway):
    approve(daemon, ask(daemon, "cron.add", JOB))
    [id] = gateway.jobs
    daemon.cli("drift")
    approve(daemon, ask(daemon, "cron.remove", {"id": id}))
    client = daemon.connect("operator", subject="deploy")
    for text in "Tea.\n", "Coffee.\n":
        client.call("agents.files.set", {"agentId": "main", "name": "MEMORY.md", "content": text})
    daemon.cli("drift")

    shown = daemon.cli("audit", "timeline", "deploy").stdout
    assert "applied cron.remove job digest" in shown and "job digest version 2" in shown
    assert "| -Tea.\n        | +Coffee.\n" in shown and shown.count("Coffee.") == 1


@pytest.mark.parametrize("command", [["query"], ["timeline", "r1"]])
def test_records_fit_the_terminal_and_a_pipe_gets_them_whole(daemon, command):
    speak(daemon, "お茶を淹れて " * 12 + "at last", sender="someone-with-a-long-name")
    use(daemon, "gateway", "a")
    use(daemon, "write", "b", params={"path": "a", "content": "\t" + "long " * 50})
    with Terminal(daemon, "audit", *command) as terminal:
        shown = terminal.rest()
    assert "deny: call tool.gateway" in shown and "お茶" in shown
    for line in shown.splitlines():
        assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) <= 80, line
    assert ("last" in shown) == (command[0] == "timeline")
    assert "at last" in daemon.cli("audit", *command).stdout
