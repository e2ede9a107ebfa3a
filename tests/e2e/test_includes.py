"""What keeps the modules apart: scripts/includes.py, and names of their own."""

import re
import shutil
import sys
from collections import Counter

import pytest

from support import BIN, ROOT, run


@pytest.mark.parametrize("source, header, complaint", [
    ("audit/a.c", '"base/buf.h"', None),
    ("gateway/front/a.c", "<h2o/socket.h>", None),
    ("audit/a.c", '"daemon/daemon.h"', "audit/ may not use daemon/"),
    ("audit/a.h", "<daemon/daemon.h>", "audit/ may not use daemon/"),
    ("audit/a.c", '"base/../daemon/daemon.h"', "from the project's root"),
    ("jail/a.c", '"audit/store.h"', "jail/ may not use audit/"),
    ("gateway/a.c", "<h2o.h>", "only gateway/front/"),
    ("scopes/a.c", "<jwt.h>", "only scopes/jwt/"),
])
def test_only_includes_that_point_down_pass(tmp_path, source, header, complaint):
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f"\n#include {header}\n")
    check = sys.executable, ROOT / "scripts/includes.py", tmp_path
    result = run(*check, status=1 if complaint else 0)
    if complaint:
        assert result.stderr.startswith(f"{source}:2: ") and complaint in result.stderr


def test_no_name_is_exported_twice():
    """From static libraries the linker takes the first, and says nothing."""
    listing = run("nm", "--extern-only", "--defined-only", *BIN.parent.glob("lib*.a")).stdout
    names = Counter(re.findall(r" [BDRT] (\w+)$", listing, re.M))
    assert names["policy_decide"] == 1
    assert [name for name, count in names.items() if count > 1] == []
