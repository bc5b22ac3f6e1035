"""The pieces of a query. Users' text enters it only through `literal`, `name` and `comment`."""

import datetime
from collections.abc import Iterable, Sequence

INDENT = "  "


def literal(value: str | int | float | datetime.date) -> str:
    """
    >>> literal("Crohn's"), literal(datetime.date(2020, 1, 2))
    ("'Crohn''s'", "DATE '2020-01-02'")
    """
    if isinstance(value, datetime.date):
        return f"DATE '{value.isoformat()}'"
    if isinstance(value, float):
        return f"CAST('{value!r}' AS DOUBLE PRECISION)"
    if isinstance(value, int):
        return str(value)
    if value.isprintable() and "\\" not in value:
        return "'" + value.replace("'", "''") + "'"
    # A server may take a backslash for an escape, and a client may rewrite a line's end.
    return " || ".join(
        literal(c) if c.isprintable() and c != "\\" else f"CHR({ord(c)})" for c in value
    )


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def comment(text: str) -> str:
    """One line, whatever the text holds."""
    plain = text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    return f"-- {plain}".rstrip()


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line for line in lines]


def listed(items: Sequence[str]) -> list[str]:
    """Indented lines with commas between them."""
    return indented([*(f"{item}," for item in items[:-1]), *items[-1:]])


def between(value: str, least: int | None, most: int | None) -> list[str]:
    """The comparisons that hold for a value in a range, whose ends may be open."""
    ends = ((">=", least), ("<=", most))
    return [f"{value} {sign} {end:d}" for sign, end in ends if end is not None]


def date_digits(date: str) -> str:
    """A date as the number YYYYMMDD: 10,000 between two of them is a completed year."""
    year, month, day = (f"EXTRACT({part} FROM {date})" for part in ("YEAR", "MONTH", "DAY"))
    return f"{year} * 10000 + {month} * 100 + {day}"
