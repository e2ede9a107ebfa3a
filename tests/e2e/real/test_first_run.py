"""A newcomer with no gateway gets from scripts/run to a first approval."""

import re

from support import CACHE, ROOT, wait_for


def test_the_readmes_steps_add_a_job_to_a_throwaway_openclaw(newcomer):
    newcomer.env["XDG_CACHE_HOME"] = str(CACHE.parent)
    newcomer.start()
    assert "throwaway gateway: the real OpenClaw" in newcomer.output
    start, steps = re.findall(r"```sh\n(.*?)\n```", (ROOT / "README.md").read_text(), re.S)[:2]
    assert ROOT / start in newcomer.argv
    assert steps.split("\n") == newcomer.steps

    log = newcomer.follow_the_steps()
    assert "cron.add" in log and "applied" in log
    jobs = newcomer.type("gatelatch exec --role viewer -- openclaw cron list --all --json").json
    assert [job["enabled"] for job in jobs["jobs"] if job["name"] == "hello"] == [False]
    assert "without hardening" not in newcomer.output
    wait_for(lambda: not {"not-hardened", "plugin-inactive", "gateway-unjailed"}
             & newcomer.findings(), "the plugin")
    assert newcomer.stop() == 0
    assert "Traceback" not in newcomer.output
    assert not (newcomer.home / ".openclaw").exists()
