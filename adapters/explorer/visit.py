"""A page's address: reading the two times as people type them, and making every link."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from fastapi import Request

from ...ontology.errors import InputError
from ...ontology.names import quoted, suggestion
from ..http.parameters import typed_time

ROOT = "/explore"
STANDPOINT = ("valid_at", "known_at", "model")
"""The parameters that every page takes, and that every link keeps."""

_CURSORS = ("offset", "last")
_COMMIT = re.compile(r"(?:commit ?|#)([0-9]+)", re.IGNORECASE)
_NOW = re.compile(r"now(, commit [0-9]+)?", re.IGNORECASE)
_IN_UTC = re.compile(r"([0-9-]{10})[T ]([0-9:.]{5,})(?: ?UTC)?", re.IGNORECASE)


def read_time(typed: str) -> str | None:
    """Accepts any time that a page prints. As on the pages, a time of day is in UTC."""
    text = " ".join(typed.split())
    if _NOW.fullmatch(text):
        return None
    if time := _IN_UTC.fullmatch(text):
        return f"{time[1]}T{time[2]}Z"
    return typed_time(text)


def _read_known(typed: str) -> str | None:
    commit = _COMMIT.fullmatch(typed.strip())
    return commit[1] if commit else read_time(typed)


def refuse_unknown(request: Request, known: Collection[str]) -> None:
    """Refuse an unknown or repeated parameter: a misspelt `valid_at` would show the wrong time."""
    given = request.query_params
    for name in given:
        if name not in known and not name.startswith("$"):
            raise InputError(
                f"this page has no parameter {quoted(name)}.",
                hint=suggestion(name, known) or "Take it out of the address.",
                code="bad-parameter",
            )
        if len(given.getlist(name)) > 1:
            raise InputError(
                f"{quoted(name)} is given twice.", hint="Keep one.", code="bad-parameter"
            )


@dataclass(frozen=True)
class Visit:
    path: str
    parameters: Mapping[str, str]
    """The query parameters other than those of `STANDPOINT`."""
    valid_at: str | None
    known_at: str | None
    model: str | None = None

    @classmethod
    def of(cls, request: Request) -> "Visit":
        given = dict(request.query_params)
        valid_at, known_at = given.pop("valid_at", ""), given.pop("known_at", "")
        model = given.pop("model", "") or None
        # The path of a page that does not exist could read as another site's address.
        path = request.scope["path"] if "route" in request.scope else "/"
        return cls(path, given, read_time(valid_at), _read_known(known_at), model)

    @property
    def question(self) -> dict[str, str]:
        """The parameters without the position in a list, which means nothing at another time."""
        return {name: value for name, value in self.parameters.items() if name not in _CURSORS}

    def to(self, path: str, /, **parameters: object) -> str:
        every = {name: getattr(self, name) for name in STANDPOINT} | parameters
        query = urlencode({k: v for k, v in every.items() if v not in (None, "")}, safe=":/")
        return f"{path}?{query}" if query else path

    def again(self, /, **changes: object) -> str:
        return self.to(self.path, **{**self.question, **changes})

    def element(self, identity_hash: str) -> str:
        return self.to(f"{ROOT}/elements/{identity_hash}")

    def version(self, identity_hash: str, version: int) -> str:
        return self.to(f"{ROOT}/elements/{identity_hash}/versions/{version}")

    def commit(self, number: int) -> str:
        return self.to(f"{ROOT}/commits/{number}")
