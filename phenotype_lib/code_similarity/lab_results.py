"""Lab results outside their normal range, as columns beside a cohort's codes.

`above-range:LOINC:4548-4` stands for the events of `LOINC:4548-4` whose value is above the upper
limit that their own row gives. No such code is stored: a saved definition has the test itself.
"""

from typing import NamedTuple

from phenotype_lib.criteria.events import Between


class Result(NamedTuple):
    word: str
    test: Between


RESULTS = {
    "above-range": Result("above", Between("value_less_high", above=0)),
    "below-range": Result("below", Between("value_less_low", below=0)),
}


def result_code(side: str, code: str) -> str:
    return f"{side}:{code}" if side else code


def split_result(code: str) -> tuple[str, str]:
    """
    >>> split_result("above-range:LOINC:4548-4"), split_result("LOINC:4548-4")
    (('above-range', 'LOINC:4548-4'), ('', 'LOINC:4548-4'))
    """
    side, _, test = code.partition(":")
    return (side, test) if side in RESULTS else ("", code)
