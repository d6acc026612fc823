"""Pinned elements as callers see them. Whatever is derived is computed, and cannot be passed in."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any, Self

import orjson
from pydantic import AwareDatetime, Field, ValidationError, computed_field

from ...ontology.errors import InputError
from ...ontology.instants import instant_text, to_micros
from ...ontology.layout import ElementKind
from . import entries, identity
from .commits import Frozen, ProvenanceStamp
from .entries import FUTURE, PAST, Content, Element, Operation, Payload, Write
from .identity import Binding, VersionName


class RoleBinding(Frozen):
    """One participant of a relator, by IRI, in its role."""

    role_name: str
    ordinal: int
    participant: str

    @classmethod
    def of(cls, role_name: str, *participants: str, ordered: bool = False) -> tuple[Self, ...]:
        """Number a role's participants as the store does."""
        bindings = identity.bind(role_name, participants, ordered=ordered)
        return tuple(cls(**binding._asdict()) for binding in bindings)


class RelatorInstance(Frozen):
    """A relator given by its participants' IRIs, so that its own is known before it is pinned."""

    namespace: str
    object_type: str
    roles: tuple[RoleBinding, ...]
    id: str | None = None
    properties: Mapping[str, Any] = Field(default_factory=dict[str, Any])
    valid_from: AwareDatetime | date | None = None
    valid_to: AwareDatetime | date | None = None

    @computed_field
    @property
    def ontology_iri(self) -> str:
        return identity.relator_iri(
            self.namespace, self.object_type, _bindings(self.roles), self.id
        )

    @computed_field
    @property
    def identity_hash(self) -> str:
        return identity.identity_hash(self.ontology_iri)

    def to_record(self) -> dict[str, Any]:
        return {
            "type": self.object_type,
            "id": self.id,
            "roles": _by_role(self.roles),
            "properties": self.properties,
            "valid_from": self.valid_from,
            "valid_to": self.valid_to,
        }


class Origin(Frozen):
    """Where an imported entry was first recorded."""

    store: str
    commit: int
    commit_hash: str
    version: int
    recorded_at: AwareDatetime
    provenance: ProvenanceStamp


class Erasure(Frozen):
    """When, by whom and why a version's values were erased. Only their hash is left."""

    commit: int
    erased_at: AwareDatetime
    agent: str
    reason: str
    payload_sha256: str

    def __str__(self) -> str:
        time = instant_text(self.erased_at.replace(microsecond=0))
        return f"erased at {time} by {self.agent}, in commit {self.commit}: {self.reason}"


class PinnedElement(Frozen):
    """One immutable version of an element. A bound of `None` is unbounded."""

    namespace: str = Field(exclude=True, repr=False)
    ontology_iri: str
    version: int
    commit: int
    operation: Operation
    kind: ElementKind
    object_type: str
    object_id: str | None
    ontology_concept: str
    ufo_stereotype: str | None
    types: tuple[str, ...]
    state: str | None
    valid_from: AwareDatetime | None
    valid_to: AwareDatetime | None
    recorded_at: AwareDatetime
    superseded_at: AwareDatetime | None
    canonical_payload: str
    """Empty if it was erased."""
    erasure: Erasure | None = Field(default=None, exclude_if=lambda erasure: erasure is None)
    roles: tuple[RoleBinding, ...]
    derived_from: tuple[str, ...]
    provenance: ProvenanceStamp
    origin: Origin | None
    rule_version: int
    schema_version: str

    @computed_field
    @property
    def iri(self) -> str:
        return VersionName(self.namespace, self.identity_hash, self.version).iri

    @computed_field
    @property
    def identity_hash(self) -> str:
        return identity.identity_hash(self.ontology_iri)

    @computed_field
    @property
    def content_hash(self) -> str:
        write = as_write(self)
        return entries.content_hash(
            self.identity_hash, write.operation, write.valid_from, write.valid_to, write.content
        )

    @property
    def properties(self) -> dict[str, Any]:
        """The payload, parsed. Decimals, doubles and times are text, in their canonical form."""
        return {} if self.erasure else orjson.loads(self.canonical_payload)

    def to_record(self) -> dict[str, Any]:
        """The record that says the same, to edit or to pin back."""
        return self._record(self.valid_from, self.valid_to)

    def _record(self, start: datetime | None, end: datetime | None) -> dict[str, Any]:
        if self.operation != "assert":
            at = {"at": start} if self.operation == "end" else {}
            return {"operation": self.operation, "reference": self.ontology_iri, **at}
        if self.erasure:
            raise InputError(
                f"{self.ontology_iri}: version {self.version} was erased, so no record says it.",
                hint="Leave it out.",
                code="erased",
            )
        is_minted = self.ontology_iri.startswith(f"{self.namespace}:")
        # An id that looks like a hash may have been derived from a key, and then cannot be given.
        has_own_id = is_minted and not identity.HASH.fullmatch(self.object_id or "")
        return {
            "type": list(self.types),
            **({"id": self.object_id} if has_own_id else {"@id": self.ontology_iri}),
            "properties": self.properties,
            "roles": _by_role(self.roles),
            "state": self.state,
            "valid_from": start or date.min,
            "valid_to": end,
            "derived_from": list(self.derived_from),
        }

    @classmethod
    def from_dump(cls, dump: Mapping[str, Any]) -> "PinnedElement":
        """Read back what `model_dump` or `--json` gave. Its IRI and hashes are checked."""
        fields = dict(dump)
        claimed = {
            name: fields.pop(name, None) for name in ("identity_hash", "content_hash", "iri")
        }
        version = identity.version_named(str(claimed["iri"]))
        model = BelievedElement if "believed_from" in fields else cls
        try:
            element = model.model_validate(
                fields | {"namespace": version.namespace if version else ""}
            )
        except ValidationError as error:
            raise InputError(f"this is not a dump of a pinned element: {error}") from error
        for name, value in claimed.items():
            if getattr(element, name) != value:
                raise InputError(
                    f"{element.ontology_iri}: the dump's {name} is not the one that its other "
                    "fields give, so it was edited.",
                    hint="Read the element from the store again.",
                )
        return element


class BelievedElement(PinnedElement):
    """A version, with the stretch of valid time over which it holds."""

    believed_from: AwareDatetime | None
    believed_to: AwareDatetime | None

    def to_record(self) -> dict[str, Any]:
        """The record that says the same over the same stretch, to edit or to pin back."""
        return self._record(self.believed_from, self.believed_to)


def as_write(version: PinnedElement) -> Write:
    """The version in the core's own terms."""
    erasure = version.erasure
    return Write(
        version.operation,
        to_micros(version.valid_from) if version.valid_from else PAST,
        to_micros(version.valid_to) if version.valid_to else FUTURE,
        Element._make(getattr(version, name) for name in Element._fields),
        Content(
            version.types,
            version.state,
            _bindings(version.roles),
            Payload("", erasure.payload_sha256)
            if erasure
            else Payload.of(version.canonical_payload),
        ),
        version.derived_from,
    )


def _by_role(roles: Iterable[RoleBinding]) -> dict[str, list[object]]:
    participants: dict[str, list[object]] = {}
    for role_name, _, participant in _bindings(roles):
        participants.setdefault(role_name, []).append({"@id": participant})
    return participants


def _bindings(roles: Iterable[RoleBinding]) -> tuple[Binding, ...]:
    return tuple(sorted(Binding(role.role_name, role.ordinal, role.participant) for role in roles))
