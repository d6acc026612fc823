"""A way in which the graph breaks its model, and for how long."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any, NamedTuple

from ...ontology.constraints import Severity
from ...shapes.compiled import ShapeViolation
from ..ledger.entries import FUTURE, PAST, time_text
from ..ledger.spans import Interval, outside, union
from .objections import Objection

MOST_OTHERS = 10


class Finding(NamedTuple):
    """For example: by the rule "cardinality", person/ann has two marriages from 2005 to 2010."""

    rule: str
    element: str
    start: int
    end: int
    problem: str
    path: str | None = None
    """The IRI of the property at fault."""
    others: tuple[str, ...] = ()
    """A few of the other elements that are involved."""
    hint: str | None = None
    severity: Severity = "violation"
    component: str | None = None
    """SHACL's name for the constraint, if it is a shape's."""
    about: Hashable = None
    """What identifies it among the element's findings, if `problem` can change its wording."""
    excess: int = 0
    """By how many a count is out. Raising this is a new fault, and lowering it is not."""
    is_incomplete: bool = False
    """True if more data could mend it, with nothing stored being false. If not, it is a
    contradiction. What a shape demands is never merely incomplete."""
    objection: Objection | None = None
    """If the fault lies in one planned record, what that record is told. One that blocks makes
    the record wrong in itself, so that no setting lets it in."""

    @property
    def identity(self) -> Hashable:
        return self.rule, self.element, self.path, self.about or self.problem

    def is_as_bad_as(self, other: "Finding") -> bool:
        return self.excess >= other.excess and (other.is_incomplete or not self.is_incomplete)


def shape_finding(violation: ShapeViolation, iri: str, when: Interval, *others: str) -> Finding:
    finding = Finding("shape", iri, *when, violation.message, violation.path, others[:MOST_OTHERS])
    return finding._replace(severity=violation.severity, component=violation.component)


def joined(findings: Iterable[Finding]) -> list[Finding]:
    """The findings with their adjoining intervals merged, earliest first."""
    groups: defaultdict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        record = finding.objection and id(finding.objection.write)
        groups[finding.identity, finding.problem, finding.is_incomplete, record].append(finding)
    whole = [finding for group in groups.values() for finding in _merged(group)]
    return sorted(whole, key=lambda finding: (finding.start, finding.rule, finding.problem))


def introduced(after: Iterable[Finding], before: Iterable[Finding]) -> list[Finding]:
    """The findings, over the times at which they did not hold before."""
    earlier: defaultdict[Hashable, list[Finding]] = defaultdict(list)
    for finding in before:
        earlier[finding.identity].append(finding)
    found: list[Finding] = []
    for finding in after:
        as_bad = (old for old in earlier[finding.identity] if old.is_as_bad_as(finding))
        held = union((old.start, old.end) for old in as_bad)
        found += (
            finding._replace(start=start, end=end)
            for start, end in outside(held, finding.start, finding.end)
        )
    return found


def period(start: int, end: int) -> str:
    """`from 2005-01-01 to 2010-01-01`, or as much of that as is bounded."""
    first, last = day_or_time(start), day_or_time(end)
    if start == PAST:
        return "at all times" if end == FUTURE else f"until {last}"
    return f"from {first} on" if end == FUTURE else f"from {first} to {last}"


def day_or_time(time: int) -> str:
    return (time_text(time) or "").removesuffix("T00:00:00Z")


def latest_arrivals(present: dict[Any, int]) -> tuple[str, ...]:
    """The last few elements to enter a piece of a sweep, which a message names."""
    iris = (item for item in reversed(present) if isinstance(item, str))
    return tuple(sorted(islice(iris, MOST_OTHERS)))


def _merged(alike: list[Finding]) -> list[Finding]:
    merged: list[Finding] = []
    for finding in sorted(alike, key=lambda finding: finding.start):
        if merged and finding.start <= (last := merged[-1]).end:
            others = tuple(dict.fromkeys([*last.others, *finding.others]))[:MOST_OTHERS]
            merged[-1] = last._replace(end=max(last.end, finding.end), others=others)
        elif finding.start < finding.end:
            merged.append(finding)
    return merged
