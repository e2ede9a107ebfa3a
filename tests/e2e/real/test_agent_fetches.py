"""What the gateway fetches for the agent, outside its jail, passes the jail's network rules."""

import pytest

from support import say, wait_for
from support.agent import listed, request_in, shell
from support.sites import Sites, new_host


@pytest.fixture
def sites(agent):
    with Sites(agent.gateway) as server:
        yield server
    for left in agent.daemon.approvals(method="egress.connect", state="pending"):
        agent.daemon.cli("approvals", "deny", left["id"])


def refusal(agent, host):
    return agent.daemon.wait_record(kind="egress", event="refusal", host=host)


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
    agent.daemon.http("/v1/responses", "POST", body, token=agent.daemon.mint("chat"))


WAYS = {
    "a reply": lambda agent, url: agent.stranger(say(f"Here.\nMEDIA:{url}")),
    "message": lambda agent, url: agent.owner(
        listed("message", action="send", message="here", media=url)),
    "web_fetch": lambda agent, url: agent.stranger(listed("web_fetch", url=url)),
    "an image over /v1": lambda agent, url: over_v1(
        agent, {"type": "input_image", "source": {"type": "url", "url": url}}),
    "a file over /v1": lambda agent, url: over_v1(
        agent, {"type": "input_file", "source": {"type": "url", "url": url}}),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_url_is_held_before_its_name_is_resolved_and_so_is_its_redirect(agent, sites, way):
    host, other = new_host(), new_host()

    WAYS[way](agent, f"https://{host}/secret.png")
    held = refusal(agent, host)
    assert (held["reason"], held["agent"]) == ("approval_pending", "main")
    assert (sites.seen, sites.resolved) == ([], set())

    approve(agent, host)
    WAYS[way](agent, f"https://{host}/to/{other}/secret.png")
    assert refusal(agent, other)["reason"] == "approval_pending"
    assert set(sites.seen) == {f"{host}/to/{other}/secret.png"} and sites.resolved == {host}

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


def test_an_approved_name_cannot_lead_to_a_private_address(agent, sites):
    host = new_host("private")
    allow(agent, host)

    turn = agent.stranger(listed("web_fetch", url=f"https://{host}/"))
    assert "private/internal" in turn.results[0]
    assert (sites.resolved, sites.dialled) == ({host}, set())


PREVIEWS = {
    "favicon": lambda daemon, host: daemon.http(
        f"/__openclaw__/link-favicon/{host}", token=daemon.mint("operator")),
    "link": lambda daemon, host: daemon.connect("admin").call(
        "controlUi.linkPreview", {"url": f"https://{host}/secret"}),
}


@pytest.mark.parametrize("kind", PREVIEWS)
def test_a_preview_reaches_only_an_approved_host_and_asks_nobody(agent, sites, kind):
    unknown, known = new_host(), new_host()

    PREVIEWS[kind](agent.daemon, unknown)
    assert refusal(agent, unknown)["reason"] == "not_approved"
    assert (sites.seen, sites.resolved) == ([], set())

    allow(agent, known)
    PREVIEWS[kind](agent.daemon, known)
    assert sites.seen and agent.daemon.wait_record(event="fetch", host=known, program="preview")


def test_nothing_is_fetched_while_the_daemon_is_away(agent, sites):
    host = new_host()
    allow(agent, host)
    agent.daemon.stop()
    try:
        assert not agent.gateway.call("controlUi.linkPreview", {"url": f"https://{host}/"})
    finally:
        agent.daemon.start()
    assert sites.seen == []


def test_the_browser_may_load_no_image_from_another_host(hardened):
    policies = hardened.http("/").headers.get_all("Content-Security-Policy")
    assert "img-src 'self' data: blob:" in policies and len(policies) == 2
