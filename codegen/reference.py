"""reference.md: a section for each class, with small diagrams of its own neighbourhood."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeVar

from ..ontology.catalog import Catalog
from ..ontology.concepts import Concept, Lifecycle, Restriction
from ..ontology.fields import Field
from ..ontology.layout import Layout
from ..ontology.names import local_name
from ..ontology.terms import Literal, Term
from ..ontology.vocabulary import GUFO, PIN
from .record_rules import id_rule, limits_of
from .rendering import markdown, markdown_code, mermaid, render

MOST_EDGES = 8
"""The most edges in one diagram. A class with more edges gets several diagrams."""
MOST_DISJOINT = 20
"""The most classes that a section names as disjoint, since all Kinds often are."""

_Item = TypeVar("_Item")
_SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
_OWN_HEADINGS = ("reference", "classes", "properties-of-every-class")


class _TableRow(NamedTuple):
    """A row of a table of roles or fields. Each cell is Markdown."""

    name: str
    values: str
    cardinality: str
    notes: str


class _Edge(NamedTuple):
    source: str
    arrow: str
    target: str
    label: str = ""


class _Diagram(NamedTuple):
    nodes: list[tuple[str, str | None]]
    """Each node's label and stereotype. An edge's ends are indexes into this list."""
    edges: list[tuple[int, str, int, str]]


class _Section(NamedTuple):
    concept: Concept
    heading: str
    link: str
    facts: list[tuple[str, str]]
    roles: list[_TableRow]
    fields: list[_TableRow]
    opposite_ends: list[_TableRow]
    diagrams: list[_Diagram]
    lifecycles: list[_Diagram]


def reference_page(catalog: Catalog, names: Mapping[str, str]) -> str:
    page = _Page(catalog, names)
    shared = [page.row(field) for field in catalog.layout().fields.values()]
    return render("reference.md.j2", shared=shared, sections=list(map(page.section, page.order)))


class _Page:
    def __init__(self, catalog: Catalog, names: Mapping[str, str]) -> None:
        self._catalog = catalog
        self._names = names
        self.order = sorted(catalog.domain_concepts, key=lambda c: (names[c.iri].lower(), c.iri))
        self.row = cache(self._row)
        self._derived: defaultdict[str, list[str]] = defaultdict(list)
        for prop in catalog.properties.values():
            for iri in prop.derived_from:
                self._derived[iri].append(markdown_code(prop.name))
        self._links: dict[str, str] = {}
        # Anchors as GitHub makes them from headings.
        seen = Counter[str](_OWN_HEADINGS)
        for concept in self.order:
            slug = names[concept.iri].lower()
            anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
            self._links[concept.iri] = f"[{markdown(names[concept.iri])}](#{anchor})"
            seen[slug] += 1

    def section(self, concept: Concept) -> _Section:
        catalog = self._catalog
        layout = catalog.layout(concept.iri)
        children = catalog.taxonomy.children(concept.iri)
        roles, fields = self._own_members(concept, layout)
        edges = [_Edge(concept.iri, "<|--", child) for child in children]
        edges += [
            _Edge(
                concept.iri,
                f'--> "{_count(field.min_count, field.max_count)}"',
                target,
                field.property.name,
            )
            for field in (*roles, *fields)
            for target in field.ranges
        ]
        facts = {
            "IRI": markdown_code(concept.iri),
            "Label": markdown(concept.label or "") if concept.label != concept.name else "",
            "Stereotype": concept.stereotype or "",
            "Nature": concept.nature or "",
            "Parents": self._listed(concept.parents),
            "Subclasses": self._listed(children),
            "Disjoint with": self._disjoint(concept),
            "Values": _values(concept.one_of or ()),
            "Identity": self._identity(layout),
            "Derived from it": ", ".join(self._derived[concept.iri]),
        }
        return _Section(
            concept,
            self._names[concept.iri],
            self._links[concept.iri],
            [(name, text) for name, text in facts.items() if text],
            list(map(self.row, roles)),
            list(map(self.row, fields)),
            list(self._opposite_ends(concept)),
            [self._class_diagram(some) for some in _in_parts(edges, MOST_EDGES)],
            list(_state_diagrams(concept.lifecycle)) if concept.lifecycle else [],
        )

    def _own_members(self, concept: Concept, layout: Layout) -> tuple[list[Field], list[Field]]:
        """The roles and fields that no parent's section describes in the same words."""
        catalog = self._catalog
        above = [
            catalog.layout(parent)
            for parent in concept.parents
            if parent in self._links and concept.iri not in catalog.taxonomy.ancestry(parent)
        ]
        above.append(catalog.layout())

        inherited = {
            self.row(field)
            for parent in above
            for field in (*parent.roles.values(), *self._fields(parent))
        }
        return (
            [role for role in layout.roles.values() if self.row(role) not in inherited],
            [field for field in self._fields(layout) if self.row(field) not in inherited],
        )

    def _fields(self, layout: Layout) -> Iterator[Field]:
        """The layout's fields, with the minimums that `pin:closed` makes a store enforce."""
        concepts = self._catalog.concepts
        for field in layout.fields.values():
            minimums = [
                bound.min_count
                for iri in (concepts.keys() & layout.ancestry if field.property.closed else ())
                for bound in concepts[iri].restrictions
                if bound.property == field.property.iri and not bound.inverse
            ]
            yield replace(field, min_count=max(field.min_count, *minimums)) if minimums else field

    def _disjoint(self, concept: Concept) -> str:
        others = sorted(self._catalog.taxonomy.disjoint_with(concept.iri))
        unlisted = len(others) - MOST_DISJOINT
        rest = f", and {unlisted:,} more" if unlisted > 0 else ""
        return self._listed(others[:MOST_DISJOINT]) + rest

    def _opposite_ends(self, concept: Concept) -> Iterator[_TableRow]:
        """One row for each property and class, though OWL states the two bounds apart."""
        groups: defaultdict[tuple[str, tuple[str, ...]], list[Restriction]] = defaultdict(list)
        for bound in concept.restrictions:
            if bound.inverse and (bound.min_count or bound.max_count is not None):
                groups[bound.property, bound.classes].append(bound)
        for (iri, classes), bounds in sorted(groups.items()):
            prop = self._catalog.properties.get(iri)
            least = max(bound.min_count for bound in bounds)
            most = min((b.max_count for b in bounds if b.max_count is not None), default=None)
            yield _TableRow(
                markdown_code(prop.name if prop else local_name(iri)),
                self._listed(classes or (prop.domains if prop else ()), " or ") or "any element",
                markdown(_count(least, most)),
                "",
            )

    def _choices(self, field: Field) -> Iterable[Term]:
        """The only values that a field may have, by `sh:in` or by `owl:oneOf` in its range."""
        prop, concepts = field.property, self._catalog.concepts
        lists = [each.one_of for each in prop.value_sets] or [
            concepts[iri].one_of if iri in concepts else None for iri in field.ranges
        ]
        listed = [term for terms in lists for term in terms or ()] if all(lists) else ()
        return field.choices() or listed

    def _identity(self, layout: Layout) -> str:
        if PIN.Transition in layout.ancestry:
            return "by its subject and trigger, and `id` if one is given"
        rule = id_rule(self._catalog, layout)
        if rule == "iri":
            return "only by `@id`"
        key = ", ".join(markdown(local_name(iri)) for iri in layout.key)
        means = {
            "required": "`id`",
            "optional": "its participants, and `id` if one is given",
            "derived": f"its key ({key})",
        }
        return f"{markdown_code(layout.home.object_type)}, by {means[rule]}"

    def _row(self, field: Field) -> _TableRow:
        limits = limits_of(field)
        choices, grounds = _values(self._choices(field)), field.property.derived_from
        values = [
            self._listed(field.ranges, " or ")
            or ("any element" if field.is_link else markdown(local_name(field.datatype or "any"))),
            "in order" if field.property.ordered else None,
            f"one of {choices}" if choices else None,
            f"derived from {self._listed(grounds, ' or ')}" if grounds else None,
            "no two elements share one" if field.property.inverse_functional else None,
            *(markdown(f"{_SIGNS[c]} {bound:f}") for c, bound in limits.bounds.items()),
            f"length ≥ {limits.min_length}" if limits.min_length else None,
            None if limits.max_length is None else f"length ≤ {limits.max_length}",
            *(f"matching {markdown_code(pattern)}" for pattern, _ in limits.patterns),
        ]
        return _TableRow(
            markdown_code(field.name),
            "; ".join(filter(None, values)),
            markdown(_count(field.min_count, field.max_count)),
            markdown(field.property.comment or field.property.label or ""),
        )

    def _listed(self, iris: Iterable[str], separator: str = ", ") -> str:
        return separator.join(self._links.get(iri) or markdown_code(_short(iri)) for iri in iris)

    def _class_diagram(self, edges: list[_Edge]) -> _Diagram:
        iris = list(dict.fromkeys(iri for edge in edges for iri in (edge.source, edge.target)))
        stereotype = self._catalog.taxonomy.stereotype
        return _Diagram(
            [(mermaid(self._names.get(iri) or local_name(iri)), stereotype(iri)) for iri in iris],
            [(iris.index(e.source), e.arrow, iris.index(e.target), e.label) for e in edges],
        )


def _state_diagrams(lifecycle: Lifecycle) -> Iterator[_Diagram]:
    """The lifecycle as one or more diagrams. Node 0 is the start marker."""
    steps = sorted(lifecycle.transitions, key=lambda step: step.source)
    for number, some in enumerate(_in_parts(steps, 2 * MOST_EDGES) if steps else [steps]):
        ends = (state for step in some for state in (step.source, step.target))
        is_first = number == 0
        states = list(dict.fromkeys([lifecycle.initial, *ends] if is_first else ends))
        edges = [
            (states.index(step.source) + 1, "-->", states.index(step.target) + 1, step.trigger)
            for step in some
        ]
        if is_first:
            edges.insert(0, (0, "-->", 1, ""))
        yield _Diagram([(mermaid(state), None) for state in states], edges)


def _in_parts(items: list[_Item], size: int) -> list[list[_Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _count(least: int, most: int | None) -> str:
    return str(least) if least == most else f"{least}..{'*' if most is None else most}"


def _values(terms: Iterable[Term]) -> str:
    """Each as a record may write it."""
    texts = (term.lexical if isinstance(term, Literal) else local_name(term) for term in terms)
    return ", ".join(map(markdown_code, texts))


def _short(iri: str) -> str:
    return iri.replace(GUFO.base, "gufo:").replace(PIN.base, "pin:")
