"""Checks that includes point down the list of modules, form no cycle, and keep to each seam."""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
# A library's headers, and the only folders that may see them.
SEAMS = {
    "h2o": ("gateway/front/",),
    "jwt.h": ("scopes/jwt/",),
    "uv.h": ("base/net/",),
    "curl/": ("notify/sender/",),
    "openssl/ssl.h": ("gateway/front/", "egress/proxy/", "notify/sender/"),
}
# The launcher stays small.
ONLY = {"jail": ["base", "config", "egress", "jail"]}


def fault(modules, source, quote, header):
    module, target = source.split("/")[0], header.split("/")[0]
    for prefix, folders in SEAMS.items():
        if header.startswith(prefix) and not source.startswith(folders):
            return f"only {' or '.join(folders)} may include it"
    if {"", ".", ".."} & set(header.split("/")):
        return "name it from the project's root"
    if target not in modules:
        return None if target == "generated" or quote == "<" else "name it from the project's root"
    if target not in ONLY.get(module, modules[:modules.index(module) + 1]):
        return f"{module}/ may not use {target}/"
    return None


def siblings(source, header):
    """The two entries of one folder that hold them. NAME.c, NAME.h and NAME/ are one entry."""
    ours, theirs = (path.rsplit(".", 1)[0].split("/") for path in (source, header))
    for depth, (one, other) in enumerate(zip(ours, theirs), 1):
        if one != other:
            return "/".join(ours[:depth]), "/".join(theirs[:depth])
    return None


def cycles(uses):
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            path = error.args[1][::-1]
        steps = [uses[user].pop(used) for user, used in zip(path, path[1:])]
        yield f"a cycle: {' -> '.join(path)}\n  " + "\n  ".join(steps)


def faults(root):
    modules = re.findall(r"^add_module\((\w+)", (root / "CMakeLists.txt").read_text(), re.M)
    uses = defaultdict(dict)
    for path in sorted(path for module in modules for path in root.glob(f"{module}/**/*.[ch]")):
        source = str(path.relative_to(root))
        for number, line in enumerate(path.read_text().split("\n"), 1):
            if not (found := INCLUDE.match(line)):
                continue
            place = f"{source}:{number}: {found[2]}"
            if why := fault(modules, source, *found.groups()):
                yield f"{place}: {why}"
            elif found[2].split("/")[0] in modules and (pair := siblings(source, found[2])):
                uses[pair[0]].setdefault(pair[1], place)
    yield from cycles(uses)


if __name__ == "__main__":
    tree = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1]
    sys.exit("\n".join(faults(tree)) or 0)
