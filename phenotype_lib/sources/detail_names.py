"""What users call the optional columns of events: in tables, mappings and scoring requests."""

from collections.abc import Callable

from phenotype_lib.dataset.layout import CODING, OPTIONAL

_LONGER = {
    "end": "end_date",
    "supply": "days_supply",
    "low": "range_low",
    "high": "range_high",
    "visit": "visit_id",
    "order": "row_id",
    "standard": "standard_code",
}
USER_NAMES = {name: _LONGER.get(name, name) for name in (*OPTIONAL, *CODING)}
"""By the name under which ingest takes each."""


def optional_columns(has: Callable[[str], bool]) -> dict[str, str]:
    """The optional columns that a table has, with their names there. A detail may also
    have its stored name.

    >>> optional_columns({"date", "end_date", "visit", "ward"}.__contains__)
    {'date': 'date', 'visit': 'visit', 'end': 'end_date'}
    """
    short = {name: name for name in OPTIONAL if has(name)}
    return short | {name: column for name, column in USER_NAMES.items() if has(column)}
