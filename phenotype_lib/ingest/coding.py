"""Gives codes their integers, and rolls drugs up to their ingredients."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from phenotype_lib.codes import system_of
from phenotype_lib.dataset.layout import CODES
from phenotype_lib.ingest.validate import code_keys
from phenotype_lib.vocabulary import Vocabulary


@dataclass(frozen=True)
class Coding:
    keys: pl.Series
    """The `code_key` of each code, by `code_id`."""
    systems: pl.Series
    """The system of each code, by `code_id`, as an Enum."""
    roll_up: pl.DataFrame
    """`written, ingredient, extra`: code ids, and whether it is a further ingredient."""
    rolled_anew: list[int]
    """Stored codes that the vocabulary now rolls up differently."""

    def coded(self, events: pl.DataFrame) -> pl.DataFrame:
        """Adds `code_id`, `written` and `extra`. A combination drug gives several events."""
        ids = pl.int_range(len(self.keys), dtype=pl.UInt32, eager=True)
        code_id = pl.col("code_key").replace_strict(self.keys, ids, return_dtype=pl.UInt32)
        events = events.with_columns(code_id=code_id)
        if self.roll_up.is_empty():
            return events
        rolled = events.join(self.roll_up, left_on="code_id", right_on="written", how="left")
        return rolled.with_columns(
            code_id=pl.coalesce("ingredient", "code_id"),
            written=pl.when(pl.col("ingredient").is_not_null()).then("code_id"),
        )


def extend_codes(
    stored: pl.DataFrame, found: Iterable[str], vocabulary: Vocabulary | None
) -> tuple[pl.DataFrame, Coding]:
    """The code table with the new codes at its end. Without a vocabulary, nothing rolls up."""
    old: list[str] = stored["code"].to_list()
    written = {*old, *found}
    ingredients = vocabulary.ingredients(written) if vocabulary else {}
    # In order, so that a family of codes lies together in a segment.
    new = sorted(written.union(*ingredients.values()).difference(old))
    code = pl.Series("code", old + new, pl.String)
    codes = pl.concat([stored, pl.DataFrame({"code": code[len(old) :]})], how="diagonal").select(
        code_id=pl.int_range(pl.len(), dtype=pl.UInt32),
        code="code",
        system=pl.Series([system_of(text) for text in code], dtype=pl.String),
        events=pl.col("events").fill_null(0),
        patients=pl.col("patients").fill_null(0),
        ingredients=pl.Series([ingredients.get(text) for text in code], dtype=CODES["ingredients"]),
    )
    ids = {text: n for n, text in enumerate(code)}
    roll_up = pl.DataFrame(
        [(ids[c], ids[to], n > 0) for c, all_ in ingredients.items() for n, to in enumerate(all_)],
        {"written": pl.UInt32, "ingredient": pl.UInt32, "extra": pl.Boolean},
        orient="row",
    )
    changed = stored["ingredients"].ne_missing(codes["ingredients"].head(len(old)))
    systems = codes["system"].cast(pl.Enum(codes["system"].unique().sort()))
    return codes, Coding(code_keys(code), systems, roll_up, changed.arg_true().to_list())
