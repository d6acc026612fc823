"""A database and a bundle that format 2 wrote, and what was read then. Never regenerate them.

Commits 1 and 2 are one run, and 3 confirms dana. The feed `members` has ann and bo in 2023, and
only ann in 2025. The patch feed `mail` gives her an email, and `loans` has a dated row. Commit 9
reverts 8, commit 11 erases `gone`, and 12 migrates `email` to `address`.
"""

import pytest

import ontopin
from support.frozen import assert_reads_as_frozen, frozen_store


def person(id, name, **times):
    return {"type": "Person", "id": id, "properties": {"name": name}, **times}


@pytest.fixture(params=["database", "bundle"])
def store(request, tmp_path):
    with frozen_store(tmp_path, 2, request.param) as store:
        yield store


def test_a_format_2_store_reads_as_it_did_and_its_marks_still_hold(store, tmp_path):
    assert_reads_as_frozen(store, 2, tmp_path)

    store.pin_object(person("dana", "Dee", valid_from="2021-01-01"))
    assert store.get("Person/dana", valid_at="2022-06-01").properties == {"name": "Dana"}
    members = [person("ann", "Ann"), person("bo", "Bo")]
    assert store.sync("members", members, as_of="2024-06-01").unchanged == 2
    assert store.get_live("Person/bo") is None
    assert store.get_live("Person/ann").properties["address"] == "ann@example.org"
    with pytest.raises(ontopin.OntopinError, match="erased"):
        store.pin_object(person("gone", "Back"))


def test_a_format_2_stores_feeds_go_on(store):
    def believed():
        return sorted(element.content_hash for element in store.snapshot(all_time=True))

    before, ann = believed(), person("ann", "Ann")
    assert [(feed.name, feed.extracts) for feed in store.feeds()] == [
        ("loans", 1),
        ("mail", 1),
        ("members", 2),
    ]
    last = store.feeds()[-1].as_of
    assert store.sync("members", [ann], as_of=last).commit is None
    assert store.sync("members", [ann], as_of="2025-06-01").unchanged == 1
    store.prefer("members", "mail")
    assert (believed(), store.conflicts()) == (before, [])
    assert [line.feed for line in store.blame("Person/ann")] == ["mail", "members"]

    assert store.sync("members", [person("ann", "Anna")], as_of=last).updated == 1
    # The patch may have hidden a value of the other feed, which format 2 did not keep.
    with pytest.raises(ontopin.RefusedError, match="revert --feed mail"):
        store.sync("mail", [], as_of=store.feeds()[1].as_of, patch=True, max_ended=1)
    with pytest.raises(ontopin.RefusedError, match="revert --feed members"):
        store.revert(4)
    assert store.sync("members", [], as_of="2025-07-01", max_ended=1).ended == 1
    store.revert(feed="members")
    store.sync("members", [person("ann", "Anne")], as_of=last)
    assert store.get("Person/ann").properties == {"address": "ann@example.org", "name": "Anne"}
    assert store.verify().problems == ()
