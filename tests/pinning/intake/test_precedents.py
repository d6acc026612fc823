"""A record that follows a precedent is read just as a draft would read it."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

import ontopin
from ontopin.pinning.intake.precedents import Precedents
from ontopin.pinning.intake.staging import Stager
from ontopin.pinning.ledger.records import Incoming
from support import catalog_from, refusal

MODEL = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Firm a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Adult a gufo:Phase ; rdfs:subClassOf :Person .
:Note a gufo:Kind ; rdfs:subClassOf gufo:Object ; pin:initialState "draft" ;
    pin:transition [ pin:trigger "file" ; pin:fromState "draft" ; pin:toState "filed" ] .
:Memo owl:equivalentClass :Note . :copyTo a owl:ObjectProperty ; rdfs:domain :Memo ;
    rdfs:range :Person .
:Page a gufo:Kind ; rdfs:subClassOf gufo:Object ; owl:hasKey ( :number ) .
:Visit rdfs:subClassOf gufo:Event .
:Loan a gufo:Kind ; rdfs:subClassOf gufo:Relator, [ owl:onProperty gufo:mediates ;
    owl:minCardinality 2 ] .
:lender rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Loan ; rdfs:range :Person .
:borrower rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Loan ; rdfs:range :Person .
:number rdfs:domain :Page ; rdfs:range xsd:positiveInteger .
:month rdfs:range xsd:gMonth . :year rdfs:range xsd:gYear . :weight rdfs:range xsd:double .
:code a owl:DatatypeProperty . :status a owl:DatatypeProperty . :size a owl:DatatypeProperty .
:amount rdfs:range xsd:decimal . :public rdfs:range xsd:boolean . :seen rdfs:range xsd:dateTime .
:advice a owl:DatatypeProperty . :extra a owl:DatatypeProperty . :brand a owl:DatatypeProperty .
:owner a owl:ObjectProperty ; rdfs:range :Person . :about a owl:ObjectProperty .
:NoteShape sh:targetClass :Note ; sh:property
    [ sh:path :code ; sh:datatype xsd:string ; sh:pattern "^[A-Z]+$" ; sh:minCount 1 ] ,
    [ sh:path :status ; sh:in ( "open" "closed" ) ; sh:maxCount 1 ] ,
    [ sh:path :size ; sh:datatype xsd:integer ; sh:minInclusive 0 ; sh:maxExclusive 9 ] ,
    [ sh:path :advice ; sh:datatype xsd:integer ; sh:severity sh:Warning ] ,
    [ sh:path :owner ; sh:class :Person ; sh:maxCount 1 ] .
:FirmShape sh:targetClass :Firm ; sh:closed true ; sh:ignoredProperties ( rdf:type ) ;
    sh:property [ sh:path :brand ; sh:hasValue "Acme" ] , [ sh:path :amount ] .
:LoanShape sh:targetClass :Loan ; sh:property
    [ sh:path :lender ; sh:pattern "[^x]$" ] , [ sh:path gufo:mediates ; sh:pattern "[^y]$" ] .
"""

MOMENT = datetime(2024, 3, 1, 9, tzinfo=UTC)
TIMES = ["2024-03-01", "2024-03-02", "2024-03-01T09:00", "9999-12-31", "0001-01-01", "soon", MOMENT]
PEOPLE = ["ann", "bob", "cy", "Person/di", "max", "1.0", "", 7, "urn:else:where"]
VALUES = {
    "code": ["AB", "CD", "EF", "ab", "A" * 5_000, 1],
    "status": ["open", "closed", "open", "lost", None, ["open", "closed"]],
    "size": [0, 1, 8, 9, -1, True, "3", "x", 2.0, 2.5],
    "advice": [1, 2, "3", "much"],
    "owner": PEOPLE,
    "copy_to": PEOPLE,
    "about": ["Person/ann", "Loan/l1", "urn:else:where", "ann"],
    "number": [1, 2, 3, 0, "04", 2**60, None],
    "month": ["--03", "--04", "March"],
    "year": [Decimal(2020), Decimal("2020.0"), 2021, "2022Z"],
    "weight": [0.0, -0.0, 1.5, Decimal(0), Decimal("-0"), "INF"],
    "amount": ["1.50", "2", "1,5", Decimal("1.50"), 3],
    "public": [True, False, 1, 0, 2, "no", "true"],
    "seen": TIMES,
    "extra": ["é😀", "text", "\ud800", 1, True, 1.5, date(2024, 3, 1), MOMENT, {"@id": "urn:a:b"}],
    "brand": ["Acme", "Acme", "Other"],
    "has_begin_point_in_xsd_date": TIMES,
    "has_end_point_in_xsd_date": TIMES,
    "lender": PEOPLE,
    "borrower": PEOPLE,
    "urn:other:property": ["a", 1],
    "misspelt": [1, None],
    "id": ["a", "b", "c", "d e", "é", 5, "", None, "\ud800", 1.5],
    "state": ["draft", "filed", "lost", None],
    "valid_from": TIMES,
    "valid_to": [*TIMES, None],
    "derived_from": ["urn:a:b", "urn:c:d"],
    "@id": ["urn:a:b", "urn:c:d"],
}
# A type, then its other keys, its properties and its roles.
FORMS = [
    ("Note", "id", "code status size", ""),
    ("Note", "id state", "code owner advice", ""),
    ("Note", "id", "code copy_to", ""),
    ("Note", "id", "status", ""),
    ("Person", "id", "weight year", ""),
    ("Person", "id", "month public amount", ""),
    ("Person", "id", "extra about urn:other:property", ""),
    ("Person", "id", "misspelt", ""),
    ("Person", "id derived_from", "", ""),
    ("Person", "@id", "", ""),
    (["Person", "Adult"], "id valid_from valid_to", "seen", ""),
    ("Person", "id", "has_begin_point_in_xsd_date has_end_point_in_xsd_date", ""),
    ("Visit", "id", "has_begin_point_in_xsd_date has_end_point_in_xsd_date", ""),
    ("Firm", "id", "brand amount", ""),
    ("Firm", "id", "brand public", ""),
    ("Page", "", "number", ""),
    ("Page", "id", "number", ""),
    ("Loan", "id valid_from", "amount", "lender borrower"),
    ("Loan", "", "", "lender borrower"),
    ("Loan", "", "lender", "borrower"),
]


def made_up(chance):
    def members(names):
        # The first of each list are the sound ones, so that precedents arise.
        return {n: chance.choice(VALUES[n][: chance.choice([3, 99])]) for n in names.split()}

    written_type, keys, properties, roles = chance.choice(FORMS)
    record = {"type": written_type, **members(keys), "properties": members(properties)}
    if roles:
        record["roles"] = members(roles)
    if chance.random() < 0.02:
        return Incoming(record, "odd.csv", 2, (("id", "its reader could not read a cell."),))
    return record


def staged(store, records, zone, is_end_inclusive, is_patch):
    pinner, warnings = store._pinner, []
    with pinner.new_stage() as stage:
        stager = Stager(
            pinner.ledger,
            stage,
            pinner.drafter,
            zone,
            warnings.append,
            keep_records=True,
            is_patch=is_patch,
            is_end_inclusive=is_end_inclusive,
        )
        list(stager.stage(records))
        claims = stage.claims_at(range(len(records) + 1))
        return claims, list(stage.take_rejections()), warnings, stager.nameless_count


@pytest.fixture
def followed(monkeypatch):
    """The records that a precedent has read."""
    records, claim = [], Precedents.claim

    def noting(self, incoming, position):
        if found := claim(self, incoming, position):
            records.append(incoming.record)
        return found

    monkeypatch.setattr(Precedents, "claim", noting)
    return records


@pytest.mark.parametrize(
    ("zone", "is_end_inclusive", "is_patch"),
    [(None, False, False), (ZoneInfo("Europe/Paris"), True, False), (None, False, True)],
)
def test_precedents_change_no_claim_fault_or_warning(
    zone, is_end_inclusive, is_patch, followed, monkeypatch
):
    store = ontopin.PinStore(catalog_from(MODEL))
    chance = random.Random(f"{is_end_inclusive} {is_patch}")
    records = [made_up(chance) for _ in range(300 if is_patch else 3_000)]

    quickly = staged(store, records, zone, is_end_inclusive, is_patch)
    followed_types = {str(record["type"]) for record in followed}
    assert followed_types == (set() if is_patch else {str(form[0]) for form in FORMS})

    monkeypatch.setattr(Precedents, "note", lambda *_: None)
    followed.clear()
    assert quickly == staged(store, records, zone, is_end_inclusive, is_patch)
    assert not followed


def test_a_key_that_cannot_be_encoded_is_refused_alike_first_and_later():
    model = ":Tag a gufo:Kind ; owl:hasKey ( :text ) . :text rdfs:range xsd:string ."
    store = ontopin.PinStore(catalog_from(model))
    bad, sound = ({"type": "Tag", "properties": {"text": text}} for text in ("\ud800", "a"))
    assert refusal(store, bad, sound, bad).count("its text holds half of a surrogate pair") == 2


def test_only_the_first_of_records_that_are_written_alike_is_drafted(followed):
    store = ontopin.PinStore(catalog_from(MODEL))
    notes = [
        {"type": "Note", "id": f"n{size}", "properties": {"code": "AB", "size": size}}
        for size in range(9)
    ]
    assert store.pin_graph(notes).created == 9
    assert followed == notes[1:]
