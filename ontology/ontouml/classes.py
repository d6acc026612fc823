"""Classes with their stereotypes and natures, datatypes, enumerations and generalization sets."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ..graph import Graph
from ..literals import DATATYPES
from ..names import folded, kebab_case, local_name, quoted
from ..resolving import resolve
from ..taxonomy import Taxonomy, reachable
from ..terms import Literal, Node, OrderedList
from ..vocabulary import GUFO, NON_SORTALS, OWL, RDF, RDFS, SORTALS, XSD
from .document import Document
from .export import Element, Reference
from .naming import class_name, distinct, mark


class _Meaning(NamedTuple):
    stereotype: str | None = None
    nature: str | None = None


# The keys are folded. Those that OntoUML 2 lacks are from earlier versions of the language.
_STEREOTYPES = {
    **{name.lower(): _Meaning(name) for name in SORTALS | NON_SORTALS},
    "historicalrole": _Meaning("Role"),
    "historicalrolemixin": _Meaning("RoleMixin"),
    "kind": _Meaning("Kind", "FunctionalComplex"),
    **dict.fromkeys(("collective", "collectivekind"), _Meaning("Kind", "Collection")),
    **dict.fromkeys(("quantity", "quantitykind"), _Meaning("Kind", "Quantity")),
    **dict.fromkeys(("relator", "relatorkind"), _Meaning("Kind", "Relator")),
    **dict.fromkeys(("mode", "modekind"), _Meaning("Kind", "IntrinsicMode")),
    **dict.fromkeys(
        ("quality", "qualitykind", "nominalquality", "perceivablequality", "nonperceivablequality"),
        _Meaning("Kind", "Quality"),
    ),
    **dict.fromkeys(("type", "hou", "highordertype", "powertype"), _Meaning("Kind", "Type")),
    "event": _Meaning("EventType", "Event"),
    "situation": _Meaning("SituationType", "Situation"),
    "abstract": _Meaning("AbstractIndividualType", "AbstractIndividual"),
    "datatype": _Meaning("AbstractIndividualType", "QualityValue"),
}
_ENUMERATIONS = ("enumeration", "enum")
_NATURES = {
    "functionalcomplex": "FunctionalComplex",
    "collective": "Collection",
    "quantity": "Quantity",
    "relator": "Relator",
    "intrinsicmode": "IntrinsicMode",
    "extrinsicmode": "ExtrinsicMode",
    "mode": "Aspect",
    "quality": "Quality",
    "event": "Event",
    "situation": "Situation",
    "type": "Type",
    "abstract": "AbstractIndividual",
}
_STEREOTYPE_OF_NATURE = {
    GUFO.Event: "EventType",
    GUFO.Situation: "SituationType",
    GUFO.AbstractIndividual: "AbstractIndividualType",
}
_PRIMITIVES = {
    **{folded(local_name(iri)): iri for iri in DATATYPES},
    **dict.fromkeys(("str", "text", "char", "varchar"), XSD.string),
    **dict.fromkeys(("number", "real", "numeric"), XSD.decimal),
    **dict.fromkeys(("uri", "url"), XSD.anyURI),
    "bool": XSD.boolean,
    "timestamp": XSD.dateTime,
    "year": XSD.gYear,
}


class Datatype(NamedTuple):
    """A class of the diagram whose instances are written as plain values."""

    iri: str
    choices: tuple[str, ...] = ()


@cache
def gufo_taxonomy() -> Taxonomy:
    return resolve(Graph(), "").taxonomy


class Classes:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._export = document.export
        self._elements = {element.id: element for element in self._export.all("Class")}
        self._parents: defaultdict[str, list[str]] = defaultdict(list)
        for link in self._export.all("Generalization"):
            if (ends := self._ends(link)) is not None:
                self._parents[ends[0]].append(ends[1])
        self._ancestors = cache(self._find_ancestors)
        self._nature = cache(self._widened_nature)
        self._natures_below: defaultdict[str, set[str]] = defaultdict(set)
        for id, element in self._elements.items():
            providers = [each for each in (element, *self._ancestors(id)) if _meaning(each).nature]
            for ancestor in self._ancestors(id):
                self._natures_below[ancestor.id].update(
                    filter(None, map(_stated_nature, providers))
                )
        self.datatypes: dict[str, Datatype] = {}
        """By the element's id, as is `iris`."""
        self.iris = self._named()
        for id, element in self._elements.items():
            if datatype := self._datatype(element):
                self.datatypes[id] = datatype
        self.iris = {id: iri for id, iri in self.iris.items() if id not in self.datatypes}

    def write(self) -> None:
        for id, datatype in self.datatypes.items():
            if datatype.iri.startswith(self._document.base):
                self._write_datatype(self._elements[id], datatype)
        kinds = [iri for id, iri in self.iris.items() if self._write_class(id) == "Kind"]
        tops = {iri for id, iri in self.iris.items() if not self._identity_providers(id)}
        self._document.state_disjoint(self._export.root, tops.intersection(kinds))
        self._write_generalizations()
        for group in self._export.all("GeneralizationSet"):
            self._write_generalization_set(group)

    def _ends(self, generalization: Element) -> tuple[str, str] | None:
        """The ids of the subclass and the superclass, if both ends are classes."""
        specific, general = generalization.specific, generalization.general
        if specific and general and {specific.id, general.id} <= self._elements.keys():
            return specific.id, general.id
        return None

    def _find_ancestors(self, id: str) -> list[Element]:
        above = reachable(id, lambda each: self._parents.get(each, ())) - {id}
        return [self._elements[each] for each in sorted(above)]

    def _named(self) -> dict[str, str]:
        choices: dict[str, list[str]] = {}
        for id, element in self._elements.items():
            if not self._primitive(element):
                name = class_name(element.title) or f"Unnamed_{mark(id)}"
                package = class_name(self._export.packages(element)[-1])
                choices[id] = [name, f"{name}_{package}", f"{name}_{mark(id)}"]
        # Names that differ only in case would share an object type.
        names = distinct(choices, kebab_case)
        for id, name in names.items():
            element = self._elements[id]
            if name != class_name(element.title):
                cause = (
                    "Another class has this name" if class_name(element.title) else "It has none"
                )
                self._document.remark(
                    "unclear-name",
                    element,
                    f"{cause}, so it is called {name}. Give it a name of its own.",
                )
        return {id: self._document.base + name for id, name in names.items()}

    def _primitive(self, element: Element) -> str | None:
        """The XSD datatype that a bare «datatype», such as `string`, stands for."""
        is_bare = element.stereotype_key == "datatype" and not element.properties
        return _PRIMITIVES.get(folded(element.title).removeprefix("xsd")) if is_bare else None

    def _datatype(self, element: Element) -> Datatype | None:
        if primitive := self._primitive(element):
            return Datatype(primitive)
        if element.stereotype_key in _ENUMERATIONS:
            return Datatype(self.iris[element.id], _choices(element))
        lineage = [element, *self._ancestors(element.id)]
        if any(each.stereotype_key != "datatype" or each.properties for each in lineage):
            return None
        return Datatype(
            min(filter(None, map(self._primitive, lineage)), default=self.iris[element.id])
        )

    def _write_datatype(self, element: Element, datatype: Datatype) -> None:
        document = self._document
        document.declare(datatype.iri, element, RDFS.Datatype)
        document.annotate(datatype.iri, element)
        if datatype.choices:
            listed = OrderedList(tuple(map(Literal, datatype.choices)))
            definition = Node((RDFS.Datatype,), {OWL.oneOf: [listed]})
            document.state(datatype.iri, OWL.equivalentClass, definition)
        if element.literals and element.properties:
            document.leave_out(element, "the attributes of an enumeration", "Use a «datatype».")

    def _write_class(self, id: str) -> str | None:
        """Returns the class's gUFO stereotype."""
        document, element, iri = self._document, self._elements[id], self.iris[id]
        stereotype = self._stereotype(element)
        document.declare(iri, element, OWL.Class, *([GUFO[stereotype]] if stereotype else []))
        document.annotate(iri, element)
        nature, inherited = self._nature(id), self._inherited_natures(id)
        if nature and nature not in inherited:
            has_identity = stereotype != "Kind" and self._identity_providers(id)
            if has_identity and gufo_taxonomy().disjoint_pair(inherited | _above(nature)):
                document.leave_out(
                    element,
                    f"its nature, {local_name(nature)}, which is not that of its ancestors",
                    "Change what it is restricted to.",
                )
            else:
                document.state(iri, RDFS.subClassOf, nature)
        if element.literals:
            document.leave_out(element, "its literals", "Make it an «enumeration».")
        if element.is_powertype:
            advice = "Make it the categorizer of a complete generalization set."
            document.leave_out(element, "that it is a powertype", advice)
        return stereotype

    def _identity_providers(self, id: str) -> list[Element]:
        """The ancestors whose stereotypes give a nature, such as «kind», «relator» and «event»."""
        return [each for each in self._ancestors(id) if _meaning(each).nature]

    def _inherited_natures(self, id: str) -> frozenset[str]:
        providers = self._identity_providers(id) or self._ancestors(id)
        natures = filter(None, (self._nature(each.id) for each in providers))
        return gufo_taxonomy().ancestry_of_all(natures)

    def _widened_nature(self, id: str) -> str | None:
        """The plugin restricts a new «category» to functional complexes, whatever is under it."""
        element = self._elements[id]
        stated = _stated_nature(element)
        if stated is None or _meaning(element).stereotype not in NON_SORTALS:
            return stated
        is_disjoint = gufo_taxonomy().disjoint_pair
        others = [n for n in self._natures_below[id] if is_disjoint(_above(n) | _above(stated))]
        if others:
            what = f"that it is restricted to {local_name(stated)}"
            advice = f"It has a subclass that is a {local_name(min(others))}. Allow that too."
            self._document.leave_out(element, what, advice)
        return _common_nature([stated, *others])

    def _stereotype(self, element: Element) -> str | None:
        stereotype, written = _meaning(element).stereotype, element.written_stereotype
        if stereotype is None:
            what = f"the stereotype «{written}», which OntoUML lacks"
            if written:
                self._document.leave_out(element, what, "Choose one such as «kind» or «event».")
            else:
                advice = "Give it one, such as «kind» or «role»."
                self._document.remark(
                    "stereotype-misfit", element, f"It has no stereotype. {advice}"
                )
            return None
        providers = self._identity_providers(element.id)
        if stereotype == "Kind":
            # In OntoUML 1, «relator» gave only a nature, and so its subclasses repeated it.
            repeats = any(_meaning(each) == _meaning(element) for each in providers)
            if not repeats or element.stereotype_key == "kind":
                return stereotype
            if _meaning(element).nature == "Type":
                return "SubKind"
            problem = f"A «{written}» under another has its identity, so it is read as a «subkind»."
            advice = "Make it that, or a «phase» or a «role» if an instance can leave it."
            self._document.remark("stereotype-misfit", element, f"{problem} {advice}")
            return "SubKind"
        # gUFO keeps the stereotypes of rigidity for endurants.
        natures = self._inherited_natures(element.id) if providers else frozenset[str]()
        natures = natures or _above(self._nature(element.id))
        fitting = (name for nature, name in _STEREOTYPE_OF_NATURE.items() if nature in natures)
        return stereotype if _meaning(element).nature else next(fitting, stereotype)

    def _write_generalizations(self) -> None:
        document = self._document
        children: defaultdict[str, list[str]] = defaultdict(list)
        for link in self._export.all("Generalization"):
            ends = [self._export.get(end) for end in (link.specific, link.general)]
            ids = [end.id for end in ends if end]
            if len(ids) == 2 and self.iris.keys() >= set(ids):
                document.state(self.iris[ids[0]], RDFS.subClassOf, self.iris[ids[1]])
                children[ids[1]].append(self.iris[ids[0]])
            elif not all(end and end.type == "Relation" for end in ends):
                same = {self.datatypes.get(id) for id in ids}
                if len(ids) < 2 or len(same) > 1 or None in same:
                    advice = "Only two classes, or two relations, can be joined in this way."
                    document.leave_out(link, "the generalization", advice)
        for id, subclasses in children.items():
            # No record can have a non-sortal as its only type, so that needs no axiom.
            element = self._elements[id]
            if element.is_abstract and _meaning(element).stereotype not in NON_SORTALS:
                self._write_covering(self.iris[id], subclasses)

    def _write_covering(self, general: str, specifics: Iterable[str]) -> None:
        members = OrderedList(tuple(sorted(set(specifics))))
        union = Node((OWL.Class,), {OWL.unionOf: [members]})
        self._document.state(general, OWL.equivalentClass, union)

    def _write_generalization_set(self, group: Element) -> None:
        document = self._document
        links = [self._export.get(reference) for reference in group.generalizations]
        pairs = [(self._iri(k.specific), self._iri(k.general)) for k in links if k]
        specifics = sorted({specific for specific, _ in pairs if specific})
        generals = {general for _, general in pairs}
        is_whole = len(pairs) == len(links) and all(specific for specific, _ in pairs)
        if not is_whole or len(generals) != 1 or not (general := generals.pop()):
            advice = "Each of its generalizations must join a class to one and the same superclass."
            return document.leave_out(group, "the generalization set", advice)
        if group.is_disjoint:
            document.state_disjoint(group, specifics)
        if group.is_complete:
            self._write_covering(general, specifics)
        if group.categorizer is None:
            return None
        id = group.categorizer.id
        if id not in self.iris or GUFO.Type not in {self._nature(id), *self._inherited_natures(id)}:
            categorizer = self._export.get(group.categorizer)
            what = f"its categorizer {quoted(categorizer.title if categorizer else id)}"
            return document.leave_out(group, what, "Make that a «type».")
        is_partition = group.is_disjoint and group.is_complete
        document.state(
            self.iris[id], GUFO.partitions if is_partition else GUFO.categorizes, general
        )
        for specific in specifics:
            document.state(specific, RDF.type, self.iris[id])
        return None

    def _iri(self, reference: Reference | None) -> str | None:
        return self.iris.get(reference.id) if reference else None


def _meaning(element: Element) -> _Meaning:
    return _STEREOTYPES.get(element.stereotype_key, _Meaning())


def _stated_nature(element: Element) -> str | None:
    """A stereotype such as «relator» settles the nature. Only a «mode» leaves a choice."""
    implied = _meaning(element).nature
    if implied == "Collection" and element.is_extensional:
        return GUFO.FixedCollection
    keys = (folded(nature) for nature in element.restricted_to)
    stated = {_NATURES[key] for key in keys if key in _NATURES}
    if implied == "IntrinsicMode":
        stated &= {"IntrinsicMode", "ExtrinsicMode"}
    elif implied:
        stated.clear()
    return _common_nature(GUFO[name] for name in stated or filter(None, [implied]))


def _choices(enumeration: Element) -> tuple[str, ...]:
    """Modelers also draw an enumeration's values as its attributes."""
    values = enumeration.literals or enumeration.properties
    return tuple(dict.fromkeys(value.title for value in values if value.title))


def _above(nature: str | None) -> frozenset[str]:
    return gufo_taxonomy().ancestry(nature) if nature else frozenset()


def _common_nature(natures: Iterable[str]) -> str | None:
    """The most specific gUFO class that is above them all, if any is."""
    ancestries = [_above(nature) for nature in natures]
    common = frozenset[str].intersection(*ancestries) if ancestries else ()
    return next(iter(gufo_taxonomy().most_specific(common)), None)
