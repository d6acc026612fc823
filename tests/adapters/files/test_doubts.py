"""A table that can be read in two ways is refused, and each option that it names settles it."""

import json
import shlex
from pathlib import Path

import pytest

import ontopin
from support import catalog_from
from support.tables import MODEL, codes, item_store, payloads, pinned, saved

SWALLOWED = 'id\ttag\n1\t"Keep left\n2\tNut\n3\tPipe 5"\n'
SUBTOTAL = "id,tag,count\na,x,4\nSubtotal,,4\nb,y,1\n"
GAP = "id,count,valid_from,valid_to\na,1,2023-01-01,2023-05-29\na,2,2023-05-30,\n"


def tags(**by_id):
    return {id: {"tag": tag} if tag else {} for id, tag in by_id.items()}


# Each is a table, the advice in its refusal, that advice in Python, and what is then stored.
SETTLED = [
    ("id,tag\na,NULL\n", "--null NULL", {"null": "NULL"}, tags(a=None)),
    ("id,tag\na,NULL\n", "--verbatim tag", {"verbatim": "tag"}, tags(a="NULL")),
    ("id\nNA\n", "--verbatim id", {"verbatim": ["id"]}, {"NA": {}}),
    ('id,tag\na,"{x,y}"\n', "--verbatim tag", {"verbatim": "tag"}, tags(a="{x,y}")),
    ('id,tag\na,"[x, y]"\n', "--verbatim tag", {"verbatim": "tag"}, tags(a="[x, y]")),
    ("id\n1.0\n", "--verbatim id", {"verbatim": "id"}, {"1.0": {}}),
    ("id\n1.23457E+11\n", "--verbatim id", {"verbatim": "id"}, {"1.23457E+11": {}}),
    ("id\nZoe\u0308\n", "--verbatim id", {"verbatim": "id"}, {"Zoe\u0308": {}}),
    ("id,tag\nOAK  ,x \n", "--trim", {"trim": True}, tags(OAK="x")),
    ("id\ttag\na\tx\\ny\n", "--backslash-escapes", {"backslash_escapes": True}, tags(a="x\ny")),
    (
        "id\ttag\na\tC:\\new\n",
        "--no-backslash-escapes",
        {"backslash_escapes": False},
        tags(a="C:\\new"),
    ),
    *(
        (
            SWALLOWED.replace("\t", separator),
            "--no-quotes",
            {"quotes": False},
            tags(**{"1": '"Keep left', "2": "Nut", "3": 'Pipe 5"'}),
        )
        for separator in "\t|"
    ),
    (SWALLOWED, "--quotes", {"quotes": True}, tags(**{"1": "Keep left\n2\tNut\n3\tPipe 5"})),
    ('id\ttag\n"a\t5"\n', "--no-quotes", {"quotes": False}, tags(**{'"a': '5"'})),
    ('id\ttag\na\t"Big" Al\n', "--no-quotes", {"quotes": False}, tags(a='"Big" Al')),
    ("Stock,May\nid,tag\na,x\n", "--header-line 2", {"header_line": 2}, tags(a="x")),
    ("id,tag,count\na,x,\nTotal,,7\n", "--totals skip", {"totals": "skip"}, tags(a="x")),
    ("id\na\n3 items\n", "--totals keep", {"totals": "keep"}, {"a": {}, "3 items": {}}),
    (
        SUBTOTAL,
        "--totals skip",
        {"totals": "skip"},
        {"a": {"tag": "x", "count": 4}, "b": {"tag": "y", "count": 1}},
    ),
    (GAP, "--inclusive-end", {"inclusive_end": True}, {"a": {"count": 2}}),
    (GAP, "--no-inclusive-end", {"inclusive_end": False}, {"a": {"count": 2}}),
]


@pytest.mark.parametrize(("content", "advice", "options", "stored"), SETTLED)
def test_the_advice_works_in_python_in_a_feed_and_on_the_command_line(
    cli, monkeypatch, content, advice, options, stored
):
    file, store = saved(content), item_store()
    with pytest.raises(ontopin.OntopinError, match=rf"^a\.csv:\d: .*add {advice}\."):
        store.sync("stock", file, type="Item")
    assert not list(store.log())
    assert pinned(file, **options) == stored

    with_feed = item_store(stock={"type": "Item", **options})
    with_feed.sync("stock", file)
    assert payloads(with_feed) == stored

    monkeypatch.setattr("ontopin.adapters.cli.pinning.open_store", lambda _: store)
    cli("pin", file, "--type", "Item", *shlex.split(advice))
    assert payloads(store) == stored


def test_a_year_of_two_digits_needs_its_century():
    with pytest.raises(ontopin.RefusedError, match="--century-from"):
        pinned(saved("id,day\na,3/4/65\n"), date_format="M/D/YY")


def test_a_tsv_of_one_column_may_swallow_rows_too():
    file = saved('id\n"Keep left\nNut\nPipe 5"\n', "a.tsv")
    with pytest.raises(ontopin.InputError, match="--no-quotes"):
        pinned(file)
    assert len(pinned(file, quotes=False)) == 3


@pytest.mark.parametrize(
    ("content", "tag"),
    [
        ('id\ttag\tcount\na\t"two\nlines"\t\n', "two\nlines"),
        ('id\ttag\na\t"a\ttab, and ""quotes"""\n', 'a\ttab, and "quotes"'),
        ('id\ttag\na\tPipe 5"\n', 'Pipe 5"'),
        ('id,tag\na,"12 High St\nLondon, UK"\n', "12 High St\nLondon, UK"),
        ("id\ttag\na\tC:\\Users\\tom\n", "C:\\Users\\tom"),
        ("id,tag\na,[deleted]\n", "[deleted]"),
        (
            "id,tag\na,{3F2504E0-4F89-11D3-9A0C-0305E82C3301}\n",
            "{3F2504E0-4F89-11D3-9A0C-0305E82C3301}",
        ),
        ("id,tag\na, 1.0 \n", " 1.0 "),
    ],
)
def test_an_ordinary_cell_needs_no_option(content, tag):
    store = item_store()
    assert codes(store.pin(saved(content), type="Item")) == []
    assert payloads(store) == tags(a=tag)


@pytest.mark.parametrize(
    "content",
    [
        "Exported:,2024-03-04\nid,price\na,1\n",
        "Group 1,Money\nid,price\na,1\n",
        "Stock,May\n\nid,price\na,1\n",
        "id;price\na;1.200,5\nb;3,25\nTotal;1.203,75\n",
    ],
)
def test_a_plain_title_or_total_needs_no_option(content):
    assert pinned(saved(content)).keys() - {"b"} == {"a"}


def test_a_name_after_a_cell_of_two_lines_is_no_note():
    assert len(pinned(saved('id,tag\na,"two\nlines"\nAsh and Elm Ltd,\n'))) == 2


def test_a_header_line_may_be_far_down_but_not_empty():
    file = saved("id,tag\n" * 60 + "\nid,count\na,1\n")
    assert pinned(file, header_line=62) == {"a": {"count": 1}}
    for line in 61, 99:
        with pytest.raises(ontopin.InputError, match=f"a.csv:{line}: this line is empty"):
            pinned(file, header_line=line)


def test_null_is_text_in_a_format_that_has_its_own_null():
    file = saved(json.dumps({"id": "NA", "tag": "NULL"}), "a.jsonl")
    assert pinned(file) == tags(NA="NULL")


def test_a_value_that_the_model_lists_is_in_no_doubt():
    shape = ':S sh:targetClass :Item ; sh:property [ sh:path :tag ; sh:in ("None" "Some") ] .'
    store = ontopin.PinStore(catalog_from(MODEL + shape))
    store.pin(saved("id,tag\na,None\n"), type="Item")
    assert payloads(store) == tags(a="None")


def test_an_empty_null_makes_the_other_markers_text():
    assert pinned(saved("id,tag\na,NULL\nb,NA\n"), null=["NULL", ""]) == tags(a=None, b="NA")


def test_verbatim_settles_only_its_column_and_takes_a_heading_too():
    file, options = saved("Code,tag\nNA,NULL\n"), {"map": {"Code": "id"}, "verbatim": "code"}
    with pytest.raises(ontopin.RefusedError) as refused:
        pinned(file, **options)
    assert [fault.field for fault in refused.value.faults] == ["tag"]


def test_a_doubtful_id_is_one_fault():
    with pytest.raises(ontopin.RefusedError) as refused:
        pinned(saved("id\n1.0\n"))
    assert [fault.code for fault in refused.value.faults] == ["id-as-float"]


@pytest.mark.parametrize("template", ["{Land}", "x-{Land}"])
def test_a_templates_cell_is_settled_by_its_column(template):
    store = item_store(f={"records": [{"type": "Item", "id": template}]})
    with pytest.raises(ontopin.RefusedError, match="--verbatim"):
        store.sync("f", saved("Land\nNA\n"))
    store.sync("f", "a.csv", verbatim="Land")
    assert [*payloads(store)] == [template.format(Land="NA")]


@pytest.mark.parametrize("rejects", ["r.jsonl", "r.csv"])
def test_a_doubtful_cell_stays_refused_among_the_rejects(rejects):
    assert pinned(saved("id,tag\na,NULL\nb,x\n"), rejects=rejects) == tags(b="x")
    assert "NULL" in Path(rejects).read_text()
    with pytest.raises(ontopin.RefusedError):
        pinned(rejects)
