"""The one evaluator of code sets, concepts and rules over a shard's events."""

from phenotype_lib.features.evaluator import Evaluator
from phenotype_lib.features.windows import ALWAYS, Days, age_at

__all__ = ["ALWAYS", "Days", "Evaluator", "age_at"]
