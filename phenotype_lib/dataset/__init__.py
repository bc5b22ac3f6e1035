"""Datasets: patients' events in immutable segments, sharded by patient and sorted by code."""

from phenotype_lib.dataset.dataset import (
    Dataset,
    dataset_by_id,
    list_datasets,
    open_dataset,
    revisions_of,
)
from phenotype_lib.dataset.hashes import stable_hash
from phenotype_lib.dataset.ids import all_patient_ids

__all__ = [
    "Dataset",
    "all_patient_ids",
    "dataset_by_id",
    "list_datasets",
    "open_dataset",
    "revisions_of",
    "stable_hash",
]
