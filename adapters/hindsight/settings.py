"""Hindsight's address, bank and token, as the environment gives them."""

import re
from pathlib import Path

import httpx
from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from ...ontology.errors import BackendError


class HindsightSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HINDSIGHT_", env_ignore_empty=True, frozen=True)

    url: str = ""
    bank: str = ""
    token_file: Path | None = None


def checked_url(text: str) -> httpx.URL:
    """The URL is shown in errors, so it may not contain a user, password or query."""
    try:
        url = httpx.URL(text.strip().rstrip("/"))
    except httpx.InvalidURL:
        url = httpx.URL()
    is_web_address = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    if not is_web_address or url.userinfo or url.query or url.fragment:
        raise BackendError(
            "Hindsight's address is missing or cannot be used.",
            hint="Set HINDSIGHT_URL to one like http://127.0.0.1:8888, "
            "with no user, password or query in it.",
            code="bad-setting",
        )
    return url


def checked_bank(name: str) -> str:
    if not name.strip(". ") or "/" in name or not name.isprintable():
        raise BackendError(
            "the memory bank's name is missing or cannot be used.",
            hint="Set HINDSIGHT_BANK to a name like my-project.",
            code="bad-setting",
        )
    return name


def read_token(file: Path) -> SecretStr:
    """No error names the file, in case the token itself was given in its place."""
    try:
        token = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise BackendError(
            f"cannot read the file that HINDSIGHT_TOKEN_FILE names: {error.strerror}.",
            code="bad-setting",
        ) from None
    # Checked here because httpx would quote a bad header in its error.
    if not re.fullmatch(r"[!-~]+", token):
        raise BackendError(
            "the file that HINDSIGHT_TOKEN_FILE names does not hold a token.",
            hint="Save it as UTF-8, with only the token: one line of ASCII, with no spaces.",
            code="bad-setting",
        )
    return SecretStr(token)
