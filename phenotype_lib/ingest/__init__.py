"""Users' files to a dataset, through one validating path."""

from phenotype_lib.ingest.ingest import ingest, revert

__all__ = ["ingest", "revert"]
