"""Whether what a record binds, links to and derives from is there, and fit for it."""

from collections.abc import Iterable, Iterator

from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.names import local_name, with_article
from ...ontology.vocabulary import GUFO
from ..ledger.entries import Link, Write
from ..ledger.identity import identity_hash, version_named
from .binding import fits, unmet_restrictions
from .content import Validators
from .directory import Directory, Known, not_pinned
from .erased import ERASED_TARGET
from .objections import Objection
from .world import World

_REMEMBERED_LINKS = 100_000


class Targets:
    """It refuses what fits at no time. `Links` finds what fits only at other times."""

    def __init__(self, directory: Directory, validators: Validators, world: World) -> None:
        self._catalog = validators.catalog
        self._directory = directory
        self._validators = validators
        self._world = world
        self._sound_links: set[Link] = set()
        self._sound_bindings: set[tuple[Field, Layout, frozenset[str]]] = set()

    def load(self, writes: Iterable[Write]) -> None:
        """Look up at once all that these will ask about."""
        if len(self._sound_links) > _REMEMBERED_LINKS:
            self._sound_links.clear()
        iris: set[str] = set()
        sources: set[str] = set()
        for write in writes:
            iris.update(
                [link.target for link in write.links or () if link not in self._sound_links]
            )
            iris.update([binding.participant for binding in write.content.roles])
            sources.update(write.derived_from)
        versions = (name.identity_hash for name in map(version_named, sources) if name)
        self._directory.load([*map(identity_hash, iris | sources), *versions])

    def objections(self, write: Write) -> list[Objection]:
        found: list[Objection] = []
        for link in write.links or ():
            if link not in self._sound_links:
                layout = self._catalog.layout(*link.types)
                against = list(self._to_target(write, layout, layout.field(link.key), link.target))
                found += against
                known = self._directory.get(link.target)
                if not against and not (known and known.changes_class):
                    self._sound_links.add(link)
        if write.content.roles:
            found += self._to_roles(write, self._catalog.layout(*write.content.types))
        for iri in write.derived_from:
            if absence := self._absence_of_source(iri):
                problem, hint = absence
                problem = f"derived_from: {problem}"
                found.append(Objection(write, "not-pinned", problem, hint, "derived_from"))
        return found

    def _to_roles(self, write: Write, layout: Layout) -> list[Objection]:
        bindings = write.content.roles
        found = [
            objection
            for role_name, _, participant in bindings
            if role_name in layout.roles
            for objection in self._to_target(write, layout, layout.roles[role_name], participant)
        ]
        for role in layout.roles.values():
            if role.qualified and not any(objection.blocks for objection in found):
                iris = {b.participant for b in bindings if b.role_name == role.name}
                present = filter(None, map(self._directory.get, iris))
                ancestries = [self._classes_during(write, known)[-1] for known in present]
                pooled = [known.ancestry for known in map(self._directory.get, iris) if known]
                if not any(unmet_restrictions(role, pooled, self._catalog.taxonomy)):
                    continue
                for complaint in unmet_restrictions(role, ancestries, self._catalog.taxonomy):
                    problem = f'{layout.name} "{role.name}": {complaint}'
                    found.append(Objection(write, "cardinality", problem, None, role.name))
        return found

    def _to_target(
        self, write: Write, layout: Layout, field: Field, target: str
    ) -> list[Objection]:
        """The classes that a target is in at different times may be disjoint, so before it is
        refused for them it is judged by those of the record's own time."""
        known = self._directory.get(target)
        is_there = known is not None and known.status in ("pinned", "upcoming")
        binding = known and is_there and layout.is_role(field) and (field, layout, known.ancestry)
        if binding in self._sound_bindings:
            return []
        found = list(self._to_classes(write, layout, field, target, None))
        if known and is_there and found and (situated := self._situated_classes(target)):
            with_those = self._to_classes(write, layout, field, target, known.ancestry | situated)
            found = found if any(with_those) else []
            binding = None
        if known and known.is_erased and any(objection.blocks for objection in found):
            problem = f'{layout.name} "{field.name}": {self._short(target)} was erased.'
            hint = "Take what refers to it out of the input."
            return [Objection(write, ERASED_TARGET, problem, hint, field.name)]
        if binding and not found:
            self._sound_bindings.add(binding)
        if not (known and known.changes_class and any(objection.blocks for objection in found)):
            return found
        verdicts = [
            list(self._to_classes(write, layout, field, target, ancestry))
            for ancestry in self._classes_during(write, known)
        ]
        # An event is present for ever, so it is enough that its target fits at some time.
        stays_true = layout.kind == "perdurant" or GUFO.Situation in layout.ancestry
        return min(verdicts, key=len) if stays_true else max(verdicts, key=len)

    def _situated_classes(self, iri: str) -> frozenset[str]:
        """Those that a situation puts it in at any time."""
        life = self._world.life(iri)
        if not any(state.form.situational for state in life.states):
            return frozenset()
        return frozenset(iri for each in self._world.standings(life) for iri in each.classes)

    def _classes_during(self, write: Write, known: Known) -> list[frozenset[str]]:
        life = self._world.life(known.element.ontology_iri)
        states = life.during(write.valid_from, write.valid_to) or life.states
        return [state.layout.ancestry for state in states] or [known.ancestry]

    def _to_classes(
        self, write: Write, layout: Layout, field: Field, target: str, then: frozenset[str] | None
    ) -> Iterator[Objection]:
        """`then` is the target's ancestry at one time, in place of that of all times."""
        taxonomy = self._catalog.taxonomy
        known = self._directory.get(target)
        is_role = layout.is_role(field)
        start = f'{layout.name} "{field.name}": '
        absence = self._absence(target, known)
        if absence and (is_role or (known and known.status == "rejected")):
            problem, hint = absence
            yield Objection(write, "not-pinned", start + problem, hint, field.name)
            return
        ancestry = (
            (then or known.ancestry) if known and not absence else self._declared_classes(target)
        )

        def is_in(iri: str) -> bool:
            if iri in ancestry or iri in taxonomy.entailed(ancestry):
                return True
            if not (ancestry and taxonomy.can_play(ancestry, iri)):
                return False
            return is_role or self._world.may_ever_play(target, iri)

        validator = self._validators.compiled(layout)
        paths = {field.property.iri, GUFO.mediates} if is_role else {field.property.iri}
        name = self._short(target)
        standing = (
            f"is then {with_article(self._catalog.layout(*sorted(then)).name)}"
            if then
            else _standing(known)
        )
        violations = [v for path in sorted(paths) for v in validator.check_link(path, name, is_in)]
        for violation in violations:
            problem = f"{violation.message} It {standing}."
            blocks = violation.severity == "violation"
            yield Objection(write, "shape", problem, None, field.name, blocks)
        if any(violation.severity == "violation" for violation in violations):
            return
        could_fit = not field.ranges or any(taxonomy.could_be(ancestry, r) for r in field.ranges)
        if not (fits(field.ranges, ancestry, taxonomy) if is_role else could_fit):
            wanted = " or ".join(map(local_name, field.ranges))
            problem = f"{start}{name} {standing}, and cannot be {with_article(wanted)}."
            yield Objection(write, "range", problem, None, field.name)
        elif absence and not violations and target.startswith(f"{self._catalog.namespace}:"):
            problem = f"{start}{name} {standing}, so it gets no edge yet."
            yield Objection(write, "dangling-link", problem, None, field.name, blocks=False)

    def _declared_classes(self, iri: str) -> frozenset[str]:
        """For a target that is not pinned, but that the ontology names."""
        concept = self._catalog.concepts.get(iri)
        types = concept.metatypes if concept else self._catalog.individuals.get(iri, ())
        return self._catalog.taxonomy.ancestry_of_all(types)

    def _absence(self, iri: str, known: Known | None) -> tuple[str, str | None] | None:
        """The problem and its hint, if the element will not be there."""
        if known is None:
            return not_pinned(self._short(iri))
        if known.status == "retracted":
            return f"{self._short(iri)} was retracted.", "Pin it again with --revive first."
        if known.status == "undone":
            return f"{self._short(iri)} holds at no time.", "Pin it again first."
        if known.status == "rejected":
            return f"it depends on {self._short(iri)}, which was rejected.", "Mend that record."
        return None

    def _absence_of_source(self, iri: str) -> tuple[str, str | None] | None:
        is_ours = iri.startswith(f"{self._catalog.namespace}:")
        if is_ours and (name := version_named(iri)):
            known = self._directory.by_hash(name.identity_hash)
            if known and name.version <= known.version_count:
                return None
            return f"there is no version {iri}.", None
        known = self._directory.get(iri)
        if known and known.is_withdrawn:
            return None
        return self._absence(iri, known) if is_ours or known else None

    def _short(self, iri: str) -> str:
        return self._directory.display_name(iri)


def _standing(known: Known | None) -> str:
    if known is None or known.status == "retracted":
        return "was retracted" if known else "is not pinned"
    if known.status == "undone":
        return "holds at no time"
    return f"is {with_article(' and '.join(map(local_name, known.types)))}"
