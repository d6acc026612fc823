"""Routes that write: pin, end, retract and the bundled scenario."""

from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ....ontology.errors import InputError
from ....pinning.gate.results import Dependent, PinResult
from ....pinning.ledger.identity import identity_hash
from ....pinning.ledger.records import Incoming
from ...demo.knowledge_drop import knowledge_drop
from ...files.records.inputs import Text
from ...files.records.json_records import JsonDocument
from ...options.writes import AgentOptions, DryRunOptions, PinOptions, WithdrawOptions
from ..inputs import Body, WritingStore, media_type, text_of
from ..limits import MAX_RECORDS
from ..parameters import IdentityHash, TypedTime, parameters_of
from ..problems import RecordFault

router = APIRouter(prefix="/pins", tags=["writing"])


class ByAgent(parameters_of(AgentOptions)):
    pass


class Pinning(parameters_of(PinOptions, DryRunOptions)):
    pass


class Withdrawing(parameters_of(WithdrawOptions)):
    pass


class Ending(Withdrawing):
    at: Annotated[
        TypedTime,
        Field(description="The first moment when it no longer held.", examples=["2024-07-01"]),
    ]


class Document(BaseModel):
    """With no text, the bundled sample. With no title, the text's first line."""

    model_config = ConfigDict(extra="forbid")

    text: str | None = None
    title: str | None = None


class Counts(BaseModel):
    """Counts of elements. `commit` is null if nothing had to be written."""

    created: int
    updated: int
    unchanged: int
    rejected: int
    skipped: int = Field(default=0, exclude_if=lambda count: not count)
    commit: int | None
    warnings: list[RecordFault] = Field(default=[], exclude_if=lambda warnings: not warnings)
    dependents: list[Dependent] = Field(default=[], exclude_if=lambda dependents: not dependents)


class Identity(BaseModel):
    ontology_iri: str
    identity_hash: str

    @classmethod
    def of(cls, iri: str) -> "Identity":
        return cls(ontology_iri=iri, identity_hash=identity_hash(iri))


class DropCounts(Counts):
    source: Identity
    evidence: Identity
    relator: Identity


_RECORDS_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {
                "type": "array",
                "maxItems": MAX_RECORDS,
                "items": {
                    "type": "object",
                    "description": "A record. The project's generated JSON Schema has each type's.",
                    "properties": {
                        "type": {"type": ["string", "array"], "items": {"type": "string"}},
                        "id": {"type": "string"},
                        "@id": {"type": "string"},
                        "properties": {"type": "object"},
                        "roles": {"type": "object"},
                        "valid_from": {"type": ["string", "null"]},
                        "valid_to": {"type": ["string", "null"]},
                        "state": {"type": "string"},
                        "derived_from": {"type": ["string", "array"], "items": {"type": "string"}},
                        "operation": {"enum": ["assert", "end", "retract"]},
                        "reference": {"type": "string", "description": "What an operation is on."},
                        "at": {"type": "string", "description": "The time of an end."},
                    },
                },
            },
            "example": [{"type": "Person", "id": "dana", "properties": {"name": "Dana"}}],
        }
    },
}
_DOCUMENT_BODY = {
    "content": {
        "application/json": {"schema": Document.model_json_schema()},
        "text/plain": {"schema": {"type": "string"}},
    }
}


@router.post("", openapi_extra={"requestBody": _RECORDS_BODY})
def pin(options: Annotated[Pinning, Query()], body: Body, store: WritingStore) -> Counts:
    """Pin a list of records in one run. If any is refused, none is stored."""
    result = store.pin_graph(_records(body), batch_size=None, **options.keywords())
    return Counts(**_counts(result))


@router.post("/scenarios/knowledge-drop", openapi_extra={"requestBody": _DOCUMENT_BODY})
def drop_knowledge(
    request: Request, options: Annotated[ByAgent, Query()], body: Body, store: WritingStore
) -> DropCounts:
    """Pin the bundled scenario's graph for a text. The project must have the bundled model."""
    document = _document(body, media_type(request))
    drop = knowledge_drop(store, document.text, document.title, **options.keywords())
    return DropCounts(
        **_counts(drop.result),
        source=Identity.of(drop.source),
        evidence=Identity.of(drop.evidence),
        relator=Identity.of(drop.relator),
    )


@router.post("/{identity_hash}/end")
def end(
    identity_hash: IdentityHash,
    options: Annotated[Ending, Query()],
    body: Body,
    store: WritingStore,
) -> Counts:
    """Say that an element stopped being true at a time."""
    _refuse_body(body)
    result = store.end(identity_hash, options.at or "", **options.keywords())
    return Counts(**_counts(result))


@router.post("/{identity_hash}/retract")
def retract(
    identity_hash: IdentityHash,
    options: Annotated[Withdrawing, Query()],
    body: Body,
    store: WritingStore,
) -> Counts:
    """Say that an element was never true. Its history stays."""
    _refuse_body(body)
    result = store.retract(identity_hash, **options.keywords())
    return Counts(**_counts(result))


def _counts(result: PinResult) -> dict[str, Any]:
    warnings = list(map(RecordFault.of, result.warnings))
    return result.model_dump() | {"warnings": warnings, "dependents": result.dependents}


def _records(body: bytes) -> list[Incoming]:
    """Read as `ontopin pin` reads a JSON file, so that both give the same hashes."""
    if not text_of(body).lstrip().startswith("["):
        raise InputError(
            "the body must be a JSON list of records.", hint="Put a single one in [ ]."
        )
    document = JsonDocument(Text(TextIOWrapper(BytesIO(body), "utf-8"), "body"))
    records = list(islice(document, MAX_RECORDS + 1))
    if len(records) > MAX_RECORDS:
        raise HTTPException(413, f"one request holds at most {MAX_RECORDS:,} records.")
    return [read._replace(file=None, line=position) for position, read in enumerate(records, 1)]


def _document(body: bytes, content_type: str) -> Document:
    if content_type.startswith("text/"):
        return Document(text=text_of(body) or None)
    if not body:
        return Document()
    if content_type != "application/json":
        raise HTTPException(415, "set Content-Type to text/plain or application/json.")
    try:
        return Document.model_validate_json(text_of(body))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{first['loc'][0] if first['loc'] else 'the body'}: {first['msg']}.",
            hint='Send {"text": "...", "title": "..."}.',
        ) from error


def _refuse_body(body: bytes) -> None:
    """An agent or source in the body would be ignored, and so be missing from the ledger."""
    if body.strip() not in (b"", b"{}"):
        raise InputError("this route takes no body.", hint="Put its parameters in the URL.")
