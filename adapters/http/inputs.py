"""What routes take from a request: the store, a turn at it, and the body."""

import time
from asyncio import CancelledError, Semaphore, create_task
from collections.abc import AsyncGenerator, AsyncIterator, Generator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from threading import Event
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from ...ontology.errors import InputError
from ...pinning.gate.turns import wait_limit
from ..api import PinStore
from . import limits
from .problems import RefusedRequestError


@dataclass
class Service:
    store: PinStore
    """It is replaced when the project's model changes."""
    query_seconds: float
    model_problem: str | None = None
    """Why the store's model is not the one in the project's files."""
    writes: Semaphore = field(default_factory=lambda: Semaphore(limits.WRITES_AT_ONCE))
    queries: Semaphore = field(default_factory=lambda: Semaphore(limits.QUERIES_AT_ONCE))


def service_of(request: Request) -> Service:
    return request.app.state.service


async def _store(request: Request) -> PinStore:
    return service_of(request).store


@asynccontextmanager
async def _turn(queue: Semaphore) -> AsyncGenerator[None]:
    with refused_if_stopping():
        async with queue:
            yield


@contextmanager
def refused_if_stopping() -> Generator[None]:
    try:
        yield
    except CancelledError:
        raise RefusedRequestError(
            503, "the service stopped before this was finished.", hint="Send it again later."
        ) from None


async def _writing_store(request: Request) -> AsyncIterator[PinStore]:
    deadline = time.monotonic() + limits.WAIT_SECONDS
    async with _turn(service_of(request).writes):
        # Each request has a context of its own, which its thread is given too.
        wait_limit.set(max(round(deadline - time.monotonic()), 1))
        yield service_of(request).store


async def _querying_store(request: Request) -> AsyncIterator[PinStore]:
    async with _turn(service_of(request).queries):
        yield service_of(request).store


async def _client_gone(request: Request) -> AsyncIterator[Event]:
    gone = Event()

    async def listen() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        gone.set()

    listening = create_task(listen())
    try:
        yield gone
    finally:
        listening.cancel()


ClientGone = Annotated[Event, Depends(_client_gone, scope="function")]
"""Set when the client hangs up. Declare it after the body, since it discards unread bytes."""
Store = Annotated[PinStore, Depends(_store)]
# Slow work waits for its turn without a thread. Declare the body first: an upload needs no turn.
WritingStore = Annotated[PinStore, Depends(_writing_store, scope="function")]
QueryingStore = Annotated[PinStore, Depends(_querying_store, scope="function")]


@dataclass(frozen=True)
class BodyUpTo:
    """A dependency that gives the body's bytes, and stops reading at the limit."""

    limit: int

    async def __call__(self, request: Request) -> bytes:
        too_large = RefusedRequestError(
            413,
            f"the body is past the limit of {self.limit // 2**20} MiB.",
            hint="Send less at a time.",
        )
        if int(request.headers.get("content-length", 0)) > self.limit:
            raise too_large
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > self.limit:
                    raise too_large
        except ClientDisconnect as error:
            raise InputError("the body was cut off.", hint="Send it again.") from error
        return bytes(body)


Body = Annotated[bytes, Depends(BodyUpTo(limits.MAX_BODY_BYTES))]
QueryBody = Annotated[bytes, Depends(BodyUpTo(limits.MAX_QUERY_BYTES))]


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def text_of(body: bytes) -> str:
    try:
        return body.decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError("the body is not UTF-8.", hint="Send it in that encoding.") from error


def form_of(encoded: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(text_of(encoded), errors="strict", max_num_fields=100)
    except ValueError as error:
        raise InputError(
            "the parameters cannot be read.", hint="Send at most 100, percent-encoded as UTF-8."
        ) from error
