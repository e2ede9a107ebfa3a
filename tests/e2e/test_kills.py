"""The short form of `scripts/bench kills`."""

from support.kills import endure


def test_random_kills_lose_no_record_and_repeat_no_change(stopped):
    counts = endure(stopped, kills=12, seed=1)
    assert counts["changes"] > 0 and counts["helpers killed"] >= 4
