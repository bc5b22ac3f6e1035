"""What users call the optional columns of events: in tables, mappings and scoring requests."""

from collections.abc import Callable

from phenotype_lib.dataset.layout import OPTIONAL

_LONGER = {
    "end": "end_date",
    "supply": "days_supply",
    "low": "range_low",
    "high": "range_high",
    "visit": "visit_id",
    "order": "row_id",
}
USER_NAMES = {name: _LONGER.get(name, name) for name in (*OPTIONAL, "domain")}
"""By the name under which ingest takes each."""


def optional_columns(has: Callable[[str], bool]) -> dict[str, str]:
    """The optional columns that a table has, with their names there. The short ones do too.

    >>> optional_columns({"date", "end_date", "visit", "ward"}.__contains__)
    {'date': 'date', 'end': 'end_date', 'visit': 'visit'}
    """
    found = {name: next(filter(has, (ours, name)), None) for name, ours in USER_NAMES.items()}
    return {name: column for name, column in found.items() if column}
