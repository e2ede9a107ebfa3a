"""Small input that would make a large tree."""

import json
import re
from pathlib import Path

DENSE = [{}] * 500_000


def peak_mib(daemon):
    texts = [Path(f"/proc/{pid}/status").read_text()
             for name in ("core", "front") for pid in daemon.processes(name)]
    return sum(int(re.search(r"VmHWM:\s*(\d+)", text)[1]) for text in texts) / 1024


def test_dense_json_is_refused_before_it_takes_memory(daemon):
    client = daemon.connect("operator")
    before = peak_mib(daemon)
    for method, params in [
        ("agents.files.set", {"agentId": "main", "name": "SOUL.md", "content": DENSE}),
        ("config.patch", {"raw": "{}", "replacePaths": DENSE[:200_000]}),
        ("config.patch", {"raw": json.dumps({"ui": DENSE[:200_000]})}),
    ]:
        assert "too many values" in client.refused(method, params).message
    # One that is not held is read for the history.
    client.answer(client.send("agents.files.set", {
        "agentId": "main", "name": "MEMORY.md", "content": "", "expectedHash": DENSE}))
    assert "too many values" in json.dumps(daemon.rpc("token.list", {"subject": DENSE}))
    assert peak_mib(daemon) - before < 100


def test_json_in_a_string_is_only_text(daemon):
    content = '"\\' + json.dumps(DENSE[:100_000])
    daemon.connect("operator").send(
        "agents.files.set", {"agentId": "main", "name": "SOUL.md", "content": content})
    daemon.wait_approval()


def test_a_subjects_held_requests_share_a_limit_on_memory(daemon):
    def write(client, number):
        # The preview spells out each of these characters.
        return client.send("agents.files.set", {
            "agentId": "main", "name": "SOUL.md", "content": f"{number}" + "\x7f" * 2_000_000})

    client = daemon.connect("operator")
    for number in range(6):
        write(client, number)
    assert "64 MiB" in daemon.wait_record(kind="refusal", reason="rate_limited")["message"]
    write(daemon.connect("operator", subject="other"), 0)
    daemon.wait_approval(subject="other")
