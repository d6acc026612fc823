"""The axis of a chart's numbers. A position on it is a percentage of its height, from the top."""

import math
from collections.abc import Collection
from decimal import Context, Decimal
from typing import NamedTuple

_MOST_STEPS = 6
_FINEST_SPREAD = Decimal("1e-12")


class NumberAxis(NamedTuple):
    levels: list[Decimal]
    """Round numbers at equal steps, from the top down."""

    @classmethod
    def around(cls, numbers: Collection[Decimal]) -> "NumberAxis":
        """It takes in zero, unless that would flatten the lines, as with 1,001 to 1,004."""
        low, high = min(numbers), max(numbers)
        size = max(abs(low), abs(high))
        if not size * _FINEST_SPREAD < high - low < size / 4:
            low, high = min(low, Decimal(0)), max(high, Decimal(0 if size else 1))
        least = (high - low) / _MOST_STEPS
        if all(number == number.to_integral_value() for number in numbers):
            least = max(least, Decimal(1))  # There is no half of a person.
        steps = (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10))
        step = next(step for step in steps if step >= least).normalize()
        multiples = range(math.ceil(high / step), math.floor(low / step) - 1, -1)
        return cls([n * step for n in multiples])

    def y(self, number: Decimal) -> float:
        top, bottom = self.levels[0], self.levels[-1]
        return round(float(100 * (top - number) / (top - bottom)), 2)


def number_text(number: Decimal) -> str:
    """`52,000.5`, and an exponent only where the digits would be too many to read."""
    if number and not -7 < number.adjusted() < 15:
        return f"{number.normalize():e}"
    return f"{number:,f}"


def rounded_text(number: Decimal) -> str:
    """An average may have twenty decimals. It keeps two, or six digits if that is more."""
    rounded = Context(prec=max(number.adjusted() + 3, 6)).plus(number)
    return number_text(number) if rounded == number else f"≈{number_text(rounded)}"
