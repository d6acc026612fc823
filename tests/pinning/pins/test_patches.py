"""A patch sets only what it names."""

import pytest

import ontopin
from support import catalog_from, person, refusal
from support.drinks import MODEL, new_store, row, timeline


@pytest.fixture
def drinks():
    store = new_store()
    store.pin_graph([row("tea", 2000, email="e"), row("milk", 2005, email="e")])
    return store


def test_a_patch_goes_over_every_stretch_in_its_interval(drinks):
    drinks.pin_graph([row(None, 2003, 2008, phone="p")], patch=True)
    assert timeline(drinks) == [
        ("tea e", 2000, 2003),
        ("tea e p", 2003, 2005),
        ("milk e p", 2005, 2008),
        ("milk e", 2008, None),
    ]


def test_null_clears_and_an_undated_patch_holds_from_now(drinks):
    element = drinks.pin_object(row(None, email=None), patch=True)
    assert (element.properties, element.valid_from) == ({"drink": "milk"}, element.recorded_at)
    assert drinks.pin_graph([row(None, email=None)], patch=True).commit is None


def test_a_patch_leaves_gaps_alone_and_is_refused_if_it_could_set_nothing(drinks):
    drinks.end("Person/dana", "2010-01-01")
    drinks.pin_graph([row(None, 1990, phone="p")], patch=True)
    assert timeline(drinks) == [("tea e p", 2000, 2005), ("milk e p", 2005, 2010)]
    assert "would be lost" in refusal(drinks, row(None, phone="q"), patch=True)
    assert drinks.pin_graph([row(None, phone=None)], patch=True).unchanged == 1
    drinks.pin_object(row(None, 2020, phone="q"))
    assert timeline(drinks)[-1] == ("q", 2020, None)


def test_a_file_that_patches_an_element_and_ends_it_is_safe_to_pin_again(drinks):
    end = {"operation": "end", "reference": "Person/dana", "at": "2010-01-01"}
    drinks.pin_graph([row(None, phone="q"), end], patch=True)
    assert drinks.pin_graph([row(None, phone="q"), end], patch=True).commit is None


def test_the_result_is_validated_whole(store):
    store.pin_object(person())
    nameless = {"type": "Person", "id": "dana", "properties": {"name": None}}
    assert refusal(store, nameless, patch=True).startswith("record 1: ")
    assert "name" in refusal(store, {"type": "Person", "id": "lee"}, patch=True)
    assert store.pin_graph([{"type": "Person", "id": "dana"}], patch=True).unchanged == 1


def test_a_patch_keeps_a_narrower_type_and_cannot_give_a_disjoint_one(drinks):
    drinks.pin_object(row("tea", 2010) | {"type": "Adult"})
    element = drinks.pin_object(row(None, 2012, phone="p"), patch=True)
    assert "https://example.org/test#Adult" in element.types
    assert "both Adult and Child" in refusal(drinks, row("x", 2012) | {"type": "Child"}, patch=True)


def test_patches_may_overlap_unless_they_disagree(drinks):
    drinks.pin_graph([row(None, 2006, phone="p"), row(None, 2006, email="f")], patch=True)
    assert timeline(drinks)[-1] == ("milk f p", 2006, None)
    clashing = row(None, 2006, phone="p"), row(None, 2006, phone="q")
    assert "different values for the same time" in refusal(drinks, *clashing, patch=True)


def test_a_patch_keeps_what_was_confirmed_under_it(drinks):
    drinks.pin_object(row("milk", 2015, email="e"))
    drinks.pin_object(row(None, 2010, phone="p"), patch=True)
    drinks.pin_object(row("juice", 2012))
    assert timeline(drinks)[-2:] == [("juice", 2012, 2015), ("milk e p", 2015, None)]


def test_values_pinned_under_an_older_model_keep_their_meaning(drinks):
    renamed = catalog_from(MODEL + ':drink pin:name "beverage" .')
    store = ontopin.PinStore(renamed, backend=drinks._backend)
    patched = store.pin_object(row(None, 2006, phone="p"), patch=True)
    assert patched.properties == {"beverage": "milk", "email": "e", "phone": "p"}


def test_an_empty_cell_clears_and_a_missing_column_is_left_alone(drinks, tmp_path):
    (tmp_path / "p.csv").write_text("id,email,phone\ndana,,p\n")
    drinks.pin(tmp_path / "p.csv", type="Person", patch=True)
    assert drinks.get("Person/dana").properties == {"drink": "milk", "phone": "p"}
