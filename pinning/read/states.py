"""What is believed at a point or across valid time: `get`, `history`, `timeline`, `snapshot`."""

from collections.abc import Callable, Iterator

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError, NotFoundError, explained
from ..ledger.elements import BelievedElement, PinnedElement
from ..ledger.entries import FUTURE, PAST, Entry, History, time_text
from ..ledger.erasures import erased_retraction
from ..ledger.identity import version_named
from ..ledger.timeline import (
    Stretch,
    Timeline,
    believed,
    believed_during,
    is_retracted,
    known_by,
    moved_to,
)
from .finding import find, find_at_point
from .instances import Instances, object_types_of
from .ledger import KnownAt, Ledger, Point, Time, bad_argument


def get(
    ledger: Ledger, reference: str, valid_at: Time | None, known_at: KnownAt | None
) -> BelievedElement:
    _, point, stretch = believed_at(ledger, reference, valid_at, known_at)
    return ledger.believed_element(stretch, point.known)


def believed_at(
    ledger: Ledger, reference: str, valid_at: Time | None, known_at: KnownAt | None
) -> tuple[History, Point, Stretch[Entry]]:
    point, history = find_at_point(ledger, reference, valid_at, known_at)
    name = version_named(reference)
    if name and valid_at is None and known_at is None:
        if name.version > len(history):
            raise NotFoundError(f"there is no version {reference}. The last is {len(history)}.")
        history = history[: name.version]
        point = point._replace(valid=history[-1].valid_from)
    stretch = believed(history, *point)
    if stretch is None:
        raise NotFoundError(f"{reference} {why_absent(history, point)}.", code="absent")
    return history, point, stretch


def versions(ledger: Ledger, reference: str, known_at: KnownAt | None) -> list[PinnedElement]:
    known = ledger.point(None, known_at).known
    return [
        ledger.element(entry, known)
        for entry in known_by(find(ledger, reference, None, known), known)
    ]


def timeline(ledger: Ledger, reference: str, known_at: KnownAt | None) -> list[BelievedElement]:
    known = ledger.point(None, known_at).known
    stretches = Timeline(known_by(find(ledger, reference, None, known), known)).stretches()
    return [ledger.believed_element(stretch, known) for stretch in stretches]


def snapshot(
    ledger: Ledger,
    scan: Callable[[set[str] | None], Iterator[History]],
    type_name: str | None,
    point: Point,
    all_time: bool,
    as_rows: bool = False,
) -> Iterator[BelievedElement]:
    """`scan` gives the histories of some object types. With `all_time`, the point's valid time is
    not used.

    A row of the table of Employees holds only while its Person is one. An element at one time
    keeps its whole interval instead, since it may be edited and pinned back.
    """
    start, end = (PAST, FUTURE) if all_time else (point.valid, point.valid + 1)
    if type_name:
        iri = class_named(ledger.catalog, type_name)
        histories = scan(object_types_of(ledger.catalog.taxonomy, iri))
        instances = Instances(ledger, iri, point.known)
        found = instances.stretches(histories, start, end, are_cut=all_time or as_rows)
    else:
        found = (s for each in scan(None) for s in believed_during(each, start, end, point.known))
    return (ledger.believed_element(stretch, point.known) for stretch in found)


def one_time_or_all() -> InputError:
    return InputError(
        "a question is about one valid time or about many, not both.",
        hint="Leave out --valid-at, or keep it alone.",
        code="one-time-or-all",
    )


def class_named(catalog: Catalog, name: str) -> str:
    try:
        return catalog.class_named(name)
    except ValueError as error:
        raise bad_argument(explained(error)) from error


def why_absent(history: History, point: Point) -> str:
    known = known_by(history, point.known)
    if retraction := erased_retraction(known):
        return f"was retracted in commit {retraction.commit}, and its values are erased"
    if not known:
        return f"was not known until commit {history[0].commit}"
    if successor := moved_to(known):
        return f"was moved to {successor} in commit {known[-1].commit}"
    if is_retracted(known):
        return f"was retracted in commit {known[-1].commit}"
    timeline = Timeline(known)
    if timeline.last_starting_before() is None:
        return f"holds at no time, since commit {known[-1].commit}"
    if last := timeline.last_starting_before(point.valid):
        return f"ended at {time_text(last.end)}"
    return f"did not hold until {time_text(timeline.next_change(point.valid))}"
