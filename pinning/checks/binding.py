"""The participants of a relator: which role each is in, and whether the roles are filled."""

from collections.abc import Iterator, Mapping, Sequence

from ...ontology.errors import BadValueError
from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.names import local_name, with_article
from ...ontology.taxonomy import Taxonomy
from ...ontology.vocabulary import GUFO, is_built_in
from ...shapes.compiled import count_complaint


def fits(classes: Sequence[str], ancestry: frozenset[str], taxonomy: Taxonomy) -> bool:
    """Many classes state no nature, so a range from gUFO is met by whatever could be in it."""
    return not classes or any(
        taxonomy.could_be(ancestry, iri) if is_built_in(iri) else taxonomy.can_play(ancestry, iri)
        for iri in classes
    )


def unmet_restrictions(
    role: Field, ancestries: Sequence[frozenset[str]], taxonomy: Taxonomy
) -> Iterator[str]:
    for restriction in role.qualified:
        wanted = with_article(" or ".join(map(local_name, restriction.classes)))
        fitting = sum(fits(restriction.classes, ancestry, taxonomy) for ancestry in ancestries)
        stated = sum(not ancestry.isdisjoint(restriction.classes) for ancestry in ancestries)
        if restriction.only and fitting < len(ancestries):
            yield f"every participant must be {wanted}."
        elif fitting < restriction.min_count:
            yield f"at least {restriction.min_count} must be {wanted}."
        elif restriction.max_count is not None and stated > restriction.max_count:
            yield f"at most {restriction.max_count} may be {wanted}."


def role_for(
    layout: Layout, participant: str, ancestries: Sequence[frozenset[str]], taxonomy: Taxonomy
) -> Field:
    """The one role that a bare gufo:mediates can mean: the narrowest that the participant fits.

    It goes by the first of the participant's ancestries that fits any.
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


def miscounted(
    layout: Layout, participants: Mapping[str, Sequence[str]], taxonomy: Taxonomy
) -> Iterator[tuple[str | None, str]]:
    """The role and complaint for each cardinality of the ontology's that no shape repeats."""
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
