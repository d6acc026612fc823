"""Sources, feeds, runs, lineage and the plane, in real Chromium, on one untidy store."""

from itertools import combinations
from threading import Event

import pytest
from playwright.sync_api import expect

import ontopin
from ontopin.adapters.explorer import commit_pages, feed_pages, pages, traces
from ontopin.adapters.explorer.caches import feeds
from ontopin.adapters.memory.backend import MemoryBackend
from support import Clock, catalog_from, employment, organization, person
from support.serving import url_of

MODEL = """
:Person a gufo:Kind . :Organization a gufo:Kind . :Note a gufo:Kind .
:Employment a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:employee a owl:ObjectProperty ; rdfs:subPropertyOf gufo:mediates ;
    rdfs:domain :Employment ; rdfs:range :Person .
:employer a owl:ObjectProperty ; rdfs:subPropertyOf gufo:mediates ;
    rdfs:domain :Employment ; rdfs:range :Organization .
:name a owl:DatatypeProperty . :email a owl:DatatypeProperty . :salary a owl:DatatypeProperty .
:desk a owl:DatatypeProperty .
:Guest a gufo:Phase ; rdfs:subClassOf :Person ; owl:disjointWith :Resident .
:Resident a gufo:Phase ; rdfs:subClassOf :Person .
"""
RENAMED = MODEL.replace(":desk a", ":seat pin:formerly :desk ; a")
MARKUP = "<img src=x onerror=alert(1)>"
LONG = "Wolfeschlegelsteinhausenbergerdorff" * 3
SECRET = "hunter2"
CRM = f"crm {MARKUP}.csv"
FILES = {
    "january.csv": f"""id,name,email,desk
dana,Dana,dana@x.org,A1
emil,Emil Berg,emil@x.org,A2
kim,Kim Lee,kim@x.org,A3
lou,{LONG},lou@x.org,A4
max,Max,max@x.org,A5""",
    "march.csv": f"""id,name,email,desk
dana,Dana,dana@x.org,A1
kim,Kim Lee,kim@x.org,B3
lou,{LONG},lou@x.org,A4
max,Max,max@x.org,A5
ona,Ona,ona@x.org,A6
pia,Pia,pia@x.org,A7""",
    f"badges-{LONG}.csv": f"id,name,desk\ndana,Dana Reyes,C9\nmax,{SECRET},\nlou,{LONG}son,",
    CRM: f"""id,name,email
c1,Dee {MARKUP},dana@x.org
c2,Front desk,ona@x.org
c10,Stranger,who@x.org""",
}
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 700}


def tell_an_untidy_story(folder):
    january, march, badges, crm = paths = [folder / name for name in FILES]
    for path, text in zip(paths, FILES.values(), strict=True):
        path.write_text(text)
    shared = {"backend": MemoryBackend(), "clock": Clock(), "agent": "loader"}
    store = ontopin.PinStore(catalog_from(MODEL), **shared)
    store.sync("payroll", january, type="Person", as_of="2024-01-01", batch_size=2)  # 1 to 3
    store.sync("payroll", march, type="Person", as_of="2024-03-01")  # 4
    store.prefer("badges", "payroll", "crm")  # 5
    store.prefer("payroll", "badges", property="desk")  # 6
    store.sync("badges", badges, type="Person", as_of="2024-02-01")  # 7
    store.sync("crm", crm, type="Person", match="email", as_of="2024-04-01")  # 8
    store.match("crm", "c2", none=True)  # 9
    kim = {"name": "Kim Lee-Park", "email": "kim@x.org", "desk": "B3"}
    store.pin_object(person("kim", valid_from="2024-05-01") | {"properties": kim}, agent="clerk")
    store.end("Person/pia", "2024-06-01", agent="clerk")  # 11
    jobs = [
        employment(id="old", valid_from="2024-01-01", valid_to="2024-07-01"),
        employment(id="next", valid_from="2090-01-01"),
        employment(id="now", valid_from="2024-07-01"),
    ]
    years = [
        organization(name=f"{LONG} {year}", valid_from=f"{year}-01-01T09:30:15.123456Z")
        for year in range(2010, 2022)
    ]
    store.pin_graph([*years, *jobs])  # 12
    notes = [{"type": "Note", "id": f"n{n}", "derived_from": f"Note/n{n - 1}"} for n in range(1, 8)]
    store.pin_graph([{"type": "Note", "id": "n0"}, *notes])  # 13
    store.pin_object({"type": "Note", "id": "n0", "properties": {"name": "Revised"}})  # 14
    store.erase("Person/max", reason=f"Request {MARKUP}")  # 15
    store = ontopin.PinStore(catalog_from(RENAMED), **shared)
    store.migrate()  # 16
    store.sync("lodging", [person("ona", "Ona") | {"type": "Guest"}], as_of="2024-03-01")  # 17
    store.pin_object(person("ona", "Ona", valid_from="2024-05-01") | {"type": "Resident"})  # 18
    return store


@pytest.fixture(scope="module")
def untidy(tmp_path_factory):
    return tell_an_untidy_story(tmp_path_factory.mktemp("extracts"))


@pytest.fixture(scope="module")
def url(serve, untidy):
    return url_of(serve(untidy))


@pytest.fixture
def visit(page, url, untidy):
    """Opens a path, or an element's page."""

    def go(target, query=""):
        if not target.startswith("/"):
            target = f"/explore/elements/{untidy.history(target)[0].identity_hash}"
        page.goto(url + target + (query and f"?{query}"))

    page.set_viewport_size(DESKTOP)
    return go


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def rows(page, section):
    return [" ".join(text.split()) for text in page.locator(f"#{section} tr").all_inner_texts()[1:]]


def said_of(page, name):
    lines = page.locator(f"#values dt[title='{name}'] + dd > div").all_inner_texts()
    return [" ".join(line.split()) for line in lines]


def test_each_value_has_its_row_and_what_the_other_sources_said(page, visit):
    visit("Person/dana")
    value, winner, *others = said_of(page, "name")
    assert value == "Dana Reyes"
    assert winner.startswith("from badges badges-Wolfe")
    assert winner.endswith(":2 commit 7")
    assert others == [
        "payroll says Dana january.csv:2 commit 1",
        f"crm says Dee {MARKUP} id c1 {CRM}:2 commit 8",
    ]
    assert said_of(page, "email")[2] == f"crm agrees id c1 {CRM}:2 commit 8"

    for earlier in "valid_at=2024-01-15", "known_at=6":
        visit("Person/dana", earlier)
        assert said_of(page, "name") == ["Dana", "from payroll january.csv:2 commit 1"]


def test_corrections_by_hand_and_the_last_values_of_what_has_ended(page, visit):
    visit("Person/kim")
    assert said_of(page, "name") == [
        "Kim Lee-Park",
        "corrected by hand by clerk commit 10",
        "payroll says Kim Lee january.csv:4 commit 2",
    ]
    visit("Person/ona")
    assert said_of(page, "type")[:3] == [
        "Person, Resident",
        "corrected by hand",
        "lodging says Guest, Person record 1",
    ]
    assert said_of(page, "email")[:3] == [
        "no value",
        "corrected by hand",
        "payroll says ona@x.org march.csv:6 commit 4",
    ]
    visit("Person/emil")
    expect(page.locator("#values h2")).to_have_text("Last values v3")
    assert said_of(page, "name")[0] == "Emil Berg"
    visit("Person/pia")
    expect(page.locator("#values")).to_contain_text("payroll still lists it, as it has since march")
    visit("/explore/commits/11")
    assert rows(page, "changes")[0].startswith("Person Pia ended v1")


def test_an_earlier_model_is_announced_and_a_renamed_value_keeps_its_sources(page, visit):
    visit("Person/dana", "known_at=15")
    expect(page.locator("#other-model")).to_contain_text("the model of commit 15")
    before = said_of(page, "desk")
    assert before[2].startswith("badges says C9")
    follow(page, "Use today's model")
    assert said_of(page, "desk") == before
    expect(page.locator("#values")).not_to_contain_text("seat")
    follow(page, "Now")
    assert said_of(page, "seat") == before


def test_the_page_of_feeds_agrees_with_the_verbs(page, visit, untidy):
    visit("/")
    follow(page, "Feeds")
    cells = [row.split() for row in rows(page, "feeds")]
    counts = [
        [f.name, str(f.as_of.date()), str(f.extracts), str(f.elements)] for f in untidy.feeds()
    ]
    assert [row[:2] + row[6:8] for row in cells] == counts
    assert len(rows(page, "conflicts")) == len(untidy.conflicts())
    assert rows(page, "preferences") == [
        "payroll before badges seat commit 6 by loader",
        "badges before payroll before crm every property commit 5 by loader",
    ]
    follow(page, "crm")
    assert rows(page, "unmatched") == [
        "c2 Person Front desk Someone judged that it matches nothing.",
        "c10 Person Stranger No other source's element fits.",
    ]
    assert {row.id for row in untidy.unmatched("crm")} == {"c2", "c10"}


def test_the_pages_of_feeds_follow_both_times(page, visit):
    visit("/explore/feed", "name=payroll&valid_at=2024-02-15&known_at=7")
    assert [row.partition(" commit")[0] for row in rows(page, "extracts")] == [
        "2024-03-01 6 2 1 1",
        "2024-01-01 5 5",
    ]
    expect(page.locator(".title")).to_contain_text("last seen as of 2024-01-01, with 5 elements")
    expect(page.locator("#conflicts")).to_contain_text("Dana Reyes")
    expect(page.locator("#conflicts")).not_to_contain_text("Kim")

    visit("/explore/feeds", "known_at=5")
    assert [row.split()[0] for row in rows(page, "feeds")] == ["payroll"]
    assert (len(rows(page, "preferences")), rows(page, "conflicts")) == (1, [])
    for query, ids in ("known_at=8", ["c10"]), ("known_at=7", []), ("valid_at=2024-03-31", []):
        visit("/explore/unmatched", f"feed=crm&{query}")
        assert [row.split()[0] for row in rows(page, "unmatched")] == ids


def test_the_page_of_feeds_does_not_wait_for_the_conflicts(page, url, monkeypatch):
    may_go_on, work = Event(), feeds.disputes_during
    monkeypatch.setattr(feeds, "disputes_during", lambda *given: may_go_on.wait() and work(*given))
    try:
        with monkeypatch.context() as patch:
            patch.setattr(pages, "PATIENCE_SECONDS", 0.01)
            page.goto(f"{url}/explore/feeds?known_at=11")
        expect(page.locator("#conflicts")).to_contain_text("being worked out for commit 11")
        assert len(rows(page, "preferences")) == 2
    finally:
        may_go_on.set()
    page.reload()
    expect(page.locator("#conflicts")).to_contain_text("Kim Lee-Park")


def test_long_lists_are_paged(page, visit, monkeypatch):
    for size in "_FIRST_ELEMENTS", "_PAGE_ELEMENTS", "_PAGE_EXTRACTS":
        monkeypatch.setattr(feed_pages, size, 1)
    visit("/explore/feed", "name=payroll&valid_at=2024-02-15")
    assert [row[:10] for row in rows(page, "extracts")] == ["2024-01-01"]
    follow(page, "Newer")
    assert [row[:10] for row in rows(page, "extracts")] == ["2024-03-01"]
    visit("/explore/feeds")
    follow(page, "List all 5")
    follow(page, "Next page")
    assert rows(page, "conflicts")[0].startswith("Person Kim Lee-Park name")


def test_the_commits_of_a_run_are_one_item(page, visit):
    visit("/explore/commits", "feed=payroll")
    expect(page.locator("#commits td:first-child")).to_have_text(["commit 4", "commits 1 to 3"])
    follow(page, "commits 1 to 3")
    follow(page, "Next part")
    expect(page.locator("h1")).to_have_text("Commits 1 to 3")
    expect(page.locator("#changes")).to_contain_text("Kim Lee")
    follow(page, "Just after")
    expect(page.locator("#counts tr")).to_have_text(["Person 5"])
    visit("/explore/commits/3")
    follow(page, "The store just before this")
    expect(page.get_by_label("Known at")).to_have_value("0")

    visit("Person/dana")
    follow(page, "v1")
    expect(page.locator("#values h2")).to_have_text("Values v1")
    expect(page.locator("#plane a[href$='known_at=1']")).to_have_count(0)


def test_a_commit_too_large_to_read_whole_has_the_same_page(page, visit, monkeypatch):
    def tables(number):
        visit(f"/explore/commits/{number}")
        return sorted(rows(page, "changes")), rows(page, "erasures")

    whole = [tables(4), tables(15)]
    monkeypatch.setattr(commit_pages, "_MOST_READ_WHOLE", 0)
    assert [tables(4), tables(15)] == whole
    assert [(len(changes), len(erasures)) for changes, erasures in whole] == [(4, 0), (2, 3)]


def test_lineage_finds_a_distant_stale_source_or_says_that_it_stopped(page, visit, monkeypatch):
    visit("Note/n7")
    expect(page.locator("#lineage .warning")).to_contain_text(["changed"])
    expect(page.locator("#lineage")).not_to_contain_text("was not checked")
    monkeypatch.setattr(traces, "_DEPTH", 3)
    page.reload()
    expect(page.locator("#lineage")).to_contain_text("was not checked for changes")


def test_lineage_tells_which_employments_are_absent(page, visit):
    for valid_at, notes in {
        "": ["begins on 2090-01-01", "ended on 2024-07-01"],
        "2024-02-01": ["begins on 2090-01-01", "begins on 2024-07-01"],
    }.items():
        visit("Person/dana", f"valid_at={valid_at}")
        expect(page.locator("#lineage a.absent + .note")).to_have_text(notes)
        expect(page.locator("#lineage")).not_to_contain_text("used by")  # Its migrated versions.


LABELS_IN_ONE_FRAME = """labels => labels.map(label => {
    const toFirst = labels[0].getScreenCTM().inverse().multiply(label.getScreenCTM());
    const box = label.getBBox(), at = new DOMPoint(box.x, box.y).matrixTransform(toFirst);
    return [at.x, at.y, at.x + box.width, at.y + box.height];
})"""


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_plane_shows_its_marker_and_eight_labels_apart(page, visit, size):
    page.set_viewport_size(size)
    visit("Organization/globex")
    marker = page.locator("#plane circle").bounding_box()
    assert 0 < marker["x"] < size["width"] - marker["width"]
    boxes = page.locator("#plane .tick text").evaluate_all(LABELS_IN_ONE_FRAME)
    assert len(boxes) == 8
    for (left, top, right, bottom), other in combinations(boxes, 2):
        assert right <= other[0] or other[2] <= left or bottom <= other[1] or other[3] <= top


CONTRAST = """link => {
    const luminance = colour => {
        const [r, g, b] = colour.match(/[0-9.]+/g).map(n => ((n / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const style = getComputedStyle(link), card = getComputedStyle(link.closest(".card"));
    const ratio = luminance(style.color) / luminance(card.backgroundColor);
    return [Math.max(ratio, 1 / ratio), style.opacity];
}"""


def test_a_link_to_an_absent_element_can_be_read(page, visit):
    visit("Person/dana")
    for scheme in "dark", "light":
        page.emulate_media(color_scheme=scheme)
        contrast, opacity = page.locator("a.absent").first.evaluate(CONTRAST)
        assert (contrast >= 4.5, opacity) == (True, "1")


def test_no_page_is_wider_than_a_phone_or_shows_what_was_erased(page, visit):
    page.set_viewport_size(PHONE)
    for target, query in [
        ("Person/lou", ""),
        ("Person/max", "known_at=14"),
        ("Note/n7", ""),
        ("/explore/feeds", "known_at=14"),
        ("/explore/feed", "name=badges&known_at=14"),
        ("/explore/commits", ""),
        ("/explore/commits/7", ""),
    ]:
        visit(target, query)
        assert page.locator("html").evaluate("html => html.scrollWidth") == PHONE["width"], target
        assert SECRET not in page.content()
        expect(page.locator("main img")).to_have_count(0)
