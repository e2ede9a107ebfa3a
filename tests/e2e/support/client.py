"""A small synchronous client of OpenClaw's gateway protocol."""

import contextlib
import itertools
import json
import time
import uuid

import websocket
from websocket import ABNF

from .system import PATIENCE

# Debian's websocket-client is older than these two registered codes.
websocket._abnf.VALID_CLOSE_STATUS += (1012, 1013)


class Closed(Exception):
    """The peer ended the connection. Without a close frame the code is 1006."""

    def __init__(self, code, reason=""):
        super().__init__(code, reason)
        self.code, self.reason = code, reason


class Refused(Exception):
    """An answer with ok:false. `gatelatch` holds gatelatch's details, and `reason` their reason."""

    def __init__(self, error):
        super().__init__(error)
        self.error = error
        self.code, self.message = error.get("code"), error.get("message")
        self.details = error.get("details") or {}
        self.gatelatch = self.details.get("gatelatch", {})
        self.reason = self.gatelatch.get("reason")


def payload_of(answer):
    if not answer["ok"]:
        raise Refused(answer["error"])
    return answer.get("payload")


class QuietSocket(websocket.WebSocket):
    def send_close(self, *args):
        """A close frame must reach the test also when its sender is too far gone for the echo."""
        with contextlib.suppress(OSError):
            super().send_close(*args)


class Client:
    """With a token, shakes hands at once; without, only opens the WebSocket.

    Every frame that was read stays in `frames`. Other options go to websocket-client.
    """

    def __init__(self, url, token=None, scopes=("operator.admin",), connect=(), **options):
        self.frames = []
        self.hello = None
        self._unclaimed = []
        self._ids = itertools.count(1)
        self._closed = None
        self.ws = websocket.create_connection(
            url, PATIENCE, QuietSocket, skip_utf8_validation=True, http_no_proxy=["*"],
            suppress_origin="origin" not in options, **options)
        if token is not None:
            try:
                self.handshake(token, scopes, **dict(connect))
            except Exception:
                self.close()
                raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Leaves without a close frame, as a killed client does."""
        self.ws.shutdown()

    def handshake(self, token, scopes=("operator.admin",), **params):
        self.challenge = self.event("connect.challenge")
        self.hello = self.call("connect", {
            "minProtocol": 4, "maxProtocol": 4, "role": "operator", "scopes": list(scopes),
            "client": {"id": "cli", "version": "1.0.0", "platform": "linux", "mode": "cli"},
            "caps": [], "auth": {"token": token}, **params})
        return self.hello

    def send_raw(self, data, opcode=ABNF.OPCODE_TEXT, fin=True):
        """One frame of any text or bytes. For bytes below the framing, use ws.sock."""
        self.ws.settimeout(PATIENCE)
        self.ws.send_frame(ABNF.create_frame(data, opcode, int(fin)))

    def send(self, method, params=None, id=None):
        """Sends a request, and returns its id without waiting."""
        id = id or f"r{next(self._ids)}"
        request = {"type": "req", "id": id, "method": method, "params": params or {}}
        self.send_raw(json.dumps(request, ensure_ascii=False))
        return id

    def answer(self, id, timeout=PATIENCE):
        """The next `res` frame with that id."""
        return self.take(lambda frame: frame["type"] == "res" and frame["id"] == id, timeout)

    def result(self, id, timeout=PATIENCE):
        """That answer's payload; raises Refused."""
        return payload_of(self.answer(id, timeout))

    def call(self, method, params=None, timeout=PATIENCE):
        return self.result(self.send(method, params), timeout)

    def refused(self, method, params=None):
        """Makes a call that must fail, and returns its Refused."""
        answer = self.answer(self.send(method, params))
        assert not answer["ok"], f"{method} was not refused: {answer}"
        return Refused(answer["error"])

    def event(self, name, timeout=PATIENCE, **members):
        """The payload of the next event of that name whose payload has those members."""
        return self.take(
            lambda frame: frame.get("event") == name
            and all(frame["payload"].get(key) == value for key, value in members.items()),
            timeout).get("payload")

    def events(self, name=None):
        """The event frames read so far."""
        return [f for f in self.frames if f["type"] == "event" and name in (None, f["event"])]

    def chat(self, message, session=None, timeout=3 * PATIENCE, **params):
        """Runs a turn, in a new session unless one is named. Returns its last chat event."""
        run = self.call("chat.send", {
            "sessionKey": session or f"agent:main:t{uuid.uuid4().hex[:8]}", "message": message,
            "idempotencyKey": str(uuid.uuid4()), **params})["runId"]
        return self.take(
            lambda frame: frame.get("event") == "chat" and frame["payload"]["runId"] == run
            and frame["payload"]["state"] in ("final", "error", "aborted"), timeout)["payload"]

    def wait_closed(self, timeout=PATIENCE):
        """Reads until the peer closes, and returns the Closed."""
        try:
            self.take(lambda frame: False, timeout)
        except Closed as closed:
            return closed

    def take(self, wanted, timeout=PATIENCE):
        """The first frame not yet taken that is wanted; raises TimeoutError or Closed."""
        for index, frame in enumerate(self._unclaimed):
            if wanted(frame):
                return self._unclaimed.pop(index)
        deadline = time.monotonic() + timeout
        while not wanted(frame := self._read(deadline)):
            self._unclaimed.append(frame)
        return frame

    def _read(self, deadline):
        while not self._closed:
            self.ws.settimeout(max(deadline - time.monotonic(), 0.001))
            try:
                opcode, data = self.ws.recv_data()
            except websocket.WebSocketTimeoutException:
                raise TimeoutError(f"the last frames: {self.frames[-3:]!s:.2000}") from None
            except (websocket.WebSocketConnectionClosedException, ConnectionError):
                self._closed = Closed(1006)
                break
            if opcode != ABNF.OPCODE_CLOSE:
                self.frames.append(json.loads(data))
                return self.frames[-1]
            self._closed = Closed(int.from_bytes(data[:2], "big") or 1005, data[2:].decode())
        raise self._closed
