"""What the guard has found out about a request's token, and what that lets the request do."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from fastapi import Depends, Request

from ...ontology.names import quoted
from ..api.caller import Caller
from .problems import RefusedRequestError


class Admission(NamedTuple):
    caller: Caller
    key: str
    """It tells one token from another, and is no secret."""
    still_holds: Callable[[], bool]
    """It is false once the token has been revoked."""


async def _admission(request: Request) -> Admission:
    return request.state.admission


Admitted = Annotated[Admission, Depends(_admission)]


def not_admitted(challenge: dict[str, str] | None = None) -> RefusedRequestError:
    return RefusedRequestError(
        401,
        "the token is missing or wrong, or has been revoked.",
        hint="Send it as `Authorization: Bearer TOKEN`.",
        headers=challenge,
    )


def may_not_write(caller: Caller) -> RefusedRequestError:
    feeds = ", ".join(map(quoted, caller.feeds))
    return RefusedRequestError(
        403,
        f"this token may write only with sync, match and revert, to: {feeds}."
        if feeds
        else "this token may only read.",
        hint="`ontopin token add` makes another, on the machine that has the project.",
    )
