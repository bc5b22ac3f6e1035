"""Datasets: patients' events in immutable segments, sharded by patient and sorted by code."""

from phenotype_lib.dataset.dataset import Dataset, dataset_by_id, list_datasets, open_dataset
from phenotype_lib.dataset.hashes import stable_hash

__all__ = ["Dataset", "dataset_by_id", "list_datasets", "open_dataset", "stable_hash"]
