"""Listening on a socket, and the rule that only a token opens it to other machines."""

import logging
import socket
from functools import partial

import uvicorn
from fastapi import FastAPI

from ...ontology.errors import InputError
from ...ontology.names import quoted
from ..http.limits import MAX_HEAD_BYTES
from .access import Access

LOOPBACK = "127.0.0.1"

_SHUTDOWN_SECONDS = 5


def listen(host: str, port: int, has_token: bool) -> socket.socket:
    host = LOOPBACK if host == "localhost" else host
    if host != LOOPBACK and not has_token:
        raise InputError(
            f"with --no-token, the service listens only on {LOOPBACK}, not on {quoted(host)}.",
            hint="Leave out --no-token.",
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"cannot listen on {quoted(host)}, port {port}: {error}.",
            hint="Choose another --host or --port; --port 0 takes a free one.",
        ) from error
    # Connections inherit this. Without it, each answer waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: FastAPI) -> uvicorn.Server:
    """Its `run([listener])` serves until it is interrupted. It logs through the root logger."""
    logging.getLogger("uvicorn.access").addFilter(partial(_hide_secrets, app.state.access))
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        server_header=False,
        h11_max_incomplete_event_size=MAX_HEAD_BYTES,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)


def _hide_secrets(access: Access, record: logging.LogRecord) -> bool:
    record.msg, record.args = access.without_secrets(record.getMessage()), None
    return True
