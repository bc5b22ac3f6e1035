"""CSV in which text stays text when a spreadsheet opens it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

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


def write_csv(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a CSV file that only its owner can read."""
    text = csv_text(frame)
    with private_text(path) as file:
        file.write(text)


@contextmanager
def private_text(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """A text file to write, which only its owner can read from the moment that it exists."""
    opener = partial(os.open, mode=0o600)
    with open(path, "w", encoding="utf-8", newline="", opener=opener) as file:
        if Path(path).is_file():  # and not a device, such as /dev/null
            os.fchmod(file.fileno(), 0o600)
        yield file
