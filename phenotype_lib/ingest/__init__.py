"""Users' files to a dataset, through one validating path."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phenotype_lib.ingest.actions import ingest, revert

__all__ = ["ingest", "revert"]


def __getattr__(name: str) -> object:
    """Imports on first use, so that `ingest --help` can read `options` without Polars."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("phenotype_lib.ingest.actions"), name)
