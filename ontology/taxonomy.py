"""Questions about the class hierarchy: ancestry, disjointness, roles, and who supplies identity."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from typing import NamedTuple, TypeVar

from .concepts import Concept
from .names import kebab_case
from .vocabulary import NON_SORTALS, ROLES, is_built_in

_T = TypeVar("_T", bound=Hashable)


class IdSpace(NamedTuple):
    """A space in which ids are unique, such as all Persons or all Employments.

    `concept` is the Kind, or the topmost sortal where there is no Kind. `owner` is the class that
    names the space: `concept`, or a subclass of it that has its own `pin:objectType`.
    """

    owner: str
    concept: str
    object_type: str


def reachable(start: _T, neighbours: Callable[[_T], Iterable[_T]]) -> frozenset[_T]:
    """The start and everything that can be reached from it. Cycles are allowed."""
    seen = {start}
    pending = [start]
    while pending:
        fresh = [found for found in neighbours(pending.pop()) if found not in seen]
        seen.update(fresh)
        pending += fresh
    return frozenset(seen)


class Taxonomy:
    """`ancestry` and `descent` include the class itself, and follow only `rdfs:subClassOf`.

    Identity is decided by them. To ask what an element is an instance of, use `entailed`.
    """

    def __init__(
        self, concepts: Mapping[str, Concept], current: Callable[[str], str] = str
    ) -> None:
        """`current` maps a class's former IRI, which a stored element may have, to today's."""
        self.current = current
        self._concepts = concepts
        self._children: defaultdict[str, list[str]] = defaultdict(list)
        self._disjoint_sets: defaultdict[int, list[str]] = defaultdict(list)
        self._equivalents: defaultdict[str, set[str]] = defaultdict(set)
        for concept in concepts.values():
            for other in concept.equivalents:
                self._equivalents[concept.iri].add(other)
                self._equivalents[other].add(concept.iri)
            for number in concept.disjoint_sets:
                self._disjoint_sets[number].append(concept.iri)
            for parent in concept.parents:
                self._children[parent].append(concept.iri)
        self.ancestry = cache(self._ancestry)
        self.descent = cache(self._descent)
        self.entailing = cache(self._entailing)
        self._entailed = cache(self._entailed_by)
        self.id_spaces = cache(self._id_spaces)
        self.can_play = cache(self._can_play)
        self._is_root = cache(self._is_topmost)

    def parents(self, iri: str) -> tuple[str, ...]:
        return self._concepts[iri].parents if iri in self._concepts else ()

    def children(self, iri: str) -> list[str]:
        return self._children.get(iri, [])

    def stereotype(self, iri: str) -> str | None:
        return self._concepts[iri].stereotype if iri in self._concepts else None

    def ancestry_of_all(self, iris: Iterable[str]) -> frozenset[str]:
        return frozenset[str]().union(*map(self.ancestry, iris))

    def entailed(self, iris: Iterable[str]) -> frozenset[str]:
        """Every class that an instance of these is in, by subclassing or by equivalence."""
        return frozenset[str]().union(*map(self._entailed, iris))

    def most_specific(self, iris: Iterable[str]) -> list[str]:
        given = set(map(self.current, iris))
        above = {a for iri in given for a in given & self.ancestry(iri) if self._is_above(a, iri)}
        return sorted(given - above)

    def kinds(self, ancestry: Iterable[str]) -> list[str]:
        """The topmost Kinds. A sound model gives at most one."""
        return sorted(
            iri for iri in ancestry if self.stereotype(iri) == "Kind" and self._is_root(iri)
        )

    def disjoint_pair(self, ancestry: Iterable[str]) -> tuple[str, str] | None:
        """Two of these classes that nothing can be in at once."""
        first_in_set: dict[int, str] = {}
        for iri in sorted(self._concepts.keys() & ancestry):
            for number in self._concepts[iri].disjoint_sets:
                if (other := first_in_set.setdefault(number, iri)) != iri:
                    return other, iri
        return None

    def disjoint_with(self, iri: str) -> set[str]:
        """The classes declared disjoint with this class itself, not with its ancestors."""
        numbers = self._concepts[iri].disjoint_sets
        return {other for number in numbers for other in self._disjoint_sets[number]} - {iri}

    def could_be(self, ancestry: frozenset[str], iri: str) -> bool:
        """True if the model allows an element with this ancestry to be in the class `iri` too."""
        if iri in ancestry or iri in (classes := self.entailed(ancestry)):
            return True
        theirs = self.ancestry(iri)
        kinds, their_kinds = set(self.kinds(classes)), set(self.kinds(theirs))
        if kinds and their_kinds and kinds.isdisjoint(their_kinds):
            return False
        return self.disjoint_pair(ancestry | theirs) is None

    def lacking_to_play(self, ancestry: frozenset[str], roles: Iterable[str]) -> list[str]:
        """The Phases or SubKinds that keep an element of the right Kind out of these Roles.

        For a Person and the Role Employee, which is under the Phase Adult, that is Adult.
        """
        classes = self.entailed(ancestry)
        needed = (
            self.ancestry(role) - classes
            for wanted in roles
            if self.stereotype(wanted) in ROLES
            for role in self.descent(wanted)
            if self.stereotype(role) == "Role" and set(self.kinds(self.ancestry(role))) <= classes
        )
        conditions = [
            self.most_specific(
                iri for iri in above if not is_built_in(iri) and self.stereotype(iri) not in ROLES
            )
            for above in needed
        ]
        return min(conditions, key=lambda each: (len(each), each)) if conditions else []

    def _can_play(self, ancestry: frozenset[str], role: str) -> bool:
        """True if an element with this ancestry is in `role` once a relator binds it.

        A Person can play Employee. It cannot if Employee is under the Phase Adult, unless it is
        already an Adult.
        """
        classes = self.entailed(ancestry)
        if role in classes:
            return True
        if self.stereotype(role) not in ROLES:
            return False
        sortal_roles = [iri for iri in self.descent(role) if self.stereotype(iri) == "Role"]
        return any(
            self.could_be(ancestry, candidate)
            and all(
                above in classes or is_built_in(above) or self.stereotype(above) in ROLES
                for above in self._concepts.keys() & self.ancestry(candidate)
            )
            for candidate in sortal_roles or [role]
        )

    def _id_spaces(self, iri: str) -> tuple[IdSpace, ...]:
        """One space for a sortal, none for a non-sortal, several if identity is ambiguous."""
        if iri not in self._concepts or not self._is_sortal(iri):
            return ()
        sortals = [above for above in self.ancestry(iri) if self._is_sortal(above)]
        roots = self.kinds(sortals) or sorted(filter(self._is_root, sortals))
        annotated = [
            above
            for above in sortals
            if self._concepts[above].object_type and not self.ancestry(above).isdisjoint(roots)
        ]
        return tuple(
            IdSpace(
                owner,
                owner if owner in roots else min(self.ancestry(owner).intersection(roots)),
                self._concepts[owner].object_type or kebab_case(self._concepts[owner].name),
            )
            for owner in self.most_specific(annotated) or roots
        )

    def _is_sortal(self, iri: str) -> bool:
        concept = self._concepts.get(iri)
        return bool(concept and not concept.built_in and concept.stereotype not in NON_SORTALS)

    def _is_topmost(self, iri: str) -> bool:
        """A Kind with no Kind above it, or another sortal with no sortal above it."""
        is_kind = self.stereotype(iri) == "Kind"
        return not any(
            (self.stereotype(above) == "Kind" if is_kind else self._is_sortal(above))
            and self._is_above(above, iri)
            for above in self.ancestry(iri)
        )

    def _is_above(self, upper: str, lower: str) -> bool:
        return upper in self.ancestry(lower) and lower not in self.ancestry(upper)

    def _ancestry(self, iri: str) -> frozenset[str]:
        return reachable(self.current(iri), self.parents)

    def _descent(self, iri: str) -> frozenset[str]:
        return reachable(iri, self.children)

    def _entailed_by(self, iri: str) -> frozenset[str]:
        iri = self.current(iri)
        return reachable(iri, lambda c: (*self.parents(c), *self._equivalents.get(c, ())))

    def _entailing(self, iri: str) -> frozenset[str]:
        """Every class whose instances are in this class, by subclassing or by equivalence."""
        return reachable(iri, lambda c: (*self.children(c), *self._equivalents.get(c, ())))
