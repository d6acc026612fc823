"""`erase`: commits that remove the values of a version, or of a whole element."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from pydantic import Field

from ...ontology.errors import Fault, InputError, NotFoundError, fault_of
from ...ontology.names import printable
from ..checks.objections import Objection
from ..feeds.sources import Sources
from ..gate.gate import Gate
from ..gate.request import Request
from ..ledger.commits import Frozen, ProvenanceStamp
from ..ledger.contents import values_of
from ..ledger.entries import FUTURE, PAST, Content, Entry, History, Revision, Write
from ..ledger.erasures import erasure_mark
from ..ledger.identity import identity_hash, version_named
from ..ledger.live import edges_of
from ..ledger.timeline import Timeline, is_retracted
from ..read.differences import in_batches
from ..read.finding import ambiguity, find, matching
from ..read.ledger import Ledger, bad_argument
from ..read.migrations import history_before_migration
from .identities import other_identities
from .planning import final_retraction, with_text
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
    sharing_values: tuple[int, ...] = ()
    """The element's other versions that have some of the erased values, and keep them."""
    derived: tuple[str, ...] = ()
    """The elements with a version that derives from what is erased. They are left as they are."""
    referring: tuple[str, ...] = ()
    """Likewise, those with a version that binds or links to the element."""
    also: tuple[str, ...] = ()
    """What the element was or became, through migrations and matches. Those are erased too."""
    warnings: tuple[Fault, ...] = Field(default=(), exclude=True)


def erase(
    gate: Gate,
    reference: str,
    version: int | None,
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
    try:
        history = _only_history(ledger, reference)
        hashes = _payload_hashes(history, reference, version)
        result = _preview(ledger, history, hashes)
    except NotFoundError:
        if version is not None or not (waiting := _only_patched(ledger, reference)):
            raise
        hashes, result = None, EraseResult(element=waiting.element.ontology_iri, retracted=True)
    also = other_identities(ledger, result.element) if hashes is None else []
    result = result.model_copy(update={"also": tuple(also)})
    if dry_run:
        return result
    request = _Erasure(ledger, [result.element, *also], hashes, reason)
    gate.write(request, provenance)
    outcome = {
        "erased": len(request.versions),
        "versions": tuple(request.versions),
        "commit": request.last_commit and request.last_commit.commit,
        "warnings": (*result.warnings, *request.warnings),
    }
    return result.model_copy(update=outcome)


class _Erasure(Request):
    """It only marks the versions. The gate removes their text once the run is published."""

    strict = False

    def __init__(
        self, ledger: Ledger, iris: Sequence[str], hashes: Collection[str] | None, reason: str
    ) -> None:
        super().__init__(ledger.catalog)
        self.versions: list[int] = []
        self._ledger = ledger
        self._keys = [*map(identity_hash, iris)]
        self._hashes = hashes
        self._reason = reason

    def plan(self, now: int) -> Iterator[list[Revision]]:
        self.versions = [
            e.version for e in with_text(self._ledger.history(self._keys[0]), self._hashes)
        ]
        yield list(map(self._revision, self._keys))

    def _revision(self, key: str) -> Revision:
        history, reason = self._ledger.history(key), self._reason
        marks = [
            erasure_mark(key, entry.version, reason) for entry in with_text(history, self._hashes)
        ]
        revision = Revision(history, [], key)
        if not history and (waiting := _retraction_of_patched(self._ledger, key)):
            revision = revision._replace(writes=[waiting], marks=[erasure_mark(key, 1, reason)])
        elif self._hashes is None:
            revision = final_retraction(history, reason)
        revision = revision._replace(marks=[*marks, *revision.marks])
        stored = self._ledger.marks_as_written([key]).get(key, [])
        return with_statements_erased(revision, stored, self._ledger)

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        """Nothing in the model stands in the way of an erasure."""
        for objection in objections:
            self.warn(self.fault_of(objection))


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


def _payload_hashes(history: History, reference: str, version: int | None) -> set[str] | None:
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
    return {entry.content.payload.sha256}


def _preview(ledger: Ledger, history: History, hashes: Collection[str] | None) -> EraseResult:
    due = with_text(history, hashes)
    versions = {entry.version for entry in due}
    is_whole = hashes is None
    believed = {stretch.entry.version for stretch in Timeline(history).stretches()}
    values = {value for entry in due for value in _values(ledger, entry)}
    derived, referring = _neighbours(ledger, history[0], None if is_whole else versions)
    return EraseResult(
        erased=len(due),
        commit=None,
        element=history[0].element.ontology_iri,
        versions=tuple(sorted(versions)),
        retracted=is_whole and not is_retracted(history),
        still_believed=() if is_whole else tuple(sorted(versions & believed)),
        sharing_values=tuple(
            entry.version
            for entry in with_text(history, None)
            if entry.version not in versions and not values.isdisjoint(_values(ledger, entry))
        ),
        derived=derived,
        referring=referring,
        warnings=() if is_whole else tuple(_kept_by_predecessors(ledger, history, due)),
    )


def _kept_by_predecessors(
    ledger: Ledger, history: History, due: Sequence[Entry]
) -> Iterator[Fault]:
    """A migration that gave an element another id left its earlier versions under the old one."""
    sources = (history_before_migration(ledger, entry, history) for entry in due)
    iris = {found[0].element.ontology_iri for found in sources if found}
    for iri in sorted(iris - {history[0].element.ontology_iri}):
        problem = f"a migration made it from {iri}, which may have the same values."
        yield fault_of(problem, "Erase that too.", "migrated-from")


def _values(ledger: Ledger, entry: Entry) -> list[str]:
    """Without their properties, which a migration may have renamed."""
    by_property = values_of(entry.content, ledger.catalog_of(entry))
    return [repr(value) for values in by_property.values() for value in values]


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
