"""What a record's own values and roles must satisfy, whatever its neighbours are."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.constraints import Severity
from ...ontology.errors import BadValueError
from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.names import local_name
from ...ontology.taxonomy import Taxonomy
from ...ontology.terms import Node, OrderedList, Value
from ...ontology.vocabulary import GUFO, is_built_in
from ...shapes.compiled import CompiledValidator, ShapeViolation, count_complaint
from ...shapes.inverse_counts import InverseCount, split_inverse_counts
from ..ledger.entries import Content
from .situated import may_be_implied

if TYPE_CHECKING:
    from ...shapes.delegated import DelegatedValidator
    from ...shapes.reach import Reach

MISSING_VALUE = ("MinCount", "HasValue")


class Flaw(NamedTuple):
    """A fault in a record's own values, such as a missing name."""

    code: str
    message: str
    field: str | None
    severity: Severity = "violation"
    path: str | None = None
    component: str | None = None

    @property
    def blocks(self) -> bool:
        return self.severity == "violation"


class Validators:
    """The validators of one catalog, each made when it is first needed."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.compiled = cache(self._compile)

    @cached_property
    def delegated(self) -> "DelegatedValidator":
        from ...shapes.delegated import DelegatedValidator

        return DelegatedValidator(self.catalog)

    @cached_property
    def without_equivalence(self) -> "Validators":
        """A fault that shows only through equivalent classes is the graph's, not the record's."""
        concepts = self.catalog.concepts
        if not any(concept.equivalents for concept in concepts.values()):
            return self
        apart = {iri: replace(concept, equivalents=()) for iri, concept in concepts.items()}
        return Validators(replace(self.catalog, concepts=apart))

    @cached_property
    def reach(self) -> "Reach":
        from ...shapes.reach import Reach

        return Reach(self.catalog)

    @cached_property
    def delegated_properties(self) -> frozenset[str]:
        """The model's properties that the shapes which are not compiled follow, or target."""
        shapes = self.catalog.delegated_shapes
        targeted = (iri for shape in shapes for iri in shape.subjects_of)
        followed = (step.property or "" for step in (self.reach.steps if shapes else ()))
        return frozenset(self.catalog.properties.keys() & {*targeted, *followed})

    @cached_property
    def split_inverse_counts(self) -> tuple[list[InverseCount], "Validators"]:
        """The shapes that only count an element's referrers, and the validators of the rest."""
        counts, rest = split_inverse_counts(self.catalog)
        return counts, Validators(rest) if counts else self

    def flaws(
        self,
        node: Node,
        participants: Mapping[str, Sequence[str]],
        unreadable: Collection[str | None] = (),
    ) -> Iterator[Flaw]:
        """The `unreadable` fields have been faulted already, so their absence is passed over."""
        layout = self.catalog.layout(*node.types)
        for described in node, *nested_in(node):
            own = layout if described is node else self.catalog.layout(*described.types)
            for violation in self.compiled(own).check(described):
                field = violation.path and own.name_of(violation.path)
                is_left = described is node and may_be_made_up(
                    self.catalog, violation, layout, node
                )
                if field not in unreadable and not is_left:
                    yield Flaw(
                        _rule_broken(own, violation),
                        violation.message,
                        field,
                        violation.severity,
                        violation.path,
                        violation.component,
                    )
        if layout.roles and not unreadable:
            for role, complaint in _miscounted_roles(layout, participants, self.catalog.taxonomy):
                yield Flaw("cardinality", complaint, role)

    def _compile(self, layout: Layout) -> CompiledValidator:
        return CompiledValidator(layout, self.catalog.taxonomy)


def _rule_broken(layout: Layout, violation: ShapeViolation) -> str:
    """The ontology's maximums are compiled with the shapes, but are the rule "cardinality"."""
    field = layout.by_iri.get(violation.path or "") if violation.component == "MaxCount" else None
    is_ontologys = field and all(shape.max_count is None for shape in field.shapes)
    return "cardinality" if is_ontologys else "shape"


def may_be_made_up(catalog: Catalog, violation: ShapeViolation, layout: Layout, node: Node) -> bool:
    """True if a record lacks a value that the graph may give it. `ImpliedShapes` judges that."""
    is_missing = violation.component in MISSING_VALUE
    return is_missing and may_be_implied(catalog, violation.path or "", layout, node.values)


def participants_of(content: Content) -> dict[str, list[str]]:
    participants: dict[str, list[str]] = {}
    for binding in content.roles:
        participants.setdefault(binding.role_name, []).append(binding.participant)
    return participants


def nested_in(node: Node) -> list[Node]:
    found: list[Node] = []
    for values in node.values.values():
        _collect_nodes(values, found)
    return found


def _collect_nodes(values: Sequence[Value], found: list[Node]) -> None:
    for value in values:
        if type(value) is Node:
            found += [*nested_in(value), value]
        elif type(value) is OrderedList:
            _collect_nodes(value.items, found)


def fits(classes: Sequence[str], ancestry: frozenset[str], taxonomy: Taxonomy) -> bool:
    """True if such an element can be bound as one of the classes. Many classes do not say which
    of gUFO's they specialise, so a range from gUFO is met by whatever could be in it."""
    return not classes or any(
        taxonomy.could_be(ancestry, iri) if is_built_in(iri) else taxonomy.can_play(ancestry, iri)
        for iri in classes
    )


def role_for(
    layout: Layout, participant: str, ancestries: Sequence[frozenset[str]], taxonomy: Taxonomy
) -> Field:
    """The one role that a bare gufo:mediates can mean: the narrowest that the participant fits.

    A participant that changes class is judged by the first of its ancestries that fits a role.
    """

    def fitted_by(ancestry: frozenset[str]) -> list[Field]:
        return [role for role in layout.roles.values() if fits(role.ranges, ancestry, taxonomy)]

    ancestry = next(filter(fitted_by, ancestries), ancestries[0])
    fitting = fitted_by(ancestry)
    stated = [role for role in fitting if not ancestry.isdisjoint(role.ranges)] or fitting
    narrowest = [
        role
        for role in stated
        if not any(
            _is_within(r, role, taxonomy) and not _is_within(role, r, taxonomy) for r in stated
        )
    ]
    if len(narrowest) == 1:
        return narrowest[0]
    if narrowest:
        names = " and ".join(role.name for role in narrowest)
        raise BadValueError(
            f"{participant} fits the roles {names}.", hint="Name its role, or type it as one."
        )
    wanted = sorted({local_name(iri) for role in layout.roles.values() for iri in role.ranges})
    raise ValueError(f"{participant} fits no role. The participants are: {', '.join(wanted)}.")


def _miscounted_roles(
    layout: Layout, participants: Mapping[str, Sequence[str]], taxonomy: Taxonomy
) -> Iterator[tuple[str | None, str]]:
    """Each role with too few or too many participants, unless a shape says the same."""
    is_short = False
    together = (
        [layout.participants] if layout.participants and "mediates" not in layout.roles else []
    )
    for role in *layout.roles.values(), *together:
        count = len(
            {
                iri
                for name, iris in participants.items()
                if role in together or _counts_towards(layout.roles[name], role, taxonomy)
                for iri in iris
            }
        )
        is_short |= count < role.min_count
        shapes = [shape for shape in role.shapes if shape.severity == "violation"]
        least = 0 if any(s.min_count == role.min_count for s in shapes) else role.min_count
        most = None if any(s.max_count == role.max_count for s in shapes) else role.max_count
        if complaint := count_complaint(layout.name, role.name, count, least, most):
            yield role.name, complaint
    stated = [
        role for role in layout.roles.values() if role.property.domains and role.max_count != 0
    ]
    if len(stated) > 1 and sum(map(len, participants.values())) < 2 and not is_short:
        names = ", ".join(name for name in layout.roles if name not in participants)
        yield (
            None,
            f"{layout.name} is a relator, so it needs two participants. Add one of: {names}.",
        )


def _counts_towards(bound: Field, role: Field, taxonomy: Taxonomy) -> bool:
    if role.property.iri == GUFO.mediates:
        return bound is role or _is_within(bound, role, taxonomy)
    return bound.property.is_under(role.property.iri)


def _is_within(inner: Field, outer: Field, taxonomy: Taxonomy) -> bool:
    covered = (not taxonomy.ancestry(iri).isdisjoint(outer.ranges) for iri in inner.ranges)
    return not outer.ranges or (bool(inner.ranges) and all(covered))
