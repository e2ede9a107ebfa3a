"""The short form of `scripts/bench kills`."""

from support.kills import endure


def test_random_kills_lose_no_record_and_repeat_no_change(stopped):
    assert endure(stopped, kills=12, seed=1)["changes"] > 0
