"""Citations: the rows of input that a version's values came from."""

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import orjson

from .canonical import canonical_json
from .entries import Entry


class Citation(NamedTuple):
    """One row of a run's input. `Citation(0, 14, 3)` is line 14 of commit 3's first source."""

    source: int | None = None
    """The file's place among the commit's sources, from 0. Records in memory have no file."""
    line: int | None = None
    """The number that an error about the row would give."""
    commit: int = 0
    """A commit of the run that read the row. 0 stands for the commit that stores the citation."""
    names: tuple[str, ...] | None = None
    """If the row gave only some of a version's values, the IRIs of their properties."""

    def as_json(self) -> list[object]:
        """The last fields are left out while they have their defaults."""
        return [*self[: 4 if self.names is not None else 3 if self.commit else 2]]

    @classmethod
    def from_json(cls, fields: list[Any], stored_in: int) -> "Citation":
        """Raises a `ValueError` or a `TypeError` if the fields are not those of a citation."""
        source, line, commit, names = cls(*fields)
        if not all(n is None or (type(n) is int and n >= 0) for n in (source, line, commit)):
            raise ValueError("a citation holds something other than a count")
        listed = None if names is None else tuple(map(str, names))
        return cls(source, line, commit or stored_in, listed)


def citations_text(citations: Iterable[Citation]) -> str | None:
    cited = [citation.as_json() for citation in citations]
    return canonical_json(cited).decode() if cited else None


def citations_of(entry: Entry) -> list[Citation]:
    cited = cast(list[list[Any]], orjson.loads(entry.citations)) if entry.citations else []
    return [Citation.from_json(fields, entry.commit) for fields in cited]
