"""The life of a held request."""

import getpass
import hashlib
import json
import shutil

import pytest

from support import Failure, wait_for
from support.held import Held, job, patch, soul


@pytest.fixture
def hold(daemon, gateway):
    (gateway.workspace / "SOUL.md").write_text("Be kind.\n")
    client = daemon.connect("operator")
    return lambda call: Held(daemon, client, *call)


def test_an_approved_call_runs_once_and_its_client_gets_the_answer(daemon, gateway, hold):
    held = hold(soul("Be brief.\n"))
    assert gateway.changes == []
    assert held.id in daemon.cli("approvals", "list").stdout

    held.daemon.cli("approvals", "approve", held.id, status=2)
    assert not daemon.rpc("approvals.approve", {"id": held.id, "digest": "0" * 64})["ok"]
    assert held.state == "pending"
    assert held.approve("--json").json["state"] == "applied"
    assert held.answer()["payload"]["file"]["content"] == "Be brief.\n"
    assert "already applied" in held.approve(status=1).stderr
    assert "already applied" in held.deny(status=1).stderr

    (sent,) = gateway.changes
    assert sent.params["expectedHash"] == hashlib.sha256(b"Be kind.\n").hexdigest()
    assert daemon.cli("approvals", "list", "--json").stdout == ""
    records = daemon.records(approval=held.id)
    assert [r.get("event", r["kind"]) for r in records] == [
        "call", "held", "approved", "sending", "applied"]
    assert records[-1]["approver"] == getpass.getuser()
    assert records[1]["preview"] == held.get()["preview"]


def test_a_denied_call_never_runs(daemon, gateway, hold):
    held = hold(job())
    daemon.cli("approvals", "deny", held.id.upper().replace("-", ""), "--reason", "not today")
    assert "not today" in held.answer()["error"]["message"]
    assert "already denied" in held.approve(status=1).stderr
    assert "approvals list" in daemon.cli("approvals", "show", "nope", status=1).stderr
    assert gateway.changes == []


def test_identical_calls_join_and_a_later_one_collects_the_result(daemon, gateway, hold):
    method, params = job()
    held = hold((method, params))
    twin = daemon.connect("operator")
    joined = twin.send(method, dict(reversed(params.items())))
    daemon.wait_record(kind="call", approval=held.id, repeat=True)
    other = Held(daemon, daemon.connect("operator", subject="other"), method, params)
    other.client.close()
    wait_for(lambda: daemon.records(kind="disconnect", subject="other"))

    held.approve()
    fresh = held.answer()["payload"]
    assert twin.result(joined) == fresh and "gatelatch" not in fresh
    other.approve()
    late = daemon.connect("operator", subject="other")
    collected = late.call(method, params)
    assert collected["id"] == other.get()["result"]["id"]
    assert collected["gatelatch"] == {"replayed": True, "approvalId": other.id}
    assert len(gateway.changes) == 2
    assert Held(daemon, late, method, params).state == "pending"


def test_a_requester_that_has_left_learns_why_it_was_denied(daemon, hold):
    held = hold(job())
    held.client.close()
    wait_for(lambda: daemon.records(kind="disconnect"))
    held.deny("--reason", "too often")
    told = daemon.connect("operator").refused(*job()).message
    assert "an earlier, identical call" in told and "too often" in told


def test_a_request_is_cancelled_only_with_the_last_token_that_asked_for_it(daemon, hold):
    held = hold(job())
    daemon.connect("operator").send(*job())
    second = daemon.wait_record(kind="call", approval=held.id, repeat=True)["token"]
    daemon.cli("token", "revoke", held.get()["token"])
    daemon.restart()
    assert held.state == "pending"
    daemon.cli("token", "revoke", second)
    held.wait("cancelled")


def test_the_call_of_a_token_that_joined_runs_after_the_first_is_revoked(daemon, gateway, hold):
    held = hold(job())
    twin = daemon.connect("operator")
    joined = twin.send(*job())
    daemon.wait_record(kind="call", approval=held.id, repeat=True)
    daemon.cli("token", "revoke", held.get()["token"])
    held.approve()
    assert twin.result(joined)["id"] and len(gateway.changes) == 1


def test_an_old_answer_is_not_collected_once_the_file_has_moved_on(daemon, gateway, hold):
    first = hold(soul("one"))
    first.client.close()
    wait_for(lambda: daemon.records(kind="disconnect"))
    first.approve()
    client = daemon.connect("operator")
    Held(daemon, client, *soul("two")).approve()
    assert Held(daemon, client, *soul("one")).state == "pending"


def test_a_file_that_changed_after_the_preview_is_not_overwritten(gateway, hold):
    changed, created = hold(soul("new")), hold(soul("new", "IDENTITY.md"))
    for name in "SOUL.md", "IDENTITY.md":
        (gateway.workspace / name).write_text("edited by hand")
    for held in changed, created:
        assert "stale" in held.approve(status=1).stderr
        assert held.refusal() == "approval_stale"
    assert gateway.changes == []


def test_a_write_that_loses_the_last_race_is_stale(gateway, hold):
    def edit_first(request):
        (gateway.workspace / "SOUL.md").write_text("just in time")
        request.run()

    gateway.on("agents.files.set", edit_first)
    assert hold(soul("new")).approve("--json", status=1).json["state"] == "stale"
    assert (gateway.workspace / "SOUL.md").read_text() == "just in time"


def test_two_writes_to_one_missing_file_take_turns(gateway, hold):
    first, second = hold(soul("one", "IDENTITY.md")), hold(soul("two", "IDENTITY.md"))
    gateway.hang("agents.files.set")
    first.approve("--no-wait")
    request = gateway.wait_request("agents.files.set")
    second.approve("--no-wait")
    request.run()
    second.wait("stale")
    assert len(gateway.changes) == 1


def test_what_is_already_stale_or_cannot_be_previewed_is_refused_at_once(daemon, hold):
    client = daemon.connect("operator")
    for call in soul("x", expectedHash="0" * 64), patch({"ui": {"a": 1}}, baseHash="old"):
        assert client.refused(*call).reason == "approval_stale"
    assert client.refused(*soul("x" * (2 << 20))).reason == "bad_request"
    for payload in {"toolsAllow": ["read"] * 20001}, {"env": {"K" * 1025: "v"}}:
        assert "intricate" in client.refused(
            *job(payload={"kind": "agentTurn", "message": "hi", **payload})).message
    assert "not found" in client.refused(
        "agents.files.set", {"agentId": "nobody", "name": "SOUL.md", "content": ""}).message
    assert daemon.approvals() == []


def test_patches_on_different_paths_both_land_and_on_one_path_do_not(gateway, hold):
    gateway.edit_config({"talk": {"apiKey": "first-secret-value"}})
    base = gateway.call("config.get")["hash"]
    level, key, same_level, same_key = (hold(patch(change, baseHash=base)) for change in (
        {"logging": {"level": "debug"}}, {"talk": {"apiKey": "second-secret-value"}},
        {"logging": {"level": "warn"}}, {"talk": {"apiKey": "third-secret-value"}}))
    level.approve()
    key.approve()
    for held in same_level, same_key:
        assert held.approve("--json", status=1).json["state"] == "stale"
    assert gateway.config["logging"] == {"level": "debug"}
    assert gateway.config["talk"] == {"apiKey": "second-secret-value"}


def test_a_config_edited_by_hand_stales_only_what_it_may_have_touched(gateway, hold):
    gateway.edit_config({"talk": {"apiKey": "first-secret-value"}})
    whole = {**gateway.call("config.get")["parsed"], "ui": {"seamColor": "#111111"}}
    replace = hold(("config.set", {"raw": json.dumps(whole)}))
    key = hold(patch({"talk": {"apiKey": "second-secret-value"}}))
    level = hold(patch({"logging": {"level": "debug"}}))
    gateway.edit_config({"talk": {"apiKey": "edited-secret-value", "voice": "low"}})
    assert "secret" in key.approve(status=1).stderr
    assert "stale" in replace.approve(status=1).stderr
    level.approve()


def test_a_job_that_changed_is_stale_but_one_that_only_ran_is_not(gateway, hold):
    id = gateway.call(*job())["id"]
    rename = hold(("cron.update", {"id": id, "patch": {"name": "renamed"}}))
    start = hold(("cron.run", {"id": id}))
    declare = hold(job(declarationKey="nightly"))
    gateway.jobs[id]["state"] = {"lastRunAtMs": 1}
    rename.approve()
    assert gateway.received("cron.update")[0].params["expectedConfigRevision"]
    gateway.call(*job(declarationKey="nightly", name="came first"))
    for held in start, declare:
        assert "stale" in held.approve(status=1).stderr


def test_a_refusal_by_the_gateway_is_a_failure_and_a_lost_answer_is_unknown(gateway, hold):
    gateway.on("cron.add", lambda request: request.fail(Failure("no room")))
    failed = hold(job())
    assert "failed" in failed.approve(status=1).stderr
    assert failed.answer()["error"]["message"] == "no room"

    gateway.lose_answer("cron.add")
    lost = hold(job(name="lost"))
    assert lost.approve("--json", status=1).json["state"] == "unknown"
    assert "not be sent again" in lost.answer()["error"]["message"]
    assert len(gateway.jobs) == 1


def test_an_approved_request_waits_for_the_gateway_and_can_still_be_denied(gateway, hold):
    write, add = hold(soul("later")), hold(job())
    gateway.stop()
    for held in write, add:
        held.approve("--no-wait")
        wait_for(lambda: "waiting" in held.get())
    add.deny()
    gateway.start()
    write.wait("applied")
    assert [request.method for request in gateway.changes] == ["agents.files.set"]


def test_an_approval_given_while_the_gateway_is_away_survives_a_stop(daemon, gateway, hold):
    held = hold(job())
    gateway.stop()
    wait_for(lambda: daemon.http("/gatelatch/readyz").status != 200)
    with daemon.spawn("approvals", "approve", held.id, "--yes") as approve:
        assert "the gateway is not there" in approve.stderr.readline()
        daemon.stop()
        assert approve.wait() == 1
    assert daemon.records(event="sending") == []
    gateway.start()
    daemon.start()
    held.wait("applied")


def test_a_restored_backup_runs_nothing_again(daemon, gateway, hold):
    hold(soul("granted")).approve("--for", "1h")
    held = hold(job())
    copy = daemon.folder / "copy"
    daemon.cli("audit", "backup", copy)
    held.approve()
    daemon.stop()
    shutil.rmtree(daemon.home)
    copy.rename(daemon.home)
    daemon.start(wait="readyz")
    assert "cancelled" in held.approve(status=1).stderr
    assert daemon.cli("approvals", "grants", "--json").lines == []
    assert len(gateway.jobs) == 1


def test_a_lockdown_keeps_an_approved_request_back(daemon, gateway, hold):
    held = hold(job())
    daemon.cli("lockdown", "--yes")
    held.approve("--no-wait")
    assert "lockdown" in wait_for(lambda: held.get().get("waiting"))
    assert gateway.changes == []
    daemon.cli("lockdown", "--lift", "--yes")
    held.wait("applied")


@pytest.mark.parametrize("stop, state", [("lockdown", "approved"), ("revoke", "cancelled")])
def test_an_approved_request_is_stopped_during_its_handshake(daemon, gateway, hold, stop, state):
    held, slow = hold(job()), []

    def delay_admins(request):
        if "operator.admin" in request.params["scopes"]:
            slow.append(request)
        else:
            request.run()

    gateway.on("connect", delay_admins)
    held.approve("--no-wait")
    wait_for(lambda: slow)
    assert held.state == "sending"
    daemon.cli(*{"lockdown": ["lockdown", "--yes"],
                 "revoke": ["token", "revoke", held.client.token.id]}[stop])
    slow[0].run()
    held.wait(state)
    assert gateway.changes == []


def test_revoking_the_token_cancels_its_requests(daemon, gateway, hold):
    held = hold(job())
    other = Held(daemon, daemon.connect("operator", subject="other"), *job())
    daemon.cli("token", "revoke", held.client.token.id)
    assert "cancelled" in held.approve(status=1).stderr
    assert other.state == "pending"
    assert gateway.changes == []


def test_a_request_outlives_its_token_but_not_its_own_expiry(stopped, gateway):
    stopped.edit_policy({"approvals": {"effects": {"cron": {"expiry": "1s"}}}})
    daemon = stopped.start(wait="readyz")
    lapsing = Held(daemon, daemon.connect("operator"), *job())
    short = daemon.connect(token=daemon.mint("operator", ttl="3s"))
    lasting = Held(daemon, short, *soul("still wanted"))
    assert lapsing.refusal() == "approval_expired"
    assert "expired" in lapsing.approve(status=1).stderr
    short.wait_closed()
    lasting.approve()
    assert len(gateway.changes) == 1


def test_what_the_policy_has_since_denied_is_not_sent(daemon, gateway, hold):
    held = hold(job())
    daemon.edit_policy({"effects": {"cron": "deny"}})
    daemon.restart(wait="readyz")
    assert "policy now refuses" in held.approve(status=1).stderr
    assert gateway.changes == []


def test_a_flood_fills_only_its_own_subjects_share(stopped):
    stopped.edit_policy({"approvals": {"maxPending": 3}})
    daemon = stopped.start(wait="readyz")
    flood = daemon.connect("operator", subject="flood")
    calls = [flood.send(*job(name=f"spam {i}")) for i in range(4)]
    assert flood.answer(calls[-1])["error"]["details"]["gatelatch"]["reason"] == "rate_limited"
    wait_for(lambda: len(daemon.approvals(subject="flood")) == 3)
    assert Held(daemon, daemon.connect("operator"), *job()).state == "pending"


@pytest.mark.parametrize("spell", [str, str.swapcase], ids=["exact", "other case"])
def test_nobody_decides_a_request_made_under_their_own_name(daemon, spell):
    held = Held(daemon, daemon.connect("operator", subject=spell(getpass.getuser())), *job())
    assert "your own name" in held.approve(status=1).stderr
    assert "your own name" in held.deny(status=1).stderr
    assert held.state == "pending"


def test_a_held_secret_is_sealed_at_rest_and_still_arrives(daemon, gateway, hold):
    secret = "sk-held-0123456789abcdef"
    held = hold(patch({"talk": {"apiKey": secret}}))
    daemon.kill()
    for path in daemon.home.rglob("*"):
        assert not path.is_file() or secret.encode() not in path.read_bytes(), path
    daemon.start(wait="readyz")
    assert secret not in held.show() + held.approve("--json").output
    assert gateway.config["talk"]["apiKey"] == secret


def test_a_request_whose_key_is_lost_is_cancelled(daemon, gateway, hold):
    held = hold(job())
    daemon.stop()
    (daemon.home / "keys/approvals.key").unlink()
    daemon.start(wait="readyz")
    held.wait("cancelled")
    assert gateway.changes == []


@pytest.mark.parametrize("step, outcome, runs", [
    ("previewing", "applied", 1), ("pending", "applied", 1), ("approved", "applied", 1),
    ("sent", "unknown", 0), ("ran", "unknown", 1), ("applied", "applied", 1)])
def test_a_kill_at_any_step_loses_nothing_and_repeats_nothing(daemon, gateway, step, outcome, runs):
    call = job(declarationKey="once")
    client = daemon.connect("operator")
    if step == "previewing":
        gateway.hang("cron.list")
        client.send(*call)
        gateway.wait_request("cron.list")
    else:
        held = Held(daemon, client, *call)
        client.close()
        wait_for(lambda: daemon.records(kind="disconnect"))
    if step == "approved":
        gateway.hang("cron.list")
        held.approve("--no-wait")
        gateway.wait_request("cron.list", 2)
    elif step in ("sent", "ran"):
        gateway.hang("cron.add")
        held.approve("--no-wait")
        request = gateway.wait_request("cron.add")
        if step == "ran":
            gateway.execute(request)
    elif step == "applied":
        held.approve()

    daemon.kill()
    gateway.on("cron.list", None)
    gateway.on("cron.add", None)
    daemon.start(wait="readyz")
    client = daemon.connect(token=client.token)
    if step == "previewing":
        held = Held(daemon, client, *call)
        again = held.call
    else:
        again = client.send(*call)
    if step in ("previewing", "pending"):
        held.approve()

    assert client.answer(again)["ok"] == (outcome == "applied")
    assert [approval["state"] for approval in daemon.approvals()] == [outcome]
    assert (len(gateway.received("cron.add")), len(gateway.jobs)) == (1, runs)
    daemon.cli("audit", "verify")


def test_the_list_of_all_requests_comes_in_pages(daemon):
    client = daemon.connect("operator")
    ids = [Held(daemon, client, *soul(str(number))).id for number in range(5)]
    daemon.cli("approvals", "deny", ids[3])

    def page(*flags):
        return [each["id"] for each in daemon.cli("approvals", "list", "--json", *flags).lines]

    assert page("--limit", "2") == ids[3:]
    assert page("--limit", "2", "--before", ids[3].upper()) == ids[1:3]
    assert page("--before", ids[1]) == ids[:1]
    assert daemon.rpc("approvals.list", {"limit": 4})["result"] == {"before": ids[1]}
    assert daemon.rpc("approvals.list", {"limit": 5})["result"] == {}
    assert "no request" in daemon.cli("approvals", "list", "--before", "x", status=1).stderr
    daemon.cli("approvals", "list", "--limit", "0", status=2)
