"""The library as a static site and a bundle, with nothing in them that points to a patient."""

from phenotype_lib.publishing.publisher import publish
from phenotype_lib.review.previewing import preview

__all__ = ["preview", "publish"]
