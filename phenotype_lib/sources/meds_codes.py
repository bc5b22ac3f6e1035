"""MEDS leaves the spelling of codes free. Only the clear cases are taken for standard codes."""

import re
from functools import lru_cache

import polars as pl

from phenotype_lib.core.codes import SYSTEMS, system_name
from phenotype_lib.sources.mimic import DIAGNOSES, PROCEDURES

LOCAL = "MEDS"
"""The system of a code that names no standard one. Such a code is kept whole."""
_MIMIC = re.compile(r"(DIAGNOSIS|PROCEDURE)//ICD//(9|10)//([^/]+)")
# The code must hold a digit and no space: MIMIC's ETL writes descriptions after HCPCS//.
_STANDARD = re.compile(
    r"(?:(?:DIAGNOSIS|PROCEDURE|MEDICATION)//)?(\w[\w-]*)(?://?|:)(?=\D*\d)([\w.+-]+)"
)


def unit_in(codes: pl.Series) -> pl.Series:
    """MIMIC's ETL ends a lab's code with its unit.

    >>> unit_in(pl.Series(["LAB//50912//mg/dL", "LAB//50920//UNK", "HR"])).to_list()
    ['mg/dL', None, None]
    """
    return codes.str.extract(r"^LAB//\d+//(.+)$").replace("UNK", None)


@lru_cache(maxsize=1 << 17)
def split_code(code: str, parents: tuple[str | None, ...] = ()) -> tuple[str, str]:
    """The system and the code; for a local code with one standard parent, those of the parent.

    >>> split_code("ICD10CM/M25.511"), split_code("DIAGNOSIS//ICD//9//496"), split_code("ICD9/496")
    (('ICD10CM', 'M25.511'), ('ICD9CM', '496'), ('MEDS', 'ICD9/496'))
    """
    if found := _MIMIC.fullmatch(code):
        return (DIAGNOSES if found[1] == "DIAGNOSIS" else PROCEDURES)[found[2]], found[3]
    if (found := _STANDARD.fullmatch(code)) and (system := system_name(found[1])) in SYSTEMS:
        if system == "NDC" and re.fullmatch(r"\d{9}", found[2]):  # within text, no zero is lost
            return system, f"{found[2][:5]}-{found[2][5:]}"
        return system, found[2]
    standard = {pair for p in parents if p and (pair := split_code(p))[0] != LOCAL}
    return standard.pop() if len(standard) == 1 else (LOCAL, code)
