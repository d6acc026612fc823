"""The manual's examples run, and its links lead somewhere."""

import re

import pytest

from support import ROOT
from support.manual import page, run_page

DOCS = sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))
PAGES = ["README.md", "CHANGELOG.md", *DOCS]


def test_the_tutorial(tmp_path, monkeypatch, cli, outside_database):
    monkeypatch.chdir(tmp_path)
    assert run_page("docs/tutorial.md", cli) == 9


def test_the_page_on_conformance(tmp_path, monkeypatch, cli, outside_database):
    monkeypatch.chdir(tmp_path)
    assert run_page("docs/conformance.md", cli) == 7


def test_the_page_on_migration(tmp_path, monkeypatch, cli, outside_database):
    monkeypatch.chdir(tmp_path)
    assert run_page("docs/migration.md", cli) == 5


def test_the_page_on_python(project, cli):
    assert run_page("docs/python.md", cli) == 1


def test_the_example_of_generated_models(project, cli, monkeypatch):
    cli("generate")
    monkeypatch.syspath_prepend(project)
    assert run_page("docs/generated.md", cli) == 1


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page(name)):
        path = ((ROOT / name).parent / target).resolve() if target else ROOT / name
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
