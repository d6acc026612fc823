"""What may follow what in one element's life: it keeps its Kind, and its lifecycle's order."""

from collections.abc import Iterator
from itertools import pairwise

from ....ontology.catalog import Catalog
from ....ontology.layout import Layout
from ....ontology.names import local_name, with_article
from ...ledger.display import display_name
from ...ledger.entries import FUTURE, Revision, Write, time_text
from ...ledger.limits import MAX_COMMIT_BYTES
from ...ledger.timeline import Timeline, ends_all_time, timeline_after
from ..objections import Objection
from .rule import Proposal, WriteRule


class Succession(WriteRule):
    def objections(self, proposal: Proposal) -> Iterator[Objection]:
        for revision in proposal.revisions:
            if revision.history or len(revision.writes) > 1:
                yield from _too_large(revision, self.catalog)
                yield from _change_of_kind(revision, self.catalog)
                yield from _undeclared_transitions(revision, self.catalog)
            if revision.history:
                for objection in _replaced_events(revision, self.catalog):
                    yield objection._replace(blocks=proposal.strictness.refuses(), is_waivable=True)


def _too_large(revision: Revision, catalog: Catalog) -> Iterator[Objection]:
    """The new versions of one element go into one commit."""
    if len(revision.writes) > 1 and revision.size > MAX_COMMIT_BYTES:
        name, limit = _name(revision.writes[0], catalog), MAX_COMMIT_BYTES // 2**20
        problem = f"{name}: its new versions are past the {limit} MiB of a commit."
        for write in revision.writes:
            yield Objection(write, "too-large", problem, "Pin fewer at once.")


def _change_of_kind(revision: Revision, catalog: Catalog) -> Iterator[Objection]:
    """An element that had no Kind may gain one, and must then keep it."""
    held: Layout | None = None
    held_since = FUTURE
    for span in *revision.history, *revision.writes:
        if ends_all_time(span):
            held, held_since = None, FUTURE  # Its creation was reverted.
        if span.operation != "assert":
            continue
        layout = catalog.layout(*span.content.types)
        if held and isinstance(span, Write) and set(held.id_spaces).isdisjoint(layout.id_spaces):
            is_before_any_kind = not layout.id_spaces and span.valid_to <= held_since
            if not is_before_any_kind:
                was = with_article(local_name(held.home.owner))
                yield Objection(
                    span,
                    "kind",
                    f"{_name(span, catalog)}: it is {was}, "
                    f"and cannot become {with_article(layout.name)}: "
                    "an element never changes its Kind.",
                    "Mend its type, or give it its own IRI.",
                )
                return
        if layout.id_spaces:
            held, held_since = held or layout, min(held_since, span.valid_from)


def _replaced_events(revision: Revision, catalog: Catalog) -> Iterator[Objection]:
    """Two kinds of event may share an id space, but one must not replace the other.

    Once the first is wholly replaced the graph conforms, so only the write can tell.
    """
    believed, after = Timeline(revision.history), timeline_after(revision)
    for write in revision.writes:
        new = catalog.layout(*write.content.types)
        if write.operation == "assert" and new.kind == "perdurant":
            for stretch in believed.stretches(write.valid_from, write.valid_to):
                old = catalog.layout(*stretch.entry.content.types)
                is_left = any(s.entry.content.types == old.types for s in after.stretches())
                if catalog.taxonomy.disjoint_pair(old.classes | new.classes) and not is_left:
                    yield Objection(
                        write,
                        "rigidity",
                        f"{_name(write, catalog)}: it is {with_article(old.name)}, and "
                        f"{with_article(new.name)} with the same id would replace it.",
                        "Give each its own id, or each class its own pin:objectType. If its type "
                        "was wrong, retract it first.",
                    )
                    return


def _undeclared_transitions(revision: Revision, catalog: Catalog) -> Iterator[Objection]:
    """Every change of state that the writes make along valid time must be declared."""
    lifecycle = catalog.layout(*revision.writes[0].content.types).lifecycle
    if lifecycle is None:
        return
    for before, after in pairwise(timeline_after(revision).stretches()):
        write = next((s.entry for s in (after, before) if isinstance(s.entry, Write)), None)
        old, new = before.entry.content.state, after.entry.content.state
        if write is None or old == new or not (old in lifecycle.states and new in lifecycle.states):
            continue
        if new not in (allowed := lifecycle.successors(old)):
            onward = f"can go to {', '.join(sorted(allowed))}" if allowed else "goes no further"
            yield Objection(
                write,
                "transition",
                f'{_name(write, catalog)}: no transition is declared from "{old}" to "{new}" '
                f"(at {time_text(after.start)}).",
                f'From "{old}" it {onward}.',
            )


def _name(write: Write, catalog: Catalog) -> str:
    return display_name(write, catalog.namespace)
