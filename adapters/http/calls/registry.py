"""The calls that are open, and the end of those whose clients have gone."""

import asyncio
import logging
import secrets
from threading import Semaphore

from ...remote.verbs import Verb
from .. import limits
from ..admission import Admission
from ..problems import RefusedRequestError
from .running import RunningCall, divert_to_client


class Calls:
    """Only the event loop's thread uses it."""

    def __init__(self, upload_limit: int) -> None:
        self.upload_limit = upload_limit
        self._calls: dict[str, RunningCall] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}
        # These are not the other routes' queues, which a long run would hold up.
        self._writes = Semaphore(limits.WRITES_AT_ONCE)
        self._queries = Semaphore(limits.QUERIES_AT_ONCE)

    def open(self, verb: Verb, admission: Admission) -> tuple[str, RunningCall]:
        own = [call for call in self._calls.values() if call.admission.key == admission.key]
        if len(own) >= limits.CALLS_PER_TOKEN:
            raise RefusedRequestError(
                429,
                f"this token has {len(own)} calls open, which is the limit.",
                hint="Finish or close the streams that you are reading, or use more tokens.",
            )
        logging.getLogger("ontopin").addFilter(divert_to_client)
        name = secrets.token_hex(12)
        self._calls[name] = RunningCall(verb, admission)
        return name, self.named(name, admission)

    def named(self, name: str, admission: Admission) -> RunningCall:
        """The call, if this token opened it. Its client has then been heard from."""
        call = self._calls.get(name)
        if call is None or call.admission.key != admission.key:
            raise RefusedRequestError(
                410,
                "the service no longer has this call. It was restarted, or heard nothing of the "
                f"call for {limits.ABANDONED_SECONDS:g} seconds.",
                hint="Make the call again.",
            )
        if timer := self._timers.get(name):
            timer.cancel()
        loop = asyncio.get_running_loop()
        self._timers[name] = loop.call_later(limits.ABANDONED_SECONDS, self.close, name)
        return call

    def queue_for(self, verb: Verb) -> Semaphore | None:
        return self._writes if verb.writes else self._queries if verb.name == "sparql" else None

    def close(self, name: str) -> None:
        if call := self._calls.pop(name, None):
            self._timers.pop(name).cancel()
            call.close()
