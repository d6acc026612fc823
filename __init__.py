"""From a gUFO ontology to a validated, bitemporal, provenance-stamped graph.

The names below are the whole public API. Every other module may change between releases.
"""

import importlib
from typing import TYPE_CHECKING

from .adapters.api import PinStore
from .adapters.api.proving import verify_proof
from .adapters.files.frames.snapshot import Snapshot
from .adapters.project.project import load_catalog, open
from .adapters.sparql.results import QueryResult, QueryTimeoutError
from .ontology.catalog import Catalog
from .ontology.errors import (
    BackendError,
    ConflictError,
    Fault,
    InputError,
    ModelError,
    NotFoundError,
    OntopinError,
    RefusedError,
)
from .pinning.gate.results import FeedResult, PinResult, Progress
from .pinning.ledger.commits import Commit, Extract, ProvenanceStamp, Source
from .pinning.ledger.elements import (
    BelievedElement,
    Erasure,
    Origin,
    PinnedElement,
    RelatorInstance,
    RoleBinding,
)
from .pinning.ledger.records import Rejection
from .pinning.ports.inspection import Damage
from .pinning.read.blame import Blame
from .pinning.read.differences import Difference, ValueChange
from .pinning.read.lineage import Lineage, LineageStep

if TYPE_CHECKING:
    from .adapters import hindsight
    from .adapters.api import repair
    from .adapters.sparql.named import NamedQuery
    from .pinning.bundles.bundles import ExportResult
    from .pinning.bundles.importing import ImportResult
    from .pinning.bundles.merge_plans import ImportConflict
    from .pinning.checks.validating import Violation
    from .pinning.erasure.erasing import EraseResult
    from .pinning.feeds.reports import Conflict, FeedSummary, OtherValue
    from .pinning.integrity.rebuilding import RebuildResult
    from .pinning.integrity.verifying import Verification
    from .pinning.live_graph.catching_up import CatchUpResult
    from .pinning.matching.source_ids import UnmatchedRow
    from .pinning.migration.migrating import MigrationResult
    from .pinning.migration.tally import SchemaChange
    from .pinning.proofs.checking import ProofVerification
    from .pinning.proofs.documents import Checkpoint, Proof, ProvedRow, ProvedVersion
    from .pinning.read.following import ChangedElement

__all__ = [
    "BackendError",
    "BelievedElement",
    "Blame",
    "Catalog",
    "CatchUpResult",
    "ChangedElement",
    "Checkpoint",
    "Commit",
    "Conflict",
    "ConflictError",
    "Damage",
    "Difference",
    "EraseResult",
    "Erasure",
    "ExportResult",
    "Extract",
    "Fault",
    "FeedResult",
    "FeedSummary",
    "ImportConflict",
    "ImportResult",
    "InputError",
    "Lineage",
    "LineageStep",
    "MigrationResult",
    "ModelError",
    "NamedQuery",
    "NotFoundError",
    "OntopinError",
    "Origin",
    "OtherValue",
    "PinResult",
    "PinStore",
    "PinnedElement",
    "Progress",
    "Proof",
    "ProofVerification",
    "ProvedRow",
    "ProvedVersion",
    "ProvenanceStamp",
    "QueryResult",
    "QueryTimeoutError",
    "RebuildResult",
    "RefusedError",
    "Rejection",
    "RelatorInstance",
    "RoleBinding",
    "SchemaChange",
    "Snapshot",
    "Source",
    "UnmatchedRow",
    "ValueChange",
    "Verification",
    "Violation",
    "hindsight",
    "load_catalog",
    "open",
    "repair",
    "verify_proof",
]

# These load on demand, so that a program pays only for what it uses.
_LATE_MODULES = {"hindsight": ".adapters.hindsight", "repair": ".adapters.api.repair"}
_LATE_NAMES = {
    "CatchUpResult": ".pinning.live_graph.catching_up",
    "ChangedElement": ".pinning.read.following",
    "Checkpoint": ".pinning.proofs.documents",
    "Conflict": ".pinning.feeds.reports",
    "FeedSummary": ".pinning.feeds.reports",
    "OtherValue": ".pinning.feeds.reports",
    "EraseResult": ".pinning.erasure.erasing",
    "ExportResult": ".pinning.bundles.bundles",
    "ImportConflict": ".pinning.bundles.merge_plans",
    "ImportResult": ".pinning.bundles.importing",
    "NamedQuery": ".adapters.sparql.named",
    "Proof": ".pinning.proofs.documents",
    "ProofVerification": ".pinning.proofs.checking",
    "ProvedRow": ".pinning.proofs.documents",
    "ProvedVersion": ".pinning.proofs.documents",
    "RebuildResult": ".pinning.integrity.rebuilding",
    "MigrationResult": ".pinning.migration.migrating",
    "SchemaChange": ".pinning.migration.tally",
    "UnmatchedRow": ".pinning.matching.source_ids",
    "Verification": ".pinning.integrity.verifying",
    "Violation": ".pinning.checks.validating",
}


def __getattr__(name: str) -> object:
    if name in _LATE_MODULES:
        return importlib.import_module(_LATE_MODULES[name], __name__)
    if name in _LATE_NAMES:
        return getattr(importlib.import_module(_LATE_NAMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
