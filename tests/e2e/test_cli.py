"""What all commands share: their arguments, their prompts, and others' text on a terminal."""

import json

import pytest

from support.held import Held, job
from support.terminal import Terminal

# A C1 control that starts an escape sequence, and a change of direction.
HOSTILE = "\x9b2J\u202e"


@pytest.mark.parametrize("command", ["approvals show {}", "audit query"])
def test_json_on_a_terminal_has_no_control_character(daemon, command):
    held = Held(daemon, daemon.connect("operator"), *job(name=HOSTILE))
    with Terminal(daemon, *command.format(held.id).split(), "--json") as terminal:
        text = terminal.rest()
    assert "<U+009B>2J<U+202E>" in text and not set(text) & set("\x9b\u202e")
    assert all(json.loads(line) for line in text.splitlines())


def test_a_gateways_error_cannot_pass_for_the_request_on_screen(daemon, gateway):
    client = daemon.connect("operator")
    first, second = (Held(daemon, client, *job(name=name)) for name in ("first", "second"))
    gateway.fail("cron.add", message="no\n\nforged")
    with Terminal(daemon, "approvals", "watch") as terminal:
        terminal.expect(f"{first.id}: [a]pprove")
        terminal.type("a")
        assert terminal.expect("forged").endswith("no<U+000A><U+000A>")
        assert "second" in terminal.expect(f"{second.id}: [a]pprove")


def test_json_shows_no_preview_and_so_does_not_ask(stopped, gateway):
    before = gateway.config
    with Terminal(stopped, "harden", "--json") as terminal:
        terminal.type("y\n")
        assert "add --yes" in terminal.rest()
        assert terminal.process.wait() == 2
    assert gateway.config == before


def test_a_commands_own_flags_are_not_taken_for_ours(daemon):
    assert daemon.cli("exec", "--role", "viewer", "echo", "--json", "-x").stdout == "--json -x\n"


def test_a_change_without_a_result_still_prints_json(stopped):
    assert stopped.cli("harden", "--mark-only", "--json").json == {"hardened": True}
    assert stopped.cli("audit", "reindex", "--json").json == {"reindexed": True}
