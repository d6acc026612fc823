"""What the form of the SPARQL page asks, and putting that question to the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Annotated, TypeAlias
from typing import Literal as OneOf

from fastapi import Depends, Query, Request

from ...ontology.errors import InputError, NotFoundError
from ...ontology.names import quoted
from ...pinning.ledger.entries import time_text
from ...pinning.read.ledger import Every
from ..http.inputs import Store
from ..sparql.named import NamedQuery, QueryParameter
from ..sparql.results import QueryResult
from ..sparql.span import Span, span_of
from .long_queries import LongQueries
from .pages import Standpoint
from .visit import read_time

_FIRST_QUERY = """SELECT ?type (COUNT(?thing) AS ?count)
WHERE { ?thing a ?type }
GROUP BY ?type
ORDER BY DESC(?count)
"""

_Over: TypeAlias = OneOf["point", "all", "year", "month", "day"]


@dataclass(frozen=True)
class QueryForm:
    """What the page's fields hold. Making it cannot fail, so that no mistake loses the editor."""

    text: str
    is_sent: bool
    """False if the page was only opened, and its text is an example."""
    is_kept: bool
    """True if the text is too long for an address, and is one of the `LongQueries`."""
    chosen: NamedQuery | None
    """The named query, unless its text has been edited."""
    arguments: Mapping[str, str]
    lost_arguments: Sequence[str]
    """The arguments that no longer apply, because the named query's text was edited."""
    over: _Over
    start: str
    end: str
    not_found: NotFoundError | None

    @property
    def missing(self) -> list[QueryParameter]:
        parameters = self.chosen.parameters if self.chosen else ()
        return [each for each in parameters if not self.arguments[each.name]]

    @property
    def should_run(self) -> bool:
        return self.is_sent or bool(self.not_found or (self.chosen and not self.missing))

    @property
    def every(self) -> Every | None:
        return None if self.over in ("point", "all") else self.over

    def span(self, at: Standpoint) -> Span | None:
        if self.over == "point":
            return None
        return span_of(True, read_time(self.start), read_time(self.end), self.every, at.point.valid)

    def answer(self, at: Standpoint, seconds: float, gone: Event) -> QueryResult:
        if self.not_found:
            raise self.not_found
        if not self.text.strip():
            raise InputError("the query is empty.", hint="Type one, or choose a named query.")
        for each in self.missing:
            problem = f"?{each.name} is empty, and this query needs it."
            raise InputError(problem, hint=each.description, code="missing-parameter")
        span = self.span(at)
        return at.store.sparql(
            self.chosen.name if self.chosen else self.text,
            parameters=self.arguments,
            valid_at=None if span else time_text(at.point.valid),
            all_time=span is not None,
            from_=span and time_text(span.start),
            to=span and time_text(span.end),
            every=self.every,
            timeout=seconds,
            cancel=gone,
            **at.known,
        )


def _read_form(
    request: Request,
    store: Store,
    named: str = "",
    query: str = "",
    kept: str = "",
    over: _Over | OneOf[""] = "",
    start: Annotated[str, Query(alias="from")] = "",
    end: Annotated[str, Query(alias="to")] = "",
) -> QueryForm:
    given, chosen, not_found = request.query_params, store.named_queries.get(named), None
    if named and chosen is None:
        not_found = NotFoundError(f"there is no named query {quoted(named)}.")
    if kept and not (query := long_queries_of(request).get(kept)):
        problem = "this address is of a long query, which the service no longer keeps."
        not_found = NotFoundError(problem, hint="Paste it into the editor again.")
    names = [parameter.name for parameter in chosen.parameters] if chosen else []
    arguments = {name: given.get(f"${name}", "").strip() for name in names}
    is_sent = bool(kept) or "query" in given
    # A browser sends a text area's lines with carriage returns.
    text = query.replace("\r\n", "\n") if is_sent else chosen.text if chosen else _FIRST_QUERY
    lost: list[str] = []
    if chosen and text.split() != chosen.text.split():
        lost = [name for name, value in arguments.items() if value and f"?{name}" in text]
        chosen, arguments = None, {}
    # As on the command line, a bound alone asks over time. The form always says which it means.
    over = over or ("all" if read_time(start) or read_time(end) else "point")
    is_kept = bool(kept and query)
    return QueryForm(text, is_sent, is_kept, chosen, arguments, lost, over, start, end, not_found)


Asked = Annotated[QueryForm, Depends(_read_form)]


def long_queries_of(request: Request) -> LongQueries:
    return request.app.state.long_queries
