"""Finds codes by name or by code, quickly enough to run on every keystroke."""

import re

import polars as pl

from phenotype_lib.errors import PhenoloopError

MAX_QUERY = 200


class Searcher:
    """Searches a frame of `code` and `name`. Equally good matches keep the frame's order."""

    def __init__(self, codes: pl.DataFrame) -> None:
        code = pl.col("code").str.to_lowercase().str.replace(".", "", literal=True)
        own = pl.col("code").str.splitn(":", 2).struct[1]
        self._rows = codes.select(
            "code",
            "name",
            full=code,
            bare=code.str.splitn(":", 2).struct[1],
            own=own.str.to_lowercase(),
            words=_folded(pl.coalesce("name", own)),
        )

    def search(self, text: str, limit: int = 20) -> pl.DataFrame:
        """`code` and `name` of the best matches. Words may be unfinished and in any order."""
        if len(text) > MAX_QUERY:
            raise PhenoloopError(f"Search for at most {MAX_QUERY} characters.")
        typed = text.strip().lower().removesuffix("*")
        phrase = pl.select(_folded(pl.lit(typed))).item()
        words = re.findall(r"\w+", phrase)
        if not words:
            return self._rows.select("code", "name").clear()
        exact, begun = _code_matches(typed)
        name = pl.col("words")
        within = pl.all_horizontal(name.str.contains(word, literal=True) for word in words)
        at_starts = pl.all_horizontal(name.str.contains(rf"\b{word}") for word in words)
        return (
            self._rows.filter(begun | within)
            .sort(exact, name == phrase, begun, at_starts, descending=True, maintain_order=True)
            .head(limit)
            .select("code", "name")
        )


def _code_matches(typed: str) -> tuple[pl.Expr, pl.Expr]:
    """Whether a code is, and whether it begins with, what was typed."""
    system, colon, code = typed.rpartition(":")
    # A typed dot must be in the right place: 11.7 is not 01.17, and 25.0 is not 250.
    column = pl.col("own" if "." in code else "bare")
    in_system = pl.col("full").str.starts_with(system + colon)
    return in_system & (column == code), in_system & column.str.starts_with(code)


def _folded(text: pl.Expr) -> pl.Expr:
    """Lower case without accents or apostrophes, so that menieres finds Ménière's."""
    return text.str.to_lowercase().str.normalize("NFKD").str.replace_all(r"[\p{M}'’]", "")
