"""The files of a dataset, and their columns."""

from dataclasses import dataclass, field

import polars as pl

from phenotype_lib.core.hashing import Json

KIND = "dataset"

EVENTS = pl.Schema(
    {
        "patient": pl.UInt32,
        "code_id": pl.UInt32,
        "date": pl.Date,
        "count": pl.UInt32,
        "file": pl.UInt32,  # the input file that it came from
        "key": pl.String,
        "written": pl.UInt32,  # the drug code that was rolled up to `code_id`
        "extra": pl.Boolean,  # a further ingredient of a combination drug
    }
)
"""A segment leaves out the columns in `USUAL` that hold nothing else, and `file` if it has one."""
USUAL = {"date": None, "count": 1, "key": None, "written": None, "extra": False}
EVENT_ORDER = ("code_id", "patient", "date")
WRITTEN = pl.coalesce("written", "code_id")
"""An event's code as its source had it."""

PATIENTS = pl.Schema(
    {
        "patient": pl.UInt32,  # its row number times the number of shards, plus the shard
        "patient_id": pl.String,  # null once the patient has left the dataset
        "birth_date": pl.Date,
        "sex": pl.String,
        "death_date": pl.Date,
        "listed": pl.Boolean,  # in a table of patients or periods, so kept without events
        "rows": pl.Int64,
    }
)
PERIODS = pl.Schema({"patient": pl.UInt32, "start": pl.Date, "end": pl.Date})
CODES = pl.Schema(
    {
        "code_id": pl.UInt32(),
        "code": pl.String(),
        "system": pl.String(),
        "events": pl.Int64(),
        "patients": pl.Int64(),
        "ingredients": pl.List(pl.String),  # what it is rolled up to
    }
)
DAYS = pl.Schema({"system": pl.String, "date": pl.Date, "events": pl.Int64})
NAMES = pl.Schema({"code": pl.String, "name": pl.String})
EDITS = pl.Schema({"patient_id": pl.String, "merged_into": pl.String})
"""Patients that were merged, or deleted (`merged_into` is null). Later loads follow suit."""


@dataclass(frozen=True)
class Segment:
    """An immutable file of one shard's events, sorted by `EVENT_ORDER`."""

    path: str
    rows: int
    columns: list[str]
    files: list[int]
    first: str | None
    last: str | None


@dataclass(frozen=True)
class Shard:
    segments: list[Segment] = field(default_factory=list)
    patients_path: str | None = None
    periods_path: str | None = None
    patients: int = 0

    @classmethod
    def from_json(cls, stored: Json) -> "Shard":
        segments = [Segment(**segment) for segment in stored["segments"]]
        return cls(segments, stored["patients_path"], stored["periods_path"], stored["patients"])

    @property
    def paths(self) -> list[str]:
        paths = [self.patients_path, self.periods_path, *(s.path for s in self.segments)]
        return [path for path in paths if path]
