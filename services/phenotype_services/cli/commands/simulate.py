import os
from pathlib import Path
from typing import Any

import click

from phenotype_services.cli.common import (
    EXISTING_FILE,
    Invocation,
    encoding_option,
    invocation,
    table,
)

_SHOWN = {
    "concept_recall": "concept recall",
    "concept_precision": "concept precision",
    "concept_accuracy": "concept accuracy",
    "code_recall": "share of the lists' codes found",
    "code_precision": "share of the found codes that are listed",
    "asked": "codes proposed",
    "accepted": "codes accepted",
    "family_questions": "families proposed",
    "families_accepted": "families accepted",
    "downstream_accuracy": "downstream accuracy",
    "auc": "test AUC",
    "ms_per_proposal": "ms per proposal",
}
_RAY_COST, _TORCH_COST = 3000, 8
"""Of starting Ray, and of a proposal that trains in torch, in proposals of the default strategy."""


@click.command("simulate")
@click.argument("cohort")
@click.option("--truth", type=EXISTING_FILE, required=True, help="A concepts file: the answers.")
@click.option(
    "--strategy",
    default="default",
    help="default, top-pred, top-intuit, pred-only, intuit-only, oracle or add-all.",
)
@click.option(
    "--proposals", type=click.IntRange(1, 10_000), default=10, help="For each concept: 10."
)
@click.option("--restarts", type=click.IntRange(1, 10_000), default=25, help="Default: 25.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@click.option("--error-rate", type=click.FloatRange(0, 1), default=0.0, help="Of wrong answers.")
@click.option("--families", is_flag=True, help="Also answer questions on whole families.")
@click.option("--k", type=click.IntRange(1), help="The shortlist of top-pred and top-intuit.")
@encoding_option
@invocation
def command(call: Invocation, cohort: str, truth: Path, **options: Any) -> None:
    """Curate with a simulated curator, and measure the concepts and their model."""
    from phenotype_lib.code_similarity.for_curation import load_for_curation
    from phenotype_lib.cohort import open_cohort
    from phenotype_lib.core.executor import SERIAL, Executor
    from phenotype_lib.curation.session import check_strategy
    from phenotype_lib.curation.simulate import SIMULATED, simulate
    from phenotype_lib.curation.truth import read_truth

    data = load_for_curation(call.workspace, open_cohort(call.workspace, cohort))
    concepts = read_truth(truth, data)
    check_strategy(options["strategy"], SIMULATED, has_outcome=data.labels is not None)
    work = len(concepts) * options["proposals"] * options["restarts"]
    work *= _TORCH_COST if SIMULATED[options["strategy"]].needs_outcome else 1
    executor: Executor = SERIAL
    if work - work / min(os.cpu_count() or 1, options["restarts"]) > _RAY_COST:
        from phenotype_services.sessions.runtime import ray_executor

        executor = call.resources.enter_context(ray_executor(call.workspace))
    mean, sd = simulate(data, concepts, executor=executor, **options).summary()
    sizes = {key: options[key] for key in ("strategy", "proposals", "restarts")}
    summary = {**sizes, "concepts": len(concepts), **mean, "sd": sd}
    rows = [
        (label, mean[key], sd[key])
        for key, label in _SHOWN.items()
        if mean[key] is not None and (options["families"] or "famil" not in key)
    ]
    title = (
        "Strategy {strategy}: {concepts} concepts, {proposals} proposals each, {restarts} restarts"
    )
    call.emit(summary, f"{title.format(**summary)}\n\n{table(['', 'mean', 'sd'], rows)}")
