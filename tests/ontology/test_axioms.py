"""The axioms that a Catalog resolves, and catalogs that were stored without them."""

from pathlib import Path

import pytest

from ontopin import Catalog, PinStore, RefusedError, load_catalog
from ontopin.adapters.project.project import Project
from ontopin.ontology.concepts import Facet, Restriction, ValueSet
from ontopin.ontology.entailment import Direction
from ontopin.ontology.resolving import built_in_graph
from ontopin.ontology.terms import Literal
from ontopin.ontology.vocabulary import GUFO, OWL, RDF, RDFS, XSD
from ontopin.pinning.checks.model_changes import differences
from ontopin.shapes.loading import read_model
from support.corpus import CORPUS, needs_corpus
from support.made_up import EX, loaded

AXIOMS = Path(__file__).with_name("axioms.ttl")


@pytest.fixture(scope="module")
def catalog():
    return load_catalog(AXIOMS, namespace="urn:test")


def test_characteristics_that_forbid_are_inherited_and_those_that_entail_are_not(catalog):
    parent_of, ancestor_of = (catalog.properties[EX + n] for n in ("parentOf", "ancestorOf"))
    assert (parent_of.asymmetric, parent_of.irreflexive) == (True, True)
    assert (parent_of.transitive, parent_of.symmetric) == (False, False)
    assert ancestor_of.acyclic
    assert catalog.properties[EX + "limbOf"].acyclic
    assert not catalog.properties[EX + "knows"].acyclic
    assert catalog.properties[EX + "ssn"].inverse_functional


def test_statement_has_the_consequences_of_every_axiom_in_turn(catalog):
    assert set(catalog.entailment.consequences(EX + "childOf")) == {
        Direction(EX + "childOf"),
        Direction(EX + "parentOf", inverse=True),
        Direction(EX + "ancestorOf", inverse=True),
        Direction(EX + "knows", inverse=True),
        Direction(EX + "knows"),
    }
    assert Direction(EX + "limbOf") in catalog.entailment.grounds(GUFO.isProperPartOf)
    assert Direction(EX + "name") in catalog.entailment.consequences(EX + "called")


def test_equivalent_class_is_entailed_and_keeps_its_own_identity(catalog):
    human = catalog.layout(EX + "Human")
    assert EX + "Person" in human.classes
    assert (human.home.object_type, human.key) == ("human", ())
    assert EX + "Spouse" in catalog.taxonomy.entailing(EX + "Human")


def test_every_key_is_kept_and_ids_come_from_the_first(catalog):
    person = catalog.concepts[EX + "Person"]
    assert person.keys == ((EX + "born", EX + "name"), (EX + "ssn",))
    assert person.key == person.keys[0]


def test_opposite_end_is_a_restriction_on_the_inverse(catalog):
    assert catalog.concepts[EX + "Spouse"].restrictions == (
        Restriction(
            property=GUFO.mediates,
            inverse=True,
            classes=(EX + "Marriage",),
            min_count=1,
            max_count=1,
        ),
    )


def test_enumerations_and_facets_are_value_sets(catalog):
    at_least_0 = Facet("minInclusive", Literal("0", XSD.integer))
    assert catalog.properties[EX + "age"].value_sets == (
        ValueSet(iri=XSD.integer, facets=(at_least_0,)),
    )
    assert catalog.properties[EX + "name"].value_sets == ()
    assert catalog.concepts[EX + "Colour"].one_of == (EX + "blue", EX + "red")
    (rite,) = catalog.concepts[EX + "Marriage"].restrictions
    assert rite.only
    assert rite.value_sets == (ValueSet(one_of=(Literal("civil"), Literal("religious"))),)


def test_catalog_of_the_first_edition_is_no_change_of_model(catalog):
    stored = Catalog.from_document(AXIOMS.with_name("axioms.edition-1.json").read_text())
    assert list(differences(stored, catalog)) == []


def test_triples_survive_the_cache_and_are_no_part_of_the_version(tmp_path):
    (tmp_path / "ontopin.toml").write_text('namespace = "urn:test"\nontology = ["model.ttl"]')
    plain, _ = loaded(tmp_path, ":A a gufo:Kind .")
    fresh, _ = loaded(tmp_path, ':A a gufo:Kind ; other:note "x\\ny"@en, [ other:by :me ] .')
    assert fresh.schema_version == plain.schema_version
    triples = list(fresh.triples())
    assert (
        EX + "A",
        "https://example.org/other#note",
        Literal("x\ny", RDF.langString, "en"),
    ) in triples
    assert (GUFO.Relator, RDFS.subClassOf, GUFO.ExtrinsicAspect) in triples
    for _ in "written", "read":
        assert list(Project(tmp_path).model.catalog.triples()) == triples


@needs_corpus
def test_built_in_properties_are_as_gufo_declares_them():
    real, ours = read_model([CORPUS / "_gufo" / "gufo.ttl"]), built_in_graph()
    kinds = OWL.ObjectProperty, OWL.DatatypeProperty
    properties = [iri for kind in kinds for iri in real.subjects(RDF.type, kind)]
    assert len(properties) == 47
    for iri in properties:
        for predicate in RDF.type, RDFS.subPropertyOf:
            assert ours.iris(iri, predicate) == real.iris(iri, predicate), iri
        for predicate in RDFS.domain, RDFS.range:
            if named := real.iris(iri, predicate):
                assert set(ours.iris(iri, predicate)) == set(named) - {OWL.Thing}, iri


def test_equivalent_class_takes_the_others_properties_under_the_keys_it_always_had(catalog):
    def pinned(**properties):
        return PinStore(catalog).pin_object({"type": "Human", "id": "a", "properties": properties})

    typed = {"@value": "1990-01-02", "@type": XSD.date}
    by_name, by_iri = pinned(born="1990-01-02"), pinned(**{EX + "born": typed})
    assert by_name.properties == {EX + "born": typed}
    assert by_name.content_hash == by_iri.content_hash
    with pytest.raises(RefusedError, match="given twice"):
        pinned(born="1990-01-02", **{EX + "born": typed})


def test_equivalent_class_fills_the_others_roles(catalog):
    records = [{"type": "Human", "id": "a"}, {"type": "Marriage", "roles": {"spouse": "Human/a"}}]
    assert PinStore(catalog).pin_graph(records).created == 2


@pytest.mark.parametrize(
    ("axiom", "named"),
    [
        (":p a owl:InverseFunctionalProperty .", "owl:InverseFunctionalProperty"),
        (":p owl:inverseOf :q .", "owl:inverseOf"),
        (":A owl:oneOf ( :x ) .", "owl:oneOf"),
        (
            ":A rdfs:subClassOf [ owl:onProperty [ owl:inverseOf :p ] ; owl:maxCardinality 1 ] .",
            "inverses",
        ),
    ],
)
def test_new_axiom_tightens_the_model_and_its_removal_loosens_it(tmp_path, axiom, named):
    base = ":A a gufo:Kind . :p a owl:ObjectProperty . "
    without, stating = loaded(tmp_path, base)[0], loaded(tmp_path, base + axiom)[0]
    (added,), (removed,) = differences(without, stating), differences(stating, without)
    assert (added.impact, removed.impact) == ("tightening", "additive")
    assert named in added.message
