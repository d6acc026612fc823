"""Which of an export's relations derive from a class, and which specialise others."""

from collections import defaultdict
from collections.abc import Iterable

from ..names import folded, local_name, quoted
from ..taxonomy import Taxonomy
from ..vocabulary import ROLES
from .associations import Association, End
from .classes import Classes
from .document import Document
from .export import Element
from .naming import constraints_in, property_name

_READ_ELSEWHERE = ("ordered", "unique", "unordered")
_ADVICE = "Each end of a relation must be, or specialise, that end of the more general one."


def read_derivations(document: Document, classes: Classes, associations: list[Association]) -> None:
    """Modelers draw a «derivation» in either direction."""
    by_id = {association.element.id: association for association in associations}
    for derivation in document.export.all("Relation"):
        if derivation.stereotype_key != "derivation":
            continue
        ids = [end.property_type.id for end in derivation.properties if end.property_type]
        relations = [by_id[id] for id in ids if id in by_id]
        grounds = [classes.iris[id] for id in ids if id in classes.iris]
        if len(relations) == len(grounds) == 1 and not (
            relations[0].under or relations[0].takes_data
        ):
            relations[0].derived_from += grounds
        else:
            advice = "It must join a «material» or «comparative» relation to a class."
            document.leave_out(derivation, "the derivation", advice)


def read_derived_roles(taxonomy: Taxonomy, associations: list[Association]) -> None:
    """An end of a derived relation stands for a mediation to its class, or to a subclass.

    Of several, it stands for the one that has its name, that is drawn to its very Role, or that
    the other end leaves. If that does not settle it, `check` asks the modeler.
    """
    mediations = [each for each in associations if each.is_role and not each.is_reversed]

    def drawn_to(end: End, relator: str) -> list[Association]:
        fitting = [
            each
            for each in mediations
            if each.domain in taxonomy.ancestry(relator)
            and end.iri in taxonomy.ancestry(each.target.iri or "")
        ]
        named = [each for each in fitting if each.name == property_name(end.title)]
        is_role = taxonomy.stereotype(end.iri or "") in ROLES
        return (
            named or [each for each in fitting if is_role and each.target.iri == end.iri] or fitting
        )

    for relation in associations:
        at_each = [
            (drawn_to(relation.source, relator), drawn_to(relation.target, relator))
            for relator in relation.derived_from
        ]
        sources = [_only(own, other) for own, other in at_each]
        targets = [_only(own, other) for other, own in at_each]
        relation.from_roles = list(filter(None, sources)) if all(sources) else []
        relation.to_roles = list(filter(None, targets)) if all(targets) else []


def _only(candidates: list[Association], of_other_end: list[Association]) -> Association | None:
    if len(candidates) > 1 and len(of_other_end) == 1:
        candidates = [each for each in candidates if each not in of_other_end]
    return candidates[0] if len(candidates) == 1 else None


class SpecialisationReader:
    """A generalization of relations, `subsets` and `redefines` each give a sub-property."""

    def __init__(
        self, document: Document, taxonomy: Taxonomy, associations: list[Association]
    ) -> None:
        self._document = document
        self._taxonomy = taxonomy
        self._associations = associations
        self._by_id = {association.element.id: association for association in associations}
        self._by_end_name: defaultdict[str, list[Association]] = defaultdict(list)
        for association in associations:
            for end in association.source, association.target:
                if end.element:
                    self._by_id[end.element.id] = association
                # UML calls an end that has no name after its class.
                name = property_name(end.title) or local_name(end.iri or "")
                self._by_end_name[folded(name)].append(association)

    def read(self) -> None:
        export = self._document.export
        for link in export.all("Generalization"):
            specific, general = export.get(link.specific), export.get(link.general)
            if specific and general and specific.type == general.type == "Relation":
                lower = self._by_id.get(specific.id)
                if not (lower and self._specialise(lower, [self._by_id.get(general.id)])):
                    self._document.leave_out(link, "the generalization", _ADVICE)
        for association in self._associations:
            for end in association.source, association.target:
                if end.element:
                    self._read_end(association, end, end.element)

    def _read_end(self, association: Association, end: End, element: Element) -> None:
        stated: list[tuple[str, list[Association | None]]] = [
            *(("subsets an end", [self._by_id.get(r.id)]) for r in element.subsetted_properties),
            *(("redefines an end", [self._by_id.get(r.id)]) for r in element.redefined_properties),
        ]
        # Modelers also type these into the name of the end, or of the relation.
        is_named_by_relation = end is association.target and not association.is_attribute
        titles = end.title + (association.element.title if is_named_by_relation else "")
        for text in constraints_in(titles):
            verb, _, name = text.partition(" ")
            if verb.lower() in ("subsets", "redefines"):
                stated.append((f"{verb.lower()} {name}", [*self._by_end_name[folded(name)]]))
            elif folded(text) not in _READ_ELSEWHERE:
                what = f"the constraint {quoted(text)}"
                self._document.leave_out(element, what, "Write it as a shape.")
        for text, named in stated:
            parent = self._specialise(association, named)
            if parent is None:
                advice = f"It must name one end. {_ADVICE}"
                self._document.leave_out(element, f"that it {text}", advice)
            elif text.startswith("redefines"):
                association.redefinitions.append((parent, end))

    def _specialise(
        self, lower: Association, candidates: Iterable[Association | None]
    ) -> Association | None:
        """Put `lower` under the one candidate that its ends fit, if there is just one."""
        ancestry = self._taxonomy.ancestry
        fitting = {
            upper
            for upper in candidates
            if upper and upper is not lower and lower.takes_data == upper.takes_data
            if upper.domain in ancestry(lower.domain)
            if lower.takes_data or upper.target.iri in ancestry(lower.target.iri or "")
        }
        if len(fitting) != 1:
            return None
        lower.parents += fitting
        return fitting.pop()
