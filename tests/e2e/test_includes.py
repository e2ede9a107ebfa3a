"""scripts/includes.py, which keeps the modules in order."""

import shutil
import sys

import pytest

from support import ROOT, run


@pytest.mark.parametrize("source, header, complaint", [
    ("audit/a.c", '"base/buf.h"', None),
    ("gateway/h2o/a.c", "<h2o/socket.h>", None),
    ("audit/a.c", '"gateway/daemon.h"', "audit/ may not use gateway/"),
    ("audit/a.h", "<gateway/daemon.h>", "audit/ may not use gateway/"),
    ("audit/a.c", '"base/../gateway/daemon.h"', "from the project's root"),
    ("jail/a.c", '"audit/store.h"', "jail/ may not use audit/"),
    ("gateway/a.c", "<h2o.h>", "only gateway/h2o/"),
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
