"""The one language of concepts, rules and cohorts. It reads no file and no data.

`parser` and `cohort_parser` turn users' documents into these nodes, and `wording` says them.
"""

from phenotype_lib.criteria.cohorts import CohortDefinition, Index, Outcome, Table
from phenotype_lib.criteria.node import from_json
from phenotype_lib.criteria.nodes import Age, Count, Criterion, Events, Group, Phenotype, Sex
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
    "CohortDefinition",
    "Count",
    "Criterion",
    "Days",
    "Events",
    "Group",
    "Index",
    "Outcome",
    "Phenotype",
    "Sex",
    "Table",
    "attributes_in",
    "counts_in",
    "from_json",
    "has_window",
    "map_codes",
    "windows_in",
    "within",
]
