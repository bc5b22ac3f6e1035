"""The library as a static site and a bundle, with nothing in them that points to a patient."""

from phenotype_lib.library.previewing import preview
from phenotype_lib.publishing.publisher import publish

__all__ = ["preview", "publish"]
