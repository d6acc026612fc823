"""The keywords of `store.pin`, apart from the readers so that importing them costs nothing."""

import os
from collections.abc import Mapping

from ....pinning.store import RunOptions


class FileOptions(RunOptions, total=False):
    type: str | None
    """Of a table's rows, and of JSON records that name none."""
    format: str | None
    """By default, as each file's name ends."""
    map: Mapping[str, str | None] | None
    """A table's columns to the names that they stand for; `None` drops one."""
    date_format: str | None
    """How a table writes dates: `DD/MM/YYYY`, or a pattern for `strptime`."""
    decimal: str | None
    """A table's decimal mark: `.` or `,`."""
    encoding: str | None
    rejects: str | os.PathLike[str] | None
    """With this, the sound records are pinned and the others are written there."""
