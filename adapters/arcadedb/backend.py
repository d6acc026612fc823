"""A ledger and a live graph in one ArcadeDB database, so that one transaction changes both."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

from ...ontology.instants import to_micros
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import Entry
from ...pinning.ledger.marks import Mark
from ...pinning.ports.backend import CommitRows
from ...pinning.ports.inspection import Inspector
from ..erasure.remnants import Remnants
from .client import Client
from .endpoint import Server
from .graph import ArcadeGraph
from .ledger import ArcadeLedger
from .probing import require_version
from .run_row import REQUIRE_TURN
from .schema import Lock, Schema
from .statement import Statement
from .turns import ArcadeTurns

# An older server answers 404 to the removal of text, when the erasure is already committed.
_FIRST_THAT_ERASES = "26.10.2"
# A request that was sent again may also arrive late, when another commit has this number.
_IF_COMMIT_IS_STORED = f"""{REQUIRE_TURN};
    LET stored = SELECT commit_hash FROM ProvenanceVertex WHERE commit_number = :number;
    IF ($stored[0].commit_hash = :hash)"""
# With `+ 0`, the planner cannot choose an index that would read all of a commit's rows.
_REMOVE_ELEMENTS = f"""{_IF_COMMIT_IS_STORED} {{
    DELETE FROM PinLedgerEntry WHERE identity_hash IN :keys AND commit_number + 0 = :number;
    DELETE FROM PinLedgerMark WHERE identity_hash IN :keys AND commit_number + 0 = :number;
    UPDATE PinLedgerEntry SET superseded_at = null
        WHERE identity_hash IN :keys AND superseded_at + 0 = :time;
}}"""
_REMOVE_COMMIT = f"""{_IF_COMMIT_IS_STORED} {{
    DELETE FROM ProvenanceVertex WHERE commit_number = :number;
    LET user = SELECT commit_number FROM ProvenanceVertex
        WHERE commit_number < :number AND schema_version = :catalog
        ORDER BY commit_number DESC LIMIT 1;
    IF ($user.size() = 0) {{ DELETE FROM PinCatalog WHERE schema_version = :catalog; }}
}}"""


class ArcadeBackend:
    """It connects at its first use."""

    def __init__(
        self, server: Server, set_up_lock: Lock = nullcontext, state_folder: Path | None = None
    ) -> None:
        self._remnants = Remnants(state_folder)
        self.client = Client(server)
        self._schema = Schema(self.client, set_up_lock)
        self.ledger = ArcadeLedger(self.client, self._schema)
        self.graph = ArcadeGraph(self.client, self._schema)
        self.turns = ArcadeTurns(self.client, self._schema)

    def create(self) -> None:
        self._schema.create()

    def appender(self, rows: CommitRows, token: str) -> Callable[[], None]:
        self._schema.prepare_for(rows.commit)
        statement = Statement(self._schema.subtypes(rows.catalog))
        statement.require_turn(token)
        statement.add_commit(rows)
        return self.client.prepared("opencypher", statement.text, statement.parameters)

    def remove_elements(self, commit: Commit, identity_hashes: Sequence[str], token: str) -> None:
        time = to_micros(commit.recorded_at)
        self._remove(_REMOVE_ELEMENTS, commit, token=token, keys=identity_hashes, time=time)

    def remove_commit(self, commit: Commit, token: str) -> None:
        self._remove(_REMOVE_COMMIT, commit, token=token, catalog=commit.schema_version)

    def _remove(self, script: str, commit: Commit, **parameters: object) -> None:
        self.client.repeatable_script(
            script, number=commit.commit, hash=commit.commit_hash, **parameters
        )

    def replace_entries(self, entries: Sequence[tuple[Entry, Sequence[str]]], token: str) -> None:
        self._remove_text(lambda statement: statement.replace_entries(entries), token)

    def replace_marks(self, marks: Sequence[Mark], token: str) -> None:
        self._remove_text(lambda statement: statement.replace_marks(marks), token)

    def _remove_text(self, add_steps: Callable[[Statement], None], token: str) -> None:
        self._remnants.expect()
        statement = Statement()
        statement.require_turn(token)
        add_steps(statement)
        self.client.command("opencypher", statement.text, statement.parameters)

    def require_erasing(self) -> None:
        if not self.client.server.is_local:
            require_version(self.client.endpoint, _FIRST_THAT_ERASES, "erase")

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
        return ArcadeInspector(self.client, self._schema, self.ledger, self._remnants)

    def close(self) -> None:
        self.client.close()
