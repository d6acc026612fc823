"""The recipes of docs/pipelines.md and docs/downstream.md, run as they are written."""

from support.manual import run_page


def test_the_csv_load_prints_what_the_page_shows(project, cli):
    assert run_page("docs/pipelines.md", cli) == 5

    (job,) = cli.lines("snapshot", "--type", "Employment", "--valid-at", "2020-02-01")
    assert job["canonical_payload"] == '{"salary":"52000.5"}'
    assert [role["participant"].rpartition("/")[2] for role in job["roles"]] == ["007", "globex"]


def test_the_tables_downstream_hold_what_the_page_asserts(project, cli):
    assert run_page("docs/downstream.md", cli) == 6
