"""What a cohort's data looked like to a model. A version records it, and `apply` compares."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import polars as pl

from phenotype_lib.cohort import Cohort
from phenotype_lib.dataset.records import SystemVolume
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Integers, starts_of_runs
from phenotype_lib.library.provenance import Baseline, ObservedHistory, SystemBaseline
from phenotype_lib.models.covariates import known
from phenotype_lib.models.feature_extraction import systems_of
from phenotype_lib.models.model import Input

DRUGS = "RxNorm"
# Whether another system's code is known depends on the site's vocabulary, not on its data.
_NAMED_EVERYWHERE = ("ICD9CM", "ICD9Proc", "ICD10CM", "ICD10PCS")

Systems = Mapping[str, SystemVolume]
"""As `Dataset.systems` gives them."""


def profile(
    systems: Systems, inputs: Sequence[Input], members: pl.DataFrame, volume: Integers
) -> Baseline:
    """`volume` is that of `ModelInputs`. Where patients repeat, its events are scaled to one
    episode for each, so that cohorts with more and with fewer episodes can be compared."""
    if (owners := RowOwners.of(members).numbers) is not None:
        episodes, members = members.height, members[starts_of_runs(owners)]
        volume = np.ceil(volume * [1, members.height / episodes]).astype(np.int64)
    return {
        "patients": members.height,
        "known_age_patients": known(members, "age"),
        "known_sex_patients": known(members, "sex"),
        "systems": [
            _system_profile(systems, system, patients, events)
            for system, (patients, events) in zip(systems_of(inputs), volume.tolist(), strict=True)
        ],
    }


def history_of(cohort: Cohort, members: pl.DataFrame) -> ObservedHistory | None:
    start, today = cohort.dataset.data_start, cohort.as_of or cohort.dataset.data_end
    if start is None or members.is_empty():
        return None
    first, last = (
        pl.col("index_date") + pl.duration(days=pl.lit(d, pl.Int64)) for d in cohort.spec.days
    )
    seen = pl.min_horizontal(last, pl.lit(today)) - pl.max_horizontal(first, pl.lit(start))
    days = members.select((seen.dt.total_days() + 1).clip(0).mean()).item()
    return {"start": start.isoformat(), "days": days}


def history_share(was: ObservedHistory | None, now: ObservedHistory | None) -> float:
    """Near the start of the data that a model was fitted on, patients have a shorter history and
    nothing is missing. Data that starts later than it did has no such excuse."""
    if not (was and now and was["days"]) or now["start"] > was["start"]:
        return 1.0
    return min(now["days"] / was["days"], 1.0)


def _system_profile(systems: Systems, system: str, patients: int, events: int) -> SystemBaseline:
    """The last three counts are of the whole dataset. Requests have no rejected events."""
    counts = cast(Mapping[str, int], systems.get(system, {}))
    stored = counts.get("events", 0)
    arrived = stored + counts.get("rejected_events", 0)
    if system == DRUGS:
        arrived += sum(c.get("unmapped_events", 0) for s, c in systems.items() if s != DRUGS)
    unknown = counts.get("unknown_events", 0) if system in _NAMED_EVERYWHERE else 0
    return {
        "system": system,
        "patients": patients,
        "events": events,
        "stored_events": stored,
        "arrived_events": arrived,
        "mapped_events": stored - unknown,
    }
