"""`sync` with declared feeds, and the commands that take a write back."""

from pathlib import Path

import pytest

import ontopin
from support import staff_catalog
from support.manual import run_page
from support.runs import cut_short_in_format_2

RECORDS = [
    {"type": "Person", "id": "{Staff no}", "properties": {"name": "{Given} {Family}"}},
    {"type": "Organization", "id": "{Firm}", "properties": {"name": "{{{Firm}}}"}},
    {
        "type": "Employment",
        "valid_from": "{Since}",
        "roles": {"employee": "{Staff no}", "employer": "{Firm}"},
        "properties": {"salary": "{Pay}"},
    },
]
HEADER = "Staff no;Given;Family;Firm;Since;Pay;Unused\n"


@pytest.fixture
def sync(tmp_path):
    def run(text, records=RECORDS, **options):
        feeds = {"hr": {"date_format": "DD/MM/YYYY", "records": records}}
        run.store = ontopin.PinStore(staff_catalog(), feeds=feeds)
        (tmp_path / "hr.csv").write_text(text)
        return run.store.sync("hr", tmp_path / "hr.csv", **options)

    return run


def test_the_nightly_reload_prints_what_the_page_shows(project, cli):
    assert run_page("docs/feeds.md", cli) == 13
    assert "feed payroll as of 2024-07-02" in cli("log").stdout
    assert cli.json("verify")["ok"]


def test_a_templates_cells_are_read_as_any_tables(sync):
    assert (
        sync(f"Payroll\n{HEADER}007;Dana;Reyes;g;06/01/2020;52000,50;x\n", strict=False).created
        == 3
    )
    (job,) = sync.store.snapshot("Employment")
    assert (job.properties, job.valid_from.month) == ({"salary": "52000.5"}, 1)
    assert sync.store.get("Person/007").properties == {"name": "Dana Reyes"}
    assert sync.store.get("Organization/g").properties == {"name": "{g}"}


def test_a_record_whose_cells_are_all_empty_is_not_there(sync):
    assert sync(f"{HEADER}007;Dana;Reyes;;;;\n", RECORDS[:2]).created == 1


def test_an_id_with_an_empty_part_is_a_fault(sync):
    template = {"type": "Person", "id": "{Firm}-{Staff no}", "properties": {"name": "{Given}"}}
    with pytest.raises(ontopin.RefusedError, match='the column "Staff no" is empty'):
        sync(f"{HEADER};Dana;Reyes;g;;;\n", [template])


def test_a_missing_column_is_refused_before_any_row_is_read(sync):
    with pytest.raises(
        ontopin.InputError, match=r'hr.csv:1: there is no column "Family".*"Famliy"'
    ):
        sync(HEADER.replace("Family", "Famliy") + '"a row that cannot be read\n\n')


@pytest.mark.parametrize(
    ("record", "problem"),
    [
        ({"type": "Persn"}, 'Did you mean "Person"'),
        ({"type": "Person", "properties": {"nmae": "{Given}"}}, 'has no property "nmae"'),
        ({"type": "Person", "id": "{Staff no"}, "a brace that is not closed"),
        ({"type": "Person", "propeties": {}}, 'no setting "propeties"'),
    ],
)
def test_a_faulty_template_is_refused_with_its_place(sync, record, problem):
    with pytest.raises(ontopin.ModelError, match=rf"ontopin.toml: \[feeds.hr.records.*{problem}"):
        sync(HEADER, [record])


def test_a_rejected_row_is_written_once_with_all_its_reasons(sync, tmp_path):
    result = sync(f"{HEADER}007;;;g;soon;1;x\n012;Emil;Berg;g;;2;y\n", rejects=tmp_path / "bad.csv")
    _, line = (tmp_path / "bad.csv").read_text().splitlines()
    assert (result.created, result.rejected) == (3, 2)
    assert line.startswith("007;;;g;soon;1;x;")
    assert "name" in line
    assert "soon" in line


def test_a_file_in_the_place_of_the_feed_is_refused(project, cli):
    for name in "ab":
        Path(f"{name}.csv").write_text(f"id,name\n{name},X\n")
    assert "is a file" in cli("sync", "a.csv", "b.csv", "--type", "Person", status=1).stderr


def test_end_and_retract_say_what_they_did_and_a_table_can_do_both(project, cli):
    Path("p.csv").write_text("id,name\ndana,Dana\nlee,Lee\nkim,Kim\n")
    assert cli.json("sync", "hr", "p.csv", "--type", "Person", "--as-of", "2020-01-01") == {
        **{"created": 3, "updated": 0, "unchanged": 0, "rejected": 0},
        **{"commit": 1, "ended": 0, "overruled": 0, "matched": 0, "as_of": "2020-01-01T00:00:00Z"},
    }
    ending = "end", "Person/dana", "--at", "2024-01-01"
    assert cli(*ending, "--dry-run").stdout.startswith("Would end Person/dana at 2024-01-01; ")
    assert cli(*ending).stdout.startswith("Ended Person/dana at 2024-01-01; ")
    assert cli(*ending).stdout.startswith("Person/dana had already ended; ")
    Path("o.csv").write_text(
        "Operation,Reference,At\nend,Person/lee,1 Mar 2024\nretract,Person/kim,\n"
    )
    assert cli.json("pin", "o.csv")["updated"] == 2
    assert cli("retract", "Person/kim").stdout.startswith("Person/kim was already retracted; ")


def test_the_log_shows_a_run_that_format_2_cut_short(project, cli):
    people = [{"type": "Person", "id": n, "properties": {"name": "X"}} for n in range(3)]
    with ontopin.open() as store:
        with cut_short_in_format_2(1):
            store.pin_graph(people, batch_size=1)
        store.pin_graph(people, batch_size=1)
    _, first, second, third = cli("log").stdout.splitlines()
    assert [line.partition("run ")[2] for line in (first, second, third)] == [
        "1 (unfinished)",
        "2",
        "2",
    ]


def test_a_near_miss_of_a_declared_feed_is_refused_until_it_is_declared_too():
    store = ontopin.PinStore(staff_catalog(), feeds={"hr-staff": {}})
    with pytest.raises(ontopin.InputError, match=r'mean "hr-staff".*\[feeds."HR_staff"\]'):
        store.sync("HR_staff", [])
    store = ontopin.PinStore(staff_catalog(), feeds={"hr-staff": {}, "HR_staff": {}})
    assert store.sync("HR_staff", []).commit == 1
