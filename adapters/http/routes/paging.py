"""Lists as JSON arrays of bounded size. A `Link` header leads to the rest."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

from fastapi import Request, Response
from pydantic import BaseModel, Field

from .. import limits

_Item = TypeVar("_Item", bound=BaseModel)

Limit = Annotated[int, Field(ge=1, le=limits.MAX_PAGE_ITEMS, description="Items in a page.")]
Position = Annotated[int, Field(ge=0, lt=2**62)]

PAGED: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "One page.",
        "headers": {
            "Link": {
                "description": 'If there is more, its address, with `rel="next"`.',
                "schema": {"type": "string"},
            }
        },
    }
}


def page(
    request: Request,
    items: Iterable[_Item],
    limit: int,
    resume: Callable[[_Item, int], dict[str, object]],
) -> Response:
    """One page. `resume` takes its last item and length, and gives the next page's parameters."""
    encoded: list[bytes] = []
    size = 0
    last: _Item | None = None
    headers: dict[str, str] = {}
    for item in items:
        text = item.model_dump_json().encode()
        size += len(text)
        if last is not None and (len(encoded) == limit or size > limits.MAX_PAGE_BYTES):
            parameters = urlencode({**request.query_params, **resume(last, len(encoded))})
            headers["Link"] = f'<{request.scope["path"]}?{parameters}>; rel="next"'
            break
        encoded.append(text)
        last = item
    return Response(b"[%b]" % b",".join(encoded), headers=headers, media_type="application/json")
