"""A small model for tests of time, and timelines in a form that is short to write."""

import ontopin
from support import Clock, catalog_from

MODEL = """
:Person a gufo:Kind . :Club a gufo:Kind .
:Child a gufo:Phase ; rdfs:subClassOf :Person ; owl:disjointWith :Adult .
:Adult a gufo:Phase ; rdfs:subClassOf :Person .
:drink rdfs:domain :Person ; rdfs:range xsd:string .
:email rdfs:domain :Person ; rdfs:range xsd:string .
:phone rdfs:domain :Person ; rdfs:range xsd:string .
:Seat a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:holder rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Seat ; rdfs:range :Person .
:club rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Seat ; rdfs:range :Club .
:row rdfs:domain :Seat ; rdfs:range xsd:integer .
:S sh:targetClass :Person ; sh:property [ sh:path :drink ; sh:maxLength 6 ] .
"""


def new_store(backend=None, clock=None, **options):
    return ontopin.PinStore(
        catalog_from(MODEL), backend=backend, clock=clock or Clock(), agent="tester", **options
    )


def date_of(year):
    return f"{year}-01-01" if isinstance(year, int) else year


def row(drink, start=None, end=None, id="dana", **properties):
    """Times may be years. With no drink, the record does not name it."""
    if drink is not None:
        properties["drink"] = drink
    times = {"valid_from": date_of(start), "valid_to": date_of(end)}
    return {"type": "Person", "id": id, "properties": properties, **times}


def seat(holder, start=None, end=None, id="1"):
    times = {"valid_from": date_of(start), "valid_to": date_of(end)}
    return {"type": "Seat", "id": id, "roles": {"holder": holder, "club": "c"}, **times}


def _short(moment):
    if moment is None:
        return None
    return moment.year if (moment.month, moment.day) == (1, 1) else moment.date().isoformat()


def timeline(store, reference="Person/dana", **options):
    """Each stretch as its values, joined in order of their names, then its start and its end."""
    if not store.get_history(reference):
        return []
    return [
        (" ".join(map(str, s.properties.values())), _short(s.believed_from), _short(s.believed_to))
        for s in store.timeline(reference, **options)
    ]


def merged(stretches):
    """With neighbours that say the same joined."""
    found = []
    for values, start, end in stretches:
        if found and found[-1][0] == values and found[-1][2] == start:
            start = found.pop()[1]
        found.append((values, start, end))
    return found


def codes(result):
    return {warning.code for warning in result.warnings}
