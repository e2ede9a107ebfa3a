"""The tools that review a jail's network: explain, prove, map and probe; and moving a key."""

import json

import pytest
from support.gateway import parse_json5

READS = {"name": "reads", "host": "api.test", "methods": ["GET"], "paths": ["/v1/**"]}


@pytest.fixture
def write_jail(tmp_path):
    def write(*rules, **more):
        (tmp_path / "j.yaml").write_text(json.dumps({"network": {"allow": rules}, **more}))
        return tmp_path / "j.yaml"
    return write


def test_explain_gives_the_rule_or_the_one_to_add(net, write_jail):
    jail = write_jail(READS, {"host": "db.test", "ports": [5432], "binaries": ["/usr/bin/psql"]})

    def explain(*words, status=0):
        return net.daemon.cli("policy", "explain", "--jail", *words, "--json", status=status).json

    assert explain(jail, "https://api.test/x/../v1/a")["rule"] == "reads"
    assert '"methods":["PUT"]' in explain(jail, "PUT", "https://api.test/v1", status=1)["message"]
    assert explain(jail, "CONNECT", "db.test:5432", status=1)["decision"] == "deny"
    assert explain(jail, "CONNECT", "db.test:5432", "--program", "/usr/bin/psql")["rule"]
    assert explain("agent", "https://unknown.test/")["decision"] == "hold"
    assert explain("agent", "http://10.0.0.1/", status=1)["decision"] == "deny"


def test_prove_names_private_data_untrusted_input_and_the_way_out(net, write_jail):
    data = {"filesystem": {"mounts": {"/data": {"source": "/srv/payroll"}}}}

    def prove(jail, status=0):
        return net.daemon.cli("policy", "prove", "--jail", jail, status=status).stdout

    said = prove(write_jail(READS, {"host": "paste.test"}, **data), status=1)
    assert "FAILS  jails-cannot-leak" in said and "/srv/payroll" in said
    assert "from api.test" in said and "to paste.test" in said
    prove(write_jail({"host": "*.test", "methods": ["GET"]}, **data), status=1)
    for jail in [READS], [{"host": "*", "hold": True}], ["anthropic"]:
        assert "holds  jails-cannot-leak" in prove(write_jail(*jail, **data))
    assert "holds  jails-cannot-leak" in prove(write_jail({"host": "paste.test"}))


def test_the_map_has_shipped_and_running_jails(net):
    net.hold(policy=net.policy(READS))
    jails = net.daemon.rpc("policy.map")["result"]["jails"]
    assert [jail["allow"] for jail in jails if "running" in jail] == [[READS]]
    assert next(jail for jail in jails if jail["name"] == "agent")["allow"][0]["hold"]


def test_each_cell_of_a_jails_grid_is_what_a_request_gets(net):
    net.hold(policy=net.policy(
        {"host": "*", "hold": True}, {"host": "*.open.test", "ports": [443, 22]},
        {"host": "a.open.test", "hold": True},
        {"host": "api.test", "ports": [443], "methods": ["GET"], "paths": ["/v1/*"]},
        {"host": "api.test", "ports": [8443], "methods": ["GET"]},
        {"host": "198.51.100.0/24", "ports": [5432], "hold": True}))
    grid = net.daemon.rpc("policy.map")["result"]["jails"][-1]["grid"]
    assert grid["programs"] == [None]
    assert [(row["host"], row["ports"], *row["cells"][0].values()) for row in grid["rows"]] == [
        ("*", [80, 443], "hold", False, [0]), ("*.open.test", [443, 22], "allow", False, [1]),
        ("a.open.test", [80], "hold", False, [0]), ("a.open.test", [443], "allow", False, [1]),
        ("api.test", [443], "hold", True, [0, 3]), ("api.test", [8443], "allow", True, [4]),
        ("198.51.100.0/24", [5432], "hold", False, [5])]


def test_probes_try_the_proxy(net):
    probes = net.make("probes.yaml", """probes:
      - {name: allowed, fetch: "https://api.test/v1/a"}
      - {name: refused, fetch: "https://api.test/admin"}
    """)
    done = net.cli("probe", "--json", "--probes", probes, policy=net.policy(READS))
    live = {result["name"]: result["live"] for result in done.lines}
    assert [live[name] for name in ("allowed", "refused", "proxy-to-host")] == [
        "allow", "deny", "deny"]
    assert [seen["path"] for seen in net.internet.seen()] == ["/v1/a"]


def test_harden_moves_a_skills_key_to_the_daemon_and_undo_gives_it_back(stopped, gateway):
    path = gateway.config_path
    skills = {"one": {"apiKey": "first-secret"}, "two": {"env": {"TWO_KEY": "second-secret"}}}
    path.write_text(json.dumps({**gateway.config, "skills": {"entries": skills}}, indent=2))
    assert "--move-key" in stopped.cli("harden", "--dry-run").stderr
    for wrong in "one", "three:KEY=https://api.test", "one:A B=https://api.test":
        stopped.cli("harden", "--yes", "--move-key", wrong, status=2)

    for order in "one:ONE_KEY=https://api.test", "two:TWO_KEY=https://other.test":
        assert "-secret" not in stopped.cli("harden", "--yes", "--move-key", order).output
    assert "-secret" not in path.read_text()
    assert (stopped.home / "credentials/two").read_text() == "second-secret"
    policy = {"network": {"allow": [{"host": "api.test", "credential": "one"}]}}
    inside = stopped.start().cli("jail", "run", "--policy-json", json.dumps(policy), "env")
    assert "ONE_KEY=gatelatch-placeholder-one" in inside.stdout

    stopped.cli("harden", "--undo", "--yes")
    assert parse_json5(path.read_text())["skills"]["entries"] == skills
