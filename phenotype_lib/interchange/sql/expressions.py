"""The SQLGlot expressions that queries share, in the SQL that PostgreSQL and DuckDB both take."""

from collections.abc import Iterable
from functools import cache, reduce

from sqlglot import exp, parse_one

DIALECT = "postgres"
_parsed = cache(parse_one)


def sql(template: str, **parts: object) -> exp.Expr:
    """Fixed SQL, with an expression or a literal in place of each `:name`.

    >>> sql("sex = :sex", sex="it's").sql()
    "sex = 'it''s'"
    """
    return exp.replace_placeholders(_parsed(template, read=DIALECT), **parts)


def double(value: float) -> exp.Expr:
    """A bare decimal would be an exact numeric."""
    return sql("CAST(:digits AS DOUBLE PRECISION)", digits=repr(float(value)))


def total(terms: Iterable[exp.Expr]) -> exp.Expr:
    return reduce(lambda left, right: exp.Add(this=left, expression=right), terms)


def between(value: exp.Expr, least: int | None, most: int | None) -> list[exp.Expr]:
    """The comparisons that hold for a value in a range, whose ends may be open."""
    return [
        test(this=value.copy(), expression=exp.Literal(this=f"{end:d}", is_string=False))
        for test, end in ((exp.GTE, least), (exp.LTE, most))
        if end is not None
    ]


def trimmed(column: str) -> exp.Expr:
    return sql("TRIM(CAST(:value AS VARCHAR))", value=exp.column(column))


def date_digits(date: exp.Expr) -> exp.Expr:
    """A date as the number YYYYMMDD: 10,000 between two of them is a completed year."""
    return sql(
        "EXTRACT(YEAR FROM :d) * 10000 + EXTRACT(MONTH FROM :d) * 100 + EXTRACT(DAY FROM :d)",
        d=date,
    )
