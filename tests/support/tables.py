"""A small model with a property of each datatype, for the tests of table readers."""

import json
from functools import cache
from pathlib import Path

import ontopin

from . import catalog_from

MODEL = """
:Item a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Shop a gufo:Kind ; rdfs:subClassOf gufo:Object .
:fullName a owl:DatatypeProperty, owl:FunctionalProperty ; rdfs:range xsd:string .
:tag a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:string .
:price a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:decimal .
:count a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:integer .
:weight a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:double .
:sold a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:boolean .
:day a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:date .
:seen a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:dateTime .
:opens a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:time .
:keeps a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:duration .
:digest a owl:DatatypeProperty ; rdfs:domain :Item ; rdfs:range xsd:hexBinary .
:parent a owl:ObjectProperty ; rdfs:domain :Item ; rdfs:range :Item .
:detail a owl:ObjectProperty ; rdfs:domain :Item .
:state a owl:DatatypeProperty ; rdfs:domain :Shop ; rdfs:range xsd:string .
:type a owl:DatatypeProperty ; rdfs:domain :Shop ; rdfs:range xsd:string .
"""


@cache
def _catalog():
    return catalog_from(MODEL)


def item_store(**feeds):
    return ontopin.PinStore(_catalog(), feeds=feeds)


def saved(content, name="a.csv", encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return name


def payloads(store, **when):
    return {e.object_id: json.loads(e.canonical_payload) for e in store.snapshot(**when)}


def pinned(*inputs, type="Item", **options):
    """What an empty store holds once they are pinned."""
    store = item_store()
    store.pin(*inputs, type=type, **options)
    return payloads(store)


def intervals(store, id):
    """As ISO text without the time of a midnight. An open bound is `None`."""

    def text(bound):
        return bound and bound.isoformat().removesuffix("+00:00").removesuffix("T00:00:00")

    return [(text(e.believed_from), text(e.believed_to)) for e in store.timeline(f"Item/{id}")]


def codes(result):
    return [warning.code for warning in result.warnings]
