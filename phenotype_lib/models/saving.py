"""Stores any model as a draft, with its baseline and the figures for its card."""

from collections.abc import Sequence
from dataclasses import replace

from phenotype_lib import library
from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.engine.fields import unit_warnings
from phenotype_lib.library.provenance import Origin
from phenotype_lib.models import assessment
from phenotype_lib.models.all_codes import against_all_codes
from phenotype_lib.models.baseline import history_of, profile
from phenotype_lib.models.coverage_checks import coverage_warnings, missed_drugs
from phenotype_lib.models.feature_extraction import ModelInputs, read_cohort
from phenotype_lib.models.looks_at_test_part import count_looks
from phenotype_lib.models.model import CONCEPT, Model
from phenotype_lib.models.prediction_task import PredictionTask
from phenotype_lib.workspace import Workspace


def save_model(
    workspace: Workspace,
    *,
    name: str,
    model: Model,
    cohort: Cohort,
    user: str,
    standard_errors: Sequence[float] | None = None,
    notes: str = "",
    cautions: Sequence[str] = (),
    without_answers: Model | None = None,
    origin: Origin | None = None,
    uses: Sequence[str] = (),
    executor: Executor = SERIAL,
    features: ModelInputs | None = None,
    on_conflict: library.OnConflict = library.REFUSE,
) -> library.Entry:
    """`model` was fitted on the cohort's training part. With `features`, it is not read again.

    `cautions` are for the card, which is published: the product's own sentences, with no count.
    `without_answers` has the inputs of an elicited `model`, and the card compares the two.
    `uses` are the versions that it pins, where an import gave them other names than its inputs.
    """
    model = replace(model, setting=PredictionTask.of(cohort.spec))
    features = features or read_cohort(cohort, model.inputs, executor)
    unseen = [
        *coverage_warnings(cohort, model.inputs),
        *missed_drugs(workspace, cohort, model.inputs),
        *unit_warnings(features.incomparable),
    ]
    assessed = assessment.assess(model, features, standard_errors, [*cautions, *unseen])
    if without_answers:
        assessed["without_answers"] = assessment.overall(without_answers, features)
    assessed["all_codes"] = against_all_codes(cohort, model, features, executor)
    systems = cohort.dataset.systems()
    source: Origin = {
        "cohort": cohort.name,
        "cohort_hash": cohort.artefact.hash,
        "dataset_hash": cohort.dataset.artefact.hash,
        "history": history_of(cohort, features.members),
    }
    provenance = library.Provenance(
        notes=notes,
        uses=tuple(uses or (each.ref for each in model.of_kind(CONCEPT) if each.version)),
        baseline=profile(systems, model.inputs, features.members, features.volume),
        origin=(origin or Origin()) | source,
    )
    definition = library.ModelDefinition(model.to_json())
    assessed["earlier_looks"] = count_looks(workspace, model.setting, but_for=definition.hash)
    entry = library.save_draft(
        workspace, name, definition, user=user, provenance=provenance, on_conflict=on_conflict
    )
    library.attach(workspace, entry, kind=assessment.KIND, content=assessed, user=user)
    return entry
