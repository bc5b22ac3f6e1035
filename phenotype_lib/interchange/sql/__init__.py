"""Concepts, rules and models as one SELECT that runs unchanged on DuckDB and PostgreSQL."""

from phenotype_lib.interchange.sql.target import Target, target_of
from phenotype_lib.interchange.sql.writer import write_sql

__all__ = ["Target", "target_of", "write_sql"]
