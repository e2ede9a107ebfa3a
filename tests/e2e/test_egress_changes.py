"""Changes to credentials and to a held jail's policy, without a restart."""

import json

import pytest
from support import wait_for
from support.internet import ECHO, KEY, Internet

API, OTHER = {"host": "api.test"}, {"host": "other.test"}
NEW = {**OTHER, "credential": "new"}
CURL = "curl -sS --max-time 50"
STATUS = f"{CURL} -o /dev/null -w '%{{http_code}}\\n'"
# Outlives its command, and fetches for whoever asks on the jail's loopback.
SERVER = """python3 -c '
import os, socket, subprocess
server = socket.create_server(("127.0.0.1", 7000))
if os.fork():
    os._exit(0)
while True:
    asker = server.accept()[0]
    subprocess.run(["curl", "-s", asker.makefile().readline().strip()], stdout=asker)
    asker.close()' >/dev/null 2>&1"""


@pytest.fixture(scope="module")
def internet():
    made = Internet()
    (made.daemon.home / "keys/new").write_text("sk-new-0123456789\n")
    yield made
    made.finish()


def credentials(net, **entries):
    net.daemon.edit_config({"credentials": entries})


@pytest.fixture(autouse=True)
def forget_new(internet):
    yield
    credentials(internet, new=None)


class Followed:
    """A held jail, and its policy's file."""

    def __init__(self, net, *rules):
        self.net, self.file = net, net.make("policy.json", "{}")
        self.write(*rules)
        self.holder = net.spawn("hold", net.label, "--follow", "--policy", self.file)
        assert self.holder.stdout.readline() == "ready\n"

    def write(self, *rules, **more):
        self.file.with_suffix(".new").write_text(json.dumps({**self.net.policy(*rules), **more}))
        self.file.with_suffix(".new").replace(self.file)

    def sync(self):
        print(file=self.holder.stdin, flush=True)
        return self.holder.stdout.readline().strip()

    def change(self, *rules):
        self.write(*rules)
        assert self.sync() == "ready"

    def sh(self, script, **options):
        return self.net.sh(script, flags=["--join", self.net.label, "--policy", self.file],
                           **options)

    def ask_server(self, url):
        return self.sh(f"echo {url} | socat -t 50 - TCP:127.0.0.1:7000").stdout


def test_a_credential_is_added_changed_and_withdrawn_while_a_jail_runs(net):
    credentials(net, new={"url": "https://other.test", "file": "keys/new"})
    net.hold(policy=net.policy(NEW))
    net.join(f"{CURL} https://other.test/")
    credentials(net, new={"header": "x-key"})
    net.join(f"{CURL} https://other.test/")
    credentials(net, new=None)
    net.join(f"{CURL} https://other.test/")
    assert [(s["headers"].get("authorization"), s["headers"].get("x-key"))
            for s in net.internet.seen()] == [
        ("Bearer sk-new-0123456789", None), (None, "sk-new-0123456789"), (None, None)]
    net.daemon.wait_record(kind="credentials", event="reloaded")


def test_a_request_that_waits_for_a_person_gets_no_key_that_was_withdrawn_meanwhile(net):
    net.daemon.edit_policy({"tools": {"wait": "1m"}})
    net.daemon.cli("policy", "reload")
    credentials(net, new={"url": "https://other.test", "file": "keys/new"})
    waiting = net.spawn("run", policy=net.policy({**NEW, "hold": True}),
                        script=f"{STATUS} https://other.test/")
    request = net.daemon.wait_approval(resource="other.test:443")
    credentials(net, new=None)
    net.under([NEW], "true", status=125)
    net.daemon.cli("approvals", "approve", request["id"], "--yes")
    assert waiting.stdout.read() == "200\n"
    assert "authorization" not in net.internet.seen()[0]["headers"]
    net.daemon.edit_policy({"tools": {"wait": "0"}})
    net.daemon.cli("policy", "reload")


def test_a_bad_credential_leaves_the_old_ones_in_force(net):
    credentials(net, new={"url": "other.test", "file": "keys/new"})
    assert "last change has an error" in net.under([NEW], "true", status=125).stderr
    net.under([{**API, "credential": "api"}], f"{CURL} https://api.test/")
    assert net.internet.seen()[0]["headers"]["authorization"] == f"Bearer {KEY}"
    assert "needs the url" in net.daemon.wait_record(kind="credentials", event="refused")["message"]


def test_no_jail_mounts_the_file_of_a_new_credential(net):
    key = net.make("vault/key", "sk-vault-0123456789")
    credentials(net, new={"url": "https://other.test", "file": str(key)})
    policy = {"filesystem": {"mounts": {"/vault": {"source": str(key.parent)}}}}
    assert "a credential" in net.sh("true", policy=policy, status=125).stderr


def test_new_rules_hold_for_new_commands_and_for_those_left_running(net):
    jail = Followed(net, API)
    jail.sh(SERVER)
    assert "no rule allows" in jail.ask_server("http://other.test/")
    jail.change({**OTHER, "ports": [80, ECHO]})
    assert jail.sh(f"socat -t 50 - TCP:other.test:{ECHO} </dev/null").stdout == "hello\n"
    assert json.loads(jail.ask_server("http://other.test/new"))["path"] == "/new"
    assert "no rule allows" in jail.ask_server("http://api.test/")
    assert net.wait_record(event="rules")["allow"][0]["host"] == "other.test"


def test_a_connection_names_the_turn_whose_command_made_it_however_much_later(net):
    def in_turn(run, script):
        return net.sh(script, flags=["--join", net.label, "--policy", jail.file,
                                     "--label", f"run={run}"])

    jail = Followed(net, API)
    in_turn("first", SERVER)
    in_turn("second", f"{CURL} http://api.test/own; echo http://api.test/late |"
                      "socat -t 50 - TCP:127.0.0.1:7000")
    assert [net.daemon.wait_record(event="request", path=path)["run"]
            for path in ("/own", "/late")] == ["second", "first"]


def test_a_rule_that_is_removed_cuts_its_open_connection_unasked(net):
    jail = Followed(net, {**API, "ports": [ECHO]})
    client = net.start(f"socat -u TCP:api.test:{ECHO} - | (read -r _; echo ready; cat)",
                       "--join", net.label)
    jail.write(OTHER)
    assert client.wait(60) == 0


@pytest.mark.parametrize("who", ["net", "admin"])
def test_a_jail_gets_its_first_rule_and_loses_its_last(request, who):
    jail = Followed(request.getfixturevalue(who))
    jail.change({**API, "binaries": ["/usr/bin/curl"], "methods": ["GET"]})
    assert jail.sh(f"{STATUS} https://api.test/").stdout == "200\n"
    jail.change()
    jail.sh(f"{CURL} -x 127.0.0.1:18680 http://api.test/", status=7)


def test_approvals_and_the_ca_outlast_a_change_and_the_rules_outlast_the_daemon(net):
    held, keyed = {"host": "*.cdn.test", "hold": True}, {**API, "credential": "api"}
    jail = Followed(net, held, keyed)
    ca = jail.sh(f"cat /etc/gatelatch/ca.pem; {CURL} -o /dev/null http://files.cdn.test/").stdout
    request = net.daemon.wait_approval(resource="files.cdn.test:80")
    net.daemon.cli("approvals", "approve", request["id"], "--yes")
    net.daemon.wait_approval("applied", id=request["id"])
    jail.change(held, keyed, OTHER)
    assert jail.sh(f"cat /etc/gatelatch/ca.pem; {STATUS} http://files.cdn.test/").stdout == \
        ca + "200\n"
    net.internet.restart()
    wait_for(lambda: net.records(event="resume"), "the jail to resume")
    assert jail.sh(f"{STATUS} http://other.test/").stdout == "200\n"


def test_a_bad_policy_is_named_and_costs_the_held_jail_nothing(net):
    jail = Followed(net, API)
    jail.sh(SERVER)
    for rule, said in ({"hots": "a"}, "did you mean"), (NEW, "names the credential new"):
        jail.write(rule)
        assert jail.sync() == "failed" and said in jail.sh("true", status=125).stderr
    assert net.join(f"{STATUS} http://api.test/").stdout == "200\n"
    credentials(net, new={"url": "https://other.test", "file": "keys/new"})
    assert jail.sync() == "ready"
    assert json.loads(jail.ask_server("http://other.test/"))["path"] == "/"


def test_other_limits_end_the_held_jail(net):
    jail = Followed(net, API)
    jail.write(API, resources={"processes": 50})
    assert jail.sync() == "" and "the held jail ends" in jail.holder.stderr.read()


def test_only_its_own_launcher_changes_a_jails_rules(admin):
    admin.hold(policy=admin.policy(API))
    params = {"jail": admin.wait_record(event="launch")["jail"], "allow": [OTHER]}
    assert not admin.daemon.rpc("jail.rules", params, "agent.sock")["ok"]


def test_only_the_gateways_host_can_be_allowed_always_without_an_agent(net):
    def status(name):
        host = "api.test" if name == "mine" else "other.test"
        return net.under([{"host": host, "name": name, "hold": True}],
                         f"{STATUS} http://{host}/").stdout

    def approve_always(name):
        assert status(name) == "403\n"
        request = net.daemon.wait_approval(rule=f"network.{name}")["id"]
        return net.daemon.cli("approvals", "approve", request, "--always", "--yes", status=None)

    assert "--always is for" in approve_always("mine").stderr
    assert approve_always("unknown-hosts").returncode == 0
    net.daemon.edit_policy({"tools": {"wait": "1m"}})
    net.daemon.cli("policy", "reload")
    assert status("unknown-hosts") == "200\n"
    net.daemon.edit_policy({"tools": {"wait": "0"}})
    net.daemon.cli("policy", "reload")
