"""A ledger and a live graph in one ArcadeDB database, so that one transaction changes both."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ...pinning.ports.backend import Change
from ...pinning.ports.inspection import Inspector
from ..erasure.remnants import Remnants
from .client import Client
from .endpoint import Server
from .graph import ArcadeGraph
from .ledger import ArcadeLedger
from .schema import Schema, Turn
from .statement import Statement


class ArcadeBackend:
    """Connects at its first use."""

    def __init__(
        self,
        server: Server,
        turn: Turn = nullcontext,
        set_up_turn: Turn = nullcontext,
        state_folder: Path | None = None,
    ) -> None:
        self._remnants = Remnants(state_folder)
        self.client = Client(server)
        self._turn = turn
        self._schema = Schema(self.client, set_up_turn)
        self.ledger = ArcadeLedger(self.client, self._schema)
        self.graph = ArcadeGraph(self.client, self._schema)

    def create(self) -> None:
        self._schema.create()

    def appender(self, change: Change) -> Callable[[], None]:
        self._schema.prepare_for(change.commit)
        statement = Statement(self._schema.subtypes(change.catalog))
        statement.add_commit(change)
        send = self.client.prepared("opencypher", statement.text, statement.parameters)

        def append() -> None:
            if change.erased or change.erased_marks:
                self._remnants.expect()
            send()

        return append

    def turn(self) -> AbstractContextManager[object]:
        return self._turn()

    def has_remnants(self) -> bool:
        return self._remnants.are_expected()

    def wipe(self) -> None:
        from .wiping import wipe

        with self._remnants.being_removed():
            wipe(self.client, self._schema)

    def inspector(self) -> Inspector:
        from .inspection import ArcadeInspector

        self._schema.forget()
        self._schema.ensure()
        return ArcadeInspector(self.client, self._schema, self.ledger, self._turn, self._remnants)

    def close(self) -> None:
        self.client.close()
