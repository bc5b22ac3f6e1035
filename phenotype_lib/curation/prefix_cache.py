"""A value over a list of codes that mostly grows at its end."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")
Columns = tuple[int, ...]


class PrefixCache(Generic[Value]):
    """Extends the value of the longest beginning that it has kept, so an answer costs one code."""

    def __init__(self, empty: Value, extend: Callable[[Value, Columns], Value], keep: int) -> None:
        self.empty, self.extend, self.keep = empty, extend, keep
        self._kept: OrderedDict[Columns, Value] = OrderedDict()

    def __call__(self, columns: Columns) -> Value:
        kept = self._kept
        if columns not in kept:
            known = max((k for k in kept if columns[: len(k)] == k), key=len, default=())
            kept[columns] = self.extend(kept.get(known, self.empty), columns[len(known) :])
            if known:
                kept.move_to_end(known)
        kept.move_to_end(columns)
        if len(kept) > self.keep:
            kept.popitem(last=False)
        return kept[columns]
