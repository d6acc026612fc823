"""Posting JSON to one server, as one user."""

from base64 import b64encode
from collections.abc import Mapping

import httpx

from ..connections import transport_to
from .endpoint import Endpoint

# Compressing costs the server more than it saves on a local network.
_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "identity"}


class Channel:
    """It goes straight to httpx's transport. An `httpx.Client` would add a fifth to the work of a
    small request, and keep each body in memory until the garbage collector next runs."""

    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str]) -> None:
        credentials = b64encode(f"{endpoint.user}:{endpoint.password()}".encode()).decode()
        self._headers = httpx.Headers(
            {**_HEADERS, **headers, "Authorization": f"Basic {credentials}"}
        )
        self._transport = transport_to(httpx.URL(endpoint.url))

    def post(
        self,
        url: httpx.URL,
        content: bytes,
        timeout: httpx.Timeout,
        extensions: Mapping[str, object] | None = None,
    ) -> httpx.Response:
        request = httpx.Request(
            "POST",
            url,
            headers=self._headers,
            content=content,
            extensions={"timeout": timeout.as_dict(), **(extensions or {})},
        )
        response = self._transport.handle_request(request)
        try:
            response.read()
        finally:
            response.close()
        return response

    def close(self) -> None:
        self._transport.close()
