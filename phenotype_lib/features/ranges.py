"""Reads and checks the windows and age ranges of rules, in cohort files and rule files alike."""

from phenotype_lib.features.conditions import Condition, counts_in
from phenotype_lib.features.windows import ALWAYS, Days, is_empty
from phenotype_lib.tables.documents import Node

MAX_DAYS = 250_000


def read_range(node: Node, default: Days = ALWAYS, *, minimum: int | None = None) -> Days:
    if not node:
        return default
    if not isinstance(node.value, list) or len(node.value) != 2:
        node.fail("must be [first, last], with null for an open end.")
    first, last = (end.integer(minimum=minimum) if end else None for end in node.items())
    if is_empty((first, last)):
        node.fail("ends before it starts. Write [first, last].")
    if max(abs(first or 0), abs(last or 0)) > MAX_DAYS:
        node.fail(f"reaches beyond {MAX_DAYS:,}. Write null for an open end.")
    return first, last


def require_common_days(node: Node, condition: Condition) -> None:
    """A part that can see no day never holds, so that under `none` it excludes nobody."""
    if any(is_empty(count.days) for count in counts_in(condition)):
        node.fail("holds windows that have no day in common. Check each `days`.")
