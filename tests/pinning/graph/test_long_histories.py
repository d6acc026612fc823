"""Going through commits in turn costs in proportion to an element's versions, not their square."""

from collections import Counter

import pytest

from ontopin.adapters.formats.bundle.spool import Spool
from ontopin.adapters.storage.memory.ledger import MemoryLedger
from ontopin.pinning.model.timeline import Timeline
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
