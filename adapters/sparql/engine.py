"""Running users' queries: each on the right view, in a worker of its own, within limits."""

import re
import weakref
from collections.abc import Mapping
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from threading import Lock

from ...ontology.errors import BackendError, InputError
from ...ontology.names import quoted, suggestion
from ...ontology.vocabulary import GUFO, PIN, PREFIXES, PROV
from ...pinning.read.ledger import Ledger, Point
from ..formats.records.rdf_text import usable_prefixes
from .named import named_queries
from .process import Worker
from .results import QueryResult, QueryTimeoutError
from .views import View, Views

MAX_QUERY_BYTES = 2**20
MAX_RESULT_BYTES = 64 * 2**20
MAX_MEMORY_BYTES = 2 * 2**30

_MOST_IDLE_WORKERS = 4
_OURS = {"gufo": GUFO.base, "pin": PIN.base, "prov": PROV.base}
_UPDATE = re.compile(
    r"(?:\s|#[^\n]*+|prefix[^<]*+<[^>]*+>|base\s*+<[^>]*+>)*+"
    r"(insert|delete|load|clear|create|drop|copy|move|add|with)\b",
    re.IGNORECASE,
)
_POSITION = re.compile(r"error at (\d+):(\d+): (.*)", re.DOTALL)


class Engine:
    """Without a folder, the views are kept in a temporary one. Safe to share between threads."""

    def __init__(self, ledger: Ledger, cache_folder: Path | None) -> None:
        self._ledger = ledger
        self._prefixes = PREFIXES | usable_prefixes(ledger.catalog.prefixes) | _OURS
        self._lock = Lock()
        self._idle: list[Worker] = []
        self._workers: set[Worker] = set()
        temporary = None if cache_folder else mkdtemp(prefix="ontopin-")
        self._views = Views(ledger, Path(cache_folder or str(temporary)).absolute() / "sparql")
        self._release = weakref.finalize(self, _release, self._workers, temporary)

    def query(
        self, query: str, parameters: Mapping[str, object], point: Point, timeout: float
    ) -> QueryResult:
        """The time limit is on the query, not on bringing the view up to date."""
        self._require_open()
        request = self._request(query.removeprefix("\ufeff"), parameters)
        kind, body = self._answer(request, point, timeout)
        if kind in ("rows", "boolean", "triples"):
            return QueryResult(kind, body, self._prefixes)
        self._require_open()
        if kind == "timeout":
            raise QueryTimeoutError(
                f"the query was stopped after {timeout:g} seconds.",
                hint="Narrow it, or allow more time.",
            )
        raise _refusal(kind, body.decode())

    def close(self) -> None:
        self._release()

    def _require_open(self) -> None:
        if not self._release.alive:
            raise BackendError(
                "the store is closed.",
                hint="Query it inside its `with` block.",
                code="store-closed",
            )

    def _request(self, query: str, parameters: Mapping[str, object]) -> dict[str, object]:
        try:
            size = len(query[: MAX_QUERY_BYTES + 1].encode())
        except UnicodeError as error:
            raise InputError(
                "the query is not valid Unicode.", hint="Send it as UTF-8.", code="bad-encoding"
            ) from error
        if size > MAX_QUERY_BYTES:
            raise InputError(
                f"a query may have at most {MAX_QUERY_BYTES // 2**20} MiB.",
                hint="Split it.",
                code="query-too-large",
            )
        if update := _UPDATE.match(query):
            raise InputError(
                f"{update[1].upper()} is refused: SPARQL here only reads.",
                hint="Make changes with pin, end or retract.",
                code="update-refused",
            )
        queries, bindings = named_queries(), {}
        if named := next((q for q in queries.values() if query in (q.name, q.text)), None):
            query, bindings = named.text, named.bindings(self._ledger, parameters)
        elif re.fullmatch(r"[\w-]*", query.strip()):
            hint = suggestion(query, queries)
            raise InputError(
                f"{quoted(query)} is neither SPARQL nor a named query.",
                hint=hint,
                code="unknown-query",
            )
        elif parameters:
            raise InputError(
                "only a named query takes parameters.",
                hint="In your own, use VALUES.",
                code="unknown-parameter",
            )
        return {"query": query, "prefixes": self._prefixes, "bindings": bindings}

    def _answer(
        self, request: dict[str, object], point: Point, timeout: float
    ) -> tuple[str, bytes]:
        problem = None
        for attempt in range(4):
            try:
                kind, body = self._ask(self._views.at(point), request, timeout)
                if kind != "damaged":
                    return kind, body
                problem = body.decode()
            except (OSError, RuntimeError) as error:
                problem = str(error)
                # Most likely another process has evicted the view, and the rest are sound.
                if isinstance(error, FileNotFoundError) and attempt < 2:
                    continue
            self._views.clear()
        raise BackendError(
            f"the RDF store for queries could not be made: {problem}",
            hint="See that the disk has room, and that .ontopin can be written.",
            code="query-cache",
        )

    def _ask(self, view: View, request: dict[str, object], timeout: float) -> tuple[str, bytes]:
        with self._lock:
            self._idle.sort(key=lambda worker: worker.view == view)
            worker = self._idle.pop() if self._idle else None
        if worker is None or not worker.is_alive:
            self._dismiss(worker)
            self._workers.add(worker := Worker(MAX_MEMORY_BYTES, MAX_RESULT_BYTES))
        try:
            worker.turn_to(view, self._views)
            kind, body = worker.ask(request, timeout)
        except BaseException:
            self._dismiss(worker)
            raise
        with self._lock:
            if kind != "damaged" and worker.is_alive and len(self._idle) < _MOST_IDLE_WORKERS:
                self._idle.append(worker)
                return kind, body
        self._dismiss(worker)
        return kind, body

    def _dismiss(self, worker: Worker | None) -> None:
        if worker:
            worker.close()
            self._workers.discard(worker)


def _release(workers: set[Worker], temporary: str | None) -> None:
    for worker in list(workers):
        worker.close()
    if temporary:
        rmtree(temporary, ignore_errors=True)


def _refusal(kind: str, detail: str) -> InputError:
    if kind == "service":
        return InputError(
            "SERVICE is refused: a query may read only this store.",
            hint="Pin the other data, or give it as VALUES.",
            code="service-refused",
        )
    if kind == "large":
        return InputError(
            f"the result is past the limit of {MAX_RESULT_BYTES // 2**20} MiB.",
            hint="Add a LIMIT, or use snapshot to write everything.",
            code="result-too-large",
        )
    if kind == "memory":
        return InputError(
            f"the query needs more than {MAX_MEMORY_BYTES / 2**30:g} GiB of memory, or nests too "
            "deeply.",
            hint="Narrow it.",
            code="query-memory",
        )
    if kind != "syntax":
        return InputError(f"the query failed: {detail}", code="query-failed")
    if position := _POSITION.match(detail):
        line, column, expected = position.groups()
        where = f"syntax error near line {line}, column {column} of the query"
        if "Prefix not found" in expected:
            problem, hint = "a prefix is not declared.", "Add a PREFIX line for it."
            return InputError(f"{where}: {problem}", hint=hint, code="query-syntax")
        return InputError(f"{where}: {_brief(expected)}", code="query-syntax")
    return InputError(f"syntax error in the query: {detail}", code="query-syntax")


def _brief(expected: str) -> str:
    """The parser lists every character that could have come next, and its own remarks too."""
    remarks = re.findall(r"(?:one of |, )([A-Z][a-z]+ [^,]+)", expected)
    words = re.findall(r'"\S+"', expected)
    if remarks or len(expected) > 100:
        return remarks[0] if remarks else f"expected something like {' or '.join(words[:8])}."
    return f"{expected}."
