"""Checks that includes point down the list of modules, and that each seam holds."""

import re
import sys
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
# A library's headers, and the only folder that may see them.
SEAMS = {"h2o": "gateway/front/", "jwt.h": "scopes/jwt/"}
# The launcher stays small.
ONLY = {"jail": ["base", "config", "egress", "jail"]}


def fault(modules, source, quote, header):
    module, target = source.split("/")[0], header.split("/")[0]
    for prefix, folder in SEAMS.items():
        if header.startswith(prefix) and not source.startswith(folder):
            return f"only {folder} may include it"
    if target == "generated":
        return None
    if target not in modules or ".." in header:
        return "name it from the project's root" if quote == '"' else None
    if target not in ONLY.get(module, modules[:modules.index(module) + 1]):
        return f"{module}/ may not use {target}/"
    return None


def faults(root):
    modules = re.findall(r"^add_module\((\w+)", (root / "CMakeLists.txt").read_text(), re.M)
    for path in sorted(path for module in modules for path in root.glob(f"{module}/**/*.[ch]")):
        source = str(path.relative_to(root))
        for number, line in enumerate(path.read_text().split("\n"), 1):
            if (found := INCLUDE.match(line)) and (why := fault(modules, source, *found.groups())):
                yield f"{source}:{number}: {found[2]}: {why}"


if __name__ == "__main__":
    tree = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1]
    sys.exit("\n".join(faults(tree)) or 0)
