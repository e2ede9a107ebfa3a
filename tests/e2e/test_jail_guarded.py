"""Guarded mounts: writable as any other, but for some names at their top."""

import errno
import os

import pytest

from support import wait_for
from support.jail import cgroups, descendants, mounts, wait_gone
from support.system import ROOT

KEPT = ["SOUL.md", "BOOT.md", "skills", ".git*"]

# Each line would change a kept name. SOUL.md and skills exist, and the others do not.
CHANGES = """
echo x > SOUL.md; echo x >> SOUL.md; : <> SOUL.md; truncate -s0 SOUL.md; sed -i s/s/x/ SOUL.md
rm SOUL.md; mv SOUL.md old; mv notes/a SOUL.md; ln -f notes/a SOUL.md; ln -sf notes/a SOUL.md
ln SOUL.md hard; ln -L soul hard; ln -L /proc/self/fd/3 hard 3< SOUL.md; echo x > soul
echo x > /proc/self/fd/3 3< SOUL.md; exec 3< SOUL.md && echo x > /proc/self/fd/3
chmod 0 SOUL.md; chmod 0 soul; touch -d 2001-01-01 SOUL.md; test -w SOUL.md
echo x > BOOT.md; echo x > boot.MD; echo x > boot; mkdir BOOT.md; mkfifo BOOT.md; ln -s a BOOT.md
mv notes/a BOOT.md; ln notes/a BOOT.md; echo x > notes/../BOOT.md; echo x > /alias/BOOT.md
echo x > /proc/self/cwd/BOOT.md; mkdir .git; mv notes .git; echo x > .gitmodules
echo x > skills/a/new; echo x > skill/new; cd skills/a && echo x > new; mv skills/a out
mv notes skills/b; rm -r skills; mv skills old; chmod 0 skill/; echo x >> ṡoul
mkdir s\u212aills; echo x > ſOUL.md
ln -s notes memory; echo x > memory; mv skill memory; ln notes/a memory; mkfifo memory
"""


def guarded(folder, **more):
    return {"filesystem": {"mounts": {"/w": {
        "source": str(folder), "mode": "guarded", "except": KEPT, **more}}},
        "process": {"workdir": "/w"}}


def state(folder):
    return {path: (path.lstat().st_mode, path.lstat().st_mtime_ns, path.lstat().st_size)
            for path in folder.rglob("*") if not path.name.startswith("sed")}


def test_every_file_call_does_what_it_does_on_a_writable_mount(anyone):
    script = (ROOT / "tests/helpers/file_calls.py").read_text()
    plain = {**mounts(w=(anyone.make("plain"), "rw")), "process": {"workdir": "/w"}}
    expected, got = (anyone.run("/usr/bin/python3", "-c", script, policy=policy).stdout
                     for policy in (plain, guarded(anyone.make("guarded"))))

    assert got.split("\n") == expected.split("\n")
    assert "./named -rw-r----- 1" in got and "b'two\\nmore\\n'" in got
    assert (anyone.folder / "guarded/s2").stat().st_uid == anyone.uid
    assert anyone.records(event="exit")[-1]["blocked"] == {"chmod": 1, "openat": 1}


def test_kept_names_cannot_be_changed_or_made(anyone):
    folder = anyone.make("w/SOUL.md", "soul").parent
    anyone.make("w/skills/a/SKILL.md", "skill")
    anyone.make("w/notes/a", "note")
    for link, target in {"soul": "SOUL.md", "boot": "BOOT.md", "skill": "skills/a"}.items():
        (folder / link).symlink_to(target)
    os.link(folder / "SOUL.md", folder / "ṡoul")
    before, mode = state(folder), folder.stat().st_mode
    changes = [one.strip() for one in CHANGES.replace("\n", ";").split(";") if one]

    # mv copies what it cannot rename, and may then fail only to remove the original.
    result = anyone.run(
        "bash", "-c", 'for c; do (eval "$c") 2>/dev/null && echo "$c"; rm -rf old out; done; '
        "chmod 777 .", "-", *changes,
        policy=guarded(folder, folders=["memory"], aliases=["/alias"]))
    assert result.stdout == ""
    assert state(folder) == before and folder.stat().st_mode == mode

    anyone.sh("mkdir memory && rmdir memory && mv notes memory",
              policy=guarded(folder, folders=["memory"]))


def test_a_background_process_writes_on_and_never_to_a_file_that_the_host_replaced(anyone):
    holder = anyone.hold(policy={"resources": {"processes": 50}})
    folder = anyone.make("w/SOUL.md", "old").parent
    anyone.join("""(until [ -e go ]; do sleep 0.02; done; echo x >> SOUL.md; cat SOUL.md > seen
                    chroot / true; mv seen done; sleep 99) >/dev/null 2>&1 &""",
                policy=guarded(folder))
    anyone.make("w/draft", "new").rename(folder / "SOUL.md")
    anyone.make("w/go", "")

    wait_for((folder / "done").exists)
    assert (folder / "done").read_text() == (folder / "SOUL.md").read_text() == "new"
    processes, jail = descendants(holder.pid), anyone.records(event="launch")[0]["jail"]
    holder.stdin.close()
    holder.wait()
    wait_gone(processes)
    assert not [group for group in cgroups("gatelatch") if jail in group.name]


def test_a_link_that_is_swapped_meanwhile_gains_nothing(jail):
    folder = jail.make("w/skills/SKILL.md", "skill").parent.parent
    jail.make("w/free")
    jail.hold()
    jail.join("(while :; do mv free was; ln -s skills free; rm free; mv was free; done) "
              ">/dev/null 2>&1 &", policy=guarded(folder))
    jail.join("for i in $(seq 3000); do echo x > free/SKILL.md; done 2>/dev/null; true",
              policy=guarded(folder))
    assert (folder / "skills/SKILL.md").read_text() == "skill"


def test_threads_that_race_to_make_folders_never_find_them_read_only(jail):
    jail.run("/usr/bin/python3", "-c", """if True:
        import os, concurrent.futures
        def make(path):
            try:
                os.mkdir(path)
            except (FileNotFoundError, FileExistsError):
                pass
        paths = [f"/alias/{n}{inner}" for n in range(1500) for inner in ("/a", "")]
        list(concurrent.futures.ThreadPoolExecutor(8).map(make, paths))
    """, policy=guarded(jail.make("w"), aliases=["/alias"]))
    assert len(list((jail.folder / "w").iterdir())) == 1500


def test_aliases_lead_to_the_mount_and_to_those_within_it(anyone):
    folder = anyone.make("w/a/own", "own").parent.parent
    policy = guarded(folder, aliases=["/workspace", "/home/jail/.x/w"])
    policy["filesystem"]["mounts"]["/workspace/a/data"] = {
        "source": str(anyone.make("data/in", "in").parent)}

    result = anyone.sh("cat ~/.x/w/a/own /w/a/data/in; echo x > /workspace/new; "
                       "touch a/data/no || mv a b || echo ' kept'", policy=policy)
    assert result.stdout == "ownin kept\n" and (folder / "new").exists()


def test_a_hidden_folder_may_hold_the_gateways_secrets(anyone):
    folder = anyone.make("w/state/openclaw.json", "{}").parent.parent
    env = {"OPENCLAW_STATE_DIR": str(folder / "state")}

    assert "would expose" in anyone.sh("true", policy=guarded(folder), env=env, status=125).stderr
    result = anyone.sh("ls -A state; touch state/x || mv state moved || echo kept",
                       policy=guarded(folder, hidden=["state"]), env=env)
    assert result.stdout == "kept\n"


@pytest.mark.parametrize("more, cause", [
    ({"hidden": [".."]}, "folder names without a slash"),
    ({"mode": "rw", "except": [], "folders": ["a"]}, "need mode: guarded"),
    ({"aliases": ["/w/in"]}, "apart from its mount"),
    ({"aliases": ["relative"]}, "plain absolute path"),
])
def test_a_wrong_guarded_mount_is_refused(jail, more, cause):
    assert cause in jail.sh("true", policy=guarded(jail.make("w"), **more), status=125).stderr


def test_the_file_server_keeps_any_bytes_and_names_each_failure(anyone):
    folder = anyone.make("w/SOUL.md", "soul").parent
    os.mkfifo(folder / "pipe", 0o666)
    server = anyone.spawn("run", "--files", policy=guarded(folder), text=False)

    def ask(operation, path, argument="", data=b""):
        server.stdin.write(f"{operation}\0/w/{path}\0{argument}\0{len(data)}\0".encode() + data)
        server.stdin.flush()
        number, size = map(int, server.stdout.readline().split())
        output = server.stdout.read(size)
        return errno.errorcode[number] if number else output

    name, data = "new/ -rf $(x)\n'é *", os.urandom(3 << 20)
    assert ask("write", name, data=data) == b"" and ask("read", name, 1 << 30) == data
    assert ask("read", name, 2) == data[:2] and ask("stat", name).split()[1] == b"%d" % len(data)
    assert ask("list", "new") == f"f{name[4:]}\0".encode()
    assert ask("write", "new", data=b"remove\0/w/new\0recursive\0" b"0\0") == "EISDIR"
    assert [ask("read", "pipe", 1), ask("read", "no", 1), ask("create", name), ask("remove", "new"),
            ask("write", "SOUL.md"), ask("mkdir", "SOUL.md/a"), ask("other", "a")] == [
        "ENXIO", "ENOENT", "EEXIST", "ENOTEMPTY", "EROFS", "ENOTDIR", "ENOSYS"]
    assert ask("rename", "new", "/w/a/b") == b"" and (folder / "a/b" / name[4:]).exists()
    assert ask("remove", "a", "recursive") == b"" and not (folder / "a").exists()
    server.stdin.close()
    assert server.wait() == 0
