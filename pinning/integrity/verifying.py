"""`verify`: the chain of commits, then each element's history, vertex and edges."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from operator import itemgetter
from typing import Protocol

from pydantic import computed_field, field_serializer

from ...ontology.catalog import Catalog
from ...ontology.errors import BackendError, InputError
from ...ontology.names import quoted
from ..ledger.batching import batches
from ..ledger.commits import Commit, Frozen
from ..ledger.entries import Entry, History
from ..ledger.erased_text import ErasedText
from ..ledger.identity import HASH, identity_hash
from ..ledger.live import Edge, Position, StoredVertex, Vertex, edges_of, vertex_properties
from ..ledger.marks import ERASED, Mark, erased_texts, erasures, missing_texts
from ..ledger.timeline import Timeline
from ..ports.inspection import Damage, Inspector
from ..read.ledger import Ledger
from .chain import UNREADABLE, Chain, StoredCommit, element_of, why_unreadable
from .confirming import confirmed

_ERASURE_TOPIC = re.compile(f"{ERASED}[0-9]{{1,10}}")
_MAX_LISTED_PROBLEMS = 1_000
_ELEMENTS_PER_READ = 500
_BYTES_PER_READ = 4 * 2**20
_ORPHANS_PER_READ = 4
"""A vertex with no entry is of unknown size, so it may be as large as a record can be."""


class Verification(Frozen):
    """`head` and `head_hash` are of the last commit when the check began."""

    head: int
    head_hash: str | None
    entries: int
    elements: int
    graph_commit: int | None
    """The last commit that the live graph reflects, as of which it was checked. It is `None` if the
    graph is half rebuilt, and so was not checked."""
    graph_valid_at: datetime | None
    """The valid time to which the live graph has moved, as of which it was checked. It is `None` if
    the graph is half rebuilt, or if this release has not written to it yet."""
    graph_lag: int
    """How many commits the live graph lacks. That is no damage."""
    problem_count: int
    problems: tuple[Damage, ...]
    """The first thousand problems."""

    @computed_field
    @property
    def ok(self) -> bool:
        return not self.problem_count

    @field_serializer("problems")
    def _with_names(self, problems: tuple[Damage, ...]) -> list[dict[str, object]]:
        return [problem._asdict() for problem in problems]


class ChainCheck(Protocol):
    """A further check, which is shown each commit in order."""

    def see(self, stored: StoredCommit) -> Iterable[Damage]: ...

    def conclude(self) -> Iterable[Damage]: ...


def verify(
    ledger: Ledger,
    inspector: Inspector,
    head: str | None = None,
    *,
    with_graph: bool = True,
    also: ChainCheck | None = None,
) -> Verification:
    if head is not None and not HASH.fullmatch(head := head.strip().lower()):
        raise InputError(
            f"{quoted(head)} is not a commit hash.",
            hint="Give all 64 characters that `verify` printed.",
        )
    # This refuses another namespace's store. Damage to the last commit is reported below.
    with suppress(BackendError, ValueError):
        ledger.head()
    return _Verifier(Chain(ledger, inspector), ledger.catalog, with_graph).run(head, also)


class _Verifier:
    def __init__(self, chain: Chain, catalog: Catalog, with_graph: bool) -> None:
        self._own_catalog = catalog
        self._with_graph = with_graph
        self._chain = chain
        self._inspector = self._chain.inspector
        self._problems: list[Damage] = []
        self._problem_count = 0
        self._has_erasures = False
        self._eras: list[tuple[int, str | None]] = [(0, None)]
        """Each commit at which the schema version changes. `None` marks missing commits."""
        self._catalogs_from = cache(self._read_catalogs_from)
        self._later_commit = cache(self._read_commit)
        """One that was not published when the check began, and so is kept only for one look."""

    def run(self, noted_hash: str | None, also: ChainCheck | None) -> Verification:
        head: Commit | None = None
        entry_count = element_count = 0
        missing: dict[tuple[str, str], int] = {}
        for stored in self._chain.commits():
            number, head, entries, marks, problems = stored
            self._report(also.see(stored) if also else ())
            missing |= dict.fromkeys(missing_texts(marks), number)
            for mark in marks if missing else ():
                missing.pop((mark.identity_hash, mark.topic), None)
            self._report(self._texts_still_there(marks, number))
            self._report(problems)
            entry_count += len(entries)
            element_count += sum(entry.version == 1 for entry in entries)
            self._has_erasures |= bool(erasures(marks))
            if (version := head and head.schema_version) != self._eras[-1][1]:
                self._eras.append((number, version))
            if head and head.commit_hash == noted_hash:
                noted_hash = None
        fault = "the text of one of its marks was removed, and no commit erased it"
        self._report(Damage("mark", fault, number) for number in sorted(set(missing.values())))
        if noted_hash:
            fault = f"no commit has the hash {noted_hash}: history was cut short or rewritten"
            self._report_first([Damage("head", fault)])
        self._report_first(list(also.conclude()) if also else [])
        self._report(
            p for p in self._inspector.unfiled() if self._with_graph or p.check != "vertex"
        )
        is_erasing = self._chain.settled < self._chain.last or self._inspector.has_remnants()
        if self._with_graph and is_erasing:
            fault = (
                "an erasure is not finished, so its text may still be in files. If it was cut "
                "short, run the same `erase` or `import` again"
            )
            self._report([Damage("erasure", fault)])
        position = self._inspector.graph_position()
        if self._with_graph:
            self._report(confirmed(self._inspector, self._position_problems, ["position"]))
        identities = self._inspector.identities()
        for sized in batches(identities, _ELEMENTS_PER_READ, _BYTES_PER_READ, itemgetter(1)):
            keys = [key for key, _ in sized]
            self._report(confirmed(self._inspector, self._element_problems, keys))
        vertex_iris = self._inspector.vertex_iris() if self._with_graph else ()
        for iris in batches(vertex_iris, _ELEMENTS_PER_READ):
            self._report(confirmed(self._inspector, self._orphans, iris))
        return Verification(
            head=self._chain.last,
            head_hash=head and head.commit_hash,
            entries=entry_count,
            elements=element_count,
            graph_commit=position.commit and min(position.commit, self._chain.last),
            graph_valid_at=position.moment(),
            graph_lag=position.lag(self._chain.last),
            problem_count=self._problem_count,
            problems=tuple(self._problems[:_MAX_LISTED_PROBLEMS]),
        )

    def _report_first(self, problems: list[Damage]) -> None:
        self._problems[:0] = problems
        self._problem_count += len(problems)

    def _report(self, problems: Iterable[Damage]) -> None:
        for problem in problems:
            self._problem_count += 1
            if len(self._problems) < _MAX_LISTED_PROBLEMS:
                self._problems.append(problem)

    def _position_problems(self, keys: Collection[str]) -> Iterator[tuple[str, Damage]]:
        reached = self._inspector.graph_position().commit
        if reached is not None and not 0 <= reached <= self._inspector.last_commit():
            fault = f"the live graph has reached commit {reached}, which the ledger lacks"
            yield from ((key, Damage("vertex", fault)) for key in keys)

    def _element_problems(self, keys: Collection[str]) -> Iterator[tuple[str, Damage]]:
        self._later_commit.cache_clear()
        position = self._inspector.graph_position() if self._with_graph else None
        histories: defaultdict[str, History] = defaultdict(list)
        unreadable: set[str] = set()
        entries = self._inspector.entries_of(keys)
        last = self._inspector.last_commit()
        for entry in entries:
            key, number = entry.identity_hash, entry.commit
            if type(number) is int and (number > last or self._schema_version(number) is None):
                fault = f"version {entry.version} is of a commit that the chain lacks"
                yield key, Damage("entry", fault, number, element_of(entry))
            if why_unreadable(entry):
                unreadable.add(key)  # It has been reported with its commit.
            else:
                histories[key].append(entry)
        sound = [
            sorted(history, key=lambda entry: entry.version)
            for key, history in histories.items()
            if key not in unreadable
        ]
        for history in sound:
            yield from ((history[0].identity_hash, p) for p in _history_problems(history))
        marks = self._marks_of_erasure(sound, last)
        yield from self._erasure_problems(sound, marks)
        if position and position.commit is not None:
            # The graph loses erased text with the commit, and the ledger only after the run.
            settled = self._chain.settled
            erased = ErasedText(
                m for m in marks if m.commit > settled and position.has_reached(m.commit)
            )
            yield from self._graph_problems(list(map(erased.entries, sound)), position)

    def _texts_still_there(self, marks: Sequence[Mark], number: int) -> Iterator[Damage]:
        """The gate removes erased text only after the run, which settles it."""
        erased = {(mark.identity_hash, topic) for mark in marks for topic in erased_texts([mark])}
        if erased and number <= self._chain.settled:
            for mark in self._inspector.marks_of({key for key, _ in erased}):
                if mark.text is not None and (mark.identity_hash, mark.topic) in erased:
                    fault = f"commit {number} erased a text that is still there"
                    yield Damage("mark", fault, mark.commit)

    def _marks_of_erasure(self, histories: list[History], last: int) -> list[Mark]:
        """Most stores have none, and are spared the reading of their marks."""
        lacks_text = any(e.content.payload.is_erased for history in histories for e in history)
        if not (self._has_erasures or lacks_text or last > self._chain.last):
            return []
        marks = self._inspector.marks_of({history[0].identity_hash for history in histories})
        return [
            m for m in marks if type(m.commit) is int and _ERASURE_TOPIC.fullmatch(str(m.topic))
        ]

    def _erasure_problems(
        self, histories: list[History], marks: Sequence[Mark]
    ) -> Iterator[tuple[str, Damage]]:
        """A payload's text is absent if, and only if, a commit has marked it as erased."""
        entries = [entry for history in histories for entry in history]
        marked = {(mark.identity_hash, mark.topic): mark.commit for mark in marks}
        for entry in entries:
            number = marked.get((entry.identity_hash, f"{ERASED}{entry.version}"))
            if entry.content.payload.is_erased and number is None:
                fault = (
                    f"the payload of version {entry.version} was removed, and no commit erased it"
                )
            elif (
                number is not None
                and number <= self._chain.settled
                and not entry.content.payload.is_erased
            ):
                fault = (
                    f"commit {number} erased version {entry.version}, whose payload is still there"
                )
            else:
                continue
            yield entry.identity_hash, Damage("entry", fault, entry.commit, element_of(entry))

    def _graph_problems(
        self, histories: list[History], position: Position
    ) -> Iterator[tuple[str, Damage]]:
        by_iri = {history[-1].element.ontology_iri: history for history in histories}
        expected = {iri: position.vertex(history) for iri, history in by_iri.items()}
        expected_edges = {iri: self._edges(vertex) for iri, vertex in expected.items() if vertex}
        stored = self._inspector.vertices(
            {iri: self._catalogs(history, expected[iri]) for iri, history in by_iri.items()}
        )
        targets = {edge.target for edges in expected_edges.values() for edge in edges or ()}
        present = self._inspector.in_graph(targets)
        for iri, history in by_iri.items():
            vertex, (found, edges) = expected[iri], stored.get(iri, (None, ()))
            faults = [("vertex", fault) for fault in _vertex_faults(vertex, found)]
            if found and (wanted := expected_edges.get(iri)) is not None:
                wanted = [edge for edge in wanted if edge.target in present]
                faults += (("edge", fault) for fault in _edge_faults(wanted, edges))
            number = (vertex.entry if vertex else history[-1]).commit
            for check, fault in faults:
                yield history[0].identity_hash, Damage(check, fault, number, iri)

    def _orphans(self, iris: Collection[str]) -> Iterator[tuple[str, Damage]]:
        keys = {identity_hash(iri): iri for iri in iris}
        orphans = sorted(keys[key] for key in keys.keys() - self._inspector.in_ledger(keys))
        for batch in batches(orphans, _ORPHANS_PER_READ):
            vertices = self._inspector.vertices(dict.fromkeys(batch, ()))
            for iri, (vertex, _) in sorted(vertices.items()):
                number = vertex.properties["commit_number"]
                fault = "it has a live vertex, and no entry in the ledger"
                yield iri, Damage("vertex", fault, number if type(number) is int else None, iri)

    def _schema_version(self, number: int) -> str | None:
        if number > self._chain.last:
            commit = self._later_commit(number)
            return commit and commit.schema_version
        return self._eras[self._era(number)][1]

    def _read_commit(self, number: int) -> Commit | None:
        return dict(self._inspector.commits(number - 1, 1)).get(number)

    def _era(self, number: int) -> int:
        """The index in `_eras` of the run of commits that has this one."""
        return bisect_right(self._eras, max(number, 0), key=itemgetter(0)) - 1

    def _catalog(self, number: int) -> Catalog | None:
        version = self._schema_version(number)
        return self._chain.catalog(version) if version else None

    def _catalogs(self, history: History, vertex: Vertex | None) -> list[Catalog]:
        """The catalogs that may have given a vertex its columns.

        A rebuild uses the project's. Otherwise a vertex is written by its own commit, or, if the
        element has other versions, by any later commit or move in time.
        """
        found: set[Catalog | None] = {self._own_catalog}
        if vertex:
            found.update(
                self._catalog(e.commit) for e in history if e.version >= vertex.entry.version
            )
            if len(history) > 1:
                found.update(self._catalogs_from(self._era(vertex.entry.commit)))
        return list(filter(None, found))

    def _read_catalogs_from(self, era: int) -> set[Catalog | None]:
        return {self._chain.catalog(version) for _, version in self._eras[era:] if version}

    def _edges(self, vertex: Vertex) -> list[Edge] | None:
        """The vertex's edges, or `None` if damage that is reported elsewhere hides them."""
        entry = vertex.entry
        catalog = self._catalog(entry.commit)
        try:
            edges = catalog and edges_of(entry.element.ontology_iri, entry.content, catalog)
        except UNREADABLE:
            return None
        return edges and [edge._replace(target=str(edge.target)) for edge in edges]


def _history_problems(history: History) -> Iterator[Damage]:
    timeline = Timeline[Entry]()
    superseded: dict[int, int] = {}
    version = number = 0
    for entry in history:
        if entry.version != version + 1:
            fault = f"version {version + 1} is missing before version {entry.version}"
            yield Damage("entry", fault, entry.commit, element_of(entry))
        elif entry.commit < number:
            fault = f"version {entry.version} is in an earlier commit than the one before it"
            yield Damage("entry", fault, entry.commit, element_of(entry))
        version, number = entry.version, entry.commit
        for covered in timeline.lay(entry):
            superseded.setdefault(covered.version, entry.recorded_at)
    for entry in history:
        if entry.superseded_at != superseded.get(entry.version):
            fault = f"the superseded_at of version {entry.version} is not what later versions give"
            yield Damage("entry", fault, entry.commit, element_of(entry))


def _vertex_faults(expected: Vertex | None, found: StoredVertex | None) -> Iterator[str]:
    if expected and found:
        properties = vertex_properties(expected)
        names = [name for name, value in properties.items() if found.properties[name] != value]
        names += found.stray_columns
        if found.generated_by != (expected.entry.commit,):
            names.append("WAS_GENERATED_BY")
        if names:
            version = expected.entry.version
            yield f"its live vertex differs from version {version} in {', '.join(names)}"
    elif expected:
        yield f"version {expected.entry.version} has no live vertex"
    elif found:
        yield "it has a live vertex, though the ledger holds it at no time"


def _edge_faults(expected: Sequence[Edge], found: Sequence[Edge]) -> Iterator[str]:
    for edges, others, state in (
        (expected, found, "is missing"),
        (found, expected, "is not in the ledger"),
    ):
        for _, target, name, ordinal in Counter(edges) - Counter(others) if edges else ():
            place = "" if ordinal is None else f"[{ordinal}]"
            yield f"its edge {name}{place} to {target} {state}"
