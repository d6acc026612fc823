"""Going through commits in turn costs in proportion to an element's versions, not their square."""

import sys
from collections import Counter

import pytest

from ontopin.adapters.files.bundle.spool import Spool
from ontopin.adapters.memory.ledger import MemoryLedger
from ontopin.pinning.ledger.timeline import Timeline
from support import person
from support.exchange import World, everything


def with_versions(world, count):
    store = world.empty()
    for n in range(count):
        store.pin_object(person(name=f"v{n}", valid_from=f"{1900 + n}-01-01"), defer_graph=True)
    return store


def restore(world, source):
    copy = world.empty()
    world.send(source, copy)
    return copy


def restore_then_import_a_part(world, source):
    copy = restore(world, source)
    assert world.send(source, copy, since=1).added == 0
    return copy


def catch_up(_world, source):
    source.catch_up()
    return source


@pytest.fixture
def work(monkeypatch):
    """Counts the entries that are read as parts of histories, and those that are laid."""
    counts = Counter()

    def count(owner, name, amount):
        method = getattr(owner, name)

        def counted(*arguments):
            result = method(*arguments)
            counts[name] += amount(result)
            return result

        monkeypatch.setattr(owner, name, counted)

    for owner in MemoryLedger, Spool:
        count(owner, "histories", lambda found: sum(map(len, found.values())))
    count(Timeline, "lay", lambda _: 1)
    return counts


@pytest.mark.parametrize("job", [restore, restore_then_import_a_part, catch_up])
def test_three_times_the_versions_take_about_three_times_the_work(job, work, tmp_path):
    world, totals = World(tmp_path), []
    for count in 25, 75:
        source = with_versions(world, count)
        work.clear()
        store = job(world, source)
        result = store.verify()
        totals.append(work.total())
        assert (result.problems, result.graph_commit) == ((), count)
        assert everything(store) == everything(source)
    assert totals[1] < 3.5 * totals[0]


def steps_taken(job, *arguments):
    """The lines of Python that it runs, counting each turn of a loop or comprehension."""
    steps = 0

    def trace(_frame, _event, _argument):
        nonlocal steps
        steps += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        return job(*arguments), steps
    finally:
        sys.settrace(previous)


def test_merging_a_commit_of_many_versions_takes_work_in_proportion_to_them(tmp_path):
    world, totals = World(tmp_path), []
    for count in 100, 400:
        source, target = world.empty(), world.store("bob")
        target.pin_object(person(name="ours"))
        source.pin_graph(
            person(name=f"v{n}", valid_from=f"{1500 + n}-01-01", valid_to=f"{1501 + n}-01-01")
            for n in range(count)
        )
        source.export_bundle(world.file)
        result, steps = steps_taken(target.import_bundle, world.file)
        assert (result.mode, result.added, result.conflict_count) == ("merge", count, count)
        totals.append(steps)
    assert totals[1] < 4.5 * totals[0]
