"""Loops of parthood, against a brute-force model, and what it costs to find them."""

from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from ontopin.pinning.checks.rules.cycles import Cycles
from support import catalog_from
from support.family import element, faults
from support.speed import examples

CATALOG = catalog_from(":Part a gufo:Kind ; rdfs:subClassOf gufo:Object .")
WHOLES = st.lists(st.sets(st.integers(0, 4), max_size=2), min_size=5, max_size=5)


def parts(wholes, since):
    return [
        element("Part", str(n), since, is_proper_part_of=[f"Part/{whole}" for whole in own])
        for n, own in enumerate(wholes)
    ]


def is_on_a_loop(part, wholes):
    reached = set(wholes[part])
    for _ in wholes:
        reached |= {whole for other in reached for whole in wholes[other]}
    return part in reached


@settings(max_examples=examples(40))
@given(WHOLES, WHOLES)
def test_just_the_parts_on_a_loop_are_faulted_while_it_is_closed(early, late):
    store = ontopin.PinStore(CATALOG)
    store.pin_graph([*parts(early, 2000), *parts(late, 2010)], strict=False)
    for year, wholes in (2005, early), (2015, late):
        found = {int(id) for _, id, _, _ in faults(store, valid_at=f"{year}-01-01")}
        assert found == {part for part in range(5) if is_on_a_loop(part, wholes)}


def test_a_ring_and_a_chain_that_leads_into_it_are_walked_only_a_few_times(monkeypatch):
    store = ontopin.PinStore(CATALOG)
    store.pin_graph(
        parts([[(n + 1) % 50 if n < 50 else n - 1] for n in range(100)], 2000), strict=False
    )
    asked, steps = [], Cycles._steps
    monkeypatch.setattr(Cycles, "_steps", lambda *args: asked.append(args) or steps(*args))
    assert len(faults(store)) == 50
    assert len(asked) < 500
