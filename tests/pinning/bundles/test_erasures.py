"""An erasure travels in bundles, and no older bundle undoes it."""

import pytest

import ontopin
from support import live_graph, person
from support.exchange import everything, names

SECRET = "Dana-5ecret"


def has_secret(store):
    assert store.verify().problems == ()
    return SECRET in repr([everything(store), live_graph(store)])


def reasons(store):
    return [v.erasure and v.erasure.reason for v in store.history("Person/dana")]


@pytest.mark.parametrize("since", [0, 2])
@pytest.mark.parametrize("version", [None, 2])
def test_a_copy_erases_when_it_restores_the_commit(world, new_backend, since, version):
    source, copy = world.empty(), world.empty(backend=new_backend())
    source.pin_object(person())
    source.pin_object(person(name=SECRET))
    world.send(source, copy)
    source.erase("Person/dana", version=version, reason="Request 114")

    assert world.send(source, copy, since).mode == "restore"

    assert SECRET not in world.file.read_text()
    assert not has_secret(copy)
    assert everything(copy) == everything(source)
    fresh = world.empty(backend=new_backend())
    world.send(copy, fresh)
    assert (everything(fresh), has_secret(fresh)) == (everything(source), False)


@pytest.mark.parametrize("has_it_already", [True, False])
def test_a_merge_erases_the_same_values_whatever_their_version(world, has_it_already):
    source, target = world.store("source"), world.store("target")
    target.pin_object(person(name="Early", valid_from="2010-01-01"))
    source.pin_object(person(name=SECRET, valid_from="2020-01-01"))
    if has_it_already:
        world.send(source, target)
    source.pin_object(person(name="Clean", valid_from="2020-01-01"))
    source.erase("Person/dana", version=1, reason="Leak")

    assert world.send(source, target).erased == 1

    assert (reasons(target), has_secret(target)) == ([None, "Leak", None], False)
    assert [name for *_, name in names(target)] == ["Early", "Clean"]
    assert world.send(source, target).commit is None


def test_a_merge_erases_all_of_an_element_that_was_erased_whole(world, new_backend):
    source, target = world.store("source"), world.store("target", backend=new_backend())
    source.pin_object(person(name=SECRET))
    source.erase("Person/dana", reason="Request 114")
    target.pin_object(person(name=f"{SECRET} Reyes"))

    world.send(source, target)

    assert (set(reasons(target)), has_secret(target)) == ({"Request 114"}, False)
    assert world.send(source, target).commit is None
    with pytest.raises(ontopin.RefusedError, match="it was erased"):
        target.pin_object(person(), revive=True)


def test_an_erasure_is_passed_on_by_a_store_that_never_had_the_text(world):
    source, middle, last = world.store("source"), world.store("middle"), world.store("last")
    source.pin_object(person(name=SECRET))
    world.send(source, last)
    source.erase("Person/dana", reason="Request 114")
    world.send(source, middle)
    world.send(middle, last)
    assert (reasons(last), has_secret(last)) == (["Request 114"] * 2, False)


@pytest.mark.parametrize("version", [None, 1])
def test_no_older_bundle_brings_it_back(world, tmp_path, version):
    ours, other = world.store("ours"), world.store("other")
    ours.pin_object(person(name=SECRET))
    ours.export_bundle(tmp_path / "backup.jsonl")
    ours.erase("Person/dana", version=version, reason="Leak")
    other.pin_object(person(name=SECRET))

    assert ours.import_bundle(tmp_path / "backup.jsonl").commit is None
    assert [conflict.reason for conflict in world.send(other, ours).conflicts] == ["erased"]
    assert not has_secret(ours)


def test_an_export_that_an_erasure_overtakes_is_refused(world, monkeypatch):
    store = world.empty()
    store.pin_object(person(name=SECRET))
    inspector = store._backend.inspector()
    store.erase("Person/dana", reason="Leak")
    monkeypatch.setattr(inspector, "published", lambda: (1, None))
    monkeypatch.setattr(store._backend, "inspector", lambda: inspector)
    with pytest.raises(ontopin.InputError, match="export again"):
        store.export_bundle(world.file)
    assert not world.file.exists()
