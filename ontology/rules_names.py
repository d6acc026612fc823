"""Rules on terms that do not exist or are not loaded, and on short names that clash."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from .catalog import Catalog
from .graph import EXPORT_GUFO, Graph
from .names import local_name, suggestion
from .ordering import parents_first
from .resolving import built_in_graph
from .rules import Problems, Rule, listed
from .vocabulary import GUFO, OWL, PIN, RDF, RDFS, Namespace, is_built_in

_OF_DOCUMENTS = (OWL.imports, OWL.versionIRI, OWL.priorVersion, RDFS.isDefinedBy, RDFS.seeAlso)
_CONTAINER_MEMBER = re.compile(r"_\d+")
_ONTOUML = ("https://w3id.org/ontouml#", "https://purl.org/ontouml-models/vocabulary/")


def _mentions(model: Graph, *starts: str) -> Iterator[tuple[str, str]]:
    """Each subject with a term of its triples that starts in one of these ways."""
    for subject, predicate, value in model:
        if predicate.startswith(starts):
            yield subject, predicate
        iri = value if isinstance(value, str) else value.datatype
        if iri.startswith(starts) and predicate not in _OF_DOCUMENTS:
            yield subject, iri


def unknown_terms(
    model: Graph,
    prefix: str,
    namespace: Namespace,
    known: Collection[str],
    homes: Mapping[str, str] = {},
) -> Problems:
    """Uses of names that a vocabulary lacks, and of its namespace with https or without its #.

    `homes` gives the right prefix for the names of other vocabularies.
    """
    stem = namespace.base.removesuffix("#")
    stems = stem, stem.replace("http:", "https:")

    @cache
    def hint(name: str) -> str:
        if name in homes:
            return f" Did you mean {homes[name]}:{name}?"
        return suggestion(name, known) or " Remove it, or use a term of your own."

    for subject, term in _mentions(model, *stems):
        name = term.removeprefix(stems[0]).removeprefix(stems[1]).lstrip("#/")
        if term not in namespace:
            if name in known:
                problem = f"{term} does not exist."
                yield subject, f"{problem} The {prefix}: namespace is <{namespace.base}>."
        elif name and name not in known and not _CONTAINER_MEMBER.fullmatch(name):
            yield subject, f"{prefix}:{name} does not exist, so it has no effect.{hint(name)}"


def _built_in_names(namespace: Namespace) -> set[str]:
    return {local_name(subject) for subject, _, _ in built_in_graph() if subject in namespace}


def _unknown_gufo_term(_: Catalog, model: Graph) -> Problems:
    return unknown_terms(model, "gufo", GUFO, _built_in_names(GUFO))


def _unknown_pin_term(_: Catalog, model: Graph) -> Problems:
    return unknown_terms(model, "pin", PIN, _built_in_names(PIN))


def _document(iri: str) -> str:
    """An ontology's IRI without the parts that people spell as they please."""
    return iri.split("://")[-1].partition("#")[0].rstrip("/")


def _unloaded_import(_: Catalog, model: Graph) -> Problems:
    ontologies = model.subjects(RDF.type, OWL.Ontology)
    versions = [iri for ontology in ontologies for iri in model.iris(ontology, OWL.versionIRI)]
    loaded = set(map(_document, [GUFO.base, PIN.base, *ontologies, *versions]))
    for subject in model.subjects(OWL.imports):
        for iri in model.iris(subject, OWL.imports):
            if _document(iri) not in loaded:
                yield (
                    subject,
                    f"The import <{iri}> is not loaded, and nothing is ever fetched. "
                    "Save it beside the other ontology files if the model needs it.",
                )


def _not_gufo(catalog: Catalog, model: Graph) -> Problems:
    typed = (s for s, iri in model.pairs(RDF.type) if str(iri).startswith(_ONTOUML))
    if described := min(typed, key=model.position_of, default=None):
        yield described, f"This is in the OntoUML vocabulary, which is not gUFO. {EXPORT_GUFO}"
    elif not catalog.domain_concepts:
        first = min((subject for subject, _, _ in model), key=model.position_of, default="model")
        yield first, f"No file declares a class. Write one, like :Person a gufo:Kind. {EXPORT_GUFO}"


def _unloaded_parent(catalog: Catalog, _: Graph) -> Problems:
    for concept in catalog.domain_concepts:
        for parent in concept.parents:
            if parent not in catalog.concepts and not is_built_in(parent):
                yield (
                    concept.iri,
                    f"{concept.name} has the parent <{parent}>, which no file declares. "
                    "Mend the name, or load the file that defines it.",
                )


def _shared_object_type(catalog: Catalog, _: Graph) -> Problems:
    for object_type, spaces in catalog.object_types.items():
        owners = sorted({space.owner for space in spaces})
        for owner in owners if len(owners) > 1 else ():
            other = next(iri for iri in owners if iri != owner)
            yield (
                owner,
                f'{local_name(owner)} shares the object type "{object_type}" with <{other}>, so '
                "neither can be pinned by id. Give one of them another with pin:objectType.",
            )


def _ambiguous_identity(catalog: Catalog, _: Graph) -> Problems:
    for concept in catalog.domain_concepts:
        if len(spaces := catalog.taxonomy.id_spaces(concept.iri)) > 1:
            yield (
                concept.iri,
                f"{concept.name} could take its ids from {listed((s.owner for s in spaces), 'or')}"
                ", so it cannot be pinned by id. Give it a pin:objectType of its own.",
            )


def _shared_property_name(catalog: Catalog, _: Graph) -> Problems:
    """Each clash once, at the highest class that has it."""
    reported: set[tuple[str, ...]] = set()
    for concept in parents_first(catalog):
        layout = catalog.layout(concept.iri)
        by_name: defaultdict[str, list[str]] = defaultdict(list)
        for field in (*layout.fields.values(), *layout.roles.values()):
            if field.name == field.property.iri and not is_built_in(field.name):
                by_name[field.property.name].append(field.name)
        for name, iris in by_name.items():
            if (clash := tuple(sorted(iris))) not in reported:
                reported.add(clash)
                yield (
                    concept.iri,
                    f'{concept.name} has {len(clash)} properties named "{name}", which records '
                    f"must give by IRI: <{'>, <'.join(clash[:5])}>. Rename one with pin:name.",
                )


NAME_RULES = (
    Rule("not-gufo", "error", _not_gufo),
    Rule("unknown-gufo-term", "error", _unknown_gufo_term),
    Rule("unknown-pin-term", "error", _unknown_pin_term),
    Rule("unloaded-import", "warning", _unloaded_import),
    Rule("unloaded-parent", "warning", _unloaded_parent),
    Rule("shared-object-type", "warning", _shared_object_type),
    Rule("ambiguous-identity", "warning", _ambiguous_identity),
    Rule("shared-property-name", "warning", _shared_property_name),
)
