"""The lines of a bundle file, field by field. Every later release must read these."""

from typing import Annotated, Literal, Self

from pydantic import Field

from ....ontology.instants import read_instant, to_micros
from ....ontology.layout import ElementKind
from ....pinning.exchange.bundles import Extent
from ....pinning.model.commits import Commit, Frozen
from ....pinning.model.elements import RoleBinding
from ....pinning.model.entries import (
    FUTURE,
    PAST,
    Content,
    Element,
    Entry,
    Operation,
    Payload,
    time_text,
)
from ....pinning.model.identity import Binding

FORMAT = "ontopin-bundle"
FORMAT_VERSION = 1

MAX_LINE_BYTES = 64 * 2**20
MAX_COMMIT_BYTES = 512 * 2**20
"""Of the lines of one commit's entries, which are in memory together."""


class HeaderLine(Extent):
    record: Literal["header"] = "header"
    format: str = FORMAT
    format_version: int = FORMAT_VERSION


class CatalogLine(Frozen):
    record: Literal["catalog"] = "catalog"
    schema_version: str
    document: str


class CommitLine(Commit):
    record: Literal["commit"] = "commit"

    def as_commit(self) -> Commit:
        fields = {name: getattr(self, name) for name in Commit.model_fields}
        return Commit.model_validate(fields | {"recorded_at": read_instant(self.recorded_at)})


class EntryLine(Frozen):
    """It has no `commit` or `recorded_at` of its own, and `superseded_at` follows from the rest."""

    record: Literal["entry"] = "entry"
    ontology_iri: str
    kind: ElementKind
    object_type: str
    object_id: str | None
    ontology_concept: str
    ufo_stereotype: str | None
    identity_hash: str
    version: int
    content_hash: str
    operation: Operation
    valid_from: str | None
    valid_to: str | None
    types: tuple[str, ...]
    state: str | None
    roles: tuple[RoleBinding, ...]
    canonical_payload: str
    derived_from: tuple[str, ...]
    origin: str | None
    rule_version: int

    @classmethod
    def of(cls, entry: Entry) -> Self:
        content = entry.content
        return cls(
            **entry.element._asdict(),
            identity_hash=entry.identity_hash,
            version=entry.version,
            content_hash=entry.content_hash,
            operation=entry.operation,
            valid_from=time_text(entry.valid_from),
            valid_to=time_text(entry.valid_to),
            types=content.types,
            state=content.state,
            roles=tuple(RoleBinding(**binding._asdict()) for binding in content.roles),
            canonical_payload=content.payload.text,
            derived_from=entry.derived_from,
            origin=entry.origin,
            rule_version=entry.rule_version,
        )

    def as_entry(self, commit: Commit) -> Entry:
        roles = tuple(Binding(r.role_name, r.ordinal, r.participant) for r in self.roles)
        return Entry(
            self.identity_hash,
            self.version,
            commit.commit,
            to_micros(commit.recorded_at),
            self.content_hash,
            self.operation,
            PAST if self.valid_from is None else to_micros(read_instant(self.valid_from)),
            FUTURE if self.valid_to is None else to_micros(read_instant(self.valid_to)),
            Element._make(getattr(self, name) for name in Element._fields),
            Content(self.types, self.state, roles, Payload.of(self.canonical_payload)),
            self.derived_from,
            self.origin,
            rule_version=self.rule_version,
        )


class TrailerLine(Frozen):
    record: Literal["trailer"] = "trailer"
    commits: int
    entries: int


Line = Annotated[
    HeaderLine | CatalogLine | CommitLine | EntryLine | TrailerLine, Field(discriminator="record")
]
