"""Lab results outside their normal range, as columns beside a cohort's codes.

`above-range:LOINC:4548-4` stands for the events of `LOINC:4548-4` whose value is above the upper
limit that their own row gives. No such code is stored: a saved definition has the test itself.
"""

from typing import NamedTuple

from phenotype_lib.criteria.events import Between, OneOf


class LabResult(NamedTuple):
    phrase: str
    test: Between | OneOf


RESULTS = {
    "above-range": LabResult("above its normal range", Between("value_less_high", above=0)),
    "below-range": LabResult("below its normal range", Between("value_less_low", below=0)),
    "flagged": LabResult("flagged abnormal", OneOf("result", ("abnormal",))),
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
