"""The end of an erasure: the copies of its text that lie outside the ledger and the live graph."""

from pathlib import Path

from ...pinning.ports.backend import Backend
from ...pinning.read.ledger import Ledger
from ..sparql.views import discard_views
from .journals import forget_erased_everywhere


def remove_copies(ledger: Ledger, backend: Backend, state_folder: Path | None) -> None:
    """Until this has run to its end, the backend knows that there may be remnants."""
    if state_folder:
        discard_views(state_folder / "sparql")
        forget_erased_everywhere(state_folder, ledger)
    backend.wipe()
