"""A project's state folder, which holds the local database and its password."""

from pathlib import Path

from ...ontology.errors import BackendError


def ensure_state_folder(folder: Path) -> None:
    """Only its owner may enter it. A project that was deleted is not made again."""
    if folder.is_dir():
        return
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except FileNotFoundError as error:
        raise BackendError(
            f"{folder.parent}: the project's folder has been moved or deleted.",
            hint="Put it back, or open the project where it is now.",
            code="no-project",
        ) from error
    (folder / ".gitignore").write_text("*\n")
