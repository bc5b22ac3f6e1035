from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import click

from phenotype_lib.core.executor import Executor, Item, Result
from phenotype_lib.experiments.methods import METHODS
from phenotype_services.cli.common import (
    EXISTING_FILE,
    FOLDER,
    Invocation,
    encoding_option,
    invocation,
)
from phenotype_services.cli.model_options import comma_list


class _OnRay:
    """Starts Ray at the first restart, so that a mistake is refused at once."""

    def __init__(self, call: Invocation) -> None:
        self.call = call

    @cached_property
    def _executor(self) -> Executor:
        from phenotype_services.sessions.runtime import ray_executor

        return self.call.resources.enter_context(ray_executor(self.call.workspace))

    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], label: str
    ) -> list[Result]:
        return self._executor.map(step, items, label)


@click.command("evaluate")
@click.argument("cohort")
@click.option("--truth", type=EXISTING_FILE, required=True, help="The true concepts.")
@click.option("--out", type=FOLDER, required=True, help="The folder for tables and figures.")
@comma_list("--methods", "A,B", f"Default: all of {', '.join(METHODS)}.")
@click.option("--proposals", type=click.IntRange(1, 1000), default=10, show_default=True)
@click.option("--restarts", type=click.IntRange(1, 1000), default=25, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@encoding_option
@invocation
def command(call: Invocation, cohort: str, **options: Any) -> None:
    """Compare curation with its baselines, in the concept paper's tables and figures."""
    from phenotype_lib.experiments.report import evaluate
    from phenotype_lib.experiments.tables import markdown

    report = evaluate(call.workspace, cohort=cohort, executor=_OnRay(call), **options)
    titled = {
        "1: against the baselines": report["table1"],
        "2: the strategies": report["table2"],
        "3: concepts chosen for the outcome": report["table3"],
    }
    tables = [f"Table {title}\n\n{markdown(rows)}" for title, rows in titled.items() if rows]
    call.emit(report, "\n\n".join([*tables, "Wrote\n  " + "\n  ".join(report["files"])]))
