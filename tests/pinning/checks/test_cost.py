"""A write reads only what it can affect. These count reads and runs; benchmarks/ has the times."""

import pytest

import ontopin
from ontopin.shapes.delegated import DelegatedValidator
from support import catalog_from
from support.family import element, relator

MODEL = """
:Firm a gufo:Kind . :Employer a gufo:Role ; rdfs:subClassOf :Firm .
:Job rdfs:subClassOf gufo:Relator . :code a owl:DatatypeProperty ; rdfs:domain :Firm .
:employer rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job ; rdfs:range :Employer .
"""
ON_JOBS = ":Employer rdfs:subClassOf [ owl:onProperty [ owl:inverseOf :employer ] ; {} ] ."
UNIQUE = """:Unique sh:targetClass :Firm ; sh:sparql [ sh:select
    "SELECT $this { ?other a :Firm ; :code ?c . $this :code ?c FILTER (?other != $this) }" ] ."""


def counting_reads(store, monkeypatch):
    ledger, read = store._backend.ledger, set()
    histories = ledger.histories
    monkeypatch.setattr(
        ledger, "histories", lambda keys, last: read.update(keys) or histories(keys, last)
    )
    return read


@pytest.mark.parametrize(
    ("axioms", "reads_them_all"),
    [
        ("", False),
        (ON_JOBS.format("owl:someValuesFrom :Job"), False),
        (":S sh:targetClass :Employer ; sh:property [ sh:path :code ; sh:minCount 1 ] .", False),
        (":S sh:targetClass :Employer ; sh:not [ sh:path :code ; sh:hasValue 2 ] .", False),
        (
            ":S sh:targetClass :Job ; sh:property [ sh:path :employer ; sh:class :Employer ] .",
            False,
        ),
        (ON_JOBS.format("owl:maxCardinality 99"), True),
    ],
)
def test_a_new_relator_reads_the_others_only_if_they_are_counted(
    axioms, reads_them_all, monkeypatch
):
    store = ontopin.PinStore(catalog_from(MODEL + axioms))
    jobs = [relator("Job", str(number), 2000, employer="hub") for number in range(51)]
    store.pin_graph([element("Firm", "hub", code=1), *jobs[1:]])
    reads = counting_reads(store, monkeypatch)
    assert store.pin_graph(jobs[:1], strict=True).created == 1
    assert (len(reads) > 50) == reads_them_all


def test_counting_a_material_relation_does_not_read_a_former_partners_relators(monkeypatch):
    material = """:Person a gufo:Kind . :Worker a gufo:Role ; rdfs:subClassOf :Person,
        [ owl:onProperty :worksAt ; owl:onClass :Employer ; owl:maxQualifiedCardinality 1 ] .
    :worker rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Job ; rdfs:range :Worker .
    :worksAt a owl:ObjectProperty ; gufo:isDerivedFrom :Job ;
        rdfs:domain :Worker ; rdfs:range :Employer ."""
    store = ontopin.PinStore(catalog_from(MODEL + material))
    ids = [str(number) for number in range(51)]
    jobs = [relator("Job", id, 2000, 2010, worker=id, employer="hub") for id in ids]
    store.pin_graph([element("Firm", "hub"), *(element("Person", id) for id in ids), *jobs])
    reads = counting_reads(store, monkeypatch)
    again = relator("Job", "again", 2010, worker="0", employer="hub")
    assert store.pin_graph([again], strict=True).created == 1
    assert len(reads) < 10


def test_a_uniqueness_query_runs_once_for_each_dated_record(monkeypatch):
    described, check = [], DelegatedValidator.check

    def counting(self, iri, node, view):
        found = check(self, iri, node, view)
        described.append(len(view._described))
        return found

    monkeypatch.setattr(DelegatedValidator, "check", counting)
    store = ontopin.PinStore(catalog_from(MODEL + UNIQUE))
    store.pin_graph([element("Firm", str(n), 1900 + n, code=n) for n in range(60)])
    assert described == [1] * 60


def test_a_value_that_many_share_is_one_violation_for_each_holder():
    store = ontopin.PinStore(catalog_from(MODEL + ":code a owl:InverseFunctionalProperty ."))
    store.pin_graph([element("Firm", str(n), 1900 + n, code=0) for n in range(40)], strict=False)
    assert len(list(store.validate())) == 40


def test_a_unique_value_is_looked_up_without_reading_the_store_again(tmp_path, monkeypatch):
    def firm(id, code):
        return {"type": "Firm", "id": id, "properties": {"code": code}}

    def opened(backend=None, folder=tmp_path):
        catalog = catalog_from(f"{MODEL} :code a owl:InverseFunctionalProperty .")
        return ontopin.PinStore(catalog, backend=backend, cache_folder=folder, strict=True)

    first = opened()
    first.pin_graph([firm(n, f"c{n}") for n in range(20)], batch_size=7)
    opened(first._backend, None).pin_object(firm("elsewhere", "theirs"))
    with monkeypatch.context() as patch:
        patch.delattr(type(first._backend.ledger), "scan")
        for code in "c3", "c19", "theirs":
            with pytest.raises(ontopin.RefusedError, match="must be unique"):
                opened(first._backend).pin_object(firm("new", code))

    other_history = opened(folder=None)
    other_history.pin_graph([firm(n, f"d{n}") for n in range(20)], batch_size=1)
    with pytest.raises(ontopin.RefusedError, match="must be unique"):
        opened(other_history._backend).pin_object(firm("new", "d0"))
