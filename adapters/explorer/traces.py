"""A lineage as a tree, pruned to fit a page. Pruning never hides a warning."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from ...ontology.instants import from_micros
from ...pinning.ledger.identity import version_named
from ...pinning.read.lineage import Direction, LineageStep
from ...pinning.read.statuses import STATUS_WORDS, Status
from .caches.words import sort_key
from .pages import Standpoint

_DEPTH = 50
"""Each level takes a request or two, so a long chain is followed only this far."""
_STEPS_SHOWN = 40
_STEPS_READ: dict[Direction, int] = {"upstream": 2_000, "downstream": 200}
_COMING = {"corrected": "changes", "ended": "ends"}


class Fate(NamedTuple):
    """What later happened to a version, such as being corrected or ended."""

    word: str
    since: datetime | None
    is_warning: bool
    """False for a change dated in the future, which makes nothing stale yet."""


@dataclass
class Trace:
    step: LineageStep
    fate: Fate | None
    used_fate: Fate | None
    used_version: int | None
    further: "list[Trace]" = field(default_factory=list["Trace"])
    steps: int = 1
    """The number of steps from this one on."""
    left_out: int = 0
    warnings: int = 0
    """The number of warnings in this step and in all the steps beyond it."""
    warnings_left_out: int = 0


class Traces(NamedTuple):
    root: Trace | None
    is_partial: bool
    """True if the lineage has more steps than were read."""


def traces_of(at: Standpoint, reference: str, direction: Direction) -> Traces:
    lineage = at.store.lineage(
        reference,
        direction=direction,
        depth=_DEPTH + 1,
        limit=_STEPS_READ[direction],
        valid_at=from_micros(at.point.valid),
        **at.known,
    )
    now = from_micros(at.ledger.point().valid)
    below: defaultdict[str | None, list[Trace]] = defaultdict(list)
    followed: set[str] = set()
    traces = [_trace(step, now) for step in lineage.steps if step.depth <= _DEPTH]
    for trace in traces:
        # Only the first mention of an IRI is followed, which also cuts every cycle.
        if trace.step.iri not in followed:
            trace.further = below[trace.step.iri]
            followed.add(trace.step.iri)
        below[trace.step.parent].append(trace)
    for trace in reversed(traces):
        own = any(fate.is_warning for fate in (trace.fate, trace.used_fate) if fate)
        trace.warnings = int(own) + sum(further.warnings for further in trace.further)
        trace.steps = 1 + sum(further.steps for further in trace.further)
    _prune(traces[0], _STEPS_SHOWN)
    return Traces(traces[0], lineage.truncated or len(traces) < len(lineage.steps))


def _trace(step: LineageStep, now: datetime) -> Trace:
    def fate(status: Status | None, since: datetime | None) -> Fate | None:
        if status is None or status == "current":
            return None
        if status == "migrated":
            return Fate(STATUS_WORDS[status], None, is_warning=False)
        if status in _COMING and since and since > now:
            return Fate(_COMING[status], since, is_warning=False)
        return Fate(STATUS_WORDS[status], None if status == "retracted" else since, is_warning=True)

    used = version_named(step.used) if step.used else None
    return Trace(
        step,
        fate(step.status, step.changed_from),
        fate(step.used_status, step.used_changed_from),
        used and used.version,
    )


def _prune(trace: Trace, room: int) -> None:
    """Keep the agent first, then steps that lead to a warning, then source files, then others."""

    def rank(further: Trace) -> tuple[bool, bool, bool, str]:
        relation, name = further.step.relation, sort_key(further.step.label)
        return relation != "agent", not further.warnings, relation != "source", name

    ranked = sorted(trace.further, key=rank)
    # The agent ranks first, so two places are needed to keep a path to a warning.
    kept = max(room, 2) if any(further.warnings for further in ranked) else room
    trace.further, dropped = ranked[:kept], ranked[kept:]
    trace.left_out = sum(further.steps for further in dropped)
    trace.warnings_left_out = sum(further.warnings for further in dropped)
    share = max(room - len(trace.further), 0) // max(len(trace.further), 1)
    for further in trace.further:
        _prune(further, share)
