"""The one gate that counts pass before they leave the workspace's owner."""

import decimal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from phenotype_lib.core.records import estimate_keys, inner_shapes, is_countless, is_ungated

Record = TypeVar("Record")

ROUNDING = 10


@dataclass(frozen=True)
class Gate:
    """Hides counts from 1 to `minimum - 1` and rounds the rest to tens.

    Rounding keeps a total, or the difference between two releases, from giving a hidden count
    away. A minimum of 1 shows exact counts.
    """

    minimum: int = 11
    hides_zero: bool = False

    @property
    def is_exact(self) -> bool:
        return self.minimum <= 1

    def hides(self, count: int) -> bool:
        return count < self.minimum and (count > 0 or self.hides_zero)

    def within(self, patients: int) -> Self:
        """For counts among so many patients. Where they are few, a zero would tell of each."""
        return replace(self, hides_zero=True) if self.hides(patients) else self

    def count(self, count: int) -> int | None:
        """The count as it may be shown, or None if it is hidden."""
        if self.hides(count):
            return None
        if count == 0 or self.is_exact:
            return int(count)
        nearest = (count + ROUNDING // 2) // ROUNDING
        lowest = -(-self.minimum // ROUNDING)  # never round down into the hidden range
        return int(max(nearest, lowest) * ROUNDING)

    def span(self, count: int) -> tuple[int, int]:
        """The least and the most of all counts that are shown as this one is.

        >>> [Gate().span(count) for count in (0, 3, 12, 47)]
        [(0, 0), (1, 10), (11, 24), (45, 54)]
        """
        if (shown := self.count(count)) is None:
            return int(not self.hides_zero), self.minimum - 1
        if shown == 0 or self.is_exact:
            return shown, shown
        least = self.minimum if shown == self.count(self.minimum) else shown - ROUNDING // 2
        return least, shown + ROUNDING // 2 - 1

    def gives_away(self, *splits: Sequence[int]) -> bool:
        """Whether these splits of one total, shown with it, fit together only with a hidden count
        at an end of its range. As 20, 20, 20 and hidden, of 30, they can only be 11, 11, 11 and 1.

        >>> Gate().gives_away([11, 11, 11, 1]), Gate().gives_away([11, 11, 12, 1])
        (True, False)
        """
        shown = [*splits, *([sum(counts)] for counts in splits[:1])]
        ends = [[sum(self.span(n)[end] for n in counts) for counts in shown] for end in (0, 1)]
        return any(
            any(map(self.hides, counts)) and (low == min(ends[1]) or high == max(ends[0]))
            for counts, low, high in zip(shown, *ends, strict=True)
        )

    def share(self, part: int, whole: int) -> float | None:
        """`part / whole` from the rounded counts; None if either side of the split is hidden, or if
        rounding would turn some into all.

        >>> Gate().share(12, 24), Gate().share(24, 24)
        (None, 1.0)
        """
        top, bottom = self.count(part), self.count(whole)
        if top is None or not bottom or self.hides(whole - part):
            return None
        return None if top == bottom and part != whole else top / bottom

    def figure(self, value: float | None) -> float | None:
        """To two significant digits: more would let exact counts be worked out."""
        return value if value is None or self.is_exact else float(f"{value:.2g}")

    def interval(self, low: float, high: float) -> list[float]:
        """Likewise, but rounded outwards, so that it still holds its estimate."""
        if self.is_exact:
            return [low, high]
        ends = ((low, decimal.ROUND_FLOOR), (high, decimal.ROUND_CEILING))
        return [float(decimal.Context(2, way).create_decimal(f"{end:.12g}")) for end, way in ends]

    def text(self, count: int) -> str:
        shown = self.count(count)
        return f"<{self.minimum}" if shown is None else f"{shown:,}"

    def covered(self, record: Record, shape: Any) -> Record:
        """A copy of a record of the type `shape` with its counts gated. A whole number that the
        type does not declare to be something else is taken for a count."""
        return record if self.is_exact else self._covered(record, (shape,))

    def _covered(self, value: Any, shapes: tuple[Any, ...]) -> Any:
        if isinstance(value, dict) and not is_countless(shapes):
            shown = {key: self._covered(v, inner_shapes(shapes, key)) for key, v in value.items()}
            estimates = estimate_keys(shapes)
            if estimates and any(shown[key] is None and value[key] for key in value):
                shown |= dict.fromkeys(estimates & value.keys())
            return shown
        if isinstance(value, list | tuple):
            return [self._covered(item, inner_shapes(shapes, None)) for item in value]
        return self.count(value) if type(value) is int and not is_ungated(shapes) else value


EXACT = Gate(minimum=1)


def smallest_cell(patients: int, cases: int, having: int, having_cases: int) -> int:
    """Of the table of a feature against the outcome. An empty cell is nobody, and does not count.

    >>> smallest_cell(200, 60, 40, 37), smallest_cell(200, 60, 40, 0)
    (3, 40)
    """
    lacking_cases = cases - having_cases
    cells = (having_cases, having - having_cases, lacking_cases, patients - having - lacking_cases)
    return min(filter(None, cells), default=0)
