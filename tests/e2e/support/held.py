"""Making requests that are held, and deciding them."""

import json

from .system import need, run, wait_for

JOB = {"name": "digest", "schedule": {"kind": "cron", "expr": "0 9 * * 1-5", "tz": "UTC"},
       "sessionTarget": "isolated", "wakeMode": "now",
       "payload": {"kind": "agentTurn", "message": "Sum up the news."},
       "delivery": {"mode": "none"}}


def soul(content, name="SOUL.md", **more):
    return "agents.files.set", {"agentId": "main", "name": name, "content": content, **more}


def patch(change, **more):
    return "config.patch", {"raw": json.dumps(change), **more}


def job(**more):
    return "cron.add", {**JOB, **more}


class Held:
    """Sends a call, and returns once it is in the queue."""

    def __init__(self, daemon, client, method, params):
        def listed():
            return {item["id"] for item in daemon.rpc("approvals.list", {"all": True})["items"]}

        self.daemon, self.client = daemon, client
        earlier = listed()
        self.call = client.send(method, params)
        try:
            (self.id,) = wait_for(lambda: listed() - earlier, f"{method} to be held")
        except AssertionError as error:
            raise AssertionError(client.answer(self.call, 1)) from error

    def get(self):
        return self.daemon.rpc("approvals.get", {"id": self.id})["result"]

    @property
    def state(self):
        return self.get()["state"]

    @property
    def warnings(self):
        return {warning["code"] for warning in self.get()["warnings"]}

    def wait(self, state):
        wait_for(lambda: self.state == state, f"{self.id} to be {state}")

    def show(self):
        return self.daemon.cli("approvals", "show", self.id).stdout

    def approve(self, *flags, **options):
        return self.daemon.cli("approvals", "approve", self.id, "--yes", *flags, **options)

    def deny(self, *flags, **options):
        return self.daemon.cli("approvals", "deny", self.id, *flags, **options)

    def answer(self):
        return self.client.answer(self.call)

    def refusal(self):
        """The reason that the client is given."""
        return self.answer()["error"]["details"]["gatelatch"]["reason"]


def ssh_key(path, *flags):
    run(need("ssh-keygen"), "-q", "-N", "", "-f", path, *(flags or ("-t", "ed25519")))
    return path
