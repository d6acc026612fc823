"""Canonical JSON (RFC 8785), for the values that ontopin hashes. None of them is a float."""

import hashlib
import re
from typing import Any, cast

import orjson

MAX_SAFE_INTEGER = 2**53 - 1

_BEYOND_THE_BASIC_PLANE = re.compile(rb"[\xf0-\xf4]")


def canonical_json(value: object) -> bytes:
    encoded = orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER)
    if encoded.isascii() or not _BEYOND_THE_BASIC_PLANE.search(encoded):
        return encoded
    # orjson sorts keys by code point, and the RFC by UTF-16 unit. They differ only past U+FFFF.
    return orjson.dumps(_in_utf16_order(value))


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def json_hash(value: object) -> str:
    return hashlib.sha256(canonical_json(value)).hexdigest()


def _in_utf16_order(value: object) -> object:
    if isinstance(value, dict):
        mapping = cast(dict[str, Any], value)
        keys = sorted(mapping, key=lambda key: key.encode("utf-16-be"))
        return {key: _in_utf16_order(mapping[key]) for key in keys}
    if isinstance(value, list | tuple):
        return [_in_utf16_order(item) for item in cast(list[Any], value)]
    return value
