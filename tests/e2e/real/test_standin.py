"""The quick tests mean something only while the stand-in answers as the real gateway does."""

import json
import uuid

import pytest

from support import Client, Refused, StandIn

FILE = {"agentId": "main", "name": "MEMORY.md"}
JOB = {"name": "parity", "enabled": False, "schedule": {"kind": "every", "everyMs": 3600000},
       "sessionTarget": "isolated", "wakeMode": "now", "delivery": {"mode": "none"},
       "payload": {"kind": "agentTurn", "message": "hi"}}


class Transcript:
    """A client that keeps each answer, and the values that must be the same on both gateways."""

    def __init__(self, client):
        self.client, self.answers, self.facts = client, [], []

    def __call__(self, method, params=None):
        answer = self.client.answer(self.client.send(method, params))
        self.answers.append((method, answer))
        error = answer.get("error", {})
        self.facts.append((method, answer["ok"], error.get("code"),
                           error.get("details", {}).get("code")))
        return answer.get("payload")

    def note(self, *values):
        self.facts.append(values)


def handshake(call, gateway):
    call.answers.append(("connect", call.client.hello))
    call.note(call.client.hello["auth"]["scopes"], call.client.hello["policy"]["maxPayload"])
    with Client(gateway.url) as stranger:
        with pytest.raises(Refused) as refusal:
            stranger.handshake("wrong-token")
        call.note(refusal.value.details["code"], stranger.wait_closed().code)
    with gateway.connect(["operator.read"]) as reader:
        call.note(reader.refused("agents.files.set", {**FILE, "content": "x"}).error)
    with gateway.connect(origin=gateway.http_url) as page:
        call.note(page.hello["auth"]["scopes"])
    for method in "health", "status", "agents.list", "plugins.list":
        call(method)


def files(call, gateway):
    path = gateway.workspace / FILE["name"]
    path.unlink(missing_ok=True)
    call.note(call("agents.files.get", FILE)["file"]["missing"])
    written = call("agents.files.set", {**FILE, "content": "Tea,\r\nnot café.\n"})["file"]
    call.note(written["hash"], written["size"], path.read_bytes())
    call("agents.files.set", {**FILE, "content": "x", "expectedHash": "0" * 64})
    call("agents.files.set", {**FILE, "content": "y", "expectedHash": written["hash"]})
    call.note(call("agents.files.get", {"agentId": " Main!", "name": " MEMORY.md\n"})["agentId"])
    call("agents.files.get", {**FILE, "name": "memory.md"})
    call("agents.files.get", {**FILE, "agentId": "nobody"})
    call("agents.files.list", {"agentId": "main"})
    listed = call("agents.workspace.list", {"agentId": "main", "path": "", "limit": 500})
    call.note([(each["kind"], each["size"]) for each in listed["entries"]
               if each["path"] == path.name])
    read = call("agents.workspace.get", {"agentId": "main", "path": path.name})
    call.note(read["file"]["content"])
    for method in "agents.workspace.list", "agents.workspace.get":
        call(method, {"agentId": "main", "path": "nowhere"})
        call.note(call.answers[-1][1]["error"]["details"]["type"])
    path.unlink()


def jobs(call, gateway):
    job = call("cron.add", JOB)
    id = {"id": job["id"]}
    call.note(call.client.event("cron", jobId=job["id"])["action"])
    for params in {}, {"includeDisabled": True}:
        call.note(job["id"] in [listed["id"] for listed in call("cron.list", params)["jobs"]])
    call("cron.update", {**id, "patch": {"name": "x"}, "expectedConfigRevision": "stale"})
    changed = call("cron.update", {**id, "expectedConfigRevision": job["configRevision"],
                                   "patch": {"payload": {"kind": "command", "argv": ["true"]}}})
    call.note("message" in changed["payload"], changed["configRevision"] == job["configRevision"])
    call.note(call("cron.get", id)["payload"]["kind"])
    call("cron.status")
    call("cron.remove", id)
    call("cron.remove", id)
    call("cron.get", id)
    declared = [call("cron.add", {**JOB, "declarationKey": "parity", "name": n}) for n in "ab"]
    call.note([d["created"] for d in declared], len({d["job"]["id"] for d in declared}))
    call("cron.remove", {"id": declared[0]["job"]["id"]})


def config(call, gateway):
    def patch(raw, **more):
        return call("config.patch", {"raw": raw, "baseHash": call("config.get")["hash"], **more})

    call.note(call("config.get")["parsed"]["gateway"]["auth"])
    call("config.patch", {"raw": "{logging: {level: 'warn'}}"})
    call("config.patch", {"raw": "{logging: {level: 'warn'}}", "baseHash": "stale"})
    patch("{/* JSON5 */ tools: {deny: ['tts', 'pdf'],}}")
    patch(json.dumps({"tools": {"deny": ["tts"]}}))
    call.note(gateway.config["tools"]["deny"])
    patch(json.dumps({"tools": {"deny": None}}), replacePaths=["tools.deny"])
    call.note("deny" in gateway.config.get("tools", {}))


def sessions(call, gateway):
    key = f"agent:main:parity{uuid.uuid4().hex[:8]}"
    end = call.client.chat("hello", key)
    call.answers.append(("chat", end))
    call.note(end["state"], end["agentId"])
    call.note([m["role"] for m in call("chat.history", {"sessionKey": key})["messages"]])
    call.note(key in [row["key"] for row in call("sessions.list")["sessions"]])
    call.note(call("sessions.patch", {"key": key, "label": key})["entry"]["label"] == key)
    call("chat.abort", {"sessionKey": key})
    call.note(call("sessions.abort", {"key": key, "clearQueued": True})["status"])
    call("tasks.list", {"status": ["queued", "running"]})
    call("sessions.reset", {"key": key})
    call.note(call("sessions.delete", {"key": key})["deleted"])
    call("sessions.delete", {"key": "main"})


def inventions(ours, theirs, path):
    """The members that only the stand-in has, or has with another type."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return [found for key in ours
                for found in inventions(ours[key], theirs.get(key, ...), f"{path}.{key}")]
    return [] if type(ours) is type(theirs) else [path]


@pytest.mark.parametrize("exchange", [handshake, files, jobs, config, sessions])
def test_the_stand_in_answers_as_the_real_gateway_does(exchange, openclaw, tmp_path, request):
    standin = StandIn(tmp_path).start()
    request.addfinalizer(standin.stop)
    transcripts = []
    for gateway in standin, openclaw:
        with gateway.connect() as client:
            transcripts.append(Transcript(client))
            exchange(transcripts[-1], gateway)

    ours, real = transcripts
    assert ours.facts == real.facts
    assert [found for (method, answer), (_, theirs) in zip(ours.answers, real.answers)
            for found in inventions(answer, theirs, method)] == []
