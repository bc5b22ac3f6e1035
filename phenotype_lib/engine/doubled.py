"""OMOP writes a source's record once for each standard code that it maps to."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from phenotype_lib.engine.timeline import Flags, Integers


def written_first(source: Integers, patient: Integers, day: Integers, code_id: Integers) -> Flags:
    """One row of each record. A patient has as many records of a source code on a day as its
    commonest coding has rows. `source` numbers the source codes, and is -1 where all rows stay."""
    kept = source < 0
    rows = np.flatnonzero(~kept)
    columns = {"source": source, "patient": patient, "day": day, "code_id": code_id}
    nth = pl.int_range(pl.len()).over("patient", "day", "code_id")
    frame = pl.DataFrame({name: values.take(rows) for name, values in columns.items()})
    first = frame.select(pl.struct("source", "patient", "day", nth=nth).is_first_distinct())
    kept[rows] = first.to_series().to_numpy()
    return kept


def sources_of(doubled: Mapping[int, int], code_id: Integers) -> Integers:
    """`written_first`'s `source`, from what `CodeIds.doubled` gives."""
    numbers = np.full(max(doubled) + 2, -1)
    numbers[list(doubled)] = list(doubled.values())
    return numbers.take(code_id, mode="clip")
