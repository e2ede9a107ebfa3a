"""Asking the log: query, show, timeline, report, hash and export."""

import csv
import io
import json
import os
import pty
from html.parser import HTMLParser

import pytest

from support import Daemon, StandIn, wait_for

HOSTILE = "</pre><script>alert(1)</script>\x1b[2J\u202e"
SECRET = "correct horse battery"


def approve(daemon, client, method, params):
    call = client.send(method, params)
    held = daemon.wait_approval()["id"]
    daemon.cli("approvals", "approve", held, "--yes")
    client.result(call)
    return held


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """A running daemon after an incident, which the tests only read."""
    folder = tmp_path_factory.mktemp("night")
    gateway = StandIn(folder / "openclaw").start()
    daemon = Daemon(folder / "daemon", gateway).init()
    daemon.edit_policy({"audit": {"chatText": 5}})
    daemon.start(wait="readyz")
    try:
        daemon.connect("viewer", subject="bystander").call("health")
        daemon.parent = daemon.mint("operator", subject="deploy")
        daemon.child = daemon.cli("token", "derive", daemon.parent, "--json").json
        client = daemon.connect(token=daemon.child["token"])
        soul = {"agentId": "main", "name": "SOUL.md"}
        gateway.call("agents.files.set", {**soul, "content": "Be kind.\n"})
        for _ in range(3):
            client.call("agents.files.get", soul)
        daemon.persona = approve(daemon, client, "agents.files.set", {**soul, "content": HOSTILE})
        approve(daemon, client, "config.patch", {
            "raw": "{talk: {apiKey: '%s'}}" % SECRET,
            "baseHash": client.call("config.get")["hash"]})
        client.chat("hello, private matter")
        client.refused("=cmd|calc", {})
        call = client.send("agents.files.set", {**soul, "content": "Again.\n"})
        daemon.cli("approvals", "deny", daemon.wait_approval()["id"], "--reason", HOSTILE)
        client.answer(call)
        yield daemon
    finally:
        daemon.finish()
        gateway.stop()


def query(daemon, *flags):
    return daemon.cli("audit", "query", "--json", *flags).lines


def test_filters_find_what_a_full_scan_finds(night):
    everything = night.records()
    family = (night.parent.id, night.child["id"])
    for flags, wanted in [
        (["--token", night.parent.id], lambda r: r.get("token") in family),
        (["--subject", "by*", "--kind", "call"],
         lambda r: r.get("subject") == "bystander" and r["kind"] == "call"),
        (["--method", "agents.*", "--decision", "hold", "--agent", "main"],
         lambda r: r.get("method") == "agents.files.set" and r.get("decision") == "hold"),
        (["--effect", "persona", "--effect", "config"],
         lambda r: r.get("effect") in ("persona", "config")),
        (["--resource", "*/SOUL.md"], lambda r: r.get("resource") == "main/SOUL.md"),
        (["--approval", night.persona], lambda r: r.get("approval") == night.persona),
        (["--peer", "127.0.0.1"], lambda r: r.get("peer", "").startswith("127.0.0.1:")),
        (["--text", "Be kind"], lambda r: "Be kind" in str(r)),
        (["--since", "2h", "--until", "today"], lambda r: True),
    ]:
        assert query(night, *flags) == [r for r in everything if wanted(r)] != [], flags
    assert query(night, "--until", "2001-01-01") == []
    assert query(night, "--limit", "2") == everything[-2:]


def test_counts_come_largest_first(night):
    groups = query(night, "--count-by", "method", "--kind", "call", "--decision", "allow")
    assert groups[0] == {"method": "agents.files.get", "count": 3}


@pytest.mark.parametrize("words, cure", [
    (["query", "--since", "2026-03-01T10:00:00"], "zone"),
    (["query", "--decision", "denied"], "allow, hold or deny"),
    (["query", "--count-by", "colour"], "subject"),
    (["query", "--limit", "-1"], "whole number"),
    (["export", "--format", "xml"], "jsonl or csv"),
    (["timeline"], "name a token"),
])
def test_a_wrong_question_names_the_cure(night, words, cure):
    result = night.cli("audit", *words, status=2)
    assert cure in result.stderr and not result.stdout


def test_a_timeline_tells_the_story_in_order(night):
    story = night.cli("audit", "timeline", night.parent.id).stdout
    at = 0
    for part in ["role operator", "under " + night.parent.id, "from 127.0.0.1:", "(3 times)",
                 "-Be kind.", "+</pre>", "approved agents.files.set", " by ", "applied",
                 "chat.send"]:
        at = story.index(part, at)
    assert "bystander" not in story


def test_a_request_s_timeline_reaches_back_to_the_minting(night):
    steps = night.cli("audit", "timeline", "--approval", night.persona, "--json").lines
    assert [s["kind"] for s in steps[:4]] == ["token", "token", "connect", "call"]
    assert steps[-1]["outcome"] == "applied" and "config.patch" not in str(steps[-1])
    assert "no record" in night.cli("audit", "timeline", "nobody", status=1).stderr


def test_a_client_s_text_cannot_drive_the_terminal(night):
    for words in (["query"], ["timeline", "deploy"], ["query", "--count-by", "reason"],
                  ["show", night.wait_record(event="held", approval=night.persona)["seq"]]):
        shown = night.cli("audit", *words).stdout
        assert "<U+202E>" in shown and "\x1b" not in shown and "\u202e" not in shown


def test_a_report_is_one_inert_page_with_its_plot_and_diffs(night):
    tags, text = [], []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.append(tag)
            assert all(name != "src" and (name != "href" or to[0] == "#") for name, to in attrs)

        def handle_data(self, data):
            text.append(data)

    Page().feed(night.cli("audit", "report", "--since", "1h").stdout)
    assert {"svg", "rect", "ins", "del"} <= set(tags) and not {"script", "link"} & set(tags)
    assert "-Be kind." in text and "+</pre><script>alert(1)</script>" in "".join(text)

    data = night.rpc("audit.report", {"since": "1h"})["result"]
    assert sum(bar["hold"] for bar in data["activity"]) == 3
    assert data["total"] == len(night.records())


def test_a_secret_is_found_by_its_hash_alone(night):
    assert SECRET.encode() not in (night.home / "store/data.mdb").read_bytes()
    found = night.cli("audit", "hash", "--json", input=SECRET + "\r\n").json
    holders = [r["seq"] for r in night.records() if found["hash"] in str(r)]
    assert found["records"] == holders != [] and found["unredacted"] == 0
    assert night.cli("audit", "hash", "--json", "some other value").json["count"] == 0


def test_the_policy_limits_chat_text(night):
    said = night.wait_record(kind="call", method="chat.send")["params"]["message"]
    assert said.startswith("hello[omitted:21:")
    assert night.cli("audit", "hash", "--json", "hello, private matter").json["count"] == 1


def test_csv_has_every_record_and_no_formula(night):
    rows = list(csv.DictReader(io.StringIO(night.cli("audit", "export", "--format", "csv").stdout)))
    assert [int(row["seq"]) for row in rows] == [r["seq"] for r in night.records()]
    assert any(row["method"].startswith("'=cmd") for row in rows)
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())


def test_no_record_has_a_member_twice(night):
    for line in night.cli("audit", "export").stdout.split("\n")[:-1]:
        names = [name for name, _ in json.loads(line, object_pairs_hook=list)]
        assert len(names) == len(set(names)), line


def test_verify_shows_progress_only_on_a_terminal(night):
    screen, terminal = pty.openpty()
    with night.spawn("audit", "verify", stderr=terminal) as verify:
        assert verify.wait() == 0
    assert b"checked 0 of " in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert "checked" not in night.cli("audit", "verify").output


def test_a_follower_misses_nothing_over_a_restart(daemon, tmp_path):
    seen = tmp_path / "seen"
    with seen.open("w") as out, daemon.spawn("audit", "query", "--follow", "--json",
                                             stdout=out) as follower:
        try:
            wait_for(seen.read_text, "the first records")
            daemon.restart().mint("viewer", subject="later")
            wait_for(lambda: '"later"' in seen.read_text(), "the new record")
        finally:
            follower.terminate()
    numbers = [json.loads(line)["seq"] for line in seen.read_text().split("\n")[:-1]]
    assert numbers == list(range(len(numbers)))
