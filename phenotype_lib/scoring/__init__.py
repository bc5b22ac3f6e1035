"""Applies approved models and concepts: to a cohort, to one of its patients, or to given events."""

from phenotype_lib.scoring.applying import apply
from phenotype_lib.scoring.batch import score_cohort

__all__ = ["apply", "score_cohort"]
