"""The text of the payloads that an element's marks name, and what is left of erased ones."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import orjson

from ..ledger.canonical import canonical_json
from ..ledger.entries import NO_VALUES, PAST, History, Payload
from ..ledger.marks import ERASED_TEXT, TEXT, Mark, Marks


class Readable(NamedTuple):
    """What can still be read of a payload."""

    payload: Payload
    erased_keys: Collection[str] | None = ()
    """`None` if nothing is known of what was erased."""


class Texts:
    def __init__(self, identity_hash: str, history: History, marks: Marks) -> None:
        self._identity_hash = identity_hash
        self._texts = {
            entry.content.payload.sha256: entry.content.payload.text for entry in history
        }
        self.in_marks: dict[str, Payload] = {}
        """Those that marks hold as text, by hash."""
        self._erasures: dict[str, str] = {}
        self._taken: dict[str, tuple[str, Payload]] = {}
        """The erasures that are another element's so far, each with what it left."""
        for mark in marks:
            if mark.topic.startswith(TEXT) and mark.text:
                sha256 = mark.topic.removeprefix(TEXT)
                self.in_marks[sha256] = Payload(mark.text, sha256)
                self._texts.setdefault(sha256, mark.text)
            elif mark.topic.startswith(ERASED_TEXT) and mark.value:
                self._erasures[mark.topic.removeprefix(ERASED_TEXT)] = mark.value

    def payload(self, sha256: str) -> Payload:
        """Its text is empty if it was erased."""
        if sha256 == NO_VALUES.sha256:
            return NO_VALUES
        return Payload("" if sha256 in self._erasures else self._texts.get(sha256, ""), sha256)

    def was_erased(self, payload: Payload) -> bool:
        sha256 = payload.sha256
        return payload != NO_VALUES and (sha256 in self._erasures or self._texts.get(sha256) == "")

    def readable(self, payload: Payload) -> Readable:
        """The rest of a payload that was erased may since have been erased in its turn."""
        keys: list[str] = []
        while payload.is_erased:
            value, payload = self._erasure_of(payload.sha256)
            if not (erasure := orjson.loads(value)).get("rest"):
                return Readable(NO_VALUES, None)
            keys += erasure["keys"]
        return Readable(payload, keys)

    def take_erasures_of(self, origin: "Texts") -> None:
        """Rows that come from another element keep the values that were not erased there."""
        known = origin._erasures.keys() - self._erasures.keys()
        self._taken |= {sha256: origin._erasure_of(sha256) for sha256 in known}

    def _erasure_of(self, sha256: str) -> tuple[str, Payload]:
        """The value of its mark, and the payload that was left."""
        if sha256 in self._taken:
            return self._taken[sha256]
        value = self._erasures.get(sha256, "{}")
        return value, self.payload(orjson.loads(value).get("rest", NO_VALUES.sha256))

    def marks_for(self, named: Iterable[Payload], in_versions: Iterable[Payload]) -> Iterator[Mark]:
        """Store the text of each named payload that the ledger would otherwise lack."""
        kept = {NO_VALUES.sha256, *(payload.sha256 for payload in in_versions)}
        for payload in dict.fromkeys(named):
            while payload.sha256 in self._taken and payload.sha256 not in kept:
                kept.add(sha256 := payload.sha256)
                value, payload = self._taken[sha256]
                yield Mark(self._identity_hash, ERASED_TEXT + sha256, PAST, value)
            if payload.text and payload.sha256 not in kept and payload.sha256 not in self._texts:
                kept.add(payload.sha256)
                yield Mark(self._identity_hash, TEXT + payload.sha256, PAST, "", text=payload.text)

    def erasure(self, payload: Payload, keys: Collection[str] | None, reason: str) -> list[Mark]:
        """Erase a payload. With `keys`, its other values stay known, so that the fold can go on."""
        fields: dict[str, object] = {"reason": reason}
        marks: list[Mark] = []
        if keys is not None:
            rest = {key: value for key, value in payload.values().items() if key not in keys}
            # The space gives it a hash of its own, even if it has all the erased payload's values.
            kept = Payload.of(canonical_json(rest).decode() + " ")
            fields |= {"keys": sorted(keys), "rest": kept.sha256}
            marks += self.marks_for([kept], ())
        value = canonical_json(fields).decode()
        return [*marks, Mark(self._identity_hash, ERASED_TEXT + payload.sha256, PAST, value)]
