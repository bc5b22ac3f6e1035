"""Quotes in CSV that was written without escaping them, where they could hide rows."""

import re

import numpy as np
import polars as pl

_QUOTED = r'"(?:[^"]|"")*"'


class StrayQuoteError(Exception):
    def __init__(self, line: int, joins_rows: bool) -> None:
        self.line = line
        """Counted from 0 in the block."""
        self.joins_rows = joins_rows


def escaped(block: bytes, separator: str) -> bytes:
    """The rows as strict CSV. Quotes that enclose no whole cell are text: 5" tape, "low" mood."""
    sign = rf"\x{ord(separator):02x}"
    cell = rf'(?:{_QUOTED}|[^"\n{sign}]*)'
    if _text(block).str.contains(rf"\A(?:{cell}(?:{sign}|\r?\n))*{cell}\r?\z").item():
        return block
    sound = rf'(?:(?:"(?:[^"]++|"")*+"|[^"\n{sign}]*+)(?:{sign}|\r?\n|\r?\Z))*+'

    def quoted(found: re.Match[bytes]) -> bytes:
        whole, text = found[2], found[3]
        if whole:  # with spaces around it
            return found[1] + whole
        if text.startswith(b'"') and text.count(b'"') % 2:
            raise StrayQuoteError(block.count(b"\n", 0, found.start(3)), joins_rows=False)
        return found[1] + (text and b'"%b"' % text.replace(b'"', b'""'))

    end = rf"(?={sign}|\r?\n|\r?\Z)"
    odd = rf' *+("(?:[^"]++|"")*+") *+{end}|([^\n{sign}]*?){end}'
    return re.sub(rf"({sound})(?:{odd})".encode(), quoted, block)


def rows_of_several_lines(block: bytes) -> bytes:
    """The lines that begin or end between quotes. Only they need a closer look."""
    values = np.frombuffer(block, np.uint8)
    edges = np.concatenate([[0], _places(values, "\n") + 1, [len(values)]])
    is_open = np.searchsorted(_places(values, '"'), edges) % 2 == 1
    return values[np.repeat(is_open[:-1] | is_open[1:], np.diff(edges))].tobytes()


def _places(values: np.ndarray, sign: str) -> np.ndarray:
    return np.flatnonzero(values == ord(sign))


def require_separate_rows(block: bytes, separator: str, cells: int, padded: bool) -> None:
    """Refuses strict CSV in which a cell of several lines is really several rows.

    `"feels low` in one row and `5'6"` in a later one make one valid cell of all rows between.
    Such lines have a row's separators and a digit. In prose a space follows a separator, so
    those do not count, unless the header is `padded` in that way too. Or they begin as
    their row does, with two cells of the same pattern, which finds short and spaced rows.
    """
    line = pl.col("line")
    is_odd = line.str.count_matches('"', literal=True) % 2
    separators = line.str.count_matches(separator, literal=True)
    spaced = 0 if padded else line.str.count_matches(f"{separator} ", literal=True)
    is_full = separators - spaced >= cells - 1
    sign = rf"\x{ord(separator):02x}"
    two_cells = line.str.extract(rf'^([^"{sign}]*{sign}[^"{sign}\r]*)(?:{sign}|\r?$)')
    pattern = pl.when(two_cells.str.contains(r"\d")).then(two_cells.str.replace_all(r"[\w.]+", "x"))
    is_alike = (pl.col("pattern") == pl.col("pattern").first()).fill_null(False)
    joined = (
        _text(block).str.split("\n").explode().to_frame("line").with_row_index()
        .with_columns(inside=(is_odd.cum_sum() - is_odd) % 2 == 1)
        .with_columns(first=pl.when(~pl.col("inside")).then("index").forward_fill())
        .filter(pl.col("inside") | (is_odd == 1), line.str.contains(r"\S"))
        .with_columns(full=is_full & line.str.contains(r"\d"), pattern=pattern)
        .group_by("first")
        .agg(pl.mean("full"), alike=is_alike.slice(1).mean(), lines=pl.len())
        .filter(pl.max_horizontal("full", "alike") > 0.5, pl.col("lines") > 1)
    )  # fmt: skip
    if joined.height:
        raise StrayQuoteError(joined["first"].sort()[0], joins_rows=True)


def _text(block: bytes) -> pl.Series:
    return pl.Series([block]).cast(pl.String)
