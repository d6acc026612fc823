"""From the triples of an ontology to its concepts, properties and individuals."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .catalog import Catalog
from .concepts import Concept, Lifecycle, Property, Transition
from .editions import edition_needed
from .expressions import alternatives, coverings, enumeration, restriction, value_sets
from .former_names import former_iris
from .graph import Graph, packed
from .literals import DATATYPES
from .names import local_name, quoted, snake_case
from .taxonomy import reachable
from .terms import is_blank
from .vocabulary import (
    GUFO,
    NON_SORTALS,
    OWL,
    PIN,
    PREFIXES,
    RDF,
    RDFS,
    SH,
    SKOS,
    SORTALS,
    is_built_in,
    is_language_term,
)

_STEREOTYPES = sorted(
    {*SORTALS, *NON_SORTALS, "EventType", "SituationType", "AbstractIndividualType"}
)
_PROPERTY_TYPES = {
    RDF.Property,
    OWL.ObjectProperty,
    OWL.DatatypeProperty,
    OWL.FunctionalProperty,
    OWL.InverseFunctionalProperty,
    OWL.SymmetricProperty,
    OWL.TransitiveProperty,
    GUFO.MaterialRelationshipType,
    GUFO.ComparativeRelationshipType,
}
_OBJECT_TYPE = re.compile(r"[^\W_]+([-_.][^\W_]+)*")
_PROPERTY_NAME = re.compile(r"\w+")


@cache
def built_in_graph() -> Graph:
    """gUFO's taxonomy and ontopin's own terms."""
    graph = Graph()
    for name in ("ufo-lite.ttl", "pin.ttl"):
        graph.read(Path(__file__).with_name(name), name)
    return graph


def resolve(graph: Graph, namespace: str) -> Catalog:
    """The Catalog of an ontology, so far without shapes."""
    resolver = _Resolver(graph)
    concepts = {iri: resolver.concept(iri) for iri in sorted(resolver.classes)}
    return Catalog(
        edition=edition_needed(concepts.values()),
        namespace=namespace,
        concepts=concepts,
        properties={iri: resolver.property(iri) for iri in sorted(resolver.properties)},
        individuals=dict(resolver.individuals()),
        formerly=resolver.formerly,
        prefixes=graph.prefixes | PREFIXES,
        source=packed(built_in_graph(), graph),
    )


class _Resolver:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._expressions = cache(self._stated_expressions)
        self._parents = cache(self._stated_parents)
        self._ancestry = cache(self._all_parents)
        # Most classes share their few gUFO ancestors and their metatypes with many others.
        self._nature = cache(self._nature_under)
        self._stereotype = cache(self._stereotype_given)
        self.properties: set[str] = set()
        self.classes: set[str] = set()
        for source in built_in_graph(), graph:
            self._find_terms(source)
        self.formerly = former_iris(graph, self.classes | self.properties)
        self._equivalent_classes = self._pairs(OWL.equivalentClass)
        self._equivalent_properties = self._pairs(OWL.equivalentProperty)
        self._inverses = self._pairs(OWL.inverseOf)
        self._gufo_classes = {iri for iri in self.classes if iri in GUFO}
        self._disjoint_sets: defaultdict[str, list[int]] = defaultdict(list)
        for number, members in enumerate(sorted(set(self._disjoint_groups()))):
            for member in members:
                self._disjoint_sets[member].append(number)

    def _source(self, iri: str) -> Graph:
        """The graph that defines a term. A model cannot change gUFO's terms by redeclaring them."""
        return built_in_graph() if is_built_in(iri) else self._graph

    def _find_terms(self, graph: Graph) -> None:
        def own(iri: str) -> bool:
            return not is_blank(iri) and not is_language_term(iri) and self._source(iri) is graph

        self.properties.update(filter(own, graph.subjects(RDFS.subPropertyOf)))
        self.properties.update(
            filter(own, graph.subjects(RDFS.domain) + graph.subjects(RDFS.range))
        )
        self.classes.update(filter(own, graph.subjects(RDFS.subClassOf)))
        for subject in filter(own, graph.subjects(RDF.type)):
            types = set(graph.iris(subject, RDF.type))
            if types & _PROPERTY_TYPES:
                self.properties.add(subject)
            elif OWL.AnnotationProperty in types and not graph.iris(subject, RDFS.domain):
                self.properties.discard(subject)
            if types & {OWL.Class, RDFS.Class} or (
                subject not in self.properties
                and any(GUFO.Type in self._ancestry(t) for t in types)
            ):
                self.classes.add(subject)

    def _pairs(self, predicate: str) -> defaultdict[str, set[str]]:
        """For each named term, the named terms that this symmetric axiom pairs it with."""
        paired: defaultdict[str, set[str]] = defaultdict(set)
        for subject in self._graph.subjects(predicate):
            for other in self._graph.iris(subject, predicate):
                pair = subject, other
                is_named = not any(is_blank(term) or is_language_term(term) for term in pair)
                if is_named and not all(map(is_built_in, pair)):
                    paired[subject].add(other)
                    paired[other].add(subject)
        return paired

    def _stated_expressions(self, iri: str) -> list[str]:
        """The class expressions that every instance satisfies, with intersections flattened."""
        graph = self._source(iri)

        def conjuncts(node: str) -> Iterator[str]:
            if node == iri:
                yield from graph.nodes(iri, RDFS.subClassOf)
                yield from filter(is_blank, graph.nodes(iri, OWL.equivalentClass))
            if node == iri or is_blank(node):
                for members in graph.lists(node, OWL.intersectionOf):
                    yield from members

        return list(reachable(iri, conjuncts) - {iri})

    def _stated_parents(self, iri: str) -> tuple[str, ...]:
        named = (node for node in self._expressions(iri) if not is_blank(node))
        return tuple(sorted(node for node in named if not is_language_term(node)))

    def _all_parents(self, iri: str) -> frozenset[str]:
        return reachable(iri, self._parents)

    def concept(self, iri: str) -> Concept:
        graph = self._source(iri)
        metatypes = tuple(m for m in graph.iris(iri, RDF.type) if not is_language_term(m))
        restrictions = {r for n in self._expressions(iri) if (r := restriction(graph, n))}
        keys = sorted({tuple(sorted(key)) for key in graph.lists(iri, OWL.hasKey) if key})
        definitions = [iri, *filter(is_blank, self._expressions(iri))]
        listings = (enumeration(graph, node) for node in definitions)
        return Concept(
            iri=iri,
            label=graph.text(iri, RDFS.label) or graph.text(iri, SKOS.prefLabel),
            comment=graph.text(iri, RDFS.comment) or graph.text(iri, SKOS.definition),
            stereotype=self._stereotype(metatypes),
            nature=self._nature(self._ancestry(iri) & self._gufo_classes),
            parents=self._parents(iri),
            equivalents=tuple(sorted(self._equivalent_classes[iri] - {iri})),
            one_of=min(filter(None, listings), key=repr, default=None),
            metatypes=metatypes,
            disjoint_sets=tuple(self._disjoint_sets.get(iri, ())),
            restrictions=tuple(sorted(restrictions, key=repr)),
            object_type=self._annotated_name(iri, PIN.objectType, _OBJECT_TYPE, "work-packet"),
            key=min(keys, default=()),
            keys=tuple(key for key in keys if not any(map(is_blank, key))),
            lifecycle=self._lifecycle(iri),
            coverings=() if is_built_in(iri) else coverings(graph, definitions),
        )

    def _stereotype_given(self, metatypes: tuple[str, ...]) -> str | None:
        implied = {above for metatype in metatypes for above in self._ancestry(metatype)}
        for candidates in metatypes, implied:
            for name in _STEREOTYPES:
                if GUFO[name] in candidates:
                    return name
        vague = [m for m in metatypes if m in GUFO and GUFO.Type in self._ancestry(m)]
        return local_name(max(vague, key=lambda m: len(self._ancestry(m)))) if vague else None

    def _nature_under(self, ancestry: frozenset[str]) -> str | None:
        natures = sorted(a for a in ancestry if GUFO.Individual in self._ancestry(a))
        if not natures:
            return "Type" if GUFO.Type in ancestry else None

        # Where natures clash, the one that decides how an element is stored wins.
        def rank(nature: str) -> tuple[bool, bool, int]:
            above = self._ancestry(nature)
            return GUFO.Relator in above, GUFO.Event in above, len(above)

        return local_name(max(natures, key=rank))

    def _disjoint_groups(self) -> Iterator[tuple[str, ...]]:
        for graph in built_in_graph(), self._graph:
            groups = [
                [subject, other]
                for subject in graph.subjects(OWL.disjointWith)
                for other in graph.iris(subject, OWL.disjointWith)
            ]
            for subject in graph.subjects(OWL.disjointUnionOf):
                groups += graph.lists(subject, OWL.disjointUnionOf)
            for subject in graph.subjects(RDF.type, OWL.AllDisjointClasses):
                groups += graph.lists(subject, OWL.members)
            yield from (tuple(sorted(self.classes.intersection(group))) for group in groups)

    def _annotated_name(
        self, iri: str, annotation: str, form: re.Pattern[str], example: str
    ) -> str | None:
        graph = self._source(iri)
        if annotation not in graph.about(iri):
            return None
        name = graph.text(iri, annotation) or ""
        if len(graph.about(iri)[annotation]) > 1 or len(name) > 100 or not form.fullmatch(name):
            raise graph.error(
                iri,
                f"{local_name(iri)} has the pin:{local_name(annotation)} {quoted(name)}.",
                hint=f'Give it one short name, such as "{example}".',
                code="bad-annotation",
            )
        return name

    def _lifecycle(self, iri: str) -> Lifecycle | None:
        graph = self._source(iri)
        initial = graph.literals(iri, PIN.initialState)
        steps = graph.nodes(iri, PIN.transition)
        if not initial and not steps:
            return None
        if len(initial) != 1:
            raise graph.error(
                iri, f"{local_name(iri)} needs exactly one pin:initialState.", code="bad-lifecycle"
            )
        transitions: set[Transition] = set()
        for step in steps:
            triggers, sources, targets = (
                [value.lexical for value in graph.literals(step, PIN[name])]
                for name in ("trigger", "fromState", "toState")
            )
            if len(triggers) != 1 or len(targets) != 1 or not sources:
                raise graph.error(
                    step,
                    f"a pin:transition of {local_name(iri)} needs one pin:trigger, "
                    "one pin:toState and at least one pin:fromState, all as text.",
                    code="bad-lifecycle",
                )
            transitions.update(Transition(triggers[0], source, targets[0]) for source in sources)
        return Lifecycle(initial=initial[0].lexical, transitions=tuple(sorted(transitions)))

    def property(self, iri: str) -> Property:
        graph = self._source(iri)
        lineage = reachable(iri, lambda p: self._source(p).iris(p, RDFS.subPropertyOf))
        ancestors = sorted(p for p in lineage - {iri} if not is_language_term(p))
        types = {t for p in lineage for t in self._source(p).iris(p, RDF.type)}
        own_types = graph.iris(iri, RDF.type)

        def inherited(predicate: str) -> list[str]:
            # gUFO's domains are not inherited: many real classes state no nature to match them.
            for sources in [iri], [p for p in ancestors if not is_built_in(p)]:
                if nodes := [node for p in sources for node in graph.nodes(p, predicate)]:
                    return nodes
            return []

        ranges = alternatives(graph, inherited(RDFS.range))
        if OWL.DatatypeProperty in own_types or DATATYPES.intersection(ranges):
            takes = "data"
        elif OWL.ObjectProperty in types or self.classes.intersection(ranges):
            takes = "links"
        else:
            takes = "data" if OWL.DatatypeProperty in types else "either"
        given_name = self._annotated_name(iri, PIN.name, _PROPERTY_NAME, "full_name")
        former = () if given_name else self.formerly.get(iri, ())
        return Property(
            iri=iri,
            name=given_name or snake_case(local_name(iri)),
            former_names=tuple(dict.fromkeys(snake_case(local_name(old)) for old in former)),
            label=graph.text(iri, RDFS.label),
            comment=graph.text(iri, RDFS.comment) or graph.text(iri, SKOS.definition),
            takes=takes,
            ancestors=tuple(ancestors),
            equivalents=tuple(sorted(self._equivalent_properties[iri] - {iri})),
            inverses=tuple(sorted(self._inverses[iri])),
            domains=alternatives(graph, inherited(RDFS.domain)),
            ranges=ranges,
            value_sets=value_sets(graph, inherited(RDFS.range)),
            functional=OWL.FunctionalProperty in types,
            inverse_functional=OWL.InverseFunctionalProperty in types,
            irreflexive=not types.isdisjoint({OWL.IrreflexiveProperty, OWL.AsymmetricProperty}),
            asymmetric=OWL.AsymmetricProperty in types,
            symmetric=OWL.SymmetricProperty in own_types,
            transitive=OWL.TransitiveProperty in own_types,
            ordered=graph.flag(iri, PIN.ordered),
            closed=graph.flag(iri, PIN.closed),
            derived_from=tuple(graph.iris(iri, GUFO.isDerivedFrom)),
            from_roles=tuple(graph.iris(iri, PIN.fromRole)),
            to_roles=tuple(graph.iris(iri, PIN.toRole)),
        )

    def individuals(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        for subject in self._graph.subjects(RDF.type):
            types = self._graph.iris(subject, RDF.type)
            is_term = subject in self.classes or subject in self.properties or is_built_in(subject)
            if not (is_term or is_blank(subject) or any(iri in SH for iri in types)):
                classes = tuple(iri for iri in types if not is_language_term(iri))
                if classes:
                    yield subject, classes
