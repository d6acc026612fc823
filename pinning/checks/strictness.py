"""How much of what breaks the model a write refuses."""

from enum import Enum


class Strictness(Enum):
    """Its values are those of the option `strict`. What a level does not refuse, it warns of.

    A job that outlives its person is a contradiction. A Spouse whose marriage has not been loaded
    is only incomplete. A record that is wrong in itself is refused at every level.
    """

    LENIENT = False
    """Refuses neither."""
    DEFAULT = None
    """Refuses a contradiction."""
    STRICT = True
    """Refuses both."""

    def unless_given(self, strict: bool | None) -> "Strictness":
        """A write's own option outranks the store's."""
        return self if strict is None else Strictness(strict)

    def refuses(self, *, is_incomplete: bool = False) -> bool:
        return self is Strictness.STRICT if is_incomplete else self is not Strictness.LENIENT
