"""The options of `checkpoint`, `prove` and `verify`. They work like those of `writes.py`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, cast

from ...ontology.errors import InputError
from ...pinning.ledger.commits import Frozen
from .declaring import Expected, Option, Options
from .reads import PointOptions
from .values import FilePath

_File = Annotated[FilePath | None, Expected("a path")]
Document = Annotated[FilePath | Frozen, Expected("a path, or what `prove` returned")]


class SigningOptions(Options, total=False):
    """For `checkpoint`."""

    key: Annotated[_File, Option("The private key that signs. It is required.", "FILE")]
    output: Annotated[_File, Option("Write the JSON to this file.", "FILE")]


class ProveOptions(SigningOptions, PointOptions, total=False):
    """For `prove`."""


class PublicKeyOptions(Options, total=False):
    public_key: Annotated[_File, Option("The public key of whoever signed it.", "FILE")]


class VerifyOptions(PublicKeyOptions, total=False):
    checkpoint: Annotated[
        FilePath | Frozen | None,
        Expected("a path, or what `checkpoint` returned"),
        Option(
            "A checkpoint. History up to it must be unchanged, and no later commit may be dated "
            "before it.",
            "FILE",
        ),
    ]


def file_in(options: Mapping[str, object], name: str) -> Path:
    """One of the options that a verb cannot do without."""
    if not (given := options.get(name)):
        flag = f"--{name.replace('_', '-')}"
        problem = f"the {name.replace('_', ' ')} is missing."
        raise InputError(problem, hint=f"Add {flag} FILE ({name}=...).", code="bad-argument")
    return Path(cast(FilePath, given))
