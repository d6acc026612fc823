"""Routes that run any verb of a store, with its files. `ontopin.open(url)` uses them."""

from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from ....ontology.errors import InputError
from ....ontology.names import quoted, suggestion
from ...api import PinStore
from ...options.declaring import Transfer
from ...remote.verbs import VERBS, Verb, release, stays_local
from ...remote.wire import Builders, dumps, request_reader
from ..admission import Admitted, not_admitted
from ..calls.permissions import refuse_arguments, refuse_verb
from ..calls.registry import Calls
from ..calls.running import RunningCall, Start
from ..inputs import Body, BodyUpTo, refused_if_stopping, service_of
from ..limits import MAX_BODY_BYTES
from ..parameters import Parameters
from ..problems import RefusedRequestError
from .paging import Position

CALLS_PATH = "/calls"

router = APIRouter(prefix=CALLS_PATH, tags=["calls"])

_Model = TypeVar("_Model", bound=BaseModel)


class Opening(BaseModel):
    """With the members of a `Start` beside these, the call also starts."""

    model_config = ConfigDict(extra="allow")

    verb: str = Field(description="The name of the store's method.", examples=["blame"])
    release: str | None = Field(None, description="The client's, which must be the service's.")


class Reply(BaseModel):
    call: str
    has_started: bool
    upload_limit: int = Field(description="The most bytes that the call's upload may have.")
    events: list[dict[str, Any]] = Field(description="The last is a `result`, `end` or `error`.")


class Piece(Parameters):
    at: Position = Field(description="How many bytes of the upload come before this piece.")


class Cursor(Parameters):
    after: Position = Field(description="How many events you have handled. They are deleted.")


def _body_of(model: type[BaseModel]) -> dict[str, Any]:
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


def _calls_of(request: Request) -> Calls:
    return request.app.state.calls


async def _own_call(request: Request, call: str, admission: Admitted) -> RunningCall:
    return _calls_of(request).named(call, admission)


OwnCall = Annotated[RunningCall, Depends(_own_call)]


@router.post("", response_model=Reply, openapi_extra=_body_of(Opening))
async def open_call(request: Request, body: Body, admission: Admitted) -> Response:
    """Open a call of one of the store's verbs. With `arguments`, also start it."""
    # The arguments can be built only once there is a call for them to belong to.
    opening = _validated(Opening, request_reader(None)(body))
    verb = _verb_of(opening)
    refuse_verb(admission.caller, verb)
    calls = _calls_of(request)
    name, call = calls.open(verb, admission)
    if not opening.model_extra:
        return _reply(request, name, call)
    try:
        await _start(request, call, body, *Opening.model_fields)
        events, has_last = await _events(call, 0)
    except BaseException:
        calls.close(name)
        raise
    if has_last:
        calls.close(name)
    return _reply(request, name, call, events)


@router.put(
    "/{call}/upload",
    response_model=Reply,
    openapi_extra={"requestBody": {"content": {"application/octet-stream": {}}}},
)
async def upload(
    request: Request, call: str, running: OwnCall, piece: Annotated[Piece, Query()]
) -> Response:
    """Add a piece to the call's upload. A piece that is sent again is passed over."""
    takes_files = any(each.transfer is Transfer.UPLOAD for each in running.verb.parameters.values())
    if running.has_started or not takes_files:
        raise InputError("this call has started, or takes no upload.")
    limit = _calls_of(request).upload_limit

    def check(size: int) -> None:
        if piece.at + size > limit:
            raise RefusedRequestError(
                413,
                f"the input is past the service's limit of {limit / 2**20:,g} MiB.",
                hint="Compress it, or start `ontopin serve` with a higher --upload-limit.",
            )

    check(int(request.headers.get("content-length", 0)))
    content = await BodyUpTo(MAX_BODY_BYTES)(request)
    check(len(content))
    await run_in_threadpool(running.spool.add, piece.at, content)
    return _reply(request, call, running)


@router.put("/{call}", response_model=Reply, openapi_extra=_body_of(Start))
async def start_call(request: Request, call: str, running: OwnCall, body: Body) -> Response:
    """Start the call, unless it has started, and give its first events."""
    await _start(request, running, body)
    return _reply(request, call, running, (await _events(running, 0))[0])


@router.get("/{call}/events", response_model=Reply)
async def call_events(
    request: Request, call: str, running: OwnCall, cursor: Annotated[Cursor, Query()]
) -> Response:
    """The call's next events. It waits some seconds for them, and may give none."""
    return _reply(request, call, running, (await _events(running, cursor.after))[0])


@router.get("/{call}", response_model=Reply)
async def keep_call(request: Request, call: str, running: OwnCall) -> Response:
    """Say that the client is still there."""
    return _reply(request, call, running)


@router.post("/{call}/stop", response_model=Reply)
async def stop_call(request: Request, call: str, running: OwnCall) -> Response:
    """Ask the call to stop. Its last event says whether it did."""
    running.stop()
    return _reply(request, call, running)


@router.delete("/{call}", response_model=Reply)
async def close_call(request: Request, call: str, running: OwnCall) -> Response:
    """Stop the call, and delete its upload and its events."""
    _calls_of(request).close(call)
    return _reply(request, call, running)


def _verb_of(opening: Opening) -> Verb:
    if opening.release not in (None, release()):
        raise RefusedRequestError(
            409,
            f"the service has ontopin {release()}, and the client {quoted(opening.release)}.",
            hint="Install the same release on both.",
        )
    if opening.verb in VERBS:
        return VERBS[opening.verb]
    if hasattr(PinStore, opening.verb):
        raise stays_local(opening.verb)
    raise InputError(
        f"there is no verb {quoted(opening.verb)}.", hint=suggestion(opening.verb, VERBS)
    )


async def _start(request: Request, call: RunningCall, body: bytes, *others: str) -> None:
    if call.has_started:
        return
    service, caller = service_of(request), call.admission.caller
    start = await run_in_threadpool(_read_start, body, call.builders(), others)
    await run_in_threadpool(refuse_arguments, caller, call.verb, start.arguments, service.store)
    if "timeout" in call.verb.parameters:
        asked = start.arguments.get("timeout", service.query_seconds)
        is_number = isinstance(asked, int | float)
        start.arguments["timeout"] = min(asked, service.query_seconds) if is_number else asked
    compares_files = call.verb.name == "schema_diff" and start.arguments.get("end") is None
    if compares_files and service.model_problem:
        raise InputError(
            "the service's model files cannot be used, so there is nothing to compare.",
            hint="Its log says why.",
            code="stale-model",
        )
    if not call.has_started:  # The same request may have come again meanwhile.
        if service.model_problem:
            stale = "the service's model files cannot be used, so this has its last good model."
            call.warn(stale, "stale-model")
        call.start(service.store, start, _calls_of(request).queue_for(call.verb))


def _read_start(body: bytes, builders: Builders, others: tuple[str, ...]) -> Start:
    members = request_reader(builders)(body)
    for name in others:
        members.pop(name, None)
    return _validated(Start, members)


def _validated(model: type[_Model], members: object) -> _Model:
    try:
        return model.model_validate(members)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{quoted(first['loc'][0]) if first['loc'] else 'the body'}: {first['msg']}.",
            hint="/openapi.json describes the body.",
            code="bad-request",
        ) from error


async def _events(call: RunningCall, after: int) -> tuple[list[bytes], bool]:
    if not call.has_started:
        raise InputError("this call has not started.", hint="PUT its arguments first.")
    try:
        with refused_if_stopping():
            found = await call.outbox.after(after)
    except LookupError as error:
        raise InputError(f"{error}, and not after {after}.", code="bad-request") from error
    # The token may have been revoked during the wait. A writer is still told what it has stored.
    if not (call.verb.writes or call.admission.still_holds()):
        call.close()
        raise not_admitted()
    return found


def _reply(
    request: Request, name: str, call: RunningCall, events: list[bytes] | None = None
) -> Response:
    limit = _calls_of(request).upload_limit
    about = dumps({"call": name, "has_started": call.has_started, "upload_limit": limit})
    body = b'%b,"events":[%b]}' % (about.removesuffix(b"}"), b",".join(events or ()))
    return Response(body, media_type="application/json")
