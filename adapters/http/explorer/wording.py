"""Times and long text, as the explorer writes them."""

import re
from datetime import UTC, datetime, time

from ....ontology.names import cut


def when(moment: datetime) -> str:
    """In UTC, to the second. Midnight is shown as its date."""
    utc = moment.astimezone(UTC).replace(tzinfo=None)
    return utc.date().isoformat() if utc.time() == time.min else utc.isoformat(" ", "seconds")


def abridged(text: str, length: int) -> str:
    return cut(text, length, "…")


def shorten(reference: str) -> str:
    """With each digest cut to its start, as people tell hashes apart."""
    return abridged(re.sub(r"\b([0-9a-f]{8})[0-9a-f]{56}\b", r"\1", reference), 200)
