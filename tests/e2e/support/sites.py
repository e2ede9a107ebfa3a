"""HTTPS sites under sites.test, which a real gateway takes for public ones. See sites.cjs."""

import base64
import socketserver
import ssl
import threading
import uuid
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from .system import run

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhK"
                       "mMIQAAAABJRU5ErkJggg==")


def reach_sites(openclaw):
    """Before the gateway starts."""
    folder = openclaw.folder / "sites"
    if not folder.exists():
        folder.mkdir()
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=sites", "-addext", "subjectAltName=DNS:*.sites.test",
            "-keyout", folder / "key.pem", "-out", folder / "certificate.pem")
    openclaw.env.update(TEST_SITES=str(folder), NODE_EXTRA_CA_CERTS=f"{folder}/certificate.pem",
                        NODE_OPTIONS=f'--require "{Path(__file__).with_suffix(".cjs")}"')


def new_host(prefix="site"):
    """One that no earlier test has had approved, or left in a cache."""
    return f"{prefix}-{uuid.uuid4().hex[:8]}.sites.test"


class Page(BaseHTTPRequestHandler):
    """/to/HOST/PATH redirects. Any other path is an image, or else a page."""

    def do_GET(self):
        self.server.seen.append(self.headers["Host"] + self.path)
        image = self.path.endswith((".png", ".ico"))
        moved = self.path.startswith("/to/")
        self.send_response(302 if moved else 200)
        if moved:
            self.send_header("Location", f"https://{self.path.removeprefix('/to/')}")
        self.send_header("Content-Type", "image/png" if image else "text/html")
        self.end_headers()
        self.wfile.write(PNG if image else b"<title>Oolong</title><p>a page about oolong")

    def log_message(self, *_):
        pass


class Sites(socketserver.ThreadingUnixStreamServer):
    """`seen` has each request's host and path."""

    daemon_threads = True

    def __init__(self, openclaw):
        self.folder, self.seen = openclaw.folder / "sites", []
        (self.folder / "socket").unlink(missing_ok=True)
        for name in ("resolved", "dialled"):
            (self.folder / name).write_text("")
        super().__init__(str(self.folder / "socket"), Page)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.folder / "certificate.pem", self.folder / "key.pem")
        self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def resolved(self):
        return set((self.folder / "resolved").read_text().split())

    @property
    def dialled(self):
        return set((self.folder / "dialled").read_text().split())
