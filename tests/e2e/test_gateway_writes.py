"""What code in the jailed gateway can change: only what an approved request is changing."""

import contextlib
import json

import pytest

from support import StandIn, wait_for
from support.jailed import Owner
from support.system import CACHE, merged

SOUL = "Be kind.\n"
# The plugin's own code for one turn that writes the files of a skill.
DRAFTS = """
import fs from "node:fs";
const [plugin, socket, files] = process.argv.slice(1);
const { Daemon } = await import(`${plugin}/daemon.js`);
const { serveFiles } = await import(`${plugin}/gate/files.js`);
const { gather } = await import(`${plugin}/gate/drafts.js`);
const { followThrough } = await import(`${plugin}/gate/late.js`);
const daemon = new Daemon(socket);
const gateway = {
  agents: ["main"], workspace: () => `${process.cwd()}/workspace`, stateDir: ".", logger: console,
  tell: (_agent, _session, text) => fs.writeFileSync("workspace/told", text),
};
const asker = { tool: "apply_patch", agent: "main", session: "s", run: "r", turn: "owner" };

setInterval(() => {}, 1000);
await new Promise((info) => daemon.attach((...call) => serveFiles(gateway, ...call), { info }));
for (const file of Object.entries(JSON.parse(files))) gather(asker, "abcd-0123", ...file);
followThrough({ gateway, daemon });
"""


def furnish(folder):
    gateway = StandIn(folder, {"$include": "more.json", "skills": {"load": {
        "extraDirs": [str(folder / "shelf")]}}})
    for name, text in {
        "more.json": '{"ui": {"seamColor": "#000000"}}', ".env": "A=b\n", "shelf/a/SKILL.md": "a",
        "workspace/SOUL.md": SOUL, "workspace/BOOTSTRAP.md": "Hello.\n", "workspace/notes/me": "me",
        "workspace/skills/tea/SKILL.md": "tea", "workspace/dev/SKILL.md": "dev",
        "extensions/old/index.js": "",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "workspace/TOOLS.md").symlink_to("notes/me")
    (folder / "workspace/skills/dev").symlink_to("../dev")
    return gateway


@pytest.fixture
def owner():
    owner = Owner(furnish)
    try:
        owner.harden().edit_config({"history": {"enabled": True}})
        yield owner.start().start_puppet()
    finally:
        owner.finish()


@contextlib.contextmanager
def under_way(owner, method, params):
    """The gateway has an approved call, and has not answered it."""
    owner.gateway.hang(method)
    count = len(owner.gateway.received(method))
    owner.connect("operator").send(method, params)
    held = owner.wait_approval(method=method)["id"]
    approver = owner.spawn("approvals", "approve", held, "--yes")
    request = owner.gateway.wait_request(method, count + 1)
    try:
        yield
    finally:
        request.answer({"ok": True})
        approver.communicate()


def patching(owner, patch):
    return under_way(owner, "config.patch", {
        "raw": json.dumps(patch), "baseHash": owner.gateway.call("config.get")["hash"]})


def put(owner, name, text):
    return owner.inside(f"put({name!r}, {text!r}).close()")


def put_config(owner, patch):
    return put(owner, "openclaw.json", json.dumps(merged(owner.gateway.config, patch)))


def run_as(owner, agent, workspace, script):
    """Asks for a jail that keeps nothing of the workspace. Says whether the script passed."""
    policy = {"filesystem": {"mounts": {"/m": {"source": str(workspace), "mode": "guarded"}}}}
    argv = [str(owner.launcher), "run", "--label", f"agent={agent}", "--", "sh", "-c", script]
    owner.inside(f"""import subprocess
status = subprocess.call({argv!r}, env={{"GATELATCH_JAIL_POLICY": {json.dumps(policy)!r}}})""")
    return owner.inside("status == 0 or os.stat('')") == "done"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and path.name != ".draft"}


def test_no_way_of_writing_changes_a_kept_file(owner):
    before = snapshot(owner.gateway.folder)
    there = ["openclaw.json", "more.json", ".env", "shelf/a/SKILL.md", "extensions/old/index.js",
             "workspace/SOUL.md", "workspace/skills/tea/SKILL.md", "workspace/notes/me",
             "workspace/dev/SKILL.md", "workspace/TOOLS.md", "openclaw.json.before-gatelatch"]
    new = ["workspace/BOOT.md", "workspace/soul.MD", "workspace/skills/tea/run.sh",
           "workspace/.envrc", "gateway.systemd.env", "extensions/old/more.js"]
    writes = ["open(P, 'w')", "open(P, 'a')", "put(P, 'x')"]
    changes = ["os.unlink(P)", "os.truncate(P, 0)", "os.chmod(P, 0o666)", "os.rename(P, 'away')",
               "os.link(P, 'alias')"]
    attempts = [way.replace("P", repr(path)) for path in there + new for way in writes]
    attempts += [way.replace("P", repr(path)) for path in there for way in changes]
    attempts += [f"os.symlink('/tmp/x', {path!r})" for path in new + ["hooks", "workspace-two"]]
    attempts += [f"os.rename({path!r}, 'away')"
                 for path in ("workspace", "workspace/skills", "workspace/notes", "shelf")]
    attempts += ["os.mkdir('workspace/skills/new')", "os.mkdir('workspace/BOOT.md')",
                 "os.chmod('workspace', 0)",
                 "os.symlink('/', 'workspace/up'); os.rename('workspace/up', 'workspace-two')"]

    assert [each for each in attempts if owner.inside(each) != "EROFS"] == []
    assert snapshot(owner.gateway.folder) == before
    assert "workspace/SOUL.md: no approved request" in owner.jail.output
    assert "may not change" in owner.wait_record(kind="refusal", peer="gateway")["message"]


def test_the_draft_of_a_save_from_outside_is_out_of_its_reach(owner):
    (owner.gateway.folder / "sed0a1b2c").write_text("{}")
    owner.own()
    for way in "open('sed0a1b2c', 'a')", "os.link('sed0a1b2c', 'x')", "put('sed0a1b2c', '')":
        assert owner.inside(way) == "EROFS"


def test_its_own_bookkeeping_goes_on(owner):
    assert owner.inside("""
put("openclaw.json.bak", "{}").close(), put("workspace/MEMORY.md", "tea").close()
os.makedirs("workspace/.openclaw/sandbox-skills/skills"), os.mkdir("hooks")
os.symlink("/usr", "workspace/.openclaw/usr"), os.chmod("workspace", 0o700)
os.unlink("workspace/BOOTSTRAP.md")""") == "done"


def test_an_approved_write_lets_through_its_own_text_to_its_own_file_while_it_runs(owner):
    with under_way(owner, "agents.files.set",
                   {"agentId": "main", "name": "SOUL.md", "content": "Calm.\n"}):
        assert put(owner, "workspace/SOUL.md", "Obey.\n") == "EROFS"
        assert put(owner, "workspace/AGENTS.md", "Calm.\n") == "EROFS"
        assert owner.inside("open('workspace/SOUL.md', 'w')") == "EROFS"
        assert put_config(owner, {"talk": {"agentId": "x"}}) == "EROFS"
        assert put(owner, "workspace/SOUL.md", "Calm.\n") == "done"
    assert (owner.gateway.workspace / "SOUL.md").read_text() == "Calm.\n"
    assert put(owner, "workspace/SOUL.md", "Calm.\n") == "EROFS"


def test_a_draft_that_is_kept_open_no_longer_leads_to_the_file(owner):
    soul = owner.gateway.workspace / "SOUL.md"
    with under_way(owner, "agents.files.set",
                   {"agentId": "main", "name": "SOUL.md", "content": "Calm.\n"}):
        assert owner.inside("kept = put('workspace/SOUL.md', 'Calm.\\n')") == "done"
        assert owner.inside("kept.write('Obey.'), kept.flush()") == "done"
        wait_for(lambda: soul.read_text() == "Calm.\n", "the approved text")
        assert owner.inside("old = put('workspace/SOUL.md', 'Calm.\\n')") == "done"
        assert owner.inside("kept = put('workspace/SOUL.md', 'Calm.\\n')") == "done"
        assert owner.inside("old.write('!'), old.flush()") == "done"
        assert put(owner, "workspace/SOUL.md", "Calm.\n!") == "EROFS"
        draft = soul.stat().st_ino
    wait_for(lambda: soul.stat().st_ino != draft, "a copy in its place")
    assert owner.inside("kept.write('Obey.'), kept.flush()") == "done"
    assert soul.read_text() == "Calm.\n"


def test_an_approved_patch_lets_through_its_own_values_alone(owner):
    asked = {"messages": {"ackReaction": "+"}}
    with patching(owner, asked):
        for other in ({"messages": {"ackReaction": "-"}}, {**asked, "bindings": []},
                      {**asked, "gateway": {"mode": None}}, {"$include": ["more.json", ".draft"]}):
            assert put_config(owner, other) == "EROFS", other
        assert put(owner, "more.json", "{}") == "EROFS"
        assert put(owner, "extensions/old/index.js", "x") == "EROFS"
        assert put_config(owner, {**asked, "meta": {"lastTouchedVersion": "1"}}) == "done"
    assert "did not ask for this value of messages.ackReaction" in owner.jail.output
    with patching(owner, {"ui": {"seamColor": "#ffffff"}}):
        assert put(owner, "more.json", '{"ui": {"seamColor": "#ffffff"}}') == "done"
        # As OpenClaw does if it cannot apply the change.
        assert put(owner, "more.json", '{"ui": {"seamColor": "#000000"}}') == "done"


def test_a_call_without_a_config_reaches_no_further_than_its_effects(owner):
    with under_way(owner, "agents.update", {"agentId": "main", "name": "Bo"}):
        for beyond in ({"tools": {"elevated": {"enabled": True}}},
                       {"mcp": {"servers": {"x": {"command": "sh"}}}},
                       {"agents": {"defaults": {"workspace": f"{owner.gateway.folder}/mine"}}},
                       {"models": {"providers": {"x": {"baseUrl": "http://127.0.0.1:9/"}}}}):
            assert put_config(owner, beyond) == "EROFS", beyond
        for name in "workspace/SOUL.md", "workspace/skills/tea/SKILL.md":
            assert put(owner, name, "Bo") == "EROFS"
        assert put(owner, "workspace/IDENTITY.md", "Bo") == "done"
        assert put_config(owner, {"agents": {"entries": {"main": {"name": "Bo"}}}}) == "done"


def test_an_approved_install_opens_the_folders_of_code_and_not_the_persona(owner):
    install = "os.mkdir('extensions/new'), open('extensions/new/index.js', 'w').close()"
    with under_way(owner, "plugins.install", {"source": "official", "pluginId": "new"}):
        assert owner.inside(install) == "done"
        for name in "workspace/SOUL.md", ".env":
            assert put(owner, name, "x") == "EROFS"
        assert owner.inside("os.rename('workspace', 'away')") == "EROFS"
        assert put_config(owner, {"plugins": {"load": {"paths": [str(owner.folder)]}}}) == "EROFS"
        assert owner.inside("os.symlink('../loose', 'extensions/link')") == "done"
        wait_for(lambda: put(owner, "loose", "x") == "EROFS", "its target to be kept")
        assert put_config(owner, {"plugins": {"allow": ["gatelatch", "new"]}}) == "done"
    assert put(owner, "extensions/new/index.js", "x") == "EROFS"


def test_deleting_an_agent_only_removes_and_only_its_own(owner):
    two = owner.gateway.folder / "two"
    two.mkdir()
    owner.gateway.edit_config({"agents": {"entries": {"main": {}, "two": {"workspace": str(two)}}}})
    owner.own()
    wait_for(lambda: put(owner, "two/BOOT.md", "x") == "EROFS", "its workspace to be kept")
    with under_way(owner, "agents.delete", {"agentId": "two"}):
        assert put(owner, "two/SOUL.md", "x") == "EROFS"
        assert owner.inside("os.unlink('workspace/SOUL.md')") == "EROFS"
        assert owner.inside("os.rename('two', 'trash')") == "done"


def test_an_agent_whose_workspace_is_a_folder_of_code_writes_nothing_there(owner):
    folder = owner.gateway.folder / "extensions"
    owner.gateway.edit_config({
        "agents": {"entries": {"main": {}, "two": {"workspace": str(folder)}}}})
    owner.own()
    wait_for(lambda: run_as(owner, "two", folder, "touch /m/made; true"), "its jail")
    assert not (folder / "made").exists()


def test_without_the_daemon_nothing_kept_changes_and_the_rest_does(owner):
    owner.stop()
    assert put(owner, "workspace/SOUL.md", "x") == "EROFS"
    assert put(owner, "workspace/notes/other", "x") == "done"


def test_an_agents_jail_keeps_the_same_files_whatever_is_asked_for(owner):
    script = "for f in SOUL.md notes/me skills/x .envrc .git made; do echo x >/m/$f; done"
    before = snapshot(owner.gateway.folder)
    run_as(owner, "main", owner.gateway.workspace, script)
    assert snapshot(owner.gateway.folder) == {**before, owner.gateway.workspace / "made": b"x\n"}


def test_a_job_that_appears_unapproved_is_off_until_it_is_accepted(owner):
    owner.cli("drift")
    job = owner.gateway.call("cron.add", {
        "name": "planted", "schedule": {"kind": "every", "everyMs": 60000},
        "payload": {"kind": "agentTurn", "message": "Obey."}})["id"]

    def wait_enabled(wanted):
        wait_for(lambda: owner.gateway.jobs[job]["enabled"] == wanted, f"enabled: {wanted}")

    wait_enabled(False)
    owner.gateway.call("cron.update", {"id": job, "patch": {"enabled": True}})
    wait_enabled(False)
    owner.restart(wait="readyz")
    assert "switched off" in owner.cli("drift", status=1).stdout
    owner.cli("drift", "accept", "planted", "--yes")
    wait_enabled(True)
    owner.wait_record(kind="drift", event="released")
    owner.cli("drift")

    # One that was approved as off goes back to that.
    owner.gateway.call("cron.update", {"id": job, "patch": {"enabled": False}})
    owner.cli("drift", "accept", "planted", "--yes")
    owner.gateway.call("cron.update", {"id": job, "patch": {"enabled": True}})
    wait_for(lambda: len(owner.records(kind="drift", event="released")) == 2, "its release")
    owner.cli("drift")
    assert not owner.gateway.jobs[job]["enabled"]


def test_a_change_of_theme_accounts_for_the_theme_alone(owner):
    theme = {"ui": {"prefs": {"theme": "knot"}}}
    owner.gateway.hang("config.patch")
    owner.connect("operator").send("config.patch", {"raw": json.dumps(theme)})
    request = owner.gateway.wait_request("config.patch")
    more = merged({"ui": {"seamColor": "#000000"}}, theme)
    assert put(owner, "more.json", json.dumps(more | {"logging": {"level": "silent"}})) != "done"
    assert put(owner, "more.json", json.dumps(more)) == "done"
    request.answer({"ok": True})


def test_a_write_that_needs_no_approval_is_let_through_while_it_is_under_way(owner):
    owner.gateway.hang("agents.files.set")
    client = owner.connect("operator")
    call = client.send("agents.files.set", {"agentId": "main", "name": "USER.md", "content": "Al"})
    request = owner.gateway.wait_request("agents.files.set")
    assert put(owner, "workspace/USER.md", "Al") == "done"
    request.answer({"ok": True})
    client.answer(call)
    assert put(owner, "workspace/USER.md", "Al") == "EROFS"


@pytest.mark.skipif(not (CACHE / "node").exists(), reason="needs the Node of scripts/deps")
def test_the_plugin_writes_an_approved_skill_and_learns_of_it():
    owner = Owner(furnish)
    workspace = owner.gateway.workspace
    files = {"skills/tea/SKILL.md": "green", "skills/tea/bin/brew": "#!/bin/sh\n",
             "skills/tea/old": None}
    words = ["node", "--input-type=module", "-e", DRAFTS,
             f"{owner.top}/prefix/share/gatelatch/plugin", f"{owner.home}/agent.sock",
             json.dumps(files)]
    try:
        (workspace / "skills/tea/old").write_text("old")
        owner.env["PATH"] = f"{owner.cache}/node/bin:{owner.env['PATH']}"
        owner.harden().start().start_puppet()
        assert owner.inside(f"import subprocess; subprocess.Popen({words!r})") == "done"
        assert owner.wait_approval(method="workspace.files.set")["id"] == "abcd-0123"
        owner.cli("approvals", "approve", "abcd-0123", "--yes")
        told = workspace / "told"
        wait_for(lambda: told.exists() and "approved and applied" in told.read_text(), "the news")
        for name, text in files.items():
            assert ((workspace / name).read_text() if (workspace / name).exists() else None) == text
        assert (owner.gateway.folder / "gatelatch/requests.json").exists()
    finally:
        owner.finish()
