"""`gatelatch harden` on OpenClaw's config file. real/ has the gateway's view of the result."""

import json
import hashlib
import os
import shutil

import pytest

from support import BIN
from support.gateway import parse_json5

AS_WRITTEN = """\
// My gateway
{
\tgateway: {
\t\t// was: TOKEN
\t\tauth: {mode: 'token', token: 'TOKEN'}, // keep me
\t\tport: 1234,
\t},
\ttools: {deny: ['canvas' /* noisy */], exec: {host: 'gateway'}},
\tmodels: {providers: {x: {apiKey: "provider-key"}}},
}
"""


@pytest.fixture
def path(gateway):
    return gateway.config_path


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")],
                         ids=["plain", "bom-and-crlf"])
def test_it_keeps_the_users_file_and_undo_gives_it_back(stopped, gateway, path, saved):
    token = gateway.token
    original = saved(AS_WRITTEN.replace("TOKEN", token)).encode()
    path.write_bytes(original)
    path.chmod(0o640)

    shown = stopped.cli("harden", "--yes")
    text = path.read_bytes().decode()
    config = parse_json5(text.lstrip("\ufeff"))
    assert config["agents"]["defaults"]["sandbox"]["backend"] == "gatelatch"
    assert config["tools"]["deny"] == ["canvas", "plugins", "gateway", "openclaw"]
    assert config["tools"]["codeMode"] == {"enabled": "auto", "executor": "quickjs"}
    assert config["plugins"]["entries"]["gatelatch"]["config"] == {
        "launcher": str(BIN / "gatelatch-jail"), "socket": str(stopped.home / "agent.sock")}
    assert all(comment in text for comment in ("// My gateway", "// keep me", "/* noisy */"))
    assert text.count("\r\n") in (0, text.count("\n"))
    assert path.stat().st_mode & 0o777 == 0o640
    assert path.with_name("openclaw.json.before-gatelatch").read_bytes() == original
    assert (stopped.home / "hardened").exists()

    assert '+\t\t\t\t"mode": "all",\n' in shown.stdout and "apiKey" in shown.stdout
    assert token not in shown.output and "provider-key" not in shown.output

    assert stopped.cli("harden", "--json").json["changes"] is False
    stopped.cli("harden", "--undo", "--yes")
    assert path.read_bytes() == original
    assert not (stopped.home / "hardened").exists()
    assert not list(gateway.folder.glob("*gatelatch"))


@pytest.mark.parametrize("flags, status", [(["--dry-run", "--yes"], 0), ([], 2)])
def test_nothing_is_written_without_consent(stopped, gateway, path, flags, status):
    before = path.read_bytes()
    assert '"gatelatch"' in stopped.cli("harden", *flags, status=status).stdout
    assert path.read_bytes() == before
    assert not list(gateway.folder.glob("*gatelatch")) and not (stopped.home / "hardened").exists()


def test_undo_keeps_later_edits_even_after_a_second_harden(stopped, gateway):
    before = gateway.config
    stopped.cli("harden", "--yes")
    denied = gateway.config["tools"]["deny"]
    gateway.edit_config({"ui": {"seamColor": "#123456"}, "tools": {"deny": [*denied, "pdf"]},
                         "gateway": {"terminal": {"enabled": True}}})
    stopped.cli("harden", "--yes")
    assert gateway.config["gateway"]["terminal"] == {"enabled": False}
    gateway.edit_config({"meta": {"lastTouchedVersion": "1"}})

    stopped.cli("harden", "--undo", "--yes")
    before["gateway"]["terminal"] = {"enabled": True}
    assert json.loads(gateway.config_path.read_text()) == {
        **before, "ui": {"seamColor": "#123456"}, "tools": {"deny": ["pdf"]},
        "meta": {"lastTouchedVersion": "1"}}


def test_undo_keeps_the_listed_agents_that_hardening_edited(stopped, gateway):
    own = [{"id": name, "sandbox": {"mode": "off"}} for name in ("main", "work")]
    gateway.edit_config({"agents": {"list": own}})
    stopped.cli("harden", "--yes")
    main, work = gateway.config["agents"]["list"]
    assert main["sandbox"]["mode"] == "all"
    gateway.edit_config({"agents": {"list": [main, work | {"name": "Work"}, {"id": "new"}]}})
    stopped.cli("harden", "--undo", "--yes")
    assert gateway.config["agents"]["list"] == [own[0], own[1] | {"name": "Work"}, {"id": "new"}]


def test_no_agent_keeps_a_way_out_of_the_jail(stopped, gateway):
    (gateway.folder / "agents.json5").write_text(
        "{entries: {'a.b': {sandbox: {mode: 'off'}, tools: {exec: {host: 'gateway'}}}, c: {}}}")
    gateway.edit_config({"agents": {"$include": "agents.json5"}, "plugins": {"allow": ["x"]}})
    stopped.cli("harden", "--yes")
    assert gateway.config["agents"]["entries"] == {
        "a.b": {"sandbox": {"mode": "all"}, "tools": {"exec": {"host": "sandbox"}}}}
    assert gateway.config["plugins"]["allow"] == ["x", "gatelatch"]
    assert stopped.cli("harden", "--json").json["changes"] is False


def test_it_lists_what_would_be_lost(stopped, gateway):
    gateway.edit_config({
        "tools": {"deny": ["nodes"]},
        "skills": {"entries": {"notion": {"apiKey": "k"}, "plain": {"enabled": True}}},
        "mcp": {"servers": {"files": {"command": "x"}}}})
    losses = stopped.cli("harden", "--dry-run", "--json").json["losses"]
    lost = {(loss["kind"], loss["name"]) for loss in losses}
    assert {("tool", "computer"), ("skill", "notion"), ("mcp", "files")} <= lost
    assert not {("tool", "pdf"), ("tool", "nodes"), ("skill", "plain")} & lost
    assert "each call waits for approval" in stopped.cli("harden", "--dry-run").stderr


@pytest.mark.parametrize("patch, name", [
    ({"agents": {"defaults": {"models": {"a/b": {"agentRuntime": {"id": "claude-cli"}}}}}},
     "claude-cli"),
    ({"agents": {"defaults": {"model": {"fallbacks": ["google-gemini-cli/m"]}}}},
     "google-gemini-cli"),
    ({"models": {"providers": {"p": {"models": [{"agentRuntime": {"id": "novel"}}]}}}}, "novel"),
    ({"agents": {"entries": {"main": {"runtime": {"type": "acp"}}}}}, "acp"),
    ({"plugins": {"enabled": False}}, "plugins.enabled"),
])
def test_it_stops_on_what_it_cannot_jail(stopped, gateway, path, patch, name):
    gateway.edit_config(patch)
    before = path.read_bytes()
    assert name in stopped.cli("harden", "--yes", status=1).stderr
    assert path.read_bytes() == before and not (stopped.home / "hardened").exists()


def test_undo_is_not_mistaken_for_damage_by_openclaw(stopped, gateway, path):
    """It puts its own backup in place of a config that has halved."""
    before = gateway.config
    stopped.cli("harden", "--yes")
    path.with_name("openclaw.json.bak").write_bytes(hardened := path.read_bytes())
    stopped.cli("harden", "--undo", "--yes")
    assert gateway.config == before and path.stat().st_size > len(hardened) / 2


def test_a_narrower_workspace_access_stands(stopped, gateway):
    gateway.edit_config({"agents": {"defaults": {"sandbox": {"workspaceAccess": "ro"}}}})
    stopped.cli("harden", "--yes")
    assert gateway.config["agents"]["defaults"]["sandbox"]["workspaceAccess"] == "ro"


def test_a_linked_config_stays_a_link(stopped, gateway, path, tmp_path):
    path.symlink_to(path.rename(tmp_path / "dotfile.json"))
    stopped.cli("harden", "--yes")
    assert path.is_symlink() and "gatelatch" in gateway.config["plugins"]["entries"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to act for another user")
def test_root_writes_and_runs_openclaw_as_the_owner(stopped, gateway, path, public_path):
    gateway.stop()
    theirs, callers = public_path / "openclaw.json", public_path / "callers"
    theirs.write_bytes(path.read_bytes())
    callers.touch()
    program = shutil.copy(gateway.programs / "openclaw", public_path)
    for each in public_path, theirs, callers, program:
        os.chown(each, 4242, 4243)
    stopped.cli("harden", "--yes", "--openclaw-config", theirs, "--openclaw", program,
                env={"ROOTS_SECRET": "s"})
    owners = [(each.stat().st_uid, each.stat().st_gid) for each in public_path.iterdir()]
    assert owners == [(4242, 4243)] * 5
    assert callers.read_text().split() == ["4242", "4242"]


def test_undo_does_not_follow_a_link_in_place_of_its_backup(stopped, path, tmp_path):
    stopped.cli("harden", "--yes")
    (private := tmp_path / "private.json").write_text('{"private": true}')
    (backup := path.with_name(path.name + ".before-gatelatch")).unlink()
    backup.symlink_to(private)
    assert "no link" in stopped.cli("harden", "--undo", "--yes", status=1).stderr
    assert "private" not in path.read_text()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to act for another user")
def test_root_does_not_follow_a_users_link_to_a_file_of_its_own(stopped, public_path, tmp_path):
    (roots := tmp_path / "service.json").write_text("{}")
    (link := public_path / "openclaw.json").symlink_to(roots)
    os.lchown(link, 4242, 4243)
    assert "link" in stopped.cli("harden", "--yes", "--openclaw-config", link, status=1).stderr
    assert roots.read_text() == "{}"


def test_undo_removes_the_jails_folders_and_hands_over_the_agents_home(stopped, gateway):
    digest = hashlib.sha256(f"rw {gateway.workspace}".encode()).hexdigest()[:8]
    sites = gateway.folder / "gatelatch"
    stopped.cli("harden", "--yes")
    for name in f"main-{digest}/home/notes", f"main-{digest}/tools/npmrc", "main.browser/home/a":
        (sites / name).parent.mkdir(parents=True)
        (sites / name).write_text("kept")

    said = stopped.cli("harden", "--undo", "--yes").output
    (moved,) = gateway.workspace.glob("from-jail-*")
    assert (moved / "home/notes").read_text() == "kept" and str(moved) in said
    assert not list(gateway.folder.glob("*gatelatch*"))


def test_undo_moves_the_first_releases_stage_to_the_root(stopped, gateway):
    root = gateway.workspace
    stopped.cli("harden", "--yes")
    for folder in gateway.folder / "gatelatch", root / ".gatelatch", root / ".openclaw/jail/tmp":
        folder.mkdir(parents=True)
    for name in "top.csv", "TOOLS.md", ".env":
        (root / ".gatelatch" / name).write_text(name)
    (root / "top.csv").symlink_to(".gatelatch/top.csv")

    said = stopped.cli("harden", "--undo", "--yes").output
    assert "agent-1-TOOLS.md\n" in said and "agent-1-.env\n" in said
    assert (root / "top.csv").read_text() == "top.csv" and not (root / "top.csv").is_symlink()
    assert not list(root.glob(".*"))


def test_an_install_in_another_place_replaces_the_earlier_plugin(stopped, gateway, tmp_path):
    gateway.edit_config({"plugins": {"load": {"paths": ["/srv/mine"]}}})
    before = gateway.config
    for name in "bin", "libexec", "share/gatelatch":
        shutil.copytree(BIN.parent / name, tmp_path / "earlier" / name)
    stopped.program = tmp_path / "earlier/bin/gatelatch"
    stopped.cli("harden", "--yes")
    stopped.program = BIN / "gatelatch"
    stopped.cli("harden", "--yes")
    assert gateway.config["plugins"]["load"]["paths"] == [
        "/srv/mine", str(BIN.parent / "share/gatelatch/plugin")]
    stopped.cli("harden", "--undo", "--yes")
    assert gateway.config == before


MOVE = "--move-key", "tea:TEA_KEY=https://tea.test"
BLOCK = """\
  tea:
    url: "https://tea.test"

    variable: "TEA_KEY"
    file: credentials/tea
"""


@pytest.fixture
def moved(stopped, gateway):
    """The file of a skill's key, which has moved."""
    gateway.edit_config({"skills": {"entries": {"tea": {"env": {"TEA_KEY": "hush-1"}}}}})
    stopped.cli("harden", "--yes", *MOVE)
    return stopped.home / "credentials/tea"


@pytest.mark.parametrize("entry", [None, BLOCK], ids=["line", "block"])
def test_undo_takes_a_skills_credential_out_so_that_the_key_can_move_again(stopped, moved, entry):
    other = '  other:\n    url: "https://other.test"\n    environment: OTHER\n'
    head, line = stopped.config_path.read_text().split("\ncredentials:\n")
    stopped.config_path.write_text(f"{head}\ncredentials:\n{entry or line}{other}")

    assert "tea has its key back" in stopped.cli("harden", "--undo", "--yes").stderr
    text = stopped.config_path.read_text()
    assert not moved.exists() and "tea.test" not in text and other in text
    stopped.cli("harden", "--yes", *MOVE)
    assert moved.read_text() == "hush-1"


def test_undo_keeps_a_credential_whose_key_has_changed(stopped, moved):
    moved.write_text("newer")
    stopped.cli("harden", "--undo", "--yes")
    assert "delete it from" in stopped.cli("harden", "--yes", *MOVE, status=1).stderr
    assert moved.read_text() == "newer"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to act for another user")
def test_roots_undo_leaves_the_daemons_config_to_its_user(stopped, moved, public_path):
    home = shutil.copytree(stopped.home, public_path / "home")
    for each in home, *home.rglob("*"):
        os.chown(each, 4242, 4243)
    stopped.cli("harden", "--undo", "--yes", "--home", home)
    assert not (home / "credentials/tea").exists()
    assert (home / "gatelatch.yaml").stat().st_uid == 4242
