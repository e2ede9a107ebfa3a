"""A worker in another's place, on the real gateway."""

import json
import signal
import uuid

import pytest

from support import say
from support.system import PATIENCE, ROOT

# The tests' own client, without the rest of its package.
POLICY = {"filesystem": {"mounts": {
    f"/src/tests/e2e/support/{name}": {"source": str(ROOT / "tests/e2e/support" / name)}
    for name in ("client.py", "system.py")}}, "process": {"workdir": "/src/tests/e2e"}}
BY_SESSION_KEY = """python3 -c '
import sys
from support.client import Client
url, token, session, message = sys.argv[1:]
Client(url.replace("http", "ws"), token).chat(message, session)
' $GATELATCH_URL $GATELATCH_TOKEN $GATELATCH_SESSION $1"""
BY_USER = """curl -fsS -o /dev/null -H "Authorization: Bearer $GATELATCH_TOKEN" --json '{
    "model": "openclaw", "user": "'$GATELATCH_SESSION'",
    "messages": [{"role": "user", "content": "'$1'"}]}' $GATELATCH_URL/v1/chat/completions"""


@pytest.fixture
def worker(agent):
    """Starts one, which has a turn and stays. Returns that turn, with the worker's variables."""
    children = []

    def start(script, *flags):
        turn = agent.model.script(say(f"answer {uuid.uuid4()}"))
        child = agent.daemon.spawn(
            "jail", "run", *flags, "--policy-json", json.dumps(POLICY), "--", "sh", "-ec",
            f"{script}; echo $GATELATCH_TOKEN $GATELATCH_SESSION; read end", "sh", turn.message)
        children.append(child)
        said = child.stdout.readline()
        assert said, child.stderr.read()
        turn.process, (turn.token, turn.session) = child, said.split()
        return turn

    yield start
    for child in children:
        with child:
            child.terminate()


@pytest.mark.parametrize("role, script", [("chat", BY_SESSION_KEY), ("api", BY_USER)],
                         ids=["sessionKey", "user"])
def test_a_new_worker_finds_the_conversation_of_the_one_that_it_ends(agent, worker, role, script):
    def status(token):
        return agent.daemon.http("/v1/models", token=token).status

    first, other = worker(script, "--role", role), worker(script, "--role", role)
    assert status(first.token) == 200
    second = worker(script, "--role", role, "--session", first.session)
    for words in first.message, first.steps[0]["content"]:
        assert words in second.prompt and words not in other.prompt
    assert other.message not in second.prompt
    assert (status(first.token), status(other.token)) == (401, 200)
    assert first.process.wait(PATIENCE) == 128 + signal.SIGTERM
