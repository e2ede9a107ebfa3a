"""What keeps the modules apart: scripts/includes.py, and names of their own."""

import re
import shutil
import sys
from collections import Counter

import pytest

from support import BIN, ROOT, run


def check(tree, includes, status):
    """What the script says of a tree in which each file has one include, on its second line."""
    shutil.copy(ROOT / "CMakeLists.txt", tree)
    for source, header in includes.items():
        (tree / source).parent.mkdir(parents=True, exist_ok=True)
        (tree / source).write_text(f"\n#include {header}\n")
    return run(sys.executable, ROOT / "scripts/includes.py", tree, status=status).stderr


@pytest.mark.parametrize("source, header, complaint", [
    ("audit/a.c", '"base/buf.h"', None),
    ("gateway/front/a.c", "<h2o/socket.h>", None),
    ("audit/a.c", '"daemon/daemon.h"', "audit/ may not use daemon/"),
    ("audit/a.h", "<daemon/daemon.h>", "audit/ may not use daemon/"),
    ("audit/a.c", '"base/../daemon/daemon.h"', "from the project's root"),
    ("jail/a.c", '"audit/store.h"', "jail/ may not use audit/"),
    ("gateway/a.c", "<h2o.h>", "only gateway/front/"),
    ("scopes/a.c", "<jwt.h>", "only scopes/jwt/"),
    ("audit/a.c", "<./daemon/daemon.h>", "from the project's root"),
    ("audit/store/a.c", '"db.h"', "from the project's root"),
    ("audit/store/deep/a.c", '"daemon/daemon.h"', "audit/ may not use daemon/"),
    ("gateway/a.c", "<uv.h>", "only base/net/"),
    ("notify/a.c", "<curl/curl.h>", "only notify/sender/"),
    ("daemon/a.c", "<openssl/ssl.h>", "only gateway/front/ or egress/proxy/"),
])
def test_only_includes_that_point_down_pass(tmp_path, source, header, complaint):
    said = check(tmp_path, {source: header}, 1 if complaint else 0)
    if complaint:
        assert said.startswith(f"{source}:2: ") and complaint in said


@pytest.mark.parametrize("includes, members", [
    ({"base/a.h": '"base/b.h"', "base/b.h": '"base/a.h"'}, "base/a base/b"),
    ({"base/a.c": '"base/b.h"', "base/b.c": "<base/a.h>"}, "base/a base/b"),
    ({"base/a.c": '"base/b.h"', "base/b.c": '"base/c.h"', "base/c.c": '"base/a.h"'},
     "base/a base/b base/c"),
    ({"base/x/a.c": '"base/y/b.h"', "base/y/c.c": '"base/x/d.h"'}, "base/x base/y"),
    ({"base/x/a.c": '"base/b.h"', "base/b.c": '"base/x/d.h"'}, "base/x base/b"),
    ({"base/x/y/a.c": '"base/x/y/b.h"', "base/x/y/b.c": '"base/x/y/a.h"'}, "base/x/y/a base/x/y/b"),
])
def test_a_cycle_is_refused_with_each_include_that_makes_it(tmp_path, includes, members):
    cycle, *steps = check(tmp_path, includes, 1).splitlines()
    assert set(cycle.removeprefix("a cycle: ").split(" -> ")) == set(members.split())
    assert {step.strip() for step in steps} == {
        f"{source}:2: {header[1:-1]}" for source, header in includes.items()}


@pytest.mark.parametrize("includes", [
    {"base/a.c": '"base/a/inner.h"', "base/a/inner.h": '"base/a.h"'},
    {"base/a.c": '"base/b.h"', "base/b.c": '"base/d.h"', "base/c.c": '"base/d.h"'},
])
def test_a_unit_may_use_its_own_folder_and_share_a_header(tmp_path, includes):
    assert check(tmp_path, includes, 0) == ""


def test_no_name_is_exported_twice():
    """From static libraries the linker takes the first, and says nothing."""
    libraries = set(BIN.parent.glob("lib*.a")) - {BIN.parent / "libunsanitized.a"}  # a second copy
    listing = run("nm", "--extern-only", "--defined-only", *libraries).stdout
    names = Counter(re.findall(r" [BDRT] (\w+)$", listing, re.M))
    assert names["policy_decide"] == 1
    assert [name for name, count in names.items() if count > 1] == []
