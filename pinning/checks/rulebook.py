"""All the rules of one model, and what they find in an element."""

import inspect
import pkgutil
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from typing import Literal, TypeAlias

from ..ledger.spans import ALWAYS, Interval
from . import rules
from .affected import Affected
from .content import Validators
from .findings import Finding, joined
from .lives import Life, StateForm
from .objections import Objection
from .rules.rule import GraphRule, Proposal, WriteRule
from .world import World

Occasion: TypeAlias = Literal["validate", "write", "new version"]
"""Why an element is checked. On all but the first, the rules that cannot matter are skipped."""


class Rulebook:
    def __init__(self, validators: Validators) -> None:
        self.catalog = validators.catalog
        found = [rule(validators) for rule in _rule_classes()]
        self._graph_rules = [rule for rule in found if isinstance(rule, GraphRule)]
        self._write_rules = [rule for rule in found if isinstance(rule, WriteRule)]
        self._rules_for = cache(self._find_rules_for)

    @cached_property
    def affected(self) -> Affected:
        return Affected(self.catalog, [rule.reads() for rule in self._graph_rules])

    def findings(
        self, life: Life, world: World, window: Interval = ALWAYS, occasion: Occasion = "validate"
    ) -> list[Finding]:
        """Every finding that holds within the window, and perhaps some outside it."""
        if len(life.states) == 1:
            (state,) = life.states
            is_new = occasion == "write" and state.planned is not None
            chosen = self._rules_for(state.form, "new version" if is_new else occasion)
        else:
            chosen = {rule: None for s in life.states for rule in self._rules_for(s.form, occasion)}
        found = [finding for rule in chosen for finding in rule.findings(life, world, window)]
        return joined(found) if found else found

    def objections(self, proposal: Proposal) -> list[Objection]:
        return [objection for rule in self._write_rules for objection in rule.objections(proposal)]

    def _find_rules_for(self, form: StateForm, occasion: Occasion) -> list[GraphRule]:
        return [
            rule
            for rule in self._graph_rules
            if rule.can_be_broken_by_a_write or occasion == "validate"
            if rule.can_fault_a_new_version or occasion != "new version"
            if rule.applies_to(form)
        ]


def _rule_classes() -> Iterator[type[GraphRule | WriteRule]]:
    for file in pkgutil.iter_modules(rules.__path__):
        module = import_module(f"{rules.__name__}.{file.name}")
        for _, found in inspect.getmembers(module, inspect.isclass):
            is_defined_here = found.__module__ == module.__name__ and not inspect.isabstract(found)
            if is_defined_here and issubclass(found, GraphRule | WriteRule):
                yield found
