"""A database and a bundle that format 3 wrote, and what was read then. Never regenerate them.

Ann is pinned in commit 1, before the feed `members` has her. The feed `crm` has its own ids, and
lost to `members`: c1 matches ann, and c2 is judged not to be bo. The patch feed `mail` waits for
`late`. Commit 7 corrects ann's name, and 8 has a rejected row of bo. Commit 10 reverts 9, and 11
erases `gone`.
"""

import pytest

from support.frozen import assert_reads_as_frozen, frozen_store


def person(id, **properties):
    return {"type": "Person", "id": id, "properties": properties}


@pytest.fixture(params=["database", "bundle"])
def store(request, tmp_path):
    with frozen_store(tmp_path, 3, request.param) as store:
        yield store


def test_a_format_3_store_reads_as_it_did(store, tmp_path):
    assert_reads_as_frozen(store, 3, tmp_path)


def test_a_format_3_stores_sources_go_on(store):
    store.prefer("crm", "members")
    assert store.get("crm:c1", valid_at="2021-06-01").properties["name"] == "Anna"
    assert store.get("crm:c1").properties["name"] == "Ann Lee"

    rows = [person("ann", name="Ann", address="ann@example.org"), person("late", name="Late")]
    assert store.sync("members", rows, as_of="2025-01-01", max_ended=2).ended == 1
    assert store.get("Person/late").properties == {"address": "late@example.org", "name": "Late"}

    store.revert(feed="crm")
    names = [stretch.properties["name"] for stretch in store.timeline("Person/ann")]
    assert names == ["Annie", "Ann", "Ann Lee"]
    assert list(store.snapshot("Loan", all_time=True)) == []
    assert store.verify().problems == ()
