"""Which elements are in a class, and when: as pinned, by being bound, or by a situation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

from ...ontology.taxonomy import Taxonomy
from ...ontology.vocabulary import RDF, RIGID
from ..ledger.batching import batches
from ..ledger.entries import Entry
from ..ledger.identity import identity_hash
from ..ledger.spans import union, within
from ..ledger.timeline import Stretch, believed_during
from .entailment import Entailment
from .ledger import Ledger

_ELEMENTS_AT_ONCE = 500


def object_types_of(taxonomy: Taxonomy, iri: str) -> set[str] | None:
    """The only object types that a class's instances can have, or `None` if it has no Kind."""
    kinds = taxonomy.kinds(taxonomy.ancestry(iri))
    spaces = [taxonomy.id_spaces(c) for kind in kinds for c in taxonomy.entailing(kind)]
    if not spaces or not all(spaces):
        return None
    return {space.object_type for found in spaces for space in found}


class Instances:
    """The instances of a class: the same elements that `?x a :Class` finds in SPARQL."""

    def __init__(self, ledger: Ledger, class_iri: str, known: int) -> None:
        self._ledger = ledger
        self._class = class_iri
        self._known = known
        self._taxonomy = taxonomy = ledger.catalog.taxonomy
        self._entailment = Entailment(ledger, known)
        self._contingent = [
            iri for iri in taxonomy.entailing(class_iri) if taxonomy.stereotype(iri) not in RIGID
        ]
        self._could_gain = cache(self._could_gain_class)

    def stretches(
        self, after: str, start: int, end: int, are_cut: bool
    ) -> Iterator[Stretch[Entry]]:
        """The stretches of the instances between two valid times.

        With `are_cut`, each stretch is cut to the parts over which its element is in the class.
        """
        histories = self._ledger.scan(after, object_types_of(self._taxonomy, self._class))
        for batch in batches(histories, _ELEMENTS_AT_ONCE):
            believed = (believed_during(history, start, end, self._known) for history in batch)
            stretches = list(chain.from_iterable(believed))
            parts = self.parts_in_class(stretches, start, end)
            for stretch, found in zip(stretches, parts, strict=True):
                yield from found if are_cut or not found else [stretch]

    def parts_in_class(
        self, stretches: Sequence[Stretch[Entry]], start: int, end: int
    ) -> list[list[Stretch[Entry]]]:
        """Each stretch's parts in the class. Relators and situations count from start to end."""
        candidates = {
            stretch.entry.element.ontology_iri
            for stretch in stretches
            if self._could_gain(stretch.entry.content.types)
        }
        joined = self._joined(candidates, start, end)
        return [
            [stretch]
            if self._class in self._entailment.classes(stretch.entry.content.types)
            else _parts_of(stretch, joined.get(stretch.entry.element.ontology_iri, []))
            for stretch in stretches
        ]

    def _could_gain_class(self, types: tuple[str, ...]) -> bool:
        classes = self._entailment.classes(types)
        return self._class not in classes and any(
            self._taxonomy.could_be(classes, iri) for iri in self._contingent
        )

    def _joined(self, iris: set[str], start: int, end: int) -> dict[str, list[tuple[int, int]]]:
        """The intervals over which a relator or a situation puts each element in the class."""
        found: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        sources = self._ledger.identities_mentioning(iris) | set(map(identity_hash, iris))
        for keys in batches(sources, _ELEMENTS_AT_ONCE):
            histories = list(self._ledger.histories(keys).values())
            for period in self._entailment.periods(histories, start, end):
                for subject, predicate, value in period.triples:
                    if value == self._class and predicate == RDF.type and subject in iris:
                        found[subject].append((period.start, period.end))
        return {iri: union(intervals) for iri, intervals in found.items()}


def _parts_of(stretch: Stretch[Entry], intervals: list[tuple[int, int]]) -> list[Stretch[Entry]]:
    return [Stretch(*part, stretch.entry) for part in within(intervals, stretch.start, stretch.end)]
