"""Adds an OntoUML export to a model's graph, as the gUFO triples that mean the same."""

from pathlib import Path

from ..errors import ModelError
from ..graph import Conversion, ExportSettings, Graph
from ..names import is_iri, kebab_case, local_name, quoted
from ..resolving import resolve
from ..terms import is_blank
from ..vocabulary import GUFO, OWL, RDF
from .associations import Association, AssociationReader
from .classes import Classes
from .document import Document
from .export import Export
from .properties import PropertyWriter
from .specialisations import SpecialisationReader, read_derivations, read_derived_roles


def add_export(graph: Graph, path: Path, name: str, settings: ExportSettings) -> None:
    document = _converted(Export(path, name, settings.encoding), settings.base)
    triples = list(document.triples())
    _refuse_shared_classes(graph, document)
    for subject, origin in document.origins.items():
        graph.locate(subject, origin)
    for owner, triple in triples:
        graph.add(*triple)
        graph.locate(triple[0], document.origins[owner])
    graph.prefixes = document.prefixes | graph.prefixes
    graph.remarks += document.remarks
    graph.conversions.append(Conversion(document.base, document.turtle()))


def _converted(export: Export, base: str | None) -> Document:
    if base is None:
        base = f"https://ontouml.example/{kebab_case(export.root.title)}#"
    elif not (is_iri(base) and base.endswith(("#", "/"))):
        raise ModelError(
            f"the base {quoted(base)} is not an IRI that ends in # or /.",
            hint='Write one like base = "https://example.org/bank#".',
            code="bad-setting",
        )
    document = Document(export, base)
    ontology = base.removesuffix("#")
    document.declare(ontology, export.root, OWL.Ontology)
    document.annotate(ontology, export.root)
    document.state(ontology, OWL.imports, GUFO.base)
    classes = Classes(document)
    classes.write()
    # Which way a relation runs depends on the natures that its classes inherit.
    catalog = resolve(Graph(triple for _, triple in document.triples()), "")
    associations = AssociationReader(document, classes, catalog).read()
    read_derivations(document, classes, associations)
    read_derived_roles(catalog.taxonomy, associations)
    SpecialisationReader(document, catalog.taxonomy, associations).read()
    PropertyWriter(document, catalog.taxonomy, associations).write()
    _report_unread(document, associations)
    return document


def _report_unread(document: Document, associations: list[Association]) -> None:
    has_ground = {each.element.id for each in associations if each.derived_from}
    for element in document.export.all():
        tags = sorted(tag for tag, value in element.property_assignments.items() if value)
        if tags:
            what = f"the tagged values {quoted(', '.join(tags))}"
            document.leave_out(element, what, "State what is needed in a Turtle file beside it.")
        is_explained = element.id in has_ground or element.stereotype_key == "derivation"
        if element.is_derived and not is_explained:
            advice = "The export does not say how, so records must state it."
            document.leave_out(element, "that it is derived", advice)
        if element.is_abstract and element.type == "Relation":
            document.leave_out(element, "that it is abstract", "Records may state it.")


def _refuse_shared_classes(graph: Graph, document: Document) -> None:
    """Two projects often have one name, such as "untitled", and their classes must not merge."""
    for subject, origin in document.origins.items():
        other = graph.origin_of(subject)
        if other.element and not is_blank(subject) and OWL.Class in graph.iris(subject, RDF.type):
            raise ModelError(
                f"{other.file} and {origin.file} both have the class {local_name(subject)}, "
                f"with the IRI <{subject}>.",
                hint="Keep one of the two exports, or rename one of the classes.",
                code="bad-ontouml",
            )
