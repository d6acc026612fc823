"""An element's text as it is searched and sorted."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple, cast

from anyascii import anyascii

from ....ontology.catalog import Catalog
from ....ontology.names import local_name
from ....pinning.ledger.entries import Entry
from ....pinning.ledger.identity import HASH, short_reference
from ....pinning.ledger.payload import each

# Latin letters, accents and punctuation. Other scripts keep their letters, since in ASCII many
# Chinese names would be the same, and short Latin words would be found inside them.
_LATIN = re.compile("[\u00a0-\u036f\u1e00-\u1eff\u2000-\u206f]+")
_NUMBER = re.compile("[0-9]+")
_NAMING_KEY = re.compile(r"(name|title|label)s?$", re.IGNORECASE)


def plain(text: str) -> str:
    """Without case, accents or apostrophes: "Guðrún O'Müller" becomes "gudrun omuller"."""
    if not text.isascii():
        # People type this accent for an apostrophe, and it would decompose to a space.
        text = unicodedata.normalize("NFKD", text.replace("\N{ACUTE ACCENT}", "")).casefold()
        text = unicodedata.normalize("NFC", _LATIN.sub(lambda run: anyascii(run[0]), text))
    return text.lower().replace("'", "").replace("\0", " ")


def sort_key(label: str) -> str:
    """Each number is prefixed with its length, so that 9 sorts before 10."""
    return _NUMBER.sub(lambda number: f"{len(number[0]):02}{number[0]}", plain(label))


class Words(NamedTuple):
    names: str
    """The values of properties such as `name`, `family_name` and `title`."""
    text: str
    """The id, state, values and participants' ids, but no type, key or link."""


def words_of(entry: Entry, catalog: Catalog) -> Words:
    element, content = entry.element, entry.content
    iris = element.ontology_iri, *(binding.participant for binding in content.roles)
    ids = element.object_id, *(local_name(short_reference(i, catalog.namespace)) for i in iris)
    parts = [each_id for each_id in dict.fromkeys(ids) if each_id and not HASH.fullmatch(each_id)]
    if content.state:
        parts.append(content.state)
    payload = content.payload.values()
    parts += _values_in(payload, content.types, catalog)
    naming = {key: payload[key] for key in _naming_keys(tuple(payload))}
    names = _values_in(naming, content.types, catalog)
    return Words(plain("\n".join(names)), plain("\n".join(parts)))


@lru_cache(maxsize=4096)
def _naming_keys(keys: tuple[str, ...]) -> list[str]:
    return list(filter(_NAMING_KEY.search, keys))


def _values_in(payload: dict[str, Any], types: tuple[str, ...], catalog: Catalog) -> Iterator[str]:
    link_keys = catalog.layout(*types).link_keys
    for key, encoded in payload.items():
        if key not in ("@type", "@id"):
            for item in each(encoded):
                if isinstance(item, dict):
                    nested = cast(dict[str, Any], item)
                    if "@value" in nested:
                        yield nested["@value"]
                    else:
                        yield from _values_in(nested, tuple(nested.get("@type", ())), catalog)
                elif key not in link_keys:
                    yield str(item)
