"""`gatelatch gateway run`, with small programs in the gateway's place."""

import json
import re
import signal
import socket
from pathlib import Path

import pytest

from support import StandIn, wait_for
from support.jail import descendants, wait_gone
from support.jailed import SECRET, Owner
from support.system import PATIENCE, ROOT, free_port

WAITS = "echo up; while :; do sleep 0.1; done"
# Takes the daemon's first connection and prints what it is sent. Exits 0 the first time.
LISTENS = """
import os, socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("sent", server.accept()[0].recv(4), flush=True)
mark = os.environ["OPENCLAW_STATE_DIR"] + "/ran"
if os.path.exists(mark):
    sys.exit(9)
open(mark, "w")
"""


@pytest.fixture
def owner():
    owner = Owner(StandIn)
    try:
        yield owner.harden().start()
    finally:
        owner.finish()


def inside(owner, script, *args, **options):
    owner.own()
    return owner.cli("gateway", "run", "--", "sh", "-c", script, "sh", *args, **options)


def test_it_has_its_own_folders_alone_and_gives_its_status(owner):
    seen = inside(owner, "ls -A ~; echo x >~/.openclaw/workspace/made; exit 7", status=7)
    assert owner.diary.name not in seen.stdout and ".openclaw" in seen.stdout
    assert (owner.gateway.workspace / "made").exists()
    inside(owner, "true")
    assert len(owner.gateway_jails()) == 2


def test_a_signal_reaches_it_and_it_ends_with_the_command(owner):
    jail = owner.start_jail("--", "sh", "-c", f"trap 'exit 5' TERM; {WAITS}")
    jail.wait_until(lambda: "up" in jail.output, "it ran")
    assert "another `gatelatch gateway run`" in inside(owner, "true", status=1).stderr
    assert jail.stop() == 5
    jail = owner.start_jail("--", "sh", "-c", WAITS)
    jail.wait_until(lambda: jail.output.count("up") == 2, "it ran again")
    pids = descendants(jail.process.pid)
    jail.stop(signal.SIGKILL)
    wait_gone(pids)


def test_a_gateway_that_has_served_and_exits_with_0_is_restarted(owner):
    jail = owner.start_jail("--", "python3", "-c", LISTENS, owner.gateway.port)
    assert jail.process.wait(PATIENCE) == 9, jail.output
    assert jail.output.count("sent b'GET '") == 2


def test_the_daemon_does_not_send_it_a_new_token_from_outside_its_state_folder(owner):
    owner.token_path.write_text(owner.gateway.token)
    (link := owner.gateway.folder / "token").symlink_to(owner.token_path)
    owner.edit_config({"upstream": {"openclawConfig": None, "tokenFile": str(link)}})
    owner.own()
    owner.env["OPENCLAW_CONFIG_PATH"] = str(owner.gateway.config_path)
    owner.restart().start_puppet()
    (owner.home / "loot").write_text("a-key-of-the-daemons")
    owner.own()
    assert owner.inside(f"os.mkdir('d'), os.symlink('{owner.home}/loot', 'd/token')") == "done"
    (link.parent / "d/token").rename(link)
    owner.gateway.drop()
    wait_for(lambda: "outside its state folder" in owner.log, "its refusal")


def test_it_needs_a_daemon_a_hardened_config_and_no_other_gateway(owner):
    with socket.create_server(("127.0.0.1", owner.gateway.port)):
        assert "outside a jail" in inside(owner, "true", status=1).stderr
    policy = owner.gateway.folder / "jail.yaml"
    policy.write_text("{}")
    owner.own()
    owner.cli("gateway", "run", "--policy", policy, "--", "sh", "-c", f"! rm {policy}")
    before = owner.gateway.config
    owner.gateway.edit_config({
        "plugins": {"entries": {"gatelatch": {"config": {"policy": str(policy)}}}}})
    assert "the gateway could change" in inside(owner, "true", status=2).stderr
    owner.gateway.write_config(before)
    owner.stop()
    assert "gatelatch serve" in inside(owner, "true", status=1).stderr
    owner.gateway.edit_config({"plugins": None})
    assert "gatelatch harden" in inside(owner, "true", status=2).stderr


def test_what_node_is_told_to_load_first_is_there(owner):
    (owner.user_home / "trace.cjs").write_text("traced")
    options = {"NODE_OPTIONS": f'--no-warnings --require="{owner.user_home}/trace.cjs"'}
    assert inside(owner, "cat ~/trace.cjs", env=options).stdout == "traced"


def test_a_service_waits_for_the_daemon(owner):
    owner.stop()
    jail = owner.start_jail("--wait", "--", "echo", "ran")
    jail.wait_until(lambda: "waiting" in jail.output, "it waited")
    owner.start()
    assert jail.process.wait(PATIENCE) == 0 and "ran" in jail.output


def test_only_the_operators_links_lead_out_of_its_folders(owner):
    private = owner.user_home / "private"
    private.mkdir()
    (private / "plans").write_text(SECRET)
    for folder, shown in (owner.gateway.workspace, False), (owner.gateway.folder, True):
        (link := folder / "two").symlink_to(private)
        owner.gateway.edit_config({
            "agents": {"entries": {"main": {}, "two": {"workspace": str(link)}}}})
        seen = inside(owner, 'cat "$1/plans"', link, status=None)
        assert (seen.stdout == SECRET) == shown == ("name the real path" not in seen.stderr)


def test_a_folder_that_an_mcp_server_lacks_is_named_with_the_line_that_gives_it(owner):
    notes = owner.user_home / "notes"
    notes.mkdir()
    (notes / "tea").write_text("oolong\n")
    owner.gateway.edit_config({
        "mcp": {"servers": {"notes": {"command": "cat", "args": [str(notes)]}}}})
    jail = owner.start_jail("--", "sh", "-c", f"cat {notes}/tea; {WAITS}")
    jail.wait_until(lambda: "No such file" in jail.output, "it ran")
    file, line = re.search(r"mcp.servers.notes: .* add to (\S+): (.*)", jail.output).groups()
    assert line in owner.cli("harden", "--dry-run", "--json").json["losses"][-1]["fix"]
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(line)
    jail.wait_until(lambda: "oolong" in jail.output, "it had the folder")


def test_a_webhook_comes_in_only_by_the_route_that_harden_names(owner):
    port = free_port()
    owner.gateway.edit_config({"channels": {"telegram": {"webhookUrl": "https://a.test/",
                                                         "webhookPort": port}}})
    owner.start_puppet(port)
    sent = {"X-Telegram-Bot-Api-Secret-Token": "s", "X-OpenClaw-Scopes": "operator.admin",
            "X-Forwarded-For": "127.0.0.1"}
    assert owner.http("/telegram-webhook", "POST", {}, sent).status == 404

    fix = owner.cli("harden", "--dry-run", "--json").json["losses"][-1]["fix"]
    with owner.policy_path.open("a") as policy:
        print(fix.partition("policy.yaml: ")[2], file=policy)
    owner.cli("policy", "reload")
    owner.http("/telegram-webhook", "POST", {"update_id": 1}, sent)
    [headers] = [request.headers for request in owner.gateway.http_requests]
    assert headers["X-Telegram-Bot-Api-Secret-Token"] == "s"
    assert not any(map(headers.get, ("X-OpenClaw-Scopes", "X-Forwarded-For", "Authorization")))
    owner.cli("lockdown", "--yes")
    assert owner.http("/telegram-webhook", "POST", {}, sent).status == 503


def test_what_the_operator_adds_while_it_is_stopped_needs_nothing_more(owner):
    inside(owner, "true")
    port = free_port()
    owner.gateway.edit_config({
        "models": {"providers": {"local": {"baseUrl": f"http://localhost:{port}/v1"}}}})
    with socket.create_server(("127.0.0.1", port)) as server:
        server.settimeout(PATIENCE)
        owner.start_jail("--", "curl", f"http://localhost:{port}/")
        with server.accept()[0] as client:
            assert client.recv(4) == b"GET "


def test_a_new_host_in_its_config_opens_without_a_restart(owner):
    owner.start_puppet()
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        dial = f"kept = socket.create_connection({address})"
        assert owner.inside(dial) == "ECONNREFUSED"
        owner.gateway.edit_config({"mcp": {"servers": {"far": {"url": "http://%s:%d/" % address}}}})
        owner.own()
        wait_for(lambda: owner.inside(dial) == "done", "its rule")
        server.settimeout(PATIENCE)
        server.accept()[0].close()
    assert len(owner.gateway_jails()) == 1


def test_a_new_folder_in_its_config_restarts_it_with_the_new_jail(owner):
    skills = owner.user_home / "skills"
    skills.mkdir()
    (skills / "found").write_text("a skill\n")
    jail = owner.start_jail("--", "sh", "-c", f"cat {skills}/found; {WAITS}")
    jail.wait_until(lambda: "up" in jail.output, "it ran")
    assert "a skill" not in jail.output
    owner.gateway.edit_config({"skills": {"load": {"extraDirs": [str(skills)]}}})
    owner.own()
    jail.wait_until(lambda: "a skill" in jail.output, "it had the folder")


def test_a_request_for_more_than_the_agents_jail_is_refused(owner):
    state, other = owner.gateway.folder, owner.user_home / "other"
    workspace = owner.gateway.workspace
    owner.gateway.edit_config({"agents": {"entries": {
        "main": {"workspace": str(workspace)}, "other": {"workspace": str(other)}}}})
    owner.gateway.edit_config({"agents": {"defaults": {"sandbox": {"docker": {"binds": [
        f"{owner.user_home}/bound:/b:ro", f"{workspace}/skills:/s:rw"]}}}}})
    (owner.user_home / "bound").mkdir()
    (workspace / "skills").mkdir()
    (state / "gatelatch/other-01234567/home").mkdir(parents=True)

    def mount(source, mode="ro", **more):
        return {"filesystem": {"mounts": {"/m": {"source": str(source), "mode": mode, **more}}}}

    plain = "--label agent=main"
    cases = [
        (plain, mount(workspace), "ran"),
        ("--label agent=other", mount(state / "gatelatch/other-01234567/home", "rw"), "ran"),
        (plain, mount(state / "gatelatch/other-01234567/home", "rw"), "may not have"),
        (plain, mount(owner.diary), "may not have"),
        (plain, mount(owner.user_home / "bound"), "ran"),
        (plain, mount(owner.user_home / "bound", "rw"), "may not have"),
        (plain, mount(f"{workspace}/../../diary.txt"), "may not have"),
        (plain, mount(other), "may not have"),
        (plain, mount(workspace, "rw"), "may not have"),
        (plain, mount(workspace / "skills", "rw"), "may not have"),
        (plain, mount(owner.top / "programs", "rw"), "may not have"),
        (plain, mount(workspace / "link"), "symlink"),
        (plain, {"network": {"allow": [{"host": "example.test"}]}}, "allow"),
        (plain, {"process": {"allowedEnvironment": ["*"]}}, "allowedEnvironment"),
        (plain, {"unrecorded": True}, "recorded"),
        ("--policy agent", {"resources": {"memoryMb": 99999}}, "memoryMb"),
        ("--policy build", {}, "jail policy is agent"),
        ("--label agent=nobody", {}, "no agent"),
        ("--role operator", {}, "no such flag"),
        ("--gateway", {}, "no such flag"),
        ("--policy agent --join mine", {}, "holds no jail"),
    ]
    optional = json.dumps(mount(owner.diary, optional=True))
    inside(owner, f"GATELATCH_JAIL_POLICY='{optional}' {owner.launcher} run -- test ! -e /m")
    (workspace / "link").symlink_to(owner.diary)
    script = "".join(f"GATELATCH_JAIL_POLICY='{json.dumps(policy)}' {owner.launcher} run {flags} "
                     "-- echo ran 2>&1; echo $?\n" for flags, policy, _ in cases)
    lines = inside(owner, script).stdout.splitlines()
    for case, said, status in zip(cases, lines[::2], lines[1::2], strict=True):
        assert case[2] in said and status == ("0" if case[2] == "ran" else "125"), (case, said)


def test_a_tool_jail_gets_signals_and_ends_with_its_asker(owner):
    launch = f"GATELATCH_JAIL_POLICY={{}} {owner.launcher} run -- sh -c"
    script = f"""mkfifo /tmp/out; {launch} "trap 'exit 4' TERM; {WAITS}" >/tmp/out &
        read up </tmp/out; kill $!; wait $!; echo $?
        {launch} "{WAITS}" >/tmp/out & exec </tmp/out; read up; kill -9 $!; cat"""
    assert inside(owner, script).stdout == "4\n"
    wait_for(lambda: not owner.cli("jail", "list", "--json").lines, "both jails to end")


def test_it_may_make_only_the_plugins_calls_to_the_daemon(owner):
    script = """import json, socket, sys
for op in sys.argv[2:]:
    peer = socket.socket(socket.AF_UNIX)
    peer.connect(sys.argv[1])
    peer.sendall(json.dumps({"op": op, "params": {"holds": "mine"}}).encode() + b"\\n")
    print(peer.makefile().readline(), end="")"""
    source = "".join(file.read_text() for file in (ROOT / "plugin").rglob("*.js"))
    own = {*re.findall(r'"(agent\.[a-z]+)"', source), "lockdown.get"}
    others = {"jail.launch", "doctor.submit", "gateway.write", "egress.fetch"}
    ops = sorted(own | others)
    answers = dict(zip(ops, owner.cli(
        "gateway", "run", "--", "python3", "-c", script, owner.home / "agent.sock", *ops).lines,
        strict=True))
    assert answers["lockdown.get"]["ok"] and "agent.tool" in own
    assert {op for op in ops if "may not make this call" in str(answers[op])} == others


def test_a_fifo_in_its_configs_place_stalls_neither_the_daemon_nor_the_command(owner):
    jail = owner.start_jail("--", "sh", "-c", f"mkfifo ~/.openclaw/pipe; {WAITS}")
    jail.wait_until(lambda: "up" in jail.output, "it ran")
    (owner.gateway.folder / "pipe").rename(owner.gateway.config_path)
    jail.wait_until(lambda: "openclaw.json" in jail.output, "it complained")
    owner.reload()
    wait_for(lambda: "reloaded" in owner.log, "the daemon to read its files again")
    assert owner.rpc("daemon.status")["ok"]
    assert jail.stop() == 128 + signal.SIGTERM


def test_a_held_jail_is_one_agents_and_keeps_the_operators_mounts(owner):
    policy = owner.user_home / "agent.yaml"
    policy.write_text(json.dumps({"filesystem": {
        "writable": ["/data"], "mounts": {"/data/diary": {"source": str(owner.diary)}}}}))
    owner.gateway.edit_config({
        "agents": {"entries": {"main": {}, "other": {}}},
        "plugins": {"entries": {"gatelatch": {"config": {"policy": str(policy)}}}}})
    cover = {"filesystem": {"mounts": {"/data/diary": {"source": str(owner.gateway.workspace)}}}}
    said = inside(owner, """export GATELATCH_JAIL_POLICY={}; mkfifo /tmp/out
        sleep 999 | $1 hold agent-a --policy $2 --label agent=main >/tmp/out & read up </tmp/out
        join="$1 run --join agent-a --policy $2 --label"
        $join agent=main -- cat /data/diary; $join agent=other -- true
        GATELATCH_JAIL_POLICY=$3 $join agent=main -- true""",
                  owner.launcher, policy, json.dumps(cover), status=125)
    assert said.stdout == SECRET
    assert "other holds no jail" in said.stderr and "/diary lies in a mount" in said.stderr


def test_openat2_works_within_its_bounds_and_makes_no_setuid_program(owner):
    script = """import ctypes, os, struct
os.chdir(os.environ["OPENCLAW_STATE_DIR"] + "/workspace")
for name, mode in ("made", 0o600), ("setuid", 0o4755), ("../above", 0o600), ("SOUL.md", 0o600):
    how = struct.pack("QQQ", os.O_CREAT | os.O_RDWR, mode, 8)  # RESOLVE_BENEATH
    print(ctypes.CDLL(None).syscall(437, -100, name.encode(), how, len(how)) >= 0)"""
    said = owner.cli("gateway", "run", "--", "python3", "-c", script).stdout
    assert said.split() == ["True", "False", "False", "False"]
