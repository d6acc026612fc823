"""reference.md: a section for each class, with small diagrams of its own neighbourhood."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple, TypeVar

from ..ontology.catalog import Catalog
from ..ontology.concepts import Concept, Lifecycle
from ..ontology.fields import Field
from ..ontology.layout import Layout
from ..ontology.names import local_name
from ..ontology.terms import Literal
from ..ontology.vocabulary import GUFO, PIN
from .record_rules import id_rule, limits_of
from .rendering import markdown, markdown_code, mermaid, render

MOST_EDGES = 8
"""The most edges in one diagram. A class with more edges gets several diagrams."""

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
            _Edge(concept.iri, f'--> "{_count(field)}"', target, field.property.name)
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
            "Identity": self._identity(layout),
        }
        return _Section(
            concept,
            self._names[concept.iri],
            self._links[concept.iri],
            [(name, text) for name, text in facts.items() if text],
            list(map(self.row, roles)),
            list(map(self.row, fields)),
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

        def is_own(name: str, field: Field) -> bool:
            theirs = (parent.roles.get(name) or parent.fields.get(name) for parent in above)
            return not any(other and self.row(other) == self.row(field) for other in theirs)

        return (
            [role for name, role in layout.roles.items() if is_own(name, role)],
            [field for name, field in layout.fields.items() if is_own(name, field)],
        )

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
        choices = [t.lexical if isinstance(t, Literal) else t for t in field.choices() or ()]
        values = [
            self._listed(field.ranges, " or ")
            or ("any element" if field.is_link else markdown(local_name(field.datatype or "any"))),
            "in order" if field.property.ordered else None,
            f"one of {', '.join(map(markdown_code, choices))}" if choices else None,
            *(markdown(f"{_SIGNS[c]} {bound:f}") for c, bound in limits.bounds.items()),
            f"length ≥ {limits.min_length}" if limits.min_length else None,
            None if limits.max_length is None else f"length ≤ {limits.max_length}",
            *(f"matching {markdown_code(pattern)}" for pattern, _ in limits.patterns),
        ]
        return _TableRow(
            markdown_code(field.name),
            "; ".join(filter(None, values)),
            markdown(_count(field)),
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


def _count(field: Field) -> str:
    if field.min_count == field.max_count:
        return str(field.min_count)
    return f"{field.min_count}..{'*' if field.max_count is None else field.max_count}"


def _short(iri: str) -> str:
    return iri.replace(GUFO.base, "gufo:").replace(PIN.base, "pin:")
