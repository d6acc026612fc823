"""Where a server is, and how to sign in to it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ...ontology.errors import BackendError


class OutsideServer:
    """A server that somebody else runs."""

    is_local = False
    has_spares = False

    def is_current(self, endpoint: "Endpoint") -> bool:
        return True

    def note_use(self) -> None:
        """An outside server is never stopped for being idle."""

    def cause_of_death(self) -> None:
        """Its log is not ours to read."""

    def discard_logs(self) -> None:
        """An outside server's logs belong to its operator."""


@dataclass(frozen=True)
class Endpoint(OutsideServer):
    """An address with its credentials. By itself, it is an outside server with one address."""

    url: str
    database: str
    user: str
    password_file: Path
    seal: str | None = None
    """Tells one start of a local server from another."""

    def password(self) -> str:
        try:
            return self.password_file.read_text(encoding="utf-8-sig").strip("\r\n")
        except (OSError, UnicodeError) as error:
            raise BackendError(
                f"cannot read the database's password from {self.password_file}.",
                hint="Point ARCADEDB_PASSWORD_FILE at a UTF-8 file that holds it.",
                code="no-password",
            ) from error

    def reach(self, after_failure: bool = False) -> "Endpoint":
        return self


class Server(Protocol):
    @property
    def is_local(self) -> bool:
        """Whether ontopin runs it, and so chose its database's name and its user's rights."""
        ...

    @property
    def has_spares(self) -> bool:
        """Whether it has other addresses to turn to."""
        ...

    def reach(self, after_failure: bool = False) -> Endpoint:
        """Where the server listens now. A local server is started first, if it is not running."""
        ...

    def is_current(self, endpoint: Endpoint) -> bool:
        """Whether the server at this endpoint still works on the project's files."""
        ...

    def note_use(self) -> None: ...

    def cause_of_death(self) -> BackendError | None:
        """Why it dropped a request, if trying again would end the same way."""
        ...

    def discard_logs(self) -> None:
        """Delete its write-ahead log and its messages, which may hold any text that it was sent."""
        ...
