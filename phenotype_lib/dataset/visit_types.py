"""The types of visit that every source shares. They are stored as OMOP's codes."""

import polars as pl

INPATIENT, OUTPATIENT, EMERGENCY = "Visit:IP", "Visit:OP", "Visit:ER"
EMERGENCY_AND_INPATIENT = "Visit:ERIP"
_SPELLINGS = {
    INPATIENT: ("ip", "inpatient", "inpatient visit"),
    OUTPATIENT: ("op", "outpatient", "outpatient visit", "ambulatory"),
    EMERGENCY: ("er", "ed", "emergency", "emergency room", "emergency department"),
    EMERGENCY_AND_INPATIENT: ("erip", "emergency and inpatient"),
}
_CODES = {
    spelling: code
    for code, spellings in _SPELLINGS.items()
    for spelling in (code.lower(), *spellings)
}


def visit_types(texts: pl.Series) -> pl.Series:
    """Any other type stays as it was said.

    >>> visit_types(pl.Series(["Inpatient", "ED", "Hospice"])).to_list()
    ['Visit:IP', 'Visit:ER', 'Hospice']
    """
    known = texts.str.to_lowercase().replace_strict(_CODES, default=None, return_dtype=pl.String)
    return known.fill_null(texts)
