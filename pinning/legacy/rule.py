"""The lossy hash of legacy stores, which ignores case and spacing. It never names a new element."""

import re
from collections.abc import Iterable

from ..ledger.canonical import sha256

RULE = "normalised-sha256/1"

# Unicode's White_Space, and U+001C to U+001F: what Python's str.split() splits on.
_WHITE_SPACE = re.compile(
    "[\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"
)


def normalised(text: str) -> str:
    return _WHITE_SPACE.sub(" ", text.lower()).strip(" ")


def legacy_hash(fields: Iterable[str], text: str) -> str:
    return sha256("\x1f".join([*fields, normalised(text)]))
