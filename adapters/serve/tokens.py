"""A project's named tokens. Only their hashes are kept."""

import os
import re
import secrets
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from ...ontology.errors import BackendError, InputError, NotFoundError
from ...ontology.names import quoted, suggestion
from ...pinning.ledger.commits import Frozen

PREFIX = "ontopin_"
"""It lets people and scanners tell a token when they see one."""
MAX_NAME_LENGTH = 200

_GIVEN_TOKEN = re.compile(rb"[!-~]{16,1024}")


class NamedToken(Frozen):
    name: str
    read_only: bool
    feeds: tuple[str, ...]
    created_at: AwareDatetime
    sha256: str


_FILE = TypeAdapter(list[NamedToken])


def new_token() -> str:
    return PREFIX + secrets.token_hex(24)


def hash_of(token: bytes) -> str:
    """A token is too long to guess, so it needs no salt and no slow hash."""
    return sha256(token).hexdigest()


class Tokens:
    """The file is read at each use, so a change reaches a running service at once."""

    def __init__(self, state_folder: Path) -> None:
        self._path = state_folder / "tokens.json"

    def all(self) -> list[NamedToken]:
        try:
            return _FILE.validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return []
        except (OSError, ValidationError) as error:
            raise BackendError(
                f"{self._path} cannot be read, so no named token works.",
                hint="Restore it, or delete it and add the tokens again.",
                code="bad-tokens",
            ) from error

    def add(self, name: str, read_only: bool = False, feeds: Sequence[str] = ()) -> str:
        """Return the new token. It cannot be had again."""
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
            raise InputError(
                f"{quoted(name)} cannot be a token's name.",
                hint=f"Give up to {MAX_NAME_LENGTH} characters, with no space at either end.",
            )
        if read_only and feeds:
            raise InputError(
                "--feed says where a token may write, and --read-only that it may not.",
                hint="Leave out one of them. Every token can read the whole store.",
            )
        token = new_token()
        with self._changing() as tokens:
            if any(each.name == name for each in tokens):
                raise InputError(
                    f"there is a token named {quoted(name)} already.",
                    hint="Choose another name, or revoke that token first.",
                    code="token-exists",
                )
            tokens.append(
                NamedToken(
                    name=name,
                    read_only=read_only,
                    feeds=tuple(dict.fromkeys(feeds)),
                    created_at=datetime.now(UTC).replace(microsecond=0),
                    sha256=hash_of(token.encode()),
                )
            )
        return token

    def revoke(self, name: str) -> None:
        with self._changing() as tokens:
            names = [each.name for each in tokens]
            if name not in names:
                shown = "by that name" if name.startswith(PREFIX) else f"named {quoted(name)}"
                raise NotFoundError(
                    f"there is no token {shown}.",
                    hint=suggestion(name, names) or "`ontopin token list` gives the names.",
                )
            del tokens[names.index(name)]

    @contextmanager
    def _changing(self) -> Generator[list[NamedToken]]:
        with _lock_beside(self._path):
            yield (tokens := self.all())
            _write_privately(self._path, _FILE.dump_json(tokens, indent=2))


def read_token(path: Path) -> str:
    with path.open("rb") as file:
        token = file.read(4096).removeprefix(b"\xef\xbb\xbf").strip()
    if not _GIVEN_TOKEN.fullmatch(token):
        raise InputError(
            f"{path}: a token is one line of 16 to 1,024 ASCII characters, without spaces, in a "
            "UTF-8 file.",
            hint="Make one with `openssl rand -hex 32`.",
        )
    return token.decode()


def own_token_file(state_folder: Path) -> Path:
    """The file of the token that `serve` makes for the project's owner. It lasts until deleted."""
    path = state_folder / "token"
    with _lock_beside(path):
        if not path.exists():
            _write_privately(path, f"{new_token()}\n".encode())
    return path


@contextmanager
def _lock_beside(path: Path) -> Generator[None]:
    from filelock import FileLock

    with FileLock(path.with_name("tokens.lock")):
        yield


def _write_privately(path: Path, content: bytes) -> None:
    """A reader finds the old content or the new, and a revocation survives a power cut."""
    draft = path.with_name(f"{path.name}.part")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
