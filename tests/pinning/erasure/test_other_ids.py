"""An erasure follows its thing through migrations, reverts, merges and matches."""

import pytest

import ontopin
from support import Clock, catalog_from, refusal
from support.drinks import codes, new_store, row, seat, timeline

SECRET = "5ecret"
CLUB = {"type": "Club", "id": "c"}
X_TO_N = "if r['type'] == 'Person': r['id'] = r['id'].replace('x', 'n')"
BY_EMAIL = "if email := r['properties'].get('email'): r['id'] = email"


@pytest.fixture
def migrate(tmp_path):
    def run(store, *lines, name=None):
        script = tmp_path / (name or f"step{len(list(tmp_path.glob('*.py')))}.py")
        script.write_text("\n    ".join(["def migrate(r):", *lines]))
        return store.migrate(script)

    return run


@pytest.fixture
def all_text(tmp_path):
    def read(store):
        assert store.verify().problems == ()
        store.export_bundle(tmp_path / "all.jsonl")
        quads = store.sparql("SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }").rows
        return (tmp_path / "all.jsonl").read_text() + repr(quads)

    return read


@pytest.fixture
def merge(tmp_path):
    def run(source, target):
        source.export_bundle(tmp_path / "merged.jsonl")
        return target.import_bundle(tmp_path / "merged.jsonl")

    return run


def people(prefix):
    return [row(SECRET, id=f"{prefix}1", email="e1"), row("tea", id=f"{prefix}2", email="e2")]


def assert_kept_out(store, prefix, as_of="2025-01-01"):
    assert "was erased" in refusal(store, people(prefix)[0], revive=True)
    rows = [row(SECRET, id=f"{prefix}1", email=as_of), people(prefix)[1]]
    assert "erased" in codes(store.sync("hr", rows, as_of=as_of))


def test_an_erased_element_stays_erased_under_each_new_id(new_backend, migrate, all_text):
    with new_store(new_backend()) as store:
        store.sync("hr", people("x"), as_of="2020-01-01")
        store.erase("Person/x1", "asked")
        moved = migrate(store, X_TO_N)
        assert (moved.created, moved.updated, codes(moved)) == (1, 1, {"feed-moved"})
        assert_kept_out(store, "n", "2021-01-01")
        migrate(store, "r['id'] = {'n1': 'm1', 'n2': 'm2'}[r['id']]")
        assert_kept_out(store, "m")
        assert store.history("Person/m1")[-1].erasure.reason == "asked"
        assert SECRET not in all_text(store)


@pytest.mark.parametrize("is_erased_first", [True, False])
def test_after_a_revert_a_script_is_asked_about_her_old_id(migrate, all_text, is_erased_first):
    store = new_store()
    store.pin_graph(people("x"))
    if is_erased_first:
        store.erase("Person/x1", "asked")
    commit = migrate(store, X_TO_N).commit
    store.erase("Person/n1", "asked")
    store.revert(commit)
    migrate(store, "r['id'] = {'x1': 'm1', 'x2': 'm2'}[r['id']]")
    assert_kept_out(store, "m")
    assert SECRET not in all_text(store)


@pytest.mark.parametrize(
    "line",
    [
        BY_EMAIL,
        "r['id'] = r['properties']['email']",
        "r['id'] = {'x2': 'e2'}[r['id']]",
        "r['id'] = {'x2': 'e2'}.get(r['id'], r['id'])",
    ],
)
def test_a_script_that_cannot_give_her_new_id_is_refused_and_its_advice_works(migrate, line):
    store = new_store()
    store.pin_graph(people("x"))
    store.erase("Person/x1", "asked")
    with pytest.raises(ontopin.RefusedError, match=r'(?s)person/x1: it was erased.*get\("erased'):
        migrate(store, line)
    migrate(store, "if r.get('erased'): return r | {'id': 'e1'}", line)
    assert_kept_out(store, "e")


def test_a_script_may_say_that_she_has_no_new_id_and_need_not_if_no_id_changes(migrate):
    store = new_store()
    store.pin_graph(people("x"))
    store.erase("Person/x1", "asked")
    assert migrate(store, "r['properties']['drink'] += 's'").warnings == ()
    assert migrate(store, "if 'erased' in r: return []", BY_EMAIL).warnings == ()
    assert timeline(store, "Person/e2") == [("teas e2", None, None)]


def test_her_new_id_may_not_be_a_living_elements(migrate):
    store = new_store()
    store.pin_graph(people("x"))
    store.erase("Person/x1", "asked")
    with pytest.raises(ontopin.RefusedError, match="erased, and would become person/n"):
        migrate(store, "r['id'] = 'n'")


def test_a_script_gives_an_erased_element_the_values_of_its_new_key(migrate, all_text):
    model = ":Car a gufo:Kind ; owl:hasKey ( :vin ) . :vin rdfs:domain :Car ."
    store = ontopin.PinStore(catalog_from(model))
    car, _ = (store.pin_object({"type": "Car", "properties": {"vin": v}}) for v in (SECRET, "2"))
    store.erase(car.ontology_iri, "asked")
    line = "r['properties']['vin'] += '-N'"
    with pytest.raises(ontopin.RefusedError, match="cannot be found without its values"):
        migrate(store, line)
    migrate(store, f"if r.get('erased'): r['properties']['vin'] = '{SECRET}'", line)
    assert "was erased" in refusal(store, {"type": "Car", "properties": {"vin": f"{SECRET}-N"}})
    assert SECRET not in all_text(store)


def test_an_erased_relator_follows_its_participants(migrate, all_text):
    store = new_store()
    store.pin_graph([*people("x"), CLUB, seat("x1"), seat("x2", id="2")])
    store.erase("Seat/1", "asked")
    migrate(store, X_TO_N)
    migrate(store, "if r['type'] == 'Person': r['id'] += 'b'")
    assert "was erased" in refusal(store, seat("n1b"))
    all_text(store)


def test_what_binds_an_erased_element_can_still_be_migrated(migrate):
    store = new_store()
    store.pin_graph([*people("x"), CLUB, seat("x1")])
    store.erase("Person/x1", "asked")
    migrate(store, "if r['type'] == 'Club': r['id'] = 'd'")
    assert store.get("Seat/1").roles[0].participant.endswith("/d")


def test_erasing_a_retracted_element_reaches_the_id_that_it_would_have_had(migrate, all_text):
    store = new_store()
    store.pin_graph(people("x"))
    store.retract("Person/x1")
    migrate(store, X_TO_N)
    assert (store.get_live("Person/n1"), timeline(store, "Person/n1")) == (None, [])
    assert store.erase("Person/x1", "asked").also == ("urn:test:Person/person/n1",)
    assert_kept_out(store, "n")
    assert SECRET not in all_text(store)


def test_a_secret_follows_an_element_that_has_no_other_version(migrate):
    store = new_store()
    store.pin_graph(people("x"))
    store.erase("Person/x1", "leak", version=1, property="drink")
    with pytest.raises(ontopin.RefusedError, match="none to move"):
        migrate(store, X_TO_N)
    store.retract("Person/x1")
    migrate(store, X_TO_N)
    assert_kept_out(store, "n")
    assert store.pin_graph([row("milk", id="n1", email="e1")]).created == 1


@pytest.mark.parametrize("version", [1, 2])
def test_a_secret_goes_in_the_form_that_a_script_gave_it(migrate, all_text, version):
    store = new_store()
    store.pin_object(row("tea", 2020, email=SECRET))
    migrate(store, "r['properties']['email'] += '-NEW'")
    store.pin_object(row("tea", 2020, email="right"))
    assert store.erase("Person/dana", "leak", version=version).versions == (1, 2)
    assert SECRET not in all_text(store)


def test_so_does_one_that_was_no_longer_believed_when_the_script_ran(migrate, all_text):
    store = new_store()
    store.pin_object(row("tea", 2020, email=SECRET))
    store.pin_object(row("tea", 2020, email="right"))
    migrate(store, "r['properties']['email'] += '-NEW'")
    assert f"{SECRET}-NEW" in all_text(store)
    store.erase("Person/dana", "leak", version=1, property="email")
    assert SECRET not in all_text(store)


@pytest.mark.parametrize("reference", ["Person/x1", "Person/n1"])
def test_erasing_reaches_what_a_reverted_migration_wrote(migrate, all_text, reference):
    store = new_store()
    store.sync("hr", people("x"), as_of="2020-01-01")
    revert = store.revert(migrate(store, X_TO_N).commit)
    assert SECRET in all_text(store)
    store.erase(reference, "asked")
    assert SECRET not in all_text(store)
    store.revert(revert.commit, force=True)
    assert_kept_out(store, "n")
    assert SECRET not in all_text(store)


def test_erasing_spares_the_element_that_now_has_the_id_of_her_reverted_move(migrate, all_text):
    store = new_store()
    store.sync("hr", people("x"), as_of="2020-01-01")
    store.revert(migrate(store, "r['id'] = {'x1': 'n2', 'x2': 'n1'}[r['id']]").commit)
    migrate(store, X_TO_N)
    result = store.erase("Person/n1", "asked")
    assert (result.also, result.copies) == tuple(
        (f"urn:test:Person/person/{id}",) for id in ("x1", "n2")
    )
    assert SECRET not in all_text(store)
    assert timeline(store, "Person/n2") == [("tea e2", 2020, None)]
    assert store.sync("hr", people("n")[1:], as_of="2021-01-01").unchanged == 1


@pytest.mark.parametrize("into_the_eraser", [True, False])
@pytest.mark.parametrize(
    ("version", "is_fed", "own_script"),
    [(None, True, "pass"), (1, False, "pass"), (None, False, X_TO_N), (1, True, X_TO_N)],
)
def test_a_merge_joins_one_stores_erasure_to_the_others_migration(
    migrate, merge, all_text, into_the_eraser, version, is_fed, own_script
):
    """Only stores that have both applied a script of one name can be merged."""
    clock = Clock()
    eraser, migrator = new_store(clock=clock), new_store(clock=clock)
    eraser.sync("hr", people("x"), as_of="2020-01-01") if is_fed else eraser.pin_graph(people("x"))
    merge(eraser, migrator)
    migrate(migrator, X_TO_N, name="ids.py")
    clock.advance(days=1)
    eraser.erase("Person/x1", "asked", version=version)
    if version:
        eraser.pin_object(row("milk", id="x1"))
    migrate(eraser, own_script, name="ids.py")
    source, target = (migrator, eraser) if into_the_eraser else (eraser, migrator)
    merge(source, target)
    assert "erased" in refusal(target, people("n")[0], revive=True)
    assert SECRET not in all_text(target)
    assert merge(source, target).commit is None


def test_a_pin_of_an_erased_element_that_a_feed_held_stores_no_correction(all_text):
    store = new_store()
    store.sync("hr", people("x"), as_of="2020-01-01")
    store.erase("Person/x1", "asked")
    assert "was erased" in refusal(store, row(SECRET, id="x1", phone="1"), revive=True)
    assert SECRET not in all_text(store)


def crm(store, year, email, id="1"):
    rows = [row(None, id=id, email=email, phone=SECRET)]
    return store.sync("crm", rows, as_of=f"{year}-01-01", match="email")


@pytest.mark.parametrize("undo", ["revert", "judge"])
def test_a_matched_row_does_not_come_back_as_an_element_of_its_own(all_text, undo):
    store = new_store()
    store.pin_object(row("tea", 2019, email="d"))
    matched = crm(store, 2020, "d")
    store.erase("Person/dana", "asked")
    store.revert(matched.commit) if undo == "revert" else store.match("crm", "1", none=True)
    assert "erased" in codes(crm(store, 2021, "new"))
    assert SECRET not in all_text(store)


@pytest.mark.parametrize("right", [None, "Person/lee"])
def test_erasing_reaches_what_a_wrong_match_left_in_another_element(all_text, right):
    store = new_store()
    store.prefer("hr", "crm")
    staff = [row("tea", email="d"), row("milk", id="lee")]
    store.sync("hr", staff, as_of="2019-01-01")
    crm(store, 2020, "d")
    store.match("crm", "1", right, none=not right)
    assert store.erase("Person/dana", "asked", dry_run=True).also == ()

    result = store.erase(right or "crm:1", "asked")

    assert result.copies == ("urn:test:Person/person/dana",)
    assert SECRET not in all_text(store)
    assert {values for values, *_ in timeline(store)} == {"tea d"}
    store.sync("hr", [row("tea", email="d", phone=SECRET)], as_of="2022-01-01")
    assert store.pin_graph([row("cola", 2023, phone=SECRET)]).updated == 1


@pytest.mark.parametrize("undo", [{"commit": 3}, {"feed": "crm"}])
def test_so_it_does_if_the_extract_with_the_wrong_match_was_reverted(all_text, undo):
    store = new_store()
    store.prefer("hr", "crm")
    store.sync("hr", [row("tea", email="d")], as_of="2019-01-01")
    crm(store, 2020, "d")
    store.revert(**undo)
    crm(store, 2020, "eve")
    assert store.erase("crm:1", "asked").copies == ("urn:test:Person/person/dana",)
    assert SECRET not in all_text(store)
    assert {values for values, *_ in timeline(store)} == {"tea d"}


def test_a_secret_that_only_a_losing_feed_gave_is_erased_by_naming_the_feed(all_text):
    store = new_store()
    store.prefer("hr", "web")
    store.sync("hr", [row("tea", email="e")], as_of="2020-01-01")
    store.sync("web", [row("tea", email=SECRET, phone="1")], as_of="2020-01-01")
    with pytest.raises(ontopin.InputError, match="a version has the value"):
        store.erase("Person/dana", "leak", feed="web", property="phone")
    with pytest.raises(ontopin.InputError, match="Choose from: hr, web"):
        store.erase("Person/dana", "leak", feed="wbe")
    assert store.erase("Person/dana", "leak", feed="web", dry_run=True).secret == {
        "email": (SECRET,)
    }
    store.erase("Person/dana", "leak", feed="web")

    assert timeline(store) == [("tea e 1", 2020, None)]
    assert codes(store.sync("web", [row("x", email=SECRET)], as_of="2021-01-01")) == {"erased"}
    assert "was erased" in refusal(store, row("tea", email=SECRET))
    assert SECRET not in all_text(store)
