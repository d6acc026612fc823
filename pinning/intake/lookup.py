"""Which elements a reference fits, among those that are stored and those in the run."""

from collections.abc import Collection, Iterable

from ..checks.directory import Directory
from ..ledger.identity import identity_hash
from ..ledger.live import alias_of
from ..ledger.records import Claim
from ..ledger.timeline import Timeline
from ..ports.stage import Stage
from ..read.ledger import Ledger
from ..read.references import Readings


class Lookup:
    """Serves one batch of waiting records."""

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
        """The IRIs of the elements that a reference fits, by default a retracted one only as a
        last resort."""
        keys = [*map(identity_hash, readings.iris), *readings.hashes]
        self.load(keys, readings.aliases)
        keys += (key for alias in readings.aliases for key in self._relators_by_alias[alias])
        found = [known for key in keys if (known := self.directory.by_hash(key))]
        standing = [known for known in found if with_retracted or not known.is_withdrawn]
        return sorted({known.element.ontology_iri for known in standing or found})

    def present(self, iris: list[str], valid_at: int | None) -> list[str]:
        """Of several relators with one id, the one that is present then, if only one is."""
        keys = {identity_hash(iri): iri for iri in iris}
        histories, claims = self._ledger.histories(keys), self._stage.claims(keys)
        time = self._as_of if valid_at is None else valid_at
        time = self._ledger.point().valid if time is None else time
        found = [
            iri
            for key, iri in keys.items()
            if Timeline(histories.get(key, ())).at(time)
            or any(_says_it_is_present(claim, time) for claim in claims.get(key, ()))
        ]
        are_relators = all(
            (known := self.directory.get(iri)) and alias_of(known.element) for iri in iris
        )
        return found if are_relators and len(found) == 1 else iris


def _says_it_is_present(claim: Claim, time: int) -> bool:
    has_begun = claim.valid_from is None or claim.valid_from <= time
    has_ended = claim.valid_to is not None and claim.valid_to <= time
    return claim.operation == "assert" and claim.patched is None and has_begun and not has_ended
