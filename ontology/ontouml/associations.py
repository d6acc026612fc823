"""Reads attributes and relations as `Association`s, each running the way that gUFO's does."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from ..catalog import Catalog
from ..names import folded, local_name, quoted
from ..vocabulary import GUFO, XSD
from .classes import Classes, Datatype
from .document import Document
from .export import Element
from .naming import class_name, constraints_in, property_name

_PARTHOOD = {
    "componentof": GUFO.isComponentOf,
    "memberof": GUFO.isCollectionMemberOf,
    "subcollectionof": GUFO.isSubCollectionOf,
    "subquantityof": GUFO.isSubQuantityOf,
    "participational": GUFO.isEventProperPartOf,
}
# Parthood is the first of these that fits its ends, unless its stereotype's does.
_ANY_PARTHOOD = (
    *(GUFO.isObjectProperPartOf, GUFO.isAspectProperPartOf, GUFO.isEventProperPartOf),
    *(GUFO.isSituationProperPartOf, GUFO.isProperPartOf),
)
_DEPENDENCE = {
    "mediation": GUFO.mediates,
    "characterization": GUFO.inheresIn,
    "externaldependence": GUFO.externallyDependsOn,
    "historicaldependence": GUFO.historicallyDependsOn,
    "participation": GUFO.participatedIn,
    "creation": GUFO.wasCreatedIn,
    "termination": GUFO.wasTerminatedIn,
    "manifestation": GUFO.manifestedIn,
    "bringsabout": GUFO.broughtAbout,
    "triggers": GUFO.contributedToTrigger,
}
_METATYPES = {
    "material": GUFO.MaterialRelationshipType,
    "comparative": GUFO.ComparativeRelationshipType,
}
# What starts the name of a relation that has none, as in memberOfTeam.
_VERBS = {
    **{key: local_name(iri) for key, iri in _DEPENDENCE.items()},
    "mediation": "",
    "componentof": "componentOf",
    "memberof": "memberOf",
    "subcollectionof": "subCollectionOf",
    "subquantityof": "subQuantityOf",
    "instantiation": "instantiates",
}
_KNOWN = {"", "instantiation", "structuration", *_PARTHOOD, *_DEPENDENCE, *_METATYPES}
_TIME_POINTS = {XSD.date: "Date", XSD.dateTime: "DateTimeStamp", XSD.dateTimeStamp: "DateTimeStamp"}
_CARDINALITY = re.compile(r"(?:([0-9]{1,9})\.\.+)?([0-9]{1,9}|[*nNmM])")


class _Fit(IntEnum):
    NEVER = 0
    POSSIBLY = 1
    SURELY = 2


class End(NamedTuple):
    iri: str | None
    """The class or datatype at this end. An attribute may have none."""
    element: Element | None = None
    datatype: Datatype | None = None
    least: int = 0
    most: int | None = None

    @property
    def title(self) -> str:
        return self.element.title if self.element else ""


@dataclass(eq=False)
class Association:
    """An attribute or a binary relation, which becomes a property from `source` to `target`."""

    element: Element
    name: str
    source: End
    target: End
    under: str | None = None
    """The gUFO property that it specialises."""
    is_reversed: bool = False
    """True if its inverse is what specialises `under`, as "has part" is to isProperPartOf."""
    metatype: str | None = None
    is_ordered: bool = False
    derived_from: list[str] = field(default_factory=list[str])
    from_roles: list["Association"] = field(default_factory=list["Association"])
    to_roles: list["Association"] = field(default_factory=list["Association"])
    """The mediations that each end of a derived relation stands for, if the diagram shows that."""
    parents: list["Association"] = field(default_factory=list["Association"])
    redefinitions: list[tuple["Association", End]] = field(
        default_factory=list[tuple["Association", End]]
    )
    """Each parent that it redefines, with its own end that does so."""

    @property
    def domain(self) -> str:
        return self.source.iri or ""

    @property
    def refines_namesake(self) -> bool:
        """True if it only narrows another association of its name, for a subclass."""
        return self.name in (parent.name for parent in self.parents) and not self.derived_from

    @property
    def is_role(self) -> bool:
        return self.under == GUFO.mediates

    @property
    def is_attribute(self) -> bool:
        return self.source.element is None

    @property
    def takes_data(self) -> bool:
        return self.target.iri is None or self.target.datatype is not None


class AssociationReader:
    def __init__(self, document: Document, classes: Classes, catalog: Catalog) -> None:
        """`catalog` holds the export's classes, and gUFO."""
        self._document = document
        self._export = document.export
        self._classes = classes
        self._catalog = catalog

    def read(self) -> list[Association]:
        relations = (r for r in self._export.all("Relation") if r.stereotype_key != "derivation")
        found = [*self._attributes(), *filter(None, map(self._relation, relations))]
        roles = [each for each in found if each.element.stereotype_key == "mediation"]
        namesakes = Counter((role.domain, role.name) for role in roles)
        for role in roles:
            if namesakes[role.domain, role.name] > 1:
                role.name = property_name(role.element.title) or role.name
        for association in found:
            self._read_qualifiers(association)
        return found

    def _attributes(self) -> Iterator[Association]:
        for owner in self._export.all("Class"):
            for attribute in owner.properties if owner.id in self._classes.iris else ():
                source, target = End(self._classes.iris[owner.id]), self._end(attribute)
                if attribute.property_type and target.iri is None:
                    advice = "The export has no such class, so it takes any value."
                    self._document.leave_out(attribute, "its type", advice)
                name = property_name(attribute.title) or _name_after(target, "has")
                yield Association(attribute, name, source, target, self._point(attribute, target))

    def _point(self, attribute: Element, target: End) -> str | None:
        """The gUFO property for a «begin» or an «end»."""
        key, form = attribute.stereotype_key, _TIME_POINTS.get(target.iri or "")
        if key in ("begin", "end") and form:
            return GUFO[f"has{key.title()}PointInXSD{form}"]
        if key:
            what = f"the stereotype «{attribute.written_stereotype}»"
            advice = "An attribute may be a «begin» or an «end», of the type date or dateTime."
            self._document.leave_out(attribute, what, advice)
        return None

    def _end(self, end: Element) -> End:
        id = end.property_type.id if end.property_type else ""
        datatype = self._classes.datatypes.get(id)
        iri = datatype.iri if datatype else self._classes.iris.get(id)
        return End(iri, end, datatype, *self._bounds(end))

    def _bounds(self, end: Element) -> tuple[int, int | None]:
        written = "".join(end.cardinality.split())
        if match := _CARDINALITY.fullmatch(written):
            most = int(match[2]) if match[2].isdecimal() else None
            least = int(match[1]) if match[1] else most or 0
            if most is None or least <= most:
                return least, most
        if folded(written) not in ("", "unspecified"):
            what = f"the cardinality {quoted(end.cardinality)}"
            self._document.leave_out(end, what, "Write one like 1, 0..1 or 2..*.")
        return 0, None

    def _relation(self, relation: Element) -> Association | None:
        ends = list(map(self._end, relation.properties))
        if len(ends) != 2:
            advice = "A relation needs two ends. Draw one of three or more as a «relator»."
            return self._document.leave_out(relation, "the relation", advice)
        if not all(end.iri for end in ends) or all(end.datatype for end in ends):
            advice = "It must join a class to a class, a datatype or an enumeration."
            return self._document.leave_out(relation, "the relation", advice)
        key = relation.stereotype_key
        if key not in _KNOWN:
            what = f"the stereotype «{relation.written_stereotype}», which gUFO lacks"
            self._document.leave_out(relation, what, "It is read as a relation without one.")
        drawn = ends[0], ends[1]
        under, (source, target) = self._meaning(relation, drawn)
        own_name = property_name(relation.title)
        if key == "mediation":
            own_name = ""  # Such as "involves". A role is named after who plays it.
        # A name reads in the direction in which its relation was drawn.
        if own_name and source is not drawn[0] and not (target.datatype or key == "instantiation"):
            return Association(relation, own_name, *drawn, under, is_reversed=bool(under))
        verb = _VERBS.get(key, "partOf") if under or key == "instantiation" else "has"
        default = "hasValue" if key == "structuration" else _name_after(target, verb)
        name = own_name or property_name(target.title) or default
        metatype = None if target.datatype else _METATYPES.get(key)
        return Association(relation, name, source, target, under, metatype=metatype)

    def _meaning(
        self, relation: Element, drawn: tuple[End, End]
    ) -> tuple[str | None, tuple[End, End]]:
        """The gUFO property that the relation specialises, and the ends in that one's order."""
        key, turned = relation.stereotype_key, (drawn[1], drawn[0])
        ways = [way for way in (drawn, turned) if not way[0].datatype]
        has_value = any(end.datatype for end in drawn)
        wholes = [end for end in drawn if end.element and _is_whole(end.element)]
        wanted = _PARTHOOD.get(key) or _DEPENDENCE.get(key)
        candidates = [wanted] if wanted else []
        if key == "structuration":
            candidates = [GUFO.hasQualityValue if has_value else GUFO.hasReifiedQualityValue]
        elif has_value:
            candidates = []
        elif key in _PARTHOOD or (len(wholes) == 1 and not wanted and key not in _METATYPES):
            ways = [turned] if len(wholes) == 1 and wholes[0] is drawn[0] else [drawn]
            candidates += _ANY_PARTHOOD
        elif key == "instantiation":
            return None, self._instantiation(relation, ways)
        fitting = (
            (iri, way)
            for iri in candidates
            for way in sorted(ways, key=lambda way, iri=iri: -sum(self._fit(iri, way)))
            # Only a relator has roles, and so a class of unknown nature cannot mediate.
            if all(self._fit(iri, way))
            and (iri != GUFO.mediates or self._is_a(way[0], GUFO.Relator))
        )
        under, way = next(fitting, (None, ways[0]))
        if wanted and under != wanted:
            self._report_misfit(relation, wanted, under)
        return under, way

    def _instantiation(self, relation: Element, ways: list[tuple[End, End]]) -> tuple[End, End]:
        for instance, type in ways:
            if self._is_a(type, GUFO.Type):
                self._document.state(type.iri or "", GUFO.categorizes, instance.iri or "")
                return instance, type
        problem = "An «instantiation» must lead to a «type», so this is read as a plain relation."
        self._document.remark("stereotype-misfit", relation, problem)
        return ways[0]

    def _is_a(self, end: End, nature: str) -> bool:
        return nature in self._catalog.taxonomy.ancestry(end.iri or "")

    def _fit(self, iri: str, way: tuple[End, End]) -> tuple[_Fit, _Fit]:
        """How well the natures of the ends fit the domain and the range of a gUFO property."""
        prop, taxonomy = self._catalog.properties[iri], self._catalog.taxonomy

        def fit(end: End, wanted: tuple[str, ...]) -> _Fit:
            concept = self._catalog.concepts.get(end.iri or "")
            natures = taxonomy.ancestry_of_all(
                [GUFO[concept.nature]] if concept and concept.nature else []
            )
            if natures.issuperset(wanted):
                return _Fit.SURELY
            could_be = all(taxonomy.could_be(natures, each) for each in wanted)
            return _Fit.POSSIBLY if could_be else _Fit.NEVER

        return fit(way[0], prop.domains), fit(way[1], prop.ranges)

    def _report_misfit(self, relation: Element, wanted: str, under: str | None) -> None:
        prop = self._catalog.properties[wanted]
        domain, range = (
            f"gufo:{local_name(classes[0])}" for classes in (prop.domains, prop.ranges)
        )
        instead = f"gufo:{local_name(under)}" if under else "a plain relation"
        self._document.remark(
            "stereotype-misfit",
            relation,
            f"«{relation.written_stereotype}» runs from a {domain} to a {range}, which these "
            f"classes are not, so it is read as {instead}. Change it, or their natures.",
        )

    def _read_qualifiers(self, association: Association) -> None:
        """Order and immutability. `specialisations.py` reads subsetting and redefinition."""
        for end in association.source, association.target:
            if (element := end.element) is None:
                continue
            if element.is_ordered or "ordered" in map(folded, constraints_in(element.title)):
                if association.is_role and end is association.target:
                    association.is_ordered = True
                else:
                    advice = "Only the participants of a relator are kept in order."
                    self._document.leave_out(element, "that it is ordered", advice)
            # The plugin marks an end of each dependence as read-only by itself.
            is_implied = association.element.stereotype_key in {
                *_DEPENDENCE,
                "participational",
                "structuration",
            }
            if element.is_read_only and not is_implied:
                self._document.leave_out(element, "that it is read-only", "Its values may change.")


def _is_whole(end: Element) -> bool:
    return end.aggregation_kind.upper() in ("COMPOSITE", "SHARED")


def _name_after(target: End, verb: str = "") -> str:
    """A name for a property that has none: `employee`, or `componentOfCar`."""
    noun = local_name(target.iri or "value")
    return verb + class_name(noun) if verb else property_name(noun)
