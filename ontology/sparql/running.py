"""Runs a mended query on a store. A query's worker imports this, so it must load quickly."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import pyoxigraph as ox

from ..errors import InputError
from .fallbacks import FALLBACK, FUNCTIONS, TOTAL_AGAIN, PastLimitError, Total

Answer: TypeAlias = ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples

_Read = TypeVar("_Read")


class Mended(NamedTuple):
    text: str
    """The query with the mending that costs little."""
    careful_text: str | None
    """The query to ask instead if `proviso` is false, or if the engine fails on a SUM or an AVG."""
    proviso: str | None
    """An ASK that holds if the named ends of the query's paths are all in the graph."""
    fallbacks: Sequence[tuple[str, str, bool]]
    """The texts call fallbacks by number. Each has its operation, the expression as the user wrote
    it, and whether it is an aggregate with DISTINCT."""


def run(
    store: ox.Store,
    query: Mended,
    read: Callable[[Answer], _Read],
    functions: Mapping[str, Callable[..., Any]] | None = None,
    substitutions: Any = None,
) -> _Read:
    """`read` must take in the whole answer, since the engine works it out only as it is read."""
    failures: list[Exception] = []
    failed_totals: set[bool] = set()

    def guarded(function: Callable[..., Any], source: str) -> Callable[..., Any]:
        """The engine takes any exception for an unbound value, so each is kept and raised later."""

        def call(*arguments: Any) -> Any:
            try:
                return None if failures else function(*arguments)
            except PastLimitError as error:
                problem = f"{source} cannot be computed: {error.problem}"
                failures.append(InputError(problem, hint=error.hint, code="query-limit"))
            except Exception as error:
                failures.append(error)
            return None

        return call

    def accumulator(operation: str, source: str, is_distinct: bool) -> SimpleNamespace:
        total = Total(operation, is_distinct)
        add, result = guarded(total.add, source), guarded(total.result, source)
        return SimpleNamespace(accumulate=add, finish=result)

    calls = {ox.NamedNode(iri): guarded(own, iri) for iri, own in (functions or {}).items()}
    calls[ox.NamedNode(TOTAL_AGAIN)] = lambda: failed_totals.add(True)
    aggregates: dict[ox.NamedNode, Any] = {}
    for number, (operation, source, is_distinct) in enumerate(query.fallbacks):
        iri = ox.NamedNode(f"{FALLBACK}{number}")
        if operation in FUNCTIONS:
            calls[iri] = guarded(FUNCTIONS[operation], source)
        else:
            aggregates[iri] = partial(accumulator, operation, source, is_distinct)

    ask = partial(
        store.query,
        substitutions=substitutions,
        custom_functions=calls,
        custom_aggregate_functions=aggregates,
    )
    try:
        is_sound = query.proviso is None or bool(store.query(query.proviso))
        answer = read(ask(query.text if is_sound else query.careful_text or query.text))
    except SyntaxError as error:
        raise _broken_rule(str(error)) from error
    except RuntimeError as error:
        if unknown := re.fullmatch(r"The custom function (<.*>) is not supported", str(error)):
            raise InputError(f"there is no function {unknown[1]}.", code="query-failed") from error
        raise
    if failed_totals and query.careful_text:
        answer = read(ask(query.careful_text))
    if failures:
        raise failures[0]
    return answer


def _broken_rule(complaint: str) -> InputError:
    """The query follows the grammar, so only the engine's remarks matter, and not what it tried."""
    remarks = re.findall(r"(?:one of |expected |, |^)([A-Z][a-z]+ [^,]+)", complaint)
    problem = remarks[0] if remarks else "it breaks a rule of SPARQL on variables or aggregates"
    return InputError(f"syntax error in the query: {problem}.", code="query-syntax")
