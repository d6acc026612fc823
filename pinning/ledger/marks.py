"""Marks: what the ledger notes about an element or a feed that is not a version of it.

A mark's key is an identity hash, a topic and a time. The last commit to set a key gives its value,
and `None` withdraws it. The constants below are the topics, or the starts of topics. A feed's own
marks are of the IRI `{namespace}:feed:{name}`. docs/storage.md gives the form of each value.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

CONFIRMED = "confirmed"
"""A record said again what was believed, from `at`. For a patch, `:` and a property follow."""
EXTRACT = "extract"
"""The feed has an extract as of `at`."""
FEED = "feed:"
"""The statement of the feed of this name about the element, from its extract as of `at`."""
PINNED = "pinned"
"""What was believed of the element before any feed held it."""
CORRECTION = "correction:"
"""The correction with this number, which was made while a feed held the element."""
REWRITES = "rewrites"
"""What migrations made of the element's rows and overlaid versions, which may hold again."""
SCRIPT = "script"
"""The script that ran at `at` stored `REWRITES`. It is a mark of `{namespace}:scripts`."""
PREFERENCE = "preference"
"""The order of feeds that was declared at `at`. It is a mark of `{namespace}:preferences`."""
MATCHING = "matching:"
"""The feed of this name has ids of its own. It is a mark of `{namespace}:matching`."""
MATCH = "match"
"""Which element the row is about that would otherwise make this one."""
MERGED = "merged:"
"""A merge took over the marks of the commit with this hash. It is of `{namespace}:merged`."""
MODEL = "model:"
"""Which source the catalog with this `schema_version` has. It is a mark of `{namespace}:model`."""
MODEL_SOURCE = "model-source"
"""A model's triples and prefixes. It is a mark of `{namespace}:model:{their hash}`."""
TEXT = "text:"
"""The payload with this hash, which another mark names and no version has. It is in `text`."""
ERASED = "erased:"
"""The payload text of the version with this number was removed. The value is the reason."""
ERASED_TEXT = "erased-text:"
"""The payload with this hash was erased, in versions and in marks."""
SECRET = "secret:"
"""The value with this digest was erased, and the element may not have it again."""


class Mark(NamedTuple):
    identity_hash: str
    topic: str
    at: int
    value: str | None
    """`None` withdraws the mark."""
    commit: int = 0
    """0 while it is only planned."""
    text: str | None = None
    """No hash covers it, so that it can be erased."""

    @property
    def key(self) -> tuple[str, str, int]:
        """Orders the marks of a commit."""
        return self.identity_hash, self.topic, self.at


Marks: TypeAlias = list[Mark]
"""All that was ever marked of one element or feed, by commit."""


def standing(marks: Iterable[Mark]) -> Marks:
    """The last mark of each key, unless it was withdrawn, in order of the keys."""
    last = {mark.key: mark for mark in marks}
    return [mark for _, mark in sorted(last.items()) if mark.value is not None]


def erasures(marks: Iterable[Mark]) -> dict[int, Mark]:
    """By version. An erasure cannot be withdrawn."""
    erased = (mark for mark in marks if mark.topic.startswith(ERASED))
    return {int(mark.topic.removeprefix(ERASED)): mark for mark in reversed(list(erased))}


def missing_texts(marks: Iterable[Mark]) -> list[tuple[str, str]]:
    """For each `TEXT` mark with no text, its element and the topic of the mark that must have
    erased it."""
    missing = (mark for mark in marks if mark.topic.startswith(TEXT) and mark.text is None)
    return [(m.identity_hash, ERASED_TEXT + m.topic.removeprefix(TEXT)) for m in missing]


def erased_texts(marks: Iterable[Mark]) -> set[str]:
    """The topics of the `TEXT` marks that lose their text by these marks."""
    erasing = (mark for mark in marks if mark.topic.startswith(ERASED_TEXT))
    return {TEXT + mark.topic.removeprefix(ERASED_TEXT) for mark in erasing}


def with_properties_renamed(marks: Marks, current: Callable[[str], str]) -> Marks:
    """A patch's confirmation names its property by the IRI that it had at the time."""

    def renamed(mark: Mark) -> Mark:
        topic, _, iri = mark.topic.partition(":")
        is_of_property = topic == CONFIRMED and iri
        return mark._replace(topic=f"{CONFIRMED}:{current(iri)}") if is_of_property else mark

    # If one commit withdraws a mark under one name and sets it under another, it stands.
    return sorted(map(renamed, marks), key=lambda mark: (mark.commit, mark.value is not None))
