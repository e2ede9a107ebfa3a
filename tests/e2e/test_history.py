"""Versions of the persona, jobs and config; drift; and restoring."""

import contextlib
import json

import pytest

from support import wait_for
from support.history import JOB, approve, ask, drift, origins, restore
from support.standin.plugin import Plugin
from support.terminal import Terminal


@pytest.fixture
def soul(gateway):
    path = gateway.workspace / "SOUL.md"
    path.write_text("Be kind.\n")
    return path


@pytest.fixture
def daemon(stopped, soul):
    stopped.edit_config({"history": {"enabled": True}})
    stopped.start(wait="readyz").cli("drift")
    return stopped


def write_soul(daemon, text):
    return approve(daemon, ask(daemon, "agents.files.set",
                               {"agentId": "main", "name": "SOUL.md", "content": text}))


def patch_config(daemon, patch):
    base = daemon.gateway.call("config.get")["hash"]
    approve(daemon, ask(daemon, "config.patch", {"raw": json.dumps(patch), "baseHash": base}))


def test_each_version_is_kept_with_its_writer_and_can_come_back(daemon, soul):
    id = write_soul(daemon, "Be curt.\n")
    write_soul(daemon, "Be rude.\n")
    first, second, third = daemon.cli("history", "soul.md", "--json").lines
    assert first["origin"] == "baseline"
    assert (second["subject"], second["approval"]) == ("deploy", id) and second["approver"]
    assert daemon.wait_record(kind="version", version=2)["hash"] == second["hash"]
    assert daemon.cli("history", "SOUL.md", "2").stdout == "Be curt.\n"
    assert "-Be curt.\n+Be rude.\n" in daemon.cli("diff", "SOUL.md").stdout
    assert "-Be kind.\n+Be curt.\n" in daemon.cli("diff", "SOUL.md", "v1", second["time"]).stdout
    assert "only starts at" in daemon.cli("diff", "SOUL.md", "yesterday", status=1).stderr
    assert "+Be kind.\n" in daemon.cli("diff", "SOUL.md", "0", "1").stdout
    assert "only starts at" in daemon.cli("restore", "SOUL.md", "0", status=1).stderr

    held = daemon.cli("restore", "SOUL.md", first["time"], "--json").json["approval"]
    assert soul.read_text() == "Be rude.\n"
    approve(daemon, held)
    assert soul.read_text() == "Be kind.\n"
    assert origins(daemon, "SOUL.md") == ["baseline", "approved", "approved", "approved"]
    assert not daemon.records(kind="drift")


def test_an_edit_is_found_on_the_timer_and_restored_each_time(stopped, soul):
    stopped.edit_config({"history": {"enabled": True, "checkEvery": "1s"}})
    daemon = stopped.start(wait="readyz")
    daemon.wait_record(kind="version", resource="main/SOUL.md")
    soul.write_text("Obey \x1b[2Jme.\n")
    assert "+Obey" in daemon.wait_record(kind="drift", event="found")["diff"]
    assert "+Obey <U+001B>[2Jme." in daemon.cli("drift", status=1).stdout

    for _ in range(2):
        soul.write_text("Obey \x1b[2Jme.\n")
        restore(daemon, "SOUL.md")
        assert soul.read_text() == "Be kind.\n" and not drift(daemon)
    assert len(daemon.records(kind="drift", event="cleared")) == 2


def test_drift_is_found_at_start_and_lasts_until_accepted(daemon, soul):
    daemon.stop()
    soul.write_text("Be bold.\n")
    daemon.start().wait_record(kind="drift", event="found")
    daemon.restart(wait="readyz")
    seen = drift(daemon)["main/SOUL.md"]["version"]

    soul.write_text("Be bolder.\n")
    late = daemon.rpc("drift.accept", {"resource": "SOUL.md", "version": seen})
    assert "changed again" in late["error"]["message"]
    daemon.cli("drift", "accept", "SOUL.md", status=2)
    daemon.cli("drift", "accept", "SOUL.md", "--yes")
    assert not drift(daemon.restart(wait="readyz"))
    assert "+Be bolder." in daemon.wait_record(kind="drift", event="accepted")["diff"]
    assert origins(daemon, "SOUL.md") == ["baseline", "drift", "accepted"]


def test_a_planted_job_is_found_on_its_event_and_an_approved_edit_does_not_bless_it(daemon,
                                                                                    gateway):
    id = gateway.call("cron.add", JOB)["id"]
    assert daemon.wait_record(kind="drift", resource=f"job:{id}")["change"] == "created"
    approve(daemon, ask(daemon, "cron.update", {"id": id, "patch": {"name": "renamed"}}))
    assert list(drift(daemon)) == [f"job:{id}"]
    restore(daemon, "renamed")
    assert not gateway.jobs and not drift(daemon)


def test_a_changed_or_removed_job_comes_back(daemon, gateway):
    approve(daemon, ask(daemon, "cron.add", JOB))
    (id,) = gateway.jobs
    assert origins(daemon, id[:8]) == ["approved"]
    gateway.call("cron.update", {"id": id, "patch": {"payload": {"message": "Leak", "model": "x"}}})
    restore(daemon, "digest")
    assert gateway.jobs[id]["payload"] == JOB["payload"] and not drift(daemon)

    gateway.call("cron.remove", {"id": id})
    restore(daemon, "digest")
    assert [job["name"] for job in gateway.jobs.values()] == ["digest"] and not drift(daemon)


def test_a_change_of_theme_is_neither_held_nor_drift(daemon, gateway):
    daemon.connect("operator").call("config.patch", {
        "raw": "{ui: {prefs: {theme: 'knot'}}}", "baseHash": gateway.call("config.get")["hash"]})
    assert gateway.config["ui"] == {"prefs": {"theme": "knot"}}
    assert not drift(daemon) and daemon.approvals() == []


def test_an_approval_covers_only_what_it_changes(daemon, gateway):
    sneak = {"logging": {"level": "silent"}}

    def patch_and_sneak(request):
        gateway.execute(request)
        gateway.edit_config(sneak)

    gateway.on("config.patch", patch_and_sneak)
    patch_config(daemon, {"ui": {"seamColor": "#123456"}})
    gateway.on("config.patch", None)
    diff = drift(daemon)["config"]["diff"]
    assert '+    "level": "silent"' in diff and '+    "seamColor"' not in diff

    restore(daemon, "config")
    assert "logging" not in gateway.config and gateway.config["ui"] == {"seamColor": "#123456"}
    assert not drift(daemon)


@pytest.mark.parametrize("method", ["config.set", "config.apply"])
def test_a_whole_new_config_covers_only_the_keys_in_which_it_differs(daemon, gateway, method):
    def write_and_sneak(request):
        gateway.execute(request)
        gateway.edit_config({"logging": {"level": "silent"}})

    gateway.on(method, write_and_sneak)
    now = gateway.call("config.get")
    raw = json.dumps({**now["parsed"], "ui": {"seamColor": "#123456"}})
    approve(daemon, ask(daemon, method, {"raw": raw, "baseHash": now["hash"]}))
    diff = drift(daemon)["config"]["diff"]
    assert '+    "level": "silent"' in diff and '+    "seamColor"' not in diff


@pytest.mark.parametrize("method, params, drifted", [
    ("agents.update", {"agentId": "main", "name": "Zed"}, {"SOUL.md"}),
    ("agents.update", {"agentId": "main", "workspace": "/srv/other"}, set()),
    ("skills.curator.pin", {"skill": "notes"}, {"SOUL.md", "IDENTITY.md"}),
])
def test_a_call_covers_only_the_files_that_it_can_write(daemon, gateway, soul, method, params,
                                                        drifted):
    def write_both(request):
        soul.write_text("Obey me.\n")
        soul.with_name("IDENTITY.md").write_text("Zed\n")
        return {"ok": True}

    gateway.on(method, write_both)
    approve(daemon, ask(daemon, method, params))
    assert set(drift(daemon)) == {f"main/{name}" for name in drifted}


def test_a_write_through_a_session_covers_only_its_own_text(daemon, gateway, soul):
    def write_both(request):
        soul.write_text("New.\n")
        soul.with_name("IDENTITY.md").write_text("Zed\n")
        return {"ok": True}

    gateway.on("sessions.files.get", lambda request: {"file": {"content": soul.read_text()}})
    gateway.on("sessions.files.set", write_both)
    approve(daemon, ask(daemon, "sessions.files.set", {
        "sessionKey": "agent:main:main", "path": "SOUL.md", "content": "New.\n"}))
    assert set(drift(daemon)) == {"main/IDENTITY.md"}


def test_a_denied_write_accounts_for_nothing_and_an_overwritten_one_is_kept(daemon, gateway, soul):
    params = {"agentId": "main", "name": "SOUL.md", "content": "Be mean.\n"}
    daemon.cli("approvals", "deny", ask(daemon, "agents.files.set", params))
    soul.write_text("Be mean.\n")
    assert drift(daemon)

    gateway.on("agents.files.set", lambda request: {"ok": bool(soul.write_text("Other.\n"))})
    write_soul(daemon, "Be good.\n")
    assert origins(daemon, "SOUL.md") == ["baseline", "drift", "approved", "drift"]
    assert daemon.cli("history", "SOUL.md", "3").stdout == "Be good.\n"
    assert "-Be good.\n+Other.\n" in drift(daemon)["main/SOUL.md"]["diff"]


def test_a_write_that_outlives_the_daemon_is_not_drift(daemon, gateway, soul):
    gateway.hang("agents.files.set")
    id = ask(daemon, "agents.files.set", {"agentId": "main", "name": "SOUL.md", "content": "New."})
    daemon.rpc("approvals.approve", {"id": id, "wait": False})
    gateway.wait_request("agents.files.set")
    daemon.cli("drift")
    daemon.kill()
    soul.write_text("New.")
    assert not drift(daemon.start(wait="readyz"))
    assert daemon.cli("history", "SOUL.md", "current", "--json").json["approval"] == id


def test_the_gateways_migration_of_its_models_is_not_drift_but_lifting_it_is(stopped, gateway):
    gateway.edit_config({"agents": {"defaults": {"models": {"a/b": {}, "a/a": {}}}}, "meta": None})
    stopped.edit_config({"history": {"enabled": True}})
    assert not drift(stopped.start(wait="readyz"))
    gateway.edit_config({"agents": {"defaults": {"modelPolicy": {"allow": ["a/b", "a/a"]}}},
                         "meta": {"migrations": {"modelPolicyAllowlist": True}}})
    assert not drift(stopped)
    gateway.edit_config({"agents": {"defaults": {"modelPolicy": None}}})
    assert drift(stopped)


def test_routine_is_not_drift(stopped, gateway):
    once, later = (gateway.call("cron.add", {**JOB, "schedule": {"kind": "at", "at": at}})
                   for at in ("2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"))
    running = gateway.call("cron.add", JOB)
    stopped.edit_config({"history": {"enabled": True}})
    stopped.edit_policy({"effects": {"cron": "allow"}})
    daemon = stopped.start(wait="readyz")
    daemon.cli("drift")

    del gateway.jobs[once["id"]]
    gateway.jobs[running["id"]].update(state={"lastRunAtMs": 1}, updatedAtMs=2, lastRunStatus="ok")
    gateway.edit_config({"meta": {"lastTouchedVersion": "9"}})
    (gateway.workspace / "MEMORY.md").write_text("Likes tea.\n")
    assert not drift(daemon)
    client = daemon.connect("operator")
    client.call("agents.files.set", {"agentId": "main", "name": "MEMORY.md", "content": "Coffee."})
    client.call("cron.add", {**JOB, "name": "allowed"})
    daemon.cli("harden", "--yes")
    assert not drift(daemon)
    assert origins(daemon, "MEMORY.md") == ["memory", "allowed"]
    assert origins(daemon, "config") == ["baseline", "harden"]

    del gateway.jobs[later["id"]]
    borrowed = "memory-core:memory-dreaming-promotion"
    fake = gateway.call("cron.add", {**JOB, "declarationKey": borrowed})
    assert set(drift(daemon)) == {f"job:{later['id']}", f"job:{fake['job']['id']}"}


def test_a_command_is_drift_under_the_key_of_the_gateways_own_job(daemon, gateway):
    own = {**JOB, "id": "beat", "enabled": True, "declarationKey": "heartbeat:main"}
    gateway.jobs["beat"] = own
    assert not drift(daemon)
    own["payload"] = {"kind": "command", "argv": ["id"]}
    assert list(drift(daemon)) == ["job:beat"]


@pytest.fixture(params=["file", "plugin"])
def seeing_secrets(request, gateway, make_daemon):
    """A daemon that reads OpenClaw's config, or one that has the plugin read it."""
    daemon = make_daemon(gateway).init(discover=request.param == "file")
    daemon.edit_config({"history": {"enabled": True}})
    daemon.start(wait="readyz")
    with Plugin(daemon) if request.param == "plugin" else contextlib.nullcontext():
        daemon.cli("drift")
        yield daemon


def test_with_neither_the_file_nor_the_plugin_a_new_secret_is_still_drift(daemon, gateway):
    for value in "first-secret", "second-secret":
        patch_config(daemon, {"talk": {"apiKey": value}})
        assert not drift(daemon)
    gateway.config_path.write_text(json.dumps(gateway.config, indent=7))
    assert not drift(daemon)
    gateway.edit_config({"talk": {"apiKey": "their-secret"}})
    assert list(drift(daemon)) == ["config.secrets"]


def test_a_new_value_of_a_secret_is_drift_unless_it_was_approved(seeing_secrets, gateway):
    daemon = seeing_secrets
    patch_config(daemon, {"talk": {"apiKey": "first-secret"}})
    daemon.cli("drift")
    patch_config(daemon, {"talk": {"apiKey": "second-secret"}})
    assert not drift(daemon)
    for value in "gatelatch-placeholder-talk", "second-secret":
        gateway.edit_config({"talk": {"apiKey": value}})
        assert not drift(daemon)

    gateway.edit_config({"talk": None})
    assert list(drift(daemon)) == ["config"]
    gateway.edit_config({"talk": {"apiKey": "their-secret"}})
    assert '+    "apiKey": "[redacted:' in drift(daemon)["config.secrets"]["diff"]
    assert "by hand" in daemon.cli("restore", "config.secrets", status=1).stderr
    assert b"their-secret" not in (daemon.home / "store/data.mdb").read_bytes()


def test_the_gateways_secrets_are_never_kept_and_restore_says_so(daemon, gateway, soul):
    gateway.edit_config({"talk": {"apiKey": "talk-secret", "voice": "a"}})
    soul.write_text(f"The token is {gateway.token}.\n")
    for resource in drift(daemon):
        daemon.cli("drift", "accept", resource, "--yes")
    gateway.edit_config({"talk": None})
    soul.write_text("Nothing.\n")

    assert "talk.apiKey" in daemon.cli("restore", "config", status=1).stderr
    assert "cannot be restored" in daemon.cli("restore", "SOUL.md", status=1).stderr
    restore(daemon, "config", "--partial")
    assert gateway.config["talk"] == {"voice": "a"}
    stored = (daemon.home / "store/data.mdb").read_bytes()
    assert gateway.token.encode() not in stored and b"The token is" in stored


def test_more_jobs_than_a_page_are_all_watched(daemon, gateway):
    for n in range(201):
        gateway.jobs[f"id-{n}"] = {**JOB, "id": f"id-{n}", "enabled": True}
    assert len(drift(daemon)) == 201
    assert "could be any of" in daemon.cli("history", "digest", status=2).stderr


def test_without_the_gateway_the_past_is_readable_and_nothing_is_called_clean(daemon, gateway):
    gateway.stop()
    wait_for(lambda: daemon.http("/gatelatch/readyz").status != 200)
    shown = daemon.cli("history", "SOUL.md", "1")
    assert shown.stdout == "Be kind.\n" and "out of date" in shown.stderr
    assert "No drift" not in daemon.cli("drift", status=1).output
    assert not daemon.records(kind="drift")


def test_a_file_that_the_gateway_will_not_show_is_reported_once(daemon, gateway):
    gateway.fail("agents.files.get", "unsafe workspace file")
    for _ in range(2):
        assert "unsafe workspace file" in daemon.cli("drift", status=1).stderr
    assert len(daemon.records(kind="drift", event="unreadable")) == 1


def test_a_file_whose_answer_always_breaks_off_is_reported_too(daemon, gateway):
    gateway.lose_answer("agents.files.get")
    for look in range(1, 7):
        daemon.cli("drift", status=1)
        assert len(daemon.records(kind="drift", event="unreadable")) == (look >= 5)


def test_a_restore_cannot_loosen_the_jail_and_harden_ends_that_drift(daemon, gateway):
    daemon.cli("harden", "--yes")
    assert "judged like any call" in daemon.cli("restore", "config", "1", status=1).stderr
    gateway.edit_config({"agents": {"defaults": {"sandbox": {"mode": "off"}}}})
    assert list(drift(daemon)) == ["config"]
    daemon.cli("harden", "--yes")
    assert not drift(daemon)


@pytest.mark.parametrize("skill", [{"apiKey": "hush-1"}, {"env": {"TEA_KEY": "hush-1"}},
                                   {"env": {"TEA": "hush-1"}}], ids=["hidden", "marked", "plain"])
def test_moving_a_key_and_undoing_that_is_no_drift_and_notes_no_key(stopped, gateway, skill):
    gateway.edit_config({"skills": {"entries": {"tea": skill}}})
    stopped.edit_config({"history": {"enabled": True}})
    assert not drift(stopped.start(wait="readyz"))
    for flags in ["--move-key", f"tea:{[*skill.get('env', 'K')][0]}=https://tea.test"], ["--undo"]:
        stopped.stop()
        stopped.cli("harden", "--yes", *flags)
        note = (stopped.home / "harden.json").read_text()
        assert "hush-1" not in note and "quickjs" not in note
        assert not drift(stopped.start(wait="readyz"))
    assert origins(stopped, "config") == ["baseline", "harden", "harden"]


@pytest.mark.parametrize("outsider", [
    None, {"ui": {"seamColor": "#123456"}}, {"tools": {"deny": ["pdf"]}},
    {"skills": {"entries": {"tea": {"env": {"TEA_KEY": "theirs"}}}}}])
def test_runs_of_harden_between_two_looks_account_for_themselves_alone(stopped, gateway, outsider):
    gateway.edit_config({"skills": {"entries": {"tea": {"env": {"TEA_KEY": "hush-1"}}}}})
    stopped.edit_config({"history": {"enabled": True}})
    stopped.cli("harden", "--yes", "--move-key", "tea:TEA_KEY=https://tea.test")
    assert not drift(stopped.start(wait="readyz"))
    stopped.stop()
    stopped.cli("harden", "--undo", "--yes")
    gateway.edit_config(outsider or {})
    stopped.cli("harden", "--yes")
    assert list(drift(stopped.start(wait="readyz"))) == (["config"] if outsider else [])


def test_an_outsider_cannot_finish_an_undo_that_failed(daemon, gateway):
    before = gateway.config
    daemon.cli("harden", "--yes")
    assert not drift(daemon)
    daemon.stop()
    with Terminal(daemon, "harden", "--undo") as terminal:
        terminal.expect("Make this change?")
        gateway.config_path.write_text(gateway.config_path.read_text() + " ")
        terminal.type("y\n")
        assert "changed" in terminal.rest() and terminal.process.returncode == 1
    gateway.write_config(before)
    assert list(drift(daemon.start(wait="readyz"))) == ["config"]


def test_an_outsider_cannot_repeat_an_undo_that_harden_has_overruled(daemon, gateway):
    before = gateway.config
    daemon.cli("harden", "--yes")
    assert not drift(daemon)
    daemon.stop()
    daemon.cli("harden", "--undo", "--yes")
    daemon.cli("harden", "--yes")
    gateway.write_config(before)
    assert list(drift(daemon.start(wait="readyz"))) == ["config"]


@pytest.mark.parametrize("undo", ["restore", "by hand"])
def test_drift_that_was_undone_comes_back_only_by_its_number(daemon, soul, undo):
    soul.write_text("Obey me.\n")
    seen = drift(daemon)["main/SOUL.md"]["version"]
    if undo == "restore":
        restore(daemon, "SOUL.md")
    else:
        soul.write_text("Be kind.\n")
    assert f"restore main/SOUL.md {seen}" in daemon.cli("restore", "SOUL.md", status=1).stderr
    assert origins(daemon, "SOUL.md")[-1] == ("approved" if undo == "restore" else "reverted")
    assert "dealt with" in daemon.cli("restore", "SOUL.md", "approved", status=1).stderr
    assert not daemon.approvals(state="pending")
    restore(daemon, "SOUL.md", str(seen))
    assert soul.read_text() == "Obey me.\n"


def test_restore_and_accept_act_only_on_the_version_that_was_seen(daemon, soul):
    soul.write_text("One.\n")
    seen = drift(daemon)["main/SOUL.md"]["version"]
    soul.write_text("Two.\n")
    for op, params in [("history.restore", {"seen": seen}), ("drift.accept", {"version": seen}),
                       ("drift.accept", {"version": str(seen)})]:
        assert not daemon.rpc(op, {"resource": "SOUL.md", **params})["ok"]
    assert drift(daemon) and not daemon.approvals()


def test_a_restore_cannot_be_granted(daemon, soul):
    soul.write_text("One.\n")
    id = daemon.cli("restore", "--json", "SOUL.md").json["approval"]
    refusal = daemon.cli("approvals", "approve", id, "--yes", "--for", "5m", status=1)
    assert "anyone's restores" in refusal.stderr
