from typing import Any

import click

from phenotype_services.cli.common import FILE, Invocation, invocation, note, table
from phenotype_services.cli.model_options import comma_list
from phenotype_services.cli.terminal.options import session_options

_SIMULATED = ("train_rows", "rounds", "resamples", "error_rate", "figure")
_EXPERIENCED = 500


@click.command("elicit")
@click.argument("cohort")
@comma_list("--concepts", "A,B@2", "Approved concepts or rules. Default: all concepts.")
@click.option("--no-concepts", is_flag=True, help="Take codes alone.")
@click.option("--features", type=click.IntRange(0, 5000), help="Take the N commonest codes.")
@click.option(
    "--method",
    type=click.Choice(["default", "paper", "random"]),
    help="How questions are chosen and answers used.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Default: 0.")
@click.option("--name", help="The model's name. Default: the cohort's.")
@session_options
@click.option("--simulate", is_flag=True, help="Let a simulated expert answer, and draw the error.")
@click.option("--train-rows", type=int, help="Simulated: patients to train on. Default: 81.")
@click.option("--rounds", type=click.IntRange(1, 500), help="Simulated: of 10. Default: 20.")
@click.option("--resamples", type=click.IntRange(1, 1000), help="Simulated: default 25.")
@click.option("--error-rate", type=click.FloatRange(0, 1), help="Simulated: wrong answers' share.")
@click.option("--figure", type=FILE, help="Simulated: a .png, .svg or .pdf to draw to.")
@invocation
def command(
    call: Invocation,
    cohort: str,
    no_concepts: bool,
    name: str | None,
    resume: str | None,
    new: bool,
    simulate: bool,
    **options: Any,
) -> None:
    """Fit a model on few patients, with an expert's answers as its priors."""
    settings = {key: value for key, value in options.items() if value is not None}
    if no_concepts:
        if "concepts" in settings:
            raise click.UsageError("Give --concepts or --no-concepts, not both.")
        settings["concepts"] = []
    if simulate:
        if name or resume or new:
            raise click.UsageError("A simulation stores nothing: drop --name, --resume and --new.")
        _simulate(call, cohort, settings)
    elif misplaced := [key for key in _SIMULATED if key in settings]:
        raise click.UsageError(f"--{misplaced[0].replace('_', '-')} goes with --simulate.")
    else:
        from phenotype_lib.core.names import checked_name
        from phenotype_services.cli.terminal.elicitation import ElicitationScreen
        from phenotype_services.cli.terminal.loop import run_session

        run_session(
            call,
            ElicitationScreen(),
            kind="elicitation",
            cohort=cohort,
            settings=settings,
            resume=resume,
            new=new,
            saving={"name": checked_name(name, "model")} if name else None,
        )


def _simulate(call: Invocation, cohort: str, options: dict[str, Any]) -> None:
    from phenotype_lib.elicitation.simulate import simulate_elicitation

    result = simulate_elicitation(call.workspace, cohort=cohort, **options)
    if result["expert_rows"] < _EXPERIENCED:
        note("The simulated expert has seen few patients, and knows less than a real one would.")
    means = result["means"]
    names = {"r2": "R²", "mse": "mean squared error", "auc": "AUC", "coverage": "in 95% interval"}
    rows = [
        (label, *(means[f"{key}_{when}"] for when in ("before", "after", "random")))
        for key, label in names.items()
        if f"{key}_before" in means
    ]
    header = ("On the test part", "no answers", "all answers", "asked at random")
    call.emit(
        means | {key: value for key, value in result.items() if key != "means"},
        f"Patients: {result['train_rows']:,} for training, {result['test_rows']:,} for the test, "
        f"{result['expert_rows']:,} for the expert's knowledge.\n"
        f"Features: {result['features']:,}. Answers: {result['answers']:,}. "
        f"Resamples: {result['resamples']}.\n\n{table(header, rows)}\n\n"
        f"Test error against answers given: {result['figure']}",
    )
