"""Secrets: values that were erased from an element, and are known only by their hashes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...ontology.catalog import Catalog
from .canonical import json_hash
from .entries import PAST, Content, Payload
from .marks import SECRET, Mark
from .payload import each, plain_text


class NamedValue(NamedTuple):
    """A key of a payload, and one of its values as text."""

    key: str
    text: str

    @property
    def digest(self) -> str:
        return json_hash([*self])


def values_in(payload: Payload) -> Iterator[NamedValue]:
    values = payload.values().items()
    return (NamedValue(key, plain_text(item)) for key, said in values for item in each(said))


def spellings(content: Content, written_under: Catalog, catalog: Catalog) -> dict[str, NamedValue]:
    """Each value as it is written, by its digest under every key that its property has had."""
    written, today = written_under.layout(*content.types), catalog.layout(*content.types).by_iri
    found: dict[str, NamedValue] = {}
    for value in values_in(content.payload):
        field = today.get(catalog.renames.current(written.field(value.key).property.iri))
        for key in {value.key, *(catalog.renames.names(field) if field else ())}:
            found[value._replace(key=key).digest] = value
    return found


def secret_marks(identity_hash: str, digests: Iterable[str]) -> list[Mark]:
    return [Mark(identity_hash, SECRET + digest, PAST, "") for digest in sorted(digests)]


def secrets_in(marks: Iterable[Mark]) -> set[str]:
    """The digests that these marks keep out. A secret cannot be withdrawn."""
    return {mark.topic.removeprefix(SECRET) for mark in marks if mark.topic.startswith(SECRET)}


def keys_with_secret(
    content: Content, secrets: set[str], written_under: Catalog, catalog: Catalog
) -> list[str]:
    if not secrets:
        return []
    found = spellings(content, written_under, catalog).items()
    return sorted({value.key for digest, value in found if digest in secrets})
