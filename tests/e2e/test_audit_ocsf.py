"""The log as OCSF events."""

import json

import pytest

from support import Refused, ocsf
from support.held import soul
from support.stored import audit, fixture, key, leaf, tables

# Kinds that take a jail or a real gateway to make, as docs/reference/records.md has them.
JAIL = {"jail": "j1", "user": "claw", "subject": "agent:main", "decision": "allow"}
RARE = [
    ({"kind": "jail", "event": "launch", **JAIL, "command": ["sh", "-c", "id"]},
     "process_activity", {"activity_id": 1, "process": {"uid": "j1", "cmd_line": "sh -c id"}}),
    ({"kind": "jail", "event": "exit", **JAIL, "outcome": "exited", "status": 3},
     "process_activity", {"activity_id": 2, "exit_code": 3}),
    ({"kind": "jail", "event": "blocked", **JAIL, "decision": "deny", "syscall": "mount"},
     "process_activity", {"activity_name": "blocked", "action": "Denied"}),
    ({"kind": "egress", "event": "close", **JAIL, "host": "a.test", "port": 443,
      "address": "192.0.2.1", "sent": 1, "received": 2}, "network_activity",
     {"dst_endpoint": {"hostname": "a.test", "ip": "192.0.2.1", "port": 443},
      "traffic": {"bytes_out": 1, "bytes_in": 2}}),
    ({"kind": "egress", "event": "refusal", **JAIL, "decision": "deny", "host": "2001:db8::1",
      "port": 80, "program": "/usr/bin/curl"}, "network_activity",
     {"activity_id": 5, "dst_endpoint": {"ip": "2001:db8::1", "port": 80},
      "src_endpoint": {"svc_name": "/usr/bin/curl"}}),
    ({"kind": "tool", "event": "call", "method": "tool.write", "peer": "[::1]:7"}, "api_activity",
     {"activity_id": 3, "src_endpoint": {"ip": "::1", "port": 7}}),
    ({"kind": "drift", "event": "found", "resource": "main/SOUL.md"}, "detection_finding",
     {"activity_id": 1, "severity": "Medium", "resources": [{"name": "main/SOUL.md"}]}),
    ({"kind": "from-a-later-release", "subject": 7, "status": "x"}, "base_event", {}),
]


def test_a_day_s_records_are_valid_events(daemon):
    client = daemon.connect("operator", subject="deploy")
    client.call("health")
    client.refused("terminal.open")
    call = client.send(*soul("Be brief.\n"))
    daemon.cli("approvals", "approve", daemon.wait_approval()["id"], "--yes")
    client.answer(call)
    with pytest.raises(Refused):
        daemon.connect(token="wrong")
    daemon.cli("token", "revoke", client.token.id)
    daemon.cli("lockdown", "--yes")
    daemon.stop()

    events = daemon.cli("audit", "export", "--format", "ocsf").lines
    assert [event["unmapped"] for event in events] == daemon.records()
    assert len({event["metadata"]["uid"] for event in events}) == len(events)
    told = {(ocsf.check(e), e["activity_name"], e.get("disposition"), e.get("status"))
            for e in events}
    assert told >= {
        ("application_lifecycle", "Start", None, "Success"),
        ("authentication", "Logon", "Allowed", "Success"),
        ("authentication", "Logon", "Blocked", "Failure"),
        ("api_activity", "Read", "Allowed", "Success"),
        ("api_activity", "terminal.open", "Blocked", "Failure"),
        ("api_activity", "Update", "Delayed", "Unknown"),
        ("entity_management", "Delete", None, "Success"),
        ("entity_management", "Activate", None, "Success"),
    }
    held = next(event for event in events if event.get("disposition") == "Delayed")
    assert held["actor"]["user"]["name"] == "deploy" and held["src_endpoint"]["ip"] == "127.0.0.1"
    assert held["actor"]["session"]["credential_uid"] == client.token.id
    with pytest.raises(AssertionError):
        ocsf.check({**held, "actor": {}})


def test_the_records_of_jails_tools_and_drift_are_valid_events(tmp_path):
    home = fixture(1, tmp_path)
    with tables(home) as store:
        for seq, (members, _, _) in enumerate(RARE):
            line = json.dumps({"seq": seq, "time": "2026-03-01T14:00:00.123Z", "gateway": "vega",
                               **members}).encode()
            store.put("records", key(seq), leaf(line) + line)
    events = audit(home, "export", "--format", "ocsf").lines
    for event, (_, name, members) in zip(events, RARE):
        assert ocsf.check(event) == name and event["time"] == 1772373600123
        assert {member: event[member] for member in members} == members
