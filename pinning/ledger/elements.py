"""Pinned elements as callers see them. Their IRIs and hashes are computed, never passed in."""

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
        """Return a role's participants, numbered as the store numbers them.

        Args:
            role_name: The role.
            participants: Their IRIs.
            ordered: Whether the role is `pin:ordered`.
        """
        bindings = identity.bind(role_name, participants, ordered=ordered)
        return tuple(cls(**binding._asdict()) for binding in bindings)


class RelatorInstance(Frozen):
    """A relator given by its participants' IRIs, so that its own IRI is known before it is pinned.

    It does not read the model. After a rename, give the original names of its object type and
    roles.
    """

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
        """Return the relator as a record."""
        return {
            "type": self.object_type,
            "id": self.id,
            "roles": record_roles(_bindings(self.roles)),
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
    """One immutable version of an element. A time of `None` is unbounded.

    Attributes:
        ontology_iri, identity_hash: The element's IRI, and the hash of that.
        iri, version, content_hash: This version's IRI, its number, and the hash of what it says.
            That leaves out who said it and when.
        operation: "assert", "end" or "retract".
        kind: "endurant", "perdurant" or "relator".
        object_type, object_id: Its id space, and its id if it has one.
        ontology_concept, ufo_stereotype: The local name and stereotype of its Kind, or of the class
            that stands in for one.
        types: The IRIs of its most specific classes, and of the one that gives its identity.
        state: Its state in its lifecycle.
        canonical_payload: Its properties as JSON text, which `properties` parses. Empty if erased.
        roles: A relator's participants.
        valid_from, valid_to: The interval that this version was recorded for.
        commit, recorded_at, provenance: Its commit, with the time, agent, activity and sources.
        superseded_at: When a later version first overlapped it.
        derived_from: The IRIs of the versions and outside things that it rests on.
        origin: Where it was first recorded, if it was imported.
        erasure: Who erased its values and why, if they were erased.
        rule_version, schema_version: The hashing rules and the model that it was pinned with.
    """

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
        """Return the record that says the same, to edit or pin back.

        Raises:
            InputError: The version was erased.
        """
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
            "roles": record_roles(_bindings(self.roles)),
            "state": self.state,
            "valid_from": start or date.min,
            "valid_to": end,
            "derived_from": list(self.derived_from),
        }

    @classmethod
    def from_dump(cls, dump: Mapping[str, Any]) -> "PinnedElement":
        """Read an element back.

        Args:
            dump: What `model_dump` or `--json` gave.

        Raises:
            InputError: It is no such dump, or its IRI or hashes do not fit its other fields.
        """
        fields = {key: value for key, value in dump.items() if key != "warnings"}  # From `--json`.
        claimed = {key: fields.pop(key, None) for key in ("identity_hash", "content_hash", "iri")}
        version = identity.version_named(str(claimed["iri"]))
        model = BelievedElement if "believed_from" in fields else cls
        fields["namespace"] = version.namespace if version else ""
        try:
            element = model.model_validate(fields)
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
    """A version, with the part of its valid time that no later version has overridden.

    If version 1 is valid from 2020 and version 2 from 2023, version 1 has `believed_from` 2020 and
    `believed_to` 2023. Its `valid_to` stays `None`.
    """

    believed_from: AwareDatetime | None
    believed_to: AwareDatetime | None

    def to_record(self) -> dict[str, Any]:
        """Return the record that says the same over the believed interval, to edit or pin back."""
        return self._record(self.believed_from, self.believed_to)


def as_write(version: PinnedElement) -> Write:
    """Convert a version from its public form to the ledger's."""
    erasure = version.erasure
    text = version.canonical_payload
    payload = Payload("", erasure.payload_sha256) if erasure else Payload.of(text)
    return Write(
        version.operation,
        to_micros(version.valid_from) if version.valid_from else PAST,
        to_micros(version.valid_to) if version.valid_to else FUTURE,
        Element._make(getattr(version, name) for name in Element._fields),
        Content(version.types, version.state, _bindings(version.roles), payload),
        version.derived_from,
    )


def record_roles(bindings: Iterable[Binding]) -> dict[str, list[object]]:
    """The bindings as a record gives them: `{"employee": [{"@id": IRI}]}`."""
    participants: dict[str, list[object]] = {}
    for role_name, _, participant in bindings:
        participants.setdefault(role_name, []).append({"@id": participant})
    return participants


def _bindings(roles: Iterable[RoleBinding]) -> tuple[Binding, ...]:
    return tuple(sorted(Binding(role.role_name, role.ordinal, role.participant) for role in roles))
