"""The gUFO document that a conversion writes, as triples and as Turtle."""

import re
from collections.abc import Iterable, Iterator

import orjson

from ..graph import Origin, Remark
from ..terms import Literal, Node, OrderedList, Triple, Value, is_blank, triples_of
from ..vocabulary import OWL, PREFIXES, RDF, RDFS, XSD
from .export import Element, Export, texts

_PLAIN_NAME = re.compile(r"[A-Za-z0-9À-ÖØ-öø-ÿ_]+")
_LANGUAGE = re.compile(r"[A-Za-z]{1,8}(-[A-Za-z0-9]{1,8})*")


class Document:
    def __init__(self, export: Export, base: str) -> None:
        self.export = export
        self.base = base
        self.prefixes = {"": base, **PREFIXES}
        self.origins: dict[str, Origin] = {}
        """For each subject, the element that it was made from."""
        self.remarks: list[Remark] = []
        self._statements: dict[str, dict[str, list[Value]]] = {}

    def declare(self, subject: str, element: Element, *types: str) -> None:
        self.origins.setdefault(subject, self.export.origin(element))
        self.state(subject, RDF.type, *types)

    def annotate(self, subject: str, element: Element) -> None:
        for predicate, text in (RDFS.label, element.name), (RDFS.comment, element.description):
            self.state(subject, predicate, *(_tagged(*each) for each in texts(text).items()))

    def state(self, subject: str, predicate: str, *values: Value) -> None:
        for value in values:
            self._statements.setdefault(subject, {}).setdefault(predicate, []).append(value)

    def state_disjoint(self, element: Element, classes: Iterable[str]) -> None:
        if len(members := sorted(set(classes))) > 1:
            subject = f"_:{' '.join(members)}"
            self.declare(subject, element, OWL.AllDisjointClasses)
            self.state(subject, OWL.members, OrderedList(tuple(members)))

    def remark(self, rule: str, element: Element, message: str) -> None:
        """Tell `check` of something that the triples do not show."""
        subject = f"urn:ontouml:element:{element.id}"
        self.origins[subject] = self.export.origin(element)
        self.remarks.append(Remark(rule, subject, message))

    def leave_out(self, element: Element, what: str, advice: str) -> None:
        self.remark("not-carried-over", element, f"Not carried over: {what}. {advice}")

    def triples(self) -> Iterator[tuple[str, Triple]]:
        """Each triple, after the subject that it describes or is nested in."""
        for subject, node in self._nodes():
            yield from ((subject, triple) for triple in triples_of(subject, node))

    def turtle(self) -> str:
        prefixes = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in self.prefixes.items())
        blocks = (
            f"\n{self._written(subject)} {self._about(node, is_nested=False)} .\n"
            for subject, node in self._nodes()
        )
        return prefixes + "".join(blocks)

    def _nodes(self) -> Iterator[tuple[str, Node]]:
        """Sorted and without repeats, so the order of the export's elements leaves no trace."""
        for subject in sorted(self._statements, key=lambda iri: (is_blank(iri), iri)):
            about = self._statements[subject]
            predicates = sorted(about, key=lambda iri: (iri != RDF.type, iri not in RDFS, iri))
            values = {p: sorted({repr(v): v for v in about[p]}.items()) for p in predicates}
            yield subject, Node((), {p: [value for _, value in values[p]] for p in predicates})

    def _about(self, node: Node, *, is_nested: bool) -> str:
        statements: list[str] = []
        for predicate, values in {RDF.type: list(node.types), **node.values}.items():
            is_long = not is_nested and any(isinstance(value, Node) for value in values)
            objects = (" ,\n        " if is_long else ", ").join(map(self._written, values))
            if objects:
                verb = "a" if predicate == RDF.type else self._written(predicate)
                statements.append(f"{verb} {objects}")
        return (" ; " if is_nested else " ;\n    ").join(statements)

    def _written(self, value: Value) -> str:
        if isinstance(value, Node):
            return f"[ {self._about(value, is_nested=True)} ]"
        if isinstance(value, OrderedList):
            return f"( {' '.join(map(self._written, value.items))} )"
        if isinstance(value, Literal):
            text = orjson.dumps(value.lexical).decode()  # JSON's escapes are also Turtle's.
            if value.language:
                return f"{text}@{value.language}"
            is_plain = value.datatype == XSD.string
            return text if is_plain else f"{text}^^{self._written(value.datatype)}"
        if is_blank(value):
            return "[]"
        for prefix, iri in self.prefixes.items():
            if value.startswith(iri) and _PLAIN_NAME.fullmatch(name := value.removeprefix(iri)):
                return f"{prefix}:{name}"
        return f"<{value}>"


def union_of(classes: Iterable[str]) -> Value:
    members = sorted(set(classes))
    if len(members) == 1:
        return members[0]
    return Node((OWL.Class,), {OWL.unionOf: [OrderedList(tuple(members))]})


def _tagged(language: str, text: str) -> Literal:
    if _LANGUAGE.fullmatch(language):
        return Literal(text, RDF.langString, language.lower())
    return Literal(text)
