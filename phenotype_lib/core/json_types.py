"""JSON that Phenoloop writes, as a type that mypy checks.

JSON that is read is a `Mapping[str, object]` until it has been checked or parsed.
"""

import datetime
from collections.abc import Mapping, Sequence
from typing import TypeAlias

JsonValue: TypeAlias = "Mapping[str, JsonValue] | Sequence[JsonValue] | str | float | None"
JsonObject = dict[str, JsonValue]


def date_text(day: datetime.date | None) -> str | None:
    return day.isoformat() if day else None
