"""The namespaces, stereotypes and file suffixes that are built into ontopin."""

from typing import NoReturn


class Namespace:
    """`OWL.Class` and `SH["in"]` are plain strings; `iri in OWL` tests the prefix."""

    def __init__(self, base: str) -> None:
        self.base = base

    def __getitem__(self, name: str) -> str:
        return self.base + name

    def __getattr__(self, name: str) -> str:
        if name.startswith("__"):
            raise AttributeError(name)
        iri = self.__dict__[name] = self.base + name
        return iri

    def __contains__(self, iri: str) -> bool:
        return iri.startswith(self.base)

    def __iter__(self) -> NoReturn:
        raise TypeError("a namespace is open-ended")


GUFO = Namespace("http://purl.org/nemo/gufo#")
OWL = Namespace("http://www.w3.org/2002/07/owl#")
PIN = Namespace("urn:ontopin:vocabulary#")
PROV = Namespace("http://www.w3.org/ns/prov#")
RDF = Namespace("http://www.w3.org/1999/02/22-rdf-syntax-ns#")
RDFS = Namespace("http://www.w3.org/2000/01/rdf-schema#")
SH = Namespace("http://www.w3.org/ns/shacl#")
SKOS = Namespace("http://www.w3.org/2004/02/skos/core#")
XSD = Namespace("http://www.w3.org/2001/XMLSchema#")

PREFIXES = {
    "gufo": GUFO.base,
    "owl": OWL.base,
    "pin": PIN.base,
    "prov": PROV.base,
    "rdf": RDF.base,
    "rdfs": RDFS.base,
    "sh": SH.base,
    "xsd": XSD.base,
}

RIGID = frozenset({"Kind", "SubKind", "Category"})
ANTI_RIGID = frozenset({"Phase", "Role", "PhaseMixin", "RoleMixin"})
SORTALS = frozenset({"Kind", "SubKind", "Phase", "Role"})
NON_SORTALS = frozenset({"Category", "Mixin", "PhaseMixin", "RoleMixin"})
ROLES = frozenset({"Role", "RoleMixin"})


def is_built_in(iri: str) -> bool:
    """Whether the term is gUFO's or ontopin's own, and so never part of a domain."""
    return iri.startswith((GUFO.base, PIN.base))


def is_language_term(iri: str) -> bool:
    """Whether the term belongs to the languages that a model is written in."""
    return iri.startswith((OWL.base, RDF.base, RDFS.base, SH.base, XSD.base))


TIME_INSTANT = "http://www.w3.org/2006/time#Instant"
TIME_POSITIONS = tuple(
    f"http://www.w3.org/2006/time#inXSD{name}" for name in ("DateTimeStamp", "DateTime", "Date")
)
"""The properties that say when a time:Instant is, the most exact first."""

# Kept out of parsing.py, which is slow to import.
RDF_MEDIA_TYPES = {
    ".ttl": "text/turtle",
    ".turtle": "text/turtle",
    ".shacl": "text/turtle",
    ".nt": "application/n-triples",
    ".nq": "application/n-quads",
    ".trig": "application/trig",
    ".jsonld": "application/ld+json",
    ".rdf": "application/rdf+xml",
    ".xml": "application/rdf+xml",
    ".owl": "application/rdf+xml",
}
