"""Finding one's way in OpenClaw's Control UI."""

import re

from . import openclaw
from .system import wait_for

COMPOSER = "textarea[aria-label='Chat composer']"
EDITOR = "textarea.agent-file-textarea"
DEEPER = ["/chat/main", "/dashboard/main", "/activity/someone", "/focus/dashboard/main",
          "/settings/memory/memories", "/workboard/default", "/custodian?intent=new-agent",
          *(f"/settings/agents/main/{panel}"
            for panel in ("files", "tools", "skills", "channels", "cron", "memory")),
          "/settings/plugins/workboard"]


def ui(daemon, role="operator", **options):
    """A client that says it is the Control UI."""
    client = {"id": "openclaw-control-ui", "mode": "webchat", "version": "1", "platform": "web"}
    return daemon.connect(role, connect={"client": client}, **options)


def link(daemon, *flags):
    return daemon.cli("ui", "--no-qr", *flags).stdout.strip()


def go(browser, path):
    """Moves within the app, as its own links do."""
    browser.run("history.pushState(null, '', arguments[0]);"
                "dispatchEvent(new PopStateEvent('popstate'))", path)


def hellos(browser):
    payloads = [frame.get("payload") or {} for frame in browser.frames()]
    return [payload for payload in payloads if payload.get("type") == "hello-ok"]


def pages():
    """The path of each page, from the router's own table, and some with a part that varies."""
    assets = openclaw.MODULES / "openclaw/dist/control-ui/assets"
    code = "".join(path.read_text() for path in assets.glob("control-ui-core-*.js"))
    return re.findall(r"[\w\"]:\{path:`(/[\w/-]+)`", code) + DEEPER


def settle(browser):
    """Waits until every request has its answer, and the page has idled without making another."""
    def traffic():
        browser.run("return new Promise(done => setTimeout(() => requestIdleCallback(done,"
                    " {timeout: 500}), 150))")
        asked = {frame["id"] for frame in browser.frames("Sent")}
        asked |= {seen["requestId"] for seen in browser.network("requestWillBeSent")
                  if seen["type"] in ("Script", "Fetch") and seen.get("loaderId")}
        answered = {frame.get("id") for frame in browser.frames()}
        answered |= {seen["requestId"] for event in ("responseReceived", "loadingFailed")
                     for seen in browser.network(event)}
        return asked, asked - answered

    def quiet():
        asked, waiting = traffic()
        return not waiting and traffic()[0] == asked

    wait_for(quiet, "the page to settle")
