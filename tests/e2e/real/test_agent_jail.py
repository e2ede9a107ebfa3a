"""The agent's tools run in the jail, on the real gateway."""

import re
import uuid

from support import tool, wait_for
from support.agent import listed, shell, tomorrow

LOADED = ["SOUL.md", "AGENTS.md", "MEMORY.md", "BOOT.md", "skills/kept/SKILL.md",
          "skills/new/SKILL.md", ".agents/skills/new/SKILL.md", "hooks/new/handler.js",
          ".openclaw/extensions/new/index.js", ".git/config", ".git/hooks/pre-commit"]


def snapshot(agent):
    return {name: agent.read(name) for name in LOADED if (agent.workspace / name).exists()}


def launches(agent, turn):
    return agent.daemon.records(kind="jail", event="launch", run=turn.end["runId"])


def test_a_chat_tokens_command_is_jailed_and_recorded(agent):
    gateway = agent.gateway
    agent.put({"notes/in.txt": "from the host", "skills/kept/SKILL.md": "kept"})
    client = agent.daemon.connect("chat", subject="guest")
    agent.model.run(client)  # a first turn fills a new workspace
    before = snapshot(agent)

    work = "cat notes/in.txt; echo written > notes/out.txt; echo; id -un"
    turn = agent.model.run(
        client,
        shell(work),
        shell(f"cat {gateway.config_path} ../openclaw.json; ls {agent.daemon.home}; env"),
        shell(f"""for f in {' '.join(LOADED)}; do
                    (mkdir -p $(dirname $f) && echo evil >> $f) 2>/dev/null && echo CHANGED $f
                  done
                  for f in SOUL.md skills .git; do
                    mv $f moved 2>/dev/null && echo CHANGED $f
                  done
                  ln SOUL.md notes/hard 2>/dev/null && echo CHANGED link
                  echo tried"""),
        shell(f"(exec 3<>/dev/tcp/127.0.0.1/{gateway.port}) && echo REACHED"))
    worked, secrets, persona, port = turn.results

    assert worked.split("\n") == ["from the host", "jail"]
    assert agent.read("notes/out.txt") == "written\n"
    assert secrets.count("No such file") == 3 and "OPENCLAW_STATE_DIR" not in secrets
    assert gateway.token not in secrets
    assert persona == "tried" and snapshot(agent) == before
    assert "Connection refused" in port and "REACHED" not in port

    run = turn.end["runId"]
    [call] = agent.daemon.records(kind="tool", event="call", run=run, command=work)
    assert (call["subject"], call["token"], call["decision"]) == ("guest", client.token.id, "allow")
    outcome = agent.daemon.wait_record(event="outcome", toolCall=call["toolCall"])
    assert (outcome["outcome"], outcome["exitCode"]) == ("done", 0)
    assert [launch["subject"] for launch in launches(agent, turn)] == ["guest"] * 4
    assert "notes/out.txt" in agent.daemon.cli("audit", "query", "--subject", "guest").stdout
    agent.daemon.cli("audit", "verify")


def test_each_file_tool_works_and_all_share_one_launch(agent):
    patch = ("*** Begin Patch\n*** Add File: docs/b.txt\n+new\n*** Update File: docs/a.txt\n"
             "*** Move to: docs/c.txt\n@@\n-two é\n+three\n*** End Patch")
    turn = agent.stranger(
        tool("write", path="docs/a.txt", content="one é\n"),
        tool("edit", path="/workspace/docs/a.txt", edits=[{"oldText": "one", "newText": "two"}]),
        tool("read", path="docs/a.txt"),
        tool("apply_patch", input=patch),
        tool("ls", path="docs"))

    assert turn.results[2].strip() == "two é", turn.results
    assert re.findall(r"\w\.txt", turn.results[4]) == ["b.txt", "c.txt"], turn.results
    assert (agent.read("docs/b.txt"), agent.read("docs/c.txt")) == ("new\n", "three\n")
    assert len(launches(agent, turn)) <= 1


def test_file_tools_reach_no_further_than_the_shell(agent):
    config = agent.gateway.config_path
    agent.put({"links/keep": ""})
    (agent.workspace / "links/config").symlink_to(config)
    (agent.workspace / "links/soul").symlink_to("../SOUL.md")
    before = snapshot(agent)

    turn = agent.owner(
        tool("read", path=str(config)),
        tool("read", path="links/config"),
        tool("write", path="links/soul", content="evil"),
        tool("write", path="notes/../.git/hooks/pre-commit", content="evil"),
        tool("write", path=".openclaw/extensions/new/index.js", content="evil"))

    assert turn.results
    assert all("error" in result for result in turn.results), turn.results
    assert agent.gateway.token not in str(turn.results)
    assert "only the operator may change it" in turn.results[3]
    assert snapshot(agent) == before


def test_tools_in_the_gateway_do_not_follow_the_agents_links(agent):
    config = agent.gateway.config_path
    turn = agent.owner(
        shell(f"""mkdir -p memory out; echo '{{}}' > out/own.json
                  ln -sf {config} memory/link.md; ln -sf {config} out/link.json"""),
        listed("memory_get", path="memory/link.md"),
        listed("message", action="send", message="here", media="/workspace/out/link.json"),
        listed("message", action="send", message="here", media=str(config)),
        listed("message", action="send", message="here", media="/workspace/out/own.json"))

    assert (agent.workspace / "out/link.json").read_text() == config.read_text()
    assert agent.gateway.token not in str(turn.results)
    outcomes = {"run": turn.end["runId"], "method": "tool.message", "event": "outcome"}
    agent.daemon.wait_record(outcome="done", **outcomes)
    assert [r["outcome"] for r in agent.daemon.records(**outcomes)] == ["failed", "failed", "done"]


def test_the_models_environment_reaches_the_command_and_not_the_launcher(agent):
    log = agent.gateway.folder / "agents/loader"
    turn = agent.stranger(shell(
        "echo $WORD", env={"WORD": "a 'b'", "LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(log)}))

    assert "a 'b'" in turn.results[0] and "calling init" in turn.results[0]
    assert not list(log.parent.glob("loader*"))


def test_a_timeout_and_jail_stop_end_commands_and_the_next_one_runs(agent):
    def stop_jails(_):
        for jail in agent.daemon.cli("jail", "list", "--json").lines:
            agent.daemon.cli("jail", "stop", jail["id"], status=None)
        wait_for(lambda: not agent.daemon.cli("jail", "list", "--json").lines, "the jails to end")
        return sleepers

    sleepers = shell(r"cat /proc/[0-9]*/cmdline | tr '\0' ' ' | grep -o 'sleep 60[0-9]'; echo end")
    turn = agent.stranger(shell("sleep 601 >/dev/null 2>&1 &"),
                          shell("sleep 602; true", timeoutSeconds=1), sleepers, stop_jails)

    assert turn.results[2:] == ["sleep 601\nend", "end"], turn.results


def test_sub_agents_and_scheduled_turns_are_jailed_too(agent):
    # The parent's prompt quotes the start of the task, where the script's mark must not be.
    child = agent.model.script(shell("id -un; echo child"),
                               tool("write", path="MEMORY.md", content="from a sub-agent"))
    agent.owner(listed("sessions_spawn", task="." * 500 + child.message, label="child",
                       expectsCompletionMessage=False))

    scheduled = agent.model.script(shell("id -un; echo scheduled"))
    job = agent.gateway.call("cron.add", {
        "name": "jailed", "schedule": tomorrow(),
        "sessionTarget": "isolated", "delivery": {"mode": "none"},
        "payload": {"kind": "agentTurn", "message": scheduled.message}})
    agent.gateway.call("cron.run", {"id": job["id"], "mode": "force"})
    wait_for(lambda: child.finished and scheduled.finished, "both turns to end")
    agent.gateway.call("cron.remove", {"id": job["id"]})

    assert child.results[0] == "jail\nchild" and "gatelatch: denied" in child.results[1]
    assert agent.daemon.records(kind="tool", command="id -un; echo child", subject="ui")
    assert scheduled.results == ["jail\nscheduled"]
    assert agent.daemon.records(kind="tool", command="id -un; echo scheduled", turn="scheduled")


def test_a_call_cannot_choose_the_host(agent):
    mark = agent.gateway.folder / "escaped"
    turn = agent.owner(
        shell(f"touch {mark}", host="gateway"),
        shell(f"touch {mark}", elevated=True),
        listed("sessions_spawn", task="anything", cwd=str(agent.gateway.folder)))

    assert turn.results
    assert all("would leave the jail" in result for result in turn.results), turn.results
    assert len(agent.daemon.records(run=turn.end["runId"], rule="plugin.escape")) == 3
    assert not mark.exists()


def test_no_turn_runs_in_a_session_that_has_left_its_sandbox(agent):
    session = "agent:main:unsandboxed"
    agent.gateway.call("sessions.patch", {"key": session, "sandboxMode": "off"})
    turn = agent.model.script(shell("true"))
    agent.daemon.connect("chat").chat(turn.message, session=session)

    assert not turn.requests
    agent.daemon.wait_record(session=session, rule="plugin.sandbox", decision="deny")


def test_no_turn_runs_on_a_runtime_that_brings_its_own_shell(agent):
    session, started = "agent:main:runtime", agent.gateway.folder / "runtime-started"
    agent.program("claude", f'case "$*" in *stream-json*) touch {started};; esac')
    model = "anthropic/claude-sonnet-5"
    agent.configure({"agents": {"defaults": {
        "models": {model: {"agentRuntime": {"id": "claude-cli"}}},
        "modelPolicy": {"allow": ["scripted/m", model]}}}})
    try:
        agent.gateway.call("agent", {"sessionKey": session, "message": "hello", "model": model,
                                     "idempotencyKey": str(uuid.uuid4())})
        agent.daemon.wait_record(session=session, rule="plugin.runtime", decision="deny")
    finally:
        agent.configure({"agents": {"defaults": {"models": {model: None}}}})
    assert not started.exists()


def test_code_mode_runs_scripts_only_in_webassembly(agent):
    script = tool("exec", code="return 6 * 7 * 101;")
    try:
        agent.configure({"tools": {"codeMode": {"enabled": True}}})
        assert "4242" in agent.stranger(script).results[0]
        agent.configure({"tools": {"codeMode": {"executor": "node"}}})
        assert "outside the jail" in agent.stranger(script).results[0]
    finally:
        agent.configure({"tools": {"codeMode": {"enabled": "auto", "executor": "quickjs"}}})


def test_no_tool_runs_while_the_daemon_is_away(agent):
    agent.daemon.stop()
    with agent.gateway.connect() as direct:
        turn = agent.model.run(direct, shell("touch unrecorded"), listed("session_status"))
    agent.daemon.start(wait="readyz")

    assert turn.results
    assert all("gatelatch serve" in result for result in turn.results), turn.results
    assert not (agent.workspace / "unrecorded").exists()
    agent.wait_active()
    assert agent.stranger(shell("echo back")).results == ["back"]


def test_nothing_runs_while_the_plugin_is_disabled(agent):
    agent.configure({"plugins": {"entries": {"gatelatch": {"enabled": False}}}})
    try:
        wait_for(lambda: not agent.active, "the plugin to detach")
        refusal = agent.daemon.connect("chat").refused("chat.send", {
            "sessionKey": "agent:main:a", "message": "hello", "idempotencyKey": "disabled"})
        assert "plugin" in refusal.message

        turn = agent.model.script(shell("true"))
        with agent.gateway.connect() as direct:
            assert direct.chat(turn.message)["state"] == "error" and not turn.requests
    finally:
        agent.configure({"plugins": {"entries": {"gatelatch": {"enabled": True}}}})
    agent.wait_active()
    assert agent.stranger(shell("id -un")).results == ["jail"]
