"""Taking the place of gatelatch's plugin."""

import contextlib
import json


@contextlib.contextmanager
def attached(daemon):
    with daemon.local_socket("agent.sock") as link, link.makefile("rb") as items:
        link.sendall(b'{"op":"agent.attach","params":{}}\n')
        assert json.loads(items.readline()) == {"item": {"attached": True}}
        yield
