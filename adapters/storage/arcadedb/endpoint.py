"""Where a server is, and how to sign in to it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ....ontology.errors import BackendError


@dataclass(frozen=True)
class Endpoint:
    """An outside server is only this: it is always taken to be running."""

    url: str
    database: str
    user: str
    password_file: Path

    def password(self) -> str:
        try:
            return self.password_file.read_text(encoding="utf-8-sig").strip("\r\n")
        except (OSError, UnicodeError) as error:
            raise BackendError(
                f"cannot read the database's password from {self.password_file}.",
                hint="Point ARCADEDB_PASSWORD_FILE at a UTF-8 file that holds it.",
            ) from error

    def reach(self, after_failure: bool = False) -> "Endpoint":
        return self

    def note_use(self) -> None:
        """Nobody is waiting to stop it."""


class Server(Protocol):
    def reach(self, after_failure: bool = False) -> Endpoint:
        """Where it listens now, once it has been started if it can be and has to be."""
        ...

    def note_use(self) -> None: ...
