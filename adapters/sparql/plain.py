"""A quick way to the triples of plain elements, which most are.

An element is plain if all that a scope holds of it is about the element itself, and follows from
its classes and from each value alone. So the lines of one form of record are worked out once.
`Entailment` is the rule, and gives the triples of every other element.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import chain, repeat
from typing import NamedTuple, TypeAlias, cast

from ...ontology.catalog import Catalog
from ...ontology.fields import Field
from ...ontology.sparql.literals import computable
from ...ontology.terms import Literal, Term
from ...ontology.vocabulary import GUFO, PIN, RDF
from ...pinning.ledger.entries import FUTURE, PAST, Entry, History
from ...pinning.ledger.payload import decoded, each
from ...pinning.ledger.timeline import Stretch, believed_during
from ...pinning.read.ledger import Ledger
from ...pinning.read.situations import CONCERNS, STANDS_IN
from ..files.records.rdf_text import term_text
from ..read_model.sheets import Sheet, made_of
from .prov import version_nodes
from .scope import Scope

_NEVER_PLAIN = STANDS_IN | CONCERNS | {RDF.type}
_OUTLASTING = frozenset({GUFO.wasCreatedIn, GUFO.wasTerminatedIn})
_BELIEVED = f"<{PIN.believedVersion}>"
_FORMS_REMEMBERED = 256
_VALUES_REMEMBERED = 4096

_Period: TypeAlias = tuple[int, int, str]


class _Form(NamedTuple):
    """What the scope holds of entries that have the same model, classes, keys and roles.

    *Ends* are lines without their subject, after an empty string. So the subject can `join` them.
    """

    constant: list[str]
    """The ends that the classes and the state give."""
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
        self._model_of = cache(self._model_of_commit)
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
        self, histories: Sequence[History], start: int, end: int
    ) -> Iterator[list[_Period] | None]:
        """For each plain element, the intervals that overlap `start` to `end`, with their lines."""
        all_stretches = [_stretches(history, start, end) for history in histories]
        by_model = defaultdict[str, list[Entry]](list)
        for _, _, entry in chain.from_iterable(all_stretches):
            by_model[self._model_of(entry.commit)].append(entry)
        texts: dict[tuple[str, int], str] = {}
        for entries in by_model.values():
            for sheet in made_of(entries):
                names = zip(sheet.identity_hashes, sheet.versions, strict=True)
                texts.update(zip(names, self.texts(sheet, entries[0].commit) or (), strict=False))
        for stretches in all_stretches:
            is_plain = all(entry[:2] in texts for _, _, entry in stretches)
            seen = (stretch for stretch in stretches if start < stretch.end)
            yield _joined((a, b, texts[entry[:2]]) for a, b, entry in seen) if is_plain else None

    def texts(self, sheet: Sheet, commit: int) -> list[str] | None:
        """The lines of each `assert` in a sheet, if they are plain."""
        operation, types, state, role_names, keys, *_ = sheet.form
        if keys is None or operation != "assert":
            return None
        model = self._model_of(commit)
        form = self._form(model, tuple(types), state, tuple(keys), tuple(role_names))
        if form is None:
            return None
        columns: list[Iterable[list[str]]] = [repeat(form.constant)] if form.constant[1:] else []
        for key, ends_of in form.values:
            values = sheet.values(key)
            has_lists = list in map(type, values)
            columns.append(map(partial(_ends_of_each, ends_of) if has_lists else ends_of, values))
        if role_names:
            columns.append(self._ends_of_roles(form, roles) for roles in sheet.roles)
        subjects = [f"<{iri}> " for iri in sheet.iris]
        texts: list[Iterable[str]] = [map(str.join, subjects, ends) for ends in columns]
        if self._has_versions:
            versions = version_nodes(self._catalog.namespace, sheet)
            texts.append(f"{s}{_BELIEVED} {v}.\n" for s, v in zip(subjects, versions, strict=True))
        return list(map("".join, zip(*texts, strict=True))) if texts else [""] * len(subjects)

    def _ends_of_roles(self, form: _Form, roles: Iterable[tuple[str, str]]) -> list[str]:
        bound = ((iri, participant) for name, participant in roles for iri in form.roles[name])
        return ["", *(f"<{iri}> <{self._current(participant)}> .\n" for iri, participant in bound)]

    def _model_of_commit(self, number: int) -> str:
        return self._ledger.commit(number).schema_version

    def _find_form(
        self,
        model: str,
        types: tuple[str, ...],
        state: str | None,
        keys: tuple[str, ...],
        role_names: tuple[str, ...],
    ) -> _Form | None:
        written_under = self._ledger.catalog_version(model)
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
        return _Form(["", *constant], given, roles)

    def _ends(
        self, field: Field, properties: list[str], written_under: Catalog
    ) -> Callable[[object], list[str]]:
        @lru_cache(_VALUES_REMEMBERED, typed=True)
        def ends_of(item: object) -> list[str]:
            value = cast(Term, decoded(item, field, written_under))
            text = term_text(self._current(value) if isinstance(value, str) else computable(value))
            return ["", *[f"<{iri}> {text} .\n" for iri in properties]]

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


def _ends_of_each(ends_of: Callable[[object], list[str]], value: object) -> list[str]:
    return ["", *(end for item in each(value) for end in ends_of(item)[1:])]


def _joined(periods: Iterable[_Period]) -> list[_Period]:
    """A version that changes nothing in the scope begins no new period."""
    found: list[_Period] = []
    for start, end, text in periods:
        goes_on = found and found[-1][1:] == (start, text)
        found.append((found.pop()[0] if goes_on else start, end, text))
    return found


def _stretches(history: History, start: int, end: int) -> list[Stretch[Entry]]:
    """The last one that began by `start` counts even if it has ended, as it may leave links."""
    stretches = believed_during(history, PAST, end, FUTURE)
    return stretches[max(0, sum(stretch.start <= start for stretch in stretches) - 1) :]
