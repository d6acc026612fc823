"""One suite for a local store and a remote one. Each test runs against both."""

import gzip
import hashlib
import io
import json
import logging
import zipfile
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from threading import Event
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest

import ontopin
from ontopin.adapters.remote.verbs import VERBS, Lookups
from support import NAMESPACE, Clock, employment, organization, person, report, staff_catalog
from support.serving import remote

FEEDS = {"declared.csv": {"type": "Person"}}


def new_store():
    return ontopin.PinStore(staff_catalog(), clock=Clock(), agent="tester", feeds=FEEDS)


@pytest.fixture(autouse=True)
def worker_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["local", "remote"])
def store(request, serve):
    with new_store() as local, remote(serve(local), agent="tester") as far:
        yield local if request.param == "local" else far


def saved(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def names(store):
    return sorted(element.properties["name"] for element in store.snapshot("Person"))


def every_verb(store):
    """What each verb gives in one story, with the verb's name."""

    def ask(verb, *values, **options):
        result = getattr(store, verb)(*values, **options)
        return verb, list(result) if hasattr(result, "__next__") else result

    hired = {"valid_from": date(2020, 1, 6)}
    job = employment(salary=Decimal("52000.50"), **hired)
    yield ask("pin_graph", iter([person(**hired), organization(), job]), sources=iter(["urn:hr"]))
    yield ask("pin_object", report(), activity="filing", sources=ontopin.Source(iri="urn:desk"))
    yield ask("pin_relator", store.get("employment(person/dana, organization/globex)"))
    yield ask("pin", saved("lee.csv", "id,Who\nlee,Lee\n"), type="Person", map={"Who": "name"})
    yield ask("sync", "hr", [person("ann", "Ann")], as_of="2024-01-01")
    yield ask("prefer", "hr", "web", property="name")
    yield ask("sync", "web", [person("ann", "Anne")], as_of=date(2024, 1, 2))
    yield ask("sync", "crm", [person("c1", "Lee"), person("c2", "Al")], match="name")
    yield ask("unmatched", "crm")
    yield ask("match", "crm", from_=saved("judged.csv", "id,element\nc1,\n"))
    yield ask("conflicts")
    yield ask("feeds")
    yield ask("blame", "Person/ann", all=True)
    yield ask("end", "Organization/globex", datetime(2027, 1, 1, tzinfo=UTC), cascade=True)
    yield ask("retract", "Report/r1", dry_run=True)
    yield ask("revert", feed="web")
    yield ask("revert", 3)
    for verb in "get", "get_live", "history", "get_history", "timeline", "lineage":
        yield ask(verb, "Person/dana")
    yield ask("get_live", "Person/nobody")
    yield ask("snapshot", all_time=True)
    yield ask("snapshot", "Person", valid_at="2024-06-01", known_at=5)
    yield "snapshot", (store.snapshot().to_arrow(), store.snapshot("Report")._repr_html_())
    yield "snapshot", store.snapshot("Report").to_arrow(as_text=("size",))
    for format in "csv", "parquet":
        store.write_snapshot(output := io.BytesIO(), format, "Person")
        yield "write_snapshot", output.getvalue()
    yield ask("follow", 2, type="Person")
    yield ask("log", 1, limit=20)
    yield ask("changes", 1)
    yield ask("diff", 1, 6, type="Person")
    yield "sparql", store.sparql("who-changed", parameters={"element": "Person/dana"}).rows
    yield "sparql", store.sparql("CONSTRUCT WHERE { ?who :salary ?pay }").serialize()
    yield ask("validate")
    yield ask("verify")
    yield ask("schema_diff")
    yield ask("schema_diff", 1, 3)
    yield ask("get", "Person/dana", known_at=1, model="today")


def test_every_verb_gives_the_same_results_and_hashes(serve):
    with new_store() as local, new_store() as served, remote(serve(served), agent="tester") as far:
        told = set()
        for (verb, here), (_, there) in zip(every_verb(local), every_verb(far), strict=True):
            assert (type(there), there) == (type(here), here), verb
            told.add(verb)
        assert list(served.log()) == list(local.log())
        assert far.catalog.schema_version == local.catalog.schema_version
    assert told == {name for name, verb in VERBS.items() if verb.owner is not Lookups}


def circular():
    record = person()
    record["properties"]["name"] = [record, record]
    return record


@pytest.mark.parametrize(
    "fail",
    [
        lambda store: store.get("Person/nobody"),
        lambda store: store.get("Person/dana", valid_at="soon"),
        lambda store: store.get("Person/dana", validat="2024-01-01"),
        lambda store: store.get(7),
        lambda store: store.snapshot("Persn"),
        lambda store: store.snapshot(all_time=True, valid_at="2024-01-01"),
        lambda store: store.sparql("SELEC"),
        lambda store: store.revert(7),
        lambda store: store.sync("hr"),
        lambda store: store.sync(saved("a.csv", ""), saved("b.csv", "")),
        lambda store: store.pin("nowhere.csv"),
        lambda store: store.pin(saved("notes.txt", "")),
        lambda store: store.pin(saved("a.csv", b"id,name\n1,\xe9\n"), type="Person"),
        lambda store: store.pin(saved("a.csv", "id,name\n1,\n"), type="Person"),
        lambda store: store.pin(saved("a.csv", "id\n"), rejects="a.csv"),
        lambda store: store.pin(saved("a.csv", "id\n"), rejects="no/folder.csv"),
        lambda store: store.pin(saved("a.jsonl", ""), rejects="rejects.csv"),
        lambda store: store.pin(
            Path(saved("mixed/a.csv", "") and saved("mixed/b.json", "")).parent
        ),
        lambda store: store.pin(pd.DataFrame({"id": [1, "a"]}), type="Person"),
        lambda store: store.pin_graph("people.jsonl"),
        lambda store: store.pin_graph([person(name="\ud800"), {"$": "decimal", 1: 2}, 7]),
        lambda store: store.pin_graph([report(score=float("nan"), size=timedelta(1), title=b"")]),
        lambda store: store.pin_graph([person(valid_from=datetime(2024, 1, 1, 9))]),  # noqa: DTZ001
        lambda store: store.pin_object("dana"),
    ],
)
def test_errors_are_the_same(serve, fail):
    def error_of(store):
        with pytest.raises(ontopin.OntopinError) as raised:
            fail(store)
        return type(raised.value), str(raised.value), vars(raised.value)

    with new_store() as local, remote(serve(local)) as far:
        assert error_of(far) == error_of(local)
        assert list(local.log()) == []


def test_record_that_holds_itself_or_no_time_is_refused(store):
    faults = r'record 1: Person "name"(.|\n)*record 2: valid_from: .* is not a date or time'
    with pytest.raises(ontopin.RefusedError, match=faults):
        store.pin_graph([circular(), person("lee", valid_from=pd.NaT)])


def test_provenance_names_the_callers_file_its_hash_and_the_line(store):
    content = gzip.compress(b"id,name\ndana,Dana\nlee,Lee\n")
    store.sync("hr", saved("in/staff.csv.gz", content), "in/staff.csv.gz", type="Person")
    (line,) = store.blame("Person/lee")
    iri = Path("in/staff.csv.gz").absolute().as_uri()
    assert (line.file, line.line, line.agent) == (iri, 3, "tester")
    assert line.sources == (ontopin.Source(iri=iri, sha256=hashlib.sha256(content).hexdigest()),)


def test_folders_archives_frames_and_standard_input_are_read(store, monkeypatch):
    saved("parts/name=Ann/0.csv", "id\nann\n")
    saved("parts/_SUCCESS", "")
    with zipfile.ZipFile("one.zip", "w") as archive:
        archive.writestr("inside.tsv", "id\tname\nbo\tBo\n")
    piped = json.dumps(person("cy", "Cy")).encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    indexed = pd.DataFrame({"name": ["Di"]}).rename_axis("id")
    frames = indexed, pl.DataFrame({"id": ["ed"], "name": ["Ed"]})
    store.pin("parts", Path("one.zip"), "-", *frames, type="Person")
    assert names(store) == ["Ann", "Bo", "Cy", "Di", "Ed"]
    assert store.get("Person/0").provenance.sources[-1].iri == "urn:ontopin:stdin"


def test_a_feed_may_be_named_like_a_file_if_it_is_declared(store):
    assert store.sync("declared.csv", saved("declared.csv", "id,name\nann,Ann\n")).created == 1


@pytest.mark.parametrize("zone", [ZoneInfo("Europe/Paris"), timezone(timedelta(hours=1))])
def test_pythons_values_keep_their_meaning(store, zone):
    owner = store.pin_object(person())
    nine = datetime(2024, 1, 1, 9)  # noqa: DTZ001
    made = store.pin_object(
        report(score=Decimal("0.1000000000000000000001"), created=nine, owner=owner), timezone=zone
    )
    assert made.properties["score"] == "0.1000000000000000000001"
    assert made.properties["created"] == "2024-01-01T08:00:00Z"
    assert owner.ontology_iri == f"{NAMESPACE}:Person/person/dana" in made.canonical_payload


def test_sources_may_be_added_while_the_records_are_read(store):
    sources = []

    def records():
        yield person()
        sources.append("urn:late")

    store.pin_graph(records(), sources=sources)
    assert [source.iri for source in store.get("Person/dana").provenance.sources] == ["urn:late"]


def test_rejects_come_back_and_can_be_mended_in_place(store):
    saved("a.csv", "id,name\nann,Ann\nbo,\n".encode("utf-16"))
    seen, options = [], {"type": "Person", "encoding": "utf-16", "rejects": "rejects.csv"}
    result = store.pin("a.csv", on_reject=seen.append, **options)
    assert (result.created, result.rejected) == (1, 1)
    assert [(fault.file, fault.line) for each in seen for fault in each.faults] == [("a.csv", 3)]
    rejects = Path("rejects.csv")
    assert rejects.read_bytes().startswith("id,name,rejected_because\r\nbo,,".encode("utf-16"))
    rejects.write_text(rejects.read_text("utf-16").replace("bo,,", "bo,Bo,"), "utf-16")
    assert store.pin(rejects, **options).created == 1
    assert rejects.read_text("utf-16") == "id,name,rejected_because\n"
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "rejects.csv"]


def test_error_in_on_reject_stops_the_run(store):
    def refuse(rejection):
        raise ZeroDivisionError(rejection.record["id"])

    with pytest.raises(ZeroDivisionError, match="bo"):
        store.pin_graph([person(), {"type": "Person", "id": "bo"}], on_reject=refuse)
    assert list(store.log()) == []


def test_error_in_the_callers_records_stores_nothing(store):
    def records():
        yield person()
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        store.sync("hr", records())
    assert list(store.log()) == []


def test_progress_goes_through_each_phase_to_the_result(store):
    seen = []
    result = store.pin_graph((person(f"p{n}") for n in range(600)), on_progress=seen.append)
    assert list(dict.fromkeys(each.phase for each in seen)) == ["reading", "checking", "committing"]
    assert seen[-1] == ontopin.Progress("committing", 600, 600, result)


def test_warnings_reach_the_callers_log(store, caplog):
    store.pin_graph([person(), organization()])
    store.end("Person/dana", "2027-01-01")
    store.pin_object(employment(valid_from="2028-01-01"), strict=False)
    said = [(e.threadName, e.levelno) for e in caplog.records if "person/dana" in e.message]
    assert said == [("MainThread", logging.WARNING)]


def test_a_snapshot_stays_at_its_point(store):
    store.pin_object(person())
    snapshot = store.snapshot()
    store.pin_object(person("lee"))
    assert snapshot.to_arrow().num_rows == len(list(snapshot)) == 1


def test_follower_waits_for_commits_until_it_is_cancelled(store):
    changes = store.follow(wait=True, cancel=(cancel := Event()))
    for name in "ann", "bo":
        store.pin_object(person(name))
        assert next(changes).element.endswith(name)
    cancel.set()
    assert list(changes) == []


def test_query_can_be_cancelled(store):
    (cancel := Event()).set()
    with pytest.raises(ontopin.InputError, match="the query was cancelled"):
        store.sparql("ASK {}", cancel=cancel)
