"""Two days of an owner on Telegram, who approves from a phone, and what they are asked.

The gateway is jailed and the policies are the shipped ones. The sites have their real names, so the
test runs itself again in a network of its own, which has no route out.
"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import threading
from datetime import datetime, timedelta, timezone

import pytest

from support import Model, OpenClaw, calendar_server, wait_for
from support.agent import listed, request_in, shell, tomorrow
from support.internet import start_servers
from support.jailed import Owner
from support.model import say, tool
from support.openclaw import QUIET
from support.phone import Phone, buttons
from support.system import PATIENCE, merged, run
from support.telegram import OWNER, Telegram

pytestmark = [pytest.mark.long, pytest.mark.timeout(3600)]

INSIDE = "GATELATCH_TEST_OWN_NETWORK"
DOWNLOAD = ("from urllib.request import urlopen; "
            "print(urlopen(urlopen('https://pypi.org/simple/tea').read().decode()).read())")


def publish(www):
    """A repository, a package in each registry, and a page."""
    manifest = {"name": "kettle", "version": "1.0.0"}
    release = manifest | {"dist": {"tarball": "https://registry.npmjs.org/kettle.tgz"}}
    for name, text in {
        "kettle": json.dumps({"name": "kettle", "dist-tags": {"latest": "1.0.0"},
                              "versions": {"1.0.0": release}}),
        "simple/tea": "https://files.pythonhosted.org/tea.whl", "tea.whl": "a wheel",
        "news/index.html": "<title>News</title><p>a page about oolong",
    }.items():
        (www / name).parent.mkdir(parents=True, exist_ok=True)
        (www / name).write_text(text)
    with tarfile.open(www / "kettle.tgz", "w:gz") as archive:
        entry, data = tarfile.TarInfo("package/package.json"), json.dumps(manifest).encode()
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    run("sh", "-ec", "git init -q notes; cd notes; git -c user.name=a -c user.email=a@b.test "
        "commit -q --allow-empty -m Notes; git update-server-info", cwd=www)


def furnish(folder, telegram, ca):
    (folder / "workspace").mkdir(parents=True)
    for source, name in (calendar_server.__file__, "../calendar.py"), (ca, "workspace/ca.pem"):
        shutil.copy(source, folder / name)
    for name in "SOUL.md", "TOOLS.md", "IDENTITY.md":
        (folder / "workspace" / name).write_text("As ever.\n")
    return OpenClaw(folder, merged(telegram.config, {
        "models": {"catalogRefresh": {"enabled": False}}, "update": {"checkOnStart": False},
        "memory": {"search": {"provider": "none"}},
        "mcp": {"servers": {"cal": {"command": "python3",
                                    "args": ["-I", f"{folder.parent}/calendar.py"]}}}}))


class Thumb(threading.Thread):
    """Presses Always where that is offered, and else Approve. A skill has to wait."""

    def __init__(self, phone):
        super().__init__(daemon=True)
        self.phone, self.done = phone, threading.Event()
        self.start()

    def run(self):
        seen = 0
        while not self.done.wait(0.05):
            for card in self.phone.sent[seen:]:
                seen += 1
                offered = buttons(card)
                if card["method"] == "sendMessage" and offered and "skills/" not in card["text"]:
                    self.phone.press(card, offered.get("Always") or offered["Approve"])


@pytest.fixture
def owner(tmp_path):
    for name in "trust", "www":
        (tmp_path / name).mkdir()
    publish(tmp_path / "www")
    start_servers(tmp_path)
    telegram, phone = Telegram(), Phone()
    owner = Owner(lambda folder: furnish(folder, telegram, tmp_path / "trust/ca.pem"))
    owner.env.update({**QUIET, "OPENCLAW_SKIP_CHANNELS": "0"})
    owner.telegram, owner.phone, owner.model = telegram, phone, Model(owner.gateway.model_port)
    thumb = Thumb(phone)
    try:
        owner.harden()
        phone.connect(owner)
        owner.edit_config({"history": {"enabled": True},
                           "egress": {"trust": shutil.copy(tmp_path / "trust/ca.pem", owner.home)}})
        # So that a slow machine is not taken for an absent owner.
        owner.edit_policy({"tools": {"wait": "2m"}})
        owner.own()
        yield owner
    finally:
        thumb.done.set()
        print(owner.log, owner.jail and owner.jail.output)
        owner.finish()


def start(owner):
    owner.start().start_jail()
    owner.wait_gateway()
    wait_for(lambda: owner.rpc("daemon.status")["result"]["pluginActive"], "the plugin to attach")
    owner.telegram.wait_polling()


def heard(owner, words):
    return wait_for(lambda: [each for each in owner.telegram.sent if words in str(each)], words,
                    5 * PATIENCE)[0]


def chat(owner, *steps):
    turn = owner.model.script(*steps, lambda turn: say(f"Done with {turn.message[-6:]}."))
    owner.telegram.send(turn.message)
    heard(owner, f"Done with {turn.message[-6:]}")
    return turn.results


def live(owner, day):
    """Gives the request for the day's new skill, which still waits."""
    def job(name, **more):
        return listed("automations", action="add", job={
            "name": f"{name} {day}", "schedule": tomorrow(), **more})

    def page(host):
        return tool("tool_call", id="web_fetch", args={"url": f"http://{host}/news?{day}"})

    workspace = owner.gateway.workspace
    results = chat(
        owner, job("tea", payload={"kind": "systemEvent", "text": "Put the kettle on."}),
        *(tool("write", path=name, content=f"{day}\n")
          for name in ("MEMORY.md", "SOUL.md", "TOOLS.md")))
    assert "gatelatch: done" in results[0], results
    for name in "MEMORY.md", "SOUL.md", "TOOLS.md":
        assert (workspace / name).read_text() == f"{day}\n", results

    results = chat(
        owner, listed("cal__list"), listed("cal__find"), page("api.test"), page("other.test"),
        shell(f"GIT_SSL_CAINFO=$PWD/ca.pem git clone https://github.com/notes/.git {day} && "
              f"git -C {day} log"),
        shell(f"npm install --prefix {day} --cache /tmp/{day} --registry "
              "https://registry.npmjs.org kettle"),
        shell(f'python3 -c "{DOWNLOAD}"'))
    for result, words in zip(results, ("ran list", "ran find", "oolong", "oolong", "Notes",
                                       "added 1 package", "a wheel"), strict=True):
        assert words in result

    turn = owner.model.script(shell(f"echo {day} >/tmp/{day}.txt"), say(f"MEDIA:/tmp/{day}.txt"))
    owner.telegram.send(turn.message)
    assert heard(owner, f"{day}.txt")["method"] == "sendDocument"

    brief = owner.model.script(listed("cal__list"), page("api.test"), say(f"Your {day} is free."))
    [added] = chat(owner, job(
        "brief", sessionTarget="isolated", payload={"kind": "agentTurn", "message": brief.message},
        schedule=soon(),
        delivery={"mode": "announce", "channel": "telegram", "to": str(OWNER)}))
    assert heard(owner, f"Your {day}")["text"] == f"Your {day} is free.", added
    assert "ran list" in brief.results[0] and "oolong" in brief.results[1]

    theme = {"raw": json.dumps({"ui": {"prefs": {"theme": {"monday": "knot"}.get(day, "dash")}}})}
    owner.cli("exec", "--role", "operator", "--", "openclaw", "gateway", "call", "config.patch",
              "--timeout", "100000", "--params", json.dumps(theme))
    client = owner.connect("operator", subject=day)
    client.send("config.patch", {"raw": json.dumps({"messages": {"ackReaction": day[0]}}),
                                 "baseHash": client.call("config.get")["hash"]})
    setting = owner.wait_record(kind="approval", event="held", subject=day)["approval"]
    wait_for(lambda: owner.approvals(id=setting, state="applied"), "the setting", 5 * PATIENCE)
    owner.close_clients()

    [request] = set(map(request_in, chat(owner, *(
        tool("write", path=f"skills/{day}/{name}", content=f"{day}\n")
        for name in ("SKILL.md", "run.sh")))))
    owner.phone.wait(request)
    return request


def soon():
    return {"kind": "at", "at": (datetime.now(timezone.utc) + timedelta(seconds=20)).isoformat()}


def approve_late(owner, request, day):
    owner.phone.tap(owner.phone.wait(request), "Approve")
    owner.model.wait_told(f"{request}, which was pending, is approved")
    assert (owner.gateway.workspace / f"skills/{day}/run.sh").read_text() == f"{day}\n"


def questions(owner, hub=False):
    """What each message with buttons asked for, in order. The gateway dials its hub at any time."""
    asked = [re.search(r"\w{4}-\w{4}", card["text"])[0] for card in owner.phone.sent
             if card["method"] == "sendMessage" and buttons(card)]
    summaries = [owner.approvals(id=request)[0]["summary"] for request in asked]
    return [summary for summary in summaries if ("clawhub.ai" in summary) == hub]


def check(summaries, *expected):
    print(*summaries, sep="\n")
    assert len(summaries) == len(expected), summaries
    assert all(words in summary for words, summary in zip(expected, summaries)), summaries


def test_the_second_day_asks_only_about_the_persona_jobs_and_config(request):
    if INSIDE not in os.environ:
        as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        assert subprocess.call(
            ["unshare", "--net", "--mount", *as_user, sys.executable, "-m", "pytest", "-q",
             "-p", "no:cacheprovider", "-rP", __file__],
            env={**os.environ, INSIDE: "1"}) == 0
        return

    owner = request.getfixturevalue("owner")
    start(owner)
    skill = live(owner, "monday")
    first = questions(owner)
    check(first, "tea monday", "SOUL.md", "TOOLS.md", "cal__list", "api.test", "other.test",
          "github.com", "set npm", "set pypi", "brief monday", "ackReaction", "2 files in skills/")

    assert owner.jail.stop() == 0
    owner.stop()
    start(owner)
    approve_late(owner, skill, "monday")
    approve_late(owner, live(owner, "tuesday"), "tuesday")
    check(questions(owner)[len(first):], "tea tuesday", "SOUL.md", "TOOLS.md", "brief tuesday",
          "ackReaction", "2 files in skills/")
    assert len(questions(owner, hub=True)) <= 1 and owner.approvals(state="pending") == []
    assert {(call["session"], call["turn"]) for call in owner.records(
        method="tool.cal__find", event="call")} == {("agent:main:main", "owner")}
    assert [card["text"] for card in owner.phone.sent
            if card["method"] == "sendMessage" and not buttons(card)] == []
