"""A quick way to the triples of plain elements, which most are.

An element is plain if all that a scope holds of it is about the element itself, and follows from
its classes and from each value alone. So the lines of one form of record are worked out once.
`Entailment` is the rule, and gives the triples of every other element.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple, cast

from ...ontology.catalog import Catalog
from ...ontology.fields import Field
from ...ontology.sparql.literals import computable
from ...ontology.terms import Literal, Term
from ...ontology.vocabulary import GUFO, PIN, RDF
from ...pinning.ledger.entries import PAST, Entry, History
from ...pinning.ledger.identity import VersionName
from ...pinning.ledger.payload import decoded, each
from ...pinning.ledger.timeline import believed_during
from ...pinning.read.ledger import Ledger, Point
from ...pinning.read.situations import CONCERNS, STANDS_IN
from ..files.records.rdf_text import term_text
from .scope import Scope

_NEVER_PLAIN = STANDS_IN | CONCERNS | {RDF.type}
_OUTLASTING = frozenset({GUFO.wasCreatedIn, GUFO.wasTerminatedIn})
_FORMS_REMEMBERED = 256
_VALUES_REMEMBERED = 256


class _Form(NamedTuple):
    """What the scope holds of entries that have the same model, classes, keys and roles."""

    constant: list[str]
    """The ends of the lines that the classes and the state give."""
    values: list[tuple[str, Callable[[object], list[str]]]]
    """Each key of the payload that gives something, with the ends that one of its values gives."""
    roles: dict[str, list[str]]


class _NotPlainError(Exception):
    pass


class PlainElements:
    def __init__(self, ledger: Ledger, scope: Scope) -> None:
        self._ledger = ledger
        self._catalog = catalog = ledger.catalog
        self._scope = scope
        self._current = catalog.renames.current
        self._written_under = cache(self._catalog_of_commit)
        self._form = lru_cache(_FORMS_REMEMBERED)(self._find_form)
        self._has_versions = scope.has(PIN.believedVersion)
        material = (p.iri for p in catalog.properties.values() if p.derived_from)
        self._sees_what_relators_entail = scope.has_graphs or scope.has(
            RDF.type,
            PIN.omits,
            *catalog.taxonomy.entailed(tuple(catalog.concepts)),
            *(each.property for iri in material for each in catalog.entailment.consequences(iri)),
        )

    def periods(
        self, history: History, start: int, end: int, known: int
    ) -> Sequence[tuple[int, int, str]] | None:
        """The intervals that overlap `start` to `end`, with their lines, if it is plain."""
        stretches = believed_during(history, PAST, end, known)
        # The last one that began by `start` counts even if it has ended, as it may leave links.
        if len(stretches) > 1:
            del stretches[: max(0, sum(stretch.start <= start for stretch in stretches) - 1)]
        found: list[tuple[int, int, str]] = []
        for first, last, entry in stretches:
            if (text := self._lines(entry)) is None:
                return None
            if found and found[-1][1:] == (first, text):
                first = found.pop()[0]
            if start < last:
                found.append((first, last, text))
        return found

    def lines_at(self, history: History, point: Point) -> str | None:
        periods = self.periods(history, point.valid, point.valid + 1, point.known)
        return None if periods is None else periods[0][2] if periods else ""

    def _catalog_of_commit(self, number: int) -> Catalog:
        return self._ledger.catalog_version(self._ledger.commit(number).schema_version)

    def _lines(self, entry: Entry) -> str | None:
        types, state, roles, payload = entry.content
        if payload.text.find("{", 1) > 0:  # It may have a nested value.
            return None
        values, catalog = payload.values(), self._written_under(entry.commit)
        role_names = tuple({role.role_name: None for role in roles}) if roles else ()
        form = self._form(catalog, types, state, tuple(values), role_names)
        if form is None:
            return None
        ends = form.constant.copy()
        for key, ends_of in form.values:
            value = values[key]
            if type(value) is list:
                for item in each(value):
                    ends += ends_of(item)
            else:
                ends += ends_of(value)
        for role in roles:
            participant = self._current(role.participant)
            ends += [f"<{iri}> <{participant}> .\n" for iri in form.roles[role.role_name]]
        if self._has_versions:
            version = VersionName(self._catalog.namespace, entry.identity_hash, entry.version)
            ends.append(f"<{PIN.believedVersion}> <{version.iri}> .\n")
        return f"<{entry.element.ontology_iri}> ".join(["", *ends])

    def _find_form(
        self,
        written_under: Catalog,
        types: tuple[str, ...],
        state: str | None,
        keys: tuple[str, ...],
        role_names: tuple[str, ...],
    ) -> _Form | None:
        if role_names and self._sees_what_relators_entail:
            return None
        has_former_name = any(self._current(iri) != iri for iri in types)
        if has_former_name or len(self._catalog.entailment.consequences(RDF.type)) > 1:
            return None
        layout = written_under.layout(*types)
        classes = sorted(self._catalog.taxonomy.entailed(types))
        constant = [f"<{RDF.type}> <{c}> .\n" for c in classes if self._scope.has(RDF.type, c)]
        fields = {key: layout.field(key) for key in keys if key != "@type"}
        try:
            if state:
                constant += (
                    f"<{p}> {term_text(Literal(state))} .\n" for p in self._given(PIN.state)
                )
            values = [
                (key, field, self._given(field.property.iri)) for key, field in fields.items()
            ]
            roles = {name: self._given(GUFO.mediates) for name in role_names}
            for name in roles.keys() & layout.roles.keys():
                roles[name] = sorted({*roles[name], *self._given(layout.roles[name].property.iri)})
        except _NotPlainError:
            return None
        given = [
            (key, self._ends(field, iris, written_under)) for key, field, iris in values if iris
        ]
        return _Form(constant, given, roles)

    def _ends(
        self, field: Field, properties: list[str], written_under: Catalog
    ) -> Callable[[object], list[str]]:
        @lru_cache(_VALUES_REMEMBERED, typed=True)
        def ends_of(item: object) -> list[str]:
            value = cast(Term, decoded(item, field, written_under))
            text = term_text(self._current(value) if isinstance(value, str) else computable(value))
            return [f"<{iri}> {text} .\n" for iri in properties]

        return ends_of

    def _given(self, stated: str) -> list[str]:
        """The properties in the scope that have each value of a stated one."""
        entailed = self._catalog.entailment.consequences(stated)
        iris, scope = {each.property for each in entailed}, self._scope
        # Such triples are about other elements, or outlast this one.
        reaching = iris if iris & _OUTLASTING else {e.property for e in entailed if e.inverse}
        is_reach_seen = reaching and (scope.has_graphs or scope.has(*reaching))
        if is_reach_seen or iris & _NEVER_PLAIN or self._current(stated) != stated:
            raise _NotPlainError
        return sorted(filter(scope.has, iris))


def lines_in(text: str) -> list[str]:
    """`splitlines` would also split at characters that a literal may hold unescaped."""
    return [f"{line}\n" for line in text.split("\n")[:-1]]
