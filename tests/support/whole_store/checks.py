"""All that must be true of a store after each step."""

from collections import defaultdict
from itertools import chain
from urllib.parse import unquote

from ontopin.adapters.cli.reading import members
from ontopin.pinning.read.display_names import DisplayNames
from support import files_with

from .beliefs import YEARS


def check(site, asks_sparql):
    store, beliefs = site.store, site.beliefs
    unknown = {
        (beliefs.id_of(who), year)
        for who in beliefs.people()
        for year in YEARS
        if beliefs.rests_on_a_secret(who, year)
    }
    wanted = {
        (beliefs.id_of(who), year): believed
        for who in beliefs.people()
        for year in YEARS
        if (believed := beliefs.believed(who, year))
    }
    found = by_year(store.snapshot("Person", all_time=True))
    assert_same(found, wanted, unknown)
    assert store.verify().problems == ()
    check_feeds(store, beliefs)
    check_seat(store, beliefs)
    check_reports(store, beliefs)
    check_follower(site, found)
    if asks_sparql:
        check_sparql(store, found, YEARS[len(beliefs.ever_set) % len(YEARS)])
    check_erasures(site)


def assert_same(found, wanted, unknown=frozenset()):
    keys = sorted({*found, *wanted} - unknown)
    wrong = {k: (found.get(k), wanted.get(k)) for k in keys if found.get(k) != wanted.get(k)}
    assert not wrong, f"found and wanted: {wrong}"


def by_year(elements):
    return {
        (each.object_id, year): each.properties
        for each in elements
        for year in YEARS
        if each.believed_from.year <= year < (each.believed_to.year if each.believed_to else 9999)
    }


def check_feeds(store, beliefs):
    extracts = {feed: beliefs.extracts(feed) for feed in ("crm", "hr", "it")}
    assert [(feed.name, feed.extracts, feed.as_of.year) for feed in store.feeds()] == [
        (feed, len(years), max(years)) for feed, years in extracts.items() if years
    ]


def check_seat(store, beliefs):
    (seat,) = store.snapshot("Seat")
    role = "sitter" if beliefs.has_new_model else "holder"
    shown = dict(members(seat, DisplayNames(store._ledger)))
    assert shown == {role: f"person/{beliefs.id_of('c')}", "Club": "club/k"}


def check_reports(store, beliefs):
    """A report is stale just if its source no longer has the values that it used."""
    for (id,), (years, used) in beliefs.all_of("report"):
        if not (beliefs.secrets or "x" in beliefs.erased):
            steps = store.lineage(f"Report/{id}", depth=1).steps
            (source,) = (step for step in steps if step.relation == "derived_from")
            is_stale = source.status not in ("current", "migrated")
            assert is_stale == any(beliefs.told("x", year) != used for year in years), id


def check_follower(site, found):
    for changed in site.store.follow(site.cursor, type="Person"):
        site.follower[changed.element], site.cursor = changed.timeline, changed.cursor
    assert_same(by_year(chain(*site.follower.values())), found)


def check_sparql(store, found, year):
    query = "SELECT * { VALUES ?name { :name :code :email :size :badge } ?who ?name ?value }"
    answered = defaultdict(dict)
    for row in store.sparql(query, valid_at=f"{year}-01-01").rows:
        id, value = unquote(row["who"].rpartition("/")[2]), row["value"]
        is_number = value.datatype.endswith("#integer")
        name = row["name"].rpartition("#")[2]
        answered[id, year][name] = int(value.lexical) if is_number else value.lexical
    assert_same(answered, {key: each for key, each in found.items() if key[1] == year and each})


def check_erasures(site):
    if texts := site.beliefs.erased_texts():
        site.store.export_bundle(site.folder / "bundle.jsonl")
        left = {text: files for text in texts if (files := files_with(site.folder, text))}
        assert not left, f"erased text is in files: {left}"
        (site.folder / "bundle.jsonl").unlink()
