"""What the gateway fetches for the agent, outside its jail, passes the jail's network rules."""

import pytest

from support import say, wait_for
from support.agent import listed, request_in, shell
from support.sites import PNG, Sites, new_host


@pytest.fixture
def sites(agent):
    with Sites(agent.gateway) as server:
        yield server
    for left in agent.daemon.approvals(method="egress.connect", state="pending"):
        agent.daemon.cli("approvals", "deny", left["id"])


def refusal(agent, host):
    return agent.daemon.wait_record(kind="egress", event="refusal", host=host)


def reached(sites, host):
    return host in sites.resolved or any(each.startswith(host) for each in sites.seen)


def approve(agent, host):
    request = refusal(agent, host)["approval"]
    agent.approve(request)
    agent.daemon.wait_approval("applied", id=request)


def allow(agent, host):
    agent.stranger(listed("web_fetch", url=f"https://{host}/"))
    approve(agent, host)


def over_v1(agent, part):
    body = {"model": "openclaw", "input": [{"type": "message", "role": "user", "content": [
        {"type": "input_text", "text": "look"}, part]}]}
    agent.daemon.http("/v1/responses", "POST", body, token=agent.daemon.mint("operator"))


WAYS = {
    "a reply": lambda agent, url: agent.stranger(say(f"Here.\nMEDIA:{url}")),
    "message": lambda agent, url: agent.owner(
        listed("message", action="send", message="here", media=url)),
    "web_fetch": lambda agent, url: agent.stranger(listed("web_fetch", url=url)),
    "an image over /v1": lambda agent, url: over_v1(
        agent, {"type": "input_image", "source": {"type": "url", "url": url}}),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_url_is_held_before_its_name_is_resolved_and_so_is_its_redirect(agent, sites, way):
    host, other = new_host(), new_host()

    WAYS[way](agent, f"https://{host}/secret.png")
    held = refusal(agent, host)
    assert (held["reason"], held["agent"]) == ("approval_pending", "main")
    assert not reached(sites, host)

    approve(agent, host)
    WAYS[way](agent, f"https://{host}/to/{other}/secret.png")
    assert refusal(agent, other)["reason"] == "approval_pending"
    assert reached(sites, host) and not reached(sites, other)

    approve(agent, other)
    WAYS[way](agent, f"https://{host}/to/{other}/again.png")
    wait_for(lambda: f"{other}/again.png" in sites.seen, "the download")
    fetched = agent.daemon.wait_record(kind="egress", event="fetch", host=other, path="/again.png")
    assert fetched["program"] == ("web_fetch" if way == "web_fetch" else "attachment")
    assert sites.dialled == {"4000::2"}


def test_a_command_and_a_fetch_share_their_request(agent, sites):
    host = new_host()
    turn = agent.stranger(listed("web_fetch", url=f"https://{host}/"),
                          shell(f"curl -s https://{host}/"))
    assert request_in(turn.results[0]) in turn.results[1]
    wait_for(lambda: len(agent.daemon.records(kind="egress", host=host)) > 1, "both records")
    runs = {each.get("run") for each in agent.daemon.records(kind="egress", host=host)}
    assert runs == {turn.end["runId"]}


def test_a_url_that_fails_unjudged_is_blocked_so_no_fetch_service_gets_it(agent, sites):
    host = new_host()
    turn = agent.stranger(listed("web_fetch", url=f"https://{host}:1/secret"),
                          listed("web_fetch", url=f"https://a:b@{host}/secret"))
    assert ["gatelatch: denied" in result for result in turn.results] == [True, True]
    assert not reached(sites, host)


def test_an_approved_name_cannot_lead_to_a_private_address(agent, sites):
    host = new_host("private")
    allow(agent, host)

    turn = agent.stranger(listed("web_fetch", url=f"https://{host}/"))
    assert "private/internal" in turn.results[0]
    assert host in sites.resolved and "127.0.0.1" not in sites.dialled


PREVIEWS = {
    "favicon": lambda daemon, host: daemon.http(
        f"/__openclaw__/link-favicon/{host}", token=daemon.mint("operator")),
    "link": lambda daemon, host: daemon.gateway.call(
        "controlUi.linkPreview", {"url": f"https://{host}/secret"}),
}


@pytest.mark.parametrize("kind", PREVIEWS)
def test_a_preview_reaches_only_an_approved_host_and_asks_nobody(agent, sites, kind):
    unknown, known = new_host(), new_host()

    PREVIEWS[kind](agent.daemon, unknown)
    assert refusal(agent, unknown)["reason"] == "not_approved"
    assert not reached(sites, unknown)

    allow(agent, known)
    PREVIEWS[kind](agent.daemon, known)
    assert reached(sites, known)
    agent.daemon.wait_record(event="fetch", host=known, program="preview")


def test_nothing_is_fetched_while_the_daemon_is_away(agent, sites):
    host = new_host()
    allow(agent, host)
    agent.daemon.stop()
    try:
        assert not agent.gateway.call("controlUi.linkPreview", {"url": f"https://{host}/"})
    finally:
        agent.daemon.start()
    assert not reached(sites, host)


def test_the_browser_may_load_no_image_from_another_host(hardened):
    policies = hardened.http("/").headers.get_all("Content-Security-Policy")
    assert "img-src 'self' data: blob:" in policies and len(policies) == 2


def test_an_agent_cannot_use_what_another_was_granted(agent, sites):
    host = new_host()
    allow(agent, host)
    workspace = agent.gateway.folder / "family"
    agent.configure({"agents": {"entries": {"main": {"default": True},
                                            "family": {"workspace": str(workspace)}}}})
    try:
        wait_for(lambda: "family" in str(agent.gateway.call("agents.list")), "the new agent")
        agent.stranger(listed("web_fetch", url=f"https://{host}/page"),
                       say(f"MEDIA:https://{host}/reply.png"), session="agent:family:a")
        for path in ("/page", "/reply.png"):
            held = agent.daemon.wait_record(event="refusal", host=host, path=path)
            assert held.get("agent") != "main"
        agent.stranger(listed("web_fetch", url=f"https://{host}/mine"))
        assert [each for each in sites.seen if each.startswith(host)] == [f"{host}/mine"]
    finally:
        agent.gateway.call("agents.delete", {"agentId": "family"})


def test_telegram_gets_an_approved_image_and_previews_no_link(agent, sites, telegram):
    host = new_host()
    url = f"https://{host}/secret.png"

    telegram.ask(agent.model.script(say(f"See {url}")).message)
    assert telegram.sent[-1]["link_preview_options"] == {"is_disabled": True}

    telegram.send(agent.model.script(say(f"Here.\nMEDIA:{url}")).message)
    refusal(agent, host)
    assert not reached(sites, host)
    approve(agent, host)
    telegram.send(agent.model.script(say(f"Again.\nMEDIA:{url}")).message)
    wait_for(lambda: any(PNG in each.get("files", {}).values() for each in telegram.sent),
             "the image")


def test_a_file_from_telegram_needs_no_approval(agent, telegram):
    turn = agent.model.script(say("read"))
    assert telegram.ask(turn.message, document=("tea.txt", b"about oolong")) == "read"
    assert "about oolong" in turn.prompt
