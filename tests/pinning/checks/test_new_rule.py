"""A rule is added by putting one file in the folder of rules."""

import sys

import pytest

from ontopin.pinning.checks import rules
from support import refusal
from support.family import element, family_store, faults

ONE_DOG_EACH = """
from ..findings import Finding
from ...ledger.spans import sweep
from .rule import GraphRule, Reads

KEEPER, PERSON = "https://example.org/test#keeper", "https://example.org/test#Person"


class OneDogEach(GraphRule):
    def reads(self):
        return Reads(referrers=[KEEPER])

    def applies_to(self, form):
        return PERSON in form.layout.classes

    def findings(self, life, world, window):
        dogs = [r[:3] for r in world.referrals(life.iri) if r.tie.property == KEEPER]
        for start, end, kept in sweep(dogs):
            if len(kept) > 1:
                yield Finding("one-dog", life.iri, start, end, "it keeps two dogs.")
"""


@pytest.fixture
def store(tmp_path, monkeypatch):
    (tmp_path / "one_dog.py").write_text(ONE_DOG_EACH)
    monkeypatch.setattr(rules, "__path__", [*rules.__path__, str(tmp_path)])
    yield family_store()
    del sys.modules[f"{rules.__name__}.one_dog"]


def test_writes_and_validate_run_a_new_rule_on_all_that_it_reads(store):
    store.pin_graph([element("Adult", "ann", 1980), element("Dog", ":rex", 2000, keeper="ann")])
    second = element("Dog", ":fifi", 2005, keeper="ann")
    assert "it puts person/ann at fault from 2005" in refusal(store, second, strict=True)
    store.pin_graph([second], strict=False)
    assert faults(store) == [("one-dog", "ann", 2005, None)]
