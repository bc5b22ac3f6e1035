"""What a cohort's data looked like to a model. A version records it, and `apply` compares."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from phenotype_lib.cohort import Cohort
from phenotype_lib.engine.timeline import Integers
from phenotype_lib.models.covariates import known
from phenotype_lib.models.feature_extraction import systems_of
from phenotype_lib.models.model import COVARIATES, Input

DRUGS = "RxNorm"
# Whether another system's code is known depends on the site's vocabulary, not on its data.
_NAMED_EVERYWHERE = ("ICD9CM", "ICD9Proc", "ICD10CM", "ICD10PCS")

Systems = Mapping[str, Mapping[str, Any]]
"""The `systems` of a dataset's manifest."""


def profile(
    systems: Systems, inputs: Sequence[Input], members: pl.DataFrame, volume: Integers
) -> dict[str, Any]:
    """Counts alone, all under keys that the small-cell gate covers. `volume` is a reading's."""
    return {
        "patients": members.height,
        **{f"known_{name}_patients": known(members, name) for name in COVARIATES},
        "systems": [
            {"system": system, "patients": int(patients), "events": int(events)}
            | _mapping(systems, system)
            for system, (patients, events) in zip(systems_of(inputs), volume, strict=True)
        ],
    }


def history_of(cohort: Cohort, members: pl.DataFrame) -> dict[str, Any] | None:
    """The data's `start`, and the mean `days` of the members' feature windows that lie in it."""
    start, today = cohort.dataset.data_start, cohort.as_of or cohort.dataset.data_end
    if start is None or members.is_empty():
        return None
    first, last = (
        pl.col("index_date") + pl.duration(days=pl.lit(d, pl.Int64)) for d in cohort.spec.days
    )
    seen = pl.min_horizontal(last, pl.lit(today)) - pl.max_horizontal(first, pl.lit(start))
    days = members.select((seen.dt.total_days() + 1).clip(0).mean()).item()
    return {"start": start.isoformat(), "days": days}


def history_share(was: Mapping[str, Any] | None, now: Mapping[str, Any] | None) -> float:
    """Near the start of the data that a model was fitted on, patients have a shorter history and
    nothing is missing. Data that starts later than it did has no such excuse."""
    if not (was and now and was["days"]) or now["start"] > was["start"]:
        return 1.0
    return min(now["days"] / was["days"], 1.0)


def _mapping(systems: Systems, system: str) -> dict[str, int]:
    """Over the whole dataset: the events that arrived for a system, and those that can be used."""
    counts = systems.get(system, {})
    stored = counts.get("events", 0)
    arrived = stored + counts.get("rejected_events", 0)
    if system == DRUGS:
        arrived += sum(c.get("unmapped_events", 0) for s, c in systems.items() if s != DRUGS)
    unknown = counts.get("unknown_events", 0) if system in _NAMED_EVERYWHERE else 0
    return {"stored_events": stored, "arrived_events": arrived, "mapped_events": stored - unknown}
