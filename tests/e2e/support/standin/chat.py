"""Sessions and turns. The agent's whole reply is an echo."""

import uuid

from .method import Failure, agent_id, method, now


def session_key(text, agent=None):
    key = text.strip().lower()
    return key if key.startswith("agent:") else f"agent:{agent_id(agent)}:{key}"


def open_session(request, name):
    key = session_key(request.params.get(name) or uuid.uuid4().hex, request.params.get("agentId"))
    fresh = {"entry": {"sessionId": str(uuid.uuid4()), "updatedAt": now()}, "messages": []}
    return key, request.gateway.sessions.setdefault(key, fresh)


def take_turn(request):
    key, session = open_session(request, "sessionKey")
    text = request.params["message"]
    reply = {"role": "assistant", "content": [{"type": "text", "text": f"You said: {text}"}]}
    session["messages"] += [{"role": "user", "content": text}, reply]
    head = {"runId": request.params["idempotencyKey"], "sessionKey": key,
            "agentId": key.split(":")[1]}
    for seq, state in enumerate(("delta", "final"), 1):
        request.gateway.emit("chat", {**head, "seq": seq, "state": state, "message": reply})


@method("chat.send", "write", "sessionKey", "message", "idempotencyKey")
def send(request):
    request.answer({"runId": request.params["idempotencyKey"], "status": "started"})
    take_turn(request)


@method("agent", "write", "message", "idempotencyKey")
def run_agent(request):
    """Like the real one, it answers twice."""
    request.answer({"runId": request.params["idempotencyKey"], "status": "accepted"})
    take_turn(request)
    return {"runId": request.params["idempotencyKey"], "status": "ok"}


@method("chat.history", "read", "sessionKey")
def history(request):
    key = session_key(request.params["sessionKey"], request.params.get("agentId"))
    return {"sessionKey": request.params["sessionKey"],
            "messages": request.gateway.sessions.get(key, {}).get("messages", [])}


@method("chat.abort", "write", "sessionKey")
def abort(request):
    return {"ok": True, "aborted": False, "runIds": []}


@method("sessions.abort", "write", "key")
def abort_session(request):
    """A test makes a turn run by setting its session's "running"."""
    ran = request.gateway.sessions.get(request.params["key"], {}).pop("running", False)
    return {"ok": True, "abortedRunId": None, "status": "aborted" if ran else "no-active-run"}


@method("tasks.list", "read")
def list_tasks(request):
    return {"tasks": []}


@method("sessions.list", "read")
def list_sessions(request):
    rows = [{"key": key, **session["entry"]} for key, session in request.gateway.sessions.items()
            if session.get("running") or not request.params.get("activeOnly")]
    return {"count": len(rows), "sessions": rows}


@method("sessions.create", "write")
@method("sessions.patch", "write", "key")
def patch_session(request):
    key, session = open_session(request, "key")
    if "label" in request.params:
        session["entry"]["label"] = request.params["label"]
    return {"ok": True, "key": key, "entry": session["entry"]}


@method("sessions.reset", "admin", "key")
def reset_session(request):
    key, session = open_session(request, "key")
    session["messages"] = []
    return {"ok": True, "key": key, "entry": session["entry"]}


@method("sessions.delete", "admin", "key")
def delete_session(request):
    key = session_key(request.params["key"], request.params.get("agentId"))
    if key == "agent:main:main":
        raise Failure(f"Cannot delete the main session ({key}).")
    return {"ok": True, "key": key, "deleted": bool(request.gateway.sessions.pop(key, None))}
