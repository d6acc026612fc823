"""Erased text leaves the journal and recalls at once, and the bank at the next sync."""

import pytest

import ontopin
from ontopin import hindsight
from support import files_with
from support.agent_memory import DRAFTS, bundled, counts, statuses
from support.hindsight_server import decision

SECRET = "5ecret-rationale"
RECIPES = {"DecisionRecord": {"text": ["decision"], "metadata": ["rationale"]}}


@pytest.fixture
def pins(clock, tmp_path):
    return ontopin.PinStore(bundled(), clock=clock, cache_folder=tmp_path)


@pytest.mark.parametrize("version", [None, 1])
def test_erased_text_leaves_the_journal_recalls_and_the_bank(
    pins, configured, server, tmp_path, version
):
    memory = configured(types=RECIPES)
    pins.pin_object(decision(rationale=SECRET))
    memory.sync()
    assert files_with(tmp_path, SECRET)

    pins.erase(DRAFTS, version=version, reason="Leak")

    assert files_with(tmp_path, SECRET) == []
    assert statuses(memory, tags=[hindsight.item_tag("decision-record", "drafts")]) == []
    assert counts(memory.sync()) == (0, 1, 0)
    assert server.documents == {}


def test_a_document_whose_version_was_erased_is_deleted_before_the_next_is_sent(
    pins, configured, server
):
    memory = configured(types=RECIPES)
    pins.pin_object(decision(rationale=SECRET))
    memory.sync()
    pins.pin_object(decision(rationale="Audits are monthly."))
    pins.erase(DRAFTS, version=1, reason="Leak")
    memory.sync()
    assert len(server.asked("DELETE .*")) == 1
    assert SECRET not in repr(server.documents)
