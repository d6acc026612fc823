"""Getting triples into an RDF store."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyoxigraph as ox

from ...ontology.catalog import Catalog
from ...ontology.terms import Triple
from ...ontology.vocabulary import PIN
from ..formats.records.rdf_text import lines_of, quads_in
from .numbers import computable

_BULK_LINES = 20_000
_MOST_PENDING_CHARACTERS = 32 * 2**20


def engine_lines(triples: Iterable[Triple], graph: str | None = None) -> Iterator[str]:
    """As N-Quads, with every number one that the engine can compute with."""
    fit = ((s, p, o if isinstance(o, str) else computable(o)) for s, p, o in triples)
    return lines_of(fit, graph)


def model_lines(catalog: Catalog) -> Iterator[str]:
    """The model's files, gUFO, and the terms that the provenance is written in."""
    yield from engine_lines(catalog.triples(), PIN.model)
    for quad in ox.parse(path=Path(__file__).with_name("provenance.ttl")):
        yield f"{quad.triple} <{PIN.model}> .\n"


class Loader:
    """Lines wait until there are many, or until `write`."""

    def __init__(self, store: ox.Store) -> None:
        self._store = store
        self._pending: list[str] = []
        self._pending_size = 0

    def add(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._pending.append(line)
            self._pending_size += len(line)
            if self._pending_size > _MOST_PENDING_CHARACTERS:
                self.write()

    def write(self) -> None:
        lines, self._pending, self._pending_size = self._pending, [], 0
        write = self._store.bulk_extend if len(lines) > _BULK_LINES else self._store.extend
        write(quads_in(lines))
