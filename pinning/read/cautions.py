"""Warnings that stay true for read after read, such as that the model waits for `migrate`."""

import logging
from contextvars import ContextVar


class Cautions:
    """What one reader has been warned of, so that a loop of reads gives each warning once."""

    def __init__(self) -> None:
        self._last_by_code: dict[str, str] = {}

    def warn(self, message: str, code: str) -> None:
        last_by_code = (cautions_of_client.get() or self)._last_by_code
        if last_by_code.get(code) != message:
            last_by_code[code] = message
            logging.getLogger("ontopin").warning("%s", message, extra={"code": code})


cautions_of_client = ContextVar[Cautions | None]("cautions_of_client", default=None)
"""A service has one store for many readers, and sets this for each of them."""
