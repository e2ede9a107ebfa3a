"""`npm ci` and a C build in a guarded mount, beside the same outside any jail."""

import argparse
import json
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from support import BIN, run
from support.system import CACHE, ROOT

TARGET = 1.2
NODE = (CACHE / "node").resolve()
NPM = "npm ci --ignore-scripts --no-audit --no-fund --cache ../cache"
JOBS = {
    "`npm ci`, from its cache": f"rm -rf node_modules && {NPM} --offline",
    "`make -j2`": "rm -f base/*.o && make -sj2 CFLAGS='-O1 -I. -D_GNU_SOURCE' "
                  "$(ls base/*.c | sed s/c$/o/)",
}


def prepare(folder, env):
    """This project's own lint tools and its base module."""
    project = folder / "project"
    shutil.copytree(ROOT / "base", project / "base")
    for name in "package.json", "package-lock.json", ".npmrc":
        shutil.copy(ROOT / name, project)
    run("sh", "-c", NPM, cwd=project, env=env, timeout=600)
    return project


def jailed(folder, project, env):
    mounts = {str(folder): {"source": str(folder), "mode": "guarded", "except": ["SOUL.md"]},
              str(NODE): {"source": str(NODE)}}
    policy = {"filesystem": {"mounts": mounts},
              "process": {"workdir": str(project), "environment": {"PATH": env["PATH"]}}}
    return [BIN / "gatelatch-jail", "run", "--unrecorded", "--socket", "/nonexistent",
            "--policy-json", json.dumps(policy), "--"]


def seconds(argv, **options):
    start = time.perf_counter()
    run(*argv, timeout=600, **options)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    runs = parser.parse_args().runs
    print("| Job | Outside s | In the jail s | Ratio |\n|---|---|---|---|")
    met = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve() / "workspace"
        env = {"PATH": f"{NODE}/bin:/usr/bin:/bin", "HOME": name}
        project = prepare(folder, {**os.environ, "PATH": env["PATH"]})
        prefixes = [], jailed(folder, project, env)
        for job, script in JOBS.items():
            # In turns, so that a change in load falls on both alike.
            pairs = [[seconds([*prefix, "sh", "-c", script], cwd=project, env=env)
                      for prefix in prefixes] for _ in range(runs)]
            outside, inside = map(statistics.median, zip(*pairs))
            met &= inside / outside <= TARGET
            print(f"| {job} | {outside:.2f} | {inside:.2f} | {inside / outside:.2f} |", flush=True)
    print(f"\nTarget: at most {TARGET} times as long: {'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
