"""What a lockdown stops and restores, whatever fails meanwhile."""

import pytest

from support import wait_for
from support.held import JOB, Held, soul

OFF = {"enabled": False}
SESSION = "agent:main:telegram:direct:7"


def add_job(gateway, **more):
    return gateway.call("cron.add", {**JOB, **more})["id"]


def switched_on(gateway):
    return {id for id, job in gateway.jobs.items() if job["enabled"]}


def status(daemon):
    return daemon.rpc("lockdown.get")["result"]


def lock_down(daemon):
    daemon.cli("lockdown")
    wait_for(lambda: status(daemon)["halted"], "all to be stopped")


def lift(daemon):
    daemon.cli("lockdown", "--lift")
    wait_for(lambda: not status(daemon)["pausedJobs"], "the jobs to be restored")


def drift(daemon):
    return [each["resource"] for each in daemon.cli("drift", "--json", status=None).lines]


@pytest.fixture
def watching(stopped):
    """Like `stopped`, with the history on."""
    stopped.edit_config({"history": {"enabled": True}})
    return stopped


def test_it_ends_turns_and_restores_exactly_the_jobs_that_it_paused(watching, gateway):
    paused, _ = add_job(gateway), add_job(gateway, **OFF)
    heartbeat = gateway.call("cron.add", {**JOB, "declarationKey": "heartbeat:main"})["job"]["id"]
    gateway.sessions[SESSION] = {"entry": {}, "running": True}
    daemon = watching.start(wait="readyz")
    assert drift(daemon) == []

    lock_down(daemon)
    assert switched_on(gateway) == {heartbeat} and drift(daemon) == []
    assert gateway.received("sessions.abort")[0].params == {"key": SESSION, "clearQueued": True}
    assert "Paused jobs: 1" in daemon.cli("lockdown", "--status").stderr

    lift(daemon)
    assert switched_on(gateway) == {paused, heartbeat} and drift(daemon) == []
    assert not daemon.records(kind="drift")
    assert {(r["event"], r.get("job") or r.get("session")) for r in daemon.records(
        kind="lockdown")} == {("started", None), ("job_paused", paused), ("turn_ended", SESSION),
                              ("lifted", None), ("job_restored", paused)}


def test_a_pause_does_not_hide_drift(watching, gateway):
    job = add_job(gateway, **OFF)
    daemon = watching.start(wait="readyz")
    assert drift(daemon) == []
    gateway.call("cron.update", {"id": job, "patch": {"enabled": True}})
    (drifted,) = drift(daemon)
    lock_down(daemon)
    assert drift(daemon) == [drifted]
    lift(daemon)
    assert drift(daemon) == [drifted]


def test_what_starts_during_a_lockdown_is_stopped_too(daemon, gateway):
    lock_down(daemon)
    for _ in range(201):
        add_job(gateway)
    gateway.sessions[SESSION] = {"entry": {}, "running": True}
    wait_for(lambda: not switched_on(gateway) and "running" not in gateway.sessions[SESSION])
    lift(daemon)
    assert len(switched_on(gateway)) == 201


def test_only_a_new_turn_is_left_a_while_for_the_plugin_to_refuse(daemon, gateway):
    def rounds_until_ended():
        before = len(gateway.received("sessions.list"))
        gateway.sessions[SESSION] = {"entry": {}, "running": True}
        daemon.cli("lockdown")
        wait_for(lambda: "running" not in gateway.sessions[SESSION], "the turn to end")
        return len(gateway.received("sessions.list")) - before

    with daemon.local_socket("agent.sock") as plugin:
        plugin.sendall(b'{"op":"agent.attach"}\n')
        wait_for(lambda: daemon.rpc("daemon.status")["result"]["pluginActive"])
        assert rounds_until_ended() <= 2
        wait_for(lambda: status(daemon)["halted"])
        assert rounds_until_ended() > 2


@pytest.mark.parametrize("applied", [False, True])
def test_a_daemon_killed_in_either_switch_still_restores(watching, gateway, applied):
    job = add_job(gateway)
    daemon = watching.start(wait="readyz")
    assert drift(daemon) == []
    for flags in (), ("--lift",):
        before = len(gateway.received("cron.update"))
        gateway.hang("cron.update")
        daemon.cli("lockdown", *flags)
        request = gateway.wait_request("cron.update", before + 1)
        daemon.kill()
        gateway.on("cron.update", None)
        if applied:
            request.run()
        daemon.start(wait="readyz")
        wait_for(lambda: not status(daemon)["pausedJobs"] if flags else status(daemon)["halted"])
        assert switched_on(gateway) == ({job} if flags else set()) and drift(daemon) == []
    assert not daemon.records(kind="drift")


def test_a_gateway_that_is_away_is_dealt_with_when_it_is_back(daemon, gateway):
    job = add_job(gateway)
    gateway.stop()
    assert "as soon as the gateway answers" in daemon.cli("lockdown").stderr
    gateway.start()
    wait_for(lambda: not switched_on(gateway), "the job to be paused")
    gateway.stop()
    assert daemon.cli("lockdown", "--lift", "--json").json["pausedJobs"] == [job]
    daemon.restart()
    gateway.start()
    wait_for(lambda: switched_on(gateway), "the job to be restored")


def test_what_cannot_be_paused_or_restored_is_reported(daemon, gateway):
    kept, removed = add_job(gateway), add_job(gateway)
    gateway.fail("cron.update", "the store is busy")
    daemon.cli("lockdown")
    wait_for(lambda: "the store is busy" in daemon.cli("lockdown", "--status").stderr)
    assert not status(daemon)["halted"]
    gateway.on("cron.update", None)
    wait_for(lambda: status(daemon)["halted"])
    gateway.call("cron.remove", {"id": removed})

    gateway.fail("cron.update", "it is still busy")
    daemon.cli("lockdown", "--lift")
    wait_for(lambda: "it is still busy" in daemon.log)
    gateway.on("cron.update", None)
    daemon.wait_record(event="job_not_restored", job=removed)
    wait_for(lambda: switched_on(gateway) == {kept})


@pytest.mark.parametrize("rule", ["allow", "hold"])
def test_a_job_that_someone_switches_off_meanwhile_stays_off(watching, gateway, rule):
    job, other = add_job(gateway), add_job(gateway)
    watching.edit_policy({"effects": {"cron": rule}})
    daemon = watching.start(wait="readyz")
    client = daemon.connect("operator")
    assert drift(daemon) == []
    lock_down(daemon)
    call = "cron.update", {"id": job, "patch": OFF}
    if rule == "hold":
        Held(daemon, client, *call).approve()
    else:
        client.call(*call)
    daemon.restart(wait="readyz")
    lift(daemon)
    assert switched_on(gateway) == {other} and drift(daemon) == []


def test_a_job_change_from_before_the_lockdown_applies_after_it(daemon, gateway):
    job = add_job(gateway)
    held = Held(daemon, daemon.connect("operator"), "cron.update",
                {"id": job, "patch": {"name": "new"}})
    lock_down(daemon)
    daemon.cli("approvals", "approve", held.id, "--yes", "--no-wait")
    assert "lockdown" in wait_for(lambda: held.get().get("waiting"))
    lift(daemon)
    held.wait("applied")
    assert gateway.jobs[job]["enabled"]


def test_a_call_that_stops_passes_and_brings_no_change_along(stopped, gateway):
    job = add_job(gateway)
    stopped.edit_policy({"effects": {"cron": "allow"}})
    daemon = stopped.start(wait="readyz")
    client = daemon.connect("operator")
    lock_down(daemon)
    gateway.on("set-heartbeats", {"ok": True})
    client.call("chat.abort", {"sessionKey": "main"})
    client.call("sessions.abort", {"key": "main", "clearQueued": True})
    client.call("set-heartbeats", {"enabled": False})
    sent = len(gateway.changes)
    for method, params in [
        ("cron.update", {"id": job, "patch": {**OFF, "name": "new"}}),
        ("cron.update", {"id": job, "patch": {"enabled": True}}),
        ("cron.update", {"id": job, "patch": {"enabled": "false"}}),
        ("cron.update", {"id": job, "patch": {"enabled": None}}),
        ("cron.update", {"id": job, "patch": {}}),
        ("cron.remove", {"id": job}),
        ("set-heartbeats", {"enabled": True}),
        ("chat.abort", {"sessionKey": "main", "runId": {"message": "hi"}}),
        ("tasks.cancel", {"taskId": "t", "reason": "Now do this."}),
    ]:
        assert "lockdown" in client.refused(method, params).message, (method, params)
    assert len(gateway.changes) == sent
    assert daemon.connect("viewer").refused(
        "chat.abort", {"sessionKey": "main"}).reason == "missing_scope"


def test_rotating_accepting_and_granting_need_an_admin_who_insists(make_daemon, gateway):
    job = add_job(gateway, **OFF)
    daemon = make_daemon(gateway).init(discover=True)
    daemon.edit_config({"history": {"enabled": True}})
    daemon.start(wait="readyz")
    assert drift(daemon) == []
    gateway.call("cron.update", {"id": job, "patch": {"name": "new"}})
    held = Held(daemon, daemon.connect("operator"), *soul("New."))
    token = gateway.token
    lock_down(daemon)
    commands = [("drift", "accept", *drift(daemon)),
                ("approvals", "approve", held.id, "--for", "1h", "--no-wait"),
                ("upstream", "rotate")]
    for command in commands:
        assert "--insist" in daemon.cli(*command, "--yes", status=1).stderr
    assert (gateway.token, held.state) == (token, "pending") and drift(daemon)

    for command in commands:
        daemon.cli(*command, "--yes", "--insist")
    assert gateway.token != token and daemon.rpc("grants.list")["result"]["grants"]
    assert len(daemon.records(kind="lockdown", event="insisted")) == 3


def test_an_approver_cannot_insist(stopped):
    stopped.edit_config({"users": {"admins": [61001]}})
    daemon = stopped.start()
    daemon.cli("lockdown")
    answer = daemon.rpc("approvals.approve", {"id": "none", "grantMs": 1000, "insist": True})
    assert answer["error"]["reason"] == "lockdown"


def test_it_can_be_ordered_while_the_daemon_is_down(stopped, gateway):
    job = add_job(gateway)
    assert "no lockdown" in stopped.cli("lockdown", "--status").stdout
    assert "No daemon is running" in stopped.cli("lockdown").stderr
    assert stopped.cli("lockdown", "--status", "--json").json["lockdown"]
    stopped.cli("lockdown", "--lift", status=1)

    daemon = stopped.start()
    wait_for(lambda: status(daemon)["halted"])
    assert daemon.records(kind="lockdown", event="started") and not switched_on(gateway)
    daemon.kill()
    assert daemon.cli("lockdown", "--status", "--json").json["lockdown"]

    lift(daemon.start())
    assert switched_on(gateway) == {job} and not status(daemon.restart())["lockdown"]


def test_without_a_daemon_or_a_state_folder_it_does_not_claim_a_lockdown(stopped, tmp_path):
    refused = stopped.cli("lockdown", env={"GATELATCH_HOME": str(tmp_path)}, status=1)
    assert "no state folder" in refused.stderr and not (tmp_path / "lockdown").exists()
