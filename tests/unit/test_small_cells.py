from dataclasses import dataclass
from typing import NotRequired

from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Countless, Estimate, Number, bare_numbers
from phenotype_lib.core.small_cells import EXACT, Gate


def test_small_counts_are_hidden_and_the_rest_rounded():
    shown = [Gate().count(n) for n in (0, 1, 10, 11, 24, 25, 1004)]
    assert shown == [0, None, None, 20, 20, 30, 1000]
    assert [EXACT.count(n) for n in (0, 1, 14)] == [0, 1, 14]


def test_a_share_hides_a_small_remainder():
    assert Gate().share(95, 100) is None
    assert Gate().share(5, 100) is None
    assert Gate().share(52, 103) == 0.5


class Row(TypedDict):
    deaths: Counted
    version: Number | None
    rate: float


class Report(TypedDict):
    episodes: Counted
    rows: list[Row]
    by_year: NotRequired[dict[str, Counted]]
    definition: Countless


def test_the_gate_finds_counts_by_their_type_and_hides_what_is_not_declared():
    row, rule = {"deaths": 14, "version": 3, "rate": 1}, {"threshold": 2, "days": [1, 5]}
    report = {"episodes": 3, "rows": [row], "by_year": {"2020": 4}, "definition": rule, "new": 2}
    assert Gate().covered(report, Report) == {
        "episodes": None,
        "rows": [{"deaths": 20, "version": 3, "rate": 1}],
        "by_year": {"2020": None},
        "definition": rule,
        "new": None,
    }


def test_an_estimate_is_withheld_with_any_count_of_its_record():
    class Weight(TypedDict):
        patients: Counted
        cell: Counted | None
        weight: Estimate | None
        auc: float

    rows = [{"patients": 40, "cell": n, "weight": 1.5, "auc": 0.7} for n in (3, 0, None, 11)]
    shown = Gate().covered(rows, list[Weight])
    assert [row["weight"] for row in shown] == [None, 1.5, 1.5, 1.5]
    assert {row["auc"] for row in shown} == {0.7}


def test_a_bare_number_in_a_type_is_found():
    assert not list(bare_numbers(Report))

    class Loose(Report):
        sizes: list[int | None]
        more: dict

    assert list(bare_numbers(Loose)) == [".sizes[]", ".more"]

    @dataclass
    class Holder:
        size: int

    assert list(bare_numbers(list[Holder])) == ["[].size"]
