"""The gateway's token in what leaves the daemon."""

import json
import threading

import pytest

from test_http_proxy import HISTORY, open_stream, serve

NEW = "the-value-that-was-typed-in"


def test_what_a_stream_holds_back_does_not_tell_a_right_guess(daemon, gateway):
    token = daemon.mint("viewer")
    for guess in (gateway.token[:4], gateway.token[:3] + "~"):
        serve(gateway, HISTORY, b"one\n" + guess.encode(), go := threading.Event())
        stream = open_stream(daemon, token)
        assert stream.read1() == b"one\n"
        go.set()
        assert stream.read() == guess.encode()


def in_token_file(daemon, gateway):
    daemon.init()
    return lambda: daemon.token_path.write_text(NEW + "\n")


def in_config(daemon, gateway):
    daemon.init(discover=True)
    return lambda: gateway.edit_config({"gateway": {"auth": {"token": NEW}}})


@pytest.mark.parametrize("way_out", ["frame", "http", "record"])
@pytest.mark.parametrize("place", [in_token_file, in_config])
def test_a_token_changed_by_hand_is_hidden_at_once_and_the_old_one_too(make_daemon, gateway, place,
                                                                       way_out):
    daemon, old = make_daemon(gateway), gateway.token
    change = place(daemon, gateway)
    daemon.start(wait="readyz")
    client = daemon.connect("viewer")
    text, stars = f"{old} {NEW}", "*" * len(old) + " " + "*" * len(NEW)
    gateway.on("status", {"text": text})
    serve(gateway, HISTORY, text.encode())
    assert client.call("status")["text"].endswith(NEW)

    change()
    if way_out == "frame":
        assert client.call("status")["text"] == stars
    elif way_out == "http":
        assert daemon.http(HISTORY, token=client.token).text == stars
    else:
        client.answer(client.send("cron.add", {"name": text}))
        record = json.dumps(daemon.wait_record(method="cron.add"))
        assert record.count("[redacted:") == 2 and NEW not in record


def test_a_token_changed_in_a_file_that_the_config_leads_to_is_hidden(make_daemon, gateway):
    daemon = make_daemon(gateway).init(discover=True).start(wait="readyz")
    client = daemon.connect("viewer")
    gateway.on("status", {"text": NEW})
    gateway.edit_config({"gateway": {"auth": {"token": "${SECRET}"}}})
    assert client.call("status")["text"] == NEW
    gateway.config_path.with_name(".env").write_text(f"SECRET={NEW}\n")
    assert client.call("status")["text"] == "*" * len(NEW)
