"""What is believed: of one element at a point or across valid time, and of all at a point."""

from collections.abc import Iterator

from ...ontology.catalog import Catalog
from ...ontology.errors import NotFoundError, explained
from ..model.elements import BelievedElement, PinnedElement
from ..model.entries import History, time_text
from ..model.identity import version_named
from ..model.timeline import Timeline, believed, is_retracted, known_by
from .ledger import KnownAt, Ledger, Point, Time, bad_argument


def get(
    ledger: Ledger, reference: str, valid_at: Time | None, known_at: KnownAt | None
) -> BelievedElement:
    point = ledger.point(valid_at, known_at)
    history = ledger.find(reference)
    name = version_named(reference)
    if name and valid_at is None and known_at is None:
        if name.version > len(history):
            raise NotFoundError(f"there is no version {reference}. The last is {len(history)}.")
        history = history[: name.version]
        point = point._replace(valid=history[-1].valid_from)
    stretch = believed(history, *point)
    if stretch is None:
        raise NotFoundError(f"{reference} {_why_absent(history, point)}.", code="absent")
    return ledger.believed_element(stretch, point.known)


def versions(ledger: Ledger, reference: str, known_at: KnownAt | None) -> list[PinnedElement]:
    known = ledger.point(None, known_at).known
    return [ledger.element(entry, known) for entry in known_by(ledger.find(reference), known)]


def timeline(ledger: Ledger, reference: str, known_at: KnownAt | None) -> list[BelievedElement]:
    known = ledger.point(None, known_at).known
    stretches = Timeline(known_by(ledger.find(reference), known)).stretches()
    return [ledger.believed_element(stretch, known) for stretch in stretches]


def snapshot(
    ledger: Ledger, type_name: str | None, point: Point, after: str
) -> Iterator[BelievedElement]:
    classes, object_types = classes_under(ledger.catalog, type_name) if type_name else (None, None)
    stretches = (believed(history, *point) for history in ledger.scan(after, object_types))
    return (
        ledger.believed_element(stretch, point.known)
        for stretch in stretches
        if stretch and (classes is None or not classes.isdisjoint(stretch.entry.content.types))
    )


def classes_under(catalog: Catalog, name: str) -> tuple[frozenset[str], set[str] | None]:
    """The class's descent and, if it has a Kind, the only object types that it can have."""
    taxonomy = catalog.taxonomy
    try:
        iri = catalog.class_named(name)
    except ValueError as error:
        raise bad_argument(explained(error)) from error
    kinds = taxonomy.kinds(taxonomy.ancestry(iri))
    related = {c for kind in kinds for c in taxonomy.descent(kind)}
    object_types = {space.object_type for c in related for space in taxonomy.id_spaces(c)}
    return taxonomy.descent(iri), object_types or None


def _why_absent(history: History, point: Point) -> str:
    known = known_by(history, point.known)
    if not known:
        return f"was not known until commit {history[0].commit}"
    if is_retracted(known):
        return f"was retracted in commit {known[-1].commit}"
    timeline = Timeline(known)
    if last := timeline.last_starting_before(point.valid):
        return f"ended at {time_text(last.end)}"
    return f"did not hold until {time_text(timeline.next_change(point.valid))}"
