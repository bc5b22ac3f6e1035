"""What the inputs of a load held, once they are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import polars as pl

from phenotype_lib.ingest.coding import last_codings
from phenotype_lib.ingest.inputs import InputFile
from phenotype_lib.ingest.read_pieces import BatchSummary, Share, distinct_spellings
from phenotype_lib.ingest.validate import NO_CODES

_MERGED_AT_ONCE = 32


@dataclass(frozen=True)
class Read:
    """One input."""

    input: InputFile
    dated: bool
    accepted: int
    rejected: int
    span: tuple[date, date] | None

    @property
    def iso_span(self) -> list[str]:
        return [day.isoformat() for day in self.span or ()]


class Reads:
    """Goes through the inputs that had a row. Its frames hold all of them, since a frame for
    each would take longer than reading a small file does."""

    def __init__(
        self, inputs: Sequence[InputFile] = (), batches: Sequence[BatchSummary] = ()
    ) -> None:
        self.batches = batches
        self.notes: list[str] = []
        shares: dict[int, list[Share]] = {}
        dated = {}
        for batch in batches:
            for share in batch.shares:
                if share.accepted or share.rejected:
                    shares.setdefault(share.file, []).append(share)
                    dated[share.file] = batch.dated
        self.of = {
            id: _read(input, dated[id], shares[id])
            for input in inputs
            if (id := input.file.id) in shares
        }

    def __iter__(self) -> Iterator[Read]:
        return iter(self.of.values())

    def __len__(self) -> int:
        return len(self.of)

    @cached_property
    def codes(self) -> pl.DataFrame:
        """As `Checked.codes`."""
        frames = [batch.codes for batch in self.batches] or [NO_CODES]
        codes = frames[0]
        for start in range(1, len(frames), _MERGED_AT_ONCE):
            codes = distinct_spellings([codes, *frames[start : start + _MERGED_AT_ONCE]])
        return codes

    @cached_property
    def codings(self) -> pl.DataFrame:
        """As `Checked.codings`."""
        return last_codings([batch.codings for batch in self.batches]).drop_nulls("code")

    @cached_property
    def reasons(self) -> pl.DataFrame:
        """As `BatchSummary.reasons`, with the files' own row numbers. Some row must be rejected."""
        return pl.concat(
            batch.reasons.with_columns(pl.col("examples") + earlier)
            for earlier, batch in self.with_rejects()
        )

    def with_rejects(self) -> Iterator[tuple[int, BatchSummary]]:
        """Each such batch, with what turns its row numbers into the file's."""
        earlier: dict[int, int] = {}
        for batch in self.batches:
            rows = earlier.get(file := batch.shares[0].file, 0)
            if batch.rejects_path:
                yield rows, batch
            earlier[file] = rows + batch.length


def _read(input: InputFile, dated: bool, shares: list[Share]) -> Read:
    days = [day for share in shares for day in (share.first, share.last) if day]
    accepted, rejected = sum(s.accepted for s in shares), sum(s.rejected for s in shares)
    return Read(input, dated, accepted, rejected, (min(days), max(days)) if days else None)
