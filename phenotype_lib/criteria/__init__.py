"""The one language of concepts, rules and cohorts. It reads no file and no data.

`parser` and `cohort_parser` turn users' documents into these nodes, and `wording` says them.
"""

from phenotype_lib.criteria.cohorts import CohortDefinition, Exit, Index, Outcome, PatientFile
from phenotype_lib.criteria.events import Between, Events, OneOf, Window
from phenotype_lib.criteria.node import from_json
from phenotype_lib.criteria.nodes import (
    Age,
    Count,
    Criterion,
    Dates,
    Group,
    Observed,
    Phenotype,
    Sex,
)
from phenotype_lib.criteria.trees import (
    attributes_in,
    counts_in,
    has_window,
    map_codes,
    windows_in,
    within,
)
from phenotype_lib.criteria.windows import ALWAYS, Days

__all__ = [
    "ALWAYS",
    "Age",
    "Between",
    "CohortDefinition",
    "Count",
    "Criterion",
    "Dates",
    "Days",
    "Events",
    "Exit",
    "Group",
    "Index",
    "Observed",
    "OneOf",
    "Outcome",
    "PatientFile",
    "Phenotype",
    "Sex",
    "Window",
    "attributes_in",
    "counts_in",
    "from_json",
    "has_window",
    "map_codes",
    "windows_in",
    "within",
]
