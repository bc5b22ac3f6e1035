"""The search behind `vocab search`."""

import polars as pl

from phenotype_lib.dataset import open_dataset
from phenotype_lib.vocabulary.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace


def find_codes(
    workspace: Workspace, text: str, *, dataset: str | None = None, limit: int = 20
) -> pl.DataFrame:
    """`code` and `name`; within a dataset also `patients`, the commonest first."""
    if dataset is None:
        return load_vocabulary(workspace).search(text, limit=limit)
    data = open_dataset(workspace, dataset)
    used = data.listable_codes().sort("patients", "code", descending=[True, False])
    found = load_vocabulary(workspace, data).search(text, among=used["code"], limit=limit)
    return found.join(used.select("code", "patients"), on="code", maintain_order="left")
