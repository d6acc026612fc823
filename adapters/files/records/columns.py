"""The columns of a run's tables, and the names of the model that they stand for."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from ....ontology.errors import BadValueError, Fault, InputError, fault_of
from ....ontology.fields import Field
from ....ontology.layout import Layout
from ....ontology.names import folded, is_iri, local_name, quoted
from ....ontology.vocabulary import GUFO
from ....pinning.intake.vocabulary import Vocabulary
from ....pinning.ledger.records import KEYS
from .skipped import Skipped

TABLE_KEYS = [key for key in KEYS if key not in ("properties", "roles")]

_KEY_BY_FOLDED = {folded(key): key for key in TABLE_KEYS if key != "@id"}


class ColumnUse(NamedTuple):
    """A column and the name that it is read as. `--map` may give a column many uses, or none."""

    at: int
    written: str
    name: str


class Columns:
    """What the tables of one run share: the model's names, `--type`, `--map`, and the warnings."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        type: str | None,
        renamed: Mapping[str, str | Sequence[str] | None],
        skipped: Skipped,
        *,
        is_patch: bool = False,
        also_known: Sequence[str] = (),
    ) -> None:
        self.type = type
        self.is_patch = is_patch
        self.catalog = vocabulary.catalog
        self.vocabulary = vocabulary
        self.skipped = skipped
        self._renamed = {column: _names_in(given) for column, given in renamed.items()}
        self._unmatched = dict.fromkeys(renamed)
        self._not_renamed: dict[str, str] = {}
        self._always_known = {*map(folded, (*renamed, *also_known)), *_KEY_BY_FOLDED} - {""}

    def headings(self, header: Sequence[str]) -> list[ColumnUse]:
        written = [column.strip() or unnamed(at) for at, column in enumerate(header)]
        mapped: dict[int, list[str]] = {}
        for column, names in self._renamed.items():
            # An exact match comes first, so that "Price $" and "Price €" can be told apart.
            found = [at for at, text in enumerate(written) if text == column.strip()] or [
                at
                for at, text in enumerate(written)
                if folded(text) == folded(column) and text not in self._renamed
            ]
            for at in found:
                mapped.setdefault(at, []).extend(names)
                self._unmatched.pop(column, None)
        if self._unmatched:
            self._not_renamed |= {folded(c): c for at, c in enumerate(written) if at not in mapped}
        return [
            ColumnUse(at, text, name)
            for at, text in enumerate(written)
            for name in dict.fromkeys(mapped.get(at, [] if is_index(text) else [text]))
        ]

    def recognises(self, cell: str) -> bool:
        """True if a cell is a name that the model or the options know, as a header's would be."""
        key = folded(cell[:200])
        names = fields_by_folded(self.vocabulary.layout(self.type)) if self.type else self.names
        iri = self.catalog.expand(cell.strip())
        return key in self._always_known or key in names or iri in self.catalog.properties

    def count_recognised(self, cells: Iterable[Any]) -> int:
        return len({folded(c) for c in cells if isinstance(c, str) and self.recognises(c)})

    @cached_property
    def names(self) -> dict[str, str]:
        """The property and role names of every type, for a table that has a "type" column."""
        layouts = (self.catalog.layout(concept.iri) for concept in self.catalog.domain_concepts)
        fields = {field for layout in layouts for field in _members(layout)}
        return {key: field.name for field in fields for key in _spellings(field)}

    def field(self, layout: Layout, name: str) -> Field | None:
        iri = self.catalog.expand(name)
        is_named = bool(self.catalog.fields_named(layout, name))
        if is_named or (is_iri(iri) and (iri != name or "/" in iri or "#" in iri)):
            return self.vocabulary.field(layout, name)
        found = fields_by_folded(layout).get(folded(name), [])
        if len(found) > 1:
            choices = " or ".join(field.property.iri for field in found)
            raise BadValueError(
                f"the column {quoted(name)} could be {choices}.",
                hint="Say which with --map.",
                code="ambiguous-column",
            )
        return found[0] if found else None

    def unused_renamings(self) -> list[Fault]:
        """Warn of each column in `--map` that no table has. Refuse one that seems misspelt."""
        for column in self._unmatched:
            others = self._not_renamed.keys() - {*map(folded, self._renamed[column])}
            if close := get_close_matches(folded(column), others, n=1, cutoff=0.75):
                raise InputError(
                    f"--map: no column is named {quoted(column)}.",
                    hint=f"Did you mean {quoted(self._not_renamed[close[0]])}? If not, leave it "
                    "out of --map.",
                    code="missing-column",
                )
        return [
            fault_of(f"--map: no column is named {quoted(column)}.", None, "missing-column")
            for column in self._unmatched
        ]


def key_named(name: str, layout: Layout) -> str | None:
    """The record's key that a column stands for. A property, such as an address's state, wins."""
    if name.lower() == "@id":
        return "@id"
    key = None if ":" in name else _KEY_BY_FOLDED.get(folded(name))
    gives_way = (key == "type" and layout.types) or (key == "state" and not layout.lifecycle)
    return None if gives_way and key in layout.fields else key


def is_index(column: str) -> bool:
    """True for the column in which pandas saves an unnamed index."""
    return column.startswith("__index_level_")


def unnamed(at: int) -> str:
    return f"column {at + 1}"


@lru_cache(maxsize=1024)
def fields_by_folded(layout: Layout) -> dict[str, list[Field]]:
    found: dict[str, list[Field]] = {}
    for field in _members(layout):
        for key in _spellings(field):
            rivals = found.setdefault(key, [])
            if not rivals or field.name not in layout.gufo_fields:
                rivals.append(field)
    return found


def _names_in(given: str | Sequence[str] | None) -> list[str]:
    names = [given] if isinstance(given, str) else given or []
    return [name.strip() for name in names if name.strip()]


def _members(layout: Layout) -> Iterable[Field]:
    groups = layout.roles, layout.fields, layout.gufo_fields, layout.borrowed
    return [field for group in groups for field in group.values()]


def _spellings(field: Field) -> set[str]:
    """The folded names that a heading may use for a field, including its former names."""
    iri = field.property.iri
    own_name = field.property.name if iri == GUFO.mediates else local_name(iri)
    return set(map(folded, [field.property.name, own_name, *field.property.former_names]))
