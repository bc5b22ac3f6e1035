"""Numbers and lists in messages."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "code"), counted(1200, "code")
    ('1 code', '1,200 codes')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], *, limit: int = 5) -> str:
    """
    >>> some(["a", "b", "c"], limit=2)
    'a, b and 1 more'
    """
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more
