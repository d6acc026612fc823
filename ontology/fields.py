"""A property or role as it applies to one class, with the ontology and all shapes merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from .concepts import Property, Restriction
from .constraints import PropertyShape
from .literals import DATATYPES
from .terms import Literal, Term
from .vocabulary import RDF, SH


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Field:
    """For example, an `xsd:string` property with `sh:minCount 1` on Person gives

    Field(name="full_name", datatype=XSD.string, min_count=1, ...)
    """

    name: str
    """The payload key or role name: snake_case, or the IRI if two properties share the name."""
    property: Property
    is_link: bool = False
    ranges: tuple[str, ...] = ()
    """A link's target is in any one of these classes."""
    datatype: str | None = None
    advisory_datatype: bool = False
    """True if only a warning asks for the datatype, so that values of other datatypes are kept."""
    min_count: int = 0
    max_count: int | None = None
    shapes: tuple[PropertyShape, ...] = ()
    qualified: tuple[Restriction, ...] = ()
    """A role's restrictions on classes other than its range."""

    def choices(self) -> tuple[Term, ...] | None:
        """The values that `sh:in` allows, if it applies."""
        lists = [
            s.one_of for s in self.shapes if s.one_of is not None and s.severity == "violation"
        ]
        if not lists:
            return None
        return tuple(term for term in lists[0] if all(term in other for other in lists))


@lru_cache(maxsize=4096)
def undeclared_field(iri: str) -> Field:
    return Field(name=iri, property=Property(iri=iri, name=iri))


def merged_field(
    name: str,
    prop: Property,
    shapes: Sequence[PropertyShape] = (),
    restrictions: Sequence[Restriction] = (),
    *,
    is_role: bool = False,
) -> Field:
    """OWL is open-world, so its minimums are enforced only on roles, which make up identity."""
    binding = [shape for shape in shapes if shape.severity == "violation"]
    on_all_values = [r for r in restrictions if not r.classes or r.classes == prop.ranges]
    minimums = [shape.min_count or 0 for shape in binding]
    minimums += [restriction.min_count for restriction in restrictions if is_role]
    maximums = [bound.max_count for bound in (*binding, *on_all_values)]
    if prop.functional:
        maximums.append(1)

    shape_datatype = _datatype(binding)
    is_link = is_role or (
        not shape_datatype
        and (prop.takes == "links" or (prop.takes == "either" and any(map(_needs_links, binding))))
    )
    # Converting to the range would take a value out of a list of mixed datatypes.
    is_listed = any(shape.one_of for shape in binding)
    known_range = len(prop.ranges) == 1 and prop.ranges[0] in DATATYPES and not is_listed
    datatype = shape_datatype or (prop.ranges[0] if known_range else None)
    shape_classes = tuple(sorted({iri for shape in binding for iri in shape.classes}))
    restricted_to = tuple(sorted({iri for r in restrictions for iri in r.classes if is_role}))
    ranges = (shape_classes or prop.ranges or restricted_to) if is_link else ()
    return Field(
        name=name,
        property=prop,
        is_link=is_link,
        ranges=ranges,
        qualified=tuple(r for r in restrictions if is_role and r.classes not in ((), ranges)),
        datatype=None if is_link else datatype or _datatype(shapes),
        advisory_datatype=datatype is None,
        min_count=max(minimums, default=0),
        max_count=min((count for count in maximums if count is not None), default=None),
        shapes=tuple(shapes),
    )


def _datatype(shapes: Sequence[PropertyShape]) -> str | None:
    for shape in shapes:
        if shape.datatype:
            return shape.datatype
    for shape in shapes:
        listed = {t.datatype if isinstance(t, Literal) else None for t in shape.one_of or ()}
        if len(listed) == 1 and listed != {RDF.langString}:
            return listed.pop()
    return None


def _needs_links(shape: PropertyShape) -> bool:
    lists_iris = bool(shape.one_of) and all(isinstance(term, str) for term in shape.one_of)
    return bool(shape.classes) or lists_iris or shape.node_kind in (SH.IRI, SH.BlankNodeOrIRI)
