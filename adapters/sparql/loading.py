"""Getting triples into an RDF store."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyoxigraph as ox

from ...ontology.catalog import Catalog
from ...ontology.sparql.literals import computable
from ...ontology.terms import Triple
from ...ontology.vocabulary import PIN
from ..files.records.rdf_text import lines_of, quads_in

_BULK_CHARACTERS = 2 * 2**20
_MOST_PENDING_CHARACTERS = 16 * 2**20
_LOADS_AT_ONCE = 2


def engine_lines(triples: Iterable[Triple], graph: str | None = None) -> Iterator[str]:
    """The triples as N-Quads, with each number in a form that the engine can compute with."""
    fit = [(s, p, o if isinstance(o, str) else computable(o)) for s, p, o in triples]
    return lines_of(fit, graph)


def model_lines(catalog: Catalog) -> Iterator[str]:
    """The model's files, gUFO, and the terms that the provenance is written in."""
    yield from engine_lines(catalog.triples(), PIN.model)
    for quad in ox.parse(path=Path(__file__).with_name("provenance.ttl")):
        yield f"{quad.triple} <{PIN.model}> .\n"


class Loader:
    """Loads N-Quads, in the background if there are many. Call `write` to finish loading."""

    def __init__(self, store: ox.Store) -> None:
        self._store = store
        self._plain: list[str] = []
        self._with_blank_nodes: list[str] = []
        self._pending_size = 0
        self._threads = ThreadPoolExecutor(_LOADS_AT_ONCE, "ontopin-load")
        self._loads = deque[Future[None]]()

    def add(self, texts: Iterable[str]) -> None:
        """Each text is any number of whole lines."""
        for text in texts:
            (self._with_blank_nodes if "_:" in text else self._plain).append(text)
            self._pending_size += len(text)
            if self._pending_size > _MOST_PENDING_CHARACTERS:
                self._start_loading()

    def write(self) -> None:
        self._start_loading()
        self._wait_for_all_but(0)

    def close(self) -> None:
        """Wait for the loads in progress, since the store's folder may be removed next."""
        self._threads.shutdown()

    def _start_loading(self) -> None:
        store, plain, rest = self._store, "".join(self._plain), "".join(self._with_blank_nodes)
        self._plain, self._with_blank_nodes, self._pending_size = [], [], 0
        if len(plain) > _BULK_CHARACTERS:
            self._wait_for_all_but(_LOADS_AT_ONCE - 1)
            # Only `bulk_load` releases the GIL, but it would rename blank nodes.
            load = self._threads.submit(store.bulk_load, plain, ox.RdfFormat.N_QUADS, lenient=True)
            self._loads.append(load)
        else:
            rest += plain
        extend = store.bulk_extend if len(rest) > _BULK_CHARACTERS else store.extend
        extend(quads_in([rest]))

    def _wait_for_all_but(self, count: int) -> None:
        while len(self._loads) > count:
            self._loads.popleft().result()
