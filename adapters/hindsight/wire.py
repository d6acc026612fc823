"""The JSON that Hindsight takes and gives. Fields are written in the order declared."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import (
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictStr,
    field_serializer,
    field_validator,
)

from ...ontology.instants import read_instant
from ...pinning.ledger.commits import Frozen

Name = Annotated[StrictStr, Field(min_length=1)]


def is_blank(text: str) -> bool:
    """Hindsight drops NUL characters."""
    return not text.replace("\0", "").strip()


def _in_utc(value: object) -> object:
    return value if value == "unset" else read_instant(value)


class RetainItem(Frozen):
    """One document. Retaining another with the same `document_id` replaces it."""

    content: StrictStr
    timestamp: Annotated[datetime | Literal["unset"], BeforeValidator(_in_utc)] = "unset"
    """Always sent, since Hindsight would take its absence to mean now."""
    context: StrictStr | None = None
    document_id: Name
    update_mode: Literal["replace"] = "replace"
    metadata: dict[StrictStr, StrictStr] = Field(default_factory=dict[str, str])
    tags: Annotated[tuple[Name, ...], Field(min_length=1)]
    """At least one, since an untagged memory shows up in other clients' loose recalls."""
    observation_scopes: Literal["combined"] = "combined"

    @field_validator("content")
    @classmethod
    def _has_text(cls, content: str) -> str:
        if is_blank(content):
            raise ValueError("the content is blank")
        return content

    # `model_copy` and `model_construct` validate nothing, so these two are fixed again here.
    @field_serializer("update_mode")
    def _always_replace(self, _: object) -> str:
        return "replace"

    @field_serializer("observation_scopes")
    def _always_combined(self, _: object) -> str:
        return "combined"


class RetainRequest(Frozen):
    items: tuple[RetainItem, ...]
    is_async: bool | None = Field(default=None, serialization_alias="async")
    operation_id: str | None = None


class RecallRequest(Frozen):
    query: str
    tags: tuple[str, ...]
    tags_match: Literal["any_strict"] = "any_strict"
    """Without `_strict`, untagged memories match too."""
    max_tokens: int
    include: dict[str, dict[str, int]]


class Reply(BaseModel):
    """Later servers add fields, which are ignored."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class ServerVersion(Reply):
    api_version: str


class Retained(Reply):
    success: bool
    items_count: int
    operation_id: str | None = None


class Operation(Reply):
    operation_id: str
    status: Literal["pending", "processing", "completed", "failed", "cancelled", "not_found"]
    error_message: str | None = None
    extraction_errors_count: int | None = Field(
        default=None, validation_alias=AliasPath("result_metadata", "extraction_errors_count")
    )
    """How many parts of its texts gave no facts, because the LLM failed on them."""

    @property
    def is_running(self) -> bool:
        return self.status in ("pending", "processing")


class Fact(Reply):
    """One memory. An observation has no document or metadata, only the facts that it came from."""

    id: str
    text: str
    type: str | None = None
    context: str | None = None
    document_id: str | None = None
    metadata: dict[str, str] | None = None
    tags: tuple[str, ...] | None = None
    source_fact_ids: tuple[str, ...] | None = None


class Recalled(Reply):
    results: tuple[Fact, ...]
    source_facts: dict[str, Fact] | None = None


class StoredDocument(Reply):
    id: str
    original_text: str | None = None
    memory_unit_count: int
    tags: tuple[str, ...] = ()
    document_metadata: dict[str, object] | None = None


class Listed(Reply):
    id: str


class IdPage(Reply):
    items: tuple[Listed, ...]
    total: int
