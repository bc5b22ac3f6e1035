"""Cohorts: who is studied from which date, with what label, and their count matrix."""

from phenotype_lib.cohort.building import build, scoring_cohort
from phenotype_lib.cohort.catalogue import cohort_by_id, list_cohorts, open_cohort
from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.cohort.export import export_cohort

__all__ = [
    "Cohort",
    "build",
    "cohort_by_id",
    "export_cohort",
    "list_cohorts",
    "open_cohort",
    "scoring_cohort",
]
