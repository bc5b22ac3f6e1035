"""The files of a dataset, and their columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

KIND = "dataset"


class EventColumn(NamedTuple):
    dtype: type[pl.DataType]
    usual: object = None
    """What an empty cell stands for. A segment leaves out a column that holds nothing else."""
    from_source: bool = False
    """Whether a source may hand it in, under this name. It is read as its type says."""


EVENT_COLUMNS = {
    "patient": EventColumn(pl.UInt32),
    "code_id": EventColumn(pl.UInt32),
    "date": EventColumn(pl.Date, from_source=True),
    "count": EventColumn(pl.UInt32, usual=1, from_source=True),
    "file": EventColumn(pl.UInt32),  # its input file; left out of a segment that has just one
    "key": EventColumn(pl.String),
    "end": EventColumn(pl.Date, from_source=True),
    "supply": EventColumn(pl.Int32, from_source=True),  # in days
    "value": EventColumn(pl.Float64, from_source=True),
    "low": EventColumn(pl.Float64, from_source=True),  # of the normal range, as is `high`
    "high": EventColumn(pl.Float64, from_source=True),
    "quantity": EventColumn(pl.Float64, from_source=True),
    "position": EventColumn(pl.UInt16, from_source=True),  # 1 is the principal diagnosis
    "visit": EventColumn(pl.Int64, from_source=True),  # equal within one visit of a patient
    "order": EventColumn(pl.Int64, from_source=True),  # the source's row id: it breaks ties
    "unit": EventColumn(pl.String, from_source=True),
    "result": EventColumn(pl.String, from_source=True),  # SYSTEM:code, or text
    "visit_type": EventColumn(pl.String, from_source=True),
    "specialty": EventColumn(pl.String, from_source=True),
    "record_type": EventColumn(pl.String, from_source=True),
}
"""A further column takes one line here. Stored segments that lack it read as its usual value."""
EVENTS = pl.Schema({name: column.dtype for name, column in EVENT_COLUMNS.items()})
USUAL = {name: column.usual for name, column in EVENT_COLUMNS.items()}
REQUIRED = ("patient_id", "system", "code")
"""What every source hands in. They are stored as `patient` and `code_id`."""
OPTIONAL = tuple(name for name, column in EVENT_COLUMNS.items() if column.from_source)
DETAILS = tuple(name for name in OPTIONAL if name not in ("date", "count"))
"""What a source may say of an event beyond its code and day. Frames hold only those that occur."""
EVENT_ORDER = ("code_id", "patient", "date")
CODING = ("standard", "domain")
"""A source may hand these in too. With its code they make the coding that `code_id` stands for."""

PATIENTS = pl.Schema(
    {
        "patient": pl.UInt32,  # its row number times the number of shards, plus the shard
        "patient_id": pl.String,  # null once the patient has left the dataset
        "birth_date": pl.Date,
        "sex": pl.String,
        "death_date": pl.Date,
        "listed": pl.Boolean,  # in a table of patients or periods, so kept without events
        "rows": pl.Int64,
        "first_event": pl.Date,  # format 1 lacks it
    }
)
PERIODS = pl.Schema({"patient": pl.UInt32, "start": pl.Date, "end": pl.Date})
CODES = pl.Schema(
    {
        "code_id": pl.UInt32(),
        "code": pl.String(),  # the source's; null once it has gone with a deleted patient
        "system": pl.String(),  # in whose volume its events count
        "events": pl.Int64(),
        "patients": pl.Int64(),
        "standard": pl.String(),
        "domain": pl.String(),
        "ingredients": pl.List(pl.String),  # what format 1 stored in its place
    }
)
DAYS = pl.Schema({"system": pl.String, "date": pl.Date, "events": pl.Int64})
NAMES = pl.Schema({"code": pl.String, "name": pl.String})
FILES = pl.Schema(
    {
        "id": pl.Int64(),
        "path": pl.String(),
        "part": pl.String(),
        "digest": pl.String(),
        "stamp": pl.String(),
        "events": pl.Int64(),
        "span": pl.List(pl.String),
        "unreadable": pl.String(),
    }
)
"""The input files, as `ingest.inputs.Loaded` describes them. `unreadable` is JSON."""
EDITS = pl.Schema({"patient_id": pl.String, "merged_into": pl.String})
"""Patients that were merged, or deleted (`merged_into` is null). Later loads follow suit."""


@dataclass(frozen=True)
class Segment:
    """An immutable file of one shard's events, sorted by `EVENT_ORDER`."""

    path: str
    rows: int
    columns: list[str]
    files: list[int]
    """The ids of its input files lie between the first and the last of these."""
    first: str | None
    last: str | None

    def may_hold(self, files: Iterable[int]) -> bool:
        return any(self.files[0] <= file <= self.files[-1] for file in files)

    @property
    def has_ingredients(self) -> bool:
        """Whether format 1 stored a row for each ingredient of a drug. The drug's own code is then
        in `written`, and `extra` marks the rows after the first."""
        return "written" in self.columns


def columns_of(*present: Iterable[str]) -> list[str]:
    """The columns of `EVENTS`, less the details that are in none of these lists."""
    found = {name for names in present for name in names}
    return [name for name in EVENTS if name not in DETAILS or name in found]


@dataclass(frozen=True)
class Shard:
    segments: list[Segment] = field(default_factory=list)
    patients_path: str | None = None
    periods_path: str | None = None
    patients: int = 0

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Shard":
        segments = [Segment(**segment) for segment in stored["segments"]]
        return cls(segments, stored["patients_path"], stored["periods_path"], stored["patients"])

    @property
    def paths(self) -> list[str]:
        paths = [self.patients_path, self.periods_path, *(s.path for s in self.segments)]
        return [path for path in paths if path]
