"""The options of every command that holds a session. Importing this loads nothing heavy."""

import click

from phenotype_services.cli.common import Callback


def session_options(function: Callback) -> Callback:
    """Adds the arguments `resume` and `new`, which `run_session` takes."""
    resume = click.option(
        "--resume", metavar="SESSION", help="Go on with this session. Default: your last one."
    )
    new = click.option("--new", is_flag=True, help="Begin a new session.")
    return resume(new(function))
