"""Reading a backend: points in both times, references, and entries with their commits."""

import time
from collections.abc import Callable, Collection, Iterator
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import orjson

from ...ontology.catalog import Catalog
from ...ontology.errors import BackendError, InputError, NotFoundError
from ...ontology.instants import read_instant, to_micros
from ...ontology.names import quoted
from ..model.commits import Commit, next_number
from ..model.elements import BelievedElement, PinnedElement
from ..model.entries import FUTURE, PAST, Entry, History, moment
from ..model.identity import identity_hash, version_named
from ..model.live import alias_of, mention_key
from ..model.timeline import Stretch
from ..ports.backend import PinBackend
from .references import Readings, References

Clock: TypeAlias = Callable[[], datetime]
Time: TypeAlias = datetime | date | str
KnownAt: TypeAlias = Time | int
"""A time, or a commit's number."""

_COMMITS_PER_READ = 200


class Point(NamedTuple):
    """A valid time and a transaction time, in microseconds."""

    valid: int
    known: int


def micros(value: Time, name: str) -> int:
    try:
        return to_micros(read_instant(value))
    except ValueError as error:
        problem = str(error).replace(", or name the zone with --timezone", "")
        raise InputError(f"{name}: {problem}") from error


class Ledger:
    """Commits and catalogs never change, so they are read once."""

    def __init__(self, backend: PinBackend, catalog: Catalog, clock: Clock) -> None:
        self.backend = backend
        self.catalog = catalog
        self.references = References(catalog)
        self.catalog_version = lru_cache(maxsize=64)(self._read_catalog)
        self._clock = clock
        self._commits: dict[int, Commit] = {}

    def clock_time(self) -> int:
        return micros(self._clock(), "the clock")

    def point(self, valid_at: Time | None = None, known_at: KnownAt | None = None) -> Point:
        """Either defaults to now. `known` stops at the head, so a long read sees one state."""
        head = self.backend.head()
        last = to_micros(head.recorded_at) if head else PAST
        valid = max(self.clock_time(), last) if valid_at is None else micros(valid_at, "valid_at")
        return Point(valid, min(last, self.known_time(known_at)))

    def point_in(self, history: History, valid_at: Time | None, known_at: KnownAt | None) -> Point:
        """The same, for one history that has been read. It rarely has to ask for the head."""
        valid = self.clock_time() if valid_at is None else micros(valid_at, "valid_at")
        bounds = (bound for entry in history for bound in (entry.valid_from, entry.valid_to))
        if valid_at is None and any(valid < bound < FUTURE for bound in bounds):
            valid = self.point().valid
        return Point(valid, self.known_time(known_at))

    def known_time(self, known_at: KnownAt | None) -> int:
        if isinstance(known_at, str) and known_at.strip().isdecimal() and len(known_at) < 19:
            known_at = int(known_at)
        if isinstance(known_at, int):
            return to_micros(self.commit(known_at).recorded_at) if known_at else PAST
        return FUTURE if known_at is None else micros(known_at, "known_at")

    def commit(self, number: int) -> Commit:
        if found := self._commits.get(number):
            return found
        # Neighbours are read too, since a scan soon asks for them.
        page = self.backend.commits(
            (number - 1) // _COMMITS_PER_READ * _COMMITS_PER_READ, _COMMITS_PER_READ
        )
        read = {commit.commit: commit for commit in page}
        if len(self._commits) > 50_000:
            self._commits.clear()
        self._commits.update(read)
        if number not in read:
            last = next_number(self.backend.head()) - 1
            raise NotFoundError(f"there is no commit {number}. The last is {last}.")
        return read[number]

    def commits(self, after: int = 0) -> Iterator[Commit]:
        while page := self.backend.commits(after, _COMMITS_PER_READ):
            yield from page
            after = page[-1].commit

    def entries(self, commit: Commit) -> list[Entry]:
        """All of them: a reader can see a commit an instant before it sees each of its entries."""
        for pause in 0.05, 0.5, 0:
            entries = self.backend.entries(commit.commit)
            if len(entries) == commit.entry_count:
                return entries
            time.sleep(pause)
        raise BackendError(
            f"commit {commit.commit} does not hold the {commit.entry_count} entries that it "
            "recorded.",
            hint="Run `ontopin verify`.",
        )

    def catalog_of(self, entry: Entry) -> Catalog:
        """The one that the entry was pinned with, which its payload must be read under."""
        return self.catalog_version(self.commit(entry.commit).schema_version)

    def _read_catalog(self, schema_version: str) -> Catalog:
        if schema_version == self.catalog.schema_version:
            return self.catalog
        document = self.backend.catalog_document(schema_version)
        if document is None:
            raise BackendError(
                f"the catalog {schema_version} is missing.", hint="Run `ontopin verify`."
            )
        return Catalog.from_document(document, self.catalog.prefixes)

    def find(self, reference: str) -> History:
        """The history of the one element that a reference, or the IRI of a version, names."""
        version = version_named(reference)
        try:
            readings = self.references.readings(version.identity_hash if version else reference)
            found = self.matching(readings)
        except ValueError as error:
            return self._adopted(reference, otherwise=str(error))
        if not found:
            return self._adopted(
                reference, otherwise=f"nothing is pinned as {quoted(reference, 200)}."
            )
        if len(found) > 1:
            raise InputError(ambiguity(reference, [h[-1].element.ontology_iri for h in found]))
        return found[0]

    def _adopted(self, reference: str, otherwise: str) -> History:
        """The last resort: an id or hash from the store that a record was adopted from."""
        from ..repair.legacy import find_adopted

        if history := find_adopted(self, reference):
            return history
        raise NotFoundError(otherwise)

    def matching(self, readings: Readings) -> list[History]:
        found = self.backend.histories([*map(identity_hash, readings.iris), *readings.hashes])
        return list((found | self.with_aliases(readings.aliases)).values())

    def with_aliases(self, aliases: Collection[str]) -> dict[str, History]:
        found = self.mentioning(aliases)
        return {key: h for key, h in found.items() if alias_of(h[-1].element) in aliases}

    def mentioning(self, names: Collection[str]) -> dict[str, History]:
        """All that ever bound, linked to or derived from these IRIs; rarely, others too."""
        if not names:
            return {}
        return self.backend.histories(self.backend.mentioning(set(map(mention_key, names))))

    def element(self, entry: Entry, known_at: int = FUTURE) -> PinnedElement:
        return PinnedElement.model_validate(self._fields(entry, known_at))

    def believed_element(self, stretch: Stretch[Entry], known_at: int = FUTURE) -> BelievedElement:
        fields = self._fields(stretch.entry, known_at)
        fields["believed_from"], fields["believed_to"] = moment(stretch.start), moment(stretch.end)
        return BelievedElement.model_validate(fields)

    def _fields(self, entry: Entry, known_at: int) -> dict[str, Any]:
        commit = self.commit(entry.commit)
        element, content = entry.element, entry.content
        superseded_at = entry.superseded_at
        is_superseded = superseded_at is not None and superseded_at <= known_at
        return {
            "namespace": self.catalog.namespace,
            "ontology_iri": element.ontology_iri,
            "version": entry.version,
            "commit": entry.commit,
            "operation": entry.operation,
            "kind": element.kind,
            "object_type": element.object_type,
            "object_id": element.object_id,
            "ontology_concept": element.ontology_concept,
            "ufo_stereotype": element.ufo_stereotype,
            "types": content.types,
            "state": content.state,
            "valid_from": moment(entry.valid_from),
            "valid_to": moment(entry.valid_to),
            "recorded_at": commit.recorded_at,
            "superseded_at": moment(superseded_at) if is_superseded else None,
            "canonical_payload": content.payload,
            "roles": content.roles and [binding._asdict() for binding in content.roles],
            "derived_from": entry.derived_from,
            "provenance": commit.provenance,
            "origin": entry.origin and orjson.loads(entry.origin),
            "rule_version": entry.rule_version,
            "schema_version": commit.schema_version,
        }


def ambiguity(reference: str, iris: Collection[str]) -> str:
    listed = " and ".join(sorted(iris)[:10])
    return f"{quoted(reference, 200)} fits {listed}. Write the IRI of the one that you mean."
