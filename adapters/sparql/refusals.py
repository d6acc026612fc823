"""Why a worker gave no answer, in the user's terms."""

import orjson

from ...ontology.errors import InputError
from . import limits
from .results import QueryTimeoutError
from .span import Span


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
    if kind == "explained":
        problem, hint, code = orjson.loads(detail)
        return InputError(problem, hint=hint, code=code)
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
    return InputError(f"the query failed: {detail}", code="query-failed")
