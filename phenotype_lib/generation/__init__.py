"""Finds the members of many cohorts in one pass, as OHDSI's cohort table."""

from phenotype_lib.generation.generating import FILES, generate

__all__ = ["FILES", "generate"]
