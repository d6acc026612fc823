"""Resolves a record's references to IRIs. Those that need a lookup wait until the run is read."""

import re
from collections.abc import Callable, Collection, Iterable

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError
from ...ontology.fields import Field
from ...ontology.names import quoted
from ..checks.directory import Directory, Known, complaint_about_absent
from ..ledger.entries import Element
from ..ledger.identity import identity_hash, short_reference
from ..ledger.live import alias_of
from ..ledger.records import Claim
from ..ledger.timeline import Timeline
from ..ports.stage import Stage
from ..read.finding import ambiguity
from ..read.ledger import Ledger
from ..read.references import Readings, References

UNRESOLVED = "urn:ontopin:unresolved"

_WHOLE_NUMBER_AS_FLOAT = re.compile(r"-?\d+\.0+", re.ASCII)


class Lookup:
    """Finds the elements, stored or in this run, that a batch of postponed records refers to."""

    def __init__(self, ledger: Ledger, stage: Stage, as_of: int | None = None) -> None:
        """`as_of` is the time that undated records are about, if it is not now."""
        self._as_of = as_of
        self.directory = Directory(ledger, stage.claims, stage.sightings)
        self._ledger = ledger
        self._stage = stage
        self._relators_by_alias: dict[str, list[str]] = {}

    def load(self, identity_hashes: Iterable[str], aliases: Collection[str]) -> None:
        relators: set[str] = set()
        if new_aliases := {alias for alias in aliases if alias not in self._relators_by_alias}:
            relators = self._stage.with_aliases(new_aliases)
            relators.update(self._ledger.with_aliases(new_aliases))
        self.directory.load([*relators, *identity_hashes])
        self._relators_by_alias.update({alias: [] for alias in new_aliases})
        for key in relators:
            if (known := self.directory.by_hash(key)) and (alias := alias_of(known.element)):
                self._relators_by_alias[alias].append(key)

    def matching(self, readings: Readings, with_retracted: bool = False) -> list[str]:
        """The IRIs of the elements that a reference fits. A retracted one is a last resort."""
        keys = [*map(identity_hash, readings.iris), *readings.hashes]
        self.load(keys, readings.aliases)
        keys += (key for alias in readings.aliases for key in self._relators_by_alias[alias])
        found = [known for key in keys if (known := self.directory.by_hash(key))]
        standing = [known for known in found if with_retracted or not known.is_withdrawn]
        return sorted({known.element.ontology_iri for known in standing or found})

    def present(self, iris: list[str], valid_at: int | None) -> list[str]:
        """Narrow several relators with one id to the one present at that time, if just one is."""
        keys = {identity_hash(iri): iri for iri in iris}
        histories, claims = self._ledger.histories(keys), self._stage.claims(keys)
        time = self._as_of if valid_at is None else valid_at
        time = self._ledger.point().valid if time is None else time
        found = [
            iri
            for key, iri in keys.items()
            if Timeline(histories.get(key, ())).at(time)
            or any(_claims_presence(claim, time) for claim in claims.get(key, ()))
        ]
        are_relators = all(
            (known := self.directory.get(iri)) and alias_of(known.element) for iri in iris
        )
        return found if are_relators and len(found) == 1 else iris


class Resolver:
    """Resolves the references of one record, such as "dana" in the role "employee".

    Without a `lookup`, it only notes what to look up, and sets `is_waiting`. A missing element is
    an error only in the last round, since another postponed record may yet supply it.
    """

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
        self.qualified = references.qualified
        self._lookup = lookup
        self._is_last_round = is_last_round

    def resolve(self, text: str, field: Field | None, with_retracted: bool = False) -> str:
        """The IRI that a reference stands for, or `UNRESOLVED` while the record waits."""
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
        """The element with this IRI, or `None` while the record waits."""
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
        """Find the types of a subject that states none, in the run, the store or the ontology."""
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
    # A link's target need not be pinned yet, but "1.0" is probably a data frame's float for 1.
    return None if _WHOLE_NUMBER_AS_FLOAT.fullmatch(text) else readings.certain


def _not_pinned(name: str) -> BadValueError:
    problem, hint = complaint_about_absent(name, "unpinned")
    return BadValueError(problem, hint=hint, code="not-pinned")


def _claims_presence(claim: Claim, time: int) -> bool:
    has_begun = claim.valid_from is None or claim.valid_from <= time
    has_ended = claim.valid_to is not None and claim.valid_to <= time
    return claim.operation == "assert" and claim.patched is None and has_begun and not has_ended
