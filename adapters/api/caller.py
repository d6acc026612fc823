"""Who a store is working for, when that is a client of `serve` and not this process's user."""

from contextvars import ContextVar
from typing import NamedTuple

from ...ontology.errors import InputError
from ...pinning.ledger.commits import BUNDLE_SOURCE, MIGRATE, ProvenanceStamp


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


def refuse_marks_of_local_verbs(stamp: ProvenanceStamp) -> None:
    """The ledger tells a migration and a merge by their provenance, and a client runs neither."""
    if stamp.activity == MIGRATE or any(s.iri.startswith(BUNDLE_SOURCE) for s in stamp.sources):
        raise InputError(
            f'the activity "{MIGRATE}" and the sources in {BUNDLE_SOURCE} are for `migrate` and '
            "`import` alone.",
            hint="Give another.",
            code="forbidden",
        )
