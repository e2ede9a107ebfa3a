"""What the tests of the history share."""

from datetime import datetime, timedelta, timezone

from .system import wait_for

MILLISECONDS = timedelta(milliseconds=2)
JOB = {"name": "digest", "schedule": {"kind": "every", "everyMs": 3600000},
       "payload": {"kind": "agentTurn", "message": "Sum up"}}


def ask(daemon, method, params):
    """Has a request held, and gives its id."""
    daemon.connect("operator", subject="deploy").send(method, params)
    return daemon.wait_approval(method=method)["id"]


def approve(daemon, id):
    daemon.cli("approvals", "approve", id, "--yes")
    return id


def restore(daemon, *args):
    return approve(daemon, daemon.cli("restore", "--json", *args).json["approval"])


def drift(daemon):
    result = daemon.cli("drift", "--json", status=None)
    assert result.returncode == bool(result.lines), result.stderr
    return {each["resource"]: each for each in result.lines}


def versions(daemon, resource):
    return daemon.cli("history", resource, "--json").lines


def origins(daemon, resource):
    return [version["origin"] for version in versions(daemon, resource)]


def now(daemon):
    """A time at which the history has seen all that there is, and nothing that comes later."""
    latest = max(version["time"] for version in daemon.cli("history", "--json").lines)
    wait_for(lambda: datetime.now(timezone.utc) - datetime.fromisoformat(latest) > MILLISECONDS)
    return latest


def put(workspace, files):
    for name, content in files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).unlink() if content is None else (workspace / name).write_text(content)
