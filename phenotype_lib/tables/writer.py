"""CSV in which text stays text when a spreadsheet opens it."""

import os
from pathlib import Path

import polars as pl

# What makes a spreadsheet take a cell for a formula. Quotes count, so that escaping can be undone.
_FORMULA = r"'*[=+\-@\t\r]"


def defused(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^({_FORMULA})", "'${1}")


def restored(text: pl.Expr) -> pl.Expr:
    """The text of a cell that `csv_text` wrote."""
    return text.str.replace(f"^'({_FORMULA})", "${1}")


def csv_text(frame: pl.DataFrame, *, header: bool = True) -> str:
    names = pl.select(defused(pl.lit(pl.Series(frame.columns)))).to_series()
    texts = pl.selectors.by_dtype(pl.String) | pl.selectors.categorical() | pl.selectors.enum()
    safe = frame.with_columns(defused(texts.cast(pl.String)))
    return safe.rename(dict(zip(frame.columns, names, strict=True))).write_csv(
        include_header=header
    )


def write_csv(frame: pl.DataFrame, path: str | os.PathLike[str], *, private: bool = True) -> None:
    """Write a CSV file, by default one that only its owner can read."""
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        if private:
            os.fchmod(file.fileno(), 0o600)
        file.write(csv_text(frame))
