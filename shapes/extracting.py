"""Extracts a model's shapes, in a form that does not depend on how the files were laid out."""

import re
from contextlib import suppress
from typing import NamedTuple

from ..ontology.graph import Graph
from ..ontology.literals import canonical
from ..ontology.taxonomy import reachable
from ..ontology.terms import Literal, Term, is_blank
from ..ontology.vocabulary import OWL, RDF, RDFS, SH

TARGETS = (SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf, SH.target)
QUERIES = (SH.select, SH.ask)

_MAX_DEPTH = 100
_PREFIXED_NAME = re.compile(r"(?<![\w<#/?$:.-])([A-Za-z][\w.-]*|):(?=\w)")


class _Blank(NamedTuple):
    """A blank node with everything nested in it. `signature` orders it among its siblings."""

    signature: str
    origin: str
    edges: "list[tuple[str, Term | _Blank]]"
    items: "list[Term | _Blank] | None"


class ShapeGraph(Graph):
    """Blank nodes are numbered in the order of their content, and literals are canonical."""

    def __init__(self, model: Graph) -> None:
        super().__init__()
        self._model = model
        self._origins: dict[str, str] = {}
        self._nested: set[str] = set()
        subjects = sorted({s for s, p, o in model if _is_about_shapes(s, p, o)})
        named = [(iri, self._edges(iri, ())) for iri in subjects if not is_blank(iri)]
        loose = [
            self._blank(node, ())
            for node in subjects
            if is_blank(node) and node not in self._nested
        ]
        for iri, edges in named:
            self._add_edges(iri, edges)
        for tree in sorted(loose):
            if tree.origin not in self._nested:
                self._added(tree)

    def place_of(self, subject: str) -> tuple[str | None, int | None]:
        return self._model.place_of(self.in_model(subject))

    def in_model(self, node: str) -> str:
        """The node as the model names it."""
        return self._origins.get(node, node)

    def new_node(self, origin: str) -> str:
        """A blank node whose errors point to where `origin` was written."""
        label = f"_:b{len(self._origins)}"
        self._origins[label] = self.in_model(origin)
        return label

    def _edges(self, node: str, path: tuple[str, ...]) -> list[tuple[str, Term | _Blank]]:
        edges = [
            (predicate, self._tree(self._with_prefixes(node, predicate, value), path))
            for predicate, values in self._model.about(node).items()
            for value in values
            # A class can be its own shape; its axioms are not constraints. Rules are never run.
            if predicate == OWL.imports or predicate not in OWL
            if predicate not in (RDFS.comment, SH.rule)
            if not (predicate == RDFS.subClassOf and is_blank(value))
        ]
        return sorted(edges, key=lambda edge: (edge[0], _signature(edge[1])))

    def _tree(self, term: Term, path: tuple[str, ...]) -> Term | _Blank:
        if isinstance(term, Literal):
            with suppress(ValueError):
                return canonical(term)
        elif is_blank(term):
            self._nested.add(term)
            return self._blank(term, path)
        return term

    def _blank(self, node: str, path: tuple[str, ...]) -> _Blank:
        if node in path or len(path) > _MAX_DEPTH:
            raise self._model.error(
                node, "this shape contains itself.", hint="Give it an IRI.", code="bad-shape"
            )
        path = (*path, node)
        if RDF.first in self._model.about(node):
            items = [self._tree(item, path) for item in self._model.members(node)]
            return _Blank(f"({' '.join(map(_signature, items))})", node, [], items)
        edges = self._edges(node, path)
        return _Blank(f"[{' '.join(p + _signature(v) for p, v in edges)}]", node, edges, None)

    def _with_prefixes(self, node: str, predicate: str, value: Term) -> Term:
        """Add the file's prefixes to a query. People expect them, though SHACL does not say so."""
        if predicate not in QUERIES or not isinstance(value, Literal):
            return value
        model = self._model
        declared = re.findall(r"PREFIX\s+([\w.-]*):", value.lexical, re.IGNORECASE)
        holders = (
            holder
            for start in model.nodes(node, SH.prefixes)
            for holder in reachable(start, lambda iri: model.nodes(iri, OWL.imports))
        )
        declared += (model.text(d, SH.prefix) for h in holders for d in model.nodes(h, SH.declare))
        used = (
            set(_PREFIXED_NAME.findall(value.lexical)).difference(declared) & model.prefixes.keys()
        )
        header = "".join(f"PREFIX {name}: <{model.prefixes[name]}>\n" for name in sorted(used))
        return Literal(header + value.lexical)

    def _add_edges(self, node: str, edges: list[tuple[str, Term | _Blank]]) -> None:
        for predicate, value in edges:
            self.add(node, predicate, self._added(value))

    def _added(self, tree: Term | _Blank) -> Term:
        if not isinstance(tree, _Blank):
            return tree
        if tree.items is None:
            node = self.new_node(tree.origin)
            self._add_edges(node, tree.edges)
            return node
        rest = RDF.nil
        for item in reversed(tree.items):
            cell = self.new_node(tree.origin)
            self._add_edges(cell, [(RDF.first, item), (RDF.rest, rest)])
            rest = cell
        return rest


def _signature(tree: Term | _Blank) -> str:
    return tree.signature if isinstance(tree, _Blank) else repr(tree)


def _is_about_shapes(subject: str, predicate: str, value: Term) -> bool:
    if is_blank(subject):
        return predicate in TARGETS or (predicate == RDF.type and value == SH.ConstraintComponent)
    is_of_a_shacl_class = (
        predicate in (RDF.type, RDFS.subClassOf) and isinstance(value, str) and value in SH
    )
    return predicate in SH or predicate == RDF.first or is_of_a_shacl_class
