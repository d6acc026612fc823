"""The first pass of a run: each record is read, and is either put on the stage or rejected."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import tzinfo
from functools import lru_cache
from itertools import chain
from typing import Any, cast

from ...ontology.errors import BadValueError, Fault, InputError
from ...ontology.terms import Node
from ..ledger.elements import PinnedElement, RelatorInstance
from ..ledger.entries import Element
from ..ledger.identity import identity_hash
from ..ledger.limits import MAX_JSON_DEPTH
from ..ledger.live import alias_of
from ..ledger.points import Occurrence
from ..ledger.records import REASONS_KEY, Claim, Incoming, Record, Sighting
from ..ports.stage import Stage, Waiting
from ..read.ledger import Ledger
from ..read.references import References
from .drafting import Draft, Drafter
from .event_dates import Events
from .gaps import GapDetector
from .operations import OperationDraft, is_operation
from .precedents import Precedents
from .resolver import Lookup, Resolver

DUMP_KEYS = frozenset({"ontology_iri", "content_hash", "canonical_payload"})
_RECORDS_AT_ONCE = 250
_BYTES_AT_ONCE = 4 * 2**20


class Stager:
    def __init__(
        self,
        ledger: Ledger,
        stage: Stage,
        drafter: Drafter,
        zone: tzinfo | None,
        warn: Callable[[Fault], None],
        *,
        keep_records: bool,
        is_patch: bool = False,
        is_end_inclusive: bool | None = None,
        as_of: int | None = None,
        references: References | None = None,
        takes_dates_from_events: bool = True,
    ) -> None:
        """With `keep_records`, each record is kept as given, to hand back if it is rejected.

        If `is_end_inclusive` is `None`, rows whose ends look inclusive are refused.
        """
        self._ledger = ledger
        self._stage = stage
        self._drafter = drafter
        self._zone = zone
        self._warn = warn
        self._keep_records = keep_records
        self._is_patch = is_patch
        self._is_end_inclusive = bool(is_end_inclusive)
        self._gaps = GapDetector(is_end_inclusive)
        self._references = references or ledger.references
        self._precedents = Precedents(drafter, self._references, zone, self._is_end_inclusive)
        self._as_of = as_of
        self._takes_dates_from_events = takes_dates_from_events
        self._events: Events | None = None
        self.nameless_count = 0
        """How many records were rejected before their element could be identified."""
        self.skipped_count = 0
        """How many records held for no time, because another of their element starts then."""
        self._claims: list[Claim] = []
        self._sightings: list[Sighting] = []
        self._postponed: list[Waiting] = []
        self._buffered_bytes = 0
        self._waiting_count = 0
        self._are_all_claims_staged = False
        self._starts_of = lru_cache(_RECORDS_AT_ONCE)(self._staged_starts)

    def stage(self, records: Iterable[Record]) -> Iterator[int]:
        """`read` and then `resolve`."""
        yield from self.read(records)
        self.resolve()

    def read(self, records: Iterable[Record]) -> Iterator[int]:
        """Read the records onto the stage, and yield the count so far from time to time.

        This does not read the store. A record that depends on what is stored waits for `resolve`.
        """
        count = 0
        # Finish each record before asking for the next, since a generator may reuse its objects.
        for count, record in enumerate(records, 1):
            incoming = _incoming(record, count)
            if claim := self._precedents.claim(incoming, count):
                self._accept(claim, incoming)
            else:
                self._draft(count, incoming, None, is_last_round=False)
            if count % _RECORDS_AT_ONCE == 0 or self._buffered_bytes > _BYTES_AT_ONCE:
                self._flush()
                yield count
        self._flush()
        yield count

    def resolve(self) -> None:
        """Finish the records that were postponed, by looking up what they refer to."""
        # A postponed record may refer to another, so repeat until a round resolves no more.
        is_last_round = False
        while self._waiting_count:
            waited, self._waiting_count = self._waiting_count, 0
            self._draft_postponed(is_last_round)
            is_last_round = self._waiting_count == waited
        # Only records with an empty interval, and those that events date, are still postponed.
        self._are_all_claims_staged = True
        self._draft_postponed(is_last_round=True)
        self._gaps.check(self._warn)

    def _draft_postponed(self, is_last_round: bool) -> None:
        for batch in self._stage.take_postponed():
            lookup = Lookup(self._ledger, self._stage, self._as_of)
            keys = {key for waiting in batch for key in waiting.hashes}
            lookup.load(keys, [alias for waiting in batch for alias in waiting.aliases])
            if self._are_all_claims_staged:
                self._events = Events(self._ledger, self._stage, keys, self._zone)
            for waiting in batch:
                self._draft(waiting.position, waiting.incoming, lookup, is_last_round)
            self._flush()

    def _draft(
        self, position: int, incoming: Incoming, lookup: Lookup | None, is_last_round: bool
    ) -> None:
        resolver = Resolver(self._ledger.catalog, self._references, lookup, is_last_round)
        awaited: list[str | Node] = []

        def find_event(event: str | Node) -> Occurrence | None:
            """An event's record may come anywhere in the run, so this waits until the end."""
            if not self._takes_dates_from_events:
                return None
            return self._events.occurrence(event) if self._events else awaited.append(event)

        if is_operation(incoming.record):
            draft = OperationDraft(incoming, resolver, self._zone)
        else:
            draft = Draft(
                self._drafter,
                incoming,
                resolver,
                self._zone,
                self._is_patch,
                self._is_end_inclusive,
                find_event,
            )
        claim = draft.claim(position)
        resolver.hashes += (identity_hash(event) for event in awaited if isinstance(event, str))
        if awaited and claim:
            self._sightings.append(Sighting(claim.element, draft.types, is_left_out=False))
            self._postpone(position, incoming, resolver, draft.payload_bytes)
            return
        if draft.empty_at is not None and draft.element and not resolver.is_waiting:
            if not self._are_all_claims_staged:
                self._postpone(position, incoming, resolver, draft.payload_bytes)
                return
            # A temporal table exports a row that was replaced at the moment when it was written.
            if draft.empty_at in self._starts_of(draft.element):
                self.skipped_count += 1
                return
        if claim is None and draft.element:
            is_left_out = self._keep_records and not resolver.is_waiting
            self._sightings.append(Sighting(draft.element, draft.types, is_left_out))
        if resolver.is_waiting:
            self._postpone(position, incoming, resolver, draft.payload_bytes)
            self._waiting_count += 1
            return
        if draft.faults:
            self._reject(position, incoming, draft.faults)
        if claim:
            self._accept(claim, incoming)
            if not (draft.faults or draft.warnings or lookup or self._is_patch):
                self._precedents.note(incoming.record, claim)
        elif draft.element is None:
            self.nameless_count += 1
        for warning in draft.warnings:
            self._warn(warning)

    def _staged_starts(self, element: Element) -> set[int | None]:
        """When the run's records of an element start, or those of any relator with its id."""
        alias = alias_of(element)
        keys = self._stage.with_aliases([alias]) if alias else [identity_hash(element.ontology_iri)]
        claims = chain.from_iterable(self._stage.claims(keys).values())
        return {claim.valid_from for claim in claims if claim.operation == "assert"}

    def _postpone(self, position: int, incoming: Incoming, resolver: Resolver, size: int) -> None:
        hashes, aliases = tuple(resolver.hashes), tuple(resolver.aliases)
        self._postponed.append(Waiting(position, _safe_to_keep(incoming), hashes, aliases))
        self._buffered_bytes += size

    def _accept(self, claim: Claim, incoming: Incoming) -> None:
        """Stage a claim, even one that breaks a shape, so that the gate's checks see it too."""
        self._gaps.watch(claim)
        self._claims.append(
            claim._replace(incoming=_safe_to_keep(incoming)) if self._keep_records else claim
        )
        self._buffered_bytes += len(claim.content.payload.text)
        if type(incoming.original) is RelatorInstance and (
            fault := _wrong_iri_fault(claim, incoming)
        ):
            self._reject(claim.position, incoming, [fault])

    def _reject(self, position: int, incoming: Incoming, faults: list[Fault]) -> None:
        as_given = _safe_to_keep(incoming).as_given if self._keep_records else None
        self._stage.reject(position, as_given, faults)

    def _flush(self) -> None:
        self._stage.add(self._claims)
        self._stage.sight(self._sightings)
        self._stage.postpone(self._postponed)
        self._claims, self._sightings, self._postponed, self._buffered_bytes = [], [], [], 0


def _incoming(record: Any, position: int) -> Incoming:
    if isinstance(record, Incoming):
        return _from_dump(record)
    original = record if type(record) is RelatorInstance else None
    if hasattr(record, "to_record"):
        record = record.to_record()
    if type(record) is not dict and isinstance(record, Mapping):
        record = dict(cast("Mapping[str, Any]", record))
    return _from_dump(Incoming(record, None, position, (), original))


def _from_dump(incoming: Incoming) -> Incoming:
    """Convert an element that `--json` printed to the equivalent record."""
    dump: Any = incoming.record
    if not (type(incoming.record) is dict and dump.keys() >= DUMP_KEYS):
        return incoming
    try:
        fields = {key: value for key, value in dump.items() if key not in ("type", REASONS_KEY)}
        return incoming._replace(record=PinnedElement.from_dump(fields).to_record(), original=dump)
    except InputError as error:
        return incoming._replace(record=None, problems=((None, str(error)),), original=dump)


def _safe_to_keep(incoming: Incoming) -> Incoming:
    """Copy a caller's record, which the caller may yet change. A file's records need no copy."""
    return incoming if incoming.file else incoming._replace(record=_copy_of(incoming.record))


def _wrong_iri_fault(claim: Claim, incoming: Incoming) -> Fault | None:
    """A `RelatorInstance` has told its caller its IRI, so it must not be pinned under another."""
    instance: RelatorInstance = incoming.original
    if instance.ontology_iri == claim.element.ontology_iri:
        return None
    error = BadValueError(
        f"this relator calls itself {instance.ontology_iri}, but the model makes it "
        f"{claim.element.ontology_iri}.",
        hint="Use the store's namespace, the object type, and RoleBinding.of with `ordered` as "
        "the role has it.",
    )
    return incoming.fault(error)


def _copy_of(record: object) -> object:
    """Copy the containers in a record, and share the rest. Any mapping becomes a dict."""
    copies: dict[int, tuple[object, object]] = {}

    def copied(value: Any, depth: int) -> object:
        if type(value) is str or depth > MAX_JSON_DEPTH:
            return value
        if known := copies.get(id(value)):
            return known[1]
        copy: object
        if isinstance(value, Mapping):
            items = cast("Mapping[object, object]", value).items()
            copy = {key: copied(item, depth + 1) for key, item in items}
        elif isinstance(value, list | tuple):
            members = [copied(item, depth + 1) for item in cast("list[object]", value)]
            copy = members if isinstance(value, list) else tuple(members)
        elif isinstance(value, set):
            copy = set(cast("set[object]", value))
        else:
            return value
        copies[id(cast(object, value))] = cast(object, value), copy
        return copy

    return copied(record, 0)
