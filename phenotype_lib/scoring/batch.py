"""Scores a whole cohort, shard by shard. Nothing is cached, so nothing can be stale."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.building import Day
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.passes import Job, Pass, alone
from phenotype_lib.engine.fields import unit_warnings
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Integers
from phenotype_lib.library.provenance import Baseline
from phenotype_lib.models.baseline import history_of, history_share, profile
from phenotype_lib.models.coverage_checks import coverage_warnings, stale_list_warnings
from phenotype_lib.models.feature_extraction import FeatureExtractor
from phenotype_lib.models.model import Model
from phenotype_lib.scoring import data_shift_checks
from phenotype_lib.scoring.choice import (
    ModelChoice,
    ScoringChoice,
    built,
    choose,
    population,
    require_readable,
)
from phenotype_lib.scoring.freshness import stopped_feeds
from phenotype_lib.scoring.predictions import prediction_columns
from phenotype_lib.scoring.report import ApplyManifest, score_summary
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.database import now

FORMAT = 1


@dataclass(frozen=True)
class Scored:
    """All frames have the rows of `cohort.patients()`."""

    cohort: Cohort
    choice: ScoringChoice
    members: pl.DataFrame
    flags: pl.DataFrame
    """A Boolean column for each concept: an eighth of the size of `features`."""
    predictions: pl.DataFrame | None
    manifest: ApplyManifest

    @property
    def features(self) -> pl.LazyFrame:
        """The cohort's `key`, and 0 or 1 for each concept."""
        table = self.members.select(self.cohort.key).hstack(self.flags)
        return table.lazy().with_columns(pl.selectors.boolean().cast(pl.Int8))


@dataclass(frozen=True)
class _Part:
    members: pl.DataFrame
    flags: pl.DataFrame
    predictions: pl.DataFrame
    volume: Integers
    incomparable: Counter[str]


def score_cohort(
    workspace: Workspace,
    *,
    cohort: str | Cohort,
    model: str | None = None,
    concepts: Sequence[str] | None = None,
    as_of: Day = None,
    dataset: str | None = None,
    draft: bool = False,
    allow_missing: Sequence[str] = (),
    executor: Executor = SERIAL,
) -> Scored:
    """What `apply` writes, in memory. The caller records the read in the audit trail."""
    named = built(workspace, cohort)
    choice = choose(workspace, named, model, concepts, draft=draft)
    scored = population(workspace, named, as_of=as_of, dataset=dataset, executor=executor)
    return alone(scoring(workspace, scored, choice, allow_missing), executor)


def scoring(
    workspace: Workspace, scored: Cohort, choice: ScoringChoice, allow_missing: Sequence[str]
) -> Job[Scored]:
    weights = choice.model if isinstance(choice, ModelChoice) else None
    require_readable(choice, scored.dataset)
    extractor = FeatureExtractor.of(choice.inputs, scored)
    step = partial(_score_shard, scored, extractor, weights)
    parts = yield Pass(scored.dataset.artefact.id, step, scored.shards, "Scoring")
    members, flags, values = (
        pl.concat(getattr(part, name) for part in parts)
        for name in ("members", "flags", "predictions")
    )
    volume = np.sum([part.volume for part in parts], axis=0)
    seen = profile(scored.dataset.systems(), choice.inputs, members, volume)
    allowed = data_shift_checks.enforce(
        _missing_data(workspace, choice, scored, members, seen), allow_missing
    )
    odd = sum((part.incomparable for part in parts), Counter[str]())
    unseen = [
        *unit_warnings(odd),
        *coverage_warnings(scored, choice.inputs),
        *stale_list_warnings(choice.pinned, scored.dataset.codings.listable["code"]),
    ]
    owners = RowOwners.of(members) if scored.repeats else RowOwners()
    manifest = _manifest(scored, choice, flags, owners, seen, [*choice.warnings, *allowed, *unseen])
    if odd:
        manifest["incomparable_events"] = dict(odd)
    if scored.repeats:
        manifest["episodes"] = scored.size
    if weights:
        manifest["scores"] = score_summary(weights, values.to_series().to_numpy(), owners)
    predictions = _predictions(members, values, scored, choice) if weights else None
    return Scored(scored, choice, members, flags, predictions, manifest)


def _score_shard(
    cohort: Cohort, extractor: FeatureExtractor, model: Model | None, shard: int
) -> _Part:
    extracted = extractor.read_shard(cohort, shard)
    flags = pl.DataFrame(dict(zip(extractor.names, extracted.concepts.T, strict=True)))
    values = prediction_columns(model, extracted) if model else {}
    return _Part(
        extracted.members, flags, pl.DataFrame(values), extracted.volume, extracted.incomparable
    )


def _missing_data(
    workspace: Workspace,
    choice: ScoringChoice,
    cohort: Cohort,
    members: pl.DataFrame,
    seen: Baseline,
) -> Iterator[data_shift_checks.MissingData]:
    if not isinstance(choice, ModelChoice):
        yield from data_shift_checks.without_baseline(cohort.dataset, seen, choice.inputs)
        yield from data_shift_checks.in_other_era(workspace, cohort, choice.inputs)
        return
    provenance = choice.entry.provenance
    history = 1.0
    if cohort.as_of:
        history = history_share(provenance.origin.get("history"), history_of(cohort, members))
    systems = cohort.dataset.systems()
    yield from data_shift_checks.against_baseline(
        choice.baseline, seen, choice.inputs, systems, history=history
    )
    if cohort.as_of or provenance.origin.get("dataset_hash") != cohort.dataset.artefact.hash:
        needed = [s["system"] for s in choice.baseline.get("systems", ()) if s["events"] != 0]
        yield from stopped_feeds(cohort, members, choice.inputs, needed)


def _predictions(
    members: pl.DataFrame, values: pl.DataFrame, cohort: Cohort, choice: ScoringChoice
) -> pl.DataFrame:
    stamps = {"as_of": cohort.as_of, "draft": choice.is_draft}
    table = members.select(cohort.key).hstack(values)
    return table.with_columns(**{key: pl.lit(value) for key, value in stamps.items() if value})


def _manifest(
    cohort: Cohort,
    choice: ScoringChoice,
    flags: pl.DataFrame,
    owners: RowOwners,
    seen: Baseline,
    warnings: list[str],
) -> ApplyManifest:
    data = cohort.dataset.summary()
    return {
        "format": FORMAT,
        "created_at": now(),
        "as_of": cohort.manifest["as_of"],
        "draft": choice.is_draft,
        "dataset": {
            "name": data["name"],
            "revision": data["revision"],
            "hash": data["hash"],
            "data_end": data["data_end"],
        },
        "cohort": {"name": cohort.name, "hash": cohort.artefact.hash},
        "model": choice.used if isinstance(choice, ModelChoice) else None,
        "patients": cohort.patient_count,
        "attrition": cohort.attrition,
        "concepts": [
            {
                "name": each.name,
                "version": each.version,
                "hash": each.phenotype.hash,
                "patients": (owners.count(held.to_numpy()) if owners.repeat else int(held.sum())),
            }
            for each in choice.inputs
            if each.phenotype
            for held in [flags.get_column(each.name)]
        ],
        "scores": None,
        "data": seen,
        "warnings": warnings,
    }
