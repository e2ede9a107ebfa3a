"""The plugin's side of the agent socket, for the stand-in's workspace."""

import hashlib
import json
import socket
import threading

from .files import entries, read


def hashes(value):
    if isinstance(value, dict):
        return {key: hashes(inner) for key, inner in value.items()}
    if isinstance(value, str) and not value.startswith("gatelatch-placeholder-"):
        return hashlib.sha256(value.encode()).hexdigest()


class Plugin:
    def __init__(self, daemon):
        self.daemon, self.workspace = daemon, daemon.gateway.workspace
        self.refused = set()  # the names that it will not write

    def __enter__(self):
        self._link = self.daemon.local_socket("agent.sock")
        self._link.settimeout(None)
        self._items = self._link.makefile("rb")
        self._link.sendall(b'{"op":"agent.attach","params":{}}\n')
        assert json.loads(self._items.readline()) == {"item": {"attached": True}}
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._link.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._items.close()
        self._link.close()

    def ask(self, op, tool, params=None, **more):
        question = {"tool": tool, "params": params or {}, "agent": "main", "turn": "owner",
                    "session": "agent:main:main", **more}
        return self.daemon.rpc(op, question, name="agent.sock")["result"]

    def _serve(self):
        for line in self._items:
            if call := json.loads(line).get("item"):
                try:
                    answer = {"ok": True, "body": self._answer(call["method"], **call["params"])}
                except OSError as error:
                    answer = {"ok": False, "body": {"message": str(error)}}
                self.daemon.rpc("agent.answer", {"id": call["id"], **answer}, name="agent.sock")

    def _changed(self, name):
        return {"changedAtMs": (self.workspace / name).stat().st_ctime_ns // 10**6}

    def _answer(self, method, name="", content=None, **_):
        if method == "config.hashes":
            return {"hashes": hashes(self.daemon.gateway.config)}
        path = self.workspace / name
        if method == "workspace.files.list":
            return {"entries": [each | self._changed(each["path"])
                                for each in entries(self.workspace, name)]}
        if method == "workspace.files.set":
            if name in self.refused:
                raise OSError("the disk is full")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_text(content)
        return {"file": read(path)}
