"""Erased values are in no read, the chain still holds, and no write brings them back."""

import io

import pytest

import ontopin
from ontopin.pinning.gate import removal
from support import catalog_from, employment, live_graph, organization, person, refusal, report
from support.drinks import codes, new_store, row, seat, timeline

SECRET = "Dana-5ecret"
WHY = {"reason": "Request 114", "agent": "officer"}
EVERYTHING = "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"


def all_reads(store, reference="Person/dana"):
    """What the reads give at every known time, as one text."""
    found = [store.lineage(reference), *store.history(reference)]
    for commit in store.log():
        known_at = commit.commit
        found += store.timeline(reference, known_at=known_at)
        found += store.changes(known_at)
        found += store.diff(known_at - 1, known_at)
        found += store.validate(known_at=known_at)
        found += store.sparql(EVERYTHING, known_at=known_at).rows
        for form in "jsonl", "csv", "turtle":
            store.write_snapshot(output := io.BytesIO(), form, known_at=known_at)
            found.append(output.getvalue())
    return repr([*found, live_graph(store)])


def test_an_element_is_retracted_and_is_in_no_read_at_any_known_time(store, clock):
    store.pin_graph([person(name=SECRET), organization(), employment(salary="1")])
    clock.advance(days=1)
    store.pin_object(person(name=f"{SECRET} Reyes"))
    hashes = [version.content_hash for version in store.history("Person/dana")]
    heads = [commit.commit_hash for commit in store.log()]
    assert SECRET in all_reads(store)

    clock.advance(days=1)
    result = store.erase("Person/dana", **WHY)

    assert (result.erased, result.commit, result.retracted) == (2, 3, True)
    assert SECRET not in all_reads(store)
    *erased, retraction = store.history("Person/dana")
    assert [version.content_hash for version in erased] == hashes
    assert retraction.operation == "retract"
    for version in *erased, store.get("Person/dana", known_at=1):
        erasure = version.erasure
        assert (erasure.erased_at, erasure.agent, erasure.reason, version.properties) == (
            clock.now,
            "officer",
            "Request 114",
            {},
        )
        assert ontopin.PinnedElement.from_dump(version.model_dump(mode="json")) == version
    assert [store.verify(head).problems for head in heads] == [(), ()]
    again = store.erase("Person/dana", **WHY)
    assert (again.erased, again.commit) == (0, None)


def test_a_version_that_is_believed_stays_with_no_values_or_links(store):
    store.pin_graph([person(), report(title=SECRET)])
    result = store.erase(store.get("Report/r1").iri, **WHY)

    assert (result.still_believed, result.retracted) == ((1,), False)
    erased = store.get("Report/r1")
    assert erased.properties == {}
    assert store.lineage("Report/r1").steps[0].erasure == erased.erasure
    assert [line.value for line in store.blame("Report/r1")] == [str(erased.erasure)]
    assert list(store.validate()) == []
    assert SECRET not in repr(live_graph(store))
    assert [edges for _, edges in live_graph(store)] == [[], []]
    assert store.erase("Person/dana", dry_run=True, **WHY).referring == ()
    assert store.verify().problems == ()
    store.rebuild()
    assert store.verify().problems == ()
    with pytest.raises(ontopin.InputError, match="version 1 was erased"):
        store.get("Report/r1").to_record()


def test_sparql_says_when_by_whom_and_why(memory_store, clock):
    memory_store.pin_object(person())
    clock.advance(days=1)
    memory_store.erase("Person/dana", **WHY)
    query = """SELECT ?at ?who ?why { [] pin:version 1 ; pin:erasedAt ?at ;
        pin:erasedBy/rdfs:label ?who ; pin:erasureReason ?why }"""
    for known_at in 1, 2:
        (found,) = memory_store.sparql(query, known_at=known_at).rows
        said = [found[name].lexical for name in ("at", "who", "why")]
        assert said == ["2026-01-02T00:00:00Z", "officer", "Request 114"]


def test_a_diff_does_not_take_erased_values_for_removed_ones():
    store = new_store()
    store.pin_object(row("tea", 2020))
    store.pin_object(row("secret", 2020))
    store.erase("Person/dana", version=2, **WHY)
    (difference,) = store.diff(1, 2)
    assert [change.part for change in difference.changes] == ["erasure"]


def test_versions_with_the_same_payload_go_too_and_those_with_some_of_it_are_listed():
    store = new_store()
    store.pin_object(row("secret", 2020))
    store.pin_object(row("tea", 2020))
    store.revert(2)
    store.pin_object(row(None, 2020, email="d@example.org"), patch=True)

    result = store.erase("Person/dana", version=1, **WHY)

    assert (result.versions, result.sharing_values) == ((1, 3), (4,))
    assert [v.version for v in store.history("Person/dana") if v.erasure] == [1, 3]


def test_a_dry_run_lists_what_derives_from_it_and_refers_to_it():
    store = new_store()
    store.pin_graph([row("tea"), {"type": "Club", "id": "c"}, seat("dana")])
    store.pin_object(row("tea", id="lee") | {"derived_from": [store.get("Person/dana").iri]})

    result = store.erase("Person/dana", dry_run=True, **WHY)

    assert result.derived == (store.get("Person/lee").ontology_iri,)
    assert result.referring == (store.get("Seat/1").ontology_iri,)
    assert (result.erased, result.commit, len(list(store.log()))) == (1, None, 2)


def test_a_strict_store_erases_a_participant_and_warns():
    store = new_store(strict=True)
    store.pin_graph([row("tea"), {"type": "Club", "id": "c"}, seat("dana")])
    assert "seat/1" in store.erase("Person/dana", **WHY).warnings[0].message


def test_more_than_a_transaction_can_hold_is_erased_in_several(monkeypatch):
    monkeypatch.setattr(removal, "MAX_COMMIT_BYTES", 35)
    store, loads = new_store(), []
    replace = store._backend.replace_entries
    monkeypatch.setattr(
        store._backend, "replace_entries", lambda e, t: (loads.append(len(e)), replace(e, t))
    )
    store.pin_graph(row(f"no {year}"[-5:], year) for year in range(2020, 2025))
    result = store.erase("Person/dana", **WHY)
    assert (result.versions, result.commit, loads) == ((1, 2, 3, 4, 5), 2, [2, 2, 1])
    assert store.verify().ok


@pytest.mark.parametrize(
    ("reference", "options", "message"),
    [
        ("Person/dana", {"reason": " "}, "reason: it must have from 1"),
        ("Person/dana", {"reason": "\ud800"}, "reason"),
        ("Person/dana", {"version": 3}, "has no version 3"),
        ("Person/dana", {"version": 0}, "has no version 0"),
        ("Person/dana", {"version": 2}, "only ends it"),
        ("Person/nobody", {}, "nothing is pinned"),
        ("Seat/1", {}, "Write the IRI"),
    ],
)
def test_what_cannot_be_erased_is_refused(reference, options, message):
    store = new_store()
    people = row("tea"), row("tea", id="lee"), {"type": "Club", "id": "c"}
    store.pin_graph([*people, seat("dana", 2020, 2021), seat("lee", 2021)])
    store.end("Person/dana", "2022-01-01")
    with pytest.raises(ontopin.OntopinError, match=message):
        store.erase(reference, **WHY | options)
    assert len(list(store.log())) == 2


@pytest.mark.parametrize("options", [{}, {"revive": True}, {"revive": True, "patch": True}])
def test_an_erased_element_is_never_pinned_again(options):
    store = new_store()
    store.pin_object(row("secret", 2020, 2021))
    store.erase("Person/dana", **WHY)
    assert "it was erased" in refusal(store, row("secret", email="new"), **options)


def test_erased_values_are_refused_and_others_are_not():
    store = new_store()
    store.pin_object(row("secret", 2020))
    store.erase("Person/dana", version=1, **WHY)
    assert "values of version 1, which were erased" in refusal(store, row("secret", 2024))
    store.pin_object(row("tea", 2020))
    assert timeline(store) == [("tea", 2020, None)]


def test_a_revert_restores_nothing_that_was_erased_and_says_so():
    store = new_store()
    store.pin_graph([row("secret", 2020), row("secret", id="lee")])
    store.pin_object(row("tea", 2020))
    store.erase("Person/dana", version=1, **WHY)
    erasure = store.erase("Person/lee", **WHY)

    assert "erased" in codes(store.revert(2)) & codes(store.revert(erasure.commit))

    assert timeline(store) == timeline(store, "Person/lee") == []
    assert "it was erased" in refusal(store, row("tea", id="lee"), revive=True)
    assert store.verify().ok


@pytest.mark.parametrize("options", [{}, {"revive": True}, {"strict": True}])
def test_a_nightly_sync_leaves_out_the_erased_row_and_what_binds_it(options):
    store = new_store()
    club = {"type": "Club", "id": "c"}
    store.sync("hr", [row("secret"), row("tea", id="lee"), club], as_of="2024-01-01")
    store.erase("Person/dana", **WHY)

    for as_of, drink in ("2024-01-02", "juice"), ("2024-01-03", "milk"):
        rows = [row("secret", email=as_of), row(drink, id="lee"), club, seat("dana")]
        result = store.sync("hr", rows, as_of=as_of, **options)
        assert (result.created, result.updated, result.unchanged, result.ended) == (0, 1, 1, 0)
        assert codes(result) == {"erased", "erased-target"}
        assert all("left out" in warning.hint for warning in result.warnings)
    assert (timeline(store), store.get_history("Seat/1")) == ([], [])

    result = store.sync("hr", [row("milk", id="lee"), club], as_of="2024-01-04", **options)
    assert (result.warnings, store.verify().ok) == ((), True)


def test_a_sync_of_dated_rows_leaves_out_only_the_erased_one():
    store = new_store()
    rows = [row("tea", 2020), row("secret", 2021), row("milk", 2022)]
    store.sync("hr", rows, as_of="2024-01-01")
    store.erase("Person/dana", version=2, **WHY)

    result = store.sync("hr", [*rows, row("juice", 2023)], as_of="2024-01-02")

    assert codes(result) == {"erased"}
    assert timeline(store) == [
        ("tea", 2020, 2021),
        ("", 2021, 2022),
        ("milk", 2022, 2023),
        ("juice", 2023, None),
    ]


def test_a_patch_feed_does_not_clear_its_way_back_to_erased_values():
    store = new_store()
    store.pin_object(row("secret"))
    store.sync("mail", [row(None, email="d@example.org")], as_of="2024-01-01", patch=True)
    store.erase("Person/dana", version=1, **WHY)

    result = store.sync("mail", [], as_of="2025-01-01", patch=True, max_ended=1)

    assert (result.ended, codes(result)) == (1, {"erased-version"})
    assert timeline(store) == [("", None, 2024), ("secret d@example.org", 2024, 2025)]


def exported(store, tmp_path):
    assert store.verify().problems == ()
    store.export_bundle(tmp_path / "all.jsonl")
    return (tmp_path / "all.jsonl").read_text()


@pytest.mark.parametrize("has_version", [True, False])
def test_erasing_an_element_reaches_rows_that_lost_or_waited(new_backend, tmp_path, has_version):
    with new_store(new_backend()) as store:
        store.prefer("hr", "web")
        store.sync("hr", [row("tea", email="e")] * has_version, as_of="2024-01-01")
        store.sync("web", [row(None, email=SECRET)], as_of="2024-01-01", patch=True)
        assert SECRET in exported(store, tmp_path)
        store.erase("Person/dana", **WHY)
        again = store.sync("web", [row("x", email=SECRET)], as_of="2024-02-01", patch=True)
        assert codes(again) == {"erased"}
        assert SECRET not in exported(store, tmp_path)
        new_store().import_bundle(tmp_path / "all.jsonl")


def test_an_erased_secret_leaves_every_row_and_lets_no_lower_source_through(tmp_path):
    store = new_store()
    store.prefer("hr", "web")
    store.sync("hr", [row("tea", email=SECRET)], as_of="2020-01-01")
    store.sync("web", [row("milk", email="web")], as_of="2020-01-01")
    store.sync("old", [row("tea", email=SECRET)], as_of="2020-01-01", patch=True)
    mended = store.pin_object(row("tea", 2020, email="right"))
    store.erase("Person/dana", version=1, **WHY)
    assert SECRET not in exported(store, tmp_path)

    store.sync("it", [row(None, phone="1")], as_of="2021-01-01", patch=True)
    assert timeline(store) == [("tea right", 2020, 2021), ("tea right 1", 2021, None)]
    assert "erased-version" in codes(store.revert(mended.commit))
    assert timeline(store) == [("tea", 2020, 2021), ("tea 1", 2021, None)]


def test_verify_finds_a_marks_text_that_was_edited_or_removed():
    store = new_store()
    store.sync("web", [row(None, email=SECRET)], as_of="2024-01-01", patch=True)
    marks = store._backend.ledger._marks_by_commit[1]
    (index,) = (n for n, mark in enumerate(marks) if mark.text)
    for text, fault in ('{"email":"other"}', "was edited"), (None, "was removed"):
        marks[index] = marks[index]._replace(text=text)
        (problem,) = store.verify().problems
        assert fault in problem.message


def with_copied_secret():
    """Version 2 is a patch's copy of version 1, and version 3 has the right values."""
    store = new_store()
    store.pin_object(row("tea", 2020, email=SECRET))
    store.pin_graph([row(None, 2021, phone="1")], patch=True)
    store.pin_object(row("milk", 2022, phone="1"))
    return store


def test_a_secret_goes_from_its_copies_and_is_refused_beside_other_values(tmp_path):
    store = with_copied_secret()
    preview = store.erase("Person/dana", version=1, dry_run=True, **WHY)
    assert preview.secret == {"drink": ("tea",), "email": (SECRET,)}
    result = store.erase("Person/dana", version=1, property="email", **WHY)
    assert (result.versions, result.secret) == ((1, 2), {"email": ()})

    assert 'value of "email" was erased' in refusal(store, row("cola", 2023, email=SECRET))
    assert codes(store.sync("hr", [row("cola", email=SECRET)], as_of="2024-01-01")) == {"erased"}
    assert store.pin_graph([row("tea", 2023, email="new", phone="1")]).updated == 1
    assert SECRET not in exported(store, tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"property": "email"}, "Add --version"),
        ({"version": 1, "property": "emial"}, 'Did you mean "email"'),
        ({"version": 2, "property": "phone"}, "still believed"),
    ],
)
def test_a_property_that_names_no_secret_is_refused(options, message):
    with pytest.raises(ontopin.InputError, match=message):
        with_copied_secret().erase("Person/dana", **options, **WHY)


def test_an_unchanged_row_does_not_bring_a_secret_back_beside_a_patch(tmp_path):
    store = new_store()
    store.sync("hr", [row("tea", email=SECRET)], as_of="2020-01-01")
    store.pin_object(row("tea", 2020, email="right"))
    store.erase("Person/dana", version=1, **WHY)
    store.sync("it", [row(None, phone="1")], as_of="2021-01-01", patch=True)
    store.sync("hr", [row("tea", email=SECRET)], as_of="2022-01-01")
    store.sync("hr", [row("milk", email=SECRET)], as_of="2023-01-01")
    assert SECRET not in exported(store, tmp_path)


@pytest.mark.parametrize("into_the_copy", [False, True])
def test_a_merge_carries_a_secret_neither_way(tmp_path, into_the_copy):
    store, copy = new_store(), new_store()
    store.pin_object(row("tea", 2020, email=SECRET))
    store.export_bundle(tmp_path / "first.jsonl")
    copy.import_bundle(tmp_path / "first.jsonl")
    copy.pin_graph([row(None, 2020, phone="1")], patch=True)
    store.pin_object(row("tea", 2020))
    store.erase("Person/dana", version=1, **WHY)
    source, target = (store, copy) if into_the_copy else (copy, store)
    source.export_bundle(tmp_path / "second.jsonl")
    target.import_bundle(tmp_path / "second.jsonl")
    assert SECRET not in exported(target, tmp_path)
    assert "was erased" in refusal(target, row("cola", 2023, email=SECRET))


@pytest.mark.parametrize("is_erased_first", [False, True])
def test_a_secret_is_erased_under_both_ids_of_an_element_that_moved(tmp_path, is_erased_first):
    store = with_copied_secret()
    script = tmp_path / "move.py"
    script.write_text("def migrate(record):\n    record['id'] = 'd2'\n")
    if is_erased_first:
        store.erase("Person/dana", version=1, **WHY)
    store.migrate(script)
    if not is_erased_first:
        store.erase("Person/d2", version=1, **WHY)
    assert SECRET not in exported(store, tmp_path)
    assert "was erased" in refusal(store, row("cola", 2023, id="d2", email=SECRET))


def test_the_value_of_a_key_is_no_secret():
    model = """:Car a gufo:Kind ; owl:hasKey ( :vin ) .
        :vin rdfs:domain :Car . :code rdfs:domain :Car ."""
    store = ontopin.PinStore(catalog_from(model))
    car = store.pin_object({"type": "Car", "properties": {"vin": "1", "code": SECRET}})
    assert store.erase(car.iri, **WHY).secret == {"code": ()}
    assert store.pin_object({"type": "Car", "properties": {"vin": "1"}}).version == 2
