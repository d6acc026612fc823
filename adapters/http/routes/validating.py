"""Routes that say where the graph breaks its model."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from ....pinning.checks.validating import Violation
from ...files.validation_report import write_report
from ...options.reads import ValidateOptions
from ..inputs import Store
from ..parameters import parameters_of
from .paging import PAGED
from .reading import Slice, fixed_knowledge, sliced

router = APIRouter(tags=["reading"])

_CHUNK_BYTES = 2**16


class Validation(parameters_of(ValidateOptions)):
    pass


class ValidationSlice(Slice, Validation):
    pass


@router.get("/validate", response_model=list[Violation], responses=PAGED)
def validate(
    request: Request, asked: Annotated[ValidationSlice, Query()], store: Store
) -> Response:
    """Every way in which the graph breaks its ontology or shapes, with its interval."""
    known, options = fixed_knowledge(store, asked), asked.keywords()
    options.update(known)
    return sliced(request, store.validate(**options), asked, **known)


@router.get(
    "/validate/report", response_class=Response, responses={200: {"content": {"text/turtle": {}}}}
)
def validation_report(asked: Annotated[Validation, Query()], store: Store) -> Response:
    """The same, whole, as a SHACL validation report in Turtle."""
    violations = store.validate(**asked.keywords())
    # It is written first, so that a failure on the way is an error and not a short report.
    spool = TemporaryFile()  # noqa: SIM115 (the response closes it)
    write_report(violations, spool)
    return StreamingResponse(_chunks(spool), media_type="text/turtle")


def _chunks(spool: IO[bytes]) -> Iterator[bytes]:
    with spool:
        spool.seek(0)
        while chunk := spool.read(_CHUNK_BYTES):
            yield chunk
