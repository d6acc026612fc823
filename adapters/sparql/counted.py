"""An RDF store that counts how many elements give each quad. It lives in a query's worker.

Two employments both make Ann an Employee. She stays one until the second has gone too.
"""

import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import pyoxigraph as ox

_BULK_QUADS = 10_000
_BULK_BYTES = 2 * 2**20
_ANY_NODE = ox.NamedNode("urn:ontopin:any")


class CountedStore:
    """In memory, or in a folder. `projection.py` says what own and shared lines are."""

    def __init__(self, folder: str | None = None, is_read_only: bool = False) -> None:
        self.rdf = ox.Store.read_only(folder) if folder and is_read_only else ox.Store(folder)
        self.has_changed = True
        self._file = Path(folder, "repeats.json") if folder and not is_read_only else None
        self._repeats: dict[str, int] = {}
        """For each quad that is given more than once, how many more times."""
        if self._file and self._file.exists():
            try:
                self._repeats = json.loads(self._file.read_bytes())
            except ValueError as error:
                raise OSError(f"{self._file} is damaged") from error

    def load(self, own: bytes) -> None:
        """Add own lines without counting them, which is right until a shared line is added."""
        rdf, is_bulk = self.rdf, len(own) > _BULK_BYTES
        if b"_:" in own:
            (rdf.bulk_extend if is_bulk else rdf.extend)(_parsed(own))
        else:  # These let the next request be read meanwhile, but they rename blank nodes.
            (rdf.bulk_load if is_bulk else rdf.load)(own, ox.RdfFormat.N_QUADS, lenient=True)

    def change(
        self, own_gone: bytes, own_new: bytes, shared_gone: bytes, shared_new: bytes
    ) -> None:
        # An element counts once, even if it gives one quad in two spellings.
        steps = Counter(dict.fromkeys(_as_stored(own_new), 1))
        steps.subtract(set(_as_stored(own_gone)))
        steps.update(_as_stored(shared_new))
        steps.subtract(_as_stored(shared_gone))
        added: list[ox.Quad] = []
        graphs: set[ox.NamedNode] = set()
        for quad, step in steps.items():
            if step == 0:
                continue
            before = 1 + self._repeats.pop(str(quad), 0) if quad in self.rdf else 0
            if (after := before + step) < 0:
                raise OSError(f"the RDF store has lost {quad}")
            if after > 1:
                self._repeats[str(quad)] = after - 1
            if before == 0:
                added.append(quad)
            elif after == 0:
                self.rdf.remove(quad)
                if isinstance(graph := quad.graph_name, ox.NamedNode):
                    graphs.add(graph)
            self.has_changed |= 0 in (before, after)
        (self.rdf.bulk_extend if len(added) > _BULK_QUADS else self.rdf.extend)(added)
        for graph in graphs:
            if next(self.rdf.quads_for_pattern(None, None, None, graph), None) is None:
                self.rdf.remove_graph(graph)

    def save(self, flushes: bool, compacts: bool) -> None:
        assert self._file, "it is in a folder"
        self._file.write_text(json.dumps(self._repeats))
        if flushes:
            self.rdf.flush()
        if compacts:
            self.rdf.optimize()


def _parsed(lines: bytes) -> Iterator[ox.Quad]:
    return ox.parse(lines, ox.RdfFormat.N_QUADS, lenient=True)


def _as_stored(lines: bytes) -> Iterator[ox.Quad]:
    """The store respells numbers and times, so that 1.50 and 1.5 are one value."""
    return map(_respelt, _parsed(lines)) if b"^^" in lines else _parsed(lines)


def _respelt(quad: ox.Quad) -> ox.Quad:
    if not isinstance(value := quad.object, ox.Literal):
        return quad
    return ox.Quad(quad.subject, quad.predicate, _stored(value), quad.graph_name)


@lru_cache(maxsize=4096)
def _stored(value: ox.Literal) -> ox.Literal:
    (store := ox.Store()).add(ox.Quad(_ANY_NODE, _ANY_NODE, value))
    stored = next(iter(store)).object
    assert isinstance(stored, ox.Literal)
    return stored
