"""Options that the commands on models share."""

import csv
from collections.abc import Callable

import click

from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_services.cli.common import Callback, Invocation


def _split(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> object:
    rows = csv.reader(given, skipinitialspace=True)
    names = [name.strip() for row in rows for name in row if name.strip()]
    if given and not names:
        raise click.BadParameter("it names nothing.", param=option)
    return names or None


def comma_list(flag: str, metavar: str, help: str) -> Callable[[Callback], Callback]:
    """A list, or None if it is not given. A name with a comma goes in double quotes."""
    return click.option(flag, metavar=metavar, multiple=True, callback=_split, help=help)


def scoring_options(function: Callback) -> Callback:
    """Which model scores whom."""
    for option in (
        comma_list("--allow-missing", "SYSTEM,...", "Go on although this data looks incomplete."),
        click.option("--draft", is_flag=True, help="Use the draft. The output says so."),
        click.option("--dataset", help="Run the cohort's rules on another dataset."),
        click.option(
            "--as-of", metavar="DATE", help="Score as on this day: no later event counts."
        ),
        click.option(
            "--model", metavar="NAME[@V]", help="Default: the one named after the cohort."
        ),
    ):
        function = option(function)
    return function


def population_options(function: Callback) -> Callback:
    """Whom a diagnostic looks at."""
    cohort = click.option("--cohort", help="A cohort's patients, in its feature window.")
    dataset = click.option("--dataset", help="All of a dataset's patients. Default: the only one.")
    return dataset(cohort(function))


def gate_option(function: Callback) -> Callback:
    help = "Hide small counts and round the rest, so that the result may leave your team."
    return click.option("--gated", is_flag=True, help=help)(function)


def gate_of(call: Invocation, gated: bool) -> Gate:
    """The workspace's owner sees exact counts."""
    return call.workspace.gate if gated else EXACT
