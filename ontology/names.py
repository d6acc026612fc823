"""Short names from IRIs. Hashes depend on these, so their results never change."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache

_IRI = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20\x7f<>"{}|\\^`\ud800-\udfff]*')
_WORD = re.compile(r"[^\W_]+")
_INITIALS = re.compile(r"[A-Z](?![a-zß-ÿ])|xsd:|rdfs?:")
_VOWEL_LETTER = re.compile(r"[AEFHILMNORSX]", re.IGNORECASE)
_VOWEL_SOUND = re.compile(
    r"(?!eu|ewe|one(?!r)|once|uni(?![dmn])|u[^aeioun][aeiou])[aeiouà-æè-ïò-öø-ü]"
    r"|hour|hono|hones|heir|8",
    re.IGNORECASE,
)


def is_iri(text: str) -> bool:
    """Whether the text is an absolute IRI that every RDF syntax can hold."""
    return _IRI.fullmatch(text) is not None


@lru_cache(maxsize=65_536)
def local_name(iri: str) -> str:
    trimmed = iri.rstrip("#/:")
    cut = max(trimmed.rfind("#"), trimmed.rfind("/"))
    return trimmed[(cut if cut >= 0 else trimmed.rfind(":")) + 1 :]


def namespace_of(iri: str) -> str:
    return iri[: iri.rfind(local_name(iri))]


@lru_cache(maxsize=65_536)
def words(name: str) -> tuple[str, ...]:
    """`hasXSDDate` and `has-xsd_date` both give has, xsd, date."""
    found: list[str] = []
    for run in _WORD.findall(name):
        start = 0
        for at in range(1, len(run)):
            if run[at].isupper() and (run[at - 1].islower() or run[at + 1 : at + 2].islower()):
                found.append(run[start:at].lower())
                start = at
        found.append(run[start:].lower())
    return tuple(found) or ("unnamed",)


def snake_case(name: str) -> str:
    return "_".join(words(name))


def kebab_case(name: str) -> str:
    return "-".join(words(name))


def pascal_case(name: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in words(name))


def folded(name: str) -> str:
    """The name without case, spacing or punctuation, for matching what people type."""
    return "".join(_WORD.findall(name)).casefold()


def with_article(name: str) -> str:
    """`a Person`, `an Adult`, `a User`, `an HTTPRequest`: by the likely sound of its start."""
    is_spelt_out = _INITIALS.match(name) is not None
    sound = _VOWEL_LETTER if is_spelt_out else _VOWEL_SOUND
    return f"{'an' if sound.match(name) else 'a'} {name}"


def quoted(value: object, limit: int = 80) -> str:
    """A value for an error message: quoted, on one line, and cut short."""
    text = str(value)
    return f'"{printable(text[:limit])}{"..." if len(text) > limit else ""}"'


def printable(text: str) -> str:
    """The text with line breaks and terminal control characters escaped."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def cut(text: str, length: int, mark: str = "...") -> str:
    """The text shortened to `length` characters, ending in `mark` if any were dropped."""
    return text if len(text) <= length else text[: length - len(mark)].rstrip() + mark


def counted(number: int, one: str, several: str | None = None) -> str:
    """`1 commit`, `1,200 commits`."""
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error: the nearest choice, or all of a short list."""
    by_folded = {folded(choice): choice for choice in sorted(choices, reverse=True)}
    if close := difflib.get_close_matches(folded(wrong[:200]), by_folded, n=1, cutoff=0.7):
        return f' Did you mean "{by_folded[close[0]]}"?'
    if 0 < len(by_folded) <= 12:
        return f" Choose from: {', '.join(sorted(by_folded.values()))}."
    return ""
