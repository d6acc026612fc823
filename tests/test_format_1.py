"""A bundle that format 1 wrote, and what was read from it then. Never regenerate these files."""

import json
from pathlib import Path

import pytest

import ontopin

FOLDER = Path(__file__).parent / "format-1"
BUNDLE = FOLDER / "bundle.jsonl"


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture(scope="module")
def catalog():
    return ontopin.load_catalog(FOLDER / "library.ttl", namespace="urn:library")


@pytest.fixture
def restored(catalog, new_backend):
    with ontopin.PinStore(catalog, backend=new_backend()) as store:
        store.import_bundle(BUNDLE)
        yield store


def test_bundle_restores_to_its_head_hash_and_its_reads(restored):
    result = restored.verify()
    assert (result.problems, result.head_hash) == ((), json_lines(BUNDLE)[0]["head_hash"])
    for read in json_lines(FOLDER / "reads.jsonl"):
        found = getattr(restored, read["verb"])(**read["arguments"])
        for item, expected in zip(found, read["result"], strict=True):
            # A later release may add fields.
            assert item.model_dump(mode="json", include=set(expected)) == expected


def test_bundle_is_written_again_as_it_was(restored, tmp_path):
    restored.export_bundle(tmp_path / "again.jsonl")
    header, *lines = json_lines(BUNDLE)
    assert json_lines(tmp_path / "again.jsonl") == [header | {"format_version": 3}, *lines]


def test_records_still_name_the_elements_of_the_bundle(catalog):
    store = ontopin.PinStore(catalog)
    store.import_bundle(BUNDLE)
    loan = {"type": "Loan", "roles": {"borrower": "dana", "item": "Book/tides/2"}}
    records = [
        {"type": "Person", "id": "lee", "properties": {"name": "Lée"}},
        loan | {"valid_from": "2021-01-01"},
        loan | {"id": "second", "valid_from": "2023-01-01", "valid_to": "2023-02-01"},
    ]
    result = store.pin_graph(records)
    assert (result.unchanged, result.commit) == (3, None)
