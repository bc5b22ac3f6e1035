"""Columns repeat themselves, so each distinct value is worked on once."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Places = NDArray[np.integer]


def factorized(cells: pl.Series) -> tuple[pl.Series, Places]:
    """Distinct values, null among them, and each cell's place there. An Enum keeps unused ones."""
    if isinstance(cells.dtype, pl.Enum):
        values = cells.dtype.categories.extend_constant(None, 1)
        return values, cells.to_physical().cast(pl.UInt32).fill_null(len(values) - 1).to_numpy()
    if cells.dtype in (pl.Categorical, pl.Null):
        cells = cells.cast(pl.String)
    array = cells.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    encoded = array.dictionary_encode(null_encoding="encode")
    return pl.Series(encoded.dictionary), pl.Series(encoded.indices).to_numpy()


def factorized_pairs(first: pl.Series, second: pl.Series) -> tuple[pl.Series, pl.Series, Places]:
    """The distinct pairs of cells that occur, and each row's place among them."""
    (firsts, first_places), (seconds, second_places) = factorized(first), factorized(second)
    wide = len(firsts) * len(seconds) >= 2**31
    both: Places = first_places.astype(np.int64 if wide else np.int32)
    both *= len(seconds)
    both += second_places
    pairs, places = factorized(pl.Series(both))
    return firsts[pairs // len(seconds)], seconds[pairs % len(seconds)], places


def places_in(values: pl.Series, cells: pl.Series) -> pl.Series:
    """Each cell's place among distinct values, or null."""
    from pyarrow.compute import index_in

    found = index_in(cells.rechunk().to_arrow(), value_set=values.rechunk().to_arrow())
    return pl.Series(found).reinterpret(signed=False)


def run_starts(cells: pl.Series) -> NDArray[np.uint32]:
    """The rows at which a run of equal cells begins."""
    begins = pl.concat([pl.Series([True]).head(len(cells)), cells[1:].ne_missing(cells[:-1])])
    return begins.arg_true().to_numpy()
