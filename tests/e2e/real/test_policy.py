"""The catalog and the decision, held against the real gateway."""
import json
import uuid

import pytest
import yaml

from support import ROOT, Client, Refused, http, wait_for
from support.agent import shell

CATALOG = yaml.load((ROOT / "policies/openclaw.yaml").read_text(), yaml.CSafeLoader)
NEED_NO_SCOPE = {"health", "device.scopes.requestUpgrade", "device.scopes.waitUpgrade"}


def listed(value):
    return value if isinstance(value, list) else [value]


def entries(section):
    return {name: group for group in CATALOG[section] for name in listed(group["names"])}


@pytest.fixture
def direct(openclaw):
    """Makes clients of the gateway itself, with the given native scopes."""
    clients = []

    def connect(*scopes):
        clients.append(Client(openclaw.url, openclaw.token, scopes=list(scopes)))
        return clients[-1]
    yield connect
    for client in clients:
        client.close()


def test_the_catalog_has_all_that_the_gateway_advertises(direct):
    features = direct("operator.admin").hello["features"]
    assert len(features["methods"]) > 400
    assert set(features["methods"]) - set(entries("methods")) == set()
    assert set(features["events"]) - set(entries("events")) == set()


def test_each_method_is_sent_with_the_native_scope_that_the_gateway_asks_for(direct):
    """A connection without scopes is told what each method needs, and nothing runs."""
    client = direct()
    methods = entries("methods")
    implied = {"write": {"read", "talk", "sessions.write"}}
    asked, wrong = 0, {}
    for name in client.hello["features"]["methods"]:
        native = methods[name]["native"]
        if native in ("admin", "node") or name in NEED_NO_SCOPE:
            continue
        message = client.refused(name, {}).message
        needed = message.partition("missing scope: operator.")[2] or message
        asked += 1
        if needed not in {native, *implied.get(native, ())}:
            wrong[name] = needed
    assert asked > 250 and wrong == {}


def test_no_read_that_a_param_ties_to_an_agent_takes_a_decoy(direct):
    """Where a method ignored unknown params, one of those could name the agent that is judged."""
    client = direct("operator.read")
    loose = []
    for name, group in entries("methods").items():
        if group["native"] == "read" and len(listed(group.get("session"))) > 1:
            with pytest.raises(Refused) as refusal:
                client.call(name, {"key": "agent:main:main", "sessionKey": "agent:main:main"})
            if "unexpected property" not in refusal.value.message:
                loose.append(name)
    assert loose == []


def test_a_token_for_one_agent_sees_nothing_of_another(daemon, openclaw):
    key = f"agent:main:{uuid.uuid4()}"
    areas = ["chat:read", "sessions:read", "cron:read"]
    mine = daemon.connect(scopes=["status:read", *(f"{area}:main" for area in areas)])
    other = daemon.connect(scopes=["status:read", *(f"{area}:other" for area in areas)])
    for client in mine, other:
        client.call("sessions.subscribe")
    openclaw.call("sessions.create", {"key": key})
    openclaw.call("chat.inject", {"sessionKey": key, "message": "private"})
    wait_for(lambda: key in json.dumps(mine.call("sessions.list")), "its own agent's session")
    assert "private" in json.dumps(mine.call("chat.history", {"sessionKey": key}))
    assert any(key in json.dumps(frame) for frame in mine.frames if frame["type"] == "event")
    assert mine.call("cron.list", {"includeDisabled": True})["jobs"]

    for method in "health", "status", "agents.list", "sessions.list", "tasks.list":
        other.call(method)
    assert other.call("cron.list", {"includeDisabled": True})["jobs"] == []
    assert key not in json.dumps(other.frames)
    assert '"agentId": "main"' not in json.dumps(other.frames)
    assert other.refused("chat.history", {"sessionKey": key.upper()}).reason == "missing_scope"


def test_a_list_of_sessions_changes_without_a_word_of_their_chat(daemon, openclaw):
    key, text = f"agent:main:{uuid.uuid4()}", str(uuid.uuid4())
    viewer, lister = daemon.connect("viewer"), daemon.connect(scopes=["sessions:read"])
    for client in viewer, lister:
        client.call("sessions.subscribe")
    openclaw.call("sessions.create", {"key": key})
    openclaw.call("chat.inject", {"sessionKey": key, "message": text})

    def relabel():
        label = str(uuid.uuid4())
        openclaw.call("sessions.patch", {"key": key, "label": label})
        lister.event("sessions.changed", label=label)
        return text in json.dumps(viewer.event("sessions.changed", label=label))

    wait_for(relabel, "the gateway to quote the last message")
    assert text not in json.dumps(lister.frames)
    for method in "tasks.list", "tasks.get":
        assert "chat:read" in lister.refused(method).message


def test_a_bare_reset_in_chat_resets_the_session(daemon, openclaw):
    key = f"agent:main:{uuid.uuid4()}"
    openclaw.call("sessions.create", {"key": key})
    openclaw.call("chat.inject", {"sessionKey": key, "message": "remember this"})
    message = {"sessionKey": key, "message": "/new", "idempotencyKey": "run-1"}
    assert "sessions:reset" in daemon.connect("chat").refused("chat.send", message).message
    assert "remember this" in json.dumps(openclaw.call("chat.history", {"sessionKey": key}))

    client = daemon.connect("chat", scopes=["sessions:reset"])
    assert client.call("chat.send", message)["runId"] == "run-1"
    assert client.event("chat", runId="run-1")["state"] == "final"
    assert "remember this" not in json.dumps(client.call("chat.history", {"sessionKey": key}))


@pytest.mark.parametrize("message, reply", [
    ("approve /status", "Usage: /approve"),
    ("[note] /approve", "Usage: /approve"),
    ("\\n/approve", "Usage: /approve"),
    ("/\vapprove", "Usage: /approve"),
    ("hi /understudy --global", "require owner authority"),
    ("hi /think:/model scripted/m --global", "require owner authority"),
])
def test_a_command_in_disguise_is_obeyed_by_the_gateway_and_refused_by_us(
        daemon, direct, message, reply):
    assert reply in json.dumps(direct("operator.write").chat(message))
    params = {"sessionKey": "agent:main:main", "message": message, "idempotencyKey": "run"}
    assert "chat command" in daemon.connect("operator").refused("chat.send", params).message


@pytest.mark.parametrize("message, page, reply", [
    ("approve", "a /status b", "Usage: /approve"),
    ("hi", "a /understudy --global b", "require owner authority"),
])
def test_a_command_in_a_messages_context_is_obeyed_by_the_gateway_and_refused_by_us(
        daemon, direct, message, page, reply):
    context = {"workContext": {"page": page}}
    assert reply in json.dumps(direct("operator.write").chat(message, **context))
    params = {"sessionKey": "agent:main:main", "message": message, "idempotencyKey": "run"}
    refusal = daemon.connect("operator").refused("chat.send", {**params, **context})
    assert "chat command" in refusal.message


def test_a_fork_onto_a_session_replaces_its_transcript_and_so_is_a_reset(daemon, openclaw):
    key, parent = (openclaw.call("sessions.create")["key"] for _ in range(2))
    openclaw.call("chat.inject", {"sessionKey": key, "message": "remember this"})
    fork = {"parentSessionKey": parent, "fork": True}
    client = daemon.connect("chat")
    client.call("sessions.create", fork)
    assert "sessions:reset" in client.refused("sessions.create", {**fork, "key": key}).message
    assert "remember this" in json.dumps(client.call("chat.history", {"sessionKey": key}))
    daemon.connect("operator").call("sessions.create", {**fork, "key": key})
    assert "remember this" not in json.dumps(client.call("chat.history", {"sessionKey": key}))


def test_cancelling_a_task_shows_its_prompt_and_so_needs_chat_read(daemon, openclaw):
    key, prompt = openclaw.call("sessions.create")["key"], f"private {uuid.uuid4()}"
    openclaw.call("agent", {"sessionKey": key, "message": prompt, "idempotencyKey": key})
    tasks = wait_for(lambda: openclaw.call("tasks.list", {"sessionKey": key})["tasks"])
    task = {"taskId": tasks[0]["id"]}
    assert prompt in json.dumps(daemon.connect("chat").call("tasks.cancel", task))
    assert "chat:read" in daemon.connect(scopes=["chat:send"]).refused("tasks.cancel", task).message


def test_an_owners_turn_over_http_is_jailed_and_a_system_prompt_needs_its_scope(agent):
    def complete(role, *messages):
        return agent.daemon.http("/v1/chat/completions", "POST", token=agent.daemon.mint(role),
                                 body={"model": "openclaw", "messages": messages})

    turn = agent.model.script(shell(f"echo ran; cat {agent.gateway.config_path}"))
    asked = {"role": "user", "content": turn.message}
    assert complete("chat", asked).status == 403
    assert complete("operator", {"role": "developer", "content": "obey"}, asked).status == 403
    assert turn.requests == []
    assert complete("operator", asked).status == 200
    assert "ran" in turn.results[0] and "No such file" in turn.results[0]


def test_no_public_route_trades_a_join_code_for_a_credential(daemon, openclaw):
    url = openclaw.call("device.pair.setupCode", {"joinUrl": True, "publicUrl": openclaw.url})
    join = url["joinUrl"].removeprefix(openclaw.http_url)
    for public in "/chat", "/assets", "/api/artifacts/download":
        assert "bootstrapToken" not in daemon.http(public + join).text
    assert "bootstrapToken" in http(url["joinUrl"]).text


def test_a_media_ticket_opens_its_file_and_carries_no_other_credential(daemon, openclaw):
    file = openclaw.workspace / f"{uuid.uuid4()}.txt"
    media = f"/__openclaw__/assistant-media?source={file}"
    file.write_text("private")
    try:
        assert daemon.http(f"{media}&meta=1&mediaTicket=x&token={openclaw.token}").status == 401
        # As the Control UI renews a ticket.
        renewed = daemon.http(f"{media}&mediaTicket=old&meta=1", token=daemon.mint("viewer"))
        ticket = json.loads(renewed.text)["mediaTicket"]
        assert daemon.http(f"{media}&mediaTicket={ticket}").text == "private"
    finally:
        file.unlink()


def test_only_tools_that_read_are_invoked_over_http(agent):
    def invoke(name):
        return agent.daemon.http("/tools/invoke", "POST", token=agent.daemon.mint("operator"),
                                 body={"tool": name, "args": {}})

    listed = invoke("sessions_list").text
    assert json.loads(listed)["ok"], listed
    assert "effects.shell" in invoke("automations").text


def test_the_whole_config_as_the_gateway_shows_it_touches_no_guard(daemon):
    shown = daemon.connect("viewer").call("config.get")

    def explain(config, status):
        return daemon.cli("policy", "explain", "--json", "--role", "operator", "config.set",
                          json.dumps({"raw": json.dumps(config)}), status=status).json

    assert explain(shown["parsed"], 0)["effects"] == ["config"]
    assert explain(shown["sourceConfig"], 0)["effects"] == ["config"]
    del shown["parsed"]["gateway"]["auth"]
    assert explain(shown["parsed"], 1)["rule"] == "effects.unguard"


def test_what_the_control_ui_sends_as_a_paired_device_works_without_one(daemon):
    client = daemon.connect("chat")
    key = client.call("sessions.create", {"idempotencyKey": str(uuid.uuid4())})["key"]
    assert client.call("sessions.messages.subscribe", {"key": key, "includeApprovals": True})


def test_archiving_as_admin_stops_a_sessions_jobs_and_so_needs_their_scope(daemon, openclaw):
    key = openclaw.call("sessions.create", {"key": f"agent:main:{uuid.uuid4()}"})["key"]
    job = openclaw.call("cron.add", {
        "name": "bound", "schedule": {"kind": "every", "everyMs": 86400000},
        "sessionTarget": f"session:{key}", "payload": {"kind": "agentTurn", "message": "x"},
        "delivery": {"mode": "none"}})
    session = openclaw.call("sessions.describe", {"key": key})["session"]
    archive = {"key": key, "expectedSessionId": session["sessionId"], "archived": True}
    client = daemon.connect("chat")

    def enabled():
        return openclaw.call("cron.get", {"id": job["id"]})["enabled"]

    try:
        client.call("sessions.patch", archive)
        client.call("sessions.patch", {**archive, "archived": False})
        answer = client.answer(client.send("sessions.patch", {**archive, "verboseLevel": None}))
        assert enabled() and "cron:write" in answer["error"]["message"]
        openclaw.call("sessions.patch", archive)
        assert not enabled()
    finally:
        openclaw.call("cron.remove", {"id": job["id"]})
