"""What the environment chooses: the backend, and how to reach it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ..ontology.errors import BackendError
from .storage.arcadedb.endpoint import Endpoint
from .storage.arcadedb.server import DATABASE

_URL = r"^https?://([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?(/[^\s@?#]*)?$"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True)

    pin_backend: Literal["arcadedb", "memory"] = "arcadedb"
    # No user or password in the URL, which is shown in errors.
    arcadedb_url: Annotated[str, Field(pattern=_URL)] | None = None
    arcadedb_password_file: Path | None = None
    arcadedb_user: str = "root"
    arcadedb_database: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")] = DATABASE
    ontopin_db_idle_seconds: Annotated[float, Field(gt=0)] = 600
    ontopin_db_memory: Annotated[str, Field(pattern=r"^[0-9]+[mMgG]$")] = "2g"

    def outside_server(self) -> Endpoint | None:
        if self.arcadedb_url is None:
            return None
        if self.arcadedb_password_file is None:
            raise BackendError(
                "ARCADEDB_URL is set, and ARCADEDB_PASSWORD_FILE is not.",
                hint="Point it at a file that holds the server's password.",
                code="bad-setting",
            )
        url = self.arcadedb_url.rstrip("/")
        return Endpoint(
            url, self.arcadedb_database, self.arcadedb_user, self.arcadedb_password_file
        )


_EXAMPLES = {
    "pin_backend": "arcadedb or memory",
    "arcadedb_url": "like http://db.example.org:2480, with no user or password in it",
    "arcadedb_database": "a name of letters, digits, - and _",
    "ontopin_db_idle_seconds": "a number above 0",
    "ontopin_db_memory": "like 512m or 4g",
}


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise BackendError(
            f"{name.upper()} must be {_EXAMPLES[name]}.", code="bad-setting"
        ) from None
