"""The other IRIs under which the ledger has the same thing. Erasing it erases those too."""

from collections.abc import Iterator

from ..feeds.sources import Sources, has_sources
from ..ledger.identity import identity_hash
from ..ledger.timeline import moved_to
from ..read.ledger import Ledger


def other_identities(ledger: Ledger, iri: str) -> list[str]:
    """All that the element was, and all that it became, through migrations and matches."""
    found, unvisited = {iri}, [iri]
    while unvisited:
        new = set(_next_to(ledger, unvisited.pop())) - found
        found |= new
        unvisited += new
    return sorted(found - {iri})


def _next_to(ledger: Ledger, iri: str) -> Iterator[str]:
    key = identity_hash(iri)
    history, marks = ledger.history(key), ledger.marks_as_written([key]).get(key, [])
    if successor := moved_to(history):
        yield successor
    for other in ledger.mentioning([iri]).values():
        if moved_to(other) == iri:
            yield other[0].element.ontology_iri
    # A patch row that was unmatched at first left its text under its own id, with no version.
    statements = Sources(ledger, ledger.catalog, key, history, marks).statements.values()
    owns = {said.own.key: said.own.iri for each in statements for _, said in each if said.own}
    has_versions = ledger.fingerprints(owns)
    for own, own_marks in ledger.marks_as_written(owns.keys() - has_versions.keys()).items():
        if has_sources(own_marks):
            yield owns[own]
