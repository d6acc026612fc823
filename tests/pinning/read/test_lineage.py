import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.client import Client
from ontopin.adapters.cli.drawing import tree
from support import employment, organization, person, report
from support.questions import new_store

HR = ontopin.Source(iri="file:///hr.csv", sha256="a" * 64)


def note(id, *sources, text="x"):
    return {"type": "Note", "id": id, "properties": {"name": text}, "derived_from": sources}


def fill(store):
    store.pin_graph([person(), organization()], agent="hr", sources=[HR])
    store.pin_object(note("summary", "Person/dana", "urn:x:survey"), agent="ann")
    store.pin_object(note("digest", "Note/summary"), agent="bob")
    return store


@pytest.fixture
def notes(clock):
    return fill(new_store(clock=clock))


def steps(store, reference, *fields, **options):
    found = store.lineage(reference, **options).steps[1:]
    return [tuple(getattr(step, name) for name in ("label", *fields)) for step in found]


def test_upstream_reaches_derivations_sources_and_agents(new_backend):
    with fill(new_store(backend=new_backend())) as store:
        assert steps(store, "Note/digest", "depth", "relation", "sha256") == [
            ("note/summary", 1, "derived_from", None),
            ("bob", 1, "agent", None),
            ("person/dana", 2, "derived_from", None),
            ("urn:x:survey", 2, "derived_from", None),
            ("ann", 2, "agent", None),
            (HR.iri, 3, "source", HR.sha256),
            ("hr", 3, "agent", None),
        ]
        below = steps(store, "Person/dana", "depth", direction="downstream")
        assert below == [("note/summary", 1), ("note/digest", 2)]


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda store: store.pin_object(person(name="Dana Lee")), "corrected"),
        (lambda store: store.end("Person/dana", "2025-01-01"), "ended"),
        (lambda store: store.retract("Person/dana"), "retracted"),
    ],
)
def test_a_derivation_keeps_the_version_used_and_marks_its_fate(notes, change, status):
    change(notes)
    fields = "version", "status", "changed_by"
    assert steps(notes, "Note/summary", *fields)[0] == ("person/dana", 1, status, 2)
    assert steps(notes, "Note/summary", *fields, known_at=3)[0][2:] == ("current", None)
    below = steps(notes, "Person/dana", "used_status", direction="downstream")
    assert below[0] == ("note/summary", status)


def stale(store):
    """What `lineage` and SPARQL each say has changed Person/dana since the summary used it."""
    (_, status, changed_by), *_ = steps(store, "Note/summary", "status", "changed_by")
    (_, used_status), *_ = steps(store, "Person/dana", "used_status", direction="downstream")
    rows = store.sparql("stale-derivations").rows
    is_stale = status not in ("current", "migrated")
    assert [int(row["changed_by"].lexical) for row in rows] == [changed_by] * is_stale
    assert used_status == status
    return status, changed_by


def test_a_source_that_has_the_values_used_again_is_not_stale(notes):
    with notes:
        for mistake in (
            lambda: notes.pin_object(person(name="Oops")),
            lambda: notes.end("Person/dana", "2025-01-01"),
            lambda: notes.retract("Person/dana"),
        ):
            commit = mistake().commit
            assert stale(notes)[1] == len(notes.history("Person/dana"))
            notes.revert(commit)
            assert stale(notes) == ("current", None)
        changed = notes.pin_object(person(name="Oops", valid_from="2020-01-01"))
        notes.pin_object(person(valid_from="2022-01-01"))
        assert stale(notes) == ("corrected", changed.version)


def test_a_source_that_a_script_rewrote_is_not_stale_unless_it_then_changes(notes, tmp_path):
    script = tmp_path / "shout.py"
    script.write_text("def migrate(r):\n  if r['type'] == 'Person': r['properties']['name'] += '!'")
    with notes:
        migration = notes.migrate(script).commit
        mistake = notes.pin_object(person(name="Oops")).commit
        assert stale(notes) == ("corrected", 3)
        notes.revert(mistake)
        assert stale(notes) == ("migrated", 2)
        notes.revert(migration)
        assert stale(notes) == ("current", None)


def test_a_source_is_followed_to_its_new_id_and_so_is_what_was_built_on_it(notes, tmp_path):
    def stale_elements():
        return [row["element"] for row in notes.sparql("stale-derivations").rows]

    (script := tmp_path / "ids.py").write_text("def migrate(r): r['id'] += '2'")
    with notes:
        summary = notes.get("Note/summary").iri
        migration = notes.migrate(script).commit
        assert (steps(notes, summary, "status")[0][1], stale_elements()) == ("migrated", [])
        change = notes.pin_object(person("dana2", "Dana Lee")).commit
        assert steps(notes, summary, "status")[0][1] == "corrected"
        below = steps(notes, "Person/dana", "used_status", direction="downstream", depth=1)
        assert sorted(below) == [("note/summary", "corrected"), ("person/dana2", "migrated")]
        assert steps(notes, "Person/dana2", direction="downstream") == []
        assert stale_elements() == [notes.get("Note/summary2").ontology_iri]
        notes.revert(change)
        notes.revert(migration)
        assert (steps(notes, summary, "status")[0][1], stale_elements()) == ("current", [])


def test_a_version_has_below_it_only_what_used_that_version(notes):
    second = notes.pin_object(person(name="Dana Lee"))
    notes.pin_object(note("later", "Person/dana"))
    assert steps(notes, second.iri, direction="downstream") == [("note/later",)]
    assert len(steps(notes, "Person/dana", direction="downstream", depth=1)) == 2


def test_relators_lie_downstream_of_their_participants(notes):
    job = notes.pin_object(employment(id="job"))
    notes.pin_object(person(name="Dana Lee"))
    assert steps(notes, "Employment/job", "role_name", "status", depth=1)[:2] == [
        ("person/dana", "employee", "corrected"),
        ("organization/globex", "employer", "current"),
    ]
    below = steps(notes, "Organization/globex", "iri", direction="downstream")
    assert [iri for _, iri in below] == [job.iri]


def test_a_source_or_an_agent_can_be_the_root(notes):
    assert steps(notes, "urn:x:survey") == [("note/summary",), ("note/digest",)]
    assert len(steps(notes, HR.iri)) == 4
    assert steps(notes, "urn:test:agent:bob", "relation") == [("note/digest", "agent")]


def test_a_cycle_is_followed_once(notes):
    notes.pin_graph([note("a", "Note/b"), note("b", "Note/a")])
    assert steps(notes, "Note/a", direction="downstream") == [("note/b",), ("note/a",)]


def test_the_tree_opens_a_version_once_where_it_is_nearest(notes):
    notes.pin_graph(
        [note("a"), note("b", "Note/a"), note("c", "Note/a", "Note/b"), note("d", "Note/c")]
    )
    assert list(tree(notes.lineage("Note/a", direction="downstream")))[2:] == [
        "  used by note/b v1",
        "    used by note/c v1 (shown elsewhere)",
        "  used by note/c v1",
        "    used by note/d v1",
    ]


def test_a_long_chain_is_followed_up_to_the_limit(notes):
    notes.pin_graph([note("n0"), *(note(f"n{n + 1}", f"Note/n{n}") for n in range(1_200))])
    whole = notes.lineage("Note/n0", direction="downstream")
    assert (whole.steps[-1].depth, whole.truncated) == (1_200, False)
    cut = notes.lineage("Note/n0", direction="downstream", limit=5)
    assert (cut.steps[-1].depth, cut.truncated) == (5, True)


@pytest.mark.parametrize(
    ("reference", "known_at", "message"),
    [
        ("Note/nope", None, "nothing is pinned"),
        ("nonsense", None, "is not a reference"),
        ("Note/digest", 2, "not known until commit 3"),
    ],
)
def test_an_unknown_root_is_not_found(notes, reference, known_at, message):
    with pytest.raises(ontopin.NotFoundError, match=message):
        notes.lineage(reference, known_at=known_at)


@pytest.fixture
def requests(monkeypatch):
    """How many rows each query to ArcadeDB gave."""
    sizes = []
    query = Client.query

    def counting(*arguments, **options):
        rows = query(*arguments, **options)
        sizes.append(len(rows))
        return rows

    monkeypatch.setattr(Client, "query", counting)
    return sizes


def test_requests_grow_with_the_levels_and_rows_with_the_limit(new_database, requests):
    spokes = [f"s{number}" for number in range(300)]
    with new_store(backend=ArcadeBackend(new_database())) as store:
        store.pin_graph(
            [
                note("hub"),
                *(note(spoke, "Note/hub") for spoke in spokes),
                *(note(f"r{spoke}", f"Note/{spoke}") for spoke in spokes),
                note("all", *(f"Note/r{spoke}" for spoke in spokes)),
            ]
        )
        for root, direction in ("Note/hub", "downstream"), ("Note/all", "upstream"):
            requests.clear()
            whole = store.lineage(root, direction=direction)
            assert len({step.iri for step in whole.steps if step.kind == "version"}) == 602
            assert 3 <= len(requests) <= 2 + 2 * 4  # The head and the root; then two for a level.

            requests.clear()
            few = store.lineage(root, direction=direction, limit=10)
            assert (len(few.steps), few.truncated) == (11, True)
            assert sum(requests) <= 2 + 2 * 11


def test_links_and_repeated_versions_do_not_hide_the_few_steps_among_them(store):
    store.pin_graph([person(), organization(), employment()])
    for size in 1, 2, 3:
        store.pin_graph(report(f"r{number}", size=size) for number in range(40))
    for limit, is_truncated in (0, True), (1, False), (2**40, False):
        found = store.lineage("Person/dana", direction="downstream", limit=limit)
        assert (len(found.steps), found.truncated) == (1 + min(limit, 1), is_truncated)


def test_the_command_draws_a_tree_json_and_mermaid(project, cli):
    with ontopin.open(agent='x"] --> <b>\n') as store:
        store.pin_object(person())
        store.pin_object(organization(derived_from="Person/dana"), agent="ann")
        store.pin_object(person(name="Dana Lee", valid_from="2024-03-01"))
    assert cli("lineage", "Organization/globex").stdout.splitlines() == [
        "organization/globex v1",
        "upstream",
        "  derived from person/dana v1 [changed by v2, from 2024-03-01]",
        r'    agent x"] --> <b>\n',
        "  agent ann",
    ]
    assert "used by organization/globex v1 [used v1, since changed]" in (
        cli("lineage", "Person/dana").stdout
    )
    assert cli.lines("lineage", "Organization/globex")[1]["status"] == "corrected"
    chart = cli("lineage", "Organization/globex", "--format", "mermaid").stdout.splitlines()
    assert '  n1 -->|"derived"| n0' in chart
    assert '  n3(["x#34;] --#62; #60;b#62;#92;n"])' in chart


def test_what_a_migration_rewrote_was_not_built_on_itself_and_hides_nothing(notes, tmp_path):
    script = tmp_path / "shout.py"
    script.write_text("def migrate(r):\n  r['properties']['name'] += '!'")
    first = notes.get("Person/dana").iri
    notes.migrate(script)
    notes.revert(notes.pin_object(person(name="Oops")).commit)
    notes.pin_object(note("later", "Note/summary"))
    for root in "Person/dana", first:
        assert list(tree(notes.lineage(root, direction="downstream")))[2:] == [
            "  used by note/summary v1 [migrated by v2] [used v1, since migrated]",
            "    used by note/digest v1 [migrated by v2] [used v1, since migrated]",
            "    used by note/later v1 [used v2]",
        ]


def test_a_version_that_its_author_derived_from_an_earlier_one_was_built_on_it(notes):
    first = notes.get("Note/digest").iri
    notes.pin_object(note("digest", first, text="Revised"))
    assert steps(notes, first, "version", direction="downstream") == [("note/digest", 2)]


def test_an_element_that_is_absent_at_the_valid_time_is_marked_once(notes):
    def jobs(**options):
        lines = tree(notes.lineage("Organization/globex", direction="downstream", **options))
        return sorted(line.split("/")[1].removesuffix(" as employer") for line in list(lines)[2:])

    notes.pin_graph(
        [
            employment(id="a", valid_from="2020-01-01", valid_to="2021-01-01"),
            employment(id="b", valid_from="2020-01-01"),
            employment(id="c", valid_from="2090-01-01"),
        ]
    )
    notes.end("Employment/b", "2022-01-01")
    ended, coming = "b v1 [ended by v2, from 2022-01-01]", "c v1 [begins on 2090-01-01]"
    assert jobs() == ["a v1 [ended on 2021-01-01]", ended, coming]
    assert jobs(valid_at="2020-06-01") == ["a v1", ended, coming]
    below = steps(notes, "Organization/globex", "is_absent", direction="downstream")
    assert [is_absent for _, is_absent in below] == [True] * 3
