"""The manual names only pages, sections, commands and flags that exist."""

import functools
import re

import pytest

from support import BIN, ROOT, run

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@functools.cache
def help_of(*words):
    return run(BIN / "gatelatch", *words, "--help").stdout


def unknown_in(command):
    """The first word of a command line that its help does not have."""
    path, rest = [], command.split(" -- ")[0].split()
    while rest and re.search(rf"^  {re.escape(rest[0])} ", help_of(*path), re.M) \
            and not rest[0].startswith("-"):
        path.append(rest.pop(0))
    if not path:
        return rest[0] if not rest[0].startswith("-") else None
    flags = [word for word in rest if re.fullmatch(r"--[a-z-]+", word)]
    return next((flag for flag in flags if flag not in help_of(*path)), None)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for block in re.findall(r"```sh\n(.*?)```", text, re.S):
        for command in re.findall(r"^gatelatch ([^#|>\n]+)", block, re.M):
            assert unknown_in(command) is None, command


def test_a_wrong_command_or_flag_would_be_noticed():
    assert unknown_in("tokn mint") == "tokn"
    assert unknown_in("token mint --subject a --nonsense") == "--nonsense"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if page not in readme] == []


def test_the_files_that_decide_and_hold_a_call_can_be_read_in_an_afternoon():
    page = (ROOT / "docs/architecture.md").read_text()
    section = page.split("## Reading order")[1].split("\n## ")[0]
    files = re.findall(r"`([^`]+)`", section)
    assert {"gateway/call.c", "policies/decide.c"} <= set(files)
    assert [name for name in files if not (ROOT / name).is_file()] == []
    assert sum((ROOT / name).read_text().count("\n") for name in files) <= 7000
