"""The recipes of docs/pipelines.md, run as they are written."""

import re

from support.manual import blocks, page, run_page

PAGE = page("docs/pipelines.md")


def test_the_csv_load_prints_what_the_page_shows(project, cli):
    assert run_page("docs/pipelines.md", cli) == 6

    (job,) = cli.lines("snapshot", "--type", "Employment", "--valid-at", "2020-02-01")
    assert job["canonical_payload"] == '{"salary":"52000.5"}'
    assert [role["participant"].rpartition("/")[2] for role in job["roles"]] == ["007", "globex"]


def test_the_python_step_sees_each_change_once(project, capsys):
    step, _ = blocks("docs/pipelines.md", "python")
    exec(step, {})
    assert sorted(capsys.readouterr().out.splitlines()) == [
        "1 assert urn:test:Person/person/007",
        "1 assert urn:test:Person/person/031",
    ]
    exec(step, {})
    assert capsys.readouterr().out == ""


def test_the_page_has_every_option_of_pin(cli):
    options = set(re.findall(r"^  (--[a-z-]+)", cli("pin", "--help").stdout, re.MULTILINE))
    assert {option for option in options if f"`{option}" not in PAGE} == {"--project"}
