"""A table as people read it, and as the text of a Markdown or CSV file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.core.small_cells import Gate
from phenotype_lib.tables.writer import csv_text

DASH = "–"


class TextTable(TypedDict):
    """Its cells are text, written from figures that have passed the gate."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


class Printed(TypedDict):
    sheet: TextTable
    markdown: str
    csv: str


@dataclass(frozen=True)
class StudyTable:
    sheet: TextTable
    frame: pl.DataFrame
    """A column for each figure. What is hidden or undefined is null."""

    @property
    def markdown(self) -> str:
        return _markdown(self.sheet)

    @property
    def csv(self) -> str:
        return csv_text(self.frame)

    def printed(self) -> Printed:
        return Printed(sheet=self.sheet, markdown=self.markdown, csv=self.csv)

    def __str__(self) -> str:
        return self.markdown

    _repr_markdown_ = __str__


def _markdown(sheet: TextTable) -> str:
    from tabulate import tabulate

    header, *rows = (list(map(_plain, row)) for row in (sheet["header"], *sheet["rows"]))
    align = ["left", "left", *["right"] * (len(header) - 2)]
    table = tabulate(rows, header, "pipe", disable_numparse=True, colalign=align if rows else None)
    return "\n\n".join([f"## {_plain(sheet['title'])}", table, *map(_plain, sheet["notes"])]) + "\n"


def _plain(text: str) -> str:
    r"""A name must not become markup.

    >>> print(_plain("<b>a|b</b> *c* in_use <11"))
    \<b>a\|b\</b> \*c\* in_use <11
    """
    return re.sub(r"[\\`*\[\]|&~]|<(?!\d)|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def count_text(count: int | None, gate: Gate, *, repeats: bool = False) -> str:
    """A few patients may have many episodes."""
    return f"<{gate.minimum}{' patients' * repeats}" if count is None else f"{count:,}"


def decimal_text(value: float | None, digits: int) -> str:
    return DASH if value is None else f"{round(value, digits) + 0.0:,.{digits}f}"


def gate_notes(gate: Gate) -> Iterable[str]:
    if not gate.is_exact:
        yield (
            f"Figures that rest on 1 to {gate.minimum - 1} patients are hidden. Counts are rounded "
            "to tens, and the other figures are worked out from the rounded ones."
        )
