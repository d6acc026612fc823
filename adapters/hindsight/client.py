"""Hindsight's HTTP API, for one bank."""

import re
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self
from urllib.parse import quote
from uuid import UUID, uuid4

import httpx
from pydantic import ValidationError

from ...ontology.errors import BackendError, InputError, NotFoundError
from ...ontology.names import counted, quoted
from ..options.calls import ArgumentError, checked, texts_in
from ..options.values import SecondsToWait, Timeout
from . import wire
from .errors import RejectedError, UnauthorizedError, UnavailableError
from .settings import HindsightSettings, checked_bank, checked_url, read_token
from .transport import Transport

MAX_QUERY_CHARACTERS = 2_000
MAX_TAGS = 5_000
MAX_TOKENS = 32_768

_OLDEST = (0, 10, 1)
"""An older server may silently ignore `update_mode` and `operation_id`."""
_NEWEST_MAJOR = 1
_BANKS = "/v1/default/banks"
_PAGE_SIZE = 500


class Client:
    """A connection to one Hindsight bank. Threads may share it. Use it with `with`.

    A request that meets an unavailable server is tried up to three times, and a `Retry-After` of up
    to 10 seconds is waited out. One that was sent and timed out is not repeated. The token shows in
    no repr, log or error. Any request may raise the errors below.

    Args:
        url: The server's address.
        bank: The memory bank. The first retain makes it.
        token_file: A file that holds the API token.
        timeout: The seconds to wait for each reply.
        on_warning: Is called with the text of each warning.

    Raises:
        UnauthorizedError: The server answered 401 or 403.
        NotFoundError: It answered 404.
        UnavailableError: It answered 429, 502, 503 or 504, or not at all.
        RejectedError: It answered with any other error.
    """

    @checked
    def __init__(
        self,
        url: str,
        bank: str,
        token_file: str | Path | None = None,
        *,
        timeout: Timeout = 120,
        on_warning: Callable[[str], object] = warnings.warn,
    ) -> None:
        address = checked_url(url)
        self.url = str(address)
        self.bank = checked_bank(bank)
        self.on_warning = on_warning
        token = read_token(Path(token_file)) if token_file else None
        self._transport = Transport(address, token, timeout)
        self._server = self._transport.server
        self._bank_path = f"{_BANKS}/{_segment(bank)}"
        self._version: str | None = None

    @classmethod
    @checked
    def from_environment(cls, *, on_warning: Callable[[str], object] = warnings.warn) -> Self:
        """Make a client from HINDSIGHT_URL, HINDSIGHT_BANK and HINDSIGHT_TOKEN_FILE.

        Args:
            on_warning: Is called with the text of each warning.

        Raises:
            BackendError: A variable is missing or cannot be used.
        """
        settings = HindsightSettings()
        return cls(settings.url, settings.bank, settings.token_file, on_warning=on_warning)

    def __repr__(self) -> str:
        return f"<Client of {self._server}, bank {self.bank}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close its connections."""
        self._transport.close()

    def check(self) -> str:
        """Check that the server is recent enough and accepts the token, and return its version."""
        if self._version is None:
            try:
                version = self._checked_version()
                self._check_token()
            except NotFoundError:
                raise self._transport.not_hindsight() from None
            self._version = version
        return self._version

    @checked
    def retain(self, items: Iterable[wire.RetainItem]) -> wire.Retained:
        """Store documents, and return when they can be recalled.

        Args:
            items: The documents. Each replaces any other with its `document_id`.
        """
        # If the reply is lost, the server may still be working, and a retry would race with it.
        return self._retain(_retain_request(items), is_repeatable=False)

    @checked
    def retain_async(
        self, items: Iterable[wire.RetainItem], operation_id: str | UUID | None = None
    ) -> str:
        """Queue documents, and return the id of the operation, for `poll` or `wait`.

        Args:
            items: The documents. Each replaces any other with its `document_id`.
            operation_id: An id of your own. The same id again does nothing.
        """
        name = str(operation_id or uuid4())
        request = _retain_request(items, operation_id=name)
        return self._retain(request, is_repeatable=True).operation_id or name

    @checked
    def poll(self, operation_id: str | UUID) -> wire.Operation:
        """Return an operation as it is now.

        One that completed with extraction errors has the status "failed". Delete its documents
        before you retain them again, or Hindsight will skip their unchanged text.

        Args:
            operation_id: What `retain_async` returned.
        """
        operation_id = str(operation_id)
        path = f"{self._bank_path}/operations/{_segment(operation_id)}"
        try:
            operation = self._transport.call(wire.Operation, "GET", path)
        except NotFoundError:
            return wire.Operation(operation_id=operation_id, status="not_found")
        if operation.status == "completed" and operation.extraction_errors_count:
            errors = counted(operation.extraction_errors_count, "extraction error")
            said = f"completed with {errors}, so some facts are missing"
            return operation.model_copy(update={"status": "failed", "error_message": said})
        said = operation.error_message and self._transport.redacted(operation.error_message)
        return operation.model_copy(update={"error_message": said})

    @checked
    def wait(self, operation_id: str | UUID, timeout: SecondsToWait = 600) -> wire.Operation:
        """Poll an operation until it is over, and return it, however it ended.

        Args:
            operation_id: What `retain_async` returned.
            timeout: The seconds to wait.

        Raises:
            UnavailableError: It is still running after that.
        """
        started = time.monotonic()
        while (operation := self.poll(operation_id)).is_running:
            waited = time.monotonic() - started
            if waited >= timeout:
                raise UnavailableError(
                    f"{self._server} has not finished operation {operation_id} after "
                    f"{timeout:g} s.",
                    hint="Check that its worker runs, and try again later.",
                )
            time.sleep(min(0.02 + waited / 4, 2, timeout - waited))
        return operation

    @checked
    def recall(self, query: str, tags: Iterable[str], *, max_tokens: int = 4096) -> wire.Recalled:
        """Return the memories that have any of these tags, best first.

        Args:
            query, tags, max_tokens: As for `AgentMemory.recall`. At least one tag is needed.

        Raises:
            InputError: One of them is past its limit.
        """
        if len(query) > MAX_QUERY_CHARACTERS or not re.search(r"\w", query):
            raise InputError(
                f"the query cannot be {quoted(query)}.",
                hint=f"Give at least one word, and at most {MAX_QUERY_CHARACTERS:,} characters.",
            )
        wanted = set(texts_in(tags, "tags"))
        # Hindsight takes an empty list to mean every memory in the bank.
        if not 0 < len(wanted) <= MAX_TAGS:
            raise InputError(
                f"a recall covers 1 to {MAX_TAGS:,} items or tags, and this has {len(wanted):,}.",
                hint="Name the items that it is about.",
            )
        if not 0 < max_tokens <= MAX_TOKENS:
            raise ArgumentError(
                f"max_tokens cannot be {max_tokens}.",
                hint=f"Give a number from 1 to {MAX_TOKENS:,}.",
            )
        request = wire.RecallRequest(
            query=query,
            tags=tuple(sorted(wanted)),
            max_tokens=max_tokens,
            include={"source_facts": {"max_tokens": MAX_TOKENS}},
        )
        path = f"{self._bank_path}/memories/recall"
        reply = self._transport.call(wire.Recalled, "POST", path, request)
        in_scope = tuple(fact for fact in reply.results if wanted.intersection(fact.tags or ()))
        return reply.model_copy(update={"results": in_scope})

    @checked
    def delete(self, document_id: str) -> bool:
        """Delete a document, and return whether it existed. A queued retain would bring it back.

        Args:
            document_id: The document's name.
        """
        try:
            self._transport.call(wire.Reply, "DELETE", self._document_path(document_id))
        except NotFoundError:
            return False
        return True

    @checked
    def document(self, document_id: str) -> wire.StoredDocument:
        """Return a stored document.

        Args:
            document_id: The document's name.

        Raises:
            NotFoundError: The bank has no such document.
        """
        return self._transport.call(wire.StoredDocument, "GET", self._document_path(document_id))

    def count_documents(self) -> int:
        """Return how many documents the bank holds."""
        path = f"{self._bank_path}/documents?limit=1"
        try:
            return self._transport.call(wire.IdPage, "GET", path).total
        except NotFoundError:
            return 0  # The first retain makes the bank.

    @checked
    def memory_ids(self, document_id: str) -> list[str]:
        """Return the ids of the memories that Hindsight made from a document.

        Args:
            document_id: The document's name.
        """
        found: list[str] = []
        while True:
            query = httpx.QueryParams(document_id=document_id, limit=_PAGE_SIZE, offset=len(found))
            path = f"{self._bank_path}/memories/list?{query}"
            page = self._transport.call(wire.IdPage, "GET", path)
            found += (memory.id for memory in page.items)
            if not page.items or len(found) >= page.total:
                return found

    def _checked_version(self) -> str:
        reply = self._transport.call(wire.ServerVersion, "GET", "/version")
        version = self._transport.redacted(reply.api_version)
        numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
        if numbers < _OLDEST:
            raise BackendError(
                f"{self._server} is version {quoted(version)}.",
                hint=f"Upgrade it to {'.'.join(map(str, _OLDEST))} or later.",
            )
        if numbers[0] > _NEWEST_MAJOR:
            self.on_warning(f"{self._server} is version {version}, newer than ontopin knows.")
        return version

    def _check_token(self) -> None:
        # /version and /health are open on every server, so they say nothing about the token.
        guarded = f"{_BANKS}?limit=1"
        self._transport.send("GET", guarded)
        try:
            if self._transport.has_token:
                self._transport.send("GET", guarded, is_anonymous=True)
        except UnauthorizedError:
            return
        self.on_warning(
            f"{self._server} needs no token, so whoever can reach it can read what is sent."
        )

    def _retain(self, request: wire.RetainRequest, is_repeatable: bool) -> wire.Retained:
        # Hindsight would join two texts with one id, in spite of `replace`.
        if len({item.document_id for item in request.items}) < len(request.items):
            raise InputError("two items have one document_id.", hint="Send only the later one.")
        self.check()
        path = f"{self._bank_path}/memories"
        reply = self._transport.call(wire.Retained, "POST", path, request, is_repeatable)
        if not reply.success:
            raise RejectedError(f"{self._server} says that the retain did not succeed.")
        return reply

    def _document_path(self, document_id: str) -> str:
        return f"{self._bank_path}/documents/{_segment(document_id)}"


def _retain_request(
    items: Iterable[wire.RetainItem], operation_id: str | None = None
) -> wire.RetainRequest:
    is_async = True if operation_id else None
    try:
        return wire.RetainRequest(items=tuple(items), is_async=is_async, operation_id=operation_id)
    except ValidationError:
        # Pydantic's own message would quote the texts.
        raise ArgumentError(
            "items cannot hold anything but items.", hint="Give a list of hindsight.RetainItem."
        ) from None


def _segment(name: str) -> str:
    # In a URL, `documents/..` is the bank itself.
    if name in ("", ".", ".."):
        raise InputError(f"{quoted(name)} is not an id.")
    return quote(name, safe="")
