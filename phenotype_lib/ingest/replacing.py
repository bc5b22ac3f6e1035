"""Which earlier rows a load replaces: by row key, by date range, or as a corrected file."""

from dataclasses import dataclass
from datetime import date
from functools import partial

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import Executor
from phenotype_lib.dataset.layout import Segment
from phenotype_lib.ingest.coding import CODINGS
from phenotype_lib.ingest.option_checks import named_range
from phenotype_lib.ingest.options import COVERED, Options
from phenotype_lib.ingest.reads import Reads
from phenotype_lib.ingest.spill import Part, SpillFolder, parts_for, read_parts
from phenotype_lib.workspace.store import Store

_CLAIMS = pl.Schema({"key": pl.String, "extract": pl.UInt32})


@dataclass(frozen=True)
class Replaced:
    files: frozenset[int]
    ranges: list[tuple[int, date, date]]
    """The rows between two dates, in the files before an extract."""
    codes: list[int] | None
    """The only codings to which the ranges apply."""
    key_paths: list[str]
    """Tables of `key, extract`: the rows with that key, in the files before that extract."""

    def among(self, events: pl.LazyFrame, store: Store, also: pl.Expr | None = None) -> pl.Series:
        """True for each row that is replaced, or meets the further condition."""
        file = pl.col("file")
        tests = [file.is_in(list(self.files))] if self.files else []
        for extract, start, end in self.ranges:
            within = (file < extract) & pl.col("date").is_between(start, end)
            if self.codes is not None:
                within &= pl.col("code_id").is_in(self.codes)
            tests.append(within)
        tests += [] if also is None else [also]
        going = events.select(
            pl.any_horizontal(pl.repeat(False, pl.len()), *tests).fill_null(False)
        )
        flags = going.collect().to_series()
        if not self.key_paths:
            return flags
        # A join streams the larger side, so that no step holds all keys of a large load.
        claimed = (
            events.select("key", file).with_row_index().join(store.scan(self.key_paths), "key")
        )
        rows = claimed.filter(file < pl.col("extract")).select("index").collect().to_series()
        return flags.scatter(rows.sort(), True)

    def may_touch(self, segment: Segment) -> bool:
        if self.key_paths or segment.may_hold(self.files):
            return True
        return any(
            start.isoformat() <= str(segment.last) and str(segment.first) <= end.isoformat()
            for _, start, end in self.ranges
        )


def replaced_ranges(reads: Reads, options: Options, first_id: int) -> list[tuple[int, date, date]]:
    if named := named_range(options):
        for read in reads:
            if read.span and not named[0] <= read.span[0] <= read.span[1] <= named[1]:
                raise PhenoloopError(
                    f"{read.input.name} has events outside --replace-dates, which could count "
                    "twice. Widen the range, or export just those dates."
                )
        return [(first_id, *named)]
    spans: dict[int, list[date]] = {}
    for read in reads if options.replace_dates == COVERED else ():
        spans.setdefault(read.input.extract, []).extend(read.span or ())
    return [(extract, min(days), max(days)) for extract, days in spans.items() if days]


def replaced_codes(codes: pl.DataFrame, found: pl.DataFrame, options: Options) -> list[int] | None:
    if not options.replace_systems:
        return None
    systems = list(options.replace_systems)
    others = codes.join(found, list(CODINGS), "semi", nulls_equal=True)
    others = others.filter(~pl.col("system").is_in(systems))
    if others.height:
        raise PhenoloopError(
            f"This load has {others['system'][0]} events, which --replace-systems leaves out "
            "and which could count twice. Add that system."
        )
    return codes.filter(pl.col("system").is_in(systems))["code_id"].to_list()


def contested_keys(
    reads: Reads, place: SpillFolder, executor: Executor, *, has_stored: bool
) -> list[str]:
    """Finds the last extract of each key that an earlier one may have too, in any shard."""
    spills = [batch.keys for batch in reads.batches if batch.keys]
    if not spills or not (has_stored or len({read.input.extract for read in reads}) > 1):
        return []
    parts = [parts_for(spills, shard) for shard in range(place.shards)]
    return executor.map(partial(_last_extracts, place, has_stored), parts, "Matching keys")


def _last_extracts(place: SpillFolder, has_stored: bool, parts: list[Part]) -> str:
    extract = pl.col("extract")
    claims = read_parts(place.store, parts, _CLAIMS).group_by("key")
    last = claims.agg(extract.max(), contested=(extract.min() < extract.max()) | has_stored)
    path = place.new_path()
    place.store.write_parquet(path, last.filter("contested").drop("contested"), compression="lz4")
    return path
