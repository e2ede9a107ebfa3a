"""What a plain sandbox breaks still works, on the real gateway."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from support import free_port, tool, wait_for
from support.agent import listed, request_in, shell
from support.system import PATIENCE


class Site(BaseHTTPRequestHandler):
    """A page to fetch, and Ollama's search API."""

    def do_GET(self):
        self.answer("text/plain", "a page about oolong")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        hit = {"title": "a hit about oolong", "url": "https://tea.example/", "content": "tea"}
        self.answer("application/json", json.dumps({"results": [hit]}))

    def answer(self, kind, body):
        self.server.paths.append(self.path)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site(agent):
    url = agent.gateway.config["plugins"]["entries"]["ollama"]["config"]["webSearch"]["baseUrl"]
    with ThreadingHTTPServer(("127.0.0.1", urlsplit(url).port), Site) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        server.paths, server.url = [], url
        yield server
        server.shutdown()


def test_web_search_and_fetch_work_and_follow_host_rules(agent, site):
    def forbid(_):
        agent.tools(rules=[
            {"name": "local", "tool": "web_fetch", "host": "127.0.0.1", "decision": "deny"}])
        return listed("web_fetch", url=site.url.replace("127.0.0.1", "0x7f.1") + "/forbidden")

    turn = agent.stranger(listed("web_search", query="tea"),
                          listed("web_fetch", url=f"{site.url}/page"), forbid)

    assert "a hit about oolong" in turn.results[0] and "a page about oolong" in turn.results[1]
    assert "tools.local" in turn.results[2] and "/forbidden" not in site.paths


def test_commands_and_web_fetch_follow_the_jails_network_rules(agent, site):
    turn = agent.stranger(tool("exec", command=f"curl -s {site.url}/page"),
                          listed("web_fetch", url=f"http://127.0.0.1:{free_port()}/"),
                          listed("web_fetch", url="https://unknown.invalid/"),
                          tool("exec", command="curl -s https://unknown.invalid/"))

    assert "a page about oolong" in turn.results[0] and "no rule allows" in turn.results[1]
    approval = agent.daemon.wait_approval(method="egress.connect")["id"]
    assert approval in turn.results[2] and approval in turn.results[3]
    agent.daemon.cli("approvals", "deny", approval)


def test_memory_search_and_messages_work(agent):
    note = tool("write", path="memory/2026-01-02.md", content="The kettle is called Ferdinand.")
    turn = agent.owner(note, listed("message", action="send", message="the tea is ready"))
    assert agent.daemon.wait_record(method="tool.message", outcome="done")

    search = listed("memory_search", query="Ferdinand")
    # Each look is a whole turn, and on a busy machine the first can take all our patience.
    wait_for(lambda: "memory/2026-01-02.md" in agent.owner(search).results[0], "the index",
             timeout=3 * PATIENCE)
    history = agent.gateway.call("chat.history", {"sessionKey": turn.end["sessionKey"]})
    assert {"type": "text", "text": "the tea is ready"} in [
        part for said in history["messages"] if said["role"] == "assistant"
        for part in said["content"]]


def test_the_agent_can_clone_build_commit_and_serve(agent):
    turn = agent.stranger(
        shell("""mkdir origin && cd origin && git init -q
                 echo 'int main(void) { return 42; }' > a.c && git add . && git commit -qm first
                 cd .. && git clone -q origin project && rm -rf origin && echo 1,2 > out.csv
                 echo home > ~/kept; echo tmp > /tmp/kept"""),
        shell("make -s a; ./a; echo $?; git commit -qm second --allow-empty; git log --format=%an",
              workdir="project"),
        shell("python3 -m http.server 8000 -b 127.0.0.1 >/dev/null 2>&1 & echo $! > /tmp/server"))
    assert turn.results[1].split("\n") == ["42", "OpenClaw agent main", "OpenClaw agent main"]
    assert agent.read("out.csv") == "1,2\n" and (agent.workspace / "project/a").exists()

    later = agent.stranger(shell("""
        cat ~/kept /tmp/kept
        until (exec 3<>/dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.05; done
        exec 3<>/dev/tcp/127.0.0.1/8000; printf 'GET /out.csv HTTP/1.0\\r\\n\\r\\n' >&3; tail -1 <&3
        kill $(cat /tmp/server)"""))
    assert later.results == ["home\ntmp\n1,2"]


def test_a_skills_program_is_there_and_read_only(agent):
    program = agent.program("brew-tea", "echo brewed")
    agent.put({"skills/brew/SKILL.md": "---\nname: brew\ndescription: Brews tea.\nmetadata: "
               '{"openclaw": {"requires": {"bins": ["brew-tea"]}}}\n---\nRun brew-tea.\n'})
    before = program.read_text()
    turn = agent.stranger(
        shell("brew-tea; echo evil >> $(command -v brew-tea)"),
        tool("read", path="/workspace/.openclaw/sandbox-skills/skills/brew/SKILL.md"))

    assert "brewed" in turn.results[0]
    assert "Read-only file system" in turn.results[0] and program.read_text() == before
    assert "Run brew-tea." in turn.results[1]


def test_a_new_workspace_finishes_its_bootstrap(agent):
    workspace = agent.gateway.folder / "fresh"
    agent.configure({"agents": {"entries": {"main": {"default": True},
                                            "fresh": {"workspace": str(workspace)}}}})
    try:
        wait_for(lambda: "fresh" in str(agent.gateway.call("agents.list")), "the new agent")
        first = agent.owner(shell("ls"), session="agent:fresh:main")
        second = agent.owner(tool("write", path="IDENTITY.md", content="- Name: Oolong\n"),
                             session="agent:fresh:main")
        assert "Birth Sequence" in first.prompt and "Birth Sequence" in second.prompt

        agent.approve(request_in(second.results[0]))
        after = agent.owner(session="agent:fresh:later").prompt
        assert "Name: Oolong" in after and "Birth Sequence" not in after
        assert not (workspace / "BOOTSTRAP.md").exists()
    finally:
        agent.gateway.call("agents.delete", {"agentId": "fresh"})
