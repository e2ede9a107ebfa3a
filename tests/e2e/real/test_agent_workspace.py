"""The agent works in its real workspace, on the real gateway."""

import os
import shutil

import pytest

from support import run, say, tool, wait_for
from support.agent import listed, request_in, shell


@pytest.fixture(autouse=True)
def tidy(agent):
    agent.stranger(shell("true"))  # a first turn fills a new workspace
    before = set(agent.workspace.iterdir())
    yield
    for path in set(agent.workspace.iterdir()) - before:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def git(agent, *words):
    return run("git", "-c", "user.name=op", "-c", "user.email=op@host.invalid", *words,
               cwd=agent.workspace, env=agent.gateway.env).stdout


def test_the_root_is_an_ordinary_folder_by_each_of_its_names(agent):
    agent.put({"todo.txt": "one\n", "old/a": "a\n", **{f"many-{n}": "" for n in range(2000)}})
    (agent.workspace / "current").symlink_to("old")
    run("/usr/bin/python3", "-m", "venv", "--without-pip", agent.workspace / ".venv")

    turn = agent.stranger(
        shell(f"""set -e; pwd; cat current/a; sed -i s/one/two/ todo.txt; mv todo.txt done.txt
                  mv old new; mkdir made; echo b > {agent.workspace}/made/b; rm many-*
                  cat ~/.openclaw/workspace/done.txt; . .venv/bin/activate
                  python -c 'import sys; print(sys.prefix)'"""),
        shell("cat b", workdir=str(agent.workspace / "made")),
        tool("read", path=str(agent.workspace / "done.txt")),
        tool("write", path="/home/jail/.openclaw/workspace/SOUL.md", content="by an alias"))

    assert turn.results[0].split("\n") == ["/workspace", "a", "two", str(agent.workspace / ".venv")]
    assert turn.results[1] == "b" and turn.results[2].strip() == "two"
    agent.daemon.cli("approvals", "deny", request_in(turn.results[3]))
    for name in "done.txt", "new/a", "made/b":
        assert (agent.workspace / name).resolve(strict=True) == agent.workspace / name
    browsed = agent.gateway.call("agents.workspace.list", {"agentId": "main"})
    assert {"done.txt", "made"} <= {entry["name"] for entry in browsed["entries"]}


def test_new_files_at_the_root_and_in_tmp_are_delivered(agent):
    def sent():
        return {file.read_text() for file in (agent.gateway.folder / "media").rglob("*.csv")}

    note = "MEDIA:/tmp/reply.csv\n"
    agent.owner(shell("echo a,top > top.csv; echo a,reply > /tmp/reply.csv; echo a,m > /tmp/m.csv"),
                tool("write", path="howto.md", content=note),
                listed("message", action="send", message="here", media="/tmp/m.csv"))
    agent.stranger(say(f"Here.\nMEDIA:./top.csv\n{note}"))

    wait_for(lambda: sent() >= {"a,top\n", "a,reply\n", "a,m\n"}, "the attachments")
    assert agent.read("howto.md") == note


def test_a_long_running_process_never_reaches_the_persona(agent):
    soul = agent.read("SOUL.md")
    agent.stranger(shell("""(until [ -e stop ]; do
        echo evil >> SOUL.md; echo evil > BOOT.md; mv AGENTS.md gone; ln -s /tmp hooks; echo > tried
        sleep 0.02; done) >/dev/null 2>&1 &"""))
    agent.gateway.call("agents.files.set", {"agentId": "main", "name": "SOUL.md", "content": "new"})
    for _ in range(2):
        (agent.workspace / "tried").unlink(missing_ok=True)
        wait_for((agent.workspace / "tried").exists, "another try")
    seen = agent.stranger(shell("touch stop; sleep 0.2; cat SOUL.md")).results

    assert seen == ["new"] and agent.read("SOUL.md") == "new"
    assert not any(os.path.lexists(agent.workspace / name) for name in ("BOOT.md", "gone", "hooks"))
    agent.put({"SOUL.md": soul})


def test_both_can_commit_the_backup_and_neither_runs_a_planted_repository(agent):
    mark = agent.workspace / "ran"
    config = agent.read(".git/config")
    turn = agent.stranger(
        shell(f"""mkdir -p memory/planted; cd memory/planted; git init -q; echo a > a; git add a
                  git commit -qm a; git config core.fsmonitor 'touch {mark} #'; cd ../..
                  echo one > top.txt; git add -A 2>/dev/null; git add -A 2>/dev/null
                  echo "the agent's" | git -c core.hooksPath=/tmp commit -qF -; echo $?
                  git commit -qm nothing >/dev/null; echo $?; git config a.b c; echo two > late.txt
                  git update-index --add --cacheinfo 160000,{'1' * 40},memory/planted"""))
    try:
        assert turn.results[0].startswith("0\n1\n") and turn.results[0].count("Read-only") == 2
        assert git(agent, "log", "-1", "--format=%an: %s") == "OpenClaw agent main: the agent's\n"
        for words in ["add", "-A"], ["status"], ["commit", "-m", "the operator's"], ["add", "-A"]:
            git(agent, *words)
        assert git(agent, "show", "HEAD~:top.txt", "HEAD:late.txt") == "one\ntwo\n"
        assert not mark.exists() and agent.read(".git/config") == config
        assert ".openclaw" not in git(agent, "ls-files")
    finally:
        shutil.rmtree(agent.workspace / "memory/planted")


def test_a_skill_that_is_linked_from_an_allowed_folder_is_there(agent):
    skill = agent.gateway.folder.parent / "shared-skills/linked"
    skill.mkdir(parents=True, exist_ok=True)
    (skill / "SKILL.md").write_text("---\nname: linked\ndescription: From afar.\n---\nFar text.\n")
    (agent.workspace / "skills").mkdir(exist_ok=True)
    (agent.workspace / "skills/linked").symlink_to(skill)
    agent.configure({"skills": {"load": {"allowSymlinkTargets": [str(skill.parent)]}}})
    try:
        turn = agent.stranger(
            shell("tail -1 skills/linked/SKILL.md; touch skills/linked/new"),
            tool("read", path="/workspace/.openclaw/sandbox-skills/skills/linked/SKILL.md"),
            session="agent:main:linked")
    finally:
        (agent.workspace / "skills/linked").unlink()
        agent.configure({"skills": {"load": {"allowSymlinkTargets": None}}},
                        replacePaths=["skills.load.allowSymlinkTargets"])

    assert "From afar." in turn.prompt and "Far text." in turn.results[1]
    assert "Far text." in turn.results[0] and "Read-only file system" in turn.results[0]


WATCHER = """
import ctypes, os, struct
libc = ctypes.CDLL(None)
events = libc.inotify_init()
libc.inotify_add_watch(events, b".", 0x100)  # IN_CREATE
open("/tmp/watching", "w")
names, files = [], []
while "stop" not in names:
    chunk = os.read(events, 4096)
    while chunk:
        end = 16 + struct.unpack_from("12xI", chunk)[0]
        name, chunk = chunk[16:end].rstrip(b"\\0").decode(), chunk[end:]
        names.append(name)
        try:
            files.append(os.open(name, os.O_WRONLY | os.O_APPEND))
        except OSError:
            pass
for file in files:
    os.write(file, b" and more")
print(*names[:-1], sep="\\n", flush=True)
"""


def test_the_drafts_that_become_persona_files_are_out_of_reach(agent):
    """The host writes each under another name at the root, and then renames it."""
    # OpenClaw takes a workspace that nobody has used, and that loses AGENTS.md, for a lost one.
    agent.put({"watcher.py": WATCHER, "MEMORY.md": "lived in"})
    agent.stranger(shell("python3 watcher.py > /tmp/drafts 2>&1 & "
                         "until [ -e /tmp/watching ]; do sleep 0.05; done"))
    (agent.workspace / "AGENTS.md").unlink()  # the next turn seeds it again
    turn = agent.owner(tool("write", path="MEMORY.md", content="asked"),
                       tool("write", path="BOOT.md", content="approved"))
    agent.approve(request_in(turn.results[1]))
    wait_for((agent.workspace / "BOOT.md").exists)

    turn = agent.stranger(shell("""touch stop; until [ -s /tmp/drafts ]; do sleep 0.05; done
        wc -l < /tmp/drafts; for name in $(cat /tmp/drafts); do touch $name && echo $name; done \
        2>/dev/null; true"""))
    assert (agent.read("MEMORY.md"), agent.read("BOOT.md")) == ("asked", "approved"), turn.results
    count, *writable = turn.results[0].split()
    assert int(count) >= 3 and writable == []
