"""`elicit --simulate`: what elicitation would bring to a cohort with few labelled patients."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from typing_extensions import TypedDict

from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.plots import checked_picture
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.elicitation.decisions import MAX_FEATURES
from phenotype_lib.elicitation.features import Features, load_data, pinned_concepts
from phenotype_lib.elicitation.figure import draw_errors
from phenotype_lib.elicitation.gaussian import Indices
from phenotype_lib.elicitation.methods import METHODS
from phenotype_lib.elicitation.resampling import Arm, Experiment
from phenotype_lib.elicitation.training_data import Descriptors
from phenotype_lib.workspace import Workspace


class ErrorPoint(TypedDict):
    answers: Number
    r2: float


class SimulatedElicitation(TypedDict):
    means: dict[str, float]
    """By figure and point, as in `r2_before`, `auc_after` and `mse_random`."""
    curve: list[ErrorPoint]
    method: str
    train_rows: Counted
    test_rows: Counted
    expert_rows: Counted
    features: Number
    answers: Number
    resamples: Number
    figure: str


def experiment_on(
    workspace: Workspace,
    *,
    cohort: str,
    train_rows: int,
    features: int = MAX_FEATURES,
    concepts: Sequence[str] | None = None,
    rounds: int = 20,
    seed: int = 0,
) -> Experiment:
    data = load_data(workspace, open_cohort(workspace, cohort))
    inputs = Features(
        data,
        concepts=pinned_concepts(workspace, data.cohort, concepts),
        codes=features,
        training_rows=train_rows,
    )
    labelled = data.labelled()
    describe = partial(_describe, inputs, labelled)
    return Experiment(inputs.rows.take(labelled), describe, train_rows, rounds, seed)


def _describe(features: Features, labelled: Indices, rows: Indices) -> Descriptors:
    return features.descriptors(labelled[rows])


def simulate_elicitation(
    workspace: Workspace,
    *,
    cohort: str,
    train_rows: int = 81,
    features: int = MAX_FEATURES,
    concepts: Sequence[str] | None = None,
    method: str = "default",
    rounds: int = 20,
    resamples: int = 25,
    error_rate: float = 0.0,
    seed: int = 0,
    figure: Path | None = None,
    executor: Executor = SERIAL,
) -> SimulatedElicitation:
    """Means over the resamples, with random questions beside them, and the paper's Figure 2."""
    if method not in METHODS:
        raise PhenoloopError(f"There is no method {method!r}. Use: {', '.join(METHODS)}.")
    if min(rounds, resamples) < 1 or not 0 <= error_rate <= 1:
        raise PhenoloopError("A simulation needs a round, a resample and an error rate of 0 to 1.")
    experiment = experiment_on(
        workspace,
        cohort=cohort,
        train_rows=train_rows,
        features=features,
        concepts=concepts,
        rounds=rounds,
        seed=seed,
    )
    figure = checked_picture(figure or workspace.private_folder("figures") / "elicitation.png")
    arms = {name: Arm(METHODS[name], error_rate) for name in (method, "random")}
    curves = experiment.run(arms, resamples, executor)
    draw_errors(curves, figure)
    chosen, split = curves[method], experiment.split(0)
    points = {"before": (chosen, 0), "after": (chosen, -1), "random": (curves["random"], -1)}
    return {
        "means": {
            f"{name}_{when}": float(values[:, point].mean())
            for when, (arm, point) in points.items()
            for name, values in arm.figures.items()
        },
        "curve": [
            {"answers": int(answers), "r2": float(r2)}
            for answers, r2 in zip(chosen.answers, chosen.figures["r2"].mean(axis=0), strict=True)
        ],
        "method": method,
        "train_rows": train_rows,
        "test_rows": len(split.test),
        "expert_rows": len(split.expert),
        "features": experiment.rows.x.shape[1],
        "answers": int(chosen.answers[-1]),
        "resamples": resamples,
        "figure": str(figure),
    }
