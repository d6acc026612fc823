"""From a gUFO ontology to a validated, bitemporal, provenance-stamped graph.

The names below are the whole public API. Every other module may change between releases.
"""

import importlib
from typing import TYPE_CHECKING

from .adapters.project import open
from .adapters.sparql.results import QueryResult, QueryTimeoutError
from .adapters.store import PinStore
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
from .pinning.model.commits import Commit, ProvenanceStamp, Source
from .pinning.model.elements import BelievedElement, PinnedElement, RelatorInstance, RoleBinding
from .pinning.write.run import PinResult
from .shapes.loading import load_catalog

if TYPE_CHECKING:
    from .adapters import hindsight

__all__ = [
    "BackendError",
    "BelievedElement",
    "Catalog",
    "Commit",
    "ConflictError",
    "Fault",
    "InputError",
    "ModelError",
    "NotFoundError",
    "OntopinError",
    "PinResult",
    "PinStore",
    "PinnedElement",
    "ProvenanceStamp",
    "QueryResult",
    "QueryTimeoutError",
    "RefusedError",
    "RelatorInstance",
    "RoleBinding",
    "Source",
    "hindsight",
    "load_catalog",
    "open",
]


def __getattr__(name: str) -> object:
    # On demand, so that pinning and queries never load it.
    if name == "hindsight":
        return importlib.import_module(".adapters.hindsight", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
