"""Whether what a record binds, links to and derives from is there, and fit for it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.names import local_name
from ...ontology.vocabulary import GUFO
from ..intake.directory import Directory, Known
from ..intake.drafting import Drafter
from ..intake.resolver import not_pinned
from ..model.identity import identity_hash, short_reference, version_named
from ..model.payload import Link
from ..model.records import Candidate
from ..ports.stage import Stage
from ..read.ledger import Ledger
from .binding import fits, unmet_restrictions

_REMEMBERED_LINKS = 100_000


class Problem(NamedTuple):
    message: str
    field: str | None = None
    blocks: bool = True


class Targets:
    """`played` gives the Roles that an element is ever in by being bound."""

    def __init__(
        self,
        ledger: Ledger,
        stage: Stage,
        drafter: Drafter,
        played: Callable[[str, frozenset[str]], Iterable[str]],
        pins_the_rest: bool,
    ) -> None:
        self._ledger = ledger
        self._catalog = ledger.catalog
        self._drafter = drafter
        self._played = played
        self._pins_the_rest = pins_the_rest
        self._directory = Directory(ledger, stage)
        self._sound_links: set[Link] = set()

    def load(self, candidates: Iterable[Candidate]) -> None:
        """Look up at once all that these will ask about."""
        if len(self._sound_links) > _REMEMBERED_LINKS:
            self._sound_links.clear()
        iris: set[str] = set()
        for candidate in candidates:
            iris.update([link.target for link in candidate.links if link not in self._sound_links])
            iris.update([binding.participant for binding in candidate.claim.content.roles])
            iris.update(candidate.claim.derived_from)
        self._directory.load(map(identity_hash, iris))

    def problems(self, candidate: Candidate) -> list[Problem]:
        claim = candidate.claim
        found: list[Problem] = []
        for link in candidate.links:
            if link not in self._sound_links:
                layout = self._catalog.layout(*link.types)
                problems = list(self._target_problems(layout, layout.field(link.key), link.target))
                found += problems
                if not problems:
                    self._sound_links.add(link)
        if claim.content.roles:
            found += self._role_problems(self._catalog.layout(*claim.content.types), candidate)
        for iri in claim.derived_from:
            if problem := self._underivable(iri):
                found.append(Problem(f"derived_from: {problem}", "derived_from"))
        return found

    def _role_problems(self, layout: Layout, candidate: Candidate) -> list[Problem]:
        bindings = candidate.claim.content.roles
        found = [
            problem
            for role_name, _, participant in bindings
            for problem in self._target_problems(layout, layout.roles[role_name], participant)
        ]
        for role in layout.roles.values():
            if role.qualified and not any(problem.blocks for problem in found):
                iris = {b.participant for b in bindings if b.role_name == role.name}
                ancestries = [known.ancestry for known in map(self._directory.get, iris) if known]
                found += (
                    Problem(f'{layout.name} "{role.name}": {complaint}', role.name)
                    for complaint in unmet_restrictions(role, ancestries, self._catalog.taxonomy)
                )
        return found

    def _target_problems(self, layout: Layout, field: Field, target: str) -> Iterator[Problem]:
        taxonomy = self._catalog.taxonomy
        known = self._directory.get(target)
        is_role = layout.is_role(field)
        start = f'{layout.name} "{field.name}": '
        absence = self._absence(target, known)
        if absence and (is_role or (known and known.status == "sighted")):
            yield Problem(start + absence, field.name)
            return
        ancestry = known.ancestry if known and not absence else self._declared_classes(target)

        def is_in(iri: str) -> bool:
            if iri in ancestry or not (ancestry and taxonomy.can_play(ancestry, iri)):
                return iri in ancestry
            return is_role or iri in taxonomy.ancestry_of_all(self._played(target, ancestry))

        validator = self._drafter.validator(layout)
        paths = {field.property.iri, *[GUFO.mediates] * is_role}
        name = self._short(target)
        violations = [v for path in sorted(paths) for v in validator.check_link(path, name, is_in)]
        for violation in violations:
            message = f"{violation.message} It {_standing(known)}."
            yield Problem(message, field.name, violation.severity == "violation")
        if any(violation.severity == "violation" for violation in violations):
            return
        could_fit = not field.ranges or any(taxonomy.could_be(ancestry, r) for r in field.ranges)
        if not (fits(field.ranges, ancestry, taxonomy) if is_role else could_fit):
            wanted = " or ".join(map(local_name, field.ranges))
            yield Problem(
                f"{start}{name} {_standing(known)}, and cannot be a {wanted}.", field.name
            )
        elif absence and not violations and target.startswith(f"{self._catalog.namespace}:"):
            yield Problem(
                f"{start}{name} {_standing(known)}, so it gets no edge yet.", field.name, False
            )

    def _declared_classes(self, iri: str) -> frozenset[str]:
        """For a target that is not pinned, but that the ontology names."""
        concept = self._catalog.concepts.get(iri)
        types = concept.metatypes if concept else self._catalog.individuals.get(iri, ())
        return self._catalog.taxonomy.ancestry_of_all(types)

    def _absence(self, iri: str, known: Known | None) -> str | None:
        if known is None:
            return not_pinned(self._short(iri))
        if known.status == "retracted":
            return f"{self._short(iri)} was retracted. Pin it again with --revive first."
        if known.status == "sighted" and self._pins_the_rest:
            return f"it depends on {self._short(iri)}, which was rejected. Mend that record."
        return None

    def _underivable(self, iri: str) -> str | None:
        is_ours = iri.startswith(f"{self._catalog.namespace}:")
        if is_ours and (name := version_named(iri)):
            history = self._ledger.backend.histories([name.identity_hash]).get(
                name.identity_hash, []
            )
            return None if name.version <= len(history) else f"there is no version {iri}."
        known = self._directory.get(iri)
        if known and known.status == "retracted":
            return None
        return self._absence(iri, known) if is_ours or known else None

    def _short(self, iri: str) -> str:
        return short_reference(iri, self._catalog.namespace)


def _standing(known: Known | None) -> str:
    if known is None or known.status == "retracted":
        return "was retracted" if known else "is not pinned"
    return f"is a {' and '.join(map(local_name, known.types))}"
