"""Finds index dates, and evaluates criteria, over a shard's events."""

from phenotype_lib.engine.evaluator import Evaluator
from phenotype_lib.engine.index_dates import age_at

__all__ = ["Evaluator", "age_at"]
