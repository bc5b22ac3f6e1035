"""Clinician-in-the-loop EHR phenotyping. `Phenoloop` is the public Python API."""

from typing import TYPE_CHECKING, Any

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.privacy import silence
from phenotype_lib.tables.encoding import text_encoding

if TYPE_CHECKING:
    from phenotype_lib.api import Phenoloop

__all__ = ["Phenoloop", "PhenoloopError", "text_encoding"]

silence()


def __getattr__(name: str) -> Any:
    if name == "Phenoloop":  # on first use, so that commands start without Polars
        from phenotype_lib.api import Phenoloop

        return Phenoloop
    raise AttributeError(name)
