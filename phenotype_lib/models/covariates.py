"""Age and sex as inputs. Patients are a frame with `age` and `sex`, as a cohort gives it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.models.c2y import Floats
from phenotype_lib.models.model import COVARIATE, Input

AGE_UNIT = 10
RAW = {
    "age": pl.col("age").cast(pl.Float64),
    "sex": pl.when(pl.col("sex").cast(pl.String).is_in(["F", "M"])).then(
        (pl.col("sex").cast(pl.String) == "F").cast(pl.Float64)
    ),
}


def known(patients: pl.DataFrame, name: str) -> int:
    return patients.select(RAW[name].count()).item()


def covariate_inputs(training: pl.DataFrame, names: Sequence[str]) -> list[Input]:
    """Inputs without weights. Their means are coarse, because a model is published."""
    inputs = []
    for name in names:
        if name not in RAW:
            raise PhenoloopError(f"A covariate is age or sex, not {name!r}.")
        mean = training.select(RAW[name].mean()).item()
        if mean is None:
            raise PhenoloopError(
                f"The cohort has the covariate {name}, and no training patient's {name} is known. "
                "Ingest the patients' attributes, or take it out of `covariates`."
            )
        inputs.append(Input(COVARIATE, name, typical=round(mean, 0 if name == "age" else 1)))
    return inputs


def covariate_values(patients: pl.DataFrame, inputs: Sequence[Input]) -> Floats:
    """Patients × covariates: decades above the typical age, and 1 for a woman."""
    values = np.empty((patients.height, len(inputs)))
    for column, each in enumerate(inputs):
        raw = patients.select(RAW[each.name].fill_null(each.typical)).to_series().to_numpy()
        values[:, column] = (raw - each.typical) / AGE_UNIT if each.name == "age" else raw
    return values
