"""Every page of the Control UI, on the bare gateway and through gatelatch."""

import re
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from support import ROOT, Model, wait_for
from support.browser import Browser
from support.control_ui import COMPOSER, EDITOR, go, link, pages, settle
from support.hardened import hardened_site

pytestmark = pytest.mark.long

BASE = "/claw"
# What the default policy denies on purpose, and a page that must say why.
EXPLAINED = {"openclaw.chat": "/custodian?intent=new-agent",
             "secrets.store.list": "/settings/secrets"}
BLAME = re.compile(r"[^.\n]*(?:(?:update|upgrade) the gateway|newer gateway|gateway does not"
                   r"|admin required|panel unavailable)[^.\n]*", re.I)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    gateway, daemon = hardened_site(tmp_path_factory.mktemp("pages"), {
        "gateway": {"controlUi": {"basePath": BASE}},
        "plugins": {"entries": {"workboard": {"enabled": True}}}})
    gateway.env["NODE_OPTIONS"] += f' --require "{ROOT}/tests/e2e/support/offline.cjs"'
    model = Model(gateway.model_port)
    try:
        daemon.start()
        gateway.start()
        daemon.wait_ready()
        yield daemon
    finally:
        gateway.stop()
        model.stop()
        daemon.finish()


def failures(browser):
    """All that has gone wrong so far, in words that are the same at any address."""
    methods = {frame["id"]: frame["method"] for frame in browser.frames("Sent")}
    answers = [seen["response"] for seen in browser.network("responseReceived")]
    return ({methods[frame["id"]] for frame in browser.frames() if frame.get("ok") is False}
            | {f"{answer['status']} {urlsplit(answer['url']).path}" for answer in answers
               if answer["status"] >= 400}
            | {re.sub(r"127\.0\.0\.1:\d+", "HOST", error) for error in browser.errors
               if "Failed to load resource" not in error})


def tour(folder, url):
    complaints = set()
    with Browser(folder) as browser:
        browser.open(url).find(COMPOSER)
        for path in pages():
            go(browser, BASE + path)
            settle(browser)
            complaints |= {(path, text) for text in (
                f"it leads to {browser.run('return location.pathname')}",
                *BLAME.findall(browser.text),
                *(alert.text for alert in browser.all("[role=alert], .callout.danger")))}
        return SimpleNamespace(complaints=complaints, failures=failures(browser))


def test_no_page_has_an_error_that_only_gatelatch_causes(daemon, tmp_path):
    gateway = daemon.gateway
    bare = tour(tmp_path / "bare", f"{gateway.http_url}{BASE}/#token={gateway.token}")
    ours = tour(tmp_path / "ours", link(daemon, "--ttl", "2h"))

    assert ours.failures - bare.failures <= set(EXPLAINED)
    only_ours = ours.complaints - bare.complaints
    for method, page in EXPLAINED.items():
        reasons = {(path, text) for path, text in only_ours if f"{method} is refused" in text}
        assert page in dict(reasons)
        only_ours -= reasons
    assert only_ours == set()
    assert not daemon.approvals(state="pending")


def test_a_save_shows_its_outcome_after_its_token_has_expired(daemon, tmp_path):
    (daemon.gateway.workspace / "SOUL.md").write_text("Be kind.\n")
    minted = daemon.cli("ui", "--json").json
    with Browser(tmp_path / "browser") as browser:
        browser.open(minted["link"]).find(COMPOSER)
        go(browser, f"{BASE}/settings/agents/main/files")
        browser.click("[role=tab]", "SOUL")
        wait_for(lambda: browser.find(EDITOR).get_property("value"), "SOUL.md")
        browser.type(EDITOR, "Be brief.")
        browser.click("button", "Save")
        request = daemon.wait_approval(subject="ui")
        daemon.rpc("token.expire", {"token": minted["token"]})
        daemon.cli("approvals", "deny", request["id"], "--reason", "too curt")
        browser.wait_text("too curt")
        browser.driver.refresh()
        advice = browser.find(".login-gate__failure-steps")
        assert "auth-token" not in browser.text and "gatelatch ui" in browser.run(
            "return getComputedStyle(arguments[0], '::before').content", advice)
