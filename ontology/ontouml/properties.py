"""Writes associations as properties, with their cardinalities.

Associations of one name are one property wherever they can be. So giving Organization a `name`
does not change the IRI of Person's `name`, and one query pattern finds both.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from ..names import local_name, snake_case
from ..taxonomy import Taxonomy
from ..terms import Literal, Node, OrderedList, Value
from ..vocabulary import GUFO, OWL, PIN, RDF, RDFS, SH, XSD
from .associations import Association, End
from .document import Document, union_of
from .naming import class_name, distinct, mark

_TRUE = Literal("true", XSD.boolean)


class PropertyWriter:
    def __init__(
        self, document: Document, taxonomy: Taxonomy, associations: list[Association]
    ) -> None:
        self._document = document
        self._taxonomy = taxonomy
        self._namesakes: defaultdict[str, list[Association]] = defaultdict(list)
        for association in associations:
            self._namesakes[association.name].append(association)
        self._iris = {a: iri for group in self._namesakes.values() for a, iri in self._named(group)}
        self._groups: defaultdict[str, list[Association]] = defaultdict(list)
        for association, iri in self._iris.items():
            self._groups[iri].append(association)

    def write(self) -> None:
        for iri, group in self._groups.items():
            self._write_property(iri, group)
            for association in group:
                self._write_constraints(iri, association, group)
                self._write_redefinitions(association)

    def _named(self, namesakes: list[Association]) -> Iterable[tuple[Association, str]]:
        name = namesakes[0].name
        # A name in a script without capitals could be a class's too.
        plain = name if name[0].islower() else f"has{name}"
        if _are_one_property(namesakes):
            return [(association, self._document.base + plain) for association in namesakes]
        choices: dict[str, list[str]] = {}
        for each in namesakes:
            start = f"{plain}_{local_name(each.domain)}"
            target = class_name(local_name(each.target.iri or "value"))
            choices[each.element.id] = [
                start,
                f"{start}_{target}",
                f"{start}_{mark(each.element.id)}",
            ]
        names = distinct(choices)
        for each in namesakes:
            self._document.remark(
                "unclear-name",
                each.element,
                f"Something else is also called {name}, so this is called "
                f"{names[each.element.id]}. Give it, or its end, a name of its own.",
            )
        return [(each, self._document.base + names[each.element.id]) for each in namesakes]

    def _write_property(self, iri: str, group: list[Association]) -> None:
        document, first = self._document, min(group, key=lambda each: each.refines_namesake)
        sort = OWL.DatatypeProperty if first.takes_data else OWL.ObjectProperty
        document.declare(iri, first.element, sort, *filter(None, [first.metatype]))
        for association in group:
            document.annotate(iri, association.element)
            parents = (self._iris[parent] for parent in association.parents)
            document.state(iri, RDFS.subPropertyOf, *(p for p in parents if p != iri))
            document.state(iri, GUFO.isDerivedFrom, *association.derived_from)
            document.state(iri, PIN.fromRole, *(self._iris[r] for r in association.from_roles))
            document.state(iri, PIN.toRole, *(self._iris[r] for r in association.to_roles))
        document.state(iri, RDFS.domain, self._any_of(each.domain for each in group))
        targets = {each.target.iri for each in group}
        if not first.takes_data:
            document.state(iri, RDFS.range, self._any_of(filter(None, targets)))
        elif len(targets) == 1:
            document.state(iri, RDFS.range, *filter(None, targets))
        if first.under and first.is_reversed:
            inverse = f"{iri}_inverse"
            document.declare(inverse, first.element, OWL.ObjectProperty)
            document.state(inverse, RDFS.subPropertyOf, first.under)
            document.state(inverse, OWL.inverseOf, iri)
            document.state(inverse, RDFS.domain, self._any_of(filter(None, targets)))
            document.state(inverse, RDFS.range, self._any_of(each.domain for each in group))
        elif first.under:
            document.state(iri, RDFS.subPropertyOf, first.under)
        if first.is_ordered:
            document.state(iri, PIN.ordered, _TRUE)
        if local_name(iri) != first.name and self._can_keep_name_in_records(first):
            document.state(iri, PIN.name, Literal(snake_case(first.name)[:100]))

    def _can_keep_name_in_records(self, association: Association) -> bool:
        """True if no class has both this association and another property of its name."""
        ancestry = self._taxonomy.ancestry
        return not any(
            other.domain in ancestry(association.domain)
            or association.domain in ancestry(other.domain)
            for other in self._namesakes[association.name]
            if self._iris[other] != self._iris[association]
        )

    def _any_of(self, classes: Iterable[str]) -> Value:
        given = set(classes)
        ancestry = self._taxonomy.ancestry
        tops = {iri for iri in given if all(iri in ancestry(up) for up in given & ancestry(iri))}
        return union_of(tops)

    def _write_constraints(
        self, iri: str, association: Association, group: list[Association]
    ) -> None:
        document, source, target = self._document, association.source, association.target
        is_shared = any(other.target.iri != target.iri for other in group)
        # What an element of the source class may also have under this name.
        targets = {
            other.target.iri or ""
            for other in (group if is_shared and not association.takes_data else [association])
            if other is association
            or self._taxonomy.could_be(self._taxonomy.ancestry(association.domain), other.domain)
        }
        restrictions = _counts(iri, target, target.iri if len(targets) > 1 else None)
        if is_shared and target.iri:
            restrictions.append(_restriction(iri, {OWL.allValuesFrom: self._any_of(targets)}))
        document.state(association.domain, RDFS.subClassOf, *restrictions)
        if not association.takes_data:
            inverse = Node((), {OWL.inverseOf: [iri]})
            document.state(target.iri or "", RDFS.subClassOf, *_counts(inverse, source, source.iri))
            if target.least and not (association.is_role or association.is_attribute):
                document.state(iri, PIN.closed, _TRUE)
        elif source.least or source.most is not None:
            what = "how many elements may have one value"
            document.leave_out(association.element, what, "For a unique value, use owl:hasKey.")
        self._write_shape(iri, association, is_narrowed=is_shared and len(targets) == 1)

    def _write_redefinitions(self, association: Association) -> None:
        """If a Band redefines the members of a Group as Musicians, it has only Musicians."""
        for parent, end in association.redefinitions:
            iri, is_forward = self._iris[parent], end is association.target
            holder = association.source if is_forward else association.target
            # The parent's namesakes share its property, and are not redefined.
            namesakes = (each for each in self._groups[iri] if each is not parent)
            ends = [end, *(each.target if is_forward else each.source for each in namesakes)]
            if holder.iri and not holder.datatype and all(each.iri for each in ends):
                on = iri if is_forward else Node((), {OWL.inverseOf: [iri]})
                allowed = self._any_of(each.iri or "" for each in ends)
                only = _restriction(on, {OWL.allValuesFrom: allowed})
                self._document.state(holder.iri, RDFS.subClassOf, only)

    def _write_shape(self, iri: str, association: Association, *, is_narrowed: bool) -> None:
        """A record is held to what the diagram says of its own attributes."""
        target = association.target
        demands: dict[str, list[Value]] = {}
        is_own_value = association.is_attribute or association.takes_data
        if target.least and is_own_value and not association.element.is_derived:
            demands[SH.minCount] = [Literal(str(target.least), XSD.integer)]
        if target.datatype and target.datatype.choices:
            demands[SH["in"]] = [OrderedList(tuple(map(Literal, target.datatype.choices)))]
        elif is_narrowed and target.iri and target.iri in XSD:
            demands[SH.datatype] = [target.iri]
        elif is_narrowed and target.iri and association.is_role:
            demands[SH["class"]] = [target.iri]
        if demands:
            shape = f"{association.domain}__shape"
            self._document.origins[shape] = self._document.origins[association.domain]
            self._document.state(shape, RDF.type, SH.NodeShape)
            self._document.state(shape, SH.targetClass, association.domain)
            self._document.state(shape, SH.property, Node((), {SH.path: [iri], **demands}))


def _are_one_property(namesakes: list[Association]) -> bool:
    """True if all mean the same to gUFO, and no two would count the same values of one class."""

    def meaning(each: Association) -> Hashable:
        if each.refines_namesake:
            return None
        parents = frozenset(parent.element.id for parent in each.parents)
        ends = (each.domain, each.target.iri, *each.derived_from) if each.derived_from else None
        sort = each.takes_data, each.under, each.is_reversed, each.metatype, each.is_ordered
        return sort, parents, ends

    def position(each: Association) -> Hashable:
        return each.domain, None if each.is_role or each.takes_data else each.target.iri

    meanings = set(map(meaning, namesakes)) - {None}
    return len(meanings) <= 1 and len(set(map(position, namesakes))) == len(namesakes)


def _counts(on: Value, end: End, counted: str | None) -> list[Node]:
    """The restrictions for one end's cardinality. With `counted`, only that class is counted."""
    bounds = {"min": end.least or None, "max": end.most}
    if end.least == end.most:
        bounds = {"": end.most}
    found: list[Node] = []
    for side, count in bounds.items():
        if count is not None:
            name = f"{side}{'Qualified' if counted else ''}Cardinality"
            number = Literal(str(count), XSD.nonNegativeInteger)
            conditions: dict[str, Value] = {OWL[name[0].lower() + name[1:]]: number}
            found.append(_restriction(on, conditions | ({OWL.onClass: counted} if counted else {})))
    return found


def _restriction(on: Value, conditions: dict[str, Value]) -> Node:
    values = {predicate: [value] for predicate, value in conditions.items()}
    return Node((OWL.Restriction,), {OWL.onProperty: [on], **values})
