"""What the index of feeds' members keeps of a statement."""

import orjson

from ..ledger.identity import Name
from ..ledger.marks import Mark
from ..ports.members import UNKNOWN, Said
from .statements import DROPPED, digest_of

_SOURCE_KEYS = ("at", "model")


def said_in(mark: Mark) -> Said:
    if mark.value is None:
        return Said(mark.at, is_withdrawn=True)
    if mark.value == DROPPED:
        return Said(mark.at)
    fields = orjson.loads(mark.value)
    rows = fields.get("rows", ())
    models = {row.get("model", row["at"][2] if len(row["at"]) > 2 else 0) for row in rows}
    said, own = Said(mark.at, UNKNOWN), fields.get("own")
    if len(models) == 1 and not fields.get("partial"):
        sayings = [{key: row[key] for key in row if key not in _SOURCE_KEYS} for row in rows]
        digest = digest_of(sayings, fields.get("patch", False), own)
        said = Said(mark.at, digest, models.pop() or mark.commit)
    if own:
        said = said._replace(own=Name(*own).key, element=Name(*fields["element"]))
    return said._replace(via={key for row in rows for key in row.get("via", ())})
