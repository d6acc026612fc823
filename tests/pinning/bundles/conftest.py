"""Stores with something to exchange."""

import pytest

from support import (
    employment,
    organization,
    person,
    report,
)
from support.exchange import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def ann(world):
    return world.store("ann")


@pytest.fixture
def bob(world):
    return world.store("bob")


@pytest.fixture
def full(world):
    store = world.empty("ann")
    store.pin_graph([person(name="Dana\u2028\n\x00é😀"), organization(), person("gone")])
    store.pin_graph([employment(salary="10.50"), report() | {"derived_from": ["Person/dana"]}])
    store.pin_object(person(name="Dana B", valid_from="2020-01-01"), sources=["urn:hr"])
    store.retract("Person/gone")
    store.end("Organization/globex", "2025-01-01", strict=False)
    return store
