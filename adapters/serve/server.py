"""Listening on a socket, and the rule that only a token opens it to other machines."""

import re
import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from ...ontology.errors import InputError
from ...ontology.names import quoted
from ..http.limits import MAX_HEAD_BYTES

LOOPBACK = "127.0.0.1"

_TOKEN = re.compile(rb"[!-~]{16,1024}")
_SHUTDOWN_SECONDS = 5


def read_token(path: Path) -> str:
    with path.open("rb") as file:
        token = file.read(4096).removeprefix(b"\xef\xbb\xbf").strip()
    if not _TOKEN.fullmatch(token):
        raise InputError(
            f"{path}: a token is one line of 16 to 1,024 ASCII characters, without spaces, in a "
            "UTF-8 file.",
            hint="Make one with `openssl rand -hex 32`.",
        )
    return token.decode()


def listen(host: str, port: int, token: str | None) -> socket.socket:
    host = LOOPBACK if host == "localhost" else host
    if host != LOOPBACK and token is None:
        raise InputError(
            f"without a token, the service listens only on {LOOPBACK}, not on {quoted(host)}.",
            hint="Put a token in a file and pass --token-file.",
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
