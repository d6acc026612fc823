"""Taking erased values out of Hindsight's journals, which `erase` does with no server at hand."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ...ontology.errors import BackendError
from ...pinning.ledger.entries import PAST
from ...pinning.ledger.marks import ERASED, Mark
from ...pinning.read.ledger import Ledger

FORGOTTEN = "erased"
"""Stands for the text and the tags in the outline of a document whose version was erased."""

# An outline's metadata and tags are values. Its document is made due, so the next sync deletes it.
_FORGET = f"""
    UPDATE documents SET
        outline = json_object(
            'content', :forgotten,
            'document_id', json_extract(outline, '$.document_id'),
            'tags', json_array(:forgotten)),
        status = CASE status WHEN 'sending' THEN status ELSE 'unknown' END,
        due = {PAST}
    WHERE identity_hash = :key
        AND json_extract(outline, '$.metadata.version_iri') LIKE '%/' || :version"""


def forget_erased(journal: sqlite3.Connection, marks: Sequence[Mark]) -> None:
    rows = (
        {"forgotten": FORGOTTEN, "key": m.identity_hash, "version": m.topic.removeprefix(ERASED)}
        for m in marks
    )
    with journal:
        journal.executemany(_FORGET, rows)
    journal.execute("VACUUM")  # Replaced outlines stay in the file's free pages until then.


def forget_erased_everywhere(folder: Path, ledger: Ledger) -> None:
    for path in folder.glob("hindsight-*.sqlite"):
        try:
            with closing(sqlite3.connect(path, timeout=30)) as journal:
                forget_erased(journal, ledger.erasures())
        except sqlite3.DatabaseError as error:
            raise BackendError(
                f"{path}: {error}, so it may still hold erased text.",
                hint="If it is damaged, delete it. Then run this again.",
                code="unfinished-erasure",
            ) from error
