"""After a refusal, an approval and a jailed command, the log alone tells what happened."""

import getpass
import json
import uuid

from support import tool, wait_for


def test_the_log_tells_who_did_what_and_verifies(hardened):
    daemon, gateway = hardened, hardened.gateway
    mark = uuid.uuid4().hex[:8]
    clients = {role: daemon.connect(role, subject=f"{role}-{mark}")
               for role in ("viewer", "operator", "chat")}
    job = {"name": mark, "enabled": False, "schedule": {"kind": "every", "everyMs": 3600000},
           "payload": {"kind": "agentTurn", "message": "hi"}}

    def query(*flags, **members):
        def found():
            records = daemon.cli("audit", "query", "--json", *flags).lines
            return [record for record in records if members.items() <= record.items()]

        return wait_for(found, f"a record with {members}")[-1]

    def of(role, **members):
        return query("--subject", f"{role}-{mark}", token=clients[role].token.id, **members)

    clients["viewer"].refused("cron.add", job)
    held = clients["operator"].send("cron.add", job)
    approval = daemon.wait_approval(subject=f"operator-{mark}")["id"]
    daemon.cli("approvals", "approve", approval, "--yes")
    gateway.call("cron.remove", {"id": clients["operator"].result(held)["id"]})
    turn = gateway.model.run(clients["chat"], tool("exec", command=f"echo {mark}-$((6 * 7))"))
    assert f"{mark}-42" in turn.results[0]

    assert "cron:write" in json.dumps(of("viewer", method="cron.add", decision="deny"))
    assert of("operator", method="cron.add", decision="hold")["approval"] == approval
    query(approval=approval, approver=getpass.getuser())
    query(approval=approval, outcome="applied")
    of("chat", method="chat.send", decision="allow")
    assert f"echo {mark}-" in json.dumps(of("chat", kind="tool", decision="allow"))
    of("chat", kind="tool", outcome="done", exitCode=0)

    log = daemon.cli("audit", "export").stdout
    assert gateway.token not in log
    assert not [role for role, client in clients.items() if client.token in log]
    daemon.cli("audit", "verify")
