"""The private folder, its database, and the immutable artefacts that the database commits."""

from phenotype_lib.workspace.workspace import Workspace

__all__ = ["Workspace"]
