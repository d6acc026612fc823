"""Syncing a ledger to a bank, and recalling from it."""

import sqlite3
from contextlib import closing, suppress
from functools import cache
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from ontopin import hindsight
from ontopin.adapters.demo.knowledge_drop import knowledge_drop
from support import Clock, catalog_from, employment, organization, person, report
from support.hindsight_server import DROP, DROP_AFTER, decision, point_at, serving

RETAIN = "POST .*/memories$"
DRAFTS = "DecisionRecord/drafts"


@cache
def bundled():
    return ontopin.PinStore().catalog


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    clock = SimpleNamespace(sleep=lambda _: None, monotonic=hindsight.client.time.monotonic)
    monkeypatch.setattr(hindsight.client, "time", clock)


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving() as fake:
        point_at(fake, tmp_path, monkeypatch)
        yield fake


@pytest.fixture
def pins(clock):
    return ontopin.PinStore(bundled(), clock=clock)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def configured(server, pins, tmp_path, warnings):
    """Makes memories that share a bank and a state folder, as runs in one project do."""
    with hindsight.Client.from_environment(on_warning=warnings.append) as client:
        yield lambda store=pins, **config: hindsight.AgentMemory(store, client, tmp_path, config)


@pytest.fixture
def memory(configured):
    return configured()


def counts(result):
    return result.sent, result.deleted, len(result.refused)


def only_document(server):
    (document,) = server.documents.values()
    return document


def statuses(memory, **options):
    return [(m.text, m.status) for m in memory.recall("drafts", stale=True, **options).memories]


def test_live_version_becomes_a_document(new_backend, clock, configured, server):
    with ontopin.PinStore(bundled(), backend=new_backend(), clock=clock) as store:
        store.pin_object(decision(text="Keep nothing", valid_from="2024-01-01"))
        live = store.pin_object(decision(rationale="Audits are monthly.", valid_from="2024-03-04"))
        assert configured(store).sync() == hindsight.SyncResult(
            sent=1, deleted=0, refused=(), commit=2
        )
        assert statuses(configured(store))[0][1] == "current"
    assert server.asked(RETAIN)[0].json["items"] == [
        {
            "content": "Keep drafts for 30 days\n\nAudits are monthly.",
            "timestamp": "2024-03-04T00:00:00Z",
            "context": "Decision record",
            "document_id": f"life-event:{live.identity_hash}",
            "update_mode": "replace",
            "metadata": {
                "collection_id": "decision-record",
                "uid": "drafts",
                "source_event_id": live.identity_hash,
                "version_iri": live.iri,
                "content_hash": live.content_hash,
            },
            "tags": [hindsight.item_tag("decision-record", "drafts")],
            "observation_scopes": "combined",
        }
    ]


def test_chunks_are_about_their_source_and_other_types_stay_home(memory, pins, server):
    source = pins.get(knowledge_drop(pins, "One.\n\nTwo.").source)
    memory.sync()
    assert server.texts() == ["One.", "Two."]
    tag = hindsight.item_tag("knowledge-source", source.object_id)
    assert [document["tags"] for document in server.documents.values()] == [[tag], [tag]]


def test_second_sync_reads_no_commit_again_and_sends_nothing(configured, pins, server, monkeypatch):
    pins.pin_object(decision())
    configured().sync()
    monkeypatch.delattr(type(pins._backend.ledger), "entries")
    assert counts(configured().sync()) == (0, 0, 0)
    assert len(server.asked(RETAIN)) == 1


def test_new_version_replaces_the_document(memory, pins, server):
    for text in "A", "B", "A":
        pins.pin_object(decision(text=text))
        assert counts(memory.sync()) == (1, 0, 0)
        assert server.texts() == [text]
    assert not server.asked("DELETE")


def test_correcting_the_past_sends_nothing(memory, pins):
    pins.pin_object(decision(valid_from="2024-01-01"))
    memory.sync()
    pins.pin_object(decision(text="Older", valid_from="2020-01-01", valid_to="2021-01-01"))
    assert counts(memory.sync()) == (0, 0, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda pins: pins.retract(DRAFTS),
        lambda pins: pins.end(DRAFTS, "2025-01-01"),
        lambda pins: pins.pin_object(decision(text=" \n")),
    ],
    ids=["retracted", "ended", "blank"],
)
def test_document_goes_when_no_text_is_live(memory, pins, server, change):
    pins.pin_object(decision())
    memory.sync()
    change(pins)
    assert counts(memory.sync()) == (0, 1, 0)
    assert (server.texts(), memory.receipt(DRAFTS)) == ([], None)


def test_dated_changes_come_due_with_no_new_commit(memory, pins, server, clock):
    pins.pin_object(decision(text="First", valid_from="2026-01-02"))
    pins.pin_object(decision(text="Second", valid_from="2026-01-03", valid_to="2026-01-04"))
    pins.end(DRAFTS, "2026-01-04")
    held = []
    for _ in range(4):
        memory.sync()
        held.append(server.texts())
        clock.advance(days=1)
    assert held == [[], ["First"], ["Second"], []]


def test_new_date_on_the_same_text_reaches_the_bank(memory, pins, server):
    pins.pin_object(decision(valid_from="2024-01-01"))
    memory.sync()
    pins.pin_object(decision(text="Other", valid_from="2024-06-01"))
    pins.pin_object(decision(valid_from="2025-01-01"))
    memory.sync()
    assert only_document(server)["timestamp"] == "2025-01-01T00:00:00Z"


def test_year_one_is_sent_as_no_date(memory, pins, server):
    pins.pin_object(decision(valid_from="0001-01-01"))
    memory.sync()
    assert only_document(server)["timestamp"] == "unset"


def test_hindsights_ids_are_kept_apart_from_the_ledger(memory, pins, server):
    pinned = pins.pin_object(decision())
    memory.sync()
    receipt = memory.receipt(DRAFTS)
    assert receipt.version_iri == pinned.iri
    assert [receipt.operation_id] == list(server.operations)
    assert list(receipt.memory_ids) == server.documents[receipt.document_id]["memory_ids"]
    assert pins.history(DRAFTS) == [pinned]


def test_large_sync_goes_in_bounded_batches(memory, pins, server):
    pins.pin_graph(decision(f"d{n}", "x" * (150_000 if n < 3 else 1)) for n in range(120))
    assert counts(memory.sync()) == (120, 0, 0)
    batches = [request.json["items"] for request in server.asked(RETAIN)]
    assert max(map(len, batches)) <= 50
    assert max(sum(len(item["content"]) for item in batch) for batch in batches) <= 200_000


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (RETAIN, DROP),
        (RETAIN, DROP_AFTER),
        (RETAIN, (503, {"detail": "busy"})),
        ("operations", DROP),
        ("operations", DROP_AFTER),
        ("memories/list", DROP),
        ("DELETE", DROP),
        ("DELETE", DROP_AFTER),
    ],
)
def test_outage_at_any_step_loses_and_repeats_nothing(configured, pins, server, step, fault):
    pins.pin_graph([decision("a", "A1"), decision("b", "B")])
    configured().sync()
    pins.pin_graph([decision("a", "A2"), decision("c", "C")])
    pins.retract("DecisionRecord/b")
    server.fail(step, fault, times=3)
    with pytest.raises(hindsight.UnavailableError):
        configured().sync()
    configured().sync()
    assert server.texts() == ["A2", "C"]
    assert len(server.operations) == 2


def test_queued_retain_cannot_bring_a_retracted_element_back(memory, pins, server):
    pins.pin_object(decision())
    server.is_working = False
    with pytest.raises(hindsight.UnavailableError, match="not finished"):
        memory.sync(timeout=0)
    pins.retract(DRAFTS)
    with pytest.raises(hindsight.UnavailableError, match="not finished"):
        memory.sync(timeout=0)
    server.is_working = True
    memory.sync()
    assert server.texts() == []


@pytest.mark.parametrize(
    ("habit", "reason"), [("rejects", "not allowed"), ("fails_on", "the LLM declined")]
)
def test_refused_text_holds_nothing_up_and_is_tried_again(memory, pins, server, habit, reason):
    pins.pin_graph(decision(text, text) for text in ("a", "b", "poison", "c"))
    setattr(server, habit, "poison")
    for sent in 3, 0:
        result = memory.sync()
        assert counts(result) == (sent, 0, 1)
        assert result.refused[0].ontology_iri.endswith("/poison")
        assert reason in result.refused[0].reason
    assert server.texts() == ["a", "b", "c"]
    setattr(server, habit, None)
    assert counts(memory.sync()) == (1, 0, 0)


def test_server_that_fails_as_a_whole_is_not_blamed_on_the_text(memory, pins, server):
    pins.pin_object(decision())
    server.fail(f"{RETAIN}|operations", (500, {"detail": "database is down"}), times=2)
    with pytest.raises(ontopin.BackendError, match="database is down"):
        memory.sync()
    assert counts(memory.sync()) == (1, 0, 0)


def test_lost_journal_still_deletes_what_was_retracted(memory, pins, server, tmp_path):
    pins.pin_graph([decision(), decision("other", "Stays")])
    memory.sync()
    pins.retract(DRAFTS)
    next(tmp_path.glob("*.sqlite")).unlink()
    assert counts(memory.sync()) == (1, 1, 0)
    assert server.texts() == ["Stays"]


def test_damaged_journal_is_named(memory, tmp_path):
    memory.sync()
    next(tmp_path.glob("*.sqlite")).write_text("not a database " * 20)
    with pytest.raises(ontopin.BackendError, match=r"\.sqlite: .* delete it"):
        memory.sync()


def test_journal_of_a_later_release_is_left_alone(memory, tmp_path):
    memory.sync()
    with closing(sqlite3.connect(next(tmp_path.glob("*.sqlite")))) as journal:
        journal.execute("PRAGMA user_version = 2")
    with pytest.raises(ontopin.BackendError, match="later ontopin"):
        memory.sync()


def test_each_server_has_its_own_cursor(memory, pins, tmp_path):
    pins.pin_object(decision())
    memory.sync()
    with serving() as other, hindsight.Client(other.url, "test", tmp_path / "token") as client:
        hindsight.AgentMemory(pins, client, tmp_path).sync()
    assert other.texts() == ["Keep drafts for 30 days"]


@pytest.mark.parametrize("texts", [[], ["New"]], ids=["shorter", "different"])
def test_another_ledger_is_followed_only_when_asked(configured, pins, server, texts):
    pins.pin_object(decision(text="Old"))
    configured().sync()
    restored = ontopin.PinStore(bundled())
    restored.pin_graph(decision("other", text) for text in texts)
    with pytest.raises(ontopin.ConflictError, match="--full"):
        configured(restored).sync()
    assert statuses(configured(restored)) == [("Old", "unknown")]
    configured(restored).sync(full=True)
    assert server.texts() == texts


def test_emptied_bank_is_filled_again(memory, pins, server):
    pins.pin_object(decision())
    memory.sync()
    server.documents.clear()
    assert counts(memory.sync()) == (1, 0, 0)


def test_missing_documents_are_mentioned_and_put_back_by_full(memory, pins, server, warnings):
    pins.pin_graph([decision("a", "A"), decision("b", "B")])
    memory.sync()
    server.documents.popitem()
    memory.sync()
    assert "holds 1 of the 2" in warnings[0]
    memory.sync(full=True)
    assert server.texts() == ["A", "B"]


def test_one_sync_runs_at_a_time(memory, tmp_path):
    with (
        FileLock(tmp_path / "hindsight.lock"),
        pytest.raises(ontopin.ConflictError, match="already"),
    ):
        memory.sync()


_IDS = st.sampled_from("ab")
_DAYS = st.sampled_from([f"2026-01-0{n}" for n in range(1, 5)])
_STEPS = st.one_of(
    st.tuples(st.just("pin"), _IDS, st.sampled_from(["x", "y", " "]), _DAYS),
    st.tuples(st.just("end"), _IDS, _DAYS),
    st.tuples(st.just("retract"), _IDS),
    st.tuples(st.just("wait")),
    st.tuples(
        st.just("sync"),
        st.sampled_from(["never", RETAIN, "operations", "list", "DELETE"]),
        st.sampled_from([DROP, DROP_AFTER]),
    ),
)


@settings(max_examples=40)
@given(steps=st.lists(_STEPS, min_size=8, max_size=25))
def test_after_any_changes_and_outages_a_sync_leaves_what_is_live(tmp_path_factory, steps):
    clock = Clock()
    pins = ontopin.PinStore(bundled(), clock=clock)
    with serving() as server, hindsight.Client(server.url, "test", on_warning=len) as client:
        server.token = None
        memory = hindsight.AgentMemory(pins, client, tmp_path_factory.mktemp("state"))
        for step in steps:
            with suppress(ontopin.NotFoundError, ontopin.RefusedError, hindsight.UnavailableError):
                match step:
                    case "pin", name, text, start:
                        pins.pin_object(decision(name, text, valid_from=start), revive=True)
                    case "end", name, at:
                        pins.end(f"DecisionRecord/{name}", at)
                    case "retract", name:
                        pins.retract(f"DecisionRecord/{name}")
                    case ["wait"]:
                        clock.advance(days=1)
                    case "sync", route, fault:
                        server.fail(route, fault, times=3)
                        memory.sync()
            server.recover()
        memory.sync()
        server.work()
    assert {
        (d["metadata"]["version_iri"], d["content"], d["timestamp"][:10])
        for d in server.documents.values()
    } == {
        (e.iri, e.properties["decision"], str(e.valid_from.date()))
        for e in pins.snapshot()
        if e.properties["decision"].strip()
    }


def test_changed_types_add_and_remove_documents(configured, pins, server):
    pins.pin_graph([decision(), {"type": "WorkPacket", "id": "w", "properties": {"goal": "Ship"}}])
    configured().sync()
    assert counts(configured(types={"WorkPacket": {"text": "goal"}}).sync()) == (1, 1, 0)
    assert server.texts() == ["Ship"]


def test_changed_configuration_resends_only_what_it_changes(configured, pins):
    pins.pin_graph([decision("a"), decision("b", rationale="Because.")])
    configured().sync()
    assert counts(configured(types={"DecisionRecord": {"text": "decision"}}).sync()) == (1, 0, 0)


def test_changed_prefix_leaves_no_old_document(configured, pins, server):
    pinned = pins.pin_object(decision())
    configured().sync()
    configured(prefix="work").sync()
    assert list(server.documents) == [f"work-event:{pinned.identity_hash}"]
    assert statuses(configured(prefix="work"), about=DRAFTS)[0][1] == "current"


def test_changed_context_reaches_the_bank_though_the_text_is_the_same(configured, pins, server):
    pins.pin_object(decision())
    configured().sync()
    configured(types={"DecisionRecord": {"text": "decision", "context": "Policy"}}).sync()
    assert only_document(server)["context"] == "Policy"


def test_most_specific_type_gives_the_rule(configured, pins, server):
    pins.pin_object(decision())
    pins.pin_object({"type": "WorkPacket", "id": "w", "properties": {"goal": "G", "title": "T"}})
    types = {"BusinessObjectKind": {"text": "title"}, "DecisionRecord": {"text": "decision"}}
    configured(types=types).sync()
    assert server.texts() == ["Keep drafts for 30 days", "T"]


def test_element_that_leaves_a_configured_role_loses_its_document(configured, memory_store, server):
    memory = configured(memory_store, types={"Employee": {"text": "name"}})
    memory_store.pin_object(person(type="Employee"))
    assert counts(memory.sync()) == (1, 0, 0)
    memory_store.pin_object(person())
    assert counts(memory.sync()) == (0, 1, 0)


def test_relator_may_be_about_a_participant(configured, memory_store, server):
    memory_store.pin_graph([person(), organization(), employment(salary="52000.5")])
    configured(memory_store, types={"Employment": {"text": "salary", "about": "employee"}}).sync()
    assert only_document(server)["tags"] == [hindsight.item_tag("person", "dana")]


def test_context_about_no_item_has_no_uid(configured, pins, server):
    pinned = pins.pin_object(decision())
    configured(types={"DecisionRecord": {"text": "decision", "about": False}}).sync()
    document = only_document(server)
    assert document["tags"] == ["life-context"]
    assert document["metadata"].keys() == {"source_event_id", "version_iri", "content_hash"}
    assert document["metadata"]["source_event_id"] == pinned.identity_hash


def test_context_joins_its_item_once_that_is_pinned(configured, server):
    store = ontopin.PinStore(
        catalog_from("""
        :Note a owl:Class, gufo:Kind ; rdfs:subClassOf gufo:Object .
        :on a owl:ObjectProperty . :body a owl:DatatypeProperty .
        """)
    )
    memory = configured(store, types={"Note": {"text": "body", "about": "on"}})
    body = {"@value": "Bonjour", "@language": "fr"}
    store.pin_object({"type": "Note", "id": "n", "properties": {"body": body, "on": "urn:x:far"}})
    memory.sync()
    assert (server.texts(), only_document(server)["tags"]) == (["Bonjour"], ["life-context"])
    store.pin_object({"type": "Note", "@id": "urn:x:far"})
    memory.sync()
    assert only_document(server)["tags"] == [hindsight.item_tag("note", "urn:x:far")]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, "say what to send"),
        ({"prefx": "a"}, 'Did you mean "prefix"'),
        ({"prefix": "a/b"}, "prefix must be"),
        ({"types": ["Report"]}, r"\[hindsight\]: types must be a table"),
        ({"types": {"Reprot": {"text": "title"}}}, 'Did you mean "Report"'),
        ({"types": {"Report": {}}}, "text is missing"),
        ({"types": {"Report": {"text": "titel"}}}, r'types.Report\]: .* Did you mean "title"'),
        ({"types": {"Report": {"text": [1]}}}, "list of property names"),
        ({"types": {"Report": {"text": "owner"}}}, "links, not text"),
        ({"types": {"Report": {"text": "title", "about": "code"}}}, "not a link"),
        ({"types": {"Report": {"text": "title", "about": ["owner"]}}}, "one property"),
        ({"types": {"Report": {"text": "title"}, "report": {"text": "code"}}}, "two names"),
    ],
)
def test_bad_configuration_says_where_and_what(configured, memory_store, config, message):
    with pytest.raises(ontopin.ModelError, match=f"ontopin.toml: .*{message}"):
        configured(memory_store, **config)


def test_recall_is_scoped_to_the_item_and_leads_back_to_elements(memory, pins):
    drop = knowledge_drop(pins, "One.\n\nTwo.")
    pins.pin_object(decision())
    memory.sync()
    found = memory.recall("numbers", about=drop.source).memories
    assert {(m.text, pins.get(*m.elements).properties["text"], m.status) for m in found} == {
        ("One.", "One.", "current"),
        ("Two.", "Two.", "current"),
    }


def test_recall_about_a_chunk_leaves_out_the_rest_of_its_source(memory, pins):
    knowledge_drop(pins, "One.\n\nTwo.")
    memory.sync()
    chunk = next(pins.snapshot("KnowledgeChunk"))
    assert statuses(memory, about=chunk.ontology_iri) == [(chunk.properties["text"], "current")]


def test_recall_with_no_item_covers_only_what_was_synced(memory, pins):
    foreign = hindsight.RetainItem(content="Another's", document_id="x", tags=["theirs"])
    memory.client.retain([foreign])
    with pytest.raises(ontopin.NotFoundError, match="hindsight sync"):
        memory.recall("drafts")
    pins.pin_object(decision(text="Ours"))
    memory.sync()
    assert statuses(memory) == [("Ours", "current")]
    assert statuses(memory, tags="theirs") == [("Another's", "unpinned")]


def test_recall_from_a_missing_bank_says_to_sync(memory, pins):
    pins.pin_object(decision())
    with pytest.raises(ontopin.NotFoundError, match="sync first"):
        memory.recall("drafts", about=DRAFTS)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda pins: pins.pin_object(decision(text="New")), "superseded"),
        (lambda pins: pins.end(DRAFTS, "2025-01-01"), "ended"),
        (lambda pins: pins.retract(DRAFTS), "retracted"),
    ],
)
def test_overtaken_memory_is_dropped_or_marked(memory, pins, change, status):
    pins.pin_object(decision(text="Old"))
    memory.sync()
    change(pins)
    assert memory.recall("drafts", about=DRAFTS) == hindsight.RecallResult(memories=(), dropped=1)
    assert statuses(memory, about=DRAFTS) == [("Old", status)]


def test_limit_counts_what_is_left_after_dropping(memory, pins, server):
    pins.pin_graph(decision(name, name) for name in "abcd")
    memory.sync()
    first, *others = (document["content"] for document in server.documents.values())
    pins.retract(f"DecisionRecord/{first}")
    assert [m.text for m in memory.recall("drafts", limit=2).memories] == others[:2]


@pytest.mark.parametrize("limit", [0, 101])
def test_limit_is_bounded(memory, limit):
    with pytest.raises(ontopin.InputError, match="1 to 100"):
        memory.recall("drafts", tags="a", limit=limit)


def test_occurrence_is_picked_out_of_a_series_by_metadata(configured, memory_store):
    drafts = report("r1", title="Q1"), report("r2", title="Q2", size=4)
    memory_store.pin_graph([person(), *drafts])
    rule = {"text": "title", "about": "owner", "metadata": ["size"]}
    memory = configured(memory_store, types={"Report": rule})
    memory.sync()
    assert len(statuses(memory, about="Person/dana")) == 2
    assert statuses(memory, about="Person/dana", where={"size": "4"}) == [("Q2", "current")]


def test_observation_is_as_good_as_the_worst_of_its_sources(memory, pins, server):
    iris = [pins.pin_object(decision(name, name)).ontology_iri for name in "ab"]
    memory.sync()
    a, b = (memory.receipt(iri).memory_ids[0] for iri in iris)
    for name, sources in {"of a": [a], "of both": [a, b], "cut off": [a, "?"], "bare": []}.items():
        observed = {"id": name, "text": name, "type": "observation", "source_fact_ids": sources}
        server.observations.append(observed | {"tags": ["seen"], "metadata": {}})
    pins.retract(iris[1])
    found = memory.recall("drafts", tags="seen", stale=True).memories
    assert [(m.text, m.status, list(m.elements), m.metadata.get("uid")) for m in found] == [
        ("of a", "current", iris[:1], "a"),
        ("of both", "retracted", iris, None),
        ("cut off", "unknown", iris[:1], None),
        ("bare", "unknown", [], None),
    ]
