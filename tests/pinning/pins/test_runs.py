"""A run of many records: order, batches, rejects, dry runs and the change feed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from ontopin.adapters.spools import stage
from support import (
    Clock,
    catalog_from,
    employment,
    live_graph,
    organization,
    person,
    report,
    staff_catalog,
)
from support.speed import examples

RECORDS = [
    person(valid_from="2020-01-01"),
    person(name="Dana B", valid_from="2022-01-01"),
    person("lee", derived_from="Person/dana"),
    organization(),
    employment(id="e", salary=1, valid_from="2020-01-01", valid_to="2021-01-01"),
    employment(id="e", salary=2, valid_from="2021-01-01"),
    employment("lee"),
    report() | {"derived_from": "Employment/e"},
    report() | {"derived_from": "Employment/e"},
]


def outcome(records, **options):
    store = ontopin.PinStore(staff_catalog(), clock=Clock())
    result = store.pin_graph(iter(records), **options)
    entries = {
        (v.iri, v.content_hash, v.derived_from)
        for c in store.log()
        for v in store.changes(c.commit)
    }
    edges = {edge for _, edges in live_graph(store) for edge in edges}
    return result.created, entries, edges


@settings(max_examples=examples(40))
@given(st.permutations(RECORDS), st.integers(1, 4))
def test_the_result_depends_on_neither_order_nor_batch_size(records, batch_size):
    assert outcome(records, batch_size=batch_size) == outcome(RECORDS)


def test_counts_are_of_elements(memory_store):
    memory_store.pin_graph([person(valid_from="2020-01-01"), organization()])
    assert memory_store.pin_graph(RECORDS).model_dump() == {
        "created": 4,
        "updated": 1,
        "unchanged": 1,
        "rejected": 0,
        "commit": 2,
    }


def test_a_fault_in_the_last_batch_keeps_the_first_from_being_written(memory_store):
    with pytest.raises(ontopin.RefusedError):
        memory_store.pin_graph([*RECORDS, employment("nobody")], batch_size=1)
    assert list(memory_store.log()) == []


def test_a_generator_may_fill_in_one_dict_again_and_again(memory_store):
    def rows():
        row = person()
        for name in "abc":
            row["id"] = row["properties"]["name"] = name
            yield row

    memory_store.pin_graph(rows())
    assert sorted((e.object_id, e.properties["name"]) for e in memory_store.snapshot()) == [
        (name, name) for name in "abc"
    ]


def test_a_dry_run_counts_and_writes_nothing(memory_store):
    result = memory_store.pin_graph(RECORDS, dry_run=True)
    assert (result.created, result.commit, list(memory_store.log())) == (6, None, [])


def test_records_that_depend_on_a_rejected_one_are_rejected_too(store):
    records = [
        report("r2", owner="lee") | {"derived_from": "Report/r1"},
        report(),
        employment(),
        person(name=None),
        person("lee"),
        organization(),
    ]
    rejected = []
    result = store.pin_graph(records, on_reject=rejected.append, batch_size=1)
    assert (result.created, result.rejected) == (2, 4)
    assert [rejection.record for rejection in rejected] == records[:4]
    assert "depends on report/r1, which was rejected" in rejected[0].faults[0].message
    assert {element.object_id for element in store.snapshot()} == {"lee", "globex"}


def test_a_rejected_update_leaves_its_element_fit_to_be_bound(memory_store):
    memory_store.pin_object(person())
    result = memory_store.pin_graph(
        [person(name=["A", "B"]), organization(), employment()], on_reject=print
    )
    assert (result.created, result.rejected) == (2, 1)


def test_a_long_chain_is_rejected_link_by_link():
    store = ontopin.PinStore(
        catalog_from(":A a gufo:Kind . :next rdfs:domain :A ; rdfs:range :A .")
    )
    chain = [{"type": "A", "id": n, "properties": {"next": n + 1}} for n in range(300)]
    result = store.pin_graph(
        [*chain, {"type": "A", "id": 300, "state": "x"}], on_reject=bool, batch_size=50
    )
    assert (result.created, result.rejected) == (0, 301)


def test_a_derivation_points_at_the_version_that_was_used(store):
    used = store.pin_object(person())
    derived = store.pin_object(
        organization(derived_from=["Person/dana", "https://example.org/register"])
    )
    corrected = store.pin_object(person(name="D", derived_from="Person/dana"))
    assert derived.derived_from == ("https://example.org/register", used.iri)
    assert corrected.derived_from == (used.iri,)


def test_a_commit_carries_its_provenance_and_chains_to_the_one_before(store):
    source = ontopin.Source(iri="file:///hr.csv", sha256="a" * 64)
    store.pin_object(person())
    pinned = store.pin_object(
        organization(), agent="hr", activity="nightly", sources=[source, "urn:ticket:7"]
    )
    stamp = ontopin.ProvenanceStamp(
        agent="hr", activity="nightly", sources=(source, ontopin.Source(iri="urn:ticket:7"))
    )
    first, second = store.log()
    assert pinned.provenance == second.provenance == stamp
    assert (first.previous_hash, second.previous_hash) == (None, first.commit_hash)
    assert second.schema_version == store.catalog.schema_version


def test_a_source_that_is_no_iri_is_refused(memory_store):
    with pytest.raises(ontopin.InputError, match='source: "my file" is not an IRI'):
        memory_store.pin_object(person(), sources=["my file"])


@pytest.mark.parametrize("source", ["postgres://hr:hunter2@db/hr", "jdbc:x://db;Password=hunter2"])
def test_a_source_with_a_password_is_refused_and_not_shown(memory_store, source):
    with pytest.raises(ontopin.InputError, match="holds a password") as refused:
        memory_store.pin_object(person(), sources=source)
    assert "hunter2" not in str(refused.value)
    assert memory_store.pin_object(person(), sources="postgres://hr@db:5432/a@b").version == 1


def test_the_change_feed_goes_on_from_a_cursor(store):
    store.pin_graph([person(str(number)) for number in range(4)], batch_size=1)
    feed = store.log(after=1, limit=2)
    assert [[v.object_id for v in store.changes(commit.commit)] for commit in feed] == [
        ["1"],
        ["2"],
    ]


def test_a_full_temporary_folder_is_one_clear_error(memory_store, monkeypatch):
    monkeypatch.setattr(stage, "_SCHEMA", stage._SCHEMA + "PRAGMA max_page_count = 30;")
    with pytest.raises(ontopin.BackendError, match="name another with TMPDIR"):
        memory_store.pin_graph([person(number) for number in range(1_000)])
