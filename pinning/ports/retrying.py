"""Trying again after a pause that grows and varies, so that rivals fall out of step."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from stamina import Attempt

_Result = TypeVar("_Result")

# A retry is routine here. With no handler, Python would print each one on standard error.
logging.getLogger("stamina").addHandler(logging.NullHandler())


def attempts(
    count: int, *errors: type[Exception], longest_pause: float = 0.2
) -> "Iterable[Attempt]":
    """Use each attempt as `with attempt:`. The last one lets the error through."""
    return attempts_while(count, lambda error: isinstance(error, errors), longest_pause)


def attempts_while(
    count: int, is_worth_retrying: Callable[[BaseException], bool | float], longest_pause: float
) -> "Iterable[Attempt]":
    """In place of `True`, `is_worth_retrying` may give the seconds to pause for."""
    import stamina  # Late, since a command that only reads should not pay for it.

    return stamina.retry_context(
        on=is_worth_retrying,
        attempts=count,
        timeout=None,
        wait_initial=longest_pause / 20,
        wait_jitter=longest_pause / 2,
        wait_max=longest_pause,
    )


def retried(call: Callable[[], _Result], count: int, *errors: type[Exception]) -> _Result:
    """Call it up to `count` times. Only a call that fails pays for importing stamina."""
    with suppress(*errors):
        return call()
    for attempt in attempts(count - 1, *errors):
        with attempt:
            return call()
    raise AssertionError("the last attempt lets its error through")
