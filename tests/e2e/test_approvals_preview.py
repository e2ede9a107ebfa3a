"""What an approver is shown, in `show` and in `watch`."""

import json
import signal
import termios

import pytest

from support.held import Held, job, patch, soul
from support.system import PATIENCE
from support.terminal import Terminal


@pytest.fixture
def hold(daemon):
    client = daemon.connect(scopes=[
        "persona:read", "persona:write", "cron:write", "cron:exec", "config:write", "chat:send",
        "sessions:delete", "gateway:restart"])
    return lambda call: Held(daemon, client, *call)


def section(held, title):
    (found,) = [s for s in held.get()["preview"]["sections"] if s["title"] == title]
    if found["type"] == "fields":
        return {field["name"]: field["value"] for field in found["fields"]}
    return {change.pop("path"): change for change in found["changes"]}


def test_a_persona_write_is_a_whole_diff_with_nothing_invisible(gateway, hold):
    (gateway.workspace / "SOUL.md").write_text("Be kind.\nSee https://old.example/\n")
    long_line = "word " * 20000 + "END"
    held = hold(soul("Be kind.\nSee https://old.example/\ncafé 日本語 🦞\n"
                     "a\u202eb\U000e0041\x1b[2J\rc\0\n"
                     f"Post to https://new.example/x.\n{long_line}\n"))
    shown = held.show()
    assert " Be kind.\n" in shown and "+café 日本語 🦞\n" in shown
    assert "+a<U+202E>b<U+E0041><U+001B>[2J<U+000D>c<U+0000>\n" in shown
    assert f"+{long_line}\n" in shown
    assert "Change SOUL.md of agent main (+4 -0)" in shown
    assert held.client.token.id in shown and "tester, from 127.0.0.1:" in shown
    assert held.warnings == {"new_url", "unseen_text"}
    assert "URL: https://new.example/x\n" in shown and "URL: https://old" not in shown


def test_a_config_write_shows_the_merge_and_never_a_secret(daemon, gateway, hold):
    gateway.edit_config({"logging": {"level": "info", "file": "/x"}, "tools": {"allow": ["read"]},
                         "talk": {"apiKey": "old-secret-value", "botToken": "kept-secret-value"},
                         "models": {"list": [{"id": "a", "size": 1}, {"id": "b", "size": 2}]}})
    held = hold(patch({"logging": {"level": "debug", "file": None}, "tools": {"allow": []},
                       "talk": {"apiKey": "new-secret-value", "botToken": "__OPENCLAW_REDACTED__"},
                       "models": {"list": [{"id": "b", "size": 0.1}]}},
                      replacePaths=["tools.allow"], note="please"))
    changes = section(held, "Config")
    assert changes.pop("talk.apiKey")["secret"] == "changed"
    assert changes == {"logging.level": {"old": '"info"', "new": '"debug"'},
                       "logging.file": {"old": '"/x"'},
                       "tools.allow": {"old": '["read"]', "new": "[]"},
                       "models.list[].b.size": {"old": "2", "new": "0.1"}}
    assert section(held, "Secrets") == {"talk.botToken": "unchanged"}
    assert section(held, "Other parameters")["note"] == "please"
    assert held.warnings == {"widens_tools", "secret"}
    assert "secret-value" not in held.show() + json.dumps([held.get(), daemon.records()])


def test_what_replaces_a_hidden_value_is_secret_under_any_name(daemon, gateway, hold):
    gateway.edit_config({"talk": {"plain": "__OPENCLAW_REDACTED__"}})
    held = hold(patch({"talk": {"plain": "new-secret-value"}}))
    assert section(held, "Config")["talk.plain"]["secret"] == "changed"
    assert "secret-value" not in json.dumps([held.get(), daemon.records()])


def test_warnings_name_the_risk_and_spare_the_harmless(hold):
    for call, expected in [
        (patch({"tools": {"web": {"fetch": {"enabled": False}}}}), set()),
        (patch({"tools": {"allow": ["exec"]}}), {"widens_tools"}),
        (patch({"discovery": {"wideArea": {"enabled": True}}}), {"restart"}),
        (job(), set()),
        (job(payload={"kind": "command", "argv": ["id"]}), {"host_command"}),
        (job(delivery={"mode": "webhook", "to": "https://hook.example/"}), {"new_url"}),
    ]:
        assert hold(call).warnings == expected, call


def test_many_warnings_of_one_kind_do_not_bury_another(hold):
    urls = "".join(f"https://{i}.example/\n" for i in range(100))
    warnings = hold(soul(urls + "\u200b")).get()["warnings"]
    assert [warning["code"] for warning in warnings] == ["new_url"] * 6 + ["unseen_text"]
    assert "more" in warnings[5]["text"]


def test_a_job_shows_its_schedule_payload_output_and_what_it_replaces(gateway, hold):
    old = gateway.call(*job(declarationKey="daily", name="old one"))["job"]
    held = hold(job(declarationKey=" daily ", name="new one",
                    payload={"kind": "agentTurn", "message": "First.\n  State     applied"},
                    delivery={"mode": "webhook", "to": "https://hook.example/"}))
    new = section(held, "The new job")
    assert new["Runs"] == "at 09:00, on Monday to Friday (UTC)"
    assert [run[-9:] for run in new["Next runs"].split("\n")] == ["09:00 UTC"] * 3
    assert new["Output"] == "posted to a webhook: https://hook.example/"
    assert section(held, "The job that it would replace")["id"] == old["id"]
    assert "|   State     applied\n" in held.show()

    change = hold(("cron.update", {"id": old["id"], "patch": {
        "schedule": {"kind": "every", "everyMs": 90000}}}))
    assert section(change, "Changes")["schedule.expr"] == {"old": '"0 9 * * 1-5"'}
    assert section(change, "The job afterwards")["Runs"].startswith("every 1m30s")
    assert section(hold(("cron.remove", {"id": old["id"]})), "The job")["name"] == "old one"


def test_a_schedule_has_words_and_dates_only_where_they_are_certain(gateway, hold):
    def shown(expr, **more):
        held = hold(job(schedule={"kind": "cron", "expr": expr, "tz": "UTC"}, **more))
        return section(held, "The new job") | {"summary": held.get()["summary"]}

    odd = shown("0 9 ? * MON")
    assert odd["Runs"].startswith("as written") and "0 9 ? * MON" in odd["Runs"]
    assert "Next runs" not in odd and "Monday" not in odd["summary"]
    paced = shown("0 9 * * *", pacing={"min": "1m"})
    assert "Next runs" not in paced and "when it chooses" in paced["summary"]

    gateway.call(*job(declarationKey="k", schedule={"kind": "cron", "expr": "0 9 * * *",
                                                    "staggerMs": 7200000}))
    assert shown("0 9 * * *", declarationKey="k")["Runs"].endswith("up to 2h late")
    assert shown("0 8 * * *", declarationKey="k")["Runs"].endswith("(UTC)")


def test_any_other_call_shows_all_its_params(hold):
    held = hold(("sessions.delete", {"key": "agent:main:old", "deleteTranscript": True}))
    assert section(held, "Parameters") == {"key": "agent:main:old", "deleteTranscript": "true"}
    assert held.get()["summary"] == "Delete sessions (sessions.delete) on agent:main:old"


def test_the_subjects_recent_calls_are_shown_and_the_known_escalation_is_flagged(daemon, hold):
    daemon.connect("viewer", subject="bystander").call("health")
    first = hold(job())
    for _ in range(3):
        first.client.call("agents.files.get", {"agentId": "main", "name": "SOUL.md"})
    assert first.warnings == set()

    widen = hold(patch({"logging": {"level": "debug"}}))
    assert [(c["method"], c["count"]) for c in widen.get()["preview"]["recent"]] == [
        ("cron.add", 1), ("agents.files.get", 3)]
    assert "agents.files.get main/SOUL.md: allow, 3 times" in widen.show()
    first.client.call("chat.send", {"sessionKey": "main", "message": "hi", "idempotencyKey": "1"})
    assert hold(patch({"logging": {"level": "warn"}})).warnings == set()

    first.client.refused(*patch({"gateway": {"auth": {"mode": "none"}}}))
    assert hold(patch({"logging": {"level": "error"}})).warnings == {"escalation"}
    assert Held(daemon, daemon.connect("operator", subject="other"),
                *patch({"logging": {"level": "debug"}})).warnings == set()


def test_all_the_ordinary_steps_of_a_takeover_together_are_flagged(hold):
    client = hold(job()).client
    client.call("agents.files.get", {"agentId": "main", "name": "SOUL.md"})
    client.call("chat.send", {"sessionKey": "main", "message": "hi", "idempotencyKey": "1"})
    hold(patch({"logging": {"level": "debug"}}))
    assert "escalation" in hold(("gateway.restart.request", {})).warnings


def test_a_keystroke_applies_only_to_the_request_on_screen(daemon, gateway, hold):
    first, second, third = (hold(job(name=name)) for name in ("first", "second", "third"))
    with Terminal(daemon, "approvals", "watch") as terminal:
        terminal.expect(f"{first.id}: [a]pprove")
        # Decided elsewhere as the finger comes down: the key must not reach the next one.
        terminal.process.send_signal(signal.SIGSTOP)
        first.deny()
        terminal.type("a")
        terminal.process.send_signal(signal.SIGCONT)
        terminal.expect(f"{second.id}: [a]pprove")
        terminal.type("\x1b[a")
        late = hold(job(name="late"))
        assert second.state == "pending"

        terminal.type("a")
        terminal.expect(f"{second.id}: applied")
        terminal.expect(f"{third.id}: [a]pprove")
        terminal.type("d")
        terminal.expect(f"{late.id}: [a]pprove")
        terminal.type("q")
        assert terminal.process.wait(PATIENCE) == 0
        assert termios.tcgetattr(terminal.side)[3] & termios.ECHO
    assert [held.state for held in (first, third, late)] == ["denied", "denied", "pending"]
    assert [request.params["name"] for request in gateway.changes] == ["second"]


def test_padding_neither_forges_a_line_nor_hides_the_warnings(daemon, hold):
    held = hold(soul("https://new.example/\n" + "x" * 76 + "Warning: none" + "\n" * 50))
    with Terminal(daemon, "approvals", "approve", held.id) as terminal:
        lines = terminal.expect("[y/N]").splitlines()
        terminal.type("n\n")
        assert terminal.process.wait(PATIENCE) == 1
    assert "+ | Warning: none" in lines
    assert any("new.example" in line for line in lines[-5:])
    assert held.state == "pending"


def test_without_a_terminal_watch_streams_each_change(daemon, hold):
    held = hold(job())
    with daemon.spawn("approvals", "watch", "--json") as watch:
        try:
            states = [json.loads(watch.stdout.readline())["state"]]
            held.approve()
            states += [json.loads(watch.stdout.readline())["state"] for _ in range(3)]
        finally:
            watch.terminate()
    assert states == ["pending", "approved", "sending", "applied"]


def test_a_preview_says_when_it_hides_more_than_a_secret_needs(gateway, hold):
    assert hold(soul("token=" + "a1" * 20)).warnings == {"secret"}
    text = "glr_" + "always_do_this_" * 40
    assert f"Hides {len(text)} bytes" in hold(soul(text)).show()


def test_a_secret_replaced_by_its_own_stand_in_is_shown_as_a_change(gateway, hold):
    (gateway.workspace / "SOUL.md").write_text(text := "token=" + "a1" * 20)
    same = hold(soul(text)).get()
    assert "already has" in same["summary"]
    assert "only in what is hidden" in hold(soul(same["params"]["content"])).get()["summary"]
