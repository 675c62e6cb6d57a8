"""The manual's links, and the commands that it gives to contributors."""

import re

import pytest
from conftest import ROOT
from readme import BLOCKS, is_for_contributors

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL, *ROOT.glob("examples/**/README.md"), *ROOT.glob("bench/**/README.md")]
SOURCES = {".h", ".cpp", ".py", ".cmake", ".txt"}


def test_ci_runs_the_readmes_commands_for_contributors():
    (block,) = (block for _, block in BLOCKS if is_for_contributors(block))
    for line in block.splitlines():
        assert f"stage {line.split('#')[0].strip()}\n" in (ROOT / ".ci" / "run").read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in MANUAL if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_sources_name_only_pages_that_exist():
    folders = ("bench", "cmake", "include", "python", "scripts", "src", "tests")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in SOURCES]
    named = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named and sorted(page for page in named if not (ROOT / page).exists()) == []
