"""What a reader hands to ingest. Readers only pick columns: ingest validates every value."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from phenotype_lib.tables import Table

WHERE = ("file", "row")
"""Optional columns of `Source.patients` and `observation`, by which a message names a row."""
Shape = Callable[[pl.LazyFrame], pl.LazyFrame]


@dataclass(frozen=True)
class Rows:
    """The events of one input file. It must pickle, since workers read it.

    Once shaped, the rows have `dataset.layout.REQUIRED` and any of `OPTIONAL`, raw, and:

    - `row`, required: the source's row number. Several events may share one.
    - `reason`: why the reader rejects the row, else null. It never quotes a value.
    - `excused`: true where that reason is no fault of the file, such as a refuted diagnosis.
      Such rows, and those without a code, do not count toward the limit on rejects.
    - `key`: text that identifies the record, for loads that replace by row key.
    - `standard`: the standard code beside the source's own, as SYSTEM:code.
    - `domain`: one of `criteria.events.DOMAINS`.
    - `name`: the code's name, for the dataset's dictionary. `Source.names` goes before it.
    """

    path: Path
    """The file, which is hashed so that it counts once."""
    rows: Table | pl.LazyFrame
    """A `Table` is read in pieces on many workers; a lazy frame streams through one."""
    columns: Sequence[str] = ()
    """The columns of a `Table` to read. They arrive under these names, with `row`."""
    shape: Shape | None = None
    """Turns each batch into the columns above. It must pass `row` through untouched."""
    date_format: str | None = None
    part: str = ""
    """Tells apart several `Rows` of one file, and row keys of different tables."""
    codes_required: bool = False
    """Whether a row without a code counts toward the limit on rejects."""
    numeric_codes: bool = False
    """Whether the file stores its codes as numbers, which keep no zeros."""


@dataclass(frozen=True)
class Source:
    """One export. Dates in its frames may be text, Date or Datetime."""

    events: Sequence[Rows]
    patients: pl.LazyFrame | None = None
    """`patient_id` and any of `birth_date`, `sex`, `death_date`. A patient may have many rows."""
    observation: pl.LazyFrame | None = None
    """`patient_id`, `start`, `end` (null: still observed). Periods may overlap."""
    names: pl.LazyFrame | None = None
    """The source's own dictionary: `system`, `code`, `name`."""
    files: Sequence[Path] = ()
    """Every other file that was read, such as the patients' table or the mapping."""
    date_format: str | None = None
    """For `patients` and `observation`."""
    notes: Sequence[str] = ()
    """Sentences for the quality report. They hold no counts of patients or events."""
    provides: Collection[str] = ()
    """The domains and details that the export has a place for, even if it leaves that empty."""
    standard_codes: bool = False
    """Whether the dataset's matrices show standard codes, and not the source's."""
    merges: pl.DataFrame | None = None
    """`patient_id`, `merged_into`: records that the source itself says are one patient's."""
    separate_extracts: bool = False
    """Whether a file may replace the rows of those before it, by row key or dates."""
