"""Taking what one run said out of an element's sources. `earlier` has them as before the run."""

from collections.abc import Mapping, Sequence

from ..feeds.folding import Folder
from ..feeds.sources import Sources, correction_number
from ..ledger.entries import Entry, History
from ..ledger.marks import PINNED, REWRITES, Marks
from ..ledger.spans import outside, union
from ..pins.element import believed_timeline, within


def restore_extracts(
    sources: Sources, earlier: Sources, times: Mapping[str, Sequence[int]], after: Folder
) -> None:
    """An extract that the run replaced says again what it did. One that it added is gone."""
    for feed, restored in times.items():
        extracts, statements = after.extracts(feed), sources.statements[feed]
        if extracts.by_time.keys() == set(restored):
            sources.statements[feed] = earlier.statements[feed]
            continue
        for as_of in restored:
            is_back = as_of in extracts.by_time
            said = earlier.statements[feed].at(as_of) if is_back else statements.at(as_of - 1)
            if not said.says_the_same_as(statements.at(as_of)) or statements.is_first_said_at(
                as_of
            ):
                statements.set(as_of, said, extracts.after(as_of))


def restore_corrections(
    sources: Sources, earlier: Sources, own: Marks, marks: Marks, is_migration: bool = False
) -> None:
    """`own` are the run's marks. The run may also have changed the earlier pins, by a revert.
    Only a migration's rewrites are taken back, since others came with rows and do no harm."""
    last = {mark.key: mark for mark in marks}
    for mark in own:
        if mark.topic == PINNED and last[mark.key] == mark:
            sources.pinned = earlier.pinned
        elif mark.topic == REWRITES and is_migration:
            sources.rewrites = earlier.rewrites
        elif (number := correction_number(mark)) in earlier.corrections:
            sources.corrections[number] = earlier.corrections[number]
        else:
            sources.corrections.pop(number, None)
    sources.corrections = dict(sorted(sources.corrections.items()))


def restore_earlier_pins(sources: Sources, written: Sequence[Entry], before: History) -> None:
    """The run pinned the element before any feed held it, so its entries lie under the feeds."""
    touched = union((entry.valid_from, entry.valid_to) for entry in written)
    kept = [
        row._replace(start=start, end=end)
        for row in sources.pinned
        for start, end in outside(touched, *row.interval)
    ]
    timeline = believed_timeline(before)
    restored = [
        sources.row_of(entry)._replace(start=start, end=end)
        for interval in touched
        for start, end, entry in within(timeline, *interval)
    ]
    sources.pinned = sorted([*kept, *restored], key=lambda row: row.interval)
