"""All the rules of one model, and their verdict on an element."""

from functools import cache
from typing import Literal, TypeAlias

from ...shapes.inverse_counts import split_inverse_counts
from ..ledger.entries import Write
from ..ledger.spans import ALWAYS, Interval
from .content import Validators
from .findings import Finding, joined
from .lives import Form, Life
from .rules.counts import Counts
from .rules.cycles import Cycles
from .rules.delegated import DelegatedShapes
from .rules.links import Links
from .rules.natures import Bearers, Mediation, Rigidity
from .rules.referrers import ReferrerCounts
from .rules.roles import PlayedRoles
from .rules.rule import Rule
from .rules.uniqueness import Uniqueness
from .rules.values import Classes, OwnShapes, Points, Properties
from .world import World

_Case: TypeAlias = Literal["stored", "written", "new version"]


class Rules:
    def __init__(self, validators: Validators) -> None:
        self.validators = validators
        self.catalog = validators.catalog
        inverse_counts, rest = split_inverse_counts(self.catalog)
        self.counts = Counts(validators)
        counting = self.counts, ReferrerCounts(validators, inverse_counts)
        self.counted_at_target = {iri for rule in counting for iri in rule.watched()}
        self.all_delegated = self.delegated = DelegatedShapes(validators)
        if inverse_counts:
            self.delegated = DelegatedShapes(Validators(rest))
        kinds = (OwnShapes, Classes, Properties, Points, Links, Rigidity, Bearers, Mediation)
        self._rules: list[Rule] = [kind(validators) for kind in (*kinds, Uniqueness, Cycles)]
        self._rules += (PlayedRoles(validators), *counting, self.delegated)
        self._bearing_on = cache(self._find_bearing_on)

    def findings(self, life: Life, world: World, window: Interval = ALWAYS) -> list[Finding]:
        """All that hold within the window, and perhaps others."""
        return self._findings(life, world, window, "stored")

    def findings_after_write(self, life: Life, world: World, window: Interval) -> list[Finding]:
        """It leaves out some that cannot be new."""
        is_new = len(life.states) == 1 and type(life.states[0].entry) is Write
        return self._findings(life, world, window, "new version" if is_new else "written")

    def _findings(self, life: Life, world: World, window: Interval, case: _Case) -> list[Finding]:
        if len(life.states) == 1:
            rules = self._bearing_on(life.states[0].form, case)
        else:
            rules = {rule: None for s in life.states for rule in self._bearing_on(s.form, case)}
        found = [finding for rule in rules for finding in rule.findings(life, world, window)]
        return joined(found) if found else found

    def _find_bearing_on(self, form: Form, case: _Case) -> list[Rule]:
        return [
            rule
            for rule in self._rules
            if rule.can_be_broken_by_a_write or case == "stored"
            if rule.can_fault_a_new_version or case != "new version"
            if rule.bears_on(form)
        ]
