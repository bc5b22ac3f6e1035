"""Brings a vocabulary file's codes to the one spelling."""

import polars as pl

from phenotype_lib.core.codes import CodeError, canonical


def spelled(system: pl.Expr | str, code: pl.Expr) -> pl.Expr:
    """`SYSTEM:code`, or null for text that is no code of its system."""
    named = pl.lit(system) if isinstance(system, str) else system
    joined = pl.concat_str(named, code, separator=":")
    return joined.map_batches(_spell, pl.String, is_elementwise=True)


def _spell(texts: pl.Series) -> pl.Series:
    distinct = texts.drop_nulls().unique()
    spellings = pl.Series([_canonical(text) for text in distinct], dtype=pl.String)
    return texts.replace_strict(distinct, spellings, default=None, return_dtype=pl.String)


def _canonical(text: str) -> str | None:
    system, _, code = text.partition(":")
    try:
        return canonical(system, code)
    except CodeError:
        return None


def whole_number(cell: pl.Expr) -> pl.Expr:
    """An integer's text. Exports that went through floats write 4180628 as 4180628.0."""
    return cell.str.strip_suffix(".0")
