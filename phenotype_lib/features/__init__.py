"""Finds index dates, and evaluates criteria, over a shard's events."""

from phenotype_lib.features.evaluator import Evaluator
from phenotype_lib.features.index_dates import age_at

__all__ = ["Evaluator", "age_at"]
