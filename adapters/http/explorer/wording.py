"""Times, counts and long text, as the explorer writes them."""

import re
from datetime import datetime

from ....ontology.instants import instant_text


def when(moment: datetime) -> str:
    """In UTC, to the second. Midnight is shown as its date."""
    text = instant_text(moment)
    return text[:10] if text.endswith("T00:00:00Z") else f"{text[:10]} {text[11:19]}"


def exact(moment: datetime) -> str:
    """The shortest text that reads back as this very moment."""
    return instant_text(moment).removesuffix("T00:00:00Z")


def count(number: int, one: str, several: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def shorten(reference: str) -> str:
    """With each digest cut to its start, as people tell hashes apart."""
    return cut(re.sub(r"\b([0-9a-f]{8})[0-9a-f]{56}\b", r"\1", reference), 200)
