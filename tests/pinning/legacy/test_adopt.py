"""The legacy rule, adopting records, auditing them, and pinning new text beside them."""

import hashlib
import json
import sys

import pytest

import ontopin
from ontopin.pinning.legacy.rule import legacy_hash, normalised
from support import catalog_from, day, person
from support.legacy_corpus import FIELDS, FORCED, SAFE, collapsed, live_texts, lossy_hash

GOLDEN = [
    ([], "", "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"),
    (["ops"], "git branch -D", "b235df8f3d1b144785989d65767080059893c5d5346b277e4ae35eaba25e3372"),
    (
        ["Ops ", ""],
        " A\t\r\n b\u00a0\u3000C\x1f",
        "7a635c07c464f21d2ac9b90ac916448c6ee1828e8d1557fa235e9924153db095",
    ),
    (
        ["ops"],
        "\u0130 STRA\u1e9eE \u039f\u0394\u039f\u03a3 e\u0301\u200b",
        "19eaff11d523fabd846cf1f261af9be6bee094753813f5c97ea975544b872a7b",
    ),
]


@pytest.fixture
def repair(memory_store):
    return memory_store.repair


@pytest.mark.parametrize(("fields", "text", "digest"), GOLDEN)
def test_rule_gives_its_golden_hashes(fields, text, digest):
    assert legacy_hash(fields, text) == digest


def test_white_space_is_what_python_splits_on():
    every = "x".join(map(chr, range(sys.maxunicode + 1)))
    assert normalised(every) == " ".join(every.lower().split())


def test_old_id_and_hash_both_resolve(store):
    store.repair.adopt([collapsed("notes/7 é", SAFE, FORCED)])
    digest = lossy_hash(SAFE)
    for reference in "notes/7 é", digest, f"sha256:{digest.upper()}":
        assert store.get(reference).properties["text"] == SAFE


def test_record_needs_only_a_reference_and_its_text(memory_store, repair):
    repair.adopt([{"id": 7, "text": ""}, {"hash": "ab" * 32, "text": "ls"}])
    assert [memory_store.get(ref).properties["text"] for ref in ("7", "ab" * 32)] == ["", "ls"]


def test_ordinary_reference_wins_over_an_old_id(memory_store, repair):
    memory_store.pin_object(person())
    repair.adopt([{"id": "Person/dana", "text": "ls"}])
    assert memory_store.get("Person/dana").properties == {"name": "Dana"}
    assert repair.resolve("Person/dana").records[0].text == "ls"


def test_hash_of_two_records_is_ambiguous(memory_store, repair):
    repair.adopt({"hash": lossy_hash(SAFE), "text": text} for text in (SAFE, FORCED))
    with pytest.raises(ontopin.InputError, match="several records") as error:
        memory_store.get(lossy_hash(SAFE))
    assert SAFE in str(error.value)
    assert FORCED in str(error.value)


def test_unknown_reference_is_not_found(memory_store, repair):
    repair.adopt([collapsed("m1", SAFE)])
    for look_up in repair.resolve, memory_store.get:
        with pytest.raises(ontopin.NotFoundError):
            look_up("m2")


def test_old_file_undoes_no_correction_and_revives_nothing(memory_store, repair):
    old = [collapsed(id, SAFE, fields=[id]) for id in ("corrected", "retracted", "ended")]
    repair.adopt(old)
    repair.adopt([collapsed("corrected", FORCED, fields=["corrected"])])
    memory_store.retract("retracted")
    memory_store.end("ended", "2024-01-01")
    assert repair.adopt(old) == ontopin.PinResult(unchanged=3)
    assert [e.properties["text"] for e in memory_store.snapshot()] == [FORCED]


def test_new_values_for_a_withdrawn_record_are_refused_until_it_is_back(memory_store, repair):
    repair.adopt([collapsed("m1", SAFE)])
    withdrawal = memory_store.retract("m1").commit
    with pytest.raises(ontopin.RefusedError, match=r"is withdrawn.*`ontopin revert`"):
        repair.adopt([collapsed("m1", SAFE, FORCED)])
    memory_store.revert(withdrawal)
    assert repair.adopt([collapsed("m1", SAFE, FORCED)]).updated == 1


def test_withdrawn_records_are_retracted_or_ended_once(memory_store, repair):
    records = [collapsed("a", SAFE, withdrawn=True), collapsed("b", "ls", withdrawn="2024-01-01")]
    repair.adopt(records)
    assert repair.adopt(records) == ontopin.PinResult(unchanged=2)
    assert memory_store.history("a")[-1].operation == "retract"
    assert [s.believed_to for s in memory_store.timeline("b")] == [day("2024-01-01")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "b"}', 'no "text"'),
        ('{"text": "x"}', 'no "id" and no "hash"'),
        ('{"id": "b", "text": 5}', "Put it in quotes"),
        ('{"id": "b", "text": "\\ud800"}', "surrogate"),
        ('{"id": "b", "text": "x", "orginals": []}', 'Did you mean "originals"'),
        ('{"id": "b", "text": "x", "originals": ["x"]}', "original 1: an original is an object"),
        ('{"id": "b", "text": "x", "originals": [{"time": "May"}]}', "original 1: time"),
        ('{"id": "b", "text": "x", "fields": "ops"}', '"fields" is a list'),
        ('{"id": "b", "text": "x", "withdrawn": "no"}', "true, false or a time"),
        ('{"hash": "abc", "text": "x"}', "64 hexadecimal"),
        ('{"id": "b", "text": "x", "text": "y"}', "given twice"),
        ('{"id": "a", "text": "other"}', 'under its "originals"'),
        ('{"id": "b",', "not JSON"),
        ("null", "a legacy record is an object"),
    ],
)
def test_bad_line_is_named_and_nothing_is_stored(memory_store, repair, tmp_path, line, message):
    file = tmp_path / "old.jsonl"
    file.write_text(f'{{"id": "a", "text": "x"}}\n{line}\n')
    with pytest.raises(ontopin.RefusedError, match=f"old.jsonl:2: .*{message}"):
        repair.adopt(file)
    assert not list(memory_store.log())


def test_commit_names_the_file_and_its_hash(memory_store, repair, tmp_path):
    file = tmp_path / "old.jsonl"
    file.write_bytes(b"\xef\xbb\xbf" + json.dumps(collapsed("m1", SAFE)).encode() + b"\r\n\r\n")
    repair.adopt(file)
    stamp = memory_store.get("m1").provenance
    assert stamp.activity == "repair adopt"
    assert [s.sha256 for s in stamp.sources] == [hashlib.sha256(file.read_bytes()).hexdigest()]


@pytest.mark.parametrize(
    ("verdict", "records"),
    [
        ("unchanged", [collapsed("a", SAFE, SAFE)]),
        ("unchanged", [collapsed("a", SAFE), collapsed("b", SAFE)]),
        ("unchanged", [collapsed("a", SAFE), collapsed("b", FORCED)]),
        ("recoverable", [collapsed("a", SAFE, FORCED)]),
        ("recoverable", [collapsed("a", SAFE, FORCED, retained={1})]),
        ("recoverable", [collapsed("a", SAFE, FORCED) | {"fields": None}]),
        ("possibly_conflated", [collapsed("a", SAFE, FORCED, retained={0})]),
        ("possibly_conflated", [collapsed("a", SAFE, FORCED, retained=())]),
        ("possibly_conflated", [{"id": "a", "text": SAFE}, {"id": "b", "text": FORCED}]),
        ("conflicting", [collapsed("a", SAFE) | {"originals": [{"text": "ls"}]}]),
        ("conflicting", [collapsed("a", SAFE, FORCED) | {"fields": ["other"]}]),
        ("conflicting", [{"hash": "ab" * 32, "text": text} for text in (SAFE, "ls")]),
        ("unknown", [{"id": "a", "text": SAFE}]),
        ("unknown", [{"id": "a", "text": SAFE}, {"id": "b", "text": SAFE}]),
    ],
)
def test_audit_classes_a_group_by_its_evidence(repair, verdict, records):
    repair.adopt(records)
    found = repair.audit().model_dump(exclude={"rule", "records"})
    assert {name: c["count"] for name, c in found.items() if c["count"]} == {verdict: 1}
    assert len(repair.resolve(found[verdict]["references"][0]).records) == len(records)


def test_audit_counts_every_group_once_and_lists_few(repair):
    repair.adopt({"id": n, "text": f"note {n % 300}"} for n in range(600))
    found = repair.audit(limit=3)
    assert (found.records, found.unknown.count, len(found.unknown.references)) == (600, 300, 3)


def test_text_that_differs_in_case_is_its_own_element(store):
    store.repair.adopt([collapsed("m1", SAFE)])
    pinned = store.repair.pin_text(FORCED, fields=FIELDS, producer="bo", time="2025-01-01")
    assert pinned.created
    assert [match.text for match in pinned.near_duplicates] == [SAFE]
    assert (live_texts(store), store.get("m1").properties["text"]) == ([FORCED], SAFE)


@pytest.mark.parametrize("text", [SAFE, FORCED])
def test_exact_retry_writes_nothing(memory_store, repair, text):
    repair.adopt([collapsed("m1", SAFE)])
    repair.pin_text(FORCED, fields=FIELDS)
    retry = repair.pin_text(text, fields=FIELDS, producer="someone else")
    assert (retry.created, retry.element.properties["text"]) == (False, text)
    assert len(list(memory_store.log())) == 2


def test_fields_that_the_legacy_rule_confuses_stay_apart(repair):
    pinned = [repair.pin_text("x", fields=fields) for fields in (["a", "b"], ["a\x1fb"])]
    assert pinned[0].element.ontology_iri != pinned[1].element.ontology_iri


def test_near_duplicates_share_their_fields(repair):
    repair.adopt([collapsed("m1", SAFE), collapsed("m2", FORCED, fields=["other"])])
    assert [m.text for m in repair.near_duplicates(" GIT branch\n-d topic", fields=FIELDS)] == [
        SAFE
    ]


def test_withdrawn_text_comes_back_only_when_revived(memory_store, repair):
    repair.adopt([collapsed("m1", SAFE, withdrawn=True)])
    with pytest.raises(ontopin.RefusedError, match="was withdrawn"):
        repair.pin_text(SAFE, fields=FIELDS)
    repair.pin_text(FORCED, fields=FIELDS)
    repair.pin_text(SAFE, fields=FIELDS, revive=True)
    assert live_texts(memory_store) == [FORCED, SAFE]


def test_model_may_use_the_same_names(tmp_path):
    model = """
        :LegacyRecord a gufo:Kind ; rdfs:subClassOf gufo:Object .
        :text a owl:DatatypeProperty ; rdfs:range xsd:integer .
    """
    store = ontopin.PinStore(catalog_from(model))
    store.pin_object({"type": "LegacyRecord", "id": "own", "properties": {"text": 1}})
    store.repair.adopt([collapsed("m1", SAFE, FORCED)])
    store.repair.plan(tmp_path / "plan")
    store.repair.apply(tmp_path / "plan")
    assert [s.text for s in store.repair.resolve("m1").successors] == [FORCED, SAFE]


def test_text_is_held_to_the_shapes_that_a_pin_is():
    model = """:NoSecrets sh:targetClass pin:ExactText ;
        sh:not [ sh:path pin:text ; sh:pattern "password" ] ."""
    store = ontopin.PinStore(catalog_from(model))
    with pytest.raises(ontopin.RefusedError):
        store.repair.pin_text("the password is swordfish")
    assert list(store.log()) == []
    assert store.repair.pin_text("nothing to see").created
