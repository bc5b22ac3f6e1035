"""Valid events on their way to a shard. A patient's id is kept once for each run of their rows:
a visit in a file in date order, a whole history in one in patient order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

RUNS = pl.Schema({"patient_id": pl.String, "file": pl.UInt32, "length": pl.UInt32})
ROWS = pl.Schema({"code_key": pl.UInt64, "date": pl.Date})
"""`key` and the other `layout.OPTIONAL` columns are added where the source has them."""


@dataclass(frozen=True)
class CheckedEvents:
    runs: pl.DataFrame
    rows: pl.DataFrame

    @classmethod
    def of(cls, events: pl.DataFrame) -> "CheckedEvents":
        """From one row for each event."""
        runs = events.select("patient_id", "file", length=pl.lit(1, pl.UInt32))
        return cls(runs, events.drop("patient_id", "file"))

    @classmethod
    def joined(cls, parts: Sequence["CheckedEvents"]) -> "CheckedEvents":
        rows = pl.concat([part.rows for part in parts], how="diagonal")
        return cls(pl.concat([part.runs for part in parts]), rows)

    def spread(self, per_run: pl.Series) -> pl.Series:
        """One value for each row."""
        return pl.Series(per_run.name, np.repeat(per_run.to_numpy(), self.runs["length"]))

    def frame(self) -> pl.DataFrame:
        """One row for each event, with its `patient_id`."""
        runs = self.spread(pl.int_range(self.runs.height, eager=True))
        return self.rows.with_columns(self.runs["patient_id"][runs])
