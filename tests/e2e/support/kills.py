"""Killing a busy daemon at random moments, and holding its log against what the gateway saw."""

import collections
import contextlib
import itertools
import json
import os
import random
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from websocket import WebSocketException

from .client import Client, Closed, Refused
from .held import job, soul
from .system import free_port, wait_for

MARK = re.compile(r"change-\d+")
HELPERS = "front", "console", "egress", "sender"
GONE = Closed, OSError, WebSocketException, json.JSONDecodeError


class Load:
    """Each worker runs until the daemon is gone. Every change has a mark of its own."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.token = daemon.mint("operator", ttl="12h")
        self.confirmed = set()
        self.helpers_killed = collections.Counter()
        self._numbers = itertools.count()

    def workers(self):
        return [self.read, self.approve, lambda: self.change(lambda mark: job(name=mark)),
                *[lambda: self.change(lambda mark: soul(mark, "MEMORY.md"))] * 2]

    def read(self):
        with Client(self.daemon.url, self.token) as client:
            while client.call("health"):
                time.sleep(0.002)

    def change(self, request):
        with Client(self.daemon.url, self.token) as client:
            while True:
                mark = f"change-{next(self._numbers)}"
                with contextlib.suppress(Refused):
                    client.call(*request(mark))
                    self.confirmed.add(mark)

    def approve(self):
        while True:
            for held in self.daemon.rpc("approvals.list")["items"]:
                if held["state"] == "pending":
                    self.daemon.rpc("approvals.approve", {"id": held["id"]})


def kill_helper(daemon, load, name):
    """The work must go on without it. A query may have ended by itself, and then has no record."""
    for pid in daemon.processes("query"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    (old,) = daemon.processes(name)
    os.kill(old, signal.SIGKILL)
    load.helpers_killed[name] += 1
    wait_for(lambda: set(daemon.processes(name)) - {old}, f"the next {name}")
    # Each worker may have one under way, which was recorded before the loss.
    confirmed = len(load.confirmed) + len(load.workers())
    wait_for(lambda: len(load.confirmed) > confirmed, "further changes")


def kill_under_load(daemon, load, chance):
    confirmed = len(load.confirmed)
    with ThreadPoolExecutor(len(load.workers())) as pool:
        running = [pool.submit(worker) for worker in load.workers()]
        try:
            # One kill in five comes while it is still taking up what the last one left.
            if chance.random() < 0.8:
                wait_for(lambda: len(load.confirmed) > confirmed, "a change")
                kill_helper(daemon, load, HELPERS[load.helpers_killed.total() % len(HELPERS)])
            time.sleep(chance.uniform(0, 0.15))
        finally:
            daemon.kill()
    for worker in running:
        with contextlib.suppress(Refused, *GONE):
            worker.result()


def recorded_marks(records):
    """Of the changes that the log says were let through."""
    sent = {record["approval"] for record in records if record.get("event") == "sending"}
    return {mark for record in records
            if record.get("decision") == "allow" or record.get("approval") in sent
            for mark in MARK.findall(json.dumps(record.get("params")))}


def endure(daemon, kills, seed):
    """Takes a daemon that is stopped, in front of the stand-in. Returns what it counted."""
    gateway, chance = daemon.gateway, random.Random(seed)
    daemon.edit_policy({"rates": {"each": {"memory": "unlimited", "cron": "unlimited"}}})
    # So that there is a sender, though its collector never answers.
    daemon.edit_config({"audit": {"syslog": {"url": f"tcp://127.0.0.1:{free_port()}"}}})
    load = Load(daemon.start())
    for _ in range(kills):
        daemon.wait_ready()
        kill_under_load(daemon, load, chance)
        daemon.cli("audit", "verify")
        daemon.start()
    daemon.stop()

    records = daemon.records()
    seen = collections.Counter(MARK.search(str(request.params))[0] for request in gateway.changes)
    assert [mark for mark, times in seen.items() if times > 1] == [], "these ran twice"
    assert set(seen) - recorded_marks(records) == set(), "these ran without a record"
    assert load.confirmed - set(seen) == set(), "these were confirmed and never ran"
    lost = collections.Counter(record["process"] for record in records
                               if record.get("event") == "helper_lost")
    queries = lost.pop("query", 0)
    assert lost == load.helpers_killed, "each killed helper has one record"
    return {"kills": kills, "helpers killed": lost.total() + queries, "records": len(records),
            "changes": len(seen),
            "approved changes": len(gateway.received("cron.add")),
            "changes cut off by a kill": len(set(seen) - load.confirmed)}
