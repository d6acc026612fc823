"""What every backend must do. Each test runs on memory and on a real ArcadeDB."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import ontopin
from ontopin.ontology.instants import to_micros
from ontopin.pinning.gate.committing import Committer
from ontopin.pinning.ledger.commits import Heading
from ontopin.pinning.ledger.entries import FUTURE, Fingerprint, Revision, Write
from ontopin.pinning.ledger.erasures import without_text
from ontopin.pinning.ledger.live import mention_key
from ontopin.pinning.ports.backend import Horizon
from ontopin.pinning.ports.turns import Writer
from support import (
    catalog_from,
    day,
    employment,
    live_graph,
    organization,
    person,
    report,
    staff_catalog,
)

AWKWARD = [
    "#12:3",
    "a\0b",
    "😀\u2028",
    "'); DROP TYPE Person; --",
    "$p0 :keys `x` \\",
    '{"@type":"Foo"}',
    "[1]",
    "2020-01-01",
]
LINKED = """
:Agent a gufo:Category . :Person a gufo:Kind ; rdfs:subClassOf :Agent .
:knows a owl:ObjectProperty .
"""


def take_turn(store, token="ours"):
    store._backend.turns.take(Writer(token, "tester", "pin"), 0, None)
    return token


def vertices(store):
    return {v.ontology_iri: v for v, _ in live_graph(store)}


def edges(store):
    found = (edge for _, leaving in live_graph(store) for edge in leaving)
    return sorted((edge.name, edge.target.rpartition("/")[2]) for edge in found)


def test_a_first_pin_gives_one_vertex_and_one_entry(store):
    pinned = store.pin_object(person())
    assert store.history("Person/dana") == [pinned]
    (vertex,) = vertices(store).values()
    assert (vertex.properties["content_hash"], vertex.generated_by) == (pinned.content_hash, (1,))


def test_the_same_again_writes_nothing(store):
    assert store.pin_object(person()) == store.pin_object(person(), agent="another")
    assert len(list(store.log())) == 1


def test_a_change_adds_an_entry_and_supersedes_the_first(store):
    store.pin_object(person())
    changed = store.pin_object(person(name="Dana B"))
    assert [v.superseded_at for v in store.history("Person/dana")] == [changed.recorded_at, None]
    (vertex,) = vertices(store).values()
    assert (vertex.properties["content_hash"], vertex.generated_by) == (changed.content_hash, (2,))


def test_the_live_vertex_is_the_last_stretch_even_of_an_older_version(store):
    store.pin_object(person(valid_from="2020-01-01"))
    store.pin_object(person(name="B", valid_from="2021-01-01", valid_to="2022-01-01"))
    (vertex,) = vertices(store).values()
    held = vertex.properties
    assert (held["version"], held["valid_from"], held["valid_to"]) == (
        1,
        to_micros(day("2022-01-01")),
        None,
    )
    assert vertex.generated_by == (1,)


def test_a_changed_link_moves_its_edge(store):
    store.pin_graph([person(), person("lee"), report()])
    store.pin_object(report(owner="lee"))
    assert edges(store) == [("owner", "lee")]


def test_edges_go_with_a_retraction_and_come_back_with_a_revival(store):
    store.pin_graph([person(), organization(), employment(), report()])
    store.retract("Person/dana", strict=False)
    assert (len(vertices(store)), edges(store)) == (3, [("employer", "globex")])
    store.pin_object(person(), revive=True)
    assert edges(store) == [("employee", "dana"), ("employer", "globex"), ("owner", "dana")]


def test_an_edge_appears_when_its_target_is_pinned_and_outlasts_its_gaining_a_kind(new_backend):
    with ontopin.PinStore(catalog_from(LINKED), backend=new_backend()) as store:
        store.pin_object(
            {"type": "Person", "id": "a", "properties": {"knows": "https://example.org/b"}}
        )
        assert edges(store) == []
        for type in "Agent", "Person":
            store.pin_object({"type": type, "@id": "https://example.org/b"})
            assert edges(store) == [("knows", "b")]
            assert (
                vertices(store)["https://example.org/b"].properties["object_type"] == type.lower()
            )


def test_users_text_stays_text(store):
    store.pin_graph([person(text, text) for text in AWKWARD], agent=AWKWARD[3])
    for text in AWKWARD:
        element = store.get(f"Person/{text}")
        assert (element.object_id, element.properties["name"]) == (text, text)
    assert {vertex.properties["object_id"] for vertex in vertices(store).values()} == set(AWKWARD)
    assert element.provenance.agent == AWKWARD[3]


def test_the_ends_of_time_and_huge_numbers_come_back_exactly(store):
    bounds = {"valid_from": "0001-01-02", "valid_to": "9999-12-29T23:59:59.999999Z"}
    store.pin_graph(
        [person(), report(size=10**30, score="0." + "3" * 60, created="0001-01-01") | bounds]
    )
    element = store.get("Report/r1")
    assert (element.valid_from.year, element.valid_to.microsecond) == (1, 999_999)
    assert (element.properties["size"], element.properties["score"]) == (
        str(10**30),
        "0." + "3" * 60,
    )


def test_a_commit_whose_number_is_taken_is_refused_whole(store):
    store.pin_object(person())
    (first,) = store.log()
    (entry,) = store._backend.ledger.entries(first)
    other = entry.element._replace(ontology_iri="urn:other")
    revision = Revision([], [Write("assert", 0, 1, other, entry.content)])
    committer = Committer(store._ledger, store._backend.graph)
    heading, graph = Heading(0, first.provenance), committer.graph_after(None, 0)
    late = committer.rows_after(None, heading, store.catalog, [revision], graph)
    with pytest.raises(ontopin.ConflictError):
        store._backend.appender(late, take_turn(store))()
    assert list(store._backend.ledger.scan()) == [[entry]]
    assert len(vertices(store)) == 1


def test_the_head_is_found_by_time(store, clock):
    assert store._backend.ledger.head_at(FUTURE) is None
    for name in "AB":
        store.pin_object(person(name=name))
        clock.advance(days=1)
    first, second = store._ledger.commits()
    times = [
        to_micros(first.recorded_at) - 1,
        to_micros(second.recorded_at) - 1,
        to_micros(second.recorded_at),
        FUTURE,
    ]
    assert list(map(store._backend.ledger.head_at, times)) == [None, first, second, second]


def test_the_catalog_of_each_commit_is_kept(store):
    store.pin_object(person())
    assert (
        store._backend.ledger.catalog_document(store.catalog.schema_version)
        == store.catalog.document
    )
    assert store._backend.ledger.catalog_document("0" * 64) is None


def test_what_mentions_an_element_is_found(store):
    dana, _, bound, linked = map(
        store.pin_object, (person(), organization(), employment(), report())
    )
    derived = store.pin_object(person("lee", derived_from="Person/dana"))
    found = store._backend.ledger.mentioning([mention_key(dana.ontology_iri), "unknown"])
    assert found == {bound.identity_hash, linked.identity_hash, derived.identity_hash}


def test_the_head_and_a_history_are_the_same_read_together_as_apart(store):
    ledger = store._backend.ledger
    assert ledger.horizon_and_history("0" * 64) == (Horizon(None), [])
    store.pin_object(person())
    # Rows this heavy take a request of their own.
    store.pin_object(person(name="D" * 5_000), sources=["urn:x:" + "s" * 1_500 + n for n in "123"])
    key = store.get("Person/dana").identity_hash
    assert ledger.horizon_and_history(key) == (ledger.horizon(), ledger.histories([key])[key])
    assert ledger.horizon_and_history("0" * 64) == (ledger.horizon(), [])


def test_a_fingerprint_is_that_of_the_last_entry(store):
    store.pin_graph([person("dana", f"v{n}", valid_from=f"{2000 + n}-01-01") for n in range(12)])
    store.pin_graph([person("lee", valid_to="2020-01-01"), person("kim")])
    store.erase("Person/kim", reason="asked")
    store.pin_object(person("sam", "secret"))
    store.erase(store.get("Person/sam").iri, reason="asked")
    ledger = store._backend.ledger
    last_entries = {history[-1].identity_hash: history[-1] for history in ledger.scan()}
    found = ledger.fingerprints([*last_entries, "unknown"])
    assert found == {key: Fingerprint.of(entry) for key, entry in last_entries.items()}
    assert {each.is_erased for each in found.values()} == {False, True}


def test_a_scan_gives_whole_histories_in_order_across_pages(store):
    store.pin_graph(
        [
            organization(),
            *(
                person(n, f"v{v}", valid_from=f"{2000 + v}-01-01")
                for n in range(9)
                for v in range(30)
            ),
        ]
    )
    histories = list(store._backend.ledger.scan(object_types=["person"]))
    keys = [history[0].identity_hash for history in histories]
    assert [[entry.version for entry in history] for history in histories] == [
        list(range(1, 31))
    ] * 9
    assert keys == sorted(keys)
    assert [element.identity_hash for element in store.snapshot("Person", after=keys[6])] == keys[
        7:
    ]


@pytest.mark.parametrize("is_shared", [True, False], ids=["one store", "a store each"])
def test_concurrent_writers_lose_and_duplicate_nothing(new_backend, is_shared):
    backend = new_backend()
    stores = [ontopin.PinStore(staff_catalog(), backend=backend) for _ in range(4)]

    def write(writer):
        store = stores[0 if is_shared else writer]
        records = [person(n, f"w{writer}", valid_from=f"202{writer}-01-01") for n in range(6)]
        return store.pin_graph([organization(), *records], batch_size=2)

    with ThreadPoolExecutor(4) as pool, stores[0] as store:
        results = list(pool.map(write, range(4)))
        assert sum(result.created for result in results) == 7
        for number in range(6):
            assert [v.version for v in store.history(f"Person/{number}")] == [1, 2, 3, 4]
            assert [s.properties["name"] for s in store.timeline(f"Person/{number}")] == [
                "w0",
                "w1",
                "w2",
                "w3",
            ]
        assert len(store.history("Organization/globex")) == 1


def test_links_in_a_ring_get_one_edge_each_across_commits(new_backend):
    ring = [
        {"type": "Person", "id": n, "properties": {"knows": f"Person/{(n + step) % 7}"}}
        for n, step in enumerate([1, 1, 3, 1, 2, 1, 1])
    ]
    with ontopin.PinStore(catalog_from(LINKED), backend=new_backend()) as store:
        store.pin_graph(ring, batch_size=1)
        assert len(edges(store)) == 7
        assert store.verify().ok


@pytest.mark.parametrize("own_commits", [0, 1])
def test_a_commit_is_refused_unless_it_follows_the_stored_head(store, own_commits, monkeypatch):
    elsewhere = ontopin.PinStore(store.catalog)
    changes = []
    appender = elsewhere._backend.appender
    monkeypatch.setattr(
        elsewhere._backend, "appender", lambda c, token: changes.append(c) or appender(c, token)
    )
    elsewhere.pin_graph([person("a"), person("b")], batch_size=1)
    store.pin_graph(map(person, range(own_commits)))
    with pytest.raises(ontopin.ConflictError):
        store._backend.appender(changes[1]._replace(graph=None), take_turn(store))()
    assert store._backend.inspector().last_commit() == own_commits


def test_nothing_is_stored_or_removed_without_the_turn(store):
    store.pin_object(person())
    backend, (first,) = store._backend, store._ledger.commits()
    (entry,) = backend.ledger.entries(first)
    heading = Heading(entry.recorded_at + 1, first.provenance)
    change = Committer(store._ledger, backend.graph).rows_after(first, heading, store.catalog, [])
    erased = entry._replace(content=without_text(entry.content))
    take_turn(store)
    for transaction in (
        backend.appender(change, "theirs"),
        lambda: backend.remove_elements(first, [entry.identity_hash], "theirs"),
        lambda: backend.remove_commit(first, "theirs"),
        lambda: backend.replace_entries([(erased, [])], "theirs"),
        lambda: backend.replace_marks([], "theirs"),
    ):
        with pytest.raises(ontopin.ConflictError):
            transaction()
    assert not backend.turns.publish("theirs", 0, None)
    assert (len(list(store.log())), list(backend.ledger.scan())) == (1, [[entry]])
    backend.appender(change, "ours")()
    assert backend.turns.publish("ours", 2, None)
    assert [each.commit_hash for each in store.log()] == [
        first.commit_hash,
        change.commit.commit_hash,
    ]
