"""Finding the one element that a reference names."""

from collections.abc import Collection
from contextlib import suppress

from ...ontology.errors import BadValueError, NotFoundError
from ...ontology.names import quoted
from ..ledger.entries import FUTURE, History
from ..ledger.identity import identity_hash, version_named
from ..ledger.live import alias_of
from ..ledger.timeline import believed
from .ledger import KnownAt, Ledger, Point, Time, bad_argument
from .references import Readings


def find(
    ledger: Ledger, reference: str, valid_at: int | None = None, known_at: int = FUTURE
) -> History:
    """The history of the element that a reference, or the IRI of a version, names.

    If an id fits several relators, it means the one that is present at `valid_at`, by default now.
    An element that was pinned after `known_at` is found only if the reference names no other.
    """
    version = version_named(reference)
    try:
        readings = ledger.references.readings(version.identity_hash if version else reference)
        found = matching(ledger, readings)
    except ValueError as error:
        return _last_resort(ledger, reference, known_at, otherwise=str(error))
    if not found:
        problem = f"nothing is pinned as {quoted(reference, 200)}."
        return _last_resort(ledger, reference, known_at, otherwise=problem)
    if known := [history for history in found if history[0].recorded_at <= known_at]:
        found = known
    elif elsewhere := ledger.find_elsewhere(ledger, reference, known_at):
        return elsewhere
    if len(found) > 1 and all(alias_of(history[-1].element) for history in found):
        time = ledger.point().valid if valid_at is None else valid_at
        present = [history for history in found if believed(history, time, known_at)]
        found = present if len(present) == 1 else found
    if len(found) > 1:
        raise bad_argument(ambiguity(reference, [h[-1].element.ontology_iri for h in found]))
    return found[0]


def find_at_point(
    ledger: Ledger, reference: str, valid_at: Time | None, known_at: KnownAt | None
) -> tuple[Point, History]:
    """`Ledger.point` and then `find`. For most references, this asks the backend only once."""
    if iri := certain_iri(ledger, reference):
        point, history = ledger.point_and_history(identity_hash(iri), valid_at, known_at)
    else:
        point, history = ledger.point(valid_at, known_at), None
    is_known = history and history[0].recorded_at <= point.known
    return point, history if history and is_known else find(ledger, reference, *point)


def matching(ledger: Ledger, readings: Readings) -> list[History]:
    """The history of each element that one of the readings names."""
    found = ledger.histories([*map(identity_hash, readings.iris), *readings.hashes])
    return list((found | ledger.with_aliases(readings.aliases)).values())


def ambiguity(reference: str, iris: Collection[str]) -> BadValueError:
    return BadValueError(
        f"{quoted(reference, 200)} fits {' and '.join(sorted(iris)[:10])}.",
        hint="Write the IRI of the one that you mean.",
        code="ambiguous-reference",
    )


def certain_iri(ledger: Ledger, reference: str) -> str | None:
    with suppress(ValueError):  # `find` explains what is wrong with the reference.
        return None if version_named(reference) else ledger.references.readings(reference).certain
    return None


def _last_resort(ledger: Ledger, reference: str, known_at: int, otherwise: str) -> History:
    if history := ledger.find_elsewhere(ledger, reference, known_at):
        return history
    raise NotFoundError(otherwise)
