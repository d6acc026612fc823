"""The triples of a model, indexed by subject, and where each subject was written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

import orjson

from .errors import InputError, ModelError, place
from .terms import Literal, Term, Triple, is_blank
from .vocabulary import RDF

EXPORT_ONTOUML = (
    "Export an OntoUML model to JSON, with the OntoUML plugin for Visual Paradigm or with Tonto, "
    "and use that file."
)
_UNREAD_SUFFIXES = {".tonto": "Tonto", ".vpp": "a Visual Paradigm project"}


class ExportSettings(NamedTuple):
    """How a model's OntoUML exports are read."""

    encoding: str | None = None
    base: str | None = None
    """Starts the IRIs of their terms. By default, each makes one from its model's name."""


class Origin(NamedTuple):
    """Where a subject is first described."""

    file: str | None = None
    line: int | None = None
    element: str | None = None
    """In an OntoUML export, such as `the class "Account" in the package "Banking"`."""


class Remark(NamedTuple):
    """A finding for `check` that was made while an export was converted."""

    rule: str
    subject: str
    message: str


class Conversion(NamedTuple):
    """An OntoUML export as gUFO."""

    base: str
    turtle: str


def is_ontouml(json: object) -> bool:
    """True if parsed JSON is an OntoUML project, or a package of one."""
    type = cast(dict[str, object], json).get("type") if isinstance(json, dict) else None
    return type in ("Project", "Package", "Model")


class Graph:
    """Lookups return sorted terms, so nothing built from them depends on the order of triples."""

    def __init__(self, triples: Iterable[Triple] = ()) -> None:
        self.prefixes: dict[str, str] = {}
        self._about: dict[str, dict[str, set[Term]]] = {}
        self._subjects: defaultdict[str, set[str]] = defaultdict(set)
        self._places: dict[str, Origin] = {}
        self.remarks: list[Remark] = []
        self.conversions: list[Conversion] = []
        for triple in triples:
            self.add(*triple)

    def read(self, path: Path, name: str | None = None) -> None:
        """Add an RDF file. A prefix keeps the meaning that it was first given."""
        from .parsing import RdfDocument, open_text

        if unread := _UNREAD_SUFFIXES.get(path.suffix.lower()):
            raise ModelError(
                f"{name or path}: ontopin reads RDF and OntoUML JSON, not {unread}.",
                hint=EXPORT_ONTOUML,
                code="not-gufo",
            )
        try:
            with open_text(path) as text:
                document = RdfDocument(text, name or str(path), path.suffix)
                for subject, predicate, value, _ in document:
                    self.add(subject, predicate, value)
                    if subject not in self._places:
                        self.locate(subject, Origin(document.name, document.line_of(subject)))
        except InputError as error:
            raise ModelError(error.problem, hint=error.hint, code=error.code) from error
        self.prefixes = document.prefixes | self.prefixes

    def add(self, subject: str, predicate: str, value: Term) -> None:
        self._about.setdefault(subject, {}).setdefault(predicate, set()).add(value)
        self._subjects[predicate].add(subject)

    def __iter__(self) -> Iterator[Triple]:
        for subject, about in self._about.items():
            for predicate, values in about.items():
                yield from ((subject, predicate, value) for value in values)

    def about(self, subject: str) -> Mapping[str, set[Term]]:
        return self._about.get(subject, {})

    def subjects(self, predicate: str, value: Term | None = None) -> list[str]:
        found = self._subjects.get(predicate, ())
        return sorted(s for s in found if value is None or value in self._about[s][predicate])

    def pairs(self, predicate: str) -> Iterator[tuple[str, Term]]:
        """Each subject with each of its values."""
        for subject in self.subjects(predicate):
            yield from ((subject, v) for v in sorted(self._about[subject][predicate], key=repr))

    def nodes(self, subject: str, predicate: str) -> list[str]:
        """The values that are IRIs or blank nodes."""
        return sorted(v for v in self.about(subject).get(predicate, ()) if isinstance(v, str))

    def iris(self, subject: str, predicate: str) -> list[str]:
        return [node for node in self.nodes(subject, predicate) if not is_blank(node)]

    def literals(self, subject: str, predicate: str) -> list[Literal]:
        """English or untagged text first."""
        found = (v for v in self.about(subject).get(predicate, ()) if isinstance(v, Literal))
        return sorted(found, key=lambda v: (not (v.language or "en").startswith("en"), v.lexical))

    def text(self, subject: str, predicate: str) -> str | None:
        return next((value.lexical for value in self.literals(subject, predicate)), None)

    def flag(self, subject: str, predicate: str) -> bool:
        return self.text(subject, predicate) in ("true", "1")

    def members(self, head: str) -> list[Term]:
        """The items of an RDF list."""
        items: list[Term] = []
        seen: set[str] = set()
        while head not in seen and (first := self.about(head).get(RDF.first)):
            seen.add(head)
            items.append(min(first, key=repr))
            head = next(iter(self.nodes(head, RDF.rest)), RDF.nil)
        return items

    def lists(self, subject: str, predicate: str) -> list[list[str]]:
        """The IRIs and blank nodes of each list that the subject has for the predicate."""
        heads = self.nodes(subject, predicate)
        return sorted([m for m in self.members(head) if isinstance(m, str)] for head in heads)

    def locate(self, subject: str, origin: Origin) -> None:
        """A subject keeps its first origin, unless it turns out to be drawn in a diagram."""
        known = self._places.get(subject)
        if known is None or (origin.element and not known.element):
            self._places[subject] = origin

    def origin_of(self, subject: str) -> Origin:
        return self._places.get(subject, Origin())

    def place_of(self, subject: str) -> tuple[str | None, int | None]:
        """The file and line where the subject is first described."""
        return self.origin_of(subject)[:2]

    def position_of(self, subject: str) -> tuple[str, int, str]:
        """A key that sorts subjects in the order in which the files describe them."""
        file, line = self.place_of(subject)
        return file or "", line or 0, subject

    def error(
        self, subject: str, problem: str, *, code: str, hint: str | None = None
    ) -> ModelError:
        where = place(*self.place_of(subject)) or subject
        return ModelError(f"{where}: {problem}", hint=hint, code=code)


def packed(*graphs: Graph) -> bytes:
    """The triples as one line of JSON. Blank nodes are renumbered, so the result is repeatable."""
    triples = [triple for graph in graphs for triple in graph]
    subjects = (subject for subject, _, _ in triples)
    values = (value for _, _, value in triples if isinstance(value, str))
    blanks = dict.fromkeys(filter(is_blank, chain(subjects, values)))
    labels = {blank: f"_:m{number}" for number, blank in enumerate(blanks)}

    def written(term: Term) -> object:
        return labels.get(term, term) if isinstance(term, str) else tuple(term)

    rows = {orjson.dumps([written(term) for term in triple]) for triple in triples}
    return b"[" + b",".join(sorted(rows)) + b"]"


def unpacked(source: bytes) -> Iterator[Triple]:
    for subject, predicate, value in orjson.loads(source):
        yield subject, predicate, value if isinstance(value, str) else Literal(*value)
