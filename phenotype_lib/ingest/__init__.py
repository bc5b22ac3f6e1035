"""Users' files to a dataset, through one validating path."""

from phenotype_lib.ingest.ingest import ingest

__all__ = ["ingest"]
