"""A record is taken as it is when it is yielded, whatever its objects are and do afterwards."""

from collections import ChainMap
from types import MappingProxyType

import pytest

import ontopin
from support import catalog_from

MODEL = """
:Note a gufo:Kind . :Topic a gufo:Kind .
:tag rdfs:domain :Note ; rdfs:range xsd:string .
:about a owl:ObjectProperty ; rdfs:domain :Note .
"""


@pytest.fixture
def notes():
    return ontopin.PinStore(catalog_from(MODEL))


@pytest.mark.parametrize("waits", [False, True], ids=["read at once", "after a lookup"])
def test_a_generator_may_reuse_its_lists_and_dicts(notes, waits):
    topic = notes.pin_object({"type": "Topic", "id": "t"})
    tags, nested = [], {}
    about = topic.identity_hash if waits else None
    record = {"type": "Note", "properties": {"tag": tags, "about": about, "urn:more": nested}}

    def records():
        for tag in "abc":
            tags[:], nested["urn:letter"], record["id"] = [tag], tag, tag
            yield record

    notes.pin_graph(records())
    for tag in "abc":
        properties = notes.get(f"Note/{tag}").properties
        assert (properties["tag"], properties["urn:more"]) == (tag, {"urn:letter": tag})


def test_a_rejected_record_comes_back_as_it_was_yielded(notes):
    tags, rejected = [], []

    def records():
        for tag in "abc":
            tags[:] = [tag]
            yield {"type": "Note", "id": tag, "properties": {"tag": tags, "colour": "red"}}

    notes.pin_graph(records(), on_reject=rejected.append)
    assert [r.record["properties"]["tag"] for r in rejected] == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize("mapping", [MappingProxyType, ChainMap])
def test_any_mapping_and_any_unpicklable_value_can_be_rejected(notes, mapping):
    def unpicklable():
        pass

    rejected = []
    records = [
        mapping({"type": "Note", "id": id, "properties": mapping({"tag": tag})})
        for id, tag in [("good", "a"), ("bad", unpicklable)]
    ]
    result = notes.pin_graph(records, on_reject=rejected.append)
    assert (result.created, result.rejected) == (1, 1)
    assert rejected[0].record == {"type": "Note", "id": "bad", "properties": {"tag": unpicklable}}
