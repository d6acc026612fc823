"""What a revision changes in an element's life."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, cast

from ...ontology.terms import Triple, triples_of
from ..ledger.entries import Write
from .lives import Life, State, Tie


class Change(NamedTuple):
    """Over one interval, one state or none gives way to another."""

    iri: str
    start: int
    end: int
    before: State | None
    after: State | None
    write: Write
    is_whole_life: bool = False
    """Whether the element is new, and has no other state."""

    @property
    def alters_outline(self) -> bool:
        """Whether what refers to the element can tell: by its being there, its class, its time."""
        before, after = self.before, self.after
        return not (before and after and before.layout is after.layout) or after.form.stays_true

    def ties(self) -> Collection[Tie]:
        """Those that come or go. A tie names its layout, so they all do if that changes."""
        if self.before and self.after:
            return self.before.tie_set ^ self.after.tie_set
        state = self.before or self.after
        return state.ties if state else ()

    def triples(self) -> set[Triple]:
        """Those that come or go."""
        before, after = (
            {*triples_of(self.iri, state.node)} if state else set[Triple]()
            for state in (self.before, self.after)
        )
        return before ^ after


def changes(before: Life | None, after: Life, writes: Sequence[Write]) -> Iterator[Change]:
    """`before` is `None` for an element that is new."""
    if before is None:
        for state in after.states:
            yield Change(
                after.iri,
                state.start,
                state.end,
                None,
                state,
                cast(Write, state.entry),
                len(after.states) == 1,
            )
        return
    cuts = sorted({time for s in (*before.states, *after.states) for time in (s.start, s.end)})
    for start, end in pairwise(cuts):
        old, new = before.at(start)[0], after.at(start)[0]
        if (old and old.entry.content) != (new and new.entry.content):
            if new and isinstance(new.entry, Write):
                write = new.entry
            else:
                write = next(w for w in reversed(writes) if w.valid_from <= start < w.valid_to)
            yield Change(after.iri, start, end, old, new, write)
