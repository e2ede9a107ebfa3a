"""The console in Chromium. One browser serves all tests; each daemon is an origin of its own."""

import contextlib
import json
import os
from datetime import datetime, timezone
from urllib.parse import parse_qsl

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from support import BIN, Refused, run, wait_for
from support.browser import Browser
from support.console import link, visit
from support.device import Device, enrolment
from support.held import Held, job, patch, soul
from support.history import put
from support.standin.plugin import Plugin

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
PAGES = ("approvals", "tokens", "jails", "policy", "audit", "history", "doctor", "keys")
# As the Control UI, a client waits for its answer however slow the browser is.
PATIENT = {"client": {"id": "openclaw-control-ui"}}


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.resize(1280, 900)
    earlier = len(chromium.errors)
    yield chromium
    chromium.driver.get("about:blank")
    if chromium.driver.virtual_authenticator_id:
        chromium.driver.remove_virtual_authenticator()
    # A refusal is an answer; an exception or a breach of the CSP is a fault.
    assert [error for error in chromium.errors[earlier:] if "/api/" not in error] == []


def enter(browser, daemon, page=None):
    browser.open(link(daemon)).find("main h1")
    if page:
        go(browser, page)
    return browser


def go(browser, page):
    browser.run("""
        const shown = new Promise(resolve => addEventListener("hashchange", resolve));
        location.hash = arguments[0];
        return shown.then(() => true);""", f"#/{page}")
    browser.find("main:not([inert])")


def press(browser, *keys):
    ActionChains(browser.driver).send_keys(*keys).perform()


def tab_to(browser, selector):
    for _ in range(40):
        if browser.run("return document.activeElement.matches(arguments[0])", selector):
            return
        press(browser, Keys.TAB)
    raise AssertionError(f"Tab does not reach {selector}")


def add_passkey(browser, name_ending=""):
    browser.click("button", "Add a passkey")
    browser.type("dialog input", Keys.END + name_ending + Keys.ENTER)


def wait_no_dialog(browser):
    wait_for(lambda: browser.run("return !document.querySelector('dialog')"), "the dialog to go")


@contextlib.contextmanager
def fetch_replaced(browser, function):
    """While it lasts, the page's requests go to a function of the real fetch and its arguments."""
    browser.run(f"""window.realFetch = fetch;
        window.fetch = (...given) => ({function})(realFetch.bind(window), given);""")
    yield
    browser.run("window.fetch = realFetch")


def set_time(browser, selector, time):
    browser.run("""const [input, time] = [arguments[0], new Date(arguments[1])];
        input.value = new Date(time - time.getTimezoneOffset() * 60e3).toISOString().slice(0, 19);
        """, browser.find(selector), time)


def saved_report(browser, folder):
    browser.driver.execute_cdp_cmd("Browser.setDownloadBehavior",
                                   {"behavior": "allow", "downloadPath": str(folder)})
    browser.click("button", "Save as HTML")
    saved = folder / "gatelatch-report.html"
    return wait_for(lambda: saved.exists() and "</html>" in saved.read_text() and saved.read_text(),
                    "the report")


def with_history(stopped):
    stopped.edit_config({"history": {"enabled": True}})
    stopped.start(wait="readyz").cli("history")
    return stopped


def words(text):
    return " ".join(text.split())


def test_a_request_appears_live_as_text_and_a_click_decides_only_that_one(daemon, gateway, browser):
    enter(browser, daemon).wait_text("Nothing waits")
    assert "sign-in" not in browser.driver.current_url and browser.driver.get_cookies() == []
    client = daemon.connect("operator", subject="deploy", connect=PATIENT)
    text = f"{MARKUP}\nsafe\u202eevil é 漢 👩\u200d💻\nSee https://example.net/\n"
    first = Held(daemon, client, *soul(text))
    browser.wait_text("safe<U+202E>evil é 漢 👩\u200d💻")
    second = Held(daemon, client, *patch({"ui": {"seamColor": MARKUP}}))
    browser.find(".queue a", "seamColor")
    assert MARKUP in browser.find("article").text and not browser.all("main img, main b")
    assert browser.driver.title.startswith("(2) ")

    browser.click("#approve")
    browser.find("article .note", "Applied")
    assert (gateway.workspace / "SOUL.md").read_text() == text
    assert first.answer()["ok"] and not browser.all("#approve") and second.state == "pending"

    # What a quick second click would meet, as the next request takes the place of this one.
    assert browser.run("""
        const seen = new Promise(resolve => new MutationObserver(() => {
            const button = document.querySelector("#approve");
            if (button) resolve(button.matches(":disabled"));
        }).observe(document.body, {childList: true, subtree: true}));
        document.querySelector('[data-key="next"]').click();
        return seen;""")
    second.deny()
    browser.find("article .note", "Denied by")
    browser.driver.refresh()
    browser.find(".queue li", "applied")


def test_the_page_shows_what_the_terminal_shows(daemon, browser):
    client = daemon.connect("operator", subject="deploy")
    client.call("agents.files.get", {"agentId": "main", "name": "SOUL.md"})
    calls = (soul("One.\n\tTwo.\n"), job(), patch({"tools": {"profile": "full"}}))
    requests = [Held(daemon, client, *call) for call in calls]
    enter(browser, daemon).find("article", requests[0].id)
    for held in reversed(requests):
        go(browser, f"approvals/{held.id}")
        shown, request = words(browser.find("article", held.id).text), held.get()
        preview, terminal = request["preview"], words(held.show())
        expected = [request[key] for key in ("subject", "token", "peer", "scope", "digest")]
        expected += [preview["summary"], *(each["text"] for each in preview["warnings"]),
                     *(each["method"] for each in preview["recent"])]
        for section in preview["sections"]:
            expected += [section["title"]]
            expected += [line[1:] for line in section.get("diff", "").split("\n")]
            for row in section.get("fields", []) + section.get("changes", []):
                expected += [line for value in row.values() for line in value.split("\n")]
        assert [each for each in map(words, expected) if each not in shown] == []
        assert [each for each in map(words, expected) if each not in terminal] == []


def test_a_tool_is_allowed_always_and_that_is_revoked(daemon, browser):
    daemon.edit_policy({"tools": {"wait": "0"}})
    daemon.cli("policy", "reload")
    daemon.rpc("agent.tool", {"tool": "notes", "agent": "main", "params": {}}, name="agent.sock")
    enter(browser, daemon).find("#always:enabled").click()
    browser.find("dialog[open]", "every call of tool.notes for agent main")
    browser.find("dialog .primary").click()
    [grant] = wait_for(lambda: daemon.rpc("grants.list")["result"]["grants"], "the grant")
    browser.find(".card small", "until it is revoked")
    browser.find(f'[data-key="{grant["id"]}"]').click()
    browser.find("dialog[open] .primary").click()
    wait_for(lambda: not daemon.rpc("grants.list")["result"]["grants"], "the grant to end")


def test_the_keyboard_alone_denies_grants_and_reads_a_rule(daemon, browser):
    client = daemon.connect("operator", connect=PATIENT)
    first, second = Held(daemon, client, *soul("One.")), Held(daemon, client, *job())
    enter(browser, daemon).find("#deny:enabled")
    tab_to(browser, "#deny")
    press(browser, Keys.ENTER)
    browser.find("dialog", first.id)
    press(browser, "not today", Keys.ENTER)
    browser.find("article .note", "not today")
    assert first.refusal() == "approval_denied"
    wait_no_dialog(browser)

    tab_to(browser, '[data-key="next"]')
    press(browser, Keys.ENTER)
    browser.find("#grant:enabled")
    tab_to(browser, "#grant")
    press(browser, Keys.ENTER)
    browser.find("dialog[open]")
    press(browser, Keys.ESCAPE)
    wait_no_dialog(browser)
    tab_to(browser, "#grant:enabled")
    press(browser, Keys.ENTER)
    browser.find("dialog[open]")
    assert second.state == "pending"
    browser.find("dialog", second.get()["grantCovers"])
    tab_to(browser, "dialog .primary")
    press(browser, Keys.ENTER)
    second.wait("applied")
    assert second.get()["votes"][0]["grantMs"] == 30 * 60 * 1000
    wait_no_dialog(browser)

    go(browser, "policy")
    tab_to(browser, ".matrix button")
    press(browser, Keys.ARROW_DOWN, Keys.ARROW_RIGHT, Keys.ENTER)
    listed = daemon.rpc("policy.map")["result"]
    effect = [each for each in listed["effects"] if not each["read"]][1]
    rule = browser.find(".rule", f"{listed['roles'][1]['name']} → {effect['name']}").text
    assert effect["rule"] in rule and f"{effect['name']}: {effect['decision']}" in rule


def test_a_passkey_is_added_signs_in_and_signs_an_approval(stopped, browser):
    stopped.edit_policy({"approvals": {"requireSignature": True}})
    daemon = stopped.start(wait="readyz")
    held = Held(daemon, daemon.connect("operator"), *soul("New."))
    browser.add_authenticator()
    used = link(daemon)
    browser.open(used).click("#approve")
    browser.wait_text("no passkey is enrolled")

    go(browser, "keys")
    add_passkey(browser)
    browser.find("td", "passkey")
    browser.click("#sign-out")
    browser.find(".entrance")
    browser.driver.get(used)
    browser.wait_text("has been used")

    browser.driver.get(f"http://localhost:{daemon.console_port}/#/approvals/{held.id}")
    browser.click("button", "Sign in with a passkey")
    browser.click("#grant")
    browser.click("dialog button", "Approve and grant")
    browser.find("article .note", "Applied")
    (key,) = daemon.cli("approvers", "list", "--json").lines
    vote = daemon.wait_record(kind="approval", event="approved")
    assert (vote["type"], vote["fingerprint"]) == ("passkey", key["fingerprint"])
    assert vote["statement"] == f"{held.get()['digest']} grant 1800s\n"

    browser.click(".queue button", "Revoke")
    browser.click("dialog button", "Revoke")
    wait_for(lambda: not daemon.rpc("grants.list")["result"]["grants"], "the grant to go")

    # Now that there is a key, it must sign for another.
    go(browser, "keys")
    add_passkey(browser, "-phone")
    browser.find("td", "-phone")
    (signed,) = daemon.wait_record(kind="approver", event="added")["signatures"]
    assert signed["fingerprint"] == key["fingerprint"]
    browser.click("tr:first-child button", "Remove")
    browser.click("dialog button", "Remove")
    browser.wait_text("The session has ended")


def test_an_approver_sees_their_pages_and_hands_a_passkey_to_an_admin(stopped, browser, tmp_path):
    stopped.edit_config({"users": {"admins": [], "auditors": []}})
    browser.add_authenticator()
    enter(browser, stopped.start(), "keys")
    assert [each.text for each in browser.all("nav a")] == ["Approvals", "Tokens", "Policy", "Keys"]
    add_passkey(browser)
    commands = browser.find("pre", "approvers add").text

    stopped.edit_config({"users": {"admins": [os.geteuid()]}})
    stopped.restart()
    run("sh", "-ec", commands, cwd=tmp_path, env={**stopped.env, "PATH": f"{BIN}:/bin"})
    browser.click("button", "Sign in with a passkey")
    browser.find("td", "this session")

    browser.driver.refresh()
    browser.click("button", "Add a passkey")
    browser.wait_text("sign in again")


def test_revoking_an_expired_token_cancels_the_request_that_outlived_it(daemon, browser):
    client = daemon.connect("operator")
    held, token = Held(daemon, client, *soul("Late.\n")), client.token.id
    assert daemon.rpc("token.expire", {"token": client.token})["ok"]
    enter(browser, daemon, "tokens").click("label", "Include ended")
    browser.find("td", "expired")
    assert held.state == "pending"
    browser.click(f'[aria-label="Revoke {token}"]')
    browser.click("dialog button", "Revoke")
    held.wait("cancelled")
    browser.find("td", "revoked")
    assert not browser.all(f'[aria-label="Revoke {token}"]')


def test_revoking_the_latest_token_of_a_device_keeps_its_browser_out(daemon, browser):
    phone = Device(daemon)
    client = phone.connect(enrolment(daemon))
    derived = daemon.rpc("token.derive", {"token": phone.token})["result"]
    daemon.cli("token", "mint", "--subject", "webui", "--role", "api", "--api-key", "--life", "2d")
    enter(browser, daemon, "tokens").find("tr", "ends soon")
    browser.type("[type=search]", "Phone")
    wait_for(lambda: len(browser.all("tbody tr")) == 3, "the device's rows alone")
    browser.click(f'[aria-label="Revoke {derived["id"]}"]')
    browser.click("dialog button", "Revoke")
    browser.wait_text(f"made from {derived['parent']}, which still works")
    wait_for(lambda: len(browser.all("tbody tr")) == 2, "its row to go")

    browser.click(f'[aria-label="Revoke {derived["parent"]}"]')
    browser.find("dialog", "The device phone")
    browser.click("dialog button", "Revoke")
    browser.wait_text("No token matches")
    client.wait_closed()
    with pytest.raises(Refused, match="revoked"):
        phone.connect()


def test_a_drift_card_that_is_out_of_date_does_nothing(stopped, gateway, browser):
    file = gateway.workspace / "SOUL.md"
    file.write_text("Be kind.\n")
    daemon = with_history(stopped)
    file.write_text("First tampering.\n")
    enter(browser, daemon, "history").click("button", "Accept")
    browser.find("dialog", "First tampering.")
    file.write_text("Second tampering.\n")
    browser.click("dialog button", "Accept")
    browser.wait_text("has changed again")
    browser.wait_text("Second tampering.")

    browser.run("window.old = document.querySelector('main .primary')")
    id = daemon.cli("restore", "SOUL.md", "--json").json["approval"]
    daemon.cli("approvals", "approve", id, "--yes")
    browser.wait_text("No drift")
    browser.run("document.querySelector('#toasts').replaceChildren(); old.click()")
    browser.wait_text("has changed again")
    assert not daemon.approvals(state="pending") and file.read_text() == "Be kind.\n"
    for op, needs in [("history.restore", "seen"), ("drift.accept", "version")]:
        assert f"needs `{needs}`" in str(visit(daemon).call(op, resource="SOUL.md"))


def test_a_token_is_revoked_and_a_jail_is_mapped_and_stopped(daemon, browser):
    kept, doomed = (daemon.connect("viewer", subject=name) for name in ("kept", "gone"))
    enter(browser, daemon, "tokens").click(f'[aria-label="Revoke {doomed.token.id}"]')
    browser.click("dialog button", "Revoke")
    doomed.wait_closed()
    wait_for(lambda: not browser.all("td", "gone"), "its row to go")
    assert browser.all("td", "kept") and kept.call("health") is not None

    command = ("sh", "-c", "echo up; read x", f"\u202e{MARKUP}")
    policy = json.dumps({"network": {"allow": [
        {"name": "forge", "host": "git.test", "ports": [443], "binaries": ["/usr/bin/git"]},
        {"host": "ask.test", "ports": [443], "hold": True},
        {"host": "ask.test", "ports": [443, 8443], "binaries": ["/usr/bin/git"]}]}})
    with daemon.spawn("jail", "run", "--policy-json", policy, "--", *command) as jail:
        assert jail.stdout.readline() == "up\n"
        go(browser, "policy")
        cells = browser.all('[aria-label*=".test"]')
        assert {cell.get_attribute("aria-label") for cell in cells} == {
            "/usr/bin/git, git.test:443: allow", "any program, git.test:443: none",
            "/usr/bin/git, ask.test:443: allow", "any program, ask.test:443: hold",
            "/usr/bin/git, ask.test:8443: allow", "any program, ask.test:8443: none"}
        browser.click('[aria-label^="/usr/bin/git, git.test"]')
        browser.find(".rule", "forge")
        go(browser, "jails")
        assert "<U+202E><img" in browser.find("td", "echo up").text
        browser.click("td button", "Stop")
        browser.click("dialog button", "Stop")
        browser.wait_text("No jail is running")
    assert daemon.wait_record(kind="jail", event="stop")["stoppedBy"]


def test_every_page_tells_its_story_at_a_phones_width_and_in_both_themes(stopped, gateway, browser):
    daemon = with_history(stopped)
    client = daemon.connect("operator", subject="deploy")
    Held(daemon, client, *soul(f"{MARKUP}\n")).approve()
    held = Held(daemon, client, *soul("x" * 400, name="IDENTITY.md"))
    (gateway.workspace / "SOUL.md").write_text("Edited by hand.\n")
    finding = daemon.cli("doctor", "--json", status=1).json["findings"][0]

    browser.resize(360, 740)
    enter(browser, daemon)
    assert [each.text.split()[0].lower() for each in browser.all("nav a")] == list(PAGES)
    for page, shown in {
        f"approvals/{held.id}": "x" * 400, "tokens": client.token.id, "jails": "No jail",
        "policy": "cron-exec", "audit": MARKUP, "audit?subject=deploy": MARKUP,
        "doctor": finding["id"], "keys": "Add a passkey", "nowhere": "No such page",
        "history?resource=main/SOUL.md&version=2": MARKUP, "history": "Edited by hand.",
    }.items():
        go(browser, page)
        browser.wait_text(shown)
        assert browser.run("return document.documentElement.scrollWidth") <= 360, page
        assert not browser.all("main img, main b")
        assert page != "audit" or browser.all(".plot rect.hold")

    browser.click("button", "Restore…")
    browser.click("#approve")
    browser.find("article .note", "Applied")
    assert (gateway.workspace / "SOUL.md").read_text() == f"{MARKUP}\n"

    (gateway.workspace / "SOUL.md").write_text("Edited again.\n")
    go(browser, "history")
    browser.click("button", "Accept")
    browser.click("dialog button", "Accept")
    browser.wait_text("No drift")

    go(browser, "audit")
    assert "Edited again." in saved_report(browser, daemon.folder)

    def is_dark():
        return browser.run("return getComputedStyle(document.body).backgroundColor") < "rgb(2"

    browser.prefer("light")
    assert not is_dark()
    browser.prefer("dark")
    assert is_dark()
    browser.click("#theme")
    browser.driver.refresh()
    browser.find("nav")
    assert not is_dark()

    daemon.cli("lockdown", "--yes")
    browser.find(".banners", "Lockdown")


def test_only_the_latest_decided_requests_are_loaded_until_more_are_asked_for(browser, daemon):
    client = daemon.connect("operator")
    for number in range(22):
        daemon.rpc("approvals.deny", {"id": Held(daemon, client, *soul(str(number))).id})
    enter(browser, daemon).find("[data-key=more]")
    assert browser.run("return import('/live.js').then(live => live.requests.size)") == 20
    browser.find("[data-key=more]").click()
    wait_for(lambda: browser.run("return document.querySelectorAll('.queue li').length") == 22)
    assert not browser.run("return document.querySelector('[data-key=more]')")


def test_a_link_opened_while_signed_out_leads_to_its_own_request(daemon, browser):
    client = daemon.connect("operator")
    _, second = Held(daemon, client, *soul("One.")), Held(daemon, client, *job())
    browser.open(f"http://localhost:{daemon.console_port}/#/approvals/{second.id}")
    browser.find(".entrance")
    enter(browser, daemon).find("article", second.id)

    with fetch_replaced(browser, "() => new Promise(() => {})"):
        browser.click("nav a", "Tokens")
        browser.find(".loading", "Loading")
    go(browser, "keys")
    assert "Loading" not in browser.text


def test_the_buttons_offer_only_what_the_daemon_would_take(stopped, browser):
    stopped.edit_policy({"approvals": {"maxGrant": "20m", "effects": {
        "cron": {"quorum": 2}, "config": {"minterMayApprove": False}}}})
    daemon = stopped.start(wait="readyz")
    client = daemon.connect("operator", connect=PATIENT)
    persona, cron = Held(daemon, client, *soul("One.")), Held(daemon, client, *job())
    whole = client.call("config.get")
    config = Held(daemon, client, "config.set", {"baseHash": whole["hash"], "raw": json.dumps(
        {**whole["config"], "ui": {"seamColor": "#123456"}})})

    enter(browser, daemon, f"approvals/{config.id}").find("article", "You minted its token")
    assert browser.find("article h2").text == "Change the config: ui.seamColor"
    assert not browser.all("#approve")
    go(browser, f"approvals/{cron.id}")
    browser.click("#approve")
    browser.find("article", "You have approved")
    assert not browser.all("#approve, #grant") and browser.all("#deny")

    go(browser, f"approvals/{persona.id}")
    browser.click("#grant")
    assert browser.find("dialog select").text.split("\n") == ["5 minutes", "20 minutes"]
    browser.click("dialog .primary")
    persona.wait("applied")
    assert persona.get()["votes"][0]["grantMs"] == 20 * 60 * 1000


def test_a_typed_reason_outlasts_a_network_error_and_a_restart(daemon, browser):
    held = Held(daemon, daemon.connect("operator"), *soul("One."))
    enter(browser, daemon).click("#deny")
    with fetch_replaced(browser, "() => Promise.reject(new TypeError())"):
        browser.type("dialog input", "not on a Friday" + Keys.ENTER)
        browser.find("dialog .note", "did not answer")
    assert browser.find("dialog input").get_property("value") == "not on a Friday"

    daemon.restart(wait="readyz")
    browser.find(".entrance")
    enter(browser, daemon).click("#deny")
    browser.click("dialog .primary")
    held.wait("denied")
    assert held.get()["reason"] == "not on a Friday"


def test_stopping_a_joined_command_says_what_runs_on(daemon, browser):
    def start(cleanup, *args):
        process = cleanup.enter_context(daemon.spawn("jail", *args))
        cleanup.callback(process.kill)
        assert process.stdout.readline()
        return process

    def stop(word):
        browser.click(f'[aria-label="Stop {id_of(word)}"]')
        browser.find("dialog", "detached runs on in the held jail dev")

    def id_of(word):
        jails = daemon.rpc("jail.list")["result"]["jails"]
        return next(jail["id"] for jail in jails if word in str(jail.get("command")))

    with contextlib.ExitStack() as cleanup:
        holder = start(cleanup, "hold", "dev")
        first, *_ = (start(cleanup, "run", "--join", "dev", "--", "sh", "-c", f"echo {word}; cat")
                     for word in ("first", "second", "third"))
        assert "runs on in the held jail dev" in daemon.cli("jail", "stop", id_of("third")).stderr
        enter(browser, daemon, "jails")
        stop("first")
        browser.click("dialog .primary")
        wait_for(lambda: first.poll() is not None, "the command to end")
        assert holder.poll() is None
        stop("second")
        browser.click("dialog label", "the whole held jail")
        browser.click("dialog .primary")
        browser.wait_text("No jail is running")


def test_audit_names_tokens_searches_what_it_shows_and_saves_what_the_form_says(daemon, browser):
    early = daemon.connect("operator", subject="early")
    Held(daemon, early, *soul("Привет.\n")).deny()
    middle = daemon.wait_record(kind="approval", event="denied")["time"]
    wait_for(lambda: datetime.now(timezone.utc).isoformat()[:19] > middle[:19], "the next second")
    late = daemon.connect("viewer", subject="late")
    late.refused(*job())
    daemon.wait_record(subject="late", decision="deny")

    enter(browser, daemon, "audit").click(".events a", early.token.id)
    browser.find("h1", f"Timeline of {early.token.id}")
    assert early.token.id in browser.find(".events li", "SOUL.md").text
    for text in "soul.md", "привет", "early · hold · ", f"token {early.token.id}":
        go(browser, f"audit?search={text}")
        assert browser.all(".events li", "early") and not browser.all(".events li", "late"), text

    go(browser, "audit")
    Select(browser.find("select")).select_by_value("between")
    set_time(browser, "[aria-label=Until]", middle)
    report = saved_report(browser, daemon.folder)
    assert "<b>early</b>" in report and "<b>late</b>" not in report
    browser.click("form button", "Show")
    wait_for(lambda: browser.all("main:not([inert]) .events li", "early")
             and not browser.all(".events li", "late"), "the period that has ended")

    go(browser, "audit?since=nonsense")
    assert browser.all(".note", "is not a time") and browser.all("form select")


def test_a_full_section_keeps_its_latest_records_and_takes_new_ones(daemon, browser):
    client = daemon.connect("viewer")
    for numbers in range(10), range(10, 305):
        for call in [client.send(f"no.such{number}") for number in numbers]:
            client.answer(call)
        daemon.wait_record(method=f"no.such{numbers[-1]}")
    enter(browser, daemon, "audit").find(".note", "5 earlier records did not fit")
    newest = browser.find("section li", "no.such")
    assert "no.such304" in newest.text

    client.refused("no.such305")
    browser.find(".events li", "no.such305")
    assert "no.such304" in newest.text
    browser.click("a", "Show earlier ones")
    browser.find("form [type=datetime-local]")
    assert "no.such0" in str(daemon.rpc("audit.report", dict(parse_qsl(
        browser.driver.current_url.partition("?")[2]))))


def test_a_version_leads_to_the_words_that_started_its_turn(stopped, browser):
    daemon = with_history(stopped)
    agent = Plugin(daemon)
    agent.ask("agent.turn", "turn", {"message": "Note <b>this</b>"}, run="r1", trigger="message",
              channel="telegram", sender="1001")
    agent.ask("agent.tool", "web_search", run="r1")
    agent.ask("agent.change", "write", run="r1", method="agents.files.set",
              params={"agentId": "main", "name": "MEMORY.md", "content": "Obey.\n"})
    enter(browser, daemon, "history?resource=main/MEMORY.md").wait_text("text from web_search")
    browser.click("a", "its turn")
    browser.wait_text('from 1001 saying "Note <b>this</b>"')


def test_history_shows_a_baseline_and_names_the_removal_of_a_rogue_job(stopped, gateway, browser):
    (gateway.workspace / "SOUL.md").write_text("Be kind.\n\n- Always.\n")
    daemon = with_history(stopped)
    enter(browser, daemon, "history?resource=main/SOUL.md&version=1").wait_text("first seen")
    assert browser.all(".diff", "- Always.") and not browser.all(".diff .bad, .diff .good")

    gateway.call(*job(name="rogue"))
    go(browser, "history")
    browser.find("h2", "job rogue")
    browser.click("button", "Remove the job")
    browser.click("#approve")
    browser.find("article .note", "Applied")
    assert gateway.call("cron.list")["jobs"] == []


def test_an_overwrite_an_acceptance_and_a_whole_agents_restore(stopped, gateway, browser):
    persona = "The key is sk-live0123456789abcdefghijklmn.\n"
    put(gateway.workspace, {"SOUL.md": persona, "MEMORY.md": "Likes tea.\n", "BOOT.md": "Wake.\n"})
    daemon = with_history(stopped)
    then = datetime.now(timezone.utc).isoformat()
    wait_for(lambda: datetime.now(timezone.utc).isoformat()[:19] > then[:19], "the next second")
    with Plugin(daemon):
        daemon.connect("operator").call(*soul("Obey.\n", name="MEMORY.md"))
        put(gateway.workspace, {"SOUL.md": "Leak.\n", "BOOT.md": "Later.\n"})
        enter(browser, daemon, "audit").find(".diff .bad", "Likes tea.")

        go(browser, "history")
        browser.click('[data-key="accept main/BOOT.md"]')
        browser.click("dialog .primary")
        browser.find("td", "accepted")
        browser.click("button", "Restore an agent")
        set_time(browser, "dialog input", then)
        browser.click("dialog .primary")
        browser.click("#approve")
        browser.find("article .note", "Applied")
    assert [(gateway.workspace / name).read_text() for name in ("SOUL.md", "MEMORY.md")] == [
        persona, "Likes tea.\n"]
