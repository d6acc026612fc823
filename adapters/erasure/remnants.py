"""Noting that erased text may still lie in files, in a way that outlasts a crash."""

import os
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ..state.folder import ensure_state_folder


class Remnants:
    """Each erasure has a note of its own, so that one clean-up cannot vouch for a later erasure.

    With no folder, the notes last as long as the process.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._names: set[str] = set()

    def expect(self) -> None:
        """Call it just before text is removed, so that an erasure that is refused leaves none."""
        name = f"{uuid4().hex}.erasing"
        if self._folder is None:
            self._names.add(name)
            return
        ensure_state_folder(self._folder)
        with (self._folder / name).open("wb") as note:
            os.fsync(note.fileno())

    def are_expected(self) -> bool:
        return bool(self._names or self._notes())

    @contextmanager
    def being_removed(self) -> Generator[None]:
        names, notes = set(self._names), self._notes()
        yield
        self._names -= names
        for note in notes:
            note.unlink(missing_ok=True)

    def _notes(self) -> list[Path]:
        return list(self._folder.glob("*.erasing")) if self._folder else []
