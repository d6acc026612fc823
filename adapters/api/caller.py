"""Who a store is working for, when that is a client of `serve` and not this process's user."""

from contextvars import ContextVar
from typing import NamedTuple


class Caller(NamedTuple):
    """What a request's token allows. With the defaults it allows all, under any agent's name."""

    name: str | None = None
    """A named token's name. It is the agent of every write, whatever agent the write gives."""
    read_only: bool = False
    feeds: tuple[str, ...] = ()
    """If there are any, it may write only to these."""

    @property
    def may_write_anything(self) -> bool:
        return not (self.read_only or self.feeds)


current_caller = ContextVar[Caller | None]("current_caller", default=None)
"""The service sets it for each request, so that no route can forget to."""
