"""Which failed requests are sent again, and for how long."""

import time
from collections.abc import Callable
from typing import TypeVar

from ...ontology.errors import BackendError
from ...pinning.ports.backend import ReplyLostError
from ...pinning.ports.retrying import attempts_while
from .refusals import NoQuorumError, NotNowError, RebuildingError, SilentError, UnreachableError

_Result = TypeVar("_Result")

# By default an election starts after 5 to 10 seconds, and a split vote takes as long again.
_PATIENCE_SECONDS = 30
_PAUSE_SECONDS = 0.5
_QUICK_RETRIES = 3
_MOST_RETRIES = 1_000


def resent(send: Callable[[], _Result], *, is_repeatable: bool, has_spares: bool) -> _Result:
    """A request that must not run twice is sent again only if it is known not to have run.

    `has_spares` says that `send` can turn to another address.
    """
    try:
        return send()
    except BackendError as error:
        patience = _Patience(is_repeatable, has_spares)
        if not patience.allows_another(error):
            raise
    for attempt in attempts_while(_MOST_RETRIES, patience.allows_another, longest_pause=0.2):
        with attempt:
            return send()
    raise AssertionError("the last attempt lets its error through")


class _Patience:
    """A fault that should pass is waited out. Any other gets a few quick tries."""

    def __init__(self, is_repeatable: bool, has_spares: bool) -> None:
        self._has_spares = has_spares
        self._is_repeatable = is_repeatable
        self._deadline = time.monotonic() + _PATIENCE_SECONDS
        self._quick_retries = 0

    def allows_another(self, error: BaseException) -> bool | float:
        may_have_run = isinstance(error, ReplyLostError | RebuildingError)
        if may_have_run and not self._is_repeatable:
            return False
        if isinstance(error, SilentError) and not self._has_spares:
            return False
        if isinstance(error, NotNowError | NoQuorumError):
            return _PAUSE_SECONDS if time.monotonic() < self._deadline else False
        if may_have_run or isinstance(error, UnreachableError):
            self._quick_retries += 1
            return self._quick_retries <= _QUICK_RETRIES
        return False
