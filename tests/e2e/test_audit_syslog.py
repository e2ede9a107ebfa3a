"""Sending the log to a real rsyslog."""

import json
import signal
import socket

import pytest

from support import free_port, need, ocsf, run, wait_for
from support.held import soul
from support.system import Server

CONFIG = """
global(workDirectory="{folder}"
       defaultNetstreamDriverCAFile="{folder}/{ca}.pem"
       defaultNetstreamDriverCertFile="{folder}/collector.pem"
       defaultNetstreamDriverKeyFile="{folder}/collector.key")
module(load="imtcp" {tls})
template(name="t" type="string"
         string="%protocol-version% %pri% %hostname% %app-name% %msgid% %msg%\\n")
input(type="imtcp" address="127.0.0.1" port="{port}" ruleset="r")
ruleset(name="r") {{ action(type="omfile" file="{folder}/received" template="t") }}
action(type="omfile" file="{folder}/own")
"""
TLS = 'streamDriver.name="ossl" streamDriver.mode="1" streamDriver.authMode="x509/certvalid"'


class Rsyslog:
    def __init__(self, folder):
        self.folder, self.port, self.server = folder, free_port(), None
        for name in ("collector", "client"):
            run(need("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
                "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-addext",
                "subjectAltName=IP:127.0.0.1", "-keyout", folder / f"{name}.key", "-out",
                folder / f"{name}.pem")

    def start(self, tls=False, ca="client"):
        path = self.folder / "rsyslog.conf"
        path.write_text(CONFIG.format(folder=self.folder, port=self.port, ca=ca,
                                      tls=TLS if tls else ""))
        self.server = Server([need("rsyslogd"), "-n", "-iNONE", "-f", path], self.folder / "log")
        self.server.wait_until(self._listens, "it listened")

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, how=signal.SIGTERM):
        if self.server:
            self.server.stop(how)

    def settings(self, tls=False, **changes):
        files = {"ca": "collector.pem", "certificate": "client.pem", "key": "client.key"}
        files = {name: str(self.folder / file) for name, file in files.items()} if tls else {}
        url = f"{'tls' if tls else 'tcp'}://127.0.0.1:{self.port}"
        return {"audit": {"syslog": {"url": url, **files, **changes}}}

    def messages(self):
        path = self.folder / "received"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [line.split(" ", 5) for line in lines]

    def records(self, unwrap=lambda text: text):
        """As docs/reference/notifications.md says to read them: long ones are joined."""
        records, parts = [], []
        for text in (unwrap(message[5]) for message in self.messages()):
            message = json.loads(text)
            if message["kind"] == "part":
                parts[message["part"] - 1:] = [message["text"]]
                records += ["".join(parts)] * (message["part"] == message["parts"])
            elif "seq" in message and "parts" not in message:
                records.append(text)
        return records


@pytest.fixture
def rsyslog(tmp_path):
    collector = Rsyslog(tmp_path)
    yield collector
    collector.stop(signal.SIGKILL)


def exported(daemon):
    return daemon.cli("audit", "export").stdout.split("\n")[:-1]


@pytest.mark.parametrize("tls", [False, True], ids=["tcp", "tls"])
def test_the_collector_gets_each_record_once_and_a_checkpoint(stopped, rsyslog, tls, tmp_path):
    rsyslog.start(tls)
    stopped.edit_config(rsyslog.settings(tls))
    stopped.start(wait="readyz").connect("viewer").refused("sessions.reset", {"key": "é\n" * 5000})
    stopped.restart().stop()
    lines = exported(stopped)
    wait_for(lambda: len(rsyslog.records()) >= len(lines), "all records")
    assert rsyslog.records() == lines and "cannot ship" not in stopped.log

    rsyslog.stop()
    gateway = json.loads(lines[0])["gateway"]
    assert ["1", "108", gateway, "gatelatch", "call"] in [m[:5] for m in rsyslog.messages()]
    last = json.loads(rsyslog.messages()[-1][5])
    assert last["size"] == len(lines)
    (tmp_path / "saved").write_text(last["checkpoint"])
    stopped.cli("audit", "verify", "--checkpoint", tmp_path / "saved")


def test_records_of_any_size_arrive_whole(stopped, rsyslog):
    rsyslog.start()
    stopped.edit_config(rsyslog.settings())
    client = stopped.start(wait="readyz").connect("operator")
    for size in range(3700, 3900, 10):
        client.call(*soul("a " * size, "MEMORY.md"))
    client.send(*soul('"é\\\U0001f600 ' * 25_000))
    stopped.wait_approval()
    stopped.stop()
    lines = exported(stopped)
    wait_for(lambda: len(rsyslog.records()) >= len(lines), "all records")
    assert rsyslog.records() == lines and max(map(len, lines)) > 200_000
    outline = next(json.loads(m[5]) for m in rsyslog.messages() if '"parts"' in m[5])
    assert (outline["kind"], outline["resource"]) == ("call", "main/MEMORY.md")


def test_ocsf_is_shipped_within_the_collector_s_limit(stopped, rsyslog):
    rsyslog.start()
    stopped.edit_config(rsyslog.settings(format="ocsf", maxMessage="2k"))
    stopped.start(wait="readyz").connect("viewer").refused("sessions.reset", {"key": "k " * 9000})
    stopped.stop()
    lines = exported(stopped)

    def records():
        return rsyslog.records(lambda text: text.partition(',"unmapped":')[2][:-1])

    wait_for(lambda: len(records()) >= len(lines), "all records")
    assert records() == lines and max(len(" ".join(m)) for m in rsyslog.messages()) < 2048
    events = [json.loads(message[5]) for message in rsyslog.messages()]
    assert "Denied" in [event.get("action") for event in events if "parts" in event["unmapped"]]
    for event in events:
        ocsf.check(event)


def test_a_new_collector_gets_the_archives_and_is_told_of_absent_ones(stopped, rsyslog):
    for _ in range(3):
        stopped.start().stop()
        stopped.cli("audit", "archive", "--before", "now", "--yes")
    away = sorted((stopped.home / "archive").iterdir())[1]
    away.unlink()
    rsyslog.start()
    stopped.edit_config(rsyslog.settings())
    stopped.start().stop()
    lines = exported(stopped)
    wait_for(lambda: len(rsyslog.records()) >= len(lines), "all records")
    assert rsyslog.records() == lines
    told = [json.loads(m[5])["file"] for m in rsyslog.messages() if m[4] == "missing"]
    assert told == [away.name]


def test_what_a_dying_collector_had_not_read_is_sent_again(stopped, rsyslog):
    rsyslog.start()
    rsyslog.server.process.send_signal(signal.SIGSTOP)
    stopped.edit_config(rsyslog.settings())
    # Its kernel takes the bytes, but it never reads them.
    stopped.start().mint("viewer")
    stopped.restart()
    rsyslog.stop(signal.SIGKILL)
    stopped.mint("viewer", subject="during-the-outage")
    rsyslog.start()
    stopped.wait_record(kind="syslog", event="recovered")
    stopped.stop()
    lines = exported(stopped)
    wait_for(lambda: len(set(rsyslog.records())) >= len(lines), "all records")
    assert list(dict.fromkeys(rsyslog.records())) == lines


@pytest.mark.parametrize("fault", ["untrusted", "misnamed", "refuses us"])
def test_a_failed_handshake_sends_nothing_and_loses_nothing(stopped, rsyslog, fault):
    rsyslog.start(tls=True, ca="collector" if fault == "refuses us" else "client")
    changes = {"untrusted": {"ca": str(rsyslog.folder / "client.pem")},
               "misnamed": {"url": f"tls://localhost:{rsyslog.port}"}}.get(fault, {})
    stopped.edit_config(rsyslog.settings(tls=True, **changes))
    stopped.start().stop()
    assert "cannot ship" in stopped.log and not rsyslog.messages()
    assert fault == "refuses us" or "certificate is refused" in stopped.log

    rsyslog.stop()
    rsyslog.start(tls=True)
    stopped.edit_config(rsyslog.settings(tls=True))
    stopped.start()
    assert json.loads(wait_for(rsyslog.records, "a record")[0])["seq"] == 0


@pytest.mark.parametrize("settings, cure", [
    ({"url": "udp://127.0.0.1:514"}, "tls://logs.example.com:6514"),
    ({"url": "tcp://127.0.0.1"}, "tcp://127.0.0.1:514"),
    ({"url": "tcp://127.0.0.1:1", "ca": "ca.pem"}, "starts with tls://"),
    ({"url": "tcp://127.0.0.1:1", "maxMessage": "1k"}, "at least 2k"),
    ({"url": "tcp://127.0.0.1:1", "format": "oscf"}, "ocsf"),
])
def test_wrong_settings_are_refused_with_their_line(stopped, settings, cure):
    stopped.edit_config({"audit": {"syslog": settings}})
    message = stopped.cli("serve", status=2).stderr
    assert "gatelatch.yaml:" in message and cure in message


def test_a_missing_ca_is_refused_with_its_key(stopped):
    stopped.edit_config({"audit": {"syslog": {"url": "tls://127.0.0.1:1", "ca": "missing.pem"}}})
    message = stopped.cli("serve", status=2).stderr
    assert "audit.syslog.ca" in message and "No such file" in message
