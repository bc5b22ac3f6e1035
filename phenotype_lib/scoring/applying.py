"""Writes a cohort's features and predictions, with the manifest that says what made them."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.building import Day
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.outputs import replacing
from phenotype_lib.models.looks_at_test_part import record_look
from phenotype_lib.scoring.batch import Scored, score_cohort
from phenotype_lib.scoring.report import ApplyManifest
from phenotype_lib.scoring.scheduled_output import require_unscheduled
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.workspace import local_user

FEATURES, PREDICTIONS, MEDS, MANIFEST = FILES = (
    "features.parquet",
    "predictions.parquet",
    "meds_predictions.parquet",
    "manifest.json",
)


def apply(
    workspace: Workspace,
    *,
    cohort: str | Cohort,
    out: str | os.PathLike[str],
    model: str | None = None,
    concepts: Sequence[str] | None = None,
    as_of: Day = None,
    dataset: str | None = None,
    draft: bool = False,
    allow_missing: Sequence[str] = (),
    meds: bool = False,
    user: str | None = None,
    executor: Executor = SERIAL,
) -> ApplyManifest:
    """Score every patient of a cohort, write the files to `out`, and return their manifest.

    `model` is `NAME[@V]`, by default the one named after the cohort. With `concepts` (empty for
    all), features alone are written. `as_of` and `dataset` run the cohort's rules on another day
    or dataset. The files of an earlier run stand unless this one succeeds. A schedule's folder
    is refused.
    """
    require_unscheduled(workspace, Path(out))
    scored = score_cohort(
        workspace,
        cohort=cohort,
        model=model,
        concepts=concepts,
        as_of=as_of,
        dataset=dataset,
        draft=draft,
        allow_missing=allow_missing,
        executor=executor,
    )
    return write_scores(workspace, scored, Path(out), meds=meds, user=user)


def write_scores(
    workspace: Workspace, scored: Scored, out: Path, *, meds: bool = False, user: str | None = None
) -> ApplyManifest:
    tables = {FEATURES: scored.features}
    if scored.predictions is not None:
        tables[PREDICTIONS] = scored.predictions.lazy()
    if meds:
        from phenotype_lib.scoring.meds import meds_predictions

        tables[MEDS] = meds_predictions(scored).lazy()
    manifest = scored.manifest | {"files": [*tables, MANIFEST]}
    # In each file too, since files get copied without their manifest.
    stamp = {key: manifest.get(key) for key in ("as_of", "draft", "dataset", "cohort", "model")}
    with replacing(out, FILES) as folder:
        for name, table in tables.items():
            table.sink_parquet(
                folder / name,
                compression="lz4",
                statistics=False,
                metadata={"phenoloop": json.dumps(stamp)},
            )
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
        with workspace.db.begin() as db:
            used = [entry.ref for entry in scored.choice.entries]
            detail = {"used": used, "as_of": manifest["as_of"], "out": str(out.resolve())}
            audit.record(db, user or local_user(), "apply", scored.cohort.name, **detail)
    if meds:
        record_look(workspace, scored.cohort, scored.choice.entries[0].hash, user)
    return manifest
