"""The docs name only pages, sections, commands and flags that exist, and their examples load."""

import functools
import re

import pytest
import yaml

from support import BIN, ROOT, run

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
MANUAL = ["deploy", "tokens", "approvals", "harden", "incident-review", "glossary", "threat-model"]


def name_of(page):
    return str(page.relative_to(ROOT))


def examples(file):
    """The YAML blocks whose first line is a comment that names that file."""
    found = [pytest.param(block, id=name_of(page)) for page in PAGES
             for block in re.findall(rf"```yaml\n(# {file}\n.*?)```", page.read_text(), re.S)]
    assert found
    return found


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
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
    if rest and re.fullmatch("[a-z][a-z-]*", rest[0]) and "Commands:" in help_of(*path):
        return rest[0]
    flags = [word for word in rest if re.fullmatch(r"--[a-z-]+", word)]
    return next((flag for flag in flags if flag not in help_of(*path)), None)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere_and_commands_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    commands = re.findall(r"`gatelatch ([^`]+)`", text)
    for block in re.findall(r"```sh\n(.*?)```", text.replace("\\\n", ""), re.S):
        commands += re.findall(r"^ *(?:sudo -i?u \w+ )?gatelatch ([^#|>\n]+)", block, re.M)
    for command in commands:
        assert unknown_in(command) is None, command


def test_a_wrong_command_or_flag_would_be_noticed():
    assert unknown_in("tokn mint") == "tokn"
    assert unknown_in("token mnt") == "mnt"
    assert unknown_in("token mint --subject a --nonsense") == "--nonsense"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in ROOT.glob("docs/**/*.md") if name_of(page) not in readme] == []


def test_the_manual_stays_short_and_the_rest_is_reference():
    assert {page.stem for page in ROOT.glob("docs/*.md")} == {*MANUAL, "architecture"}
    assert sum((ROOT / f"docs/{name}.md").stat().st_size for name in MANUAL) <= 45_000


def test_code_and_messages_name_only_pages_that_exist():
    modules = re.findall(r"^add_module\((\w+)", (ROOT / "CMakeLists.txt").read_text(), re.M)
    files = [path for folder in [*modules, "plugin", "packaging", "scripts"]
             for path in (ROOT / folder).rglob("*")
             if path.is_file() and "node_modules" not in path.parts]
    named = {page for path in files
             for page in re.findall(r"docs/[\w/-]+\.md", path.read_text(errors="replace"))}
    assert "docs/reference/jail.md" in named
    assert [page for page in named if not (ROOT / page).exists()] == []


@pytest.mark.parametrize("text", examples("policy.yaml"))
def test_a_policy_example_loads(text, tmp_path):
    (tmp_path / "policy.yaml").write_text(text)
    run(BIN / "gatelatch", "policy", "check", tmp_path / "policy.yaml")


@pytest.mark.parametrize("text", examples(r"\w+-jail.yaml"))
def test_a_jail_policy_example_loads(text, tmp_path):
    (tmp_path / "jail.yaml").write_text(text)
    run(BIN / "gatelatch", "policy", "check", "--jail", tmp_path / "jail.yaml")


@pytest.mark.parametrize("text", examples("gatelatch.yaml"))
def test_a_config_example_loads(text, stopped):
    stopped.edit_config(lambda config: config.update(yaml.safe_load(text)))
    stopped.cli("policy", "check")
    stopped.edit_config(lambda config: config[next(iter(yaml.safe_load(text)))].update(nonsense=1))
    assert "nonsense" in stopped.cli("policy", "check", status=2).stderr


def test_the_files_that_decide_and_hold_a_call_can_be_read_in_an_afternoon():
    page = (ROOT / "docs/architecture.md").read_text()
    section = page.split("## Reading order")[1].split("\n## ")[0]
    files = re.findall(r"`([^`]+)`", section)
    assert {"gateway/call.c", "policies/decide.c"} <= set(files)
    assert [name for name in files if not (ROOT / name).is_file()] == []
    assert sum((ROOT / name).read_text().count("\n") for name in files) <= 7000
