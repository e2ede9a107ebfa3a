"""The stand-in's HTTP server and its side of a WebSocket."""

import base64
import contextlib
import hashlib
import json
import socket
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from websocket import ABNF, frame_buffer

from .method import now

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class Connection:
    def __init__(self, handler):
        self.sock, self.headers, self._input = handler.connection, handler.headers, handler.rfile
        self.open = True
        self.params = None  # of its `connect`, once accepted
        self.scopes = []
        self.messages = []  # the bytes of each, whether JSON or not
        self.reading = threading.Event()  # clear it to stall after the next message
        self.reading.set()
        self._seq = 0
        self._writing = threading.RLock()

    def send_bytes(self, data):
        with self._writing, contextlib.suppress(OSError):
            self.sock.sendall(data)

    def send_raw(self, data, opcode=ABNF.OPCODE_TEXT, fin=True):
        data = data.encode() if isinstance(data, str) else data
        # By position, since later versions of the library have another name for the mask.
        self.send_bytes(ABNF(int(fin), 0, 0, 0, opcode, 0, data).format())

    def send(self, frame):
        self.send_raw(json.dumps(frame, separators=(",", ":"), ensure_ascii=False)
                      .encode(errors="backslashreplace"))

    def emit(self, event, payload):
        with self._writing:
            self._seq += 1
            self.send({"type": "event", "event": event, "payload": payload, "seq": self._seq})

    def close(self, code=None, reason=""):
        if code and self.open:
            self.send_raw(code.to_bytes(2, "big") + reason.encode(), ABNF.OPCODE_CLOSE)
        self.open = False
        self.reading.set()
        with contextlib.suppress(OSError):
            self.sock.shutdown(socket.SHUT_RDWR)

    def _read(self, size):
        if not (data := self._input.read1(size)):
            raise ConnectionResetError
        return data

    def receive(self):
        """Yields each message until the peer leaves."""
        frames, message = frame_buffer(self._read, True), b""
        while self.reading.wait() and self.open:
            frame = frames.recv_frame()
            if frame.opcode == ABNF.OPCODE_CLOSE:
                return self.close(1000)
            if frame.opcode == ABNF.OPCODE_PING:
                self.send_raw(frame.data, ABNF.OPCODE_PONG)
            elif frame.opcode != ABNF.OPCODE_PONG:
                message += frame.data
                if frame.fin:
                    self.messages.append(message)
                    yield message
                    message = b""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        gateway = self.server.gateway
        self.close_connection = True
        if self.headers.get("Upgrade", "").lower() == "websocket":
            return self.serve_websocket(gateway)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        gateway.http_requests.append(self)
        path = self.path.partition("?")[0]
        if route := gateway.http_routes.get(path):
            route(self)
        elif path in ("/healthz", "/readyz"):
            self.reply(200, {"ok": True})
        elif path == "/":
            self.reply(200, b"<!doctype html><title>Stand-in gateway</title>", "text/html")
        else:
            self.reply(404, b"Not Found", "text/plain")

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = serve

    def reply(self, status, body, content_type="application/json", headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": len(body),
                            "Connection": "close", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def serve_websocket(self, gateway):
        if any(name.lower().startswith(("x-forwarded-", "forwarded")) for name in self.headers):
            return self.reply(403, b"Forbidden", "text/plain")
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode())
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest.digest()).decode())
        self.end_headers()

        connection = Connection(self)
        gateway.connections.append(connection)
        try:
            if self.server.stopped:
                return
            connection.send({"type": "event", "event": "connect.challenge",
                             "payload": {"nonce": gateway.nonce(), "ts": now()}})
            for raw in connection.receive():
                try:
                    frame = json.loads(raw.decode(errors="replace"))
                except ValueError:
                    continue
                gateway.dispatch(connection, raw, frame)
        finally:
            connection.close()

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, gateway):
        super().__init__(("127.0.0.1", gateway.port), Handler)
        self.gateway = gateway
        self.stopped = False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        self.gateway.errors.append(traceback.format_exc())

    def stop(self):
        self.stopped = True
        self.socket.shutdown(socket.SHUT_RDWR)  # wakes serve_forever at once
        self.shutdown()
        self.server_close()
