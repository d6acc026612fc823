"""Local names from the names in a diagram. Stores depend on these, so their results never change.

A name depends on no other element unless two clash. Then each is qualified, and neither keeps the
plain name, so an IRI never passes from one element to another when the model is exported again.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

_CONSTRAINT = re.compile(r"\{([^{}]*)\}")


def class_name(title: str) -> str:
    """`Group of organizations` gives GroupOfOrganizations. Any script's letters are kept."""
    return "".join(word[0].upper() + word[1:] for word in _words(title))


def property_name(title: str) -> str:
    """`GC percentage` gives gcPercentage. UML's constraints, such as {ordered}, are left out."""
    first, *rest = _words(_CONSTRAINT.sub(" ", title)) or [""]
    start = first.lower() if first.isupper() else first[:1].lower() + first[1:]
    return start + class_name(" ".join(rest))


def constraints_in(title: str) -> list[str]:
    """`parts {ordered, subsets members}` gives "ordered" and "subsets members"."""
    parts = (part.strip() for found in _CONSTRAINT.findall(title) for part in found.split(","))
    return [part for part in parts if part]


def mark(element_id: str) -> str:
    """Tells apart elements that nothing else does. Visual Paradigm keeps an id for life."""
    return hashlib.sha256(element_id.encode()).hexdigest()[:8]


def distinct(
    choices: Mapping[str, Sequence[str]], key: Callable[[str], str] = str
) -> dict[str, str]:
    """For each id, the first of its choices that no other id wants as much."""
    chosen: dict[str, str] = {}
    taken: set[str] = set()
    for rank in range(max(map(len, choices.values()), default=0)):
        wanted = {id: names[rank] for id, names in choices.items() if id not in chosen}
        demand = Counter(map(key, wanted.values()))
        for id, name in wanted.items():
            is_free = demand[key(name)] == 1 and key(name) not in taken
            if is_free or rank == len(choices[id]) - 1:
                chosen[id] = name
        taken.update(demand)
    return chosen


def _words(title: str) -> list[str]:
    # A regular expression's \w would drop the vowel signs of scripts such as Devanagari.
    text = unicodedata.normalize("NFC", title)
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
