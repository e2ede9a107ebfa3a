"""The jailed gateway's keys: put in a placeholder's stead only where the server reads a key."""

import json

import pytest

from support.internet import KEY, internet, net  # noqa: F401

CURL = "curl -sS --max-time 20"
BOT, TALK = "gatelatch-placeholder-bot", "gatelatch-placeholder-talk"


@pytest.fixture
def run(net):  # noqa: F811
    key = {"url": "https://api.test", "file": str(net.internet.folder / "keys/api")}
    net.daemon.edit_config({"credentials": {
        "bot": {**key, "gateway": "path"},
        "talk": {**key, "gateway": "header", "frames": "*.cdn.test"}}})
    rules = [{"host": host, "credential": "*"} for host in ("api.test", "other.test", "*.cdn.test")]

    def run(*command, flags=("--gateway",), rules=rules):
        return net.run(*command, policy=net.policy(*rules), flags=flags)

    return run


def test_a_key_goes_in_its_header_or_its_path_and_no_echo_comes_back(net, run):  # noqa: F811
    said = run("sh", "-c", f"""{CURL} -H 'Authorization: Bot {TALK}' -H 'X-Reason: {TALK}' \\
        'https://api.test/file/bot{BOT}/bot{BOT}?text=/bot{BOT}/'
        {CURL} -H 'X-Api-Key: {BOT}' https://api.test/bot{TALK}/""").stdout
    right, swapped = net.internet.seen()
    assert right["path"] == f"/file/bot{KEY}/bot{BOT}?text=/bot{BOT}/"
    assert (right["headers"]["authorization"], right["headers"]["x-reason"]) == (f"Bot {KEY}", TALK)
    assert KEY not in str(swapped) and KEY not in said and "*" * len(KEY) in said


def test_a_bots_polls_share_a_record_and_nothing_else_does(net, run):  # noqa: F811
    paths = 3 * [f"/bot{BOT}/getUpdates"] + 2 * [f"/bot{BOT}/sendMessage", "/botother/getUpdates"]
    run("sh", "-c", f"{CURL} " + " ".join(f"https://api.test{path}" for path in paths))
    assert len(net.internet.seen()) == 7
    recorded = net.daemon.records(kind="egress", event="request")
    assert [each["path"] for each in recorded if each["jail"] == recorded[-1]["jail"]] == paths[2:]


def test_the_gateway_asks_in_its_own_name(net, run):  # noqa: F811
    run("sh", "-c", f"{CURL} https://api.test; true", rules=[{"host": "api.test", "hold": True}])
    assert net.daemon.wait_approval()["subject"].startswith("gateway:")


def test_no_other_host_and_no_other_jail_gets_one(net, run):  # noqa: F811
    def fetch(url, **how):
        run("sh", "-c", f"{CURL} -H 'Authorization: {TALK}' {url}/bot{BOT}/", **how)

    fetch("https://other.test")
    fetch("http://api.test")
    fetch("https://files.cdn.test")
    fetch("https://api.test", flags=())
    fetch("https://api.test", flags=(), rules=[{"host": "api.test", "credential": "talk"}])
    assert len(net.internet.seen()) == 5 and KEY not in str(net.internet.seen())


def test_a_key_goes_in_the_frames_that_sign_in_and_in_no_other(net, run):  # noqa: F811
    frames = [{"op": 2, "d": {"token": TALK, "presence": TALK}}, {"op": 3, "d": {"token": TALK}},
              {"op": 1, "d": "x" * 70000}, {"op": 6, "d": {"token": f"Bot {TALK}"}}]
    run("python3", "-c", f"""import json, websocket
ws = websocket.create_connection("wss://files.cdn.test/listener")
for frame in {[*frames[:2], frames[3]]!r}:
    ws.send(json.dumps(frame))
    frame["op"] == 3 and ws.send(json.dumps({{"op": 1, "d": "x" * 70000}}))
ws.close()""")
    frames[0]["d"]["token"], frames[3]["d"]["token"] = KEY, f"Bot {KEY}"
    assert json.loads((net.internet.folder / "heard").read_text()) == frames
