"""Sorts and writes a shard's events."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pyarrow.parquet import write_table

from phenotype_lib.dataset.layout import DETAILS, EVENT_ORDER, EVENTS, USUAL, Segment, columns_of
from phenotype_lib.workspace.store import Store

ROW_GROUP = 1 << 16
MAX_SEGMENTS = 8
_PACKABLE = (pl.UInt32, pl.Date, pl.Boolean)
_REPETITIVE = frozenset(DETAILS) - {"order"}
_BLOCK = 1 << 15  # rows that stay in the processor's cache


def complete(events: pl.DataFrame) -> pl.DataFrame:
    """The columns of `EVENTS`, less absent details, with the usual value where one is missing."""
    columns = []
    for name in columns_of(events.columns):
        usual = pl.lit(USUAL[name], EVENTS[name])
        column = pl.col(name).fill_null(usual) if name in events.columns else usual
        columns.append(column.alias(name))
    return events.select(columns)


def sort_events(events: pl.DataFrame) -> pl.DataFrame:
    """By `EVENT_ORDER`. Where the columns that vary fit into 64 bits, as one array of integers.

    On a shard of 4 million events, that takes about 0.2 s of CPU where Polars takes 0.45 s.
    """
    if events.is_empty():
        return events
    names = [*EVENT_ORDER, *(name for name in events.columns if name not in EVENT_ORDER)]
    varying = [name for name in names if not _is_constant(events[name])]
    if any(events[name].has_nulls() or EVENTS[name] not in _PACKABLE for name in varying):
        return events.sort(EVENT_ORDER)
    arrays = {name: _integers(events[name]) for name in varying}
    lowest = {name: int(array.min()) for name, array in arrays.items()}
    bits = {name: (int(array.max()) - lowest[name]).bit_length() for name, array in arrays.items()}
    if sum(bits.values()) > 63:
        return events.sort(EVENT_ORDER)
    packed = np.zeros(events.height, np.int64)
    blocks = [slice(start, start + _BLOCK) for start in range(0, events.height, _BLOCK)]
    for block in blocks:
        part = packed[block]
        for name in varying:
            part <<= bits[name]
            part += arrays[name][block] - lowest[name]
    packed.sort()
    arrays = {name: np.empty_like(array) for name, array in arrays.items()}
    for block in blocks:
        part = packed[block]
        for name in reversed(varying):
            values = arrays[name][block]
            values[:] = part  # its low 32 bits
            values &= (1 << bits[name]) - 1
            values += lowest[name]
            part >>= bits[name]
    return events.with_columns(pl.Series(n, array).cast(EVENTS[n]) for n, array in arrays.items())


def _integers(column: pl.Series) -> NDArray[np.integer]:
    return (
        column.cast(pl.UInt8) if column.dtype == pl.Boolean else column.to_physical()
    ).to_numpy()


def _is_constant(column: pl.Series) -> bool:
    if column.has_nulls() or column.dtype == pl.String:
        return column.null_count() == len(column)
    return column.min() == column.max()


def write_segment(store: Store, path: str, events: pl.DataFrame) -> Segment:
    """`events` are sorted and complete."""
    usual = [c.name for c in events if _is_constant(c) and c[0] == USUAL[c.name]]
    files = sorted(set(events.select(pl.min("file"), last=pl.max("file")).row(0)))
    stored = events.drop(usual + ["file"] * (len(files) == 1))
    # Patients and dates are left plain: encoding them would take longer than the sort.
    packing = {name: "none" if name in ("patient", "date") else "lz4" for name in stored.columns}
    with store.create(path) as file:
        write_table(
            stored.to_arrow(),
            file,
            row_group_size=ROW_GROUP,
            compression=packing,
            use_dictionary=[name for name in stored.columns if name in _REPETITIVE] or False,
            write_statistics=["code_id"],
        )
    first, last = (str(d) if d else None for d in (events["date"].min(), events["date"].max()))
    return Segment(path, events.height, stored.columns, files, first, last)


def kept_apart(segments: Sequence[Segment]) -> int:
    """How many leading segments stay as they are when a new one is added; the rest join it.

    Those that stay are each larger than all after them, so a row is rewritten only a few times.
    """
    if len(segments) < MAX_SEGMENTS:
        return len(segments)
    for n, segment in enumerate(segments[: MAX_SEGMENTS - 2]):
        if segment.rows <= sum(later.rows for later in segments[n + 1 :]):
            return n
    return MAX_SEGMENTS - 2
