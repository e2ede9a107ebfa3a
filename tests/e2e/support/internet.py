"""A small internet for egress tests: network and mount namespaces with their own names, CA and
servers. It has no route out. The daemon runs in it; launchers reach that by its Unix sockets."""

import base64
import contextlib
import datetime
import fcntl
import hashlib
import ipaddress
import json
import os
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest
import websocket

from . import Daemon, StandIn, wait_for
from .jail import ORDINARY_UID, Jailer, install_launcher

# From the ranges that are kept for documentation.
ADDRESS, ADDRESS6 = "203.0.113.10", "2001:db8::10"
CERTIFIED = ["api.test", "other.test", "files.cdn.test", "github.com", "registry.npmjs.org",
             "pypi.org", "files.pythonhosted.org"]
NAMES = [*CERTIFIED, "uncertified.test"]
ECHO, SILENT, CLOSED = 5432, 8001, 8002
KEY = "sk-real-4f9a1c7e55d0"
SIOCSIFFLAGS, SIOCSIFADDR = 0x8914, 0x8916


class Web(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def answer(self):
        body = b"" if self.path.endswith("/deaf") else self.read_body()
        seen = {"method": self.command, "path": self.path, "size": len(body),
                "sha256": hashlib.sha256(body).hexdigest(), "port": self.client_address[1],
                "headers": {name.lower(): value for name, value in self.headers.items()}}
        with open(self.server.folder / "seen.jsonl", "a") as log:
            log.write(json.dumps(seen) + "\n")
        path = self.path.partition("?")[0]
        file = self.server.folder / "www" / path.lstrip("/")
        if file.is_file():
            self.reply(file.read_bytes())
        elif (file / "index.html").is_file():
            self.reply((file / "index.html").read_bytes(), Content_Type="text/html")
        elif path.startswith("/git/"):
            self.serve_git(body)
        elif path == "/redirect":
            self.reply(b"", 302, Location="https://other.test/landed")
        elif path == "/drip":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            for letter in self.headers["Authorization"]:
                self.wfile.write(f"1\r\n{letter}\r\n".encode())
            self.wfile.write(b"0\r\n\r\n")
        elif path == "/socket":
            self.serve_websocket()
        elif path == "/listener":
            self.listen_to_websocket()
        elif path in ("/unframed", "/garbage"):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nall of it" if path == "/unframed"
                             else b"nonsense\r\n\r\n")
            self.close_connection = True
        elif path == "/endless":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self.send_until_blocked()
        else:
            self.reply(json.dumps(seen).encode(), Seen_Key=self.headers.get("Authorization", ""))

    def accept_websocket(self):
        proof = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Sec-WebSocket-Accept",
                         base64.b64encode(hashlib.sha1(proof.encode()).digest()).decode())
        self.end_headers()

    def listen_to_websocket(self):
        """Writes down the client's messages of JSON."""
        self.accept_websocket()
        frames, heard = websocket.frame_buffer(self.rfile.read, True), []
        while (frame := frames.recv_frame()).opcode == websocket.ABNF.OPCODE_TEXT:
            heard.append(json.loads(frame.data))
        (self.server.folder / "heard").write_text(json.dumps(heard))
        self.close_connection = True

    def serve_websocket(self):
        """Echoes the key: a byte at a time, in a long frame, and then as if compressed."""
        def frame(payload, first=0x81):
            size = [len(payload)] if len(payload) < 126 else b"\x7f" + len(payload).to_bytes(8)
            return bytes([first, *size]) + payload

        key = self.headers["Authorization"].encode()
        self.accept_websocket()
        for byte in frame(key):
            self.wfile.write(bytes([byte]))
        self.rfile.read(6)  # The client's empty message, once it has that one.
        self.wfile.write(frame(key * 10000) + frame(b"end") + frame(b"hidden", 0xc1))
        self.close_connection = True

    def serve_git(self, body):
        """The repositories in the folder `git`, for the user ana, by git's own server."""
        login = base64.b64encode(f"ana:{KEY}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {login}":
            return self.reply(b"", 401, WWW_Authenticate='Basic realm="git"')
        path, _, query = self.path.partition("?")
        head, _, content = subprocess.check_output(["git", "http-backend"], input=body, env={
            "PATH": os.defpath, "GIT_PROJECT_ROOT": self.server.folder, "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "ana", "REQUEST_METHOD": self.command, "PATH_INFO": path,
            "QUERY_STRING": query, "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }).partition(b"\r\n\r\n")
        self.reply(content, **dict(line.split(": ", 1) for line in head.decode().splitlines()))

    def send_until_blocked(self):
        """Writes down how much a reader that has stopped let through, up to 64 MiB."""
        self.connection.settimeout(0.5)
        self.close_connection, sent = True, 0
        try:
            while sent < 64 << 20:
                sent += self.connection.send(bytes(65536))
        except TimeoutError:
            pass
        (self.server.folder / "blocked").write_text(str(sent))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.sendall(b"hello\n")
        while data := self.request.recv(65536):
            self.request.sendall(data)


class Resolver(socketserver.BaseRequestHandler):
    """Gets the names that are not in /etc/hosts. It writes each down, and knows none."""

    def handle(self):
        query, server = self.request
        with open(self.server.folder / "asked", "ab") as log:
            log.write(query)
        server.sendto(query[:2] + b"\x81\x83" + query[4:], self.client_address)


class Listener(socketserver.ThreadingTCPServer):
    address_family, daemon_threads, request_queue_size = socket.AF_INET6, True, 512

    def handle_error(self, *_):
        pass


def make_certificates(folder):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization as form
    from cryptography.hazmat.primitives.asymmetric import ec

    def issue(name, key, extension):
        names = [x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
                 for text in ("Test CA", name)]
        now, day = datetime.datetime.now(), datetime.timedelta(days=2)
        builder = x509.CertificateBuilder(*names, key.public_key(), x509.random_serial_number(),
                                          now - day, now + day).add_extension(extension, True)
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(form.Encoding.PEM)

    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    names = [*map(x509.DNSName, CERTIFIED), x509.IPAddress(ipaddress.ip_address(ADDRESS))]
    (folder / "trust/ca.pem").write_bytes(issue("Test CA", ca_key, x509.BasicConstraints(True, 0)))
    (folder / "server.pem").write_bytes(
        issue("server", key, x509.SubjectAlternativeName(names))
        + key.private_bytes(form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption()))


def furnish(folder):
    """In the new namespaces: the addresses and the names."""
    with socket.socket() as v4, socket.socket(socket.AF_INET6) as v6:
        fcntl.ioctl(v4, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", 1))
        fcntl.ioctl(v4, SIOCSIFADDR, struct.pack("16sHH4s16x", b"lo:1", socket.AF_INET, 0,
                                                 socket.inet_aton(ADDRESS)))
        fcntl.ioctl(v6, SIOCSIFADDR, struct.pack(
            "16sIi", socket.inet_pton(socket.AF_INET6, ADDRESS6), 128, 1))
    for name, text in (("hosts", f"127.0.0.1 localhost\n{ADDRESS} {' '.join(NAMES)}\n"),
                       ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
                       ("resolv.conf", "nameserver 127.0.0.1\n")):
        (folder / name).write_text(text)
        subprocess.run(["mount", "--no-mtab", "--bind", folder / name, f"/etc/{name}"], check=True)


def start_servers(folder):
    furnish(folder)
    make_certificates(folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.pem")
    for port, handler in ((80, Web), (443, Web), (ECHO, Echo)):
        server = Listener(("::", port), handler)
        server.folder = folder
        if port == 443:
            server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
    resolver = socketserver.UDPServer(("127.0.0.1", 53), Resolver)
    resolver.folder = folder
    threading.Thread(target=resolver.serve_forever, daemon=True).start()


def serve(folder):
    start_servers(folder)
    gateway = StandIn(folder / "openclaw").start()
    with socket.create_server((ADDRESS, SILENT)):
        print(json.dumps({"url": gateway.url, "token": gateway.token}), flush=True)
        sys.stdin.read()
    os._exit(0)


class Internet:
    """Like jail.Site, with its daemon inside."""

    def __init__(self, **config):
        self.folder = folder = Path(tempfile.mkdtemp(prefix="gatelatch-")).resolve()
        folder.chmod(0o755)
        for name in ("trust", "www", "keys"):
            (folder / name).mkdir()
        (folder / "seen.jsonl").touch()
        (folder / "asked").touch()
        (folder / "keys/api").write_text(f"\ufeff{KEY}\r\n")
        install_launcher(folder)
        root = os.geteuid() == 0
        self.servers = subprocess.Popen(
            ["unshare", "--net", "--mount", *([] if root else ["--map-root-user"]), sys.executable,
             "-m", "support.internet", folder],
            cwd=Path(__file__).parents[1], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.gateway = SimpleNamespace(**json.loads(self.servers.stdout.readline()), locator={})
        self.enter = ["nsenter", f"--target={self.servers.pid}", "--net", "--mount",
                      *([] if root else ["--user", "--preserve-credentials"])]
        self.daemon = Daemon(folder / "daemon", self.gateway).init()
        self.daemon.edit_config({
            "sockets": {"folder": str(folder / "sockets")}, "history": {"enabled": False},
            # In the namespace, whoever runs the tests is root.
            "users": {"admins": [0], "approvers": [0], "auditors": [0],
                      "agents": [0, ORDINARY_UID]},
            "egress": {"trust": str(folder / "trust/ca.pem")},
            "credentials": {"api": {"url": "https://api.test", "file": str(folder / "keys/api"),
                                    "variable": "API_KEY"}}})
        self.daemon.edit_config(config)
        self.daemon.edit_policy({"tools": {"wait": "0"}})
        self.start()

    def restart(self, variables=(), **config):
        self.daemon.stop()
        self.daemon.edit_config(config)
        self.start(["env", *variables])

    @contextlib.contextmanager
    def running(self, *command, port, **options):
        """Another server in this internet, once it listens."""
        with subprocess.Popen([*self.enter, *map(str, command)], **options) as server:
            try:
                table = Path(f"/proc/{self.servers.pid}/net/tcp")
                wait_for(lambda: f":{port:04X} 00000000:0000 0A" in table.read_text(), command[0])
                yield
            finally:
                server.terminate()

    def start(self, wrapper=()):
        self.daemon.start(wrapper=[*self.enter, *wrapper])

    def seen(self):
        """The requests that the web servers have had."""
        return [json.loads(line) for line in (self.folder / "seen.jsonl").read_text().splitlines()]

    def was_asked(self, label):
        """Whether a name with this label has reached the resolver."""
        return label.encode() in (self.folder / "asked").read_bytes()

    def finish(self):
        try:
            self.daemon.finish()
            assert KEY not in self.daemon.log
        finally:
            self.servers.communicate()
            shutil.rmtree(self.folder)


class Surfer(Jailer):
    """A user who runs jails with rules. The servers' CA is at /trust/ca.pem in them."""

    def __init__(self, internet, user):
        super().__init__(internet, user)
        self.internet = internet
        (internet.folder / "seen.jsonl").write_text("")

    def policy(self, *rules):
        trust = {"source": str(self.internet.folder / "trust")}
        return {"network": {"allow": list(rules)}, "filesystem": {"mounts": {"/trust": trust}}}

    def under(self, rules, script, **options):
        return self.sh(script, policy=self.policy(*rules), **options)

    def python(self, rules, code, **options):
        return self.run("python3", "-c", code, policy=self.policy(*rules), **options)

    def egress(self, **members):
        return self.daemon.wait_record(kind="egress", session=self.label, **members)


@pytest.fixture(scope="module")
def internet():
    made = Internet()
    yield made
    made.finish()


@pytest.fixture
def net(internet):
    surfer = Surfer(internet, "ordinary")
    yield surfer
    surfer.finish()


@pytest.fixture
def admin(internet):
    """The daemon's own user."""
    surfer = Surfer(internet, "root" if os.geteuid() == 0 else "ordinary")
    yield surfer
    surfer.finish()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
