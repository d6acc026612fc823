"""Which elements a reference fits, among those that are stored and those in the run."""

from collections.abc import Collection, Iterable

from ..checks.directory import Directory
from ..model.identity import identity_hash
from ..model.live import alias_of
from ..ports.stage import Stage
from ..read.ledger import Ledger
from ..read.references import Readings


class Lookup:
    """Serves one batch of waiting records."""

    def __init__(self, ledger: Ledger, stage: Stage) -> None:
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

    def matching(self, readings: Readings) -> list[str]:
        """The IRIs of the elements that a reference fits. A retracted one is a last resort."""
        keys = [*map(identity_hash, readings.iris), *readings.hashes]
        self.load(keys, readings.aliases)
        keys += (key for alias in readings.aliases for key in self._relators_by_alias[alias])
        found = [known for key in keys if (known := self.directory.by_hash(key))]
        standing = [known for known in found if known.status != "retracted"]
        return sorted({known.element.ontology_iri for known in standing or found})
