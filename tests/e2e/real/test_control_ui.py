"""The stock Control UI in Chromium, and the stock TUI, through gatelatch."""

import contextlib
import os
import pty
import select
import signal
import subprocess
import termios
import uuid

import pytest
from selenium.webdriver.common.keys import Keys

from support import openclaw as install
from support import free_port, http, need, run, say, wait_for
from support.agent import listed
from support.browser import Browser
from support.control_ui import COMPOSER, EDITOR, go, hellos, link, pages
from support.system import PATIENCE, Server, listens


@pytest.fixture
def soul(gateway):
    path = gateway.workspace / "SOUL.md"
    before = path.read_bytes() if path.exists() else None
    path.write_text("Be kind.\n")
    yield path
    path.write_bytes(before) if before is not None else path.unlink()


def open_soul(browser):
    go(browser, "/settings/agents/main/files")
    browser.click("[role=tab]", "SOUL")
    wait_for(lambda: browser.find(EDITOR).get_property("value") == "Be kind.\n", "SOUL.md")


def test_a_viewer_browses_and_cannot_save(daemon, gateway, soul, tmp_path):
    name = f"job-{uuid.uuid4().hex[:8]}"
    job = gateway.call("cron.add", {
        "name": name, "enabled": False, "schedule": {"kind": "every", "everyMs": 86400000},
        "sessionTarget": "main", "payload": {"kind": "systemEvent", "text": "hello"}})
    try:
        with Browser(tmp_path / "browser") as browser:
            browser.open(link(daemon, "--role", "viewer")).find(COMPOSER)
            go(browser, "/automations")
            browser.wait_text(name)
            open_soul(browser)
            assert not browser.find("button", "Save").is_enabled()
            assert len(hellos(browser)) == 1
            assert gateway.token not in str(browser.frames())
            browser.driver.refresh()
            wait_for(lambda: len(hellos(browser)) == 2, "the page to sign in again")
    finally:
        gateway.call("cron.remove", {"id": job["id"]})
    assert daemon.records(decision="deny") == []


def test_an_operator_chats_and_sees_a_save_wait_for_approval(daemon, gateway, soul, tmp_path):
    turn = gateway.model.script(say("The heron has landed."))
    with Browser(tmp_path / "browser") as browser:
        browser.open(link(daemon))
        browser.type(COMPOSER, turn.message + Keys.ENTER)
        browser.wait_text("The heron has landed.", 3 * PATIENCE)

        open_soul(browser)
        browser.type(EDITOR, "Be brief.")
        soul.write_text("By hand.\n")
        browser.click("button", "Save")
        browser.find("button", "Reload")
        browser.click("button", "Overwrite")
        request = daemon.wait_approval(subject="ui", method="agents.files.set")
        browser.find("button", "Saving")
        assert soul.read_text() == "By hand.\n"

        daemon.cli("approvals", "approve", request["id"], "--yes")
        wait_for(lambda: not browser.all("button", "Saving"), "the save to end")
        assert not browser.find("button", "Save").is_enabled()
        assert soul.read_text() == browser.find(EDITOR).get_property("value")
        assert "Be brief." in soul.read_text()
        assert len(hellos(browser)) == 1
        assert gateway.token not in str(browser.frames())
    assert [record["reason"] for record in daemon.records(decision="deny")] == ["approval_stale"]


def test_every_page_has_its_route(daemon, gateway):
    bare, paths = http(gateway.http_url).text, pages()
    assert len(paths) > 60
    assert [path for path in paths if not daemon.http(path).text.startswith(bare)] == []


def test_a_new_sessions_first_message_is_its_owners(agent):
    turn = agent.model.script(listed("automations", action="list"))
    client = agent.daemon.connect("operator")
    made = client.call("sessions.create", {"agentId": "main", "message": turn.message})
    client.event("chat", 3 * PATIENCE, runId=made["runId"], sessionKey=made["key"], state="final")
    assert made["runStarted"] and "jobs" in turn.results[0], turn.results
    assert agent.daemon.records(kind="tool", run=made["runId"])[-1]["token"] == client.token.id


@contextlib.contextmanager
def tls_front(folder, port, backend):
    """Ends TLS on port, and passes the bytes on, Host header and all."""
    pem = folder / "front.pem"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=claw.test", "-keyout", pem, "-out", pem)
    argv = [need("socat"), f"OPENSSL-LISTEN:{port},bind=127.0.0.1,fork,verify=0,cert={pem}",
            f"TCP:127.0.0.1:{backend}"]
    front = Server(argv, folder / "front.log")
    try:
        front.wait_until(lambda: listens(port), "the TLS front listened")
        yield
    finally:
        front.stop(signal.SIGTERM)


def test_an_enrolled_browser_stays_signed_in_behind_tls_until_revoked(stopped, tmp_path):
    def sign_ins():
        return [hello["auth"]["deviceToken"] for hello in hellos(browser)]

    port = free_port()
    origin = f"https://claw.test:{port}"
    stopped.edit_config({"listen": {"origins": [origin], "hosts": [f"claw.test:{port}"]}})
    daemon = stopped.start(wait="readyz")
    with tls_front(tmp_path, port, daemon.port):
        with Browser(tmp_path / "browser") as browser:
            browser.open(link(daemon, "--device", "phone")).find(COMPOSER)
            first, = wait_for(sign_ins, "the enrolment")
            daemon.rpc("token.expire", {"token": first})
            wait_for(lambda: sign_ins()[-1] != first, "a fresh token")
        with Browser(tmp_path / "browser") as browser:
            browser.open(origin).find(COMPOSER)
            wait_for(sign_ins, "the browser to sign in by itself")
            daemon.cli("token", "revoke", "--device", "phone")
            browser.wait_text("Gateway secret")
            assert "openclaw gateway auth-token" not in browser.text
    assert {record["device"] for record in daemon.records(kind="connect")} == {"phone"}


@contextlib.contextmanager
def terminal(argv, env):
    """Runs a program on a terminal, and yields two functions: to type, and to wait for text."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 160))
    seen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            seen.extend(os.read(ours, 65536))
        assert process.poll() is None, seen.decode(errors="replace")
        return text.encode() in seen

    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        try:
            yield (lambda keys: os.write(ours, keys.encode()),
                   lambda text: wait_for(lambda: shows(text), f"{text!r} on the terminal"))
        except AssertionError:
            print(seen.decode(errors="replace")[-4000:])
            raise
        finally:
            process.terminate()
            os.close(ours)
            os.close(theirs)


def test_the_tui_chats_and_resets_under_exec(daemon, gateway):
    turn = gateway.model.script(say("The heron has landed."))
    env = install.environment(daemon.folder, GATELATCH_HOME=daemon.home, TERM="xterm")
    session = f"tui-{uuid.uuid4().hex[:8]}"
    argv = [daemon.program, "exec", "--role", "operator", "--", install.PROGRAM, "tui",
            "--session", session]
    with terminal(argv, env) as (press, expect):
        expect(f"session agent:main:{session}")
        for line, answer in [("/reset", f"{session} reset"), (turn.message, "heron has landed")]:
            press(line)
            expect(line)
            press("\r")
            expect(answer)
    assert daemon.records(kind="outcome", method="sessions.reset", outcome="applied")
    assert daemon.records(decision="deny") == []
