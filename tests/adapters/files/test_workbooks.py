"""A workbook's cells give what its reader sees in them."""

import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest

import ontopin
from ontopin.adapters.files.records.number_formats import Formatted
from support.tables import codes, item_store, payloads, pinned, saved

openpyxl = pytest.importorskip("openpyxl")
xlsxwriter = pytest.importorskip("xlsxwriter")

MOMENT = datetime.fromisoformat("2024-03-04T13:05:09.600")


def by_openpyxl(*rows, iso_dates=False):
    """A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook(iso_dates=iso_dates)
    for number, row in enumerate(rows, 1):
        for column, cell in enumerate(row, 1):
            value, format = cell if isinstance(cell, tuple) else (cell, None)
            written = book.active.cell(number, column, value)
            written.number_format = format or written.number_format
    book.save("a.xlsx")
    return "a.xlsx"


def by_xlsxwriter(*rows, prepare=lambda book, sheet: None, **options):
    with xlsxwriter.Workbook("a.xlsx", options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        prepare(book, sheet)
    return "a.xlsx"


def rewritten(file, *replacements):
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in replacements:
        assert any(old in part for part in parts.values())
        parts = {name: part.replace(old, new) for name, part in parts.items()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return file


@pytest.mark.parametrize("is_inline", [False, True])
@pytest.mark.parametrize("text", ["img_x1080_final.png", "a_x000D_b", "x005F_", "a\rb\x01"])
def test_escaped_text_comes_back_exactly(text, is_inline):
    file = by_xlsxwriter(["id", "tag"], ["a", text], constant_memory=is_inline)
    assert pinned(file) == {"a": {"tag": text}}


def test_text_from_a_writer_that_escapes_nothing_comes_back_too():
    assert [*pinned(by_openpyxl(["id"], ["img_x1080_final.png"]))] == ["img_x1080_final.png"]


@pytest.mark.parametrize(
    ("prepare", "lines"),
    [
        (lambda book, sheet: sheet.write_formula("B2", "=40*2.5"), [2]),
        (lambda book, sheet: (book.set_calc_mode("manual"), sheet.write("B2", "=1")), [2]),
        (lambda book, sheet: sheet.write_array_formula("B2:B3", "{={1;2}}"), [2, 3]),
    ],
)
def test_a_result_that_was_never_calculated_is_refused(prepare, lines):
    file = by_xlsxwriter(["id", "price"], ["a"], ["b"], ["c", 0], prepare=prepare)
    with pytest.raises(ontopin.RefusedError) as refused:
        pinned(file)
    found = [(fault.line, fault.code) for fault in refused.value.faults]
    assert found == [(line, "not-calculated") for line in lines]
    assert len(pinned(file, map={"price": None})) == 3


def test_a_result_that_was_supplied_or_calculated_is_read():
    def supply(book, sheet):
        sheet.write_formula("B2", "=40*2.5", None, 100)

    assert pinned(by_xlsxwriter(["id", "price"], ["a"], prepare=supply)) == {"a": {"price": "100"}}
    as_excel_saves_it = ' fullCalcOnLoad="1"', ""
    file = rewritten(by_xlsxwriter(["id", "price"], ["a", "=1-1"]), as_excel_saves_it)
    assert pinned(file) == {"a": {"price": "0"}}


def test_a_total_that_was_never_calculated_is_still_a_total():
    store = item_store()
    file = by_xlsxwriter(["id", "count"], ["a", 4], ["Total", "=SUM(B2:B2)"])
    assert codes(store.pin(file, type="Item")) == ["footer"]
    assert [*payloads(store)] == ["a"]


@pytest.mark.parametrize(
    ("value", "format", "shown"),
    [
        (21340017, "00000\\-0000", "02134-0017"),
        (2134, "[<=99999]00000;00000-0000", "02134"),
        (5550100, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "555-0100"),
        (6175550100, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(617) 555-0100"),
        (42, '"INV-"0000', "INV-0042"),
        (123456, "000", "123456"),
        (3.1, "General", "3.1"),
        (0.1 + 0.2, "General", "0.3"),
        (3.1, "@", "3.1"),
        (3.1, "0.00", "3.10"),
        (3, "0.0", "3.0"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.##", ".5"),
        (-1.5, "0.0", "-1.5"),
        (-1234.5, "#,##0.00_);[Red](#,##0.00)", "(1,234.50)"),
        (1234567.5, "[$€-407]#,##0.00", "€1,234,567.50"),
        (1500000, '0.0,," m"', "1.5 m"),
        (0.125, "0.0%", "12.5%"),
        (5, 'General" kg"', "5 kg"),
        (0, '0;-0;"none"', "none"),
        (True, "General", "TRUE"),
        (1234, "#,##0;[Red]-#,##0", "1234"),
        (1234, "#,##0.000", "1234"),
        (123456789012, "0.00E+00", "123456789012"),
        (7, ";;;", "7"),
        (date(2024, 3, 4), "dd/mm/yyyy", "04/03/2024"),
        (date(2024, 3, 4), "d-mmm-yy", "4-Mar-24"),
        (date(2024, 3, 4), "[$-409]dddd\\,\\ mmmm\\ d\\,\\ yyyy;@", "Monday, March 4, 2024"),
        (date(2024, 3, 4), "mm-dd-yy", "2024-03-04"),
        (date(2024, 3, 4), "[$-407]d\\.\\ mmmm\\ yyyy", "2024-03-04"),
        (MOMENT, "YYYY-MM-DD HH:MM:SS", "2024-03-04 13:05:10"),
        (MOMENT, "m/d/yyyy h:mm AM/PM", "3/4/2024 1:05 PM"),
        (MOMENT, "mm:ss.00", "05:09.60"),
        (time(9, 30), "h:mm", "9:30"),
        (timedelta(hours=26, minutes=5), "[h]:mm:ss", "26:05:00"),
    ],
)
def test_a_number_format_gives_the_text_that_is_shown(value, format, shown):
    assert Formatted(value, format).text() == shown


def test_text_and_names_are_as_shown_and_quantities_keep_their_values():
    code, day = (21340017, "00000-0000"), (date(2024, 3, 4), "dd/mm/yyyy")
    file = by_openpyxl(
        ["id", "parent", "full_name", "tag", "price", "day"],
        [code, code, 3.1, day, (0.12345, "0.0%"), day],
    )
    assert pinned(file) == {
        "02134-0017": {
            "parent": "urn:test:Item/item/02134-0017",
            "full_name": "3.1",
            "tag": "04/03/2024",
            "price": "0.12345",
            "day": "2024-03-04",
        }
    }


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ((1.5, "# ?/?"), "plainer format"),
        (4111111111111110, "kept all its digits"),
        ((7, "0.00"), "--verbatim id"),
    ],
)
def test_an_id_that_cannot_be_told_from_its_cell_is_refused(cell, message):
    with pytest.raises(ontopin.RefusedError, match=message):
        pinned(by_openpyxl(["id"], [cell]))


@pytest.mark.parametrize("rejects", ["r.csv", "r.jsonl"])
@pytest.mark.parametrize("has_templates", [False, True])
def test_mended_rejects_give_what_the_workbook_would_have(rejects, has_templates):
    members = {"price": "{price}", "count": "{count}"}
    feed = {"records": [{"type": "Item", "id": "{id}", "properties": members}]}
    store = item_store(f=feed if has_templates else {"type": "Item"})
    file = by_openpyxl(["id", "price", "count"], [(7, "0-000"), (0.125, "0%"), "many"])
    store.sync("f", file, rejects=rejects)
    mended = saved(Path(rejects).read_text().replace("many", "2"), rejects)
    assert pinned(mended) == {"0-007": {"price": "0.125", "count": 2}}


def test_a_template_joins_a_number_as_shown_and_a_date_in_iso_8601():
    store = item_store(f={"records": [{"type": "Item", "id": "{No}/{Day}"}]})
    store.sync("f", by_openpyxl(["No", "Day"], [(7, "0-000"), (date(2024, 3, 4), "d/m/yy")]))
    assert [*payloads(store)] == ["0-007/2024-03-04"]


def test_strict_open_xml_reads_as_the_usual_kind():
    day = date(2024, 3, 4), "dd/mm/yyyy"
    file = by_openpyxl(["id", "day", "tag"], [(7, "000"), day, day], iso_dates=True)
    usual, strict = "http://schemas.openxmlformats.org", "http://purl.oclc.org/ooxml"
    rewritten(
        file,
        (f"{usual}/spreadsheetml/2006/", f"{strict}/spreadsheetml/"),
        (f"{usual}/officeDocument/2006/", f"{strict}/officeDocument/"),
        ("<workbook ", '<workbook conformance="strict" '),
    )
    assert pinned(file) == {"007": {"day": "2024-03-04", "tag": "04/03/2024"}}


def test_a_row_above_the_header_is_refused_until_it_is_called_a_title():
    file = by_openpyxl(["Stock", 2024], ["id", "count"], ["a", 1])
    with pytest.raises(ontopin.InputError, match="--header-line 2"):
        pinned(file)
    assert pinned(file, header_line=2) == {"a": {"count": 1}}
