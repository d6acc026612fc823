"""The end of an erasure: the copies of its text that lie outside the ledger and the live graph."""

from pathlib import Path
from shutil import rmtree

from ...pinning.ports.backend import Backend
from ...pinning.read.ledger import Ledger
from .journals import forget_erased_everywhere


def remove_copies(ledger: Ledger, backend: Backend, state_folder: Path | None) -> None:
    """Until this has run to its end, the backend knows that there may be remnants."""
    if state_folder:
        rmtree(state_folder / "sparql", ignore_errors=True)  # Earlier releases kept views there.
        forget_erased_everywhere(state_folder, ledger)
    backend.wipe()
