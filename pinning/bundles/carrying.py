"""Carrying one element's sources over from another store, and joining them to ours."""

from bisect import bisect_left
from collections.abc import Callable, Container, Mapping
from itertools import groupby
from typing import Literal, TypeAlias

from ..feeds.corrections import Correction
from ..feeds.extracts import Extracts
from ..feeds.facts import Facts, content_of, erased_in
from ..feeds.migrated import Migrated
from ..feeds.rewrites import Rewrite, RowKey, key_of
from ..feeds.rows import Row
from ..feeds.sources import Sources, correction_number
from ..feeds.statements import NO_ROWS, Statement, Statements
from ..ledger.citations import Citation
from ..ledger.entries import FUTURE, Content, Payload
from ..ledger.marks import CORRECTION, Mark, Marks
from ..ledger.secrets import keys_with_secret, secrets_in
from ..ledger.spans import sweep

_Owner: TypeAlias = Literal["ours", "theirs", "both"]


class MergedFeed:
    """One feed's extracts after the merge, and which store each of them is from."""

    def __init__(self, ours: Extracts, theirs: Extracts, merged: Extracts) -> None:
        self.times = merged.times
        self.has_changed = ours.values != merged.values
        self.owners: dict[int, _Owner] = {}
        for time, value in merged.values.items():
            is_ours, is_theirs = ours.values.get(time) == value, theirs.values.get(time) == value
            self.owners[time] = "both" if is_ours and is_theirs else "ours" if is_ours else "theirs"
        self.turns = [next(times) for _, times in groupby(self.times, self.owners.get)]
        """The times of the extracts that are not from the same store as the one before."""


class Carrier:
    """It changes `ours`. A carried row is written in today's names, and cites the merge."""

    def __init__(
        self, ours: Sources, theirs: Sources, marks: Marks, our_iri: Callable[[str], str]
    ) -> None:
        """`marks` are ours. `our_iri` translates the IRI of one of their versions."""
        self.erasures: dict[str, Mark] = {}
        """The marks that stand for erased values in the carried rows, by topic."""
        self._ours = ours
        self._theirs = theirs
        self._marks = marks
        self._our_iri = our_iri
        self._migrated = Migrated(theirs)
        self._rewritten = {key_of(rewrite.said) for rewrite in theirs.rewrites}
        self._carried: set[RowKey] = set()
        self._ambiguous = self._read_in_two_ways()

    def statements(self, feed: str, merged: MergedFeed, rematched: Container[str]) -> None:
        """Each extract says what it said in its own store. Of one that both have, ours stands,
        except for the rows that they have matched otherwise."""
        ours, theirs = self._ours.statements[feed], self._theirs.statements[feed]
        indexes = (bisect_left(merged.times, time) for time, _ in (*ours, *theirs))
        times = {*merged.turns, *(merged.times[i] for i in indexes if i < len(merged.times))}
        changes: list[tuple[int, Statement]] = []
        for time in sorted(times):
            statement, said = ours.at(time), theirs.at(time)
            has_moved = any(key in rematched for s in (statement, said) for key in _own_keys(s))
            is_taken = merged.owners[time] in ("theirs", "both" if has_moved else None)
            if is_taken:
                statement = said._replace(rows=tuple(self._row(row, feed) for row in said.rows))
            is_stored = not is_taken and ours.is_first_said_at(time)
            if is_stored or not statement.says_the_same_as(changes[-1][1] if changes else NO_ROWS):
                changes.append((time, statement))
        self._ours.statements[feed] = Statements(changes)

    def earlier_pins(self, at_base: Sources) -> None:
        """`at_base` has their sources as we last saw them. The later pin goes on top."""
        ours, theirs = self._ours, self._theirs
        mine, base, their = map(_pinned_facts, (ours, at_base, theirs))
        if their in (base, mine):
            return
        rows = [(theirs.time_of(row.citation.commit), self._row(row)) for row in theirs.pinned]
        rows += [(ours.time_of(row.citation.commit), row) for row in ours.pinned if mine != base]
        rows.sort(key=lambda timed: timed[0])
        ours.pinned = [
            rows[max(present)][1]._replace(start=start, end=None if end == FUTURE else end)
            for start, end, present in sweep((*r.interval, n) for n, (_, r) in enumerate(rows))
            if present
        ]

    def corrections(self, their_marks: Marks, base: int) -> None:
        """Those that they have made, withdrawn or put back since their commit `base`."""
        ours, theirs = self._ours, self._theirs
        of_corrections = [mark for mark in their_marks if mark.topic.startswith(CORRECTION)]
        seen = {correction_number(mark) for mark in of_corrections if mark.commit <= base}
        news = {correction_number(mark) for mark in of_corrections if mark.commit > base}
        if not (news or theirs.holdings):
            return
        had = {_identity(ours, each) for each in _corrections_ever(ours, self._marks).values()}
        held = {_identity(ours, each): number for number, each in ours.corrections.items()}
        for number, correction in _corrections_ever(theirs, their_marks).items():
            # Those of a format-2 store are worked out from its versions, and have no marks.
            if number in seen and number not in news:
                continue
            identity = _identity(theirs, correction)
            if number not in theirs.corrections:
                ours.corrections.pop(held.get(identity, 0), None)
            elif identity not in held and (number in seen or identity not in had):
                ours.correct(self._correction(correction))

    def _correction(self, correction: Correction) -> Correction:
        current = self._ours.catalog.renames.current
        return correction._replace(
            said=self._row(correction.said),
            changed=tuple(map(current, correction.changed)),
            corrected=correction.corrected and self._row(correction.corrected),
            known=tuple(map(self._row, correction.known)),
            made_at=self._theirs.time_of_correction(correction),
        )

    def _row(self, row: Row, feed: str | None = None) -> Row:
        """The row, whose rewrite goes into our sources if it has one."""
        migrated, said = self._migrated, self._theirs.facts(row)
        used = tuple(sorted(set(map(self._our_iri, row.derived_from))))
        carried = row._replace(derived_from=used, citation=Citation(), written_in=0)
        if key_of(row)[1:] in self._ambiguous and migrated.changes(row):
            return carried._replace(content=self._content(migrated.facts(row)))
        carried = carried._replace(content=self._content(said, row.content.payload))
        if key_of(row) in self._rewritten and key_of(carried) not in self._carried:
            self._carried.add(key_of(carried))
            result = None if migrated.failed_in(row) else Row(self._content(migrated.facts(row)))
            self._ours.rewrites.append(Rewrite(feed, Row(carried.content), result))
        return carried

    def _content(self, facts: Facts, stored: Payload | None = None) -> Content:
        """What either store has erased stays out, and is marked as erased here."""
        catalog, texts = self._ours.catalog, self._ours.texts
        content = content_of(facts, catalog)
        is_partial = stored is not None and stored.is_erased
        sha256 = stored.sha256 if stored and is_partial else content.payload.sha256
        keys = keys_with_secret(content, secrets_in(self._marks), catalog, catalog)
        keys += map(catalog.layout(*content.types).name_of, erased_in(facts) if is_partial else ())
        if not texts.was_erased(payload := content.payload._replace(sha256=sha256)):
            if not (keys or is_partial):
                return content
            erasing = texts.erasure(payload, keys, "It was erased before it was merged.")
            self.erasures |= {mark.topic: mark for mark in erasing}
        return content._replace(payload=Payload("", sha256))

    def _read_in_two_ways(self) -> set[RowKey]:
        """Values that they were told both before and after a migration. Here, one commit has both
        rows, so a rewrite could not tell them apart."""
        readings: dict[RowKey, set[str]] = {}
        for row, _, _ in self._theirs.rows_ever([]) if self._rewritten else ():
            changes = sorted(self._migrated.changes(row).items())
            readings.setdefault(key_of(row)[1:], set()).add(repr(changes))
        return {key for key, found in readings.items() if len(found) > 1}


def _own_keys(statement: Statement) -> list[str]:
    """The rows with ids of their own whose match decides where the statement belongs."""
    own = [statement.own.key] if statement.own else []
    return [*own, *(key for row in statement.rows for key in row.via)]


def _pinned_facts(sources: Sources) -> list[object]:
    migrated = Migrated(sources)
    return [(r.interval, migrated.facts(r._replace(derived_from=()))) for r in sources.pinned]


def _corrections_ever(sources: Sources, marks: Marks) -> Mapping[int, Correction]:
    made = [mark for mark in marks if mark.value is not None]
    return sources.with_marks(made).corrections | sources.corrections


def _identity(sources: Sources, correction: Correction) -> object:
    """What tells it from other corrections, in every store that has it."""
    changed = map(sources.catalog.renames.current, correction.changed)
    return sources.time_of_correction(correction), *correction[:2], correction.lasting, *changed
