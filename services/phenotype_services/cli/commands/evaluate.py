from pathlib import Path

import click

from phenotype_lib.evaluation.methods import METHODS
from phenotype_services.cli.common import EXISTING_FILE, FOLDER, Invocation, invocation
from phenotype_services.cli.model_options import comma_list


@click.command("evaluate")
@click.argument("cohort")
@click.option("--truth", type=EXISTING_FILE, required=True, help="The true concepts.")
@click.option("--out", type=FOLDER, required=True, help="The folder for tables and figures.")
@comma_list("--methods", "A,B", f"Default: all of {', '.join(METHODS)}.")
@click.option("--proposals", type=click.IntRange(1, 1000), default=10, show_default=True)
@click.option("--restarts", type=click.IntRange(1, 1000), default=25, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@invocation
def command(
    call: Invocation,
    cohort: str,
    truth: Path,
    out: Path,
    methods: list[str] | None,
    proposals: int,
    restarts: int,
    seed: int,
) -> None:
    """Compare curation with its baselines, in the concept paper's tables and figures."""
    from phenotype_lib.evaluation.report import evaluate
    from phenotype_lib.evaluation.tables import markdown
    from phenotype_services.sessions.runtime import ray_executor

    with ray_executor(call.workspace) as executor:
        report = evaluate(
            call.workspace,
            cohort=cohort,
            truth=truth,
            out=out,
            methods=methods,
            proposals=proposals,
            restarts=restarts,
            seed=seed,
            executor=executor,
        )
    titles = {"table1": "Table 1: against the baselines", "table2": "Table 2: the strategies"}
    tables = [f"{title}\n\n{markdown(report[key])}" for key, title in titles.items() if report[key]]
    call.emit(report, "\n\n".join([*tables, "Wrote\n  " + "\n  ".join(report["files"])]))
