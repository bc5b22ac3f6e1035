"""The split into train, valid and test. It depends on the patient's id alone, for good."""

import numpy as np
import polars as pl

from phenotype_lib.dataset import stable_hash

_FIFTHS = pl.Series("split", ["train", "train", "train", "valid", "test"])


def split_of(patient_ids: pl.Series) -> pl.Series:
    return _FIFTHS.gather(stable_hash(patient_ids, "split") % np.uint64(len(_FIFTHS)))
