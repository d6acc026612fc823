"""Whether a value is in an OWL range: a class, a datatype, an enumeration or a set of facets."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from functools import lru_cache

from ..ontology.concepts import Facet, ValueSet
from ..ontology.constraints import PropertyShape
from ..ontology.graph import Graph
from ..ontology.literals import DATATYPES, FORMED_TEXTS, canonical, family
from ..ontology.names import local_name, with_article
from ..ontology.patterns import regex
from ..ontology.terms import Literal, Node, Value
from ..ontology.vocabulary import RDF, SH, XSD
from .parameters import BOUNDS, parameters
from .value_tests import ValueTest, value_tests

FACETS = (*map(local_name, BOUNDS), "length", "minLength", "maxLength", "pattern")
"""The facets that ontopin enforces."""


def range_complaint(
    value: Value, value_sets: Sequence[ValueSet], is_in: Callable[[str], bool]
) -> str | None:
    """`must be ...`, if the value is in none of the sets. `is_in` knows the classes of a link.

    For a plain range or restriction, give a `ValueSet` for each of its classes or datatypes.
    """
    unmet = [_unmet(value, value_set, is_in) for value_set in value_sets]
    if not unmet or None in unmet:
        return None
    return "must " + ", or ".join(dict.fromkeys(filter(None, unmet)))


def facet_tests(facet: Facet) -> Iterator[ValueTest]:
    """Raises a `ValueError` if the facet's value makes no sense for it."""
    if facet.name == "pattern":
        # Unlike SHACL's, an XSD pattern spans the whole value.
        matches = regex(facet.value.lexical).fullmatch
        yield ValueTest(
            "Pattern",
            lambda value: isinstance(value, Literal) and matches(value.lexical),
            f"match the pattern {facet.value.lexical}",
        )
    elif facet.name in FACETS:
        for name in ("minLength", "maxLength") if facet.name == "length" else (facet.name,):
            found = parameters(Graph(), "", SH[name], facet.value)
            yield from value_tests(PropertyShape(path="", **found))


def _unmet(value: Value, value_set: ValueSet, is_in: Callable[[str], bool]) -> str | None:
    if (iri := value_set.iri) and (iri in XSD or iri == RDF.langString):
        converted = _as_datatype(value, iri)
        if converted is None:
            return f"have the datatype {local_name(iri)}"
        value = converted
    elif iri and isinstance(value, str | Node) and not is_in(iri):
        return f"be {with_article(local_name(iri))}"
    elif isinstance(value, Literal):
        value = next((m for m in value_set.one_of or () if _is_same(value, m)), value)
    return next((test.requirement for test in _tests(value_set) if not test.passes(value)), None)


def _is_same(value: Literal, member: Value) -> bool:
    return isinstance(member, Literal) and _as_datatype(value, member.datatype) == member


def _as_datatype(value: Value, datatype: str) -> Literal | None:
    """The value converted, or None. Plain text is converted too, since tables hold only text."""
    if not isinstance(value, Literal):
        return None
    is_unchecked = datatype in XSD and datatype not in DATATYPES and datatype not in FORMED_TEXTS
    if value.datatype == datatype or is_unchecked or (value.language and datatype == XSD.string):
        return value
    if value.datatype == XSD.string or value.datatype in family(datatype):
        with suppress(ValueError):
            return canonical(Literal(value.lexical, datatype), UTC)
    return None


@lru_cache(maxsize=4096)
def _tests(value_set: ValueSet) -> list[ValueTest]:
    tests = list(value_tests(PropertyShape(path="", one_of=value_set.one_of)))
    for facet in value_set.facets:
        with suppress(ValueError):  # `check` reports it.
            tests += facet_tests(facet)
    return tests
