"""The references of one record. Those that need a lookup wait until the run has been read."""

import re
from collections.abc import Callable

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError
from ...ontology.fields import Field
from ...ontology.names import quoted
from ..checks.directory import Known, not_pinned
from ..ledger.entries import Element
from ..ledger.identity import identity_hash, short_reference
from ..read.ledger import ambiguity
from ..read.references import Readings, References
from .lookup import Lookup

UNRESOLVED = "urn:ontopin:unresolved"

_WHOLE_NUMBER_AS_FLOAT = re.compile(r"-?\d+\.0+", re.ASCII)


class Resolver:
    """With no `lookup` it only notes what to look up. Until the last round, what is not found
    may yet turn up among the other waiting records."""

    def __init__(
        self,
        catalog: Catalog,
        references: References,
        lookup: Lookup | None = None,
        is_last_round: bool = False,
    ) -> None:
        self.is_waiting = False
        self.valid_at: Callable[[], int | None] = lambda: None
        """The time that the record is about, if it is not now."""
        self.hashes: list[str] = []
        self.aliases: list[str] = []
        self._catalog = catalog
        self._references = references
        self._lookup = lookup
        self._is_last_round = is_last_round

    def resolve(self, text: str, field: Field | None, with_retracted: bool = False) -> str:
        """The IRI that a reference stands for; a stand-in for it while the record waits."""
        readings = self._references.readings(text, field)
        if iri := certain_iri(readings, text):
            return iri
        found = self._lookup.matching(readings, with_retracted) if self._lookup else []
        named = self._references.enumerated(field, text)
        if not found and not self._is_last_round:
            self._wait_for(readings)
            return UNRESOLVED
        if self._lookup and len(found) > 1:
            found = self._lookup.present(found, self.valid_at())
        if len(found := sorted({*found, *named})) > 1:
            raise ambiguity(text, found)
        if iri := next(iter(found), readings.outside):
            return iri
        if _WHOLE_NUMBER_AS_FLOAT.fullmatch(text):
            raise BadValueError(
                f"nothing has the id {quoted(text)}, which looks like a whole number that a data "
                "frame wrote as a float.",
                hint='Save the column as integers: in pandas, astype("Int64"). If the id is '
                f"meant, write Type/{text}.",
                code="id-as-float",
            )
        raise _not_pinned(quoted(text, 200))

    def element(self, iri: str) -> Known | None:
        """`None` while the record waits."""
        if iri == UNRESOLVED:
            return None
        known = self._known(iri)
        if known is None and not self.is_waiting:
            raise _not_pinned(short_reference(iri, self._catalog.namespace))
        return known

    def pinned_element(self, iri: str) -> Element | None:
        known = self._known(iri)
        if known and (known.status == "pinned" or known.is_withdrawn):
            return known.element
        if self.is_waiting:
            return None
        raise BadValueError(
            f"{iri} is in the store's own namespace, whose IRIs are derived, and is not pinned.",
            hint='Give "type" and "id" instead.',
        )

    def types_of(self, iri: str) -> tuple[str, ...] | None:
        """For a subject that states none: from the run, the store or the ontology."""
        known = self._known(iri, may_be_absent=iri in self._catalog.individuals)
        types = known.types if known else self._catalog.individuals.get(iri)
        if types is None and not self.is_waiting:
            raise BadValueError(
                f"{iri} has no type here, in the store or in the ontology.", hint="Give it one."
            )
        return None if self.is_waiting else types

    def _known(self, iri: str, may_be_absent: bool = False) -> Known | None:
        known = self._lookup.directory.get(iri) if self._lookup else None
        if not (known or self._is_last_round or (self._lookup and may_be_absent)):
            self._wait_for(Readings((iri,)))
        return known

    def _wait_for(self, readings: Readings) -> None:
        self.is_waiting = True
        self.hashes += [*map(identity_hash, readings.iris), *readings.hashes]
        self.aliases += readings.aliases


def certain_iri(readings: Readings, text: str) -> str | None:
    """The IRI that a reference stands for, if that takes no lookup."""
    # A link may be to what is not pinned yet, but 1.0 is more likely a data frame's 1.
    return None if _WHOLE_NUMBER_AS_FLOAT.fullmatch(text) else readings.certain


def _not_pinned(name: str) -> BadValueError:
    problem, hint = not_pinned(name)
    return BadValueError(problem, hint=hint, code="not-pinned")
