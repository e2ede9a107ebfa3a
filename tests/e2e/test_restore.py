"""A state folder that is restored, put back or moved, and key files that are lost."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest

from support import Refused, run, stored, wait_for

SOUL = {"agentId": "main", "name": "SOUL.md", "content": "Changed.\n"}
DATA = "store/data.mdb"


def copy(source, target):
    """As `cp -a` would, but for the sockets of a daemon that runs."""
    shutil.copytree(source, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.sock"))


def replace_folder(old, home):
    shutil.rmtree(home)
    run("cp", "-a", old, home)


def copy_over(old, home):
    run("cp", "-a", f"{old}/.", home)


def copy_over_and_delete(old, home):
    """As `rsync -a --inplace --delete`."""
    copy_over(old, home)
    for path in (home / "store").iterdir():
        if not (old / "store" / path.name).exists():
            path.unlink()


def replace_data(old, home):
    (old / DATA).rename(home / DATA)


def overwrite_data(old, home):
    run("cp", "-a", old / DATA, home / DATA)


def hold(daemon):
    client = daemon.connect("operator")
    client.send("agents.files.set", SOUL)
    return client.token, daemon.wait_approval()["id"]


def is_locked_down(daemon):
    return daemon.cli("lockdown", "--status", "--json", status=None).json["lockdown"]


def assert_restored(daemon, gateway, token, held):
    daemon.start(wait="readyz").wait_approval("cancelled", id=held)
    assert is_locked_down(daemon)
    wait_for(lambda: "is a backup or a copy" in daemon.log, "the warning")
    daemon.cli("lockdown", "--lift")
    with pytest.raises(Refused):
        daemon.connect(token=token)
    assert len(gateway.received("agents.files.set")) == 1

    fresh = daemon.mint("viewer")
    daemon.restart(wait="readyz").connect(token=fresh).call("health")
    assert len(daemon.records(kind="store", event="restored")) == 1
    daemon.cli("audit", "verify")


def assert_whole(daemon, token, held):
    daemon.start(wait="readyz").connect(token=token).call("health")
    assert daemon.approvals(id=held, state="pending") and not is_locked_down(daemon)
    assert not daemon.records(kind="store", event="restored")


def test_a_backup_has_the_keys_that_were_moved(daemon, tmp_path):
    (daemon.home / "credentials").mkdir()
    (daemon.home / "credentials/model").write_text("the only copy")
    daemon.cli("audit", "backup", tmp_path / "backup")
    assert (tmp_path / "backup/credentials/model").read_text() == "the only copy"


def test_a_backup_brings_nothing_back_to_life(daemon, gateway, tmp_path):
    token, held = hold(daemon)
    daemon.cli("audit", "backup", tmp_path / "backup")
    assert "exists" in daemon.cli("audit", "backup", tmp_path / "backup", status=1).stderr
    daemon.cli("audit", "verify", "--home", tmp_path / "backup")
    daemon.cli("approvals", "approve", held, "--yes")
    daemon.cli("token", "revoke", token.id)
    daemon.stop()

    replace_folder(tmp_path / "backup", daemon.home)
    assert "is a backup" in daemon.cli("audit", "moved", status=1).stderr
    assert_restored(daemon, gateway, token, held)


@pytest.mark.parametrize("put_back", [replace_folder, copy_over, copy_over_and_delete, replace_data,
                                      overwrite_data])
def test_a_copy_that_is_put_back_brings_nothing_back_to_life(daemon, gateway, tmp_path, put_back):
    token, held = hold(daemon)
    # No start or stop comes between the copy and what it lacks.
    daemon.rpc("audit.checkpoint")
    copy(daemon.home, tmp_path / "old")
    daemon.cli("approvals", "approve", held, "--yes")
    daemon.cli("token", "revoke", token.id)
    daemon.kill()

    put_back(tmp_path / "old", daemon.home)
    assert_restored(daemon, gateway, token, held)


def test_a_copy_stays_one_when_something_else_opens_it_first(daemon, gateway, tmp_path):
    token, held = hold(daemon)
    daemon.stop()
    copy(daemon.home, tmp_path / "old")
    daemon.start(wait="readyz").cli("approvals", "approve", held, "--yes")
    daemon.stop()

    copy_over(tmp_path / "old", daemon.home)
    daemon.cli("audit", "reindex")
    assert "is older" in daemon.cli("audit", "moved", status=1).stderr
    assert_restored(daemon, gateway, token, held)


def test_a_crash_new_modes_and_a_renamed_folder_are_no_copy(daemon, tmp_path):
    token, held = hold(daemon)
    daemon.kill()
    # A power cut can lose the last renaming.
    [anchor] = (daemon.home / "store").glob("anchor.*")
    anchor.rename(anchor.with_name("anchor.0"))
    run("chown", "-R", os.getuid(), daemon.home)
    run("chmod", "-R", "go=", daemon.home)
    run("touch", *(daemon.home / "store").iterdir())
    daemon.home.rename(tmp_path / "elsewhere").rename(daemon.home)
    assert_whole(daemon, token, held)


def test_a_store_from_before_anchors_is_no_copy(stopped):
    with tarfile.open(Path(__file__).with_name("data") / "store-v1.tar.xz") as archive:
        archive.extractall(stopped.home)
    stopped.start(wait="readyz").restart(wait="readyz")
    assert not is_locked_down(stopped) and not stopped.records(kind="store", event="restored")


def test_a_move_keeps_everything(daemon, tmp_path):
    token, held = hold(daemon)
    assert "stop it first" in daemon.cli("audit", "moved", status=1).stderr
    daemon.stop()
    assert daemon.cli("audit", "moved", "--json").json == {"moved": False}
    copy(daemon.home, tmp_path / "old")
    replace_folder(tmp_path / "old", daemon.home)
    assert daemon.cli("audit", "moved", "--json").json == {"moved": True}
    assert_whole(daemon, token, held)
    assert daemon.records(kind="store", event="moved")[0]["user"]


@pytest.mark.parametrize("damage", [None, b"", b"nonsense" * 999], ids=["lost", "empty", "long"])
@pytest.mark.parametrize("name, cure", [
    ("audit.key", ["audit", "rekey"]), ("redact.key", ["init"]), ("tokens.pem", ["init"]),
    ("approvals.key", None), ("egress.key", None)])
def test_each_key_file_has_a_way_out_that_its_error_names(daemon, gateway, name, cure, damage):
    _, held = hold(daemon)
    daemon.stop()
    path = daemon.home / "keys" / name
    path.unlink() if damage is None else path.write_bytes(damage)
    if cure or damage is not None:
        said = daemon.cli("serve", status=None).stderr
        assert name in said and (damage is None or "remove it" in said)
        assert not cure or f"`gatelatch {' '.join(cure)}`" in said
    path.unlink(missing_ok=True)
    if cure:
        daemon.cli(*cure)

    daemon.start(wait="readyz").connect("viewer").call("health")
    daemon.cli("approvals", "approve", held, "--yes", status=None)
    daemon.wait_approval("cancelled" if name == "approvals.key" else "applied", id=held)
    daemon.cli("audit", "verify")


def test_a_new_audit_key_is_recorded_and_old_checkpoints_still_count(daemon, tmp_path):
    token, held = hold(daemon)
    former = daemon.cli("audit", "key").stdout.strip()
    (saved := tmp_path / "checkpoint").write_text(daemon.cli("audit", "checkpoint").stdout)
    daemon.stop()
    assert "is not lost" in daemon.cli("audit", "rekey", status=1).stderr

    for _ in range(2):
        (daemon.home / "keys/audit.key").unlink()
        key = daemon.cli("audit", "rekey", "--json").json["key"]
    assert daemon.records(kind="store", event="rekeyed")[0]["formerKey"] == former != key
    assert_whole(daemon, token, held)
    daemon.cli("audit", "verify", "--key", key, "--checkpoint", saved)
    daemon.cli("audit", "verify", "--key", former, status=1)


def test_a_new_audit_key_never_signs_over_a_damaged_log(daemon):
    daemon.stop()
    with stored.tables(daemon.home) as tables:
        tables.delete("records", max(tables.items("records")))
    (daemon.home / "keys/audit.key").unlink()
    assert "damaged" in daemon.cli("audit", "rekey", status=1).stderr
    assert not list((daemon.home / "keys").glob("audit.*"))
