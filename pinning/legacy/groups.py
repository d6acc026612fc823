"""Judges each *group*, the legacy records that share one hash, and plans how to split it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from ...ontology.errors import RefusedError
from ...ontology.instants import read_instant, to_micros
from ...ontology.names import quoted
from ...ontology.vocabulary import PIN
from ..intake.drafting import Draft
from ..intake.resolver import Resolver
from ..ledger.batching import batches
from ..ledger.entries import FUTURE, PAST, History, Revision, Write, time_text
from ..ledger.identity import identity_hash
from ..ledger.records import Incoming, Record
from ..ledger.timeline import Timeline, is_retracted
from ..pinner import Pinner
from ..read.ledger import Ledger
from .legacy import (
    GROUPS_AT_ONCE,
    RECORD_IRI,
    StoredText,
    TextValues,
    recovered_from,
    repair_of,
    stored_text,
    stored_texts,
    text_iri,
    undone,
    with_legacy_hashes,
)
from .reports import Credit, PlannedGroup, PlannedRecord, PlannedText, Verdict
from .rule import normalised
from .withdrawals import end_of, reaches, withdrawal_of, withdrawing


class Group:
    def __init__(self, digest: str, records: Sequence[StoredText]) -> None:
        self.hash = digest
        self.records = records

    @property
    def reference(self) -> str:
        """The old id if the group is one record that has an id, and otherwise the hash."""
        name = self.records[0].iri.removeprefix(RECORD_IRI)
        return self.hash if len(self.records) > 1 or "/" in name else unquote(name)

    @cached_property
    def verdict(self) -> Verdict:
        if self._conflicts:
            return "conflicting"
        if any(map(_differs, self.records)):
            return "recoverable"
        if all(map(_is_accounted_for, self.records)):
            return "unchanged"
        was_folded = any(len(r.values.originals) > 1 and _missing(r) for r in self.records)
        has_variants = len({record.values.text for record in self.records}) > 1
        return "possibly_conflated" if was_folded or has_variants else "unknown"

    def unresolved(self) -> Iterator[str]:
        yield from self._conflicts
        for record in () if self._conflicts else self.records:
            text, originals = record.values.text, record.values.originals
            if not originals:
                yield f"{record.iri}: no original was retained."
            elif missing := _missing(record):
                yield f"{record.iri}: missing originals: {len(missing)} of {len(originals)}."
            if _differs(record) and all(original.text != text for original in originals):
                yield f"{record.iri}: {quoted(text)} has no original, so it gets no successor."
            if _differs(record) and withdrawal_of(record.history):
                yield f"{record.iri}: its withdrawal covers only {quoted(text)}. Review the others."

    @cached_property
    def texts(self) -> dict[str, "_Evidence"]:
        """The evidence for each exact text that the records mention or withdraw, by IRI."""
        found: dict[str, _Evidence] = {}

        def evidence_for(scope: Sequence[str] | str, text: str) -> _Evidence:
            return found.setdefault(text_iri(scope, text), _Evidence(text, [], []))

        for record in self.records:
            scope = record.scope
            if self.verdict == "recoverable" and _differs(record):
                for original in record.values.originals:
                    if original.text is not None:
                        evidence_for(scope, original.text).originals.append((record, original))
            if record.values.text is not None and withdrawal_of(record.history):
                evidence_for(scope, record.values.text).withdrawn_in.append(record)
        return dict(sorted(found.items()))

    @cached_property
    def _conflicts(self) -> list[str]:
        found: list[str] = []
        for record in self.records:
            values = record.values
            if values.text is None:
                found.append(f"{record.iri}: it has no text.")
                continue
            if values.fields and not record.fits_its_hash:
                found.append(f"{record.iri}: its fields and text do not give its hash.")
            form = normalised(values.text)
            found += (
                f"{record.iri}: original {number} differs in more than case or spacing."
                for number, original in enumerate(values.originals, 1)
                if original.text is not None and normalised(original.text) != form
            )
        standing = (r for r in self.records if not is_retracted(r.history))
        if len({normalised(record.values.text or "") for record in standing}) > 1:
            found.append(f"{self.hash}: its records differ in more than case or spacing.")
        return found


class _Evidence(NamedTuple):
    text: str
    originals: list[tuple[StoredText, TextValues]]
    withdrawn_in: list[StoredText]


class GroupRepair(NamedTuple):
    """One line of a plan, its writes, and the repairs that have already written to its texts."""

    group: Group
    line: PlannedGroup
    revisions: list[Revision]
    repairs: set[str | None]


def all_groups(ledger: Ledger) -> Iterator[list[Group]]:
    """Yield every group once, a batch at a time."""
    object_type = ledger.catalog.layout(PIN.LegacyRecord).home.object_type
    found = stored_texts(ledger, ledger.scan("", [object_type]))
    seen_groups: set[str] = set()
    for batch in batches(found, GROUPS_AT_ONCE):
        groups = groups_of(ledger, {record.values.hash or "" for record in batch} - seen_groups)
        seen_groups.update(group.hash for group in groups if len(group.records) > 1)
        yield groups


def groups_of(ledger: Ledger, hashes: Collection[str]) -> list[Group]:
    members: defaultdict[str, list[StoredText]] = defaultdict(list)
    for one in with_legacy_hashes(ledger, hashes):
        if one.is_record and one.values.hash and one.values.hash in hashes:
            members[one.values.hash].append(one)
    return [Group(digest, records) for digest, records in members.items()]


def drafted(pinner: Pinner, record: Record, start: int = PAST, end: int = FUTURE) -> Write:
    """An `assert` of the record, which is read as `pin` would read it."""
    resolver = Resolver(pinner.ledger.catalog, pinner.ledger.references)
    draft = Draft(pinner.drafter, Incoming(record), resolver, None)
    claim = draft.claim(0)
    if claim is None or draft.faults:
        raise RefusedError(draft.faults)
    return Write("assert", start, end, claim.element, claim.content)


def start_of(all_values: Sequence[TextValues]) -> int:
    """The earliest time at which any of these was written, or `PAST` if one has no time."""
    return min(min(map(_micros, values.times), default=PAST) for values in all_values)


def withdrawn_field(since: int | None) -> bool | str:
    """A withdrawal as the key "withdrawn" gives it: false, true or a time."""
    return since is not None and since < FUTURE and (time_text(since) or True)


class Splitter:
    """Plans a batch of groups. It reads only the ledger, so an edited plan cannot supply a text."""

    def __init__(self, pinner: Pinner, groups: Sequence[Group], repair: str) -> None:
        self._pinner = pinner
        self._ledger = pinner.ledger
        self._groups = groups
        self._repair = repair
        keys = [identity_hash(iri) for group in groups for iri in group.texts]
        self._stored = self._ledger.histories(keys)
        self._undone = undone(self._ledger, self._stored.values())

    def steps(self) -> list[GroupRepair]:
        return [self._step(group) for group in self._groups]

    def _step(self, group: Group) -> GroupRepair:
        histories = {iri: self._stored.get(identity_hash(iri), []) for iri in group.texts}
        texts: list[PlannedText] = []
        revisions: list[Revision] = []
        for iri, evidence in group.texts.items():
            if evidence.originals or histories[iri]:
                text, writes = self._successor(iri, evidence, histories[iri])
                texts.append(text)
                if writes:
                    revisions.append(Revision(histories[iri], writes))
        read = {record.iri: record.history for record in group.records} | histories
        line = PlannedGroup(
            hash=group.hash,
            verdict=group.verdict,
            records=tuple(map(_planned_record, group.records)),
            successors=tuple(texts),
            unresolved=tuple(group.unresolved()),
            read={iri: len(history) for iri, history in read.items()},
        )
        return GroupRepair(
            group, line, revisions, {repair_of(e) for h in histories.values() for e in h}
        )

    def _successor(
        self, iri: str, evidence: _Evidence, history: History
    ) -> tuple[PlannedText, list[Write]]:
        text = stored_text(self._ledger, history)
        withdrawal = withdrawal_of(history)
        is_new = not history or (is_retracted(history) and withdrawal is None)
        is_equal = is_new or (text is not None and text.values.text == evidence.text)
        writes = self._recovery(iri, evidence, None if is_new else text) if is_equal else []
        action = ("create" if is_new else "link") if writes else "leave"
        for record in evidence.withdrawn_in if is_equal else ():
            if (carried := withdrawal_of(record.history)) and reaches(carried, history):
                derived_from = record.version_iri(self._ledger), self._repair
                writes += withdrawing([*history, *writes], carried.since, derived_from)
        planned = PlannedText(
            iri=iri,
            text=evidence.text,
            action="withdraw" if writes and action == "leave" else action,
            withdrawn=withdrawn_field(end_of([*history, *writes])),
            originals=tuple(_credit(original) for _, original in evidence.originals),
        )
        return planned, writes

    def _recovery(self, iri: str, evidence: _Evidence, existing: StoredText | None) -> list[Write]:
        """Assert a successor. One that is pinned already keeps its interval, and gains credits."""
        if not evidence.originals:
            return []
        records = {record.assertion.identity_hash: record for record, _ in evidence.originals}
        originals = [original for _, original in evidence.originals]
        derived_from = {
            self._repair,
            *(record.version_iri(self._ledger) for record in records.values()),
        }
        if existing is None:
            old = evidence.originals[0][0].values
            values = TextValues(evidence.text, fields=old.fields, hash=old.hash)
            values, start, end = values.with_credits_of(originals), start_of(originals), FUTURE
        else:
            stretch = Timeline(existing.history).last_starting_before()
            values = existing.values.with_credits_of(originals)
            is_linked = records.keys() <= recovered_from(existing.history, self._undone)
            if stretch is None or (is_linked and values == existing.values.with_credits_of(())):
                return []
            start, end, _ = stretch
            derived_from |= set(existing.assertion.derived_from) - {
                repair_of(existing.assertion) or ""
            }
        write = drafted(self._pinner, values.to_record(iri, PIN.ExactText), start, end)
        return [write._replace(derived_from=tuple(sorted(derived_from)))]


def _differs(record: StoredText) -> bool:
    return any(o.text not in (None, record.values.text) for o in record.values.originals)


def _missing(record: StoredText) -> list[TextValues]:
    return [original for original in record.values.originals if original.text is None]


def _is_accounted_for(record: StoredText) -> bool:
    return bool(record.values.originals) and not _missing(record)


def _planned_record(record: StoredText) -> PlannedRecord:
    withdrawal = withdrawal_of(record.history)
    return PlannedRecord(
        iri=record.iri,
        text=record.values.text,
        withdrawn=withdrawn_field(withdrawal and withdrawal.since),
        missing_originals=tuple(map(_credit, _missing(record))),
    )


def _credit(original: TextValues) -> Credit:
    producer, source, time = (
        next(iter(values), None)
        for values in (original.producers, original.sources, original.times)
    )
    return Credit(producer=producer, source=source, time=time)


def _micros(time: str) -> int:
    return to_micros(read_instant(time))
