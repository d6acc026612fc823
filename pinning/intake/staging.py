"""The first pass of a run: every record is read, and put on the stage or turned away."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import tzinfo
from itertools import islice
from typing import Any, cast

from ...ontology.errors import Fault
from ..model.elements import RelatorInstance
from ..model.identity import identity_hash
from ..model.records import Candidate, Incoming, Record, Rejection
from ..ports.stage import Sighting, Stage, Waiting
from ..read.ledger import Ledger
from .directory import Directory
from .drafting import Draft, Drafter
from .resolver import Resolver

_RECORDS_AT_ONCE = 250


class Stager:
    def __init__(
        self,
        ledger: Ledger,
        stage: Stage,
        drafter: Drafter,
        zone: tzinfo | None,
        warn: Callable[[Fault], None],
        keep_records: bool,
    ) -> None:
        self._ledger = ledger
        self._stage = stage
        self._drafter = drafter
        self._zone = zone
        self._warn = warn
        self._keep_records = keep_records

    def stage(self, records: Iterable[Record | Incoming]) -> Iterator[int]:
        """Yields the count of records read so far."""
        numbered = (
            Waiting(position, _incoming(record, position), (), ())
            for position, record in enumerate(records, 1)
        )
        count = waiting = 0
        for chunk in _chunks(numbered):
            waiting += self._draft(chunk, None, is_last_round=False)
            yield (count := count + len(chunk))

        # One waiting record may be what another waits for, so go round until none is freed.
        is_last_round = False
        while waiting:
            before, waiting = waiting, 0
            for chunk in self._stage.take_postponed():
                directory = Directory(self._ledger, self._stage)
                directory.load(
                    (key for item in chunk for key in item.hashes),
                    [alias for item in chunk for alias in item.aliases],
                )
                waiting += self._draft(chunk, directory, is_last_round)
            is_last_round = waiting == before
            yield count

    def _draft(self, chunk: list[Waiting], directory: Directory | None, is_last_round: bool) -> int:
        """Returns how many must wait."""
        ledger = self._ledger
        candidates: list[Candidate] = []
        sightings: list[Sighting] = []
        postponed: list[Waiting] = []
        for position, incoming, _, _ in chunk:
            resolver = Resolver(ledger.catalog, ledger.references, directory, is_last_round)
            draft = Draft(self._drafter, incoming, resolver, self._zone)
            if candidate := draft.candidate(position, self._keep_records):
                candidates.append(_held_to_its_name(candidate, incoming))
            elif draft.element:
                key = identity_hash(draft.element.ontology_iri)
                sightings.append(Sighting(key, draft.element, draft.types))
            if resolver.is_waiting:
                postponed.append(
                    Waiting(position, incoming, (*resolver.hashes,), (*resolver.aliases,))
                )
                continue
            if candidate is None:
                self._stage.reject(position, rejection(incoming, draft.faults, self._keep_records))
            for warning in draft.warnings:
                self._warn(warning)
        self._stage.add(candidates)
        self._stage.sight(sightings)
        self._stage.postpone(postponed)
        return len(postponed)


def rejection(incoming: Incoming, faults: Iterable[Fault], keep_record: bool = True) -> Rejection:
    given = incoming.record if incoming.original is None else incoming.original
    return Rejection(given if keep_record else None, tuple(faults))


def _incoming(record: Any, position: int) -> Incoming:
    if isinstance(record, Incoming):
        return record
    original = record if type(record) is RelatorInstance else None
    if hasattr(record, "to_record"):
        record = record.to_record()
    if type(record) is dict or isinstance(record, Mapping):
        # A copy, since a generator may fill in the same dicts again for its next record.
        record = dict(cast("Mapping[str, Any]", record))
        for section in "properties", "roles":
            if type(record.get(section)) is dict:
                record[section] = record[section].copy()
    return Incoming(record, None, position, (), original)


def _held_to_its_name(candidate: Candidate, incoming: Incoming) -> Candidate:
    """A `RelatorInstance` has told its caller its IRI, and is pinned under no other."""
    instance = incoming.original
    if type(instance) is not RelatorInstance or instance.identity_hash == candidate.identity_hash:
        return candidate
    fault = incoming.fault(
        f"this relator calls itself {instance.ontology_iri}, but the model makes it "
        f"{candidate.claim.element.ontology_iri}. Use the store's namespace, the object type, "
        "and RoleBinding.of with `ordered` as the role has it."
    )
    return candidate._replace(faults=(*candidate.faults, fault))


def _chunks(items: Iterator[Waiting]) -> Iterator[list[Waiting]]:
    return iter(lambda: list(islice(items, _RECORDS_AT_ONCE)), [])
