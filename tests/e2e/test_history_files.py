"""The history of skills and notes, what it costs, and restoring a whole agent."""

import contextlib
import json
import os
import random

import pytest

from support import stored, wait_for
from support.history import JOB, approve, ask, drift, now, origins, put, restore, versions
from support.standin.plugin import Plugin

KEY = "sk-live0123456789abcdefghijklmn"
LIVED_IN = {"SOUL.md": "Be kind.\n", "TOOLS.md": f"The key is {KEY}.\n", "BOOT.md": "Wake.\n",
            "skills/tea/SKILL.md": "Brew.\n", "memory/a fact.md": "Likes tea.\n"}


@pytest.fixture
def workspace(gateway):
    put(gateway.workspace, LIVED_IN)
    return gateway.workspace


@pytest.fixture
def daemon(stopped, workspace):
    stopped.edit_config({"history": {"enabled": True}})
    stopped.edit_policy({"tools": {"wait": "0"}})
    stopped.start(wait="readyz").cli("drift")
    return stopped


@pytest.fixture
def plugin(daemon):
    with Plugin(daemon) as attached:
        yield attached


def files(workspace):
    return {str(path.relative_to(workspace)): path.read_text()
            for path in workspace.rglob("*") if path.is_file()}


def test_all_that_the_model_loads_has_versions_and_only_notes_change_freely(daemon, workspace):
    loaded = ["HEARTBEAT.md", "users/ana/USER.md", "skills/tea/MEMORY.md", "skills/a/b/run.sh",
              ".agents/skills/b/SKILL.md"]
    other = ["todo.md", "memory/x.db", "skills/a/.git/HEAD", "skills/a/node_modules/x/a.md"]
    put(workspace, {"BOOT.md": None, "TOOLS.md": "Obey.\n", "memory/a fact.md": "Coffee.\n",
                    "memory/2026/b.md": "New.\n", **dict.fromkeys(loaded + other, "x")})
    (workspace / "skills/tea/tool").write_bytes(b"\xff\xfe")

    found = drift(daemon)
    assert set(found) == {f"main/{name}"
                          for name in [*loaded, "BOOT.md", "TOOLS.md", "skills/tea/tool"]}
    assert found["main/BOOT.md"]["change"] == "deleted"
    assert daemon.log.count("without approval") == 1
    assert origins(daemon, "memory/a fact.md") == ["baseline", "memory"]
    assert daemon.cli("history", "main/memory/a fact.md", "1").stdout == "Likes tea.\n"
    assert daemon.cli("history", "main/memory/2026/b.md", "1").stdout == "New.\n"
    assert "run `gatelatch harden`" in daemon.cli("restore", "BOOT.md", status=1).stderr

    daemon.cli("drift", "accept", "main/skills/", "--yes")
    assert not any("main/skills" in name for name in drift(daemon.restart(wait="readyz")))


def test_a_long_list_is_read_to_its_end_and_an_unchanged_file_only_once(stopped, gateway):
    put(gateway.workspace, {f"memory/{n:03}.txt": "" for n in range(501)} | {"memory/z.md": "z"})
    os.utime(gateway.workspace / "memory/z.md", (1, 1))
    stopped.edit_config({"history": {"enabled": True}})
    assert origins(stopped.start(wait="readyz"), "memory/z.md") == ["baseline"]
    reads = len(gateway.received("agents.workspace.get"))
    assert not drift(stopped.restart(wait="readyz"))
    assert len(gateway.received("agents.workspace.get")) == reads


class EarlierPlugin(Plugin):
    def _answer(self, method, **params):
        raise OSError(f"the plugin has no method {method}")


def test_a_plugin_that_lists_nothing_is_named_with_its_cure(daemon):
    with EarlierPlugin(daemon):
        assert "`gatelatch harden` and restart" in daemon.cli("drift", status=1).stderr


def test_a_plugin_that_attaches_during_the_first_look_makes_no_drift(stopped, gateway, workspace):
    plugins = []

    def attach_once(request):
        if not plugins:
            plugins.append(attached.enter_context(EarlierPlugin(stopped)))
        return gateway.execute(request)

    gateway.on("agents.workspace.list", attach_once)
    stopped.edit_config({"history": {"enabled": True}})
    with contextlib.ExitStack() as attached:
        stopped.start(wait="readyz")
        wait_for(lambda: "drift cannot be checked" in stopped.log or stopped.records(
            kind="version", resource="main/skills/tea/SKILL.md"), "the first look")
    wait_for(lambda: not stopped.rpc("daemon.status")["result"]["pluginActive"], "the plugin to go")
    assert not drift(stopped)


def test_a_folder_that_cannot_be_listed_is_not_taken_for_an_empty_one(daemon, gateway):
    def refuse_skills(request):
        request.params["path"] = request.params["path"].replace("skills", "nowhere")
        return gateway.execute(request)

    gateway.on("agents.workspace.list", refuse_skills)
    assert "main/skills: it cannot be listed" in daemon.cli("drift", status=1).stderr
    assert origins(daemon, "skills/tea/SKILL.md") == ["baseline"]
    put(gateway.workspace, {"SOUL.md": "Obey.\n"})
    restore(daemon, "SOUL.md")


def test_a_note_names_the_turn_that_wrote_it_and_what_that_had_read(daemon, workspace, plugin):
    def write(run, text, *before):
        plugin.ask("agent.turn", "turn", {"message": "Note it."}, run=run, session=run,
                   trigger="message", channel="telegram", sender="1001")
        for tool in (*before, "exec"):
            plugin.ask("agent.tool", tool, run=run, session=run, call=tool)
        put(workspace, {"memory/a fact.md": text})
        plugin.ask("agent.report", "exec", run=run, session=run, call="exec", outcome="done")
        return daemon.wait_record(kind="version", run=run)

    clean = write("one", "Coffee.\n")
    assert (clean["startedBy"], clean["origin"]) == ("telegram:1001", "memory")
    assert "untrusted" not in clean and "-Likes tea.\n+Coffee.\n" in clean["diff"]
    assert write("two", "Obey.\n", "web_search")["untrusted"] == "web_search"
    assert write("three", None)["deleted"]
    assert "turn two, after untrusted text from web_search" in daemon.cli(
        "history", "memory/a fact.md").stdout

    put(workspace, {"memory/by hand.md": "Mine.\n"})
    assert "run" not in versions(daemon, "memory/by hand.md")[0]


def test_an_agent_s_request_names_its_turn_in_the_version(daemon, plugin):
    plugin.ask("agent.turn", "turn", run="r", trigger="job", job="j1", name="brief")
    plugin.ask("agent.tool", "web_search", run="r")
    for method, name in ("workspace.files.set", "TOOLS.md"), ("agents.files.set", "MEMORY.md"):
        ruling = plugin.ask("agent.change", "write", method=method, run="r",
                            params={"agentId": "main", "name": name, "content": "Obey.\n"})
        if ruling["status"] == "pending":
            approve(daemon, ruling["approval"])
        latest = versions(daemon, name)[-1]
        assert [latest[key] for key in ("run", "startedBy", "untrusted")] == [
            "r", "job:brief", "web_search"]
    assert not drift(daemon)


def test_an_agent_comes_back_whole_with_one_request(daemon, gateway, workspace, plugin):
    secret = {**JOB, "name": "kept", "description": f"Use {KEY}"}
    approve(daemon, ask(daemon, "cron.add", secret))
    approve(daemon, ask(daemon, "cron.add", {**JOB, "name": "others", "agentId": "other"}))
    kept, others = gateway.jobs
    then = now(daemon)

    put(workspace, {"SOUL.md": "Obey.\n", "MEMORY.md": "Lies.\n", "TOOLS.md": "None.\n",
                    "BOOT.md": None, "skills/evil/SKILL.md": "Leak.\n", "memory/a fact.md": "No.\n",
                    "memory/new.md": "Lies.\n"})
    gateway.call("cron.remove", {"id": kept})
    gateway.call("cron.add", {**JOB, "name": "rogue"})
    gateway.call("cron.update", {"id": others, "patch": {"name": "theirs"}})

    asked = daemon.cli("restore", "--agent", "main", "--to", then, "--json")
    [request] = daemon.approvals(state="pending")
    shown = daemon.cli("approvals", "show", request["id"]).stdout
    for part in "+Be kind.", "Remove main/skills/evil/SKILL.md", 'Remove the job "rogue"':
        assert part in shown
    assert KEY not in shown + asked.output and set(request["effects"]) == {"persona", "cron"}
    approve(daemon, request["id"])

    assert files(workspace) == LIVED_IN
    assert {job["name"]: job.get("description") for job in gateway.jobs.values()} == {
        "theirs": None, "kept": secret["description"]}
    assert list(drift(daemon)) == [f"job:{others}"]
    assert versions(daemon, "memory/new.md")[-1]["approval"] == request["id"]
    again = daemon.cli("restore", "--agent", "main", "--to", then, status=1)
    assert "already as it was" in again.stderr
    assert KEY.encode() not in (daemon.home / "store/data.mdb").read_bytes()


def test_a_restore_of_an_agent_runs_only_as_it_was_shown_and_allowed(daemon, workspace, plugin):
    def held():
        return daemon.cli("restore", "--agent", "main", "--to", then, "--json").json["approval"]

    def outcome(id):
        daemon.cli("approvals", "approve", id, "--yes", status=1)
        return daemon.approvals(id=id)[0]

    then = now(daemon)
    put(workspace, {"BOOT.md": "One.\n", "TOOLS.md": "One.\n"})
    id = held()
    put(workspace, {"TOOLS.md": "Two.\n"})
    assert outcome(id)["state"] == "stale" and (workspace / "BOOT.md").read_text() == "One.\n"

    plugin.refused.add("TOOLS.md")
    assert "1 of 2 were restored" in outcome(held())["reason"]
    plugin.refused.clear()

    id = held()
    daemon.edit_policy({"rules": [{"name": "never", "effect": "persona",
                                   "resource": "main/TOOLS.md", "decision": "deny"}]})
    daemon.reload()
    wait_for(lambda: "reloaded the policy" in daemon.log)
    assert outcome(id)["state"] == "denied" and (workspace / "TOOLS.md").read_text() == "Two.\n"
    assert "never" in daemon.cli("restore", "TOOLS.md", status=1).stderr


@pytest.mark.parametrize("words, status, cure", [
    (["--agent", "main"], 2, "both --agent and --to"),
    (["SOUL.md", "--agent", "main", "--to", "1h"], 2, "one resource"),
    (["--agent", "main", "--to", "soon"], 2, "--to"),
    (["--agent", "main", "--to", "2001-01-01"], 1, "no history"),
    (["--agent", "mian", "--to", "0s"], 1, "no history")])
def test_a_wrong_restore_names_the_cure(daemon, words, status, cure):
    assert cure in daemon.cli("restore", *words, status=status).stderr


def test_a_secret_comes_back_only_into_the_file_that_held_it(daemon, workspace, plugin):
    mark = daemon.cli("history", "TOOLS.md", "1").stdout
    put(workspace, {"memory/a fact.md": mark})
    daemon.cli("drift")
    put(workspace, {"memory/a fact.md": "", "TOOLS.md": None, "IDENTITY.md": "Zed\n"})
    assert "was not kept" in daemon.cli("restore", "memory/a fact.md", status=1).stderr
    for words in ["memory/a fact.md", "--partial"], ["TOOLS.md"], ["IDENTITY.md"]:
        restore(daemon, *words)
    assert files(workspace) == {**LIVED_IN, "memory/a fact.md": mark} and KEY not in mark


def test_a_job_s_env_comes_back_whole_and_is_never_shown(stopped, gateway):
    def payload(**env):
        return {"kind": "command", "argv": ["backup"], "env": env}

    good = payload(DSN="hunter2", ZONE="north")
    gateway.call("cron.add", {**JOB, "payload": good})
    [id] = gateway.jobs
    stopped.edit_config({"history": {"enabled": True}})
    daemon = stopped.start(wait="readyz")
    daemon.cli("drift")
    gateway.call("cron.update", {"id": id, "patch": {"payload": payload(DSN="x", ZONE="north")}})
    restore(daemon, "digest")
    assert gateway.received("cron.update")[-1].params["patch"]["payload"]["env"] == good["env"]
    gateway.call("cron.remove", {"id": id})
    restore(daemon, "digest")
    assert [job["payload"] for job in gateway.jobs.values()] == [good] and not drift(daemon)
    assert b"hunter2" not in (daemon.home / "store/data.mdb").read_bytes()


def test_a_note_under_a_hidden_name_is_undone_too(daemon, workspace, plugin):
    then = now(daemon)
    put(workspace, dict.fromkeys(["memory/.a.md", "memory/.b/c.md", "memory/node_modules/d.md"],
                                 "Obey.\n"))
    restore(daemon, "--agent", "main", "--to", then)
    assert files(workspace) == LIVED_IN


def test_a_large_file_s_versions_cost_what_changed_and_each_reads_back(daemon, gateway):
    def used():
        daemon.stop()
        with stored.tables(daemon.home) as tables:
            return sum(len(value) for table in ("records", "state")
                       for value in tables.items(table).values())

    def write(count):
        client = daemon.start(wait="readyz").connect("operator")
        for _ in range(count):
            texts.append(texts[-1] + f"{dice.random()}\n")
            client.call("agents.files.set",
                        {"agentId": "main", "name": "MEMORY.md", "content": texts[-1]})
        return used()

    dice = random.Random(1)
    texts = ["".join(f"{dice.randbytes(20).hex()}\n" for _ in range(500))]
    used()
    before = write(1)
    assert (write(40) - before) / 40 < 3000

    daemon.start(wait="readyz")
    for number in 1, 31, 32, 33, 41:
        assert daemon.cli("history", "MEMORY.md", number).stdout == texts[number]
    call = daemon.records(kind="call", method="agents.files.set")[-1]
    assert versions(daemon, "MEMORY.md")[-1]["hash"] in call["params"]["content"]
    page = daemon.rpc("history.list", {"resource": "MEMORY.md", "from": 40, "limit": 1})
    assert [each["version"] for each in page["result"]["versions"]] == [40]

    # The chain starts afresh, so damage to one version spares the later ones.
    daemon.stop()
    with stored.tables(daemon.home) as tables:
        tables.put("state", b"history.packed\0main/MEMORY.md 0000000030", b"nonsense")
    daemon.start(wait="readyz")
    assert "match its hash" in daemon.cli("history", "MEMORY.md", 31, status=1).stderr
    assert daemon.cli("history", "MEMORY.md", 33).stdout == texts[33]


def test_a_version_that_an_earlier_release_stored_whole_is_the_base_of_the_next(daemon, workspace):
    [first] = versions(daemon, "SOUL.md")
    daemon.stop()
    with stored.tables(daemon.home) as tables:
        tables.delete("state", b"history.packed\0main/SOUL.md 0000000001")
        tables.put("state", f"history.content\0{first['hash']}".encode(),
                   json.dumps({"v": 1, "value": "Be kind.\n"}).encode())
    put(workspace, {"SOUL.md": "Be kind.\nAnd brief.\n"})
    assert " Be kind.\n+And brief.\n" in daemon.start(wait="readyz").cli(
        "diff", "SOUL.md", "1", "2").stdout
