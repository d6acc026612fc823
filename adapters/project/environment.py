"""What the environment chooses: the backend, and how to reach it."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ...ontology.errors import BackendError
from ...pinning.ledger.limits import WAIT_SECONDS
from ..arcadedb.endpoint import Endpoint
from ..arcadedb.server import DATABASE

_URL = re.compile(
    r"(?P<origin>https?://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:(?P<port>[0-9]{1,5}))?)"
    r"(?P<path>/[^\s@?#]*)?",
    re.IGNORECASE | re.ASCII,
)
_HIGHEST_PORT = 65_535


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True)

    pin_backend: Literal["arcadedb", "memory"] = "arcadedb"
    arcadedb_url: Annotated[str | None, Field(repr=False)] = None
    arcadedb_password_file: Path | None = None
    arcadedb_user: str = "root"
    arcadedb_database: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")] = DATABASE
    ontopin_db_idle_seconds: Annotated[float, Field(gt=0)] = 600
    ontopin_db_memory: Annotated[str, Field(pattern=r"^[0-9]+[mMgG]$")] = "2g"
    ontopin_wait_seconds: Annotated[float, Field(ge=0)] = WAIT_SECONDS

    def outside_endpoints(self) -> list[Endpoint]:
        """An endpoint for each address in ARCADEDB_URL. Without any, the local server is used."""
        if self.arcadedb_url is None:
            return []
        urls = _addresses_in(self.arcadedb_url)
        if self.arcadedb_password_file is None:
            raise BackendError(
                "ARCADEDB_URL is set, and ARCADEDB_PASSWORD_FILE is not.",
                hint="Point it at a file that holds the server's password.",
                code="bad-setting",
            )
        return [
            Endpoint(url, self.arcadedb_database, self.arcadedb_user, self.arcadedb_password_file)
            for url in urls
        ]


def _addresses_in(text: str) -> list[str]:
    """A bad address may hold a password, so the error gives only its position in the list."""
    written = [part.strip() for part in text.split(",") if part.strip()] or [""]
    urls: list[str] = []
    for place, address in enumerate(written, 1):
        parts = _URL.fullmatch(address)
        if not parts or int(parts["port"] or 0) > _HIGHEST_PORT or "://" in (parts["path"] or ""):
            which = f": address {place} of {len(written)}" if len(written) > 1 else ""
            raise BackendError(
                f"ARCADEDB_URL{which} must be like http://db.example.org:2480, with no user or "
                "password in it.",
                hint="Put commas between several addresses.",
                code="bad-setting",
            )
        urls.append(parts["origin"].lower() + (parts["path"] or "").rstrip("/"))
    return list(dict.fromkeys(urls))


_EXAMPLES = {
    "pin_backend": "arcadedb or memory",
    "arcadedb_database": "a name of letters, digits, - and _",
    "ontopin_db_idle_seconds": "a number above 0",
    "ontopin_db_memory": "like 512m or 4g",
    "ontopin_wait_seconds": "a number of seconds, from 0 up",
}


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise BackendError(
            f"{name.upper()} must be {_EXAMPLES[name]}.", code="bad-setting"
        ) from None
