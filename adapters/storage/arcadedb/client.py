"""ArcadeDB's HTTP API. Its replies become ontopin's errors here and nowhere else."""

import time
from collections.abc import Callable, Collection, Mapping
from threading import Lock
from typing import Any
from urllib.parse import quote

import httpx
import orjson

from ....ontology.errors import BackendError, ConflictError
from ....pinning.ports.backend import ReplyLostError
from .endpoint import Endpoint, Server

_TIMEOUT = httpx.Timeout(300, connect=5)
_ATTEMPTS = 4
_KEYS_PER_QUERY = 1_000


class MissingError(BackendError):
    """The database, or a type in it, does not exist yet."""


class Client:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._lock = Lock()
        self._connection: tuple[Endpoint, httpx.Client] | None = None

    def query(self, sql: str, **parameters: object) -> list[dict[str, Any]]:
        """Every row. Without `limit`, the server stops at 20,000 and still answers 200."""
        return self.query_sized(sql, parameters)[0]

    def query_keys(self, sql: str, keys: Collection[str]) -> list[dict[str, Any]]:
        """The rows for any number of `:keys`, asked for a bounded number at a time."""
        ordered = sorted(set(keys))
        starts = range(0, len(ordered), _KEYS_PER_QUERY)
        chunks = (ordered[start : start + _KEYS_PER_QUERY] for start in starts)
        return [row for chunk in chunks for row in self.query(sql, keys=chunk)]

    def query_sized(
        self, sql: str, parameters: Mapping[str, object]
    ) -> tuple[list[dict[str, Any]], int]:
        """The rows, and the bytes that they took."""
        body = {"language": "sql", "command": sql, "params": parameters, "limit": -1}
        reply = self._post("query", orjson.dumps(body), is_repeatable=True)
        answer = orjson.loads(reply)
        if answer.get("truncated"):
            raise BackendError(
                "ArcadeDB cut a result short.", hint="Raise the server's limit on results."
            )
        return answer["result"], len(reply)

    def command(
        self, language: str, text: str, parameters: Mapping[str, object] | None = None
    ) -> None:
        self.prepared(language, text, parameters)()

    def prepared(
        self, language: str, text: str, parameters: Mapping[str, object] | None
    ) -> Callable[[], None]:
        """One transaction. If its reply is lost, the caller must find out whether it happened."""
        body = {"language": language, "command": text, "params": parameters or {}, "retries": 1}
        encoded = orjson.dumps(body)

        def send() -> None:
            self._post("command", encoded, is_repeatable=False)

        return send

    def is_ready(self) -> bool:
        try:
            return self._connect()[1].get("/api/v1/ready", timeout=5).status_code == 204
        except httpx.RequestError:
            return False

    def create_database(self) -> None:
        endpoint, _ = self._connect()
        body = orjson.dumps({"command": f"create database {endpoint.database}"})
        self._post("server", body, is_repeatable=True)

    def close(self) -> None:
        with self._lock:
            connection, self._connection = self._connection, None
        if connection:
            connection[1].close()

    def _post(self, route: str, body: bytes, is_repeatable: bool) -> bytes:
        failed: httpx.Client | None = None
        attempt = 0
        while True:
            endpoint, http = self._connect(failed)
            self._server.note_use()
            database = "" if route == "server" else f"/{quote(endpoint.database, safe='')}"
            try:
                response = http.post(f"/api/v1/{route}{database}", content=body)
            except httpx.RequestError as error:
                was_sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if was_sent and not is_repeatable:
                    raise ReplyLostError(_unreachable(endpoint, error)) from error
                if (attempt := attempt + 1) == _ATTEMPTS or isinstance(
                    error, httpx.TimeoutException
                ):
                    raise BackendError(_unreachable(endpoint, error)) from error
                failed = http
                time.sleep(0.1 * (attempt - 1))
            else:
                if response.status_code != 200:
                    raise _refusal(endpoint, response)
                return response.content

    def _connect(self, failed: httpx.Client | None = None) -> tuple[Endpoint, httpx.Client]:
        with self._lock:
            connection = self._connection
            if connection and connection[1] is not failed:
                return connection
            endpoint = self._server.reach(after_failure=failed is not None)
            if connection is None or connection[0] != endpoint:
                url = httpx.URL(endpoint.url)
                http = httpx.Client(
                    base_url=url,
                    auth=(endpoint.user, endpoint.password()),
                    # Compressing costs the server more than it saves on a local network.
                    headers={"Content-Type": "application/json", "Accept-Encoding": "identity"},
                    timeout=_TIMEOUT,
                    # Loading certificates is slow, and plain HTTP has no use for them.
                    verify=url.scheme == "https",
                    trust_env=url.host not in ("127.0.0.1", "localhost", "::1"),
                )
                connection = self._connection = endpoint, http
            return connection


def _unreachable(endpoint: Endpoint, error: Exception) -> str:
    reason = str(error) or type(error).__name__
    return (
        f"cannot reach ArcadeDB at {endpoint.url} ({reason}). Check that it runs, and ARCADEDB_URL."
    )


def _refusal(endpoint: Endpoint, response: httpx.Response) -> BackendError | ConflictError:
    try:
        said = dict(response.json())
    except (ValueError, TypeError):
        said = {}
    exception = str(said.get("exception", "")).rpartition(".")[2]
    detail = " ".join(
        str(said.get("detail") or said.get("error") or response.reason_phrase).split()
    )
    message = f"ArcadeDB at {endpoint.url} answered {response.status_code}: {detail[:300]}"
    if response.status_code in (401, 403):
        return BackendError(
            f"ArcadeDB at {endpoint.url} turned down the user {endpoint.user}.",
            hint=f"Check the password in {endpoint.password_file}.",
        )
    if response.status_code == 409 or exception in (
        "ConcurrentModificationException",
        "NeedRetryException",
    ):
        return ConflictError(message)
    if response.status_code in (502, 503, 504):
        return ReplyLostError(message)
    if response.status_code == 404 or exception in (
        "SchemaException",
        "DatabaseOperationException",
    ):
        return MissingError(message)
    return BackendError(message)
