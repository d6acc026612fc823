"""The live graph in ArcadeDB, changed with no commit."""

from ....ontology.catalog import Catalog
from ....pinning.model.live import GraphChange
from .client import Client
from .schema import Schema
from .statement import Statement


class ArcadeGraph:
    def __init__(self, client: Client, schema: Schema) -> None:
        self._client = client
        self._schema = schema

    def clear(self) -> None:
        self._schema.ensure()
        while self._client.query("SELECT @rid FROM OntologyElement LIMIT 1"):
            self._client.command(
                "opencypher", "MATCH (v:OntologyElement) WITH v LIMIT 2000 DETACH DELETE v"
            )

    def change(self, change: GraphChange, catalog: Catalog) -> None:
        self._schema.ensure()
        statement = Statement(self._schema.subtypes(catalog))
        statement.add_graph(change)
        self._client.command("opencypher", statement.text, statement.parameters)
