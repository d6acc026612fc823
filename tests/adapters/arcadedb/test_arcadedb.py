"""What is particular to ArcadeDB: the graph that plain SQL sees, the schema, and large reads."""

from dataclasses import replace

import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.client import Client
from ontopin.codegen.schema import schema_ddl, vertex_types
from support import catalog_from, employment, organization, person, report


@pytest.fixture
def client(arcade_store):
    return arcade_store._backend.client


def test_a_relator_is_a_hyperedge_that_sql_can_traverse(arcade_store, client):
    arcade_store.pin_graph([person(), organization(), employment(salary="52000.50")])
    roles = client.query(
        "SELECT role_name, ordinal, @in.name AS name "
        "FROM (SELECT expand(outE('BINDS_ROLE')) FROM HyperEdge) ORDER BY role_name"
    )
    assert [(r["role_name"], r["ordinal"], r["name"]) for r in roles] == [
        ("employee", 0, "Dana"),
        ("employer", 0, "Globex"),
    ]
    (paid,) = client.query(
        "SELECT out('WAS_GENERATED_BY').agent AS agents FROM Employment WHERE salary > 52000.25"
    )
    assert paid["agents"] == ["tester"]


def test_properties_are_typed_for_sql(arcade_store, client):
    arcade_store.pin_graph(
        [
            person(),
            report(created="2024-01-01T02:00:00.000001+02:00"),
            report("r2", size=20, score=None),
        ]
    )
    (row,) = client.query("SELECT FROM Report WHERE size < 10 AND `public` = true")
    assert (row["score"], row["created"]) == (1.5, "2024-01-01 00:00:00.000001")


def test_a_value_that_is_dropped_leaves_the_live_vertex(arcade_store, client):
    arcade_store.pin_graph([person(), report()])
    arcade_store.pin_object(report(score=None))
    assert "score" not in client.query("SELECT FROM Report")[0]


def test_awkward_names_and_values_reach_their_columns(new_database):
    model = """:HyperNode a gufo:Kind .
        :version a owl:FunctionalProperty ; rdfs:domain :HyperNode ; rdfs:range xsd:integer .
        :order a owl:FunctionalProperty ; rdfs:domain :HyperNode ; rdfs:range xsd:date .
        :out a owl:FunctionalProperty ; rdfs:domain :HyperNode ; rdfs:range xsd:double .
        :tags rdfs:domain :HyperNode ; rdfs:range xsd:string .
        :prices rdfs:domain :HyperNode ; rdfs:range xsd:decimal ."""
    values = {
        "version": 7,
        "order": "2024-03-01",
        "out": "NaN",
        "tags": {"@value": "#1:0", "@language": "en"},
        "prices": ["1.5", 10],
    }
    with ontopin.PinStore(catalog_from(model), backend=ArcadeBackend(new_database())) as store:
        store.pin_object({"type": "HyperNode", "id": "x", "properties": values})
        (row,) = store._backend.client.query("SELECT FROM HyperNode_ WHERE tags CONTAINS '#1:0'")
    assert (row["version"], row["version_value"], row["order"], row["prices"]) == (
        1,
        7,
        "2024-03-01",
        [1.5, 10],
    )


def test_the_generated_ddl_changes_nothing_in_a_store_that_has_it(arcade_store, client):
    def schema():
        return client.query("SELECT name, parentTypes, properties, indexes FROM schema:types")

    arcade_store.pin_graph([person(), organization(), employment(), report()])
    before = schema()
    client.command("sqlscript", schema_ddl(vertex_types(arcade_store.catalog)))
    assert schema() == before


def test_a_subtype_is_made_only_at_its_first_pin(new_database):
    model = ":Pinned a gufo:Kind . :NeverPinned a gufo:Kind ."
    with ontopin.PinStore(catalog_from(model), backend=ArcadeBackend(new_database())) as store:
        store.pin_object({"type": "Pinned", "id": "x"})
        names = {
            row["name"] for row in store._backend.client.query("SELECT name FROM schema:types")
        }
    assert names & {"Pinned", "NeverPinned"} == {"Pinned"}


def test_the_ledger_is_read_only(arcade_store, client):
    arcade_store.pin_object(person())
    with pytest.raises(ontopin.BackendError, match="immutable"):
        client.command("sql", "UPDATE PinLedgerEntry SET canonical_payload = '{}'")


def test_a_newer_format_is_refused_by_name(new_database):
    endpoint = new_database()
    ArcadeBackend(endpoint).ledger.horizon()
    client = Client(endpoint)
    client.command("sql", "UPDATE PinFormat SET format_version = 4")
    try:
        with pytest.raises(
            ontopin.BackendError, match="has format 4, and this ontopin reads up to format 3"
        ):
            ArcadeBackend(endpoint).ledger.horizon()
    finally:
        client.command("sql", "UPDATE PinFormat SET format_version = 3")


@pytest.mark.slow
def test_no_read_stops_at_twenty_thousand_rows(new_database):
    # A database of its own, because emptying this one would take longer than making another.
    endpoint = replace(new_database(), database="large")
    with ontopin.PinStore(
        catalog_from(":Dot a gufo:Kind ."), backend=ArcadeBackend(endpoint)
    ) as store:
        store.pin_graph(
            ({"type": "Dot", "id": number} for number in range(20_001)), batch_size=None
        )
        assert len({element.object_id for element in store.snapshot()}) == 20_001
        assert len(store.changes(1)) == 20_001


def test_numbers_beyond_a_double_are_stored_and_verified(new_database):
    model = """:Sum a gufo:Kind .
        :amount a owl:FunctionalProperty ; rdfs:domain :Sum ; rdfs:range xsd:decimal .
        :parts rdfs:domain :Sum ; rdfs:range xsd:decimal .
        :count a owl:FunctionalProperty ; rdfs:domain :Sum ; rdfs:range xsd:integer ."""
    amounts = "1e309", "-1e309", "1e-400", "9" * 400 + ".5", "1" * 30, "0.1"
    with ontopin.PinStore(catalog_from(model), backend=ArcadeBackend(new_database())) as store:
        store.pin_graph(
            {"type": "Sum", "id": n, "properties": {"amount": a, "parts": [a], "count": "9" * 400}}
            for n, a in enumerate(amounts)
        )
        assert store.verify().problems == ()
        assert store.rebuild().vertices == len(amounts)
        assert store.verify().problems == ()


def test_rebuild_mends_a_type_that_was_made_without_its_supertypes(new_database):
    catalog = catalog_from(":Stray a gufo:Kind .")
    with ontopin.PinStore(catalog, backend=ArcadeBackend(new_database())) as store:
        store.pin_object({"type": "Stray", "id": "a"})
        store._backend.client.command("sqlscript", "DELETE FROM Stray; DROP TYPE Stray")
        store.pin_object({"type": "Stray", "id": "b"})
        assert store._backend.client.query("SELECT FROM HyperNode") == []
        assert not store.verify().ok

        assert store.rebuild().vertices == 2
        assert store.verify().ok
        rows = store._backend.client.query("SELECT object_id FROM Stray ORDER BY object_id")
        assert [row["object_id"] for row in rows] == ["a", "b"]


def test_a_users_own_type_of_the_same_name_is_left_alone(new_database):
    catalog = catalog_from(":Mine a gufo:Kind .")
    with ontopin.PinStore(catalog, backend=ArcadeBackend(new_database())) as store:
        store._backend.client.command("opencypher", "CREATE (:Mine {note: 'keep'})")
        store.rebuild()
        with pytest.raises(ontopin.BackendError, match="Mine is not a kind of HyperNode"):
            store.pin_object({"type": "Mine", "id": "a"})
        assert store._backend.client.query("SELECT note FROM Mine") == [{"note": "keep"}]
