"""Gives codes their integers, and rolls drugs up to their ingredients."""

from dataclasses import dataclass

import polars as pl

from phenotype_lib.dataset.layout import CODES
from phenotype_lib.ingest.spellings import code_keys
from phenotype_lib.tables.distinct import places_in
from phenotype_lib.vocabulary import Vocabulary

_DRUGS = {name: CODES[name] for name in ("code", "ingredients")}


@dataclass(frozen=True)
class CodeNumbering:
    keys: pl.Series
    """The `code_key` of each code, by `code_id`."""
    systems: pl.Series
    """The system of each code, by `code_id`."""
    roll_up: pl.DataFrame
    """`written, ingredient, extra`: code ids, and whether it is a further ingredient."""
    rolled_anew: list[int]
    """Stored codes that the vocabulary now rolls up differently."""

    def coded(self, events: pl.DataFrame) -> pl.DataFrame:
        """Adds `code_id`, `written` and `extra`. A combination drug gives several events."""
        events = events.with_columns(code_id=places_in(self.keys, events["code_key"]))
        if self.roll_up.is_empty():
            return events
        rolled = events.join(self.roll_up, left_on="code_id", right_on="written", how="left")
        return rolled.with_columns(
            code_id=pl.coalesce("ingredient", "code_id"),
            written=pl.when(pl.col("ingredient").is_not_null()).then("code_id"),
        )


def systems_of(codes: pl.Series) -> pl.Series:
    return codes.str.splitn(":", 2).struct[0]


def extend_codes(
    stored: pl.DataFrame, found: pl.Series, vocabulary: Vocabulary | None
) -> tuple[pl.DataFrame, CodeNumbering]:
    """The code table with the new codes at its end. Without a vocabulary, nothing rolls up."""
    old = stored["code"].to_list()  # None where a code has gone with a deleted patient
    written = {*old, *found.unique().to_list()} - {None}
    ingredients = vocabulary.ingredients(written) if vocabulary else {}
    # In order, so that a family of codes lies together in a segment.
    new = sorted(written.union(*ingredients.values()).difference(old))
    code = pl.Series("code", old + new, pl.String)
    codes = pl.concat([stored, pl.DataFrame({"code": code[len(old) :]})], how="diagonal").select(
        code_id=pl.int_range(pl.len(), dtype=pl.UInt32),
        code="code",
        system=pl.coalesce("system", systems_of(code)),
        events=pl.col("events").fill_null(0),
        patients=pl.col("patients").fill_null(0),
    )
    drugs = pl.DataFrame([list(ingredients), list(ingredients.values())], _DRUGS, orient="col")
    codes = codes.join(drugs, on="code", how="left", maintain_order="left")
    ids = {text: n for n, text in enumerate(old + new)}
    roll_up = pl.DataFrame(
        [(ids[c], ids[to], n > 0) for c, all_ in ingredients.items() for n, to in enumerate(all_)],
        {"written": pl.UInt32, "ingredient": pl.UInt32, "extra": pl.Boolean},
        orient="row",
    )
    changed = stored["ingredients"].ne_missing(codes["ingredients"].head(len(old)))
    return codes, CodeNumbering(
        code_keys(code.fill_null("")), codes["system"], roll_up, changed.arg_true().to_list()
    )
