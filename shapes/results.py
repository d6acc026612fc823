"""pySHACL's results as violations, worded as the compiled ones are."""

# pySHACL and the inside of rdflib are only partly typed.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from typing import Any

import rdflib

from ..ontology.catalog import Catalog
from ..ontology.constraints import DelegatedShape, Severity
from ..ontology.graph import Graph
from ..ontology.layout import Layout
from ..ontology.names import local_name, snake_case
from ..ontology.terms import Node, Term, is_blank
from ..ontology.vocabulary import RDF, SH
from .compiled import Violation, count_complaint, with_message
from .splitting import severity_of
from .view import from_rdflib, to_rdflib
from .wording import Wording, shown_term

_PLACEHOLDER = "Parameterised SHACL Query generated"
"""How pySHACL's own message starts, for a component of the modeler's that has none."""


def shape_name(shape: DelegatedShape) -> str:
    if not is_blank(shape.name):
        return local_name(shape.name)
    return f"the shape of {local_name(shape.classes[0])}" if shape.classes else "a shape"


class Results:
    """`shapes` and `running` are the same shapes: as the Catalog has them, and as pySHACL does."""

    def __init__(self, catalog: Catalog, shapes: Graph, running: Any) -> None:
        self._catalog = catalog
        self._shapes = shapes
        self._running = running

    def violation(
        self, shape: DelegatedShape, result: Any, view: rdflib.Graph, iri: str, node: Node
    ) -> Violation:
        """`iri` and `node` are the element that was being checked."""
        _, report, triples = result
        said = Graph()
        for subject, predicate, value in triples:
            # A term from the data or the shapes comes paired with its graph.
            term = value[1] if type(value) is tuple else value
            said.add(str(from_rdflib(subject)), str(predicate), from_rdflib(term))
        found = _Result(said, str(from_rdflib(report)))
        if found.focus == iri:
            types = node.types
        else:
            classes = view.objects(to_rdflib(found.focus), to_rdflib(RDF.type))
            types = tuple(sorted(map(str, classes)))
        layout = self._catalog.layout(*types)
        owner = layout.name if types else shown_term(found.focus)
        message = self._sentence(found, shape, layout, owner, view)
        path = None if found.path is None or is_blank(found.path) else found.path
        is_count = found.component in ("MinCount", "MaxCount")
        excess = abs(self._count(found, view) - self._bound(found)) if is_count else 0
        return Violation(
            found.severity, found.component, path, message, found.focus, found.source, excess
        )

    def _sentence(
        self,
        result: "_Result",
        shape: DelegatedShape,
        layout: Layout,
        owner: str,
        view: rdflib.Graph,
    ) -> str:
        def name_of(iri: str) -> str:
            return layout.name_of(iri) if iri in layout.by_iri else snake_case(local_name(iri))

        wording = Wording(self._shapes, name_of)
        name = result.path and wording.path(result.path)
        subject = f'{owner} "{name}"' if name else owner
        if result.component == "Closed":
            problem = f'{owner} is closed, and has no "{name}". Remove it.'
        elif result.component in ("MinCount", "MaxCount"):
            problem = self._miscount(result, owner, str(name), view)
        elif not (requirement := wording.requirement(result.source, result.parameter)):
            # A query, or a component of the modeler's own: only its message can say more.
            if result.message and not result.message.startswith(_PLACEHOLDER):
                return f"{subject} breaks {shape_name(shape)}: {result.message}"
            culprit = f", with {shown_term(result.value)}" if name and result.value else ""
            return f"{subject} breaks {shape_name(shape)}{culprit}."
        elif name and result.value is not None:
            problem = f"{subject}: {shown_term(result.value)} must {requirement}."
        else:
            problem = f"{subject}{':' if name else ''} must {requirement}."
        if self._shapes.iris(result.source, SH.node) and (details := result.details()):
            # The name of a shape does not say what it asks for.
            reason = self._sentence(details[0], shape, self._catalog.layout(), "The value", view)
            problem = f"{problem} {reason}"
        return with_message(problem, self._shapes.text(result.source, SH.message))

    def _miscount(self, result: "_Result", owner: str, name: str, view: rdflib.Graph) -> str:
        count, bound = self._count(result, view), self._bound(result)
        least, most = (bound, None) if result.component == "MinCount" else (0, bound)
        return count_complaint(owner, name, count, least, most) or ""

    def _count(self, result: "_Result", view: rdflib.Graph) -> int:
        focus = to_rdflib(result.focus)
        source = self._running.lookup_shape_from_node(to_rdflib(result.source))
        return len(source.value_nodes(view, [focus])[focus])

    def _bound(self, result: "_Result") -> int:
        return int(self._shapes.text(result.source, result.parameter) or 0)


class _Result:
    """One sh:ValidationResult."""

    def __init__(self, said: Graph, node: str) -> None:
        def one(predicate: str) -> Term | None:
            return min(said.about(node).get(predicate, ()), key=repr, default=None)

        self._said = said
        self._node = node
        (self.focus,) = said.about(node)[SH.focusNode]
        self.value = one(SH.value)
        self.path = next(iter(said.nodes(node, SH.resultPath)), None)
        self.source = str(one(SH.sourceShape))
        self.severity: Severity = severity_of(str(one(SH.resultSeverity)))
        self.message = " ".join((said.text(node, SH.resultMessage) or "").split())
        component = str(one(SH.sourceConstraintComponent))
        self.component = local_name(component).removesuffix("ConstraintComponent")
        is_core = component in SH
        self.parameter = SH[self.component[0].lower() + self.component[1:]] if is_core else ""

    def details(self) -> "list[_Result]":
        """Why a value does not conform to the shape of an sh:node."""
        found = [_Result(self._said, node) for node in self._said.nodes(self._node, SH.detail)]
        return sorted(
            found, key=lambda detail: (detail.source, detail.component, repr(detail.value))
        )
