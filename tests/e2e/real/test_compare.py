"""`gatelatch policy compare`, which needs the Node that OpenClaw runs on."""

import json
import os

import pytest
import yaml

from support import BIN, CACHE, StandIn, run
from support.jail import ORDINARY_UID
from support.openclaw import RELEASES, program_of

PATH = {"PATH": f"{CACHE}/node/bin:/usr/bin:/bin"}


def closed(**members):
    return {"type": "object", "additionalProperties": False, "properties": members}


def later_release(folder, version="2027.1.1"):
    """A package with OpenClaw's layout, in which a few things are new."""
    schemas = {"validateCronAddParams": closed(name={}, payload=closed(kind={}, spell={})),
               "validateJobRemovalParams": closed(id={}, cascade={}),
               "validateCronListParams": closed(colour={}),
               "validateTeaBrewParams": closed(pot=closed(size={}, lid={}), leaves={})}
    files = {
        "package.json": json.dumps({"version": version, "type": "module"}), "openclaw.mjs": "",
        "dist/gateway/protocol/index.js": "\n".join(
            f"export const {name} = {json.dumps({'schema': schema})};"
            for name, schema in schemas.items()),
        "dist/chunk-1.mjs": """
            export function listCoreGatewayMethodNames() {
              return ["cron.add", "cron.remove", "cron.list", "tea.brew",
                      `uid.${process.getuid()}`];
            }
            export function resolveLeastPrivilegeOperatorScopesForMethod() {
              return ["operator.write"];
            }
            export function listChatCommands() { return [{ textAliases: ["/help", "/brew"] }]; }
            const remove = (params) => check(params, validateJobRemovalParams, "cron.remove");
            const BREWED = "tea.brewed: #1";
            const GATEWAY_EVENTS = ["tick", BREWED];"""}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "openclaw.mjs"


def compare(program, *flags, policy="default", **options):
    return run(BIN / "gatelatch", "policy", "compare", "--openclaw", program, "--policy", policy,
               *flags, **{"env": PATH, **options})


@pytest.mark.parametrize("release", RELEASES)
def test_the_catalog_has_all_of_each_known_release(release, tmp_path):
    if not program_of(release).exists():
        pytest.skip("run scripts/deps releases")
    assert compare(program_of(release), "--json", env={**PATH, "HOME": tmp_path}).json == {
        "release": release, "known": True, "methods": [], "params": {}, "events": [],
        "commands": []}


def test_what_is_new_becomes_a_policy_once_it_is_filled_in(tmp_path):
    program, policy = later_release(tmp_path / "package"), tmp_path / "policy.yaml"
    text = compare(program).stdout
    catalog = yaml.safe_load(text)["catalog"]
    assert catalog["methods"][0] == {
        "names": "tea.brew", "effect": "FILL-IN", "native": "write", "params": ["pot", "leaves"]}
    assert catalog["params"] == {"cron.add": ["payload.spell"], "cron.remove": ["cascade"]}
    assert [entry["names"] for entry in catalog["events"] + catalog["commands"]] == [
        "tea.brewed: #1", "brew"]

    policy.write_text(text)
    assert "FILL-IN" in run(BIN / "gatelatch", "policy", "check", policy, status=2).stderr
    policy.write_text(text.replace("FILL-IN", "apps"))
    again = compare(program, policy=policy)
    assert again.stdout == "" and "has all of OpenClaw 2027.1.1" in again.stderr


def test_a_running_gateway_adds_its_plugins_methods(make_daemon, tmp_path, request):
    standin = StandIn(tmp_path / "openclaw").become("2027.1.1", "tea.brew", "bank.pay")
    request.addfinalizer(standin.stop)
    daemon = make_daemon(standin).init().start(wait="readyz")
    found = daemon.cli("policy", "compare", "--json", "--openclaw", later_release(tmp_path / "new"),
                       env=PATH).json
    assert [each["name"] for each in found["methods"]] == [
        "tea.brew", f"uid.{os.getuid()}", "bank.pay"]


def test_it_runs_the_packages_code_as_the_packages_owner(public_path):
    program, owner = later_release(public_path), os.getuid() or ORDINARY_UID
    os.chown(public_path, owner, -1)
    assert f"uid.{owner}\n" in compare(program).stdout


def test_it_says_what_it_cannot_read(tmp_path):
    assert "--openclaw" in compare("/bin/echo", status=1).stderr
    assert "too old" in compare(later_release(tmp_path, "2026.6.35"), status=1).stderr
    (tmp_path / "dist/chunk-1.mjs").unlink()
    (tmp_path / "package.json").write_text('{"version": "2027.1.1"}')
    assert "no function listCore" in compare(tmp_path / "openclaw.mjs", status=1).stderr
