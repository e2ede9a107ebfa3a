"""The policy commands, and the policy as the daemon applies it."""
import json
import re
import shlex

import pytest
import yaml

from support import BIN, ROOT, run, wait_for

SOUL = {"agentId": "main", "name": "SOUL.md", "content": "Be kind.\n"}


@pytest.fixture
def offline(tmp_path):
    """Runs gatelatch with no state and no OpenClaw, beside a policy.yaml with the given text."""
    def gatelatch(text, *args, **options):
        (tmp_path / "policy.yaml").write_text(text)
        return run(BIN / "gatelatch", *args, cwd=tmp_path, env={"HOME": str(tmp_path)}, **options)
    return gatelatch


def failures(result):
    return {r["property"]: r.get("counterexample") for r in result.lines if not r["holds"]}


def test_check_names_the_file_the_line_and_the_nearest_scope(offline):
    wrong = offline("roles:\n  ci:\n    - cron:wirte\n", "policy", "check", "policy.yaml", status=2)
    assert "policy.yaml:3:" in wrong.stderr and "cron:write" in wrong.stderr
    right = offline("roles: {ci: ['cron:write']}", "policy", "check", "policy.yaml", "--json")
    assert right.json["roles"] == 6
    jail = offline("\nfilesytem: {}", "policy", "check", "--jail", "policy.yaml", status=2)
    assert "policy.yaml:2:" in jail.stderr and "filesystem" in jail.stderr


def test_the_shipped_policy_has_the_built_in_properties(offline):
    proved = offline("extends: strict", "policy", "prove", "policy.yaml", "--json").lines
    assert len(proved) >= 5 and all(r["holds"] and r["checked"] for r in proved)


def test_prove_finds_the_one_call_that_two_patterns_let_through(offline):
    text = """
        roles: {ci: ["persona:write:web-*"]}
        rules:
          - {name: no-souls, effect: persona, resource: "*/SOUL.md", decision: deny}
          - {name: staging, effect: persona, subject: "bot-*", agent: "*-test", decision: allow}
        properties:
          - {name: ci-waits, role: ci, effect: persona, atMost: hold}
          - {name: souls-stay, effect: persona, resource: "*/SOUL.md", atMost: deny}
    """
    found = failures(offline(text, "policy", "prove", "policy.yaml", "--json", status=1))
    assert set(found) == {"persona-needs-approval", "ci-waits"}
    call = found["ci-waits"]
    assert (call["role"], call["rule"], call["line"]) == ("ci", "rules.staging", 5)
    assert call["agent"].startswith("web-") and call["agent"].endswith("-test")

    printed = offline(text, "policy", "prove", "policy.yaml", status=1).stdout
    command = shlex.split(printed.rpartition("to see it ")[2].splitlines()[0])
    assert offline(text, *command[1:]).stdout.startswith("allow: ")


@pytest.mark.parametrize("text, broken, method", [
    ("rules: [{name: r, effect: config, resource: ui, decision: allow}]",
     "config-needs-approval", "config.patch"),
    ("rules: [{name: r, effect: persona, method: agent, decision: allow}]",
     "persona-needs-approval", "agent"),
    ("effects: {system-prompt: deny}\n"
     "properties: [{name: p, effect: system-prompt, atMost: deny}]\n"
     "rules: [{name: r, effect: system-prompt, method: POST /v1/responses, decision: allow}]",
     "p", "POST /v1/responses"),
    ("rules: [{name: r, effect: cron, method: cron.run, decision: allow}]",
     "jobs-need-approval", "cron.run"),
    ("roles: {r: ['sessions:write', 'sandbox:leave']}\n"
     "rules: [{name: r, effect: escape, method: sessions.patchMany, decision: hold}]",
     "no-role-leaves-the-sandbox", "sessions.patchMany"),
])
def test_prove_finds_an_effect_that_only_params_have(offline, text, broken, method):
    found = failures(offline(text, "policy", "prove", "policy.yaml", "--json", status=1))
    assert {name: call["method"] for name, call in found.items()} == {broken: method}


def test_prove_finds_the_mount_that_lays_a_path_open(offline, tmp_path):
    state = tmp_path / ".openclaw"
    (state / "workspace/skills").mkdir(parents=True)
    (state / "openclaw.json").write_text("{}")
    (tmp_path / "link").symlink_to(state / "workspace")

    def broken(mount, text="extends: default", status=1):
        (tmp_path / "j.yaml").write_text(json.dumps({"filesystem": {"mounts": {"/m": mount}}}))
        return set(failures(offline(text, "policy", "prove", "policy.yaml", "--jail", "j.yaml",
                                    "--json", status=status)))

    workspace = {"source": str(tmp_path / "link"), "mode": "subfolders"}
    assert broken({"source": str(state), "mode": "ro"}) == {"jails-hide-secrets"}
    assert broken({**workspace, "mode": "rw"}) == {"jails-keep-the-persona"}
    assert broken(workspace) == {"jails-keep-the-persona"}
    assert broken({**workspace, "except": ["skills"]}, status=0) == set()
    assert broken({"source": "/srv", "mode": "ro"}, """
        properties:
          - {name: unread, neverReads: /srv/payroll}
          - {name: unwritten, neverWrites: /srv/payroll}
          - {name: not-given, jail: other.yaml, neverReads: /etc}
    """) == {"unread", "not-given"}


def test_explain_says_what_the_relay_then_does(daemon, gateway):
    job = gateway.call("cron.add", {
        "name": "j", "schedule": {"kind": "every", "everyMs": 3600000}, "wakeMode": "now",
        "sessionTarget": "isolated", "payload": {"kind": "command", "argv": ["true"]}})
    client = daemon.connect("operator")

    def explain(method, params, status=0):
        return daemon.cli("policy", "explain", "--json", "--token", client.token, method,
                          json.dumps(params), status=status).json

    said = explain("cron.run", {"id": job["id"]}, status=1)
    refused = client.refused("cron.run", {"id": job["id"]})
    assert (said["reason"], said["scope"]) == (refused.reason, "cron:exec")
    assert said["message"] in refused.message

    said = explain("agents.files.set", SOUL)
    assert (said["decision"], said["scope"]) == ("hold", "persona:write:main/SOUL.md")
    written = daemon.cli("policy", "get", "--policy", said["file"]).stdout
    assert "persona: hold" in written.splitlines()[said["line"] - 1]
    assert daemon.approvals() == []
    assert explain("tool.read", {"path": "notes.md"})["rule"].startswith("tools.")


def test_a_reload_reaches_open_connections_and_a_bad_file_changes_nothing(daemon):
    client = daemon.connect("viewer")
    client.call("cron.list")
    daemon.edit_policy({"effects": {"cron-read": "deny"}})
    assert "policy reload" in daemon.cli("policy", "get").stderr
    daemon.cli("policy", "reload")
    assert client.refused("cron.list").reason == "denied_by_policy"

    in_force = daemon.policy_path.read_text()
    daemon.policy_path.write_text("effects: {cron-read: alow}\n")
    assert "policy.yaml:1:" in daemon.cli("policy", "reload", status=2).stderr
    printed = daemon.cli("policy", "get").stdout
    assert yaml.safe_load(printed) == yaml.safe_load(in_force) and "persona: hold" in printed
    assert client.refused("cron.list").reason == "denied_by_policy"


def test_a_short_session_key_follows_the_default_agent_through_a_reload(daemon, gateway):
    client = daemon.connect(scopes=["chat:read:main"])

    def refusal():
        answer = client.answer(client.send("chat.history", {"sessionKey": "main"}))
        return "" if answer["ok"] else answer["error"]["message"]

    assert not refusal()
    gateway.on("agents.list", {"defaultId": "work"})
    gateway.emit("config.changed", {})
    wait_for(lambda: "chat:read:work" in refusal(), "the new default agent")

    gateway.fail("agents.list")
    gateway.emit("config.changed", {})
    wait_for(lambda: "without a resource" in refusal(), "doubt about the default agent")

    gateway.on("agents.list", None)
    gateway.emit("tick", {})
    wait_for(lambda: not refusal(), "the first default agent")


def test_a_late_answer_does_not_bring_back_an_old_default_agent(daemon, gateway):
    client = daemon.connect(scopes=["chat:read:main"])
    gateway.hang("agents.list")
    for _ in range(2):
        gateway.emit("config.changed", {})
    old, new = (gateway.wait_request("agents.list", count) for count in (1, 2))
    new.answer({"defaultId": "work"})
    old.answer({"defaultId": "main"})
    gateway.emit("config.changed", {})
    gateway.wait_request("agents.list", 3)
    assert "chat:read:work" in client.refused("chat.history", {"sessionKey": "main"}).message


@pytest.mark.parametrize("owner", ["sessionStore", "systemAgent"])
def test_there_is_no_default_agent_while_the_config_names_a_rival(daemon, gateway, owner):
    client = daemon.connect(scopes=["chat:read:main"])

    def reads(**params):
        return client.answer(client.send("chat.history", {"sessionKey": "main", **params}))["ok"]

    def announce(agent, valid=True):
        defaults = {owner: {"agentId": agent}}
        gateway.on("config.get", {"valid": valid, "config": {"agents": {"defaults": defaults}}})
        gateway.emit("config.changed", {})

    for doubt in {"agent": "diary"}, {"agent": "!diary!"}, {"agent": "main", "valid": False}:
        announce("Main")
        wait_for(reads, "one default agent")
        announce(**doubt)
        wait_for(lambda: not reads(), f"doubt about {doubt}")
        assert reads(agentId="main")


def test_a_new_connection_has_no_default_agent_until_it_has_seen_the_config(daemon, gateway):
    gateway.hang("config.get")
    gateway.drop()
    asked = gateway.wait_request("config.get", 2)
    client = daemon.connect(scopes=["chat:read:main"])
    assert "without a resource" in client.refused("chat.history", {"sessionKey": "main"}).message
    # Approved calls wait for this too, or they would be judged as no agent's.
    assert daemon.http("/gatelatch/readyz").status == 503

    asked.run()
    daemon.wait_ready()
    client.call("chat.history", {"sessionKey": "main"})


def test_the_map_gives_each_role_and_effect_its_rule(stopped):
    stopped.edit_policy({
        "roles": {"ci": ["cron:write:main", "method:health"]},
        "rules": [{"name": "ui", "effect": "config", "resource": "ui", "decision": "allow"}]})
    answer = stopped.start().cli("policy", "map", "--json").json
    roles = {role["name"]: role["effects"] for role in answer["roles"]}
    assert roles["viewer"]["cron"]["decision"] == "none"
    assert roles["ci"]["cron"] == {
        "decision": "hold", "rule": "effects.cron", "scopes": ["cron:write:main"], "partial": True}
    assert roles["ci"]["status"]["scopes"] == ["method:health"]
    effects = {effect["name"]: effect for effect in answer["effects"]}
    assert [rule["rule"] for rule in effects["config"]["exceptions"]] == ["rules.ui"]
    assert "agent" in effects["persona"]["methods"]


def test_a_learned_role_covers_what_was_done_and_nothing_that_was_refused(daemon):
    def work(client):
        client.call("health")
        client.call("agents.files.list", {"agentId": "main"})
        client.call("agents.files.get", {"agentId": "main", "name": "SOUL.md"})
        client.call("agents.files.set", {**SOUL, "name": "USER.md"})

    client = daemon.connect("operator", subject="bot")
    daemon.connect("viewer", subject="other").call("cron.list")
    work(client)
    client.refused("terminal.open")
    held = client.send("agents.files.set", SOUL)
    daemon.cli("approvals", "deny", daemon.wait_approval()["id"])
    client.answer(held)

    learn = ("policy", "learn", "--subject", "bot", "--since", "1h")
    learned = daemon.cli(*learn, "--json").json
    assert [entry["scope"] for entry in learned["scopes"]] == [
        "persona:read:main", "persona:write:main/USER.md", "status:read"]
    assert (learned["calls"], learned["refused"]) == (4, 2)

    daemon.policy_path.write_text(daemon.cli(*learn).stdout)
    daemon.cli("policy", "reload")
    work(daemon.connect("bot"))
    assert "nobody" in daemon.cli("policy", "learn", "--subject", "nobody", status=1).stderr


@pytest.mark.parametrize("page", ["policy.md", "catalog.md"])
def test_the_example_in_the_docs_loads(offline, page):
    text = (ROOT / "docs/reference" / page).read_text()
    text = next(block for block in re.findall(r"```yaml\n(.*?)```", text, re.S)
                if "FILL-IN" not in block)
    assert offline(text, "policy", "check", "policy.yaml", "--json").json["roles"] > 3


def test_the_docs_list_each_scope_with_its_default_and_its_first_role(offline):
    rows = [[cell.strip(" *`") for cell in line.split("|")[1:-1]]
            for line in (ROOT / "docs/reference/policy.md").read_text().splitlines()]
    documented = {(row[0].partition("[")[0], row[1], *row[3:]) for row in rows if len(row) == 5}
    shipped = offline("", "policy", "map", "--policy", "default", "--json").json
    for effect in shipped["effects"]:
        roles = [r["name"] for r in shipped["roles"] if r["effects"][effect["name"]]["scopes"]]
        assert (effect["scope"], effect["name"], effect["decision"], [*roles, ""][0]) in documented


def test_each_cell_of_the_map_is_what_a_call_gets(offline):
    text = """
roles:
  soul: ["persona:write:main/SOUL.md"]
  notes: ["persona:write:main/MEMORY.md"]
  tools: ["persona:write:*/TOOLS.md"]
  colours: ["config:write:ui.seamColor"]
  diary: ["cron:write:diary"]
rules:
  - {name: soul, effect: persona, resource: "*/SOUL.md", decision: hold}
  - {name: rest, effect: persona, decision: allow}
  - {name: ui, effect: config, resource: ui, decision: allow}
  - {name: bot, effect: cron, subject: "bot-*", agent: diary, decision: allow}
  - {name: diary, effect: cron, agent: diary, decision: deny}
"""
    roles = offline(text, "policy", "map", "--policy", "policy.yaml", "--json").json["roles"]
    cells = {(role["name"], effect): (cell["decision"], cell["rule"], *cell.get("otherRules", []))
             for role in roles for effect, cell in role["effects"].items()}
    expected = {
        ("soul", "persona"): ("hold", "rules.soul"), ("soul", "memory"): ("none", "scopes"),
        ("notes", "persona"): ("none", "scopes"), ("notes", "memory"): ("allow", "effects.memory"),
        ("tools", "persona"): ("allow", "rules.rest"), ("colours", "config"): ("allow", "rules.ui"),
        ("diary", "cron"): ("deny", "rules.diary", "rules.bot"),
        ("operator", "persona"): ("allow", "rules.rest", "rules.soul"),
        ("operator", "config"): ("hold", "effects.config", "rules.ui")}
    assert {key: cells[key] for key in expected} == expected
    for role, effect, name in (("soul", "persona", "SOUL.md"), ("notes", "memory", "MEMORY.md"),
                               ("tools", "persona", "TOOLS.md")):
        real = offline(text, "policy", "explain", "--policy", "policy.yaml", "--json", "--role",
                       role, "agents.files.set", json.dumps({**SOUL, "name": name})).json
        assert (real["decision"], real["rule"]) == cells[role, effect]
