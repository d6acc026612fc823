"""Which of an export's relations derive from a class, and which specialise others."""

from collections import defaultdict
from collections.abc import Iterable

from ..names import folded, local_name, quoted
from ..taxonomy import Taxonomy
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
