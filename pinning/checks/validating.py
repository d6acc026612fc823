"""`validate`: every element against every rule, across all valid time."""

from collections.abc import Callable, Iterator
from typing import Literal

from pydantic import AwareDatetime

from ..ledger.batching import batches
from ..ledger.commits import Frozen
from ..ledger.entries import moment
from ..ledger.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ..read.ledger import Ledger
from .findings import Finding
from .rulebook import Rulebook
from .value_index import OpenIndex, ValueIndex, history_size
from .world import World


class Violation(Frozen):
    """One way in which an element breaks the model, over the longest interval that it does so.

    A bound of `None` is unbounded. Elements and the property are given by their IRIs.
    """

    rule: str
    severity: Literal["error", "warning", "info"]
    element: str
    name: str
    """The element, as people are shown it."""
    message: str
    valid_from: AwareDatetime | None
    valid_to: AwareDatetime | None
    others: tuple[str, ...] = ()
    """Up to ten of the other elements that are involved."""
    property: str | None = None
    component: str | None = None
    """For a shape, SHACL's name for the constraint, such as `MinCount`."""
    incomplete: bool = False
    """True if the data is only incomplete by the ontology, and contradicts nothing."""


def validate(
    ledger: Ledger,
    rules: Rulebook,
    new_index: OpenIndex,
    known_at: int,
    valid_at: int | None,
    on_progress: Callable[[int], object] | None,
) -> Iterator[Violation]:
    """In the order of the elements' identity hashes."""
    done = 0
    with ValueIndex(ledger, new_index) as values:
        world = World(ledger, values, known_at=known_at)
        for histories in batches(ledger.scan(), BATCH_ELEMENTS, MAX_COMMIT_BYTES, history_size):
            lives = world.adopt((history, ()) for history in histories)
            if valid_at is not None:
                lives = [life for life in lives if life.at(valid_at)[0]]
            world.expect(lives)
            for life in lives:
                for finding in rules.findings(life, world):
                    if valid_at is None or finding.start <= valid_at < finding.end:
                        yield _violation(finding, world)
            done += len(histories)
            if on_progress:
                on_progress(done)


def _violation(finding: Finding, world: World) -> Violation:
    return Violation(
        rule=finding.rule,
        severity="error" if finding.severity == "violation" else finding.severity,
        element=finding.element,
        name=world.name(finding.element),
        message=finding.problem,
        valid_from=moment(finding.start),
        valid_to=moment(finding.end),
        others=finding.others,
        property=finding.path,
        component=finding.component,
        incomplete=finding.is_incomplete,
    )
