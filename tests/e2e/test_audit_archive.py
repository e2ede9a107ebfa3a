"""Archives, as an operator meets them. test_audit_archive.c has the awkward boundaries."""

import hashlib
import itertools
import os
import secrets
import shutil
import signal
from pathlib import Path

import pytest

from support import BIN, need, run, wait_for
from support.held import soul
from support.stored import audit, fixture
from support.system import preload

ARCHIVE = ("audit", "archive", "--before", "2100-01-01", "--yes")


def files(home):
    return sorted((home / "archive").glob("*.zst"))


def unpacked(home):
    return "".join(run(need("zstd"), "-dc", file).stdout for file in files(home))


def approve_a_write(daemon):
    client = daemon.connect("operator", subject="deploy")
    call = client.send(*soul("Be brief.\n"))
    held = daemon.wait_approval()["id"]
    daemon.cli("approvals", "approve", held, "--yes")
    assert client.answer(call)["ok"]
    return held


def test_archived_records_answer_as_before_and_can_be_moved_away(daemon, tmp_path):
    saved = tmp_path / "saved"
    held = approve_a_write(daemon)
    saved.write_text(daemon.cli("audit", "checkpoint").stdout)
    daemon.mint("viewer", subject="later")
    questions = [("query", "--approval", held), ("timeline", held), ("show", "3")]
    answers = [daemon.cli("audit", *question).stdout for question in questions]
    export = daemon.cli("audit", "export").stdout

    assert "add --yes" in daemon.cli(*ARCHIVE[:-1], status=2).stderr
    [made] = daemon.cli("audit", "archive", "--before", "now", "--yes", "--json").json["archives"]
    [file] = files(daemon.home)
    assert file.stat().st_mode & 0o777 == 0o400 and unpacked(daemon.home).startswith(export)
    assert daemon.wait_record(event="archived")["sha256"] == hashlib.sha256(
        file.read_bytes()).hexdigest()
    assert [daemon.cli("audit", *question).stdout for question in questions] == answers
    assert daemon.cli("audit", "export").stdout.startswith(export)
    assert daemon.cli("audit", "prove", "3").json["record"] == export.split("\n")[3]
    daemon.cli("audit", "receipt", held, "--output", tmp_path / "receipt")
    daemon.cli("audit", "verify-receipt", tmp_path / "receipt")
    assert daemon.cli("audit", "verify", "--checkpoint", saved).stdout.startswith("ok")
    daemon.cli("audit", "backup", tmp_path / "backup")
    assert audit(tmp_path / "backup", "verify").stdout.startswith("ok")

    away = file.rename(tmp_path / file.name)
    lack = f"lacks records 0 to {made['last']}"
    for command in ("verify", "export", "query", "report"):
        assert lack in daemon.cli("audit", command).stderr
    assert lack in daemon.cli("audit", "report").stdout
    assert daemon.cli("audit", "verify").stdout.startswith("incomplete")
    for question in (("prove", "3"), ("receipt", held), ("timeline", held), ("show", "3")):
        assert file.name in daemon.cli("audit", *question, status=1).stderr
    assert not daemon.cli("audit", "archives", "--json").json["archives"][0]["present"]
    key = daemon.cli("audit", "key").stdout.strip()
    assert f"0 to {made['last']}" in audit(tmp_path, "verify-archive", away, "--key", key).stdout
    assert "no seal" in daemon.cli("audit", "verify-archive", saved, status=1).stderr

    daemon.restart().wait_record(event="archive_gone", resource=file.name)
    assert "left the folder of archives" in daemon.log
    away.rename(file)
    daemon.restart().wait_record(event="archive_back")
    assert daemon.cli("audit", "verify", "--checkpoint", saved).stdout.startswith("ok")


def test_a_later_request_s_receipt_needs_no_earlier_archive(daemon, tmp_path):
    daemon.cli(*ARCHIVE)
    files(daemon.home)[0].rename(tmp_path / "away")
    daemon.cli("audit", "receipt", approve_a_write(daemon), "--output", tmp_path / "receipt")
    daemon.cli("audit", "verify-receipt", tmp_path / "receipt")


def add_megabytes(client, count):
    for _ in range(count * 100):
        client.refused("no.such.method", {"padding": f"{secrets.token_hex(4)} " * 1100})


def test_the_space_is_used_again_but_not_under_a_running_export(daemon):
    data = daemon.home / "store/data.mdb"
    client = daemon.connect("viewer")
    add_megabytes(client, 4)
    export = daemon.cli("audit", "export").stdout
    # Its process cannot open the new file, so it must still find the records in the store.
    with daemon.spawn("audit", "export") as pager:
        first = pager.stdout.read(1)
        daemon.cli(*ARCHIVE)
        assert (first + pager.stdout.read()).startswith(export)
    assert pager.returncode == 0
    wait_for(lambda: not daemon.processes("query"), "the export's process to end")
    daemon.cli(*ARCHIVE)
    before = data.stat().st_size
    add_megabytes(client, 3)
    daemon.cli("audit", "verify")
    assert data.stat().st_size - before < 1_500_000


def test_a_kill_at_any_step_loses_nothing(stopped, tmp_path):
    original = fixture(1, tmp_path / "original")
    audit(original, "reindex")
    export = audit(original, "export").stdout
    for step in itertools.count(1):
        home = shutil.copytree(original, tmp_path / str(step))
        killer = preload(stopped, BIN.parent / "tests/libkilling_step.so", KILL_AT_STEP=step)
        ended = run(*killer, stopped.program, *ARCHIVE, "--home", home, status=None).returncode
        assert audit(home, "verify").stdout.startswith("ok")
        audit(home, *ARCHIVE[1:])
        whole = audit(home, "export").stdout
        assert whole.startswith(export) and whole.startswith(unpacked(home))
        assert unpacked(home).startswith(export)
        assert sorted((home / "archive").iterdir()) == files(home)
        if ended == 0:
            break
        assert ended == -signal.SIGKILL
    assert step > 8


def test_a_file_that_a_kill_left_unlisted_is_not_doubled(stopped, tmp_path):
    home = fixture(1, tmp_path / "home")
    other = shutil.copytree(home, tmp_path / "other")
    audit(other, "archive", "--before", audit(home, "export").lines[200]["time"], "--yes")
    shutil.copytree(other / "archive", home / "archive")
    export = audit(home, "export").stdout
    audit(home, *ARCHIVE[1:])
    assert len(files(home)) == 2 and unpacked(home) == export


@pytest.mark.parametrize("age, days, archived", [
    (None, 89, False), (None, 113, True), ("1d", 2, True), ("never", 3650, False),
])
def test_the_daemon_archives_old_records_by_itself(stopped, age, days, archived):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
    stopped.edit_config({"audit": {"archiveAfter": age}})
    stopped.start().stop()
    export = stopped.cli("audit", "export").stdout
    stopped.start(preload(stopped, library, FAKETIME=f"+{days}d", FAKETIME_DONT_FAKE_MONOTONIC=1))
    # This takes its turn after any that was due.
    stopped.cli("audit", "archive", "--before", "2000-01-01", "--yes")
    assert unpacked(stopped.home) == (export if archived else "")


def test_wrong_requests_are_refused(stopped):
    assert "--before 30d" in stopped.cli("audit", "archive", "--yes", status=2).stderr
    assert "--before" in stopped.cli("audit", "archive", "--before", "soon", status=2).stderr
    stopped.edit_config({"audit": {"archiveAfter": 0}})
    assert "at least 1h, or never" in stopped.cli("serve", status=2).stderr
    if os.geteuid() == 0:
        os.chown(stopped.home / "store", 65534, 65534)
        assert "could not read an archive" in stopped.cli(*ARCHIVE, status=1).stderr
