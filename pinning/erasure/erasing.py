"""`erase`: commits that remove the values of a version, or of a whole element."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from pydantic import Field

from ...ontology.errors import Fault, InputError, NotFoundError
from ...ontology.names import printable
from ..checks.objections import Objection
from ..feeds.sources import Sources
from ..gate.gate import Gate
from ..gate.request import Request
from ..ledger.commits import Frozen, ProvenanceStamp
from ..ledger.entries import FUTURE, PAST, Content, Entry, History, Revision, Write
from ..ledger.erasures import erasure_mark
from ..ledger.identity import identity_hash, version_named
from ..ledger.live import edges_of
from ..ledger.secrets import NamedValue, secret_marks, secrets_in
from ..ledger.timeline import Timeline, is_retracted
from ..read.differences import in_batches
from ..read.finding import ambiguity, find, matching
from ..read.ledger import Ledger, bad_argument
from .identities import other_identities
from .planning import final_retraction, with_text
from .secret import secret_of, values_of_version
from .statements import with_statements_erased

_LONGEST_REASON = 1_000


class EraseResult(Frozen):
    """`erased` counts the versions that lost their values. `commit` is the last one written."""

    erased: int = 0
    commit: int | None = None
    element: str
    versions: tuple[int, ...] = ()
    retracted: bool
    """Whether the element had to be retracted first."""
    still_believed: tuple[int, ...] = ()
    """The erased versions that go on holding for some valid time, with no values."""
    secret: dict[str, tuple[str, ...]] = Field(default={})
    """By property, the values that go from every version and row. Only a dry run lists them."""
    sharing_values: tuple[int, ...] = ()
    """The versions that are kept, though they have some erased values that are no secret."""
    derived: tuple[str, ...] = ()
    """The elements with a version that derives from what is erased. They are left as they are."""
    referring: tuple[str, ...] = ()
    """Likewise, those with a version that binds or links to the element."""
    also: tuple[str, ...] = ()
    """What the element was or became, through migrations and matches. Those lose the same."""
    warnings: tuple[Fault, ...] = Field(default=(), exclude=True)


class _Scope(NamedTuple):
    """What goes when one version is erased: its payload, and its secret wherever that is."""

    sha256: str
    secret: dict[str, NamedValue]


def erase(
    gate: Gate,
    reference: str,
    version: int | None,
    properties: Sequence[str],
    reason: str,
    provenance: ProvenanceStamp,
    dry_run: bool,
) -> EraseResult:
    """With no version, here or in the reference, the whole element is erased."""
    reason = " ".join(reason.split())
    if not (0 < len(reason) <= _LONGEST_REASON and printable(reason) == reason):
        raise InputError(
            f"reason: it must have from 1 to {_LONGEST_REASON:,} printable characters.",
            hint="Name the request or the incident. The reason itself can never be erased.",
            code="bad-argument",
        )
    ledger = gate.ledger
    ledger.head()
    iri, history = _subject(ledger, reference, version)
    also = other_identities(ledger, iri)
    scope = None
    if chosen := _chosen_version(history, reference, version):
        others = ledger.histories([*map(identity_hash, also)]).values()
        secret = secret_of(chosen, [history, *others], properties, ledger)
        scope = _Scope(chosen.content.payload.sha256, secret)
    elif properties:
        problem = "property: it narrows the secret of one version, and none is given."
        raise InputError(problem, hint="Add --version.", code="bad-argument")
    result = _preview(ledger, iri, history, scope).model_copy(update={"also": tuple(also)})
    if dry_run:
        return result
    request = _Erasure(ledger, [iri, *also], scope, reason)
    gate.write(request, provenance)
    outcome = {
        "erased": len(request.versions),
        "versions": tuple(request.versions),
        "commit": request.last_commit and request.last_commit.commit,
        "secret": dict.fromkeys(result.secret, ()),
        "warnings": tuple(request.warnings),
    }
    return result.model_copy(update=outcome)


class _Erasure(Request):
    """It only marks the versions. The gate removes their text once the run is published."""

    strict = False

    def __init__(
        self, ledger: Ledger, iris: Sequence[str], scope: _Scope | None, reason: str
    ) -> None:
        super().__init__(ledger.catalog)
        self.versions: list[int] = []
        self._ledger = ledger
        self._keys = [*map(identity_hash, iris)]
        self._scope = scope
        self._reason = reason

    def plan(self, now: int) -> Iterator[list[Revision]]:
        history = self._ledger.history(self._keys[0])
        self.versions = [entry.version for entry in _due(self._ledger, history, self._scope)]
        yield list(map(self._revision, self._keys))

    def _revision(self, key: str) -> Revision:
        ledger, scope, reason = self._ledger, self._scope, self._reason
        history, stored = ledger.history(key), ledger.marks_as_written([key]).get(key, [])
        marks = [erasure_mark(key, entry.version, reason) for entry in _due(ledger, history, scope)]
        secret = scope and set(scope.secret)
        if secret is not None:
            revision = Revision(history, [], key, secret_marks(key, secret - secrets_in(stored)))
        elif not history and (waiting := _retraction_of_patched(ledger, key)):
            revision = Revision(history, [waiting], key, [erasure_mark(key, 1, reason)])
        else:
            revision = final_retraction(history, reason)
        revision = revision._replace(marks=[*marks, *revision.marks])
        return with_statements_erased(revision, stored, secret, reason)

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        """Nothing in the model stands in the way of an erasure."""
        for objection in objections:
            self.warn(self.fault_of(objection))


def _due(ledger: Ledger, history: History, scope: _Scope | None) -> list[Entry]:
    """The versions that have text which is to go."""
    return [
        entry
        for entry in with_text(history)
        if scope is None
        or entry.content.payload.sha256 == scope.sha256
        or not scope.secret.keys().isdisjoint(values_of_version(entry, ledger))
    ]


def _subject(ledger: Ledger, reference: str, version: int | None) -> tuple[str, History]:
    try:
        history = _only_history(ledger, reference)
    except NotFoundError:
        if version is not None or not (waiting := _only_patched(ledger, reference)):
            raise
        return waiting.element.ontology_iri, []
    return history[0].element.ontology_iri, history


def _only_history(ledger: Ledger, reference: str) -> History:
    """Reads take an id that fits several relators for the present one. A second run of `erase`
    would then go on to the next."""
    found: list[History] = []
    with suppress(ValueError):
        found = matching(ledger, ledger.references.readings(reference))
    if len(found) > 1:
        raise bad_argument(ambiguity(reference, [h[-1].element.ontology_iri for h in found]))
    return find(ledger, reference)


def _only_patched(ledger: Ledger, reference: str) -> Write | None:
    """An element that no extract has made present has no version, but its rows are stored."""
    with suppress(ValueError):
        if iri := ledger.references.readings(reference).certain:
            return _retraction_of_patched(ledger, identity_hash(iri))
    return None


def _retraction_of_patched(ledger: Ledger, key: str) -> Write | None:
    marks = ledger.marks_as_written([key]).get(key, [])
    for mark in marks:
        # A statement that was withdrawn has left its text too, so each is read by itself.
        sources = Sources(ledger, ledger.catalog, key, [], [mark])
        if subject := sources.subject():
            return Write("retract", PAST, FUTURE, subject.element, Content(subject.content.types))
    return None


def _chosen_version(history: History, reference: str, version: int | None) -> Entry | None:
    if name := version_named(reference):
        if version not in (None, name.version):
            raise InputError(
                f"{reference} is version {name.version}, not {version}.",
                hint="Leave out --version.",
                code="bad-argument",
            )
        version = name.version
    if version is None:
        return None
    iri = history[0].element.ontology_iri
    if not 0 < version <= len(history):
        raise NotFoundError(f"{iri} has no version {version}. Its last is {len(history)}.")
    entry = history[version - 1]
    if entry.operation != "assert":
        raise InputError(
            f"{iri}: version {version} only {entry.operation}s it, and has no values.",
            hint="`ontopin history` shows which versions have them.",
            code="nothing-to-erase",
        )
    return entry


def _preview(ledger: Ledger, iri: str, history: History, scope: _Scope | None) -> EraseResult:
    if not history:
        return EraseResult(element=iri, retracted=True)
    due = _due(ledger, history, scope)
    versions = {entry.version for entry in due}
    believed = {stretch.entry.version for stretch in Timeline(history).stretches()}
    values = {digest for entry in due for digest in values_of_version(entry, ledger)}
    secret = sorted(set(scope.secret.values())) if scope else []
    derived, referring = _neighbours(ledger, history[0], versions if scope else None)
    return EraseResult(
        erased=len(due),
        element=iri,
        versions=tuple(sorted(versions)),
        retracted=scope is None and not is_retracted(history),
        still_believed=tuple(sorted(versions & believed)) if scope else (),
        secret={key: tuple(v.text for v in said) for key, said in groupby(secret, lambda v: v.key)},
        sharing_values=tuple(
            entry.version
            for entry in with_text(history)
            if entry.version not in versions
            if not values.isdisjoint(values_of_version(entry, ledger))
        ),
        derived=derived,
        referring=referring,
    )


def _neighbours(
    ledger: Ledger, subject: Entry, versions: Collection[int] | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What derives from these versions of an element, or from any, and what refers to it."""
    iri, key = subject.element.ontology_iri, subject.identity_hash

    def is_erased(used: str) -> bool:
        if name := version_named(used):
            return name.identity_hash == key and (versions is None or name.version in versions)
        return used == iri

    derived: set[str] = set()
    referring: set[str] = set()
    for histories in in_batches(ledger, ledger.identities_mentioning([iri]) - {key}):
        for entry in (entry for history in histories for entry in history):
            other = entry.element.ontology_iri
            if any(map(is_erased, entry.derived_from)):
                derived.add(other)
            edges = edges_of(other, entry.content, ledger.catalog_of(entry))
            if any(edge.target == iri for edge in edges):
                referring.add(other)
    return tuple(sorted(derived)), tuple(sorted(referring))
