"""What SQL clients and reports write around and among a table's rows."""

from pathlib import Path

import pytest

import ontopin
from support import organization, person
from support.tables import codes, item_store, payloads, pinned, saved

TREES = {"1": {"full_name": "Oak", "count": 40}, "2": {"full_name": "Ash tree", "count": 1}}
PLAIN = "id,full_name,count\n1,Oak,40\n2,Ash tree,1\n"
PRINTED = {
    "psql": " id | full_name | count \n----+-----------+-------\n  1 | Oak       |    40\n"
    "  2 | Ash tree  |     1\n(2 rows)\n\n",
    "psql -A": PLAIN.replace(",", "|") + "(2 rows)\n",
    "mysql": "+----+-----------+-------+\n| id | full_name | count |\n+----+-----------+-------+\n"
    "|  1 | Oak       |    40 |\n|  2 | Ash tree  |     1 |\n+----+-----------+-------+\n"
    "2 rows in set (0.00 sec)\n",
    "sqlite -box": "┌────┬───────────┬───────┐\n│ id │ full_name │ count │\n"
    "├────┼───────────┼───────┤\n│ 1  │ Oak       │ 40    │\n│ 2  │ Ash tree  │ 1     │\n"
    "└────┴───────────┴───────┘\n",
    "sqlcmd": "id,full_name,count\n--,---------,-----\n1,Oak,40\n2,Ash tree,1\n"
    "\n(2 rows affected)\n",
    "markdown": "|id|full_name|count|\n|--|:--|--:|\n|1|Oak|40|\n|2|Ash tree|1|\n```\n",
    "total": PLAIN + "Total,,41\n",
    "total and note": PLAIN + ',Grand Total:,"1,041.00"\n\nPrices as they were in May,,\n',
    "pandas": ",id,full_name,count\n0,1,Oak,40\n1,2,Ash tree,1\n",
}


def pin(content, **options):
    store = item_store()
    return store, store.pin(saved(content), type="Item", **options)


@pytest.mark.parametrize("writer", PRINTED)
def test_what_is_no_row_is_passed_over_with_a_warning(writer):
    store, result = pin(PRINTED[writer])
    assert payloads(store) == TREES
    assert codes(result)
    assert {*codes(result)} <= {"ruler", "footer", "index-column"}


@pytest.mark.parametrize(
    ("content", "is_record"),
    [
        ("id,count\na,40\nb,1\nTotal,41\n", False),
        ("id,count\na,40\nb,1\nTotal,7\n", True),
        ("id,full_name,count\nTotal,,7\na,A,1\n", True),
        ("id,full_name,count\na,A,1\nTotal,TotalEnergies,\n", True),
    ],
)
def test_a_firm_called_total_is_told_from_a_total(content, is_record):
    assert ("Total" in pinned(saved(content))) == is_record


def test_sync_does_not_end_an_element_whose_row_comes_to_look_like_a_footer():
    store = item_store()
    store.sync("f", saved("id,tag,count\nTotal,,7\na,x,1\n"), type="Item", as_of="2024-01-01")
    result = store.sync("f", saved("id,tag,count\na,x,1\nTotal,,8\n"), type="Item")
    assert (result.ended, payloads(store)["Total"]) == (0, {"count": 8})


def test_a_relator_of_stored_participants_is_no_footer(memory_store):
    memory_store.pin_graph([person("7"), organization("Total")])
    table = saved("employer,employee,salary,valid_to\nTotal,7,100,\n")
    assert memory_store.pin(table, type="Employment").created == 1


def test_a_templates_constant_record_does_not_make_a_footer_a_record():
    records = [{"type": "Item", "id": "{id}"}, {"type": "Shop", "id": "main"}]
    store = item_store(stock={"records": records})
    for day in "2024-01-01", "2024-01-02":
        store.sync("stock", saved(PRINTED["total"]), as_of=day)
    assert payloads(store).keys() == {"1", "2", "main"}


def test_sqlites_other_modes_are_read_or_refused_by_name():
    assert pinned(saved("'id','tag'\n1,'Dana''s, \"big\"'\n")) == {"1": {"tag": 'Dana\'s, "big"'}}
    with pytest.raises(ontopin.InputError, match="lined up with spaces"):
        pin("id  tag\n--  ---\n1   a, b\n")


def test_a_null_clears_a_patch_feeds_own_value_and_leaves_out_a_templates_record():
    records = [{"type": "Item", "id": "{id}", "properties": {"full_name": "{n}"}}]
    records.append({"type": "Shop", "id": "s{shop}"})
    store = item_store(stock={"records": records, "null": "\\N", "patch": True})
    store.pin(saved(PLAIN.replace("Oak", "")), type="Item")
    store.sync("stock", saved("id,n,shop\n1,Oak,\\N\n"), as_of="2024-01-01")
    assert payloads(store) == TREES
    store.sync("stock", saved("id,n,shop\n1,\\N,\\N\n"))
    assert payloads(store) == TREES | {"1": {"count": 40}}


def test_a_copy_with_no_header_is_read_by_columns_and_escapes():
    content = '1\tx\t"Old" oak\\tand\\nash \\\\N\t\\N\n\\.\n'
    options = {"columns": "id,,full_name,count", "backslash_escapes": True}
    store, _ = pin(content, **options)
    assert payloads(store) == {"1": {"full_name": '"Old" oak\tand\nash \\N'}}


@pytest.mark.parametrize("content", [PLAIN, "1|Oak|40|\n2|Ash tree|1|\n", "1;Oak;40\n2;Ash tree;1"])
def test_columns_finds_the_separator_and_skips_the_same_header(content):
    assert pinned(saved(content), columns=["id", "full_name", "count"]) == TREES


@pytest.mark.parametrize(
    ("content", "message"), [("1,Oak,4\n", "names 2, and this row has 3"), ("id,tag\n", "a header")]
)
def test_columns_that_do_not_fit_are_refused(content, message):
    with pytest.raises(ontopin.InputError, match=message):
        pin(content, columns="id,full_name")


def test_rejects_of_a_table_with_no_header_pin_with_the_same_options():
    options = {"columns": "id,,tag,count", "backslash_escapes": True, "rejects": "r.csv"}
    store, _ = pin("1\tx\ta\\\\n\tmany\n", **options)
    saved(Path("r.csv").read_text().replace(",many,", ",2,"), "r.csv")
    store.pin("r.csv", type="Item", **options)
    assert payloads(store) == {"1": {"tag": "a\\n", "count": 2}}


def test_one_column_can_be_mapped_to_two_names():
    found = pinned(saved("Symbol\nOAK\n"), map={"Symbol": ["full_name", "id"]})
    assert found == {"OAK": {"full_name": "OAK"}}


def test_the_command_line_passes_each_option_on(cli, monkeypatch):
    store = item_store(stock={"inclusive_end": True, "null": "-"})
    monkeypatch.setattr("ontopin.adapters.cli.pinning.open_store", lambda _: store)
    table = saved("OAK,-,1/2/65,0\n")
    options = "--columns S,count,valid_from,valid_to --map S=id --map S=full_name --type Item"
    dates = "--date-format M/D/YY --century-from 1930 --epoch s"
    cli("sync", "stock", table, *options.split(), *dates.split())
    assert payloads(store, valid_at="1970-01-01T12:00Z") == {"OAK": {"full_name": "OAK"}}
