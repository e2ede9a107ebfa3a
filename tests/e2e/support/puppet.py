"""Runs in the gateway's jail, where it does what a test says. The stand-in answers for it.

Usage: puppet.py PORT... It passes each connection to PORT on to the socket /bridge, and runs each
text that comes on the socket `orders` in the state folder.
"""

import contextlib
import errno
import os
import socket
import sys
import threading


def serve(listener, handle):
    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=handle, args=listener.accept()[:1], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def bridge(listener, family, address):
    def join(near):
        with near, socket.socket(family) as far:
            if far.connect_ex(address) == 0:
                threading.Thread(target=copy, args=(near, far), daemon=True).start()
                copy(far, near)

    serve(listener, join)


def put(path, text):
    """Saves a file as OpenClaw does, and gives the draft, still open."""
    draft = open(".draft", "w")
    draft.write(text)
    draft.flush()
    os.rename(".draft", path)
    return draft


def obey(peer):
    with peer:
        try:
            exec(peer.makefile().read(), globals())
            peer.sendall(b"done")
        except OSError as error:
            peer.sendall(errno.errorcode[error.errno].encode())


if __name__ == "__main__":
    os.chdir(os.environ["OPENCLAW_STATE_DIR"])
    for port in sys.argv[1:]:
        bridge(socket.create_server(("127.0.0.1", int(port))), socket.AF_UNIX, "/bridge")
    with contextlib.suppress(FileNotFoundError):
        os.unlink("orders")
    serve(socket.create_server("orders", family=socket.AF_UNIX), obey)
    print("obeying", flush=True)
    threading.Event().wait()
