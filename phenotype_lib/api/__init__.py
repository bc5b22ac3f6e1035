"""The public Python API: the commands' steps, taking and returning Polars frames."""

from phenotype_lib.api.phenoloop import Phenoloop
from phenotype_lib.api.results import CohortTables, Scores

__all__ = ["CohortTables", "Phenoloop", "Scores"]
