"""A hardened agent has its owner's programs, settings, skills and tools, on the real gateway."""

import re
import shutil
import sys
import uuid

import pytest

from support import say, tool
from support.agent import listed, request_in, shell
from support.sites import PNG, Sites, new_host
from support.system import CACHE, ROOT, run

from .test_agent_useful import site  # noqa: F401

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")


@pytest.fixture(scope="module")
def host(hardened_session, tmp_path_factory):
    """A folder of the owner's, which the config names until this file's tests end."""
    gateway, folder = hardened_session.gateway, tmp_path_factory.mktemp("host")
    before, workspace = gateway.config, gateway.workspace

    for name in ("in", "out"):
        (folder / name).mkdir()
    (folder / "in/a").write_text("tea\n")
    gateway.edit_config({
        "tools": {"exec": {"pathPrepend": [
            f"{folder}/venv/bin", f"{workspace}/own/bin", str(workspace), "/var/tmp", "."]}},
        "skills": {"entries": {"tally": {"env": {"CITY": "Oslo", "TALLY_TOKEN": "s"}}}},
        "agents": {"defaults": {"sandbox": {"docker": {
            "binds": [f"{folder}/in:/in:ro", f"{folder}/out:/out:rw"],
            "dangerouslyAllowExternalBindSources": True,
            "setupCommand": f"cat /in/a >> /out/b # for {folder}"}}}},
        "browser": {"ssrfPolicy": {"allowedHostnames": ["127.0.0.1"]}},
        "mcp": {"servers": {"tea": {
            "command": sys.executable, "args": [str(ROOT / "tests/helpers/mcp_server.py")]}}}})
    yield folder
    gateway.write_config(before)


@pytest.fixture
def at_home(agent):
    """Writes files into the gateway's home folder, until the test ends."""
    made = []

    def put(name, text):
        made.append(agent.gateway.folder / name)
        made[-1].parent.mkdir(parents=True, exist_ok=True)
        made[-1].write_text(text)

    yield put
    for file in made:
        file.unlink()


def test_programs_run_with_their_libraries_and_without_their_secrets(host, agent):
    venv = host / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    (next(venv.glob("lib/*/site-packages")) / "tea.py").write_text("print('brewed')")
    (venv / "bin/.env").write_text("hunter2")
    (venv / "pip.conf").write_text("hunter2")
    agent.put({"own/bin/ls": "#!/bin/sh\necho own"})
    (agent.workspace / "own/bin/ls").chmod(0o755)

    turn = agent.stranger(
        shell(f"python -c 'import tea'; ls; {CACHE}/node/bin/node -p 6*7"),
        shell(f"cat {venv}/bin/.env {venv}/pip.conf; touch {venv}/bin/x own/bin/x"),
        shell("echo $PATH"))
    assert turn.results[0].split() == ["brewed", "own", "42"]
    assert "hunter2" not in turn.results[1] and turn.results[1].count("Read-only") == 2
    assert not {str(agent.workspace), "/var/tmp", "."} & set(turn.results[2].split(":"))


def test_git_pip_and_npm_have_the_owners_settings_without_secrets(agent, at_home):
    at_home(".gitconfig", "[user]\nname = Ada\n[http]\nextraHeader = Authorization: hunter2\n")
    at_home(".config/pip/pip.conf", "[global]\nindex-url = https://ada:hunter2@pypi.test/simple\n")
    at_home(".npmrc", "@tea:registry=https://npm.test/\n//npm.test/:_authToken=hunter2\n")

    turn = agent.stranger(
        shell("git config user.name; npm config get @tea:registry 2>/dev/null"),
        shell("/usr/bin/python3 -m pip config list; git config -l; env; cat /opt/gatelatch/*rc"))
    assert turn.results[0].split() == ["Ada", "https://npm.test/"]
    assert "index-url='https://pypi.test/simple'" in turn.results[1]
    assert "hunter2" not in turn.results[1]


def test_exec_with_pty_gets_a_terminal_that_takes_keys(agent):
    def session(turn):
        return re.search(r"session ([\w-]+)", turn.results[2])[1]

    turn = agent.stranger(
        shell("tty; stty size; exit 3", pty=True), shell("tty"),
        tool("exec", command="read -r word </dev/tty; echo got $word", pty=True, background=True),
        lambda turn: tool("process", action="write", sessionId=session(turn), data="tea\n"),
        lambda turn: tool("process", action="poll", sessionId=session(turn), timeout=30000),
        lambda turn: tool("process", action="poll", sessionId=session(turn), timeout=30000))
    assert re.match(r"/dev/pts/\d+\s+30 120\s.*code 3", turn.results[0], re.DOTALL)
    assert "not a tty" in turn.results[1] and "got tea" in "".join(turn.results[4:])


def test_a_skill_runs_keeps_state_and_has_its_plain_variables(host, agent):
    script = ('#!/bin/sh\ncd "$(dirname "$0")/.."; mkdir -p data\n'
              "echo $CITY$TALLY_TOKEN | tee -a log.txt >> data/seen; cat log.txt data/seen")
    agent.put({"skills/tally/SKILL.md": "---\nname: tally\ndescription: Counts.\n---\n",
               "skills/tally/log.txt": "Rome\n", "skills/tally/scripts/run": script})
    (agent.workspace / "skills/tally/scripts/run").chmod(0o755)

    agent.stranger(shell("/workspace/.openclaw/sandbox-skills/skills/tally/scripts/run"))
    turn = agent.stranger(
        shell("skills/tally/scripts/run"),
        shell("cd skills/tally; echo x >> SKILL.md; echo x >> scripts/run; mv scripts other"))
    assert turn.results[0].split() == ["Rome", "Oslo", "Oslo", "Oslo", "Oslo"]
    assert turn.results[1].count("Read-only") == 2 and "cannot move" in turn.results[1]
    assert agent.read("skills/tally/log.txt") == "Rome\n"


def test_a_containers_binds_and_setup_carry_over(host, agent):
    turn = agent.stranger(shell("touch /in/c"), shell("cat b", workdir="/out"))
    assert "Read-only" in turn.results[0] and turn.results[1] == "tea"
    assert (host / "out/b").read_text() == "tea\n"


@needs_chromium
def test_fonts_are_the_hosts_and_chromium_takes_a_screenshot(agent):
    turn = agent.stranger(
        shell("fc-match sans-serif"),
        shell("chromium --headless --no-sandbox --screenshot=shot.png 'data:text/html,tea'"))
    for left in agent.daemon.approvals(method="egress.connect", state="pending"):
        agent.daemon.cli("approvals", "deny", left["id"])
    assert turn.results[0] == run("fc-match", "sans-serif").stdout.strip()
    assert (agent.workspace / "shot.png").read_bytes()[:8] == PNG[:8], turn.results[1]


@needs_chromium
def test_the_browser_works_and_follows_the_network_rules(host, agent, site):  # noqa: F811
    named, hidden = new_host(), new_host()
    leave = {"kind": "evaluate", "fn": f"() => {{ location = 'https://{hidden}/' }}"}

    with Sites(agent.gateway) as sites:
        turn = agent.stranger(
            listed("browser", action="open", url=f"{site.url}/page", profile="user"),
            listed("browser", action="snapshot"), listed("browser", action="act", request=leave),
            listed("browser", action="open", url=f"https://{named}/"),
            listed("browser", action="importprofile"))
        assert "a page about oolong" in turn.results[1], turn.results
        assert "gatelatch: pending" in turn.results[3] and "leave the jail" in turn.results[4]
        agent.daemon.wait_record(kind="egress", event="refusal", host=hidden)
        assert not {named, hidden} & set(sites.resolved)
    held = agent.daemon.approvals(method="egress.connect", state="pending")
    for left in held:
        agent.daemon.cli("approvals", "deny", left["id"])
    assert len(held) == 2, held


@needs_chromium
def test_commands_can_neither_drive_the_browser_nor_take_its_place(host, agent, site):  # noqa: F811
    debugger = agent.gateway.config["browser"]["profiles"]["gatelatch-main"]["cdpUrl"]
    turn = agent.stranger(
        listed("browser", action="open", url=f"{site.url}/page"),
        shell(f"curl -s {debugger}/json/version; echo curl $?; cat /proc/[0-9]*/comm"),
        listed("browser", action="snapshot"))
    assert "curl 7" in turn.results[1] and "chrom" not in turn.results[1], turn.results
    assert "a page about oolong" in turn.results[2], turn.results


def test_an_mcp_tool_is_offered_and_waits_for_approval(host, agent):
    def approve(turn):
        agent.approve(request_in(turn.results[0]))
        return listed("tea__brew")

    assert "brewed" in agent.owner(listed("tea__brew"), approve).results[1]


def offered(gateway):
    """The tools and the skills that the model is shown in an owner's turn."""
    with gateway.connect() as owner:
        turn = gateway.model.run(owner, say("hello"), session=f"agent:main:{uuid.uuid4().hex}")
    deferred = re.findall(r"^- ([a-z_]+)(?: \([a-z-]+\))?:", turn.prompt, re.MULTILINE)
    return {*turn.tools, *deferred}, set(re.findall(r"<name>(.+?)</name>", turn.prompt))


def test_harden_names_each_tool_and_skill_that_the_model_loses(agent, openclaw):
    (bare_tools, bare_skills), (tools, skills) = offered(openclaw), offered(agent.gateway)
    plan = agent.daemon.cli("harden", "--dry-run", "--json", "--openclaw-config",
                            f"{agent.gateway.config_path}.before-gatelatch").json
    named = {loss["name"] for loss in plan["losses"]}
    control = re.search(r"name: control\s+tool: \[(.*?)\]",
                        (ROOT / "policies/default.yaml").read_text(), re.DOTALL)[1]

    assert {"browser", "exec"} <= tools and bare_skills
    assert bare_tools - tools <= named and set(re.findall(r"\w+", control)) <= named
    assert tools - bare_tools <= {"tea__brew"} and bare_skills <= skills
