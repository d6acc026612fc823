"""The records of one legacy hash: what the evidence says about them, and how to split them."""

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
    Held,
    Wording,
    held,
    recovered_from,
    repair_of,
    sharing,
    text_iri,
    undone,
)
from .reports import Credit, PlannedGroup, PlannedRecord, PlannedText, Verdict
from .rule import normalised
from .withdrawals import reaches, withdrawal_of, withdrawing


class Group:
    def __init__(self, digest: str, records: Sequence[Held]) -> None:
        self.hash = digest
        self.records = records

    @property
    def reference(self) -> str:
        """The old id, if one names the whole group; else the hash."""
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
        was_folded = any(len(r.wording.originals) > 1 and _missing(r) for r in self.records)
        has_variants = len({record.wording.text for record in self.records}) > 1
        return "possibly_conflated" if was_folded or has_variants else "unknown"

    def unresolved(self) -> Iterator[str]:
        yield from self._conflicts
        for record in () if self._conflicts else self.records:
            text, originals = record.wording.text, record.wording.originals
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
        """The exact texts that the records have something to say about, by IRI."""
        found: dict[str, _Evidence] = {}

        def about(scope: Sequence[str] | str, text: str) -> _Evidence:
            return found.setdefault(text_iri(scope, text), _Evidence(text, [], []))

        for record in self.records:
            scope = record.scope
            if self.verdict == "recoverable" and _differs(record):
                for original in record.wording.originals:
                    if original.text is not None:
                        about(scope, original.text).originals.append((record, original))
            if record.wording.text is not None and withdrawal_of(record.history):
                about(scope, record.wording.text).withdrawn_in.append(record)
        return dict(sorted(found.items()))

    @cached_property
    def _conflicts(self) -> list[str]:
        found: list[str] = []
        for record in self.records:
            wording = record.wording
            if wording.text is None:
                found.append(f"{record.iri}: it has no text.")
                continue
            if wording.fields and not record.fits_its_hash:
                found.append(f"{record.iri}: its fields and text do not give its hash.")
            form = normalised(wording.text)
            found += (
                f"{record.iri}: original {number} differs in more than case or spacing."
                for number, original in enumerate(wording.originals, 1)
                if original.text is not None and normalised(original.text) != form
            )
        standing = (r for r in self.records if not is_retracted(r.history))
        if len({normalised(record.wording.text or "") for record in standing}) > 1:
            found.append(f"{self.hash}: its records differ in more than case or spacing.")
        return found


class _Evidence(NamedTuple):
    text: str
    originals: list[tuple[Held, Wording]]
    withdrawn_in: list[Held]


class GroupRepair(NamedTuple):
    """One line of a plan, the writes that carry it out, and the repairs that have written here."""

    group: Group
    line: PlannedGroup
    revisions: list[Revision]
    repairs: set[str | None]


def all_groups(ledger: Ledger) -> Iterator[list[Group]]:
    """A batch at a time."""
    object_type = ledger.catalog.layout(PIN.LegacyRecord).home.object_type
    found = filter(None, (held(ledger, h) for h in ledger.scan("", [object_type])))
    met_again: set[str] = set()
    for batch in batches(found, GROUPS_AT_ONCE):
        groups = groups_of(ledger, {record.wording.hash or "" for record in batch} - met_again)
        met_again.update(group.hash for group in groups if len(group.records) > 1)
        yield groups


def groups_of(ledger: Ledger, hashes: Collection[str]) -> list[Group]:
    members: defaultdict[str, list[Held]] = defaultdict(list)
    for one in sharing(ledger, hashes):
        if one.is_record and one.wording.hash and one.wording.hash in hashes:
            members[one.wording.hash].append(one)
    return [Group(digest, records) for digest, records in members.items()]


def drafted(pinner: Pinner, record: Record, start: int = PAST, end: int = FUTURE) -> Write:
    """An `assert` of the record, which is read as `pin` would read it."""
    resolver = Resolver(pinner.ledger.catalog, pinner.ledger.references)
    draft = Draft(pinner.drafter, Incoming(record), resolver, None)
    claim = draft.claim(0)
    if claim is None or draft.faults:
        raise RefusedError(draft.faults)
    return Write("assert", start, end, claim.element, claim.content)


def start_of(wordings: Sequence[Wording]) -> int:
    """When the first was written; unbounded if any has no time."""
    return min(min(map(_micros, wording.times), default=PAST) for wording in wordings)


def withdrawn_text(since: int | None) -> bool | str:
    """As the input writes it: false, true or a time."""
    return since is not None and since < FUTURE and (time_text(since) or True)


class Splitter:
    """Plans a batch of groups from the ledger alone, so that nothing else can supply a text."""

    def __init__(self, pinner: Pinner, groups: Sequence[Group], repair: str) -> None:
        self._pinner = pinner
        self._ledger = pinner.ledger
        self._groups = groups
        self._repair = repair
        keys = [identity_hash(iri) for group in groups for iri in group.texts]
        self._stored = self._ledger.histories(keys)
        self._undone = undone(self._ledger, (e for h in self._stored.values() for e in h))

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
        text = held(self._ledger, history)
        withdrawal = withdrawal_of(history)
        is_new = not history or (is_retracted(history) and withdrawal is None)
        is_equal = is_new or (text is not None and text.wording.text == evidence.text)
        writes = self._recovery(iri, evidence, None if is_new else text) if is_equal else []
        action = ("create" if is_new else "link") if writes else "leave"
        for record in evidence.withdrawn_in if is_equal else ():
            if (carried := withdrawal_of(record.history)) and reaches(carried, history):
                marks = record.version_iri(self._ledger), self._repair
                writes += withdrawing([*history, *writes], carried.since, marks)
        last = Timeline([*history, *writes]).last_starting_before()
        planned = PlannedText(
            iri=iri,
            text=evidence.text,
            action="withdraw" if writes and action == "leave" else action,
            withdrawn=withdrawn_text(last.end if last else PAST),
            originals=tuple(_credit(original) for _, original in evidence.originals),
        )
        return planned, writes

    def _recovery(self, iri: str, evidence: _Evidence, existing: Held | None) -> list[Write]:
        """A text that is already pinned gains the originals' credits, and keeps its interval."""
        if not evidence.originals:
            return []
        records = {record.said.identity_hash: record for record, _ in evidence.originals}
        originals = [original for _, original in evidence.originals]
        marks = {self._repair, *(record.version_iri(self._ledger) for record in records.values())}
        if existing is None:
            old = evidence.originals[0][0].wording
            wording = Wording(evidence.text, fields=old.fields, hash=old.hash)
            wording, start, end = wording.with_credits_of(originals), start_of(originals), FUTURE
        else:
            stretch = Timeline(existing.history).last_starting_before()
            wording = existing.wording.with_credits_of(originals)
            is_linked = records.keys() <= recovered_from(existing.history, self._undone)
            if stretch is None or (is_linked and wording == existing.wording.with_credits_of(())):
                return []
            start, end, _ = stretch
            marks |= set(existing.said.derived_from) - {repair_of(existing.said) or ""}
        write = drafted(self._pinner, wording.to_record(iri, PIN.ExactText), start, end)
        return [write._replace(derived_from=tuple(sorted(marks)))]


def _differs(record: Held) -> bool:
    return any(o.text not in (None, record.wording.text) for o in record.wording.originals)


def _missing(record: Held) -> list[Wording]:
    return [original for original in record.wording.originals if original.text is None]


def _is_accounted_for(record: Held) -> bool:
    return bool(record.wording.originals) and not _missing(record)


def _planned_record(record: Held) -> PlannedRecord:
    withdrawal = withdrawal_of(record.history)
    return PlannedRecord(
        iri=record.iri,
        text=record.wording.text,
        withdrawn=withdrawn_text(withdrawal and withdrawal.since),
        missing_originals=tuple(map(_credit, _missing(record))),
    )


def _credit(original: Wording) -> Credit:
    producer, source, time = (
        next(iter(values), None)
        for values in (original.producers, original.sources, original.times)
    )
    return Credit(producer=producer, source=source, time=time)


def _micros(time: str) -> int:
    return to_micros(read_instant(time))
