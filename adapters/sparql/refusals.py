"""Why a worker gave no answer, in the user's terms."""

import re

from ...ontology.errors import InputError
from . import limits
from .results import QueryTimeoutError
from .span import Span

_POSITION = re.compile(r"error at (\d+):(\d+): (.*)", re.DOTALL)


def timed_out(seconds: float, span: Span | None) -> QueryTimeoutError:
    if span is None:
        hint = "Narrow it, or allow more time."
    elif span.every is None:
        hint = (
            "It is asked again at each change. Ask less often with --every year, month or day, "
            "give --from and --to, or allow more time."
        )
    else:
        hint = "Give --every a longer period, bring --from and --to closer, or allow more time."
    return QueryTimeoutError(f"the query was stopped after {seconds:g} seconds.", hint=hint)


def refusal(kind: str, detail: str = "") -> InputError:
    if kind == "service":
        return InputError(
            "SERVICE is refused: a query may read only this store.",
            hint="Pin the other data, or give it as VALUES.",
            code="service-refused",
        )
    if kind == "cancelled":
        return InputError("the query was cancelled.", code="query-cancelled")
    if kind == "large":
        return InputError(
            f"the result is past the limit of {limits.MAX_RESULT_BYTES // 2**20} MiB.",
            hint="Add a LIMIT, or use snapshot to write everything.",
            code="result-too-large",
        )
    if kind == "memory":
        return InputError(
            f"the query needs more than {limits.MAX_MEMORY_BYTES / 2**30:g} GiB of memory, or "
            "nests too deeply.",
            hint="Narrow it.",
            code="query-memory",
        )
    if kind != "syntax":
        return InputError(f"the query failed: {detail}", code="query-failed")
    if position := _POSITION.match(detail):
        line, column, expected = position.groups()
        where = f"syntax error near line {line}, column {column} of the query"
        if "Prefix not found" in expected:
            problem, hint = "a prefix is not declared.", "Add a PREFIX line for it."
            return InputError(f"{where}: {problem}", hint=hint, code="query-syntax")
        return InputError(f"{where}: {_brief(expected)}", code="query-syntax")
    return InputError(f"syntax error in the query: {detail}", code="query-syntax")


def _brief(expected: str) -> str:
    """Keep only the parser's remarks. What it "expected" is just the last thing that it tried."""
    remarks = re.findall(r"(?:one of |expected |, |^)([A-Z][a-z]+ [^,]+)", expected)
    if remarks:
        return f"{remarks[0]}."
    return "it cannot be read from here on. Look just before for a missing dot, bracket or quote."
