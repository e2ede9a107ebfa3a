"""The workboard is off by default and changes the Control UI, so it has a gateway of its own."""

import pytest

from support import OpenClaw

pytestmark = pytest.mark.long


@pytest.fixture
def gateway(tmp_path):
    config = {"plugins": {"entries": {"workboard": {"enabled": True}}}}
    openclaw = OpenClaw(tmp_path / "openclaw", config)
    try:
        yield openclaw.start()
    finally:
        openclaw.stop()


def test_a_card_is_tied_to_a_session_freely_until_a_board_has_a_job(daemon, gateway):
    client = daemon.connect("operator")
    card, tie = {"title": "Tidy", "boardId": "chores"}, {"sessionKey": "agent:main:main"}
    client.call("workboard.cards.create", {**card, **tie})
    gateway.call("workboard.boards.upsert", {"id": "chores", "automationJobId": "some-job"})
    untied = client.call("workboard.cards.create", card)["card"]
    refusal = client.refused("workboard.cards.update", {"id": untied["id"], "patch": tie})
    assert "cron:exec" in refusal.message
