"""The lines of a bundle file, field by field. Every later release must read these.

Times are RFC 3339. A commit's entries come by identity hash and version, and then its marks. An
unknown field is an error, and a file with no trailer was cut short.
"""

from typing import Annotated, Literal, Self

from pydantic import Field

from ....ontology.instants import read_instant, to_micros
from ....ontology.layout import ElementKind
from ....pinning.bundles.bundles import Extent
from ....pinning.ledger.commits import Commit, Frozen
from ....pinning.ledger.elements import RoleBinding
from ....pinning.ledger.entries import (
    FUTURE,
    PAST,
    Content,
    Element,
    Entry,
    Operation,
    Payload,
    time_text,
)
from ....pinning.ledger.identity import Binding
from ....pinning.ledger.marks import Mark

FORMAT = "ontopin-bundle"
FORMAT_VERSION = 3

MAX_LINE_BYTES = 64 * 2**20
MAX_COMMIT_BYTES = 512 * 2**20
"""The limit on one commit's entry lines, which are held in memory together."""

_SINCE_FORMAT_2 = {"run", "finishes_run", "extract", "reverts", "mark_count", "marks_hash"}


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

    def written(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude=_SINCE_FORMAT_2 if self.is_plain else None)


class EntryLine(Frozen):
    """An entry, without what its commit's line gives, and without the derived `superseded_at`."""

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
    canonical_payload: str | None
    erased_sha256: str | None = Field(default=None, exclude_if=lambda digest: digest is None)
    """The payload's hash, in place of its text."""
    derived_from: tuple[str, ...]
    origin: str | None
    rule_version: int
    citations: str | None = Field(default=None, exclude_if=lambda text: text is None)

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
            canonical_payload=content.payload.text or None,
            erased_sha256=content.payload.sha256 if content.payload.is_erased else None,
            derived_from=entry.derived_from,
            origin=entry.origin,
            rule_version=entry.rule_version,
            citations=entry.citations,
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
            Content(self.types, self.state, roles, self._payload()),
            self.derived_from,
            self.origin,
            rule_version=self.rule_version,
            citations=self.citations,
        )

    def _payload(self) -> Payload:
        if self.canonical_payload and self.erased_sha256 is None:
            return Payload.of(self.canonical_payload)
        if self.canonical_payload is None and self.erased_sha256:
            return Payload("", self.erased_sha256)
        raise ValueError("it needs either a payload or the hash of an erased one")


class MarkLine(Frozen):
    record: Literal["mark"] = "mark"
    identity_hash: str
    topic: str
    at: str | None
    value: str | None
    text: str | None = Field(default=None, exclude_if=lambda text: text is None)

    @classmethod
    def of(cls, mark: Mark) -> Self:
        return cls(
            identity_hash=mark.identity_hash,
            topic=mark.topic,
            at=time_text(mark.at),
            value=mark.value,
            text=mark.text,
        )

    def as_mark(self, commit: Commit) -> Mark:
        at = PAST if self.at is None else to_micros(read_instant(self.at))
        return Mark(self.identity_hash, self.topic, at, self.value, commit.commit, self.text)


class TrailerLine(Frozen):
    record: Literal["trailer"] = "trailer"
    commits: int
    entries: int


Line = Annotated[
    HeaderLine | CatalogLine | CommitLine | EntryLine | MarkLine | TrailerLine,
    Field(discriminator="record"),
]
