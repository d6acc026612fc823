"""Trying again after a pause that grows and varies, so that rivals fall out of step."""

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stamina import Attempt

# A retry is routine here. With no handler, Python would print each one on standard error.
logging.getLogger("stamina").addHandler(logging.NullHandler())


def attempts(
    count: int, *errors: type[Exception], longest_pause: float = 0.2
) -> "Iterable[Attempt]":
    """Use each as `with attempt:`. The last lets the error through."""
    import stamina  # Late, since a command that only reads should not pay for it.

    return stamina.retry_context(
        on=errors,
        attempts=count,
        timeout=None,
        wait_initial=longest_pause / 20,
        wait_jitter=longest_pause / 2,
        wait_max=longest_pause,
    )
