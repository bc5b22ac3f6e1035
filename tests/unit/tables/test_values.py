from datetime import date

import polars as pl
import pytest

from phenotype_lib.core.documents import Document, Items, RelativePath, parse
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import parse_dates, parse_numbers
from phenotype_lib.tables.documents import load_yaml

SPELLINGS = [
    "2024-03-05", "2024/3/5", "2024.03.05", "20240305", "202403051430", "2024-03-05 14:30",
    "5 March 2024", "05-MAR-2024", "05MAR2024:14:30:00", "Mar 5, 2024", "Tuesday, March 5th, 2024",
    " 2024-03-05 ", "2024-03-05Z",
]  # fmt: skip


def dates(*cells, **options):
    return parse_dates(pl.Series(cells, dtype=pl.String), where="x", **options).to_list()


def test_dates_that_have_one_meaning():
    assert dates(*SPELLINGS) == [date(2024, 3, 5)] * len(SPELLINGS)
    assert dates("05/05/2024", None, "soon") == [date(2024, 5, 5), None, None]
    assert dates("3/5/2024 2:30 PM", "3/25/2024") == [date(2024, 3, 5), date(2024, 3, 25)]
    assert dates() == []


def test_one_typing_error_does_not_decide_the_order():
    with pytest.raises(PhenoloopError, match="day-first or month-first"):
        dates(*(f"{month}/1/2024" for month in range(1, 14)))


def test_two_digit_years_need_a_format_and_lie_in_the_past():
    with pytest.raises(PhenoloopError, match="two-digit years"):
        dates("25/03/24")
    assert dates("25/03/24", "25.03.65", format="%d/%m/%y") == [
        date(2024, 3, 25),
        date(1965, 3, 25),
    ]
    assert dates("25/03/24", "2024-03-01", format="%d/%m/%Y") == [None, date(2024, 3, 1)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "1,234.5", "-2e3", "nan", "a"], [1.5, 1234.5, -2000, None, None]),
        (["1,5", "1.234,5", "1,234", "1 000"], [1.5, 1234.5, 1.234, 1000]),
        (["1.234"], [1.234]),
    ],
)
def test_the_column_decides_what_a_comma_means(cells, expected):
    assert parse_numbers(pl.Series(cells), where="x").to_list() == expected


@pytest.mark.parametrize("cells", [["1,234"], ["1,5", "2.5"]])
def test_an_ambiguous_comma_is_refused(cells):
    with pytest.raises(PhenoloopError, match="decimals or thousands"):
        parse_numbers(pl.Series(cells), where="x")


class Rule(Document):
    days: Items[int] = ()
    least: int = 5
    strict: bool = False


class Example(Document):
    codes: Items[str] = ()
    rule: Rule
    file: RelativePath | None = None


def document(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    read = load_yaml(tmp_path / "a.yaml")
    return parse(Example, read.value, read.file)


def test_yaml_scalars_stay_text_until_asked(tmp_path):
    text = "\ufeffcodes: [007, 250.00, NO, 1:30, ICD10CM:E1?*]\nrule: {least: ~, strict: yes}\n"
    root = document(tmp_path, text + "file: x/y.csv")
    assert root.codes == ("007", "250.00", "NO", "1:30", "ICD10CM:E1?*")
    assert (root.rule.least, root.rule.strict) == (5, True)
    assert root.file == tmp_path / "x" / "y.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule: {dayz: 1}", "rule has the unknown key 'dayz'. Did you mean 'days'"),
        ("rule: {days: [1, x]}", r"rule.days\[2\] must be a whole number"),
        ("rule: 1\nrule: 2", "repeats a key at line 2"),
        ("\ufeff# é\nrule:\n\tdays: 1", "line 3, column 1. It has a tab"),
        ("```yaml\nrule: {}", "Remove the lines of backticks"),
        pytest.param("[" * 200_000, "not valid", id="deep"),
        ("rule: &a [*a]", "not valid"),
    ],
)
def test_a_mistake_in_yaml_names_its_place(tmp_path, text, message):
    with pytest.raises(PhenoloopError, match=message):
        document(tmp_path, text)
