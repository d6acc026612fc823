"""Times and long text, as the explorer writes them."""

import re
from collections.abc import Mapping
from datetime import datetime
from urllib.parse import unquote

from ...ontology.instants import shortest_instant_text
from ...ontology.names import cut

_LOCAL_NAME = re.compile(r"\w([\w.-]*[\w-])?")


def when(moment: datetime) -> str:
    """In UTC, and exact, so that it can be typed back. Midnight is shown as its date."""
    return shortest_instant_text(moment).replace("T", " ").removesuffix("Z")


def curie(iri: str, prefixes: Mapping[str, str]) -> str:
    """The IRI in SPARQL syntax: with the prefix that makes it shortest, or in angle brackets."""
    rests = ((name, iri[len(base) :]) for name, base in prefixes.items() if iri.startswith(base))
    fits = (f"{name}:{rest}" for name, rest in rests if _LOCAL_NAME.fullmatch(rest))
    return min(fits, key=len, default=f"<{iri}>")


def abridged(text: str, length: int) -> str:
    return cut(text, length, "…")


def file_name(iri: str) -> str:
    """A file goes by its own name, without its folders. Any other source keeps its IRI."""
    if not iri.startswith("file:"):
        return abridged(iri, 160)
    name = unquote(iri.rpartition("/")[2])
    # The names of extracts tend to differ at their ends, in a date or a number.
    return name if len(name) <= 40 else f"{name[:20]}…{name[-19:]}"


def shorten(reference: str) -> str:
    """The reference with each SHA-256 digest cut to its first eight characters."""
    return abridged(re.sub(r"\b([0-9a-f]{8})[0-9a-f]{56}\b", r"\1", reference), 200)
