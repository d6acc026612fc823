"""What a store must believe, worked out with none of its code.

All that it was told is a set of cells, such as "hr's extract of 2012" or "x as pinned for 2011".
A run sets some cells, and a revert gives them their former values. Every value is told only once,
so its number says which scripts came after it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

YEARS = range(2010, 2016)
FED = "a", "b", "c"
"""hr always has c, by whose badge the CRM's row c2 is matched."""
ROWS = {"c1": "crm:c1", "c2": "c"}
"""Whom each row of the CRM is about, unless it has been judged."""


class Told(NamedTuple):
    """The nth value that anybody gave."""

    number: int

    def __str__(self):
        """It is too long, and too unlike the others, to turn up in a file by chance."""
        return f"{10**9 + pow(7, self.number + 20, 10**9 - 63)}{self.number:03}"


class Run(NamedTuple):
    verb: str
    commit: int
    former: dict
    """The cells that it set, as they were before."""
    reverted: int | None

    @property
    def is_of_migration(self):
        return any(key[0] in ("ids", "script") for key in self.former)


@dataclass
class Beliefs:
    cells: dict = field(default_factory=dict)
    ever_set: list = field(default_factory=list)
    """Each key that was given a value, with that value and the number of the step."""
    erased: set = field(default_factory=set)
    secrets: set = field(default_factory=set)
    has_new_model: bool = False

    def set(self, cells, step):
        former = {key: self.cells.get(key) for key in cells}
        self.cells.update(cells)
        self.ever_set += ((*each, step) for each in cells.items() if each[1] is not None)
        return former

    def told_at(self, key):
        """The step that first gave a cell the value that it has, which a revert does not change."""
        value = self.cells.get(key)
        return next((step for k, v, step in self.ever_set if k == key and v is value), 0)

    def all_of(self, kind):
        """The cells of a kind that have a value, in the order of their keys."""
        found = ((key[1:], value) for key, value in self.cells.items() if key[0] == kind)
        return sorted((key, value) for key, value in found if value is not None)

    def id_of(self, who):
        return f"new-{who}" if self.cells.get(("ids",)) and ":" not in who else who

    def home(self, feed, id):
        return (self.cells.get(("judged", id)) or ROWS[id]) if feed == "crm" else id

    def is_gone(self, who):
        return who in self.erased or bool(self.cells.get(("retracted", who)))

    def people(self):
        pinned = {who for (who, _), _ in self.all_of("pin")}
        return sorted({*FED, *(f"crm:{id}" for id in ROWS), *pinned})

    def extracts(self, feed):
        return {year: rows for (name, year), rows in self.all_of("extract") if name == feed}

    def sources(self, who, year):
        """The rows that speak of a person in a year, best first, each with whether it is whole."""
        corrections = reversed(self.all_of("correction"))
        found = [
            (said, False) for _, (of, years, said) in corrections if of == who and year in years
        ]
        for feed in self.all_of("preference")[-1][1]:
            by_then = [rows for as_of, rows in self.extracts(feed).items() if as_of <= year]
            for id, row in by_then[-1].items() if by_then else ():
                if self.home(feed, id) == who:
                    found.append((row, feed != "it"))
        pinned = self.cells.get(("pin", who, year))
        return [(pinned, True)] if pinned else found

    def told(self, who, year):
        sources = self.sources(who, year)
        if self.is_gone(who) or not any(is_whole for _, is_whole in sources):
            return None
        return {name: value for row, _ in reversed(sources) for name, value in row.items()}

    def rests_on_a_secret(self, who, year):
        """Then the manual promises only that the secret is gone."""
        return any(
            value in self.secrets for row, _ in self.sources(who, year) for value in row.values()
        )

    def shown(self, name, value):
        if name == "code":
            scripts = [each for each, _ in self.all_of("script") if each[0] > value.number]
            return "NEW-" * len(scripts) + str(value)
        return int(str(value)) if name == "size" and self.has_new_model else str(value)

    def believed(self, who, year):
        told = self.told(who, year)
        return told and {name: self.shown(name, value) for name, value in told.items()}

    def erased_texts(self):
        """All that was ever told of those who were erased, even if it was taken back."""
        ids = self.erased | {id for id in ROWS if self.home("crm", id) in self.erased}
        rows = []
        for (kind, *key), value, _ in self.ever_set:
            if kind == "extract":
                rows += (row for id, row in value.items() if id in ids)
            elif kind == "pin" and key[0] in ids:
                rows.append(value)
            elif kind == "correction" and value[0] in ids:
                rows.append(value[2])
        return {*map(str, self.secrets), *(str(value) for row in rows for value in row.values())}
