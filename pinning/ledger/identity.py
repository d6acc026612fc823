"""The IRIs of elements and versions, and the hash that stands for an element."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Protocol
from urllib.parse import quote, unquote

from ...ontology.errors import BadValueError
from ...ontology.layout import ElementKind
from ...ontology.names import local_name
from ...ontology.taxonomy import IdSpace
from .canonical import json_hash, sha256

HASH = re.compile(r"[0-9a-f]{64}")

_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]*")
_VERSION = re.compile(rf"(.+):entry:({HASH.pattern})/([1-9][0-9]{{0,17}})")


class Binding(NamedTuple):
    role_name: str
    ordinal: int
    participant: str
    """The participant's IRI."""


class Name(NamedTuple):
    """What identifies an element, whatever its classes are at the time."""

    iri: str
    object_id: str | None

    @classmethod
    def of(cls, element: "Identified") -> "Name":
        return cls(element.ontology_iri, element.object_id)

    @property
    def key(self) -> str:
        return identity_hash(self.iri)


class Identified(Protocol):
    @property
    def ontology_iri(self) -> str: ...

    @property
    def object_id(self) -> str | None: ...


class VersionName(NamedTuple):
    namespace: str
    identity_hash: str
    version: int

    @property
    def iri(self) -> str:
        return f"{self.namespace}:entry:{self.identity_hash}/{self.version}"


@lru_cache(maxsize=4096)
def identity_hash(ontology_iri: str) -> str:
    return sha256(ontology_iri)


def element_iri(namespace: str, kind: ElementKind, space: IdSpace, object_id: str) -> str:
    """For a relator, `object_id` is the digest of its bindings and id."""
    return _iri_start(namespace, kind, space) + _segment(object_id)


def transition_iri(
    namespace: str, state_machine: str, object_id: str, trigger: str, occurrence: str | None
) -> str:
    parts = (state_machine, object_id, trigger, *filter(None, [occurrence]))
    return f"{namespace}:event:{'/'.join(map(_segment, parts))}"


def relator_iri(
    namespace: str, object_type: str, bindings: Iterable[Binding], object_id: str | None
) -> str:
    digest = json_hash({"id": object_id, "roles": hashed_bindings(bindings)})
    return element_iri(namespace, "relator", IdSpace("", "", object_type), digest)


def hashed_bindings(bindings: Iterable[Binding]) -> list[tuple[str, int, str]]:
    return sorted((role, ordinal, identity_hash(iri)) for role, ordinal, iri in bindings)


def bind(role_name: str, participants: Iterable[str], *, ordered: bool) -> list[Binding]:
    """Number a role's participants. Only an ordered role may hold the same participant twice."""
    in_order = participants if ordered else sorted(set(participants), key=identity_hash)
    return [Binding(role_name, ordinal, iri) for ordinal, iri in enumerate(in_order)]


def feed_iri(namespace: str, feed: str) -> str:
    return f"{namespace}:feed:{_segment(feed)}"


def own_id(feed: str, id: str) -> str:
    """`crm:c17`, for the id `c17` of a feed that has ids of its own."""
    return f"{feed.replace('%', '%25').replace(':', '%3A')}:{id}"


def source_id(own_id: str) -> str:
    """The id as the feed writes it."""
    return own_id.partition(":")[2]


def relator_alias(object_type: str, object_id: str) -> str:
    """The name by which a relator with an id is looked up, since the id does not give its IRI."""
    return f"{object_type}/{object_id}"


def version_named(iri: str) -> VersionName | None:
    match = _VERSION.fullmatch(iri)
    return match and VersionName(match[1], match[2], int(match[3]))


def short_reference(iri: str, namespace: str) -> str:
    """`person/dana` for an IRI minted from that type and id; any other IRI as it is."""
    match = re.fullmatch(r"(?:event:|relator:|[^/:]+/)([^/]+)/([^/]+)", iri[len(namespace) + 1 :])
    if match and iri.startswith(f"{namespace}:"):
        return f"{unquote(match[1])}/{unquote(match[2])}"
    return iri


@lru_cache(maxsize=4096)
def _iri_start(namespace: str, kind: ElementKind, space: IdSpace) -> str:
    heads = {"perdurant": "event:", "relator": "relator:"}
    head = heads.get(kind) or f"{_segment(local_name(space.concept))}/"
    return f"{namespace}:{head}{_segment(space.object_type)}/"


def _segment(text: str) -> str:
    return text if _UNRESERVED.fullmatch(text) else quote(text, safe="")


def require_whole_characters(text: str, what: str) -> None:
    if not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text):
        raise BadValueError(f"{what} holds half of a surrogate pair.", hint="Mend its encoding.")
