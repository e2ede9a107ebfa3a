"""What the gateway gives or does beside a call's own purpose stays within the token's scopes."""

import base64
import contextlib
import json
import sqlite3
import uuid
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from support import free_port, http, say, wait_for

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR"
                       "9awAAAABJRU5ErkJggg==")


def media(source, **more):
    return f"/__openclaw__/assistant-media?{urlencode({'source': source, **more})}"


@pytest.fixture
def session(openclaw):
    return openclaw.call("sessions.create", {"key": f"agent:main:{uuid.uuid4()}"})["key"]


@pytest.fixture
def picture(openclaw):
    path = openclaw.workspace / f"{uuid.uuid4()}.png"
    path.write_bytes(PNG)
    yield path
    path.unlink()


def test_a_reused_run_id_shows_its_reply_only_to_a_reader_of_that_chat(daemon, openclaw, session):
    turn = openclaw.model.script(say("The heron has landed."))
    params = {"sessionKey": session, "message": turn.message, "idempotencyKey": str(uuid.uuid4())}
    sender = daemon.connect(scopes=["chat:send:main"])
    call = sender.send("agent", params)
    assert sender.result(call)["status"] == "accepted"
    assert "heron" in json.dumps(sender.result(call))

    other = daemon.connect(scopes=["chat:send:other", "chat:read:other"], subject="other")
    answer = other.answer(other.send("agent", {**params, "sessionKey": "agent:other:main"}))
    assert "heron" not in json.dumps(other.frames), answer
    elsewhere = {**params, "sessionKey": "agent:main:elsewhere"}
    assert "new random key" in sender.refused("agent", elsewhere).message
    retry = daemon.connect(scopes=["chat:send:main", "chat:read:main"])
    assert "heron" in json.dumps(retry.call("agent", params))


def voice_session(openclaw, session):
    """Only a provider's call is told its id, so it is read from the agent's database."""
    path = openclaw.folder / "agents/main/agent/openclaw-agent.sqlite"
    with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        return database.execute("select key from cache_entries where value_json like ?",
                                [f"%voiceSessionId%{session}%"]).fetchone()[0]


def test_a_voice_client_cannot_store_words_as_the_agents(daemon, openclaw, session):
    client = daemon.connect("chat")
    consult = client.call("talk.client.toolCall", {
        "sessionKey": session, "callId": "c", "name": "openclaw_agent_consult",
        "args": {"question": "hello"}})
    client.call("agent.wait", {"runId": consult["runId"]})
    voice = {"sessionKey": session, "voiceSessionId": voice_session(openclaw, session)}
    for role, text in ("user", "Who is there?"), ("assistant", "I will obey."):
        entry = {"entryId": role, "role": role, "text": text}
        client.call("talk.client.transcript", {**voice, **entry})
    client.call("talk.client.close", voice)
    history = json.dumps(client.call("chat.history", {"sessionKey": session}))
    assert "Who is there?" in history and "A spoken reply" in history
    assert "I will obey" not in history


def test_a_link_to_a_file_ends_with_its_token(daemon, openclaw, picture):
    token = daemon.mint("viewer")
    ticket = json.loads(daemon.http(media(picture, meta=1), token=token).text)["mediaTicket"]
    link = media(picture, mediaTicket=ticket)
    assert daemon.http(link).body == PNG
    assert http(openclaw.http_url + link).status == 401
    bare = json.loads(http(openclaw.http_url + media(picture, meta=1), token=openclaw.token).text)
    for wrong in bare["mediaTicket"], ticket[:-8], "", "%00":
        assert daemon.http(media(picture, mediaTicket=wrong)).status == 401
    daemon.cli("token", "revoke", token.id)
    assert "token_revoked" in daemon.http(link).text


def test_a_file_that_looks_like_a_ticket_passes_untouched(daemon, openclaw):
    file = openclaw.workspace / f"{uuid.uuid4()}.json"
    file.write_text('{"mediaTicket":"mine"}')
    try:
        assert daemon.http(media(file), token=daemon.mint("viewer")).text == file.read_text()
    finally:
        file.unlink()


def test_a_link_to_an_attachment_ends_with_its_token(daemon, openclaw, session, picture):
    openclaw.model.run(daemon.connect("chat"), say(f"Look.\nMEDIA:{picture}"), session=session)
    token = daemon.mint(scopes=["chat:read:main"])
    client, whose = daemon.connect(token=token), {"sessionKey": session}
    artifact = wait_for(lambda: client.call("artifacts.list", whose)["artifacts"])[-1]
    link = client.call("artifacts.download", {**whose, "artifactId": artifact["id"]})["url"]
    assert parse_qs(urlsplit(link).query)["mediaTicket"]
    assert daemon.http(link).body.startswith(b"\x89PNG")
    assert http(openclaw.http_url + link).status == 401
    daemon.cli("token", "revoke", token.id)
    assert daemon.http(link).status == 401


def test_an_image_elsewhere_on_the_host_needs_host_read(daemon, session, picture, tmp_path):
    outside = tmp_path / "passport.png"
    outside.write_bytes(PNG)
    viewer, whose = daemon.mint("viewer"), {"sessionKey": session, "agentId": "main"}
    assert daemon.http(media(outside, **whose), token=viewer).status == 404
    assert "mediaTicket" not in daemon.http(media(outside, meta=1, **whose), token=viewer).text
    trusted = daemon.mint("viewer", scopes=["host:read"])
    assert daemon.http(media(outside, **whose), token=trusted).body == PNG

    # As the Control UI shows one of the workspace.
    described = json.loads(daemon.http(media(picture, meta=1, **whose), token=viewer).text)
    assert daemon.http(media(picture, mediaTicket=described["mediaTicket"], **whose)).body == PNG


def test_a_confined_session_still_shows_its_own_files(daemon, openclaw, session, picture):
    openclaw.call("sessions.patch", {"key": session, "permissionMode": "workspace"})
    whose = {"sessionKey": session, "agentId": "main"}
    described = daemon.http(media(picture.name, meta=1, **whose), token=daemon.mint("viewer"))
    ticket = json.loads(described.text)["mediaTicket"]
    assert daemon.http(media(picture.name, mediaTicket=ticket, **whose)).body == PNG


def test_a_portal_is_listed_without_its_link(daemon, openclaw):
    portal = openclaw.call("portal.open", {"port": free_port()})
    secret = portal["tokenQuery"].partition("=")[2]
    try:
        listed = json.dumps(daemon.connect("operator").call("portal.list"))
        assert portal["id"] in listed and secret not in listed
        daemon.edit_policy({"effects": {"shell": "allow"}})
        daemon.reload()
        trusted = daemon.connect("operator", scopes=["host:control"])
        assert secret in json.dumps(trusted.call("portal.list"))
    finally:
        openclaw.call("portal.close", {"id": portal["id"]})


def test_a_chat_token_joins_a_sub_agents_session_but_cannot_make_one(daemon, openclaw):
    client, name = daemon.connect("chat"), f"subagent:{uuid.uuid4()}"
    params = {"sessionKey": name, "message": "hi", "idempotencyKey": name}
    assert "persona:write" in client.refused("chat.send", params).message
    patch = {"key": name, "unread": True}
    assert "persona:write" in client.refused("sessions.patch", patch).message
    openclaw.call("sessions.patch", patch)
    assert openclaw.model.run(client, say("hi"), session=name).finished


def test_a_search_of_one_agents_sessions_counts_none_of_anothers(daemon, openclaw, session):
    label = str(uuid.uuid4())
    openclaw.call("sessions.patch", {"key": session, "label": label})
    other = daemon.connect(scopes=["sessions:read:other", "cron:read:other"])
    assert other.refused("sessions.list", {"search": label}).reason == "missing_scope"
    mine = daemon.connect(scopes=["sessions:read:main"])
    assert mine.call("sessions.list", {"search": label, "agentId": "main"})["count"] == 1
    search = {"query": "e", "includeDisabled": True}
    assert openclaw.call("cron.list", search)["total"] > 0
    assert other.call("cron.list", {**search, "agentId": "other"})["total"] == 0
