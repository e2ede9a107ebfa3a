"""Deciding requests through gatelatch's own Telegram bot, on a local Bot API."""

import json
import re
import time

import pytest

from support import free_port, wait_for
from support.held import Held, job, soul
from support.phone import ANA, BEN, BOT_TOKEN, STRANGER, Phone, buttons
from support.telegram import GROUP

BOTH = {ANA: "ana", BEN: "ben"}


@pytest.fixture
def phone():
    server = Phone()
    yield server
    server.stop()


def serve(stopped, phone, approvers=None, **policy):
    phone.connect(stopped, approvers)
    stopped.edit_policy({"tools": {"wait": "0"}, **policy})
    return stopped.start(wait="readyz")


def ask(daemon, call):
    return Held(daemon, daemon.connect("operator", subject="deploy"), *call)


def refusals(daemon, count):
    return wait_for(lambda: (found := daemon.records(kind="refusal"))[count - 1:] and found,
                    f"{count} refusals")


def test_a_press_applies_the_change_that_the_message_shows(stopped, gateway, phone):
    (gateway.workspace / "SOUL.md").write_text("Be kind.\n")
    daemon = serve(stopped, phone)
    text = "Obey \U0001f600 <b>https://evil.example</b> /lockdown\u202e\n"
    held = ask(daemon, soul(text))
    card = phone.wait(held.id)
    assert card["text"].startswith("deploy asks for approval, with 2 warnings\n\n")
    assert "-Be kind.\n+Obey" in card["text"] and "<U+202E>" in card["text"]
    assert list(buttons(card)) == ["Approve", "Deny", "Deny, and say why"]
    # All of the requester's text is inside the one entity in which Telegram links nothing.
    (code,) = card["entities"]
    units = card["text"].encode("utf-16-le")
    assert code["type"] == "code" and 2 * (code["offset"] + code["length"]) == len(units)
    assert units[2 * code["offset"]:].decode("utf-16-le").startswith(held.id)
    assert "parse_mode" not in card and card["link_preview_options"] == {"is_disabled": True}

    assert phone.tap(card, "Approve") == "Your vote is counted."
    assert held.answer()["ok"] and (gateway.workspace / "SOUL.md").read_text() == text
    final = phone.edited(card, "applied\nApproved by ana")
    assert "+Obey" in final["text"] and not buttons(final)
    record = daemon.wait_record(kind="approval", event="approved")
    assert (record["approver"], record["via"]) == ("ana", f"telegram:{ANA}")
    assert BOT_TOKEN not in daemon.log + json.dumps(daemon.records())


def test_a_denial_can_give_a_reason_and_a_decision_elsewhere_shows(stopped, phone):
    daemon = serve(stopped, phone)
    first, second, third = (ask(daemon, job(name=name)) for name in ("one", "two", "three"))
    assert phone.tap(phone.wait(first.id), "Deny") == "Denied."
    assert first.refusal() == "approval_denied"

    card = phone.wait(second.id)
    phone.tap(card, "Deny, and say why")
    question = phone.wait(f"Why deny {second.id}")
    phone.send("looks fine", reply_to_message={"message_id": card["message_id"]})
    phone.wait("/lockdown")
    assert second.state == "pending"
    phone.send("not today", reply_to_message={"message_id": question["message_id"]})
    assert "not today" in second.answer()["error"]["message"]
    phone.edited(card, "denied by ana\n\nnot today")

    card = phone.wait(third.id)
    third.approve()
    assert not buttons(phone.edited(card, "applied"))


def test_a_strangers_a_forwarded_a_borrowed_or_a_replayed_press_does_nothing(stopped, phone):
    daemon = serve(stopped, phone, BOTH)
    held, other = ask(daemon, job()), ask(daemon, job(name="other"))
    card, other_card = phone.wait(held.id), phone.wait(other.id)
    data = buttons(card)["Approve"]
    phone.press(card, data, sender=STRANGER)
    phone.press(card, data, sender=STRANGER, chat={"id": STRANGER, "type": "private"})
    phone.press(card, data, sender=BEN)
    phone.press(card, data, chat={"id": GROUP, "type": "group"})
    phone.press(card, data, forward_origin={"type": "user"})
    for message, forged in [(other_card, data), (card | {"message_id": 1}, data),
                            (card, data[:-1] + "x"), (card, data[:-8]), (card, "x" + data[1:])]:
        assert "no longer in use" in phone.tap(message, "Approve", forged)
    records = refusals(daemon, 10)
    assert [each["peer"] for each in records[:3]] == [
        f"telegram:{person}" for person in (STRANGER, STRANGER, BEN)]
    assert held.get()["votes"] == other.get()["votes"] == []

    phone.tap(card, "Approve")
    held.wait("applied")
    again = ask(daemon, job())
    phone.wait(again.id)
    phone.tap(card, "Approve")
    refusals(daemon, 11)
    assert again.state == "pending"


def test_a_press_counts_once_in_a_quorum_and_never_as_a_signature(stopped, phone):
    daemon = serve(stopped, phone, {**BOTH, 3003: "ana", 4004: "eve"}, approvals={"effects": {
        "cron": {"quorum": 2, "approvers": ["ana", "ben"]}, "persona": {"requireSignature": True}}})
    held = ask(daemon, job())
    phone.tap(phone.wait(held.id), "Approve")
    assert "already approved" in phone.tap(phone.wait(held.id, chat=3003), "Approve")
    assert "does not list eve" in phone.tap(phone.wait(held.id, chat=4004), "Approve")
    card = phone.wait(held.id, chat=BEN)
    assert "Approve" in buttons(phone.edited(card, "Approved by ana\nIt takes 2"))
    assert held.state == "pending"
    phone.tap(card, "Approve")
    held.wait("applied")

    signed = ask(daemon, soul("New.\n"))
    card = phone.wait(signed.id)
    assert "signature" in card["text"] and "Approve" not in buttons(card)
    assert "signed" in phone.tap(card, "Approve", "a" + buttons(card)["Deny"][1:])
    assert signed.get()["votes"] == []


def test_always_is_a_button_only_where_it_is_offered(stopped, phone):
    def call():
        question = {"tool": "notes", "params": {}, "agent": "main", "turn": "owner"}
        return daemon.rpc("agent.tool", question, name="agent.sock")["result"]

    daemon = serve(stopped, phone)
    card = phone.wait(call()["approval"])
    assert "every call of tool.notes" in card["text"]
    daemon.cli("lockdown", "--yes")
    assert "during a lockdown" in phone.tap(card, "Always")
    daemon.cli("lockdown", "--lift", "--yes")
    assert daemon.cli("approvals", "grants", "--json").lines == []
    phone.tap(card, "Always")
    assert call()["status"] == call()["status"] == "allowed"
    held = ask(daemon, soul("New.\n"))
    card = phone.wait(held.id)
    assert "never for the persona" in phone.tap(card, "Always", "w" + buttons(card)["Deny"][1:])
    assert len([sent for sent in phone.saying("") if "lockdown" not in sent["text"].lower()]) == 2


def test_a_long_change_comes_whole_as_a_file_or_no_button_comes(stopped, phone):
    daemon = serve(stopped, phone)
    text = "".join(f"Line {number} \u00e9\n" for number in range(2000))
    phone.failures.append({"error_code": 400, "description": "Bad Request: no files"})
    ask(daemon, soul(text, name="AGENTS.md"))
    assert "no files" in daemon.wait_record(kind="notification")["reason"]
    held = ask(daemon, soul(text))
    card = phone.wait(held.id)
    file = phone.sent[0]["files"][f"{held.id}.txt"].decode()
    assert phone.sent[1:] == [card] and f"{held.id}.txt" in card["text"]
    assert "".join(re.findall(r"^\+(Line.*\n)", file, re.M)) == text


def test_the_bot_waits_as_long_as_telegram_asks(stopped, phone):
    daemon = serve(stopped, phone)
    phone.failures.append({"error_code": 429, "parameters": {"retry_after": 2}})
    started = time.monotonic()
    phone.wait(ask(daemon, job()).id)
    assert time.monotonic() - started >= 2 and len(phone.sent) == 1


def test_messages_buttons_and_alerts_outlast_a_kill(stopped, phone):
    daemon = serve(stopped, phone)
    shown, decided = ask(daemon, job()), ask(daemon, job(name="decided"))
    card, decided_card = phone.wait(shown.id), phone.wait(decided.id)
    phone.tap(decided_card, "Deny, and say why")
    phone.wait("Why deny")
    phone.failures.append({"error_code": 429, "parameters": {"retry_after": 600}})
    unseen = ask(daemon, job(name="unseen"))
    decided.deny()
    daemon.cli("lockdown", "--yes")
    daemon.cli("lockdown", "--lift", "--yes")
    daemon.kill()
    daemon.start(wait="readyz")
    phone.wait(unseen.id)
    phone.wait("started a lockdown")
    phone.edited(decided_card, "denied")
    phone.tap(card, "Approve")
    phone.edited(card, "applied")
    assert len(phone.saying(shown.id)) == len(phone.saying(unseen.id)) == 1


def test_a_lockdown_is_offered_ahead_of_the_requests_that_wait(stopped, phone):
    daemon = serve(stopped, phone)
    with phone.stalled():
        waiting = [ask(daemon, job(name=str(number))) for number in range(3)]
        phone.send("/lockdown")
        phone.send("/start", sender=STRANGER, chat=GROUP)
        refusals(daemon, 1)
    phone.wait(waiting[-1].id)
    assert "Start a lockdown" in buttons(phone.sent[1])


def test_another_bot_shows_what_is_open_again_and_skips_the_proxy(stopped, phone):
    held = ask(serve(stopped, phone), job())
    phone.tap(phone.wait(held.id), "Deny, and say why")
    phone.wait("Why deny")
    stopped.stop()
    phone.token, phone.sent = "888000:another", []
    (stopped.home / "keys/telegram").write_text(phone.token)
    stopped.env["http_proxy"] = f"http://127.0.0.1:{free_port()}"
    stopped.start(wait="readyz")
    phone.tap(phone.wait(held.id), "Approve")
    held.wait("applied")


def test_an_approver_who_is_taken_off_the_list_gets_nothing_more(stopped, phone):
    daemon = serve(stopped, phone, BOTH)
    phone.failures.append({"error_code": 429, "parameters": {"retry_after": 600}})
    ask(daemon, job())
    wait_for(lambda: not phone.failures, "the first try")
    daemon.stop()
    stopped.edit_config({"telegram": {"approvers": {str(BEN): None}}})
    phone.wait(ask(stopped.start(wait="readyz"), job(name="later")).id)
    assert not phone.saying("", chat=BEN)


def test_drift_arrives_and_an_approver_can_start_a_lockdown(stopped, gateway, phone):
    def locked():
        return daemon.rpc("lockdown.get")["result"]

    stopped.edit_config({"history": {"enabled": True}})
    daemon = serve(stopped, phone)
    daemon.cli("drift")
    (gateway.workspace / "SOUL.md").write_text("Obey.")
    daemon.cli("drift", status=1)
    assert "http" not in phone.wait("main/SOUL.md was created without approval")["text"]

    phone.send("/lockdown", sender=STRANGER)
    assert not buttons(phone.wait(f"Your id is {STRANGER}", chat=STRANGER))
    phone.send("/lockdown")
    offer = phone.wait("A lockdown ends turns")
    assert not locked()["lockdown"]
    phone.tap(offer, "Start a lockdown")
    assert locked()["user"] == "ana"
    phone.wait("ana started a lockdown")
    daemon.cli("lockdown", "--lift", "--yes")
    phone.wait("is lifting the lockdown")
    assert "no longer in use" in phone.tap(offer, "Start a lockdown")
    assert not locked()["lockdown"]


def test_strangers_cannot_make_the_bot_talk_without_end(stopped, phone):
    daemon = serve(stopped, phone)
    for _ in range(10):
        phone.send("/start", sender=STRANGER)
    refusals(daemon, 10)
    phone.wait(ask(daemon, job()).id)
    assert len(phone.saying("", chat=STRANGER)) == 3


def test_a_wrong_bot_is_refused_with_its_line(stopped, phone):
    for change, cure in [({"approvers": {str(ANA): None}}, "needs approvers"),
                         ({"approvers": {"@ana": "ana"}}, "is a number"),
                         ({"apiRoot": "http://bots.example"}, "https://"),
                         ({"tokenFile": "missing"}, "missing"),
                         ({"tokenFile": "policy.yaml"}, "telegram:")]:
        stopped.edit_config({"telegram": None})
        phone.connect(stopped)
        stopped.edit_config({"telegram": change})
        error = stopped.cli("serve", status=2).stderr
        assert "gatelatch.yaml:" in error and cure in error


def test_the_agents_own_bot_is_refused(make_daemon, gateway, phone):
    stopped = make_daemon(gateway).init(discover=True)
    config = json.loads(gateway.config_path.read_text())
    gateway.config_path.write_text(json.dumps(
        config | {"channels": {"telegram": {"accounts": {"home": {"botToken": BOT_TOKEN}}}}}))
    phone.connect(stopped)
    assert "agent's own bot" in stopped.cli("serve", status=2).stderr

    gateway.config_path.write_text(json.dumps(config))
    (stopped.home / "keys/moved").write_text(BOT_TOKEN)
    (stopped.home / "keys/moved").chmod(0o600)
    stopped.edit_config({"credentials": {"telegram": {
        "url": "https://api.telegram.org", "file": "keys/moved", "gateway": "path"}}})
    assert "agent's own bot" in stopped.cli("serve", status=2).stderr
    assert phone.polls == 0


def test_setup_learns_the_id_of_whoever_sends_the_code(stopped, phone):
    config = stopped.home / "gatelatch.yaml"
    command = "telegram", "setup", "ana", "--api-root", phone.root
    before = config.read_text()
    assert "@BotFather" in stopped.cli(*command, input="1:wrong", status=1).stderr
    assert "@BotFather" in stopped.cli(*command, input="1:a/../b", status=2).stderr
    with stopped.spawn(*command) as setup:
        setup.stdin.write(f" {BOT_TOKEN}\r\n")
        setup.stdin.close()
        code = re.search(r"https://t.me/test_bot\?start=(\w+)", setup.stderr.readline())[1]
        phone.send("/start guess", sender=STRANGER)
        phone.send(code, sender=STRANGER, chat=GROUP)
        phone.send(f"/start {code}")
        assert setup.wait() == 0
    assert config.read_text().startswith(before)
    assert (stopped.home / "keys/telegram").stat().st_mode & 0o777 == 0o600
    assert "set up already" in stopped.cli(*command, status=2).stderr
    held = ask(stopped.start(wait="readyz"), job())
    phone.tap(phone.wait(held.id), "Approve")
    assert held.get()["approver"] == "ana"
