"""Which elements are in a class, and when: as pinned, by being bound, or by a situation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain

from ...ontology.taxonomy import Taxonomy
from ...ontology.vocabulary import RDF, RIGID
from ..ledger.batching import batches
from ..ledger.entries import FUTURE, PAST, Entry, History
from ..ledger.identity import identity_hash
from ..ledger.spans import ALWAYS, union, within
from ..ledger.timeline import Stretch, believed_during
from .entailment import Entailment, StatedTriples
from .ledger import Ledger
from .situations import STANDS_IN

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
        self, histories: Iterable[History], start: int, end: int, are_cut: bool
    ) -> Iterator[Stretch[Entry]]:
        """The stretches of the instances between two valid times.

        With `are_cut`, each stretch is cut to the parts over which its element is in the class.
        """
        for batch in batches(histories, _ELEMENTS_AT_ONCE):
            believed = (believed_during(history, start, end, self._known) for history in batch)
            stretches = list(chain.from_iterable(believed))
            parts = self.parts_in_class(stretches, *(ALWAYS if are_cut else (start, end)))
            for stretch, every_part in zip(stretches, parts, strict=True):
                found = [part for part in every_part if part.start < end and start < part.end]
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

    def timelines(self, histories: Sequence[History]) -> list[list[Stretch[Entry]]]:
        """For each element, the parts of its stretches over which it is in the class."""
        believed = [believed_during(history, PAST, FUTURE, self._known) for history in histories]
        parts = iter(self.parts_in_class([*chain.from_iterable(believed)], PAST, FUTURE))
        return [[part for _ in stretches for part in next(parts)] for stretches in believed]

    @cached_property
    def can_be_gained(self) -> bool:
        """True if a relator or a situation can put an element in the class, as with a Role."""
        return any(self._could_gain((c.iri,)) for c in self._ledger.catalog.domain_concepts)

    @cached_property
    def can_be_gained_by_links(self) -> bool:
        """True if a situation's own values can name the element that it puts in the class.

        Once those values are erased, nothing says which element that was.
        """
        grounds = chain.from_iterable(map(self._ledger.catalog.entailment.grounds, STANDS_IN))
        return self.can_be_gained and any(ground.inverse for ground in grounds)

    def reached_by(self, changes: Sequence[tuple[History, int]]) -> Iterator[tuple[str, int]]:
        """The elements that these changes may have put in the class or out of it.

        Each change is a history with its last commit, and each result an identity hash with one.
        """
        reached: dict[str, int] = {}
        for history, commit in changes:
            stated = self._stated(history)
            keys = {identity_hash(iri) for each in stated for iri in each.neighbours()}
            if any(self._may_be_situation(each) for each in stated):
                keys |= self._ledger.identities_mentioning([history[0].element.ontology_iri])
            reached |= {key: max(commit, reached.get(key, 0)) for key in keys}
        for keys in batches(reached, _ELEMENTS_AT_ONCE):
            for key, history in self._ledger.histories(keys).items():
                if any(self._could_gain(entry.content.types) for entry in history):
                    yield key, reached[key]

    def ever_possible(self, histories: Sequence[History]) -> set[str]:
        """The IRIs of those that may have been in the class, as it was known at any time."""
        found: set[str] = set()
        if_joined: set[str] = set()
        for entry in chain.from_iterable(histories):
            iri, types = entry.element.ontology_iri, entry.content.types
            if self._class in self._entailment.classes(types):
                found.add(iri)
            elif self._could_gain(types):
                is_unknown = entry.content.payload.is_erased or self.can_be_gained_by_links
                (found if is_unknown else if_joined).add(iri)
        for sources in self._sources_of(if_joined - found):
            for stated in chain.from_iterable(map(self._stated, sources)):
                found |= stated.neighbours() & if_joined
        return found

    def _stated(self, history: History) -> list[StatedTriples]:
        asserted = (entry for entry in history if entry.operation == "assert")
        return list(map(self._entailment.statements, asserted))

    def _may_be_situation(self, stated: StatedTriples) -> bool:
        return stated.is_situation or stated.entry.content.payload.is_erased

    def _sources_of(self, iris: set[str]) -> Iterator[list[History]]:
        """The histories of all that could put these elements in a class, a batch at a time."""
        sources = self._ledger.identities_mentioning(iris) | set(map(identity_hash, iris))
        for keys in batches(sources, _ELEMENTS_AT_ONCE):
            yield list(self._ledger.histories(keys).values())

    def _could_gain_class(self, types: tuple[str, ...]) -> bool:
        classes = self._entailment.classes(types)
        return self._class not in classes and any(
            self._taxonomy.could_be(classes, iri) for iri in self._contingent
        )

    def _joined(self, iris: set[str], start: int, end: int) -> dict[str, list[tuple[int, int]]]:
        """The intervals over which a relator or a situation puts each element in the class."""
        found: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for histories in self._sources_of(iris):
            for period in self._entailment.periods(histories, start, end):
                for subject, predicate, value in period.triples:
                    if value == self._class and predicate == RDF.type and subject in iris:
                        found[subject].append((period.start, period.end))
        return {iri: union(intervals) for iri, intervals in found.items()}


def _parts_of(stretch: Stretch[Entry], intervals: list[tuple[int, int]]) -> list[Stretch[Entry]]:
    return [Stretch(*part, stretch.entry) for part in within(intervals, stretch.start, stretch.end)]
