"""What a source is credited with, and in which row. `blame` and `conflicts` both ask."""

from collections.abc import Sequence

from .facts import EXISTS, is_erased
from .pieces import Voice
from .rows import Row
from .sources import Sources
from .statements import SILENCE
from .wording import values_of


def is_known_to_give(sources: Sources, voice: Voice, name: str) -> bool:
    """Nothing tells which properties a row had if it was erased whole. The fold takes it to give
    them all, so that no lower source shows through, but that is nothing that the row said."""
    payload = voice.row.content.payload
    return (
        not is_erased(voice.facts[name]) or sources.texts.readable(payload).erased_keys is not None
    )


def first_row(sources: Sources, voice: Voice, name: str, values: Sequence[object]) -> Row:
    """Go back through the feed's statements for as long as they gave these values."""

    def gives_them(row: Row) -> bool:
        given = values_of(name, sources.facts(row) | {EXISTS: True}, sources.catalog)
        return all(value in given for value in values)

    first = voice.row
    said = sources.statements.get(voice.feed or "", ())
    statements = [statement for _, statement in said if statement != SILENCE]
    while statements and first not in statements.pop().rows:
        pass
    for statement in reversed(statements):
        start, end = first.interval
        rows = (row for row in statement.rows if row.interval[0] < end and start <= row.interval[1])
        if (earlier := next(filter(gives_them, reversed([*rows])), None)) is None:
            break
        first = earlier
    return first
