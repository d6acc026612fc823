"""From a gUFO ontology to a validated, bitemporal, provenance-stamped graph.

The names below are the whole public API. Every other module may change between releases.
"""

from .adapters.project import open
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
from .pinning.elements import BelievedElement, PinnedElement, RelatorInstance, RoleBinding
from .pinning.pinner import PinResult
from .pinning.provenance import Commit, ProvenanceStamp, Source
from .shapes.loading import load_catalog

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
    "RefusedError",
    "RelatorInstance",
    "RoleBinding",
    "Source",
    "load_catalog",
    "open",
]
