"""A newcomer with no gateway gets from scripts/run to a first approval."""

from support import CACHE


def test_the_printed_steps_add_a_job_to_a_throwaway_openclaw(newcomer):
    newcomer.env["XDG_CACHE_HOME"] = str(CACHE.parent)
    newcomer.start()
    assert "throwaway gateway: the real OpenClaw" in newcomer.output

    log = newcomer.follow_the_steps()
    assert "cron.add" in log and "applied" in log
    jobs = newcomer.type("gatelatch exec --role viewer -- openclaw cron list --all --json").json
    assert [job["enabled"] for job in jobs["jobs"] if job["name"] == "hello"] == [False]
    assert newcomer.stop() == 0
    assert not (newcomer.home / ".openclaw").exists()
