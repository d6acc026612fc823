"""An element's text as it is searched and sorted."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, cast

from ....ontology.catalog import Catalog
from ....ontology.names import local_name
from ....pinning.ledger.entries import Entry
from ....pinning.ledger.identity import HASH, short_reference
from ....pinning.ledger.payload import each

_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans("øłđħ\N{LATIN SMALL LETTER DOTLESS I}\0", "oldhi ")
_NUMBER = re.compile("[0-9]+")


def plain(text: str) -> str:
    """Without case or accents, so that "muller" is in "Müller"."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_STROKED)


def sort_key(label: str) -> str:
    """Each number is prefixed with its length, so that 9 sorts before 10."""
    return _NUMBER.sub(lambda number: f"{len(number[0]):02}{number[0]}", plain(label))


def text_of(entry: Entry, catalog: Catalog) -> str:
    """The searchable text: id, state, values and participants' ids, but no type, key or link."""
    element, content = entry.element, entry.content
    iris = element.ontology_iri, *(binding.participant for binding in content.roles)
    ids = element.object_id, *(local_name(short_reference(i, catalog.namespace)) for i in iris)
    parts = [each_id for each_id in dict.fromkeys(ids) if each_id and not HASH.fullmatch(each_id)]
    if content.state:
        parts.append(content.state)
    parts += _values_in(content.payload.values(), content.types, catalog)
    return plain("\n".join(parts))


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
