"""Gives each coding its integer. A coding is a source's code, a standard code and a domain."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from phenotype_lib.criteria.events import DOMAINS
from phenotype_lib.dataset.codings import IS_EVENT, preferred_code, system_in
from phenotype_lib.dataset.layout import CODES, CODING
from phenotype_lib.ingest.spellings import code_keys, spelled
from phenotype_lib.tables.distinct import Places, factorized_pairs, places_in
from phenotype_lib.tables.table import filled, trimmed

CODINGS = pl.Schema(dict.fromkeys(("code", *CODING), pl.String))


@dataclass(frozen=True)
class CodeNumbering:
    keys: pl.Series
    """The `code_key` of each coding, by `code_id`."""
    systems: pl.Series
    """By `code_id`: the system in whose volume its events count, if any."""

    def coded(self, events: pl.DataFrame) -> pl.DataFrame:
        return events.with_columns(code_id=places_in(self.keys, events["code_key"]))


def coding_keys(codings: pl.DataFrame) -> pl.Series:
    """That of a code alone is the code's own key."""
    joined = pl.concat_str(pl.col(*CODINGS).fill_null(""), separator="\x1f")
    return code_keys(codings.select(joined.str.strip_chars_end("\x1f")).to_series())


def codings_in(rows: pl.DataFrame, codes: pl.Series) -> tuple[pl.DataFrame, Places]:
    """The distinct `CODINGS` with `readable`, and each row's place among them. A row's `spelling`
    is the place of its code in `codes`."""
    standard, domain = (rows.get_column(n, default=_nulls(rows.height)) for n in CODING)
    standards, domains, pair = factorized_pairs(standard, domain)
    said = pl.DataFrame([standards, domains], CODING).cast(pl.String)
    said = said.select(filled(trimmed(pl.col(name))).alias(name) for name in CODING)
    system, text = said["standard"].str.splitn(":", 2).struct.unnest()
    said = said.with_columns(
        standard=spelled(system, text)["code"],
        domain=pl.col("domain").str.to_lowercase().replace_strict(DOMAINS, DOMAINS, default=None),
    ).with_columns(readable=system.is_null() | pl.col("standard").is_not_null())
    spellings, pairs, places = factorized_pairs(rows["spelling"], pl.Series(pair))
    return said[pairs].select(codes[spellings].alias("code"), pl.all()), places


def last_codings(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The distinct `CODINGS` of these, each with its last `file`."""
    rows = pl.concat([pl.DataFrame(schema={**CODINGS, "file": pl.UInt32}), *frames])
    return rows.group_by(*CODINGS).max() if len(frames) > 1 else rows


def _nulls(length: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(length)


def extend_codes(
    stored: pl.DataFrame, found: pl.DataFrame, *, standard: bool
) -> tuple[pl.DataFrame, CodeNumbering]:
    """The table of codings, with the new ones of `found` at its end. They count in the volume of
    their source code's system or, with `standard`, in that of their standard code."""
    names = list(CODINGS)
    new = found.select(names).drop_nulls("code").unique()
    new = new.join(stored, names, "anti", nulls_equal=True)
    new = new.with_columns(system_in(preferred_code(standard=standard)))
    # In order, so that a family of codes lies together in a segment.
    new = new.sort(~IS_EVENT, "system", *names)
    codes = pl.concat([stored, new], how="diagonal").with_columns(
        pl.col("events", "patients").fill_null(0),
        code_id=pl.int_range(pl.len(), dtype=pl.UInt32),
        ingredients=pl.lit(None, CODES["ingredients"]),
    )
    systems = codes.select(pl.when(IS_EVENT).then("system")).to_series()
    return codes, CodeNumbering(coding_keys(codes), systems)
