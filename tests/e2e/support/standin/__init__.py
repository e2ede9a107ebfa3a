"""A stand-in for the OpenClaw gateway: quick to start, and able to fail on demand.

real/test_standin.py holds its answers against the real gateway's.
"""

import threading
import time
import uuid
from dataclasses import dataclass

from ..gateway import Gateway
from ..openclaw import VERSION
from ..system import wait_for
from . import chat, config, cron, files
from .method import METHODS, Failure, method
from .wire import Listener

__all__ = ["Failure", "StandIn", "chat", "config", "cron", "files"]

EVENTS = ["connect.challenge", "agent", "chat", "config.changed", "cron", "health", "presence",
          "sessions.changed", "shutdown", "tick"]


@dataclass
class Request:
    gateway: "StandIn"
    connection: object
    raw: bytes
    id: str
    method: str
    params: dict

    def __repr__(self):
        return f"<{self.method} {self.params!s:.200}>"

    @property
    def scopes(self):
        return self.connection.scopes

    def answer(self, payload):
        self.connection.send({"type": "res", "id": self.id, "ok": True, "payload": payload})

    def fail(self, failure):
        self.connection.send({"type": "res", "id": self.id, "ok": False, "error": failure.error})

    def run(self):
        """Does what the gateway would, and answers."""
        try:
            with self.gateway.lock:
                payload = self.gateway.execute(self)
            if payload is not None:
                self.answer(payload)
        except Failure as failure:
            self.fail(failure)


class StandIn(Gateway):
    def __init__(self, folder, config=None):
        super().__init__(folder, config)
        self.lock = threading.RLock()
        self.requests = []       # every request but `connect`
        self.connections = []    # also those that have ended
        self.http_requests = []  # plain HTTP only
        self.http_routes = {}    # path: function of the BaseHTTPRequestHandler
        self.jobs = {}
        self.sessions = {}
        self.errors = []         # the stand-in's own crashes
        self.nonce = lambda: str(uuid.uuid4())
        self.release, self.offered = VERSION, ()
        self._overrides = {}
        self._listener = None

    def start(self):
        self._listener = Listener(self)
        return self

    def stop(self):
        """Goes away without a word. It keeps its state, and can start again."""
        if self._listener:
            self._listener.stop()
            self._listener = None
        self.drop()

    def restart(self):
        self.emit("shutdown", {"reason": "gateway restarting", "restartExpectedMs": 1500})
        self.drop(1012, "service restart")
        self.stop()
        self.start()

    def become(self, release, *offered):
        """Starts again as that release, whose hello names those further methods."""
        self.stop()
        self.release, self.offered = release, offered
        return self.start()

    @property
    def clients(self):
        """The open connections that have shaken hands."""
        return [c for c in self.connections if c.open and c.params]

    def received(self, *methods):
        return [request for request in self.requests if request.method in methods]

    def wait_request(self, name, count=1):
        """The count-th request for that method, once it has arrived."""
        return wait_for(lambda: self.received(name)[count - 1:], f"a call of {name}")[0]

    @property
    def relayed(self):
        """Every request but the first, which a daemon makes for itself before it is ready."""
        own, *rest = self.requests
        assert own.method == "config.get"
        return rest

    @property
    def changes(self):
        """The requests for known methods that need more than operator.read."""
        return [r for r in self.requests if r.method in METHODS
                and METHODS[r.method].scope != "operator.read"]

    def emit(self, event, payload):
        for connection in self.clients:
            connection.emit(event, payload)

    def drop(self, code=None, reason=""):
        """Ends every connection: with that close code, or with no close frame."""
        for connection in list(self.connections):
            connection.close(code, reason)

    def on(self, name, handler):
        """Replaces a method, `connect` too, with a fixed payload or a function of the Request.

        The function returns the payload, raises Failure, or returns None to send nothing.
        A handler of None restores the method.
        """
        self._overrides[name] = handler

    def fail(self, name, message="the stand-in was told to fail", code="UNAVAILABLE", **details):
        self.on(name, lambda request: request.fail(Failure(message, code, **details)))

    def hang(self, name):
        """Records calls of that method and does nothing more; Request.run releases one."""
        self.on(name, lambda request: None)

    def lose_answer(self, name):
        """Applies calls of that method, then drops the connection in place of the answer."""
        def apply_and_drop(request):
            self.execute(request)
            request.connection.close()

        self.on(name, apply_and_drop)

    def execute(self, request):
        if request.method == "connect":
            return connect(request)
        if not (known := METHODS.get(request.method)):
            return {"ok": True, "standIn": request.method}
        known.check(request)
        return known.function(request)

    def dispatch(self, connection, raw, frame):
        request = Request(self, connection, raw, frame["id"], frame["method"],
                          frame.get("params") or {})
        if request.method != "connect":
            self.requests.append(request)
            if not connection.params:
                return connection.close(1008, "invalid handshake: first request must be connect")
        if (handler := self._overrides.get(request.method)) is None:
            return request.run()
        try:
            if (payload := handler(request) if callable(handler) else handler) is not None:
                request.answer(payload)
        except Failure as failure:
            request.fail(failure)


def connect(request):
    gateway, connection, params = request.gateway, request.connection, request.params
    mode = gateway.config["gateway"]["auth"].get("mode", "token")
    field = "password" if params.get("role") == "node" else mode
    if params.get("auth", {}).get(field) != gateway.token:
        message = f"unauthorized: gateway {mode} mismatch"
        request.fail(Failure(message, details={"code": f"AUTH_{mode.upper()}_MISMATCH"}))
        return connection.close(1008, message)
    connection.scopes = [] if "Origin" in connection.headers else params.get("scopes", [])
    connection.params = params
    answer = hello(gateway, connection.scopes, mode)
    if params.get("role") == "node":
        answer["auth"].update(role="node", deviceToken="standin-device-token")
    request.answer(answer)


def hello(gateway, scopes, mode):
    paths = {"configPath": str(gateway.config_path), "stateDir": str(gateway.folder)}
    return {
        "type": "hello-ok", "protocol": 4,
        "server": {"version": gateway.release, "connId": str(uuid.uuid4())},
        "features": {"methods": [*METHODS, *gateway.offered], "events": EVENTS,
                     "capabilities": []},
        "snapshot": {
            "presence": [], "health": {}, "stateVersion": {"presence": 1, "health": 1},
            "uptimeMs": 1,
            "sessionDefaults": {"defaultAgentId": "main", "mainKey": "main",
                                "mainSessionKey": "agent:main:main", "scope": "per-sender"},
            **(paths if "operator.admin" in scopes else {})},
        "pluginSurfaceUrls": {"canvas": f"{gateway.http_url}/__openclaw__/cap/standin-capability"},
        "auth": {"method": mode, "role": "operator", "scopes": scopes,
                 "recoveryScope": "standin-recovery-scope"},
        "policy": {"maxPayload": 25 << 20, "maxBufferedBytes": 50 << 20, "tickIntervalMs": 30000},
    }


@method("health", "read")
def health(request):
    return {"ok": True, "ts": int(time.time() * 1000), "defaultAgentId": "main"}


@method("status", "read")
def status(request):
    return {"runtimeVersion": request.gateway.release}


@method("plugins.list", "read")
def list_plugins(request):
    return {"plugins": []}


@method("gateway.restart.request", "admin")
def restart(request):
    request.answer({"ok": True, "status": "scheduled"})
    request.gateway.emit("shutdown", {"reason": "gateway restarting", "restartExpectedMs": 1500})
    request.gateway.drop(1012, "service restart")
