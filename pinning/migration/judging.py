"""What `validate` finds in the store under today's model, and not under an earlier one."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.editions import in_names_of
from ..checks.content import Validators
from ..checks.findings import Finding, introduced
from ..checks.lives import Life, State
from ..checks.rulebook import Rulebook
from ..checks.value_index import OpenIndex, ValueIndex
from ..checks.world import World, roles_offered_by
from ..ledger.entries import Entry, History, Write
from ..read.ledger import Ledger
from .upgrading import Upgrade, may_differ


class NewFinding(NamedTuple):
    finding: Finding
    since: Catalog
    """The earlier model, under which it was no fault."""
    classes: frozenset[str]
    """The classes that the elements involved are in, could be in, or are bound as."""


class _MigratedWorld(World):
    """The store as `migrate` would leave it, so that a value is judged once it is converted."""

    def _state(self, start: int, end: int, entry: Entry | Write) -> State:
        if isinstance(entry, Entry) and not entry.content.payload.is_erased:
            old = self._ledger.catalog_of(entry)
            if may_differ(entry, old, self.catalog):
                upgrade = Upgrade(entry, old, self.catalog)
                if not upgrade.problems:
                    entry = entry._replace(content=upgrade.content)
                    return State(start, end, entry, self.catalog, self.catalog)
        return super()._state(start, end, entry)


class Judge:
    """Compares each element with the models that it, and the last commit, were written under."""

    def __init__(
        self,
        ledger: Ledger,
        rules: Rulebook,
        last_model: Catalog,
        new_index: OpenIndex,
        stack: ExitStack,
    ) -> None:
        """`stack` closes the indexes that the rules come to need."""
        self._ledger = ledger
        self._rules = rules
        self._last_model = last_model
        self._new_index = new_index
        self._stack = stack
        self._world = _MigratedWorld(ledger, stack.enter_context(ValueIndex(ledger, new_index)))
        self._under = cache(self._rules_and_world)

    def new_findings(self, histories: Sequence[History]) -> Iterator[list[NewFinding]]:
        """One list for each element."""
        lives = self._world.adopt((history, ()) for history in histories)
        self._world.expect(lives)
        return (list(self._of(life)) for life in lives)

    def _of(self, life: Life) -> Iterator[NewFinding]:
        catalog = self._ledger.catalog
        earlier: dict[Catalog, list[Finding]] = {}
        for finding in self._rules.findings(life, self._world):
            if finding.severity != "violation":
                continue
            involved = [life, *map(self._world.life, finding.others)]
            states = [state for each in involved for state in each.states]
            classes = frozenset[str]().union(*(s.form.possible_classes(catalog) for s in states))
            offered = (
                roles_offered_by(catalog, tie) for state in life.states for tie in state.ties
            )
            classes = classes.union(*offered)
            entries = (state.entry for state in states if isinstance(state.entry, Entry))
            for old in dict.fromkeys([self._last_model, *map(self._ledger.catalog_of, entries)]):
                if old is not catalog and old not in earlier:
                    rules, world = self._under(old)
                    found = rules.findings(world.life(life.iri), world)
                    earlier[old] = [each for each in found if each.severity == "violation"]
                if old is not catalog and introduced([finding], earlier[old]):
                    yield NewFinding(finding, old, classes)
                    break

    def _rules_and_world(self, old: Catalog) -> tuple[Rulebook, World]:
        """The old model is given today's names, so that a rename alone changes no finding."""
        ledger, new = copy(self._ledger), self._ledger.catalog
        ledger.catalog = (
            replace(in_names_of(new, old), formerly=new.formerly) if new.renames else old
        )
        values = self._stack.enter_context(ValueIndex(ledger, self._new_index))
        return Rulebook(Validators(ledger.catalog)), World(ledger, values)
