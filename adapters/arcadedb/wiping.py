"""Removing from the local server's files what deleted and rewritten records have left there."""

import logging

from ...codegen.schema import COMMIT_PROPERTIES, LEDGER_PROPERTIES, MARK_PROPERTIES
from .client import Client
from .schema import Schema

_OWN_KEYS = {
    *LEDGER_PROPERTIES,
    *COMMIT_PROPERTIES,
    *MARK_PROPERTIES,
    "superseded_at",
    "format_version",
    "role_name",
}
_KEYS_THAT_STAY = _OWN_KEYS - {"mentions", "canonical_payload", "mark_text"}


def wipe(client: Client, schema: Schema) -> None:
    if not client.server.is_local:
        logging.getLogger("ontopin").warning(
            "the files of ArcadeDB at %s still hold erased text, until its operator has done "
            "what docs/erasure.md says under An outside server.",
            client.endpoint.url,
        )
        return
    schema.mend()
    # A deleted key stays in its index's file. Users may have indexed typed columns, too.
    for name in _indexes_of_values(client):
        client.maintain(f"REBUILD INDEX `{name}`")
    # A large record that shrinks or goes leaves its tail in pages that nothing else rewrites.
    client.maintain("CHECK DATABASE COMPRESS")
    client.server.discard_logs()


def _indexes_of_values(client: Client) -> list[str]:
    """A type's index is listed, and then its part for each bucket."""
    return [
        index["name"]
        for index in client.query("SELECT FROM schema:indexes")
        if "associatedBucketId" not in index
        if any(not _KEYS_THAT_STAY.issuperset(keys) for keys in index["properties"])
    ]
