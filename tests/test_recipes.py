"""The recipes of docs/pipelines.md, run as they are written."""

from support.manual import blocks, run_page


def test_the_csv_load_prints_what_the_page_shows(project, cli):
    assert run_page("docs/pipelines.md", cli) == 9

    (job,) = cli.lines("snapshot", "--type", "Employment", "--valid-at", "2020-02-01")
    assert job["canonical_payload"] == '{"salary":"52000.5"}'
    assert [role["participant"].rpartition("/")[2] for role in job["roles"]] == ["007", "globex"]


def test_the_python_step_sees_each_change_once(project, cli, capsys):
    cli("pin", "-", input='{"type": "Person", "id": "007", "properties": {"name": "Dana"}}')
    _, step = blocks("docs/pipelines.md", "python")
    exec(step, {})
    assert capsys.readouterr().out == "1 assert urn:test:Person/person/007\n"
    exec(step, {})
    assert capsys.readouterr().out == ""
