"""ArcadeDB's HTTP API. An answer that is cut short, or comes from other files, is an error."""

import json
import secrets
from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from threading import Lock
from typing import Any, NamedTuple, TypeAlias, TypeVar
from urllib.parse import quote

import httpx
import orjson

from ...ontology.errors import BackendError, ConflictError
from ...pinning.ledger.batching import batches
from ...pinning.ports.backend import NoAnswerError, ReplyLostError, RestartedError
from ...pinning.ports.retrying import retried
from .channel import Channel
from .endpoint import Endpoint, Server
from .refusals import MissingError, NotNowError, UnreachableError, not_arcadedb, refusal
from .resending import resent
from .watching import Watchdog, seconds_of_silence

Row: TypeAlias = dict[str, Any]

_Result = TypeVar("_Result")

KEYS_PER_QUERY = 1_000

_ROWS_PER_REPLY = 10_000
_LARGEST_LIMIT = 2**31 - 1
_TIMEOUT = httpx.Timeout(300, connect=5)
_TIMEOUT_OF_MAINTENANCE = httpx.Timeout(None, connect=5)
_ATTEMPTS = 4
# Any node then answers with all that was committed before, or fails. ArcadeDB's default, a
# bookmark of one's own writes, misses other writers', and falls back on stale data after a wait.
_HEADERS_OF_OUTSIDE = {"X-ArcadeDB-Read-Consistency": "linearizable"}


class _Connection(NamedTuple):
    endpoint: Endpoint
    http: Channel
    watchdog: Watchdog | None


class Client:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._lock = Lock()
        self._connection: _Connection | None = None
        self._has_failed = False
        self._has_looked_for_limit = False
        # The server keeps a user's resultSetLimit in the statement that it caches for a text, and
        # then applies it to everyone who sends that text. So our texts are like nobody else's.
        self._comment = "" if server.is_local else f"/* {secrets.token_hex(4)} */ "

    @property
    def endpoint(self) -> Endpoint:
        return self._resent(self._connect).endpoint

    def query(self, sql: str, **parameters: object) -> list[Row]:
        """Returns every row of the result."""
        rows = self._rows(sql, parameters)
        if not self.server.is_local and self._may_be_cut(rows):
            self._refuse_if_cut(len(rows))
        return rows

    def query_keys(
        self,
        sql: str,
        keys: Collection[str] | Collection[int],
        enough: int | None = None,
        **parameters: object,
    ) -> list[Row]:
        """The rows for any number of `:keys`, in replies of bounded size or of a single key.

        With `enough`, a reply may stop at so many rows.
        """
        rows: list[Row] = []
        chunks = deque(batches(sorted(set(keys)), KEYS_PER_QUERY))
        while chunks:
            found = self._rows_of(sql, {**parameters, "keys": chunks[0]}, enough)
            if found is None:
                chunks = deque(batches(chain.from_iterable(chunks), len(chunks[0]) // 2))
            else:
                rows += found
                chunks.popleft()
        return rows

    def command(
        self, language: str, text: str, parameters: Mapping[str, object] | None = None
    ) -> None:
        self.prepared(language, text, parameters)()

    def prepared(
        self, language: str, text: str, parameters: Mapping[str, object] | None
    ) -> Callable[[], None]:
        """One transaction. If its reply is lost, the caller must find out whether it happened.

        A local server that was started after this call may lack the types that the text names,
        so sending to one is a conflict.
        """
        body = {"language": language, "command": text, "params": parameters or {}, "retries": 1}
        encoded = orjson.dumps(body)
        meant_for = self.endpoint

        def send() -> None:
            connection = self._connect()
            if connection.endpoint.seal != meant_for.seal:
                raise RestartedError(
                    "the local database was started again during this write.",
                    hint="Run this again.",
                )
            self._post(connection, "command", encoded, is_repeatable=False)

        return lambda: self._resent(send, is_repeatable=False)

    def repeatable_script(self, script: str, **parameters: object) -> list[Row]:
        """One transaction that does no harm when it runs twice. Returns its last rows."""
        body = {"language": "sqlscript", "command": script, "params": parameters}
        return self._result("command", body)

    def maintain(self, sql: str) -> None:
        """A command that does no harm when it runs twice, and takes as long as the store is big."""
        self._repeat("command", {"language": "sql", "command": sql}, _TIMEOUT_OF_MAINTENANCE)

    def create_database(self) -> None:
        """Make the database unless it is there, and wait until the node in use has it."""

        def find() -> None:
            try:
                self.query("SELECT 1")
            except MissingError as error:
                raise NotNowError(error.problem, hint="Run this again.") from error

        with suppress(ConflictError):
            self._repeat("server", {"command": f"create database {self.endpoint.database}"})
        self._resent(find)

    def close(self) -> None:
        with self._lock:
            connection, self._connection = self._connection, None
        if connection:
            connection.http.close()

    def _rows_of(
        self, sql: str, parameters: Mapping[str, Any], enough: int | None
    ) -> list[Row] | None:
        """Returns `None` if the query must be sent with fewer keys at a time."""
        most = _LARGEST_LIMIT if enough is None else min(enough, _LARGEST_LIMIT)
        if len(parameters["keys"]) == 1:
            read = partial(self.query, f"{sql} LIMIT {most:d}", **parameters)
            return retried(read, _ATTEMPTS, MissingError)
        try:
            rows = self.query(f"{sql} LIMIT {min(most, _ROWS_PER_REPLY):d}", **parameters)
        except MissingError:
            # A commit deleted a record that it was about to read. A shorter query can fit between
            # two commits of a busy writer.
            return None
        return rows if len(rows) < _ROWS_PER_REPLY else None

    def _rows(self, sql: str, parameters: Mapping[str, object]) -> list[Row]:
        # Without `limit`, the server stops at 20,000 rows and still answers 200.
        body = {
            "language": "sql",
            "command": self._comment + sql,
            "params": parameters,
            "limit": -1,
        }
        return self._result("query", body)

    def _result(self, route: str, body: Mapping[str, object]) -> list[Row]:
        try:
            answer = _decoded(self._repeat(route, body))
            rows = answer["result"]
        except (ValueError, TypeError, KeyError) as error:
            raise not_arcadedb(self.endpoint) from error
        if answer.get("truncated"):
            raise self._cut_short(len(rows))
        return rows

    def _may_be_cut(self, rows: list[Row]) -> bool:
        """A group's resultSetLimit cuts a result without a sign. It also takes the place of each
        query's own LIMIT, which is how it is found. Reads of one row pay for that only once."""
        if not rows or (len(rows) == 1 and self._has_looked_for_limit):
            return False
        is_limited = len(self._rows("SELECT expand([0, 0]) LIMIT 0", {})) > 0
        self._has_looked_for_limit = not is_limited
        return is_limited

    def _refuse_if_cut(self, count: int) -> None:
        one_more = self._rows("SELECT expand(:zeros)", {"zeros": [0] * (count + 1)})
        if len(one_more) <= count:
            raise self._cut_short(count)

    def _cut_short(self, count: int) -> BackendError:
        endpoint = self.endpoint
        return BackendError(
            f"ArcadeDB at {endpoint.url} cuts results short, at {count:,} rows.",
            hint=f"Set resultSetLimit to -1 in the groups of the user {endpoint.user}, and start "
            "ontopin again.",
            code="result-cut",
        )

    def _repeat(
        self, route: str, body: Mapping[str, object], timeout: httpx.Timeout = _TIMEOUT
    ) -> bytes:
        encoded = orjson.dumps(body)
        return self._resent(
            lambda: self._post(self._connect(), route, encoded, is_repeatable=True, timeout=timeout)
        )

    def _resent(self, send: Callable[[], _Result], is_repeatable: bool = True) -> _Result:
        return resent(send, is_repeatable=is_repeatable, has_spares=self.server.has_spares)

    def _post(
        self,
        connection: _Connection,
        route: str,
        body: bytes,
        is_repeatable: bool,
        timeout: httpx.Timeout = _TIMEOUT,
    ) -> bytes:
        endpoint, http, watchdog = connection
        self.server.note_use()
        post = partial(http.post, _url(endpoint, route), content=body, timeout=timeout)
        try:
            response = watchdog.send(post) if watchdog else post()
        except ReplyLostError:
            self._has_failed = True
            raise
        except httpx.RequestError as error:
            self._has_failed = True
            raise self._failure(endpoint, error, is_repeatable) from error
        # Only now is it certain that the files were the project's for the whole request.
        if not self.server.is_current(endpoint):
            kind = UnreachableError if is_repeatable else ReplyLostError
            raise kind(
                "the local database's files were replaced while it was in use.",
                hint="Run this again.",
            )
        if response.status_code != 200:
            refused = refusal(endpoint, response)
            if self.server.has_spares and isinstance(refused, NotNowError | ReplyLostError):
                self._has_failed = True
            raise refused
        return response.content

    def _failure(
        self, endpoint: Endpoint, error: httpx.RequestError, is_repeatable: bool
    ) -> BackendError:
        was_sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        if was_sent and (cause := self.server.cause_of_death()):
            return cause
        problem = f"cannot reach ArcadeDB at {endpoint.url} ({str(error) or type(error).__name__})."
        hint = "Check that it runs, and ARCADEDB_URL."
        if was_sent and not is_repeatable:
            return ReplyLostError(problem, hint=hint)
        can_turn_elsewhere = self.server.has_spares and not was_sent
        if isinstance(error, httpx.TimeoutException) and not can_turn_elsewhere:
            return NoAnswerError(problem, hint=hint, code="timeout")
        return UnreachableError(problem, hint=hint)

    def _connect(self) -> _Connection:
        with self._lock:
            connection = self._connection
            if connection and not self._has_failed and self.server.is_current(connection.endpoint):
                return connection
            endpoint = self.server.reach(after_failure=self._has_failed)
            self._has_failed = False
            if connection is None or connection.endpoint != endpoint:
                connection = self._connection = self._connection_to(endpoint)
            return connection

    def _connection_to(self, endpoint: Endpoint) -> _Connection:
        if self.server.is_local:
            return _Connection(endpoint, Channel(endpoint, {}), None)
        watchdog = Watchdog(endpoint, seconds_of_silence(self.server.has_spares))
        return _Connection(endpoint, Channel(endpoint, _HEADERS_OF_OUTSIDE), watchdog)


@lru_cache(maxsize=16)
def _url(endpoint: Endpoint, route: str) -> httpx.URL:
    """Parsed once, since that is a tenth of the work of a small request."""
    database = "" if route == "server" else f"/{quote(endpoint.database, safe='')}"
    return httpx.URL(f"{endpoint.url.rstrip('/')}/api/v1/{route}{database}")


def _decoded(reply: bytes) -> Any:
    try:
        return orjson.loads(reply)
    except orjson.JSONDecodeError:
        # A DECIMAL comes as a bare number, and orjson refuses one beyond a double's range.
        return json.loads(reply)
