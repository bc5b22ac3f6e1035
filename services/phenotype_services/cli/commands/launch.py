"""`phenoloop launch`."""

import os
import sys
from pathlib import Path

import click

from phenotype_lib.core import privacy
from phenotype_services.cli.common import Invocation, invocation


@click.command(
    "launch", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@click.argument("program", type=click.Choice(["dask", "prefect", "ray"]))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@invocation
def command(call: Invocation, program: str, arguments: tuple[str, ...]) -> None:
    """Run a cluster's own program with usage reports and metadata look-ups off.

    For example: phenoloop launch ray start --head --block
    """
    workspace = call.workspace  # opening it points spill files at its private folder
    if program == "dask":  # else a run whose last worker is lost waits for good
        os.environ.setdefault("DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT", "120s")
    if program == "ray":
        os.environ.update(privacy.ray_environment(workspace.private_folder("ray")))
        os.environ.setdefault("RAY_TMPDIR", privacy.ray_folder())
    if program == "prefect":
        from phenotype_flows.connection import client_environment

        os.environ.update(client_environment(workspace))
    # Beside this interpreter, which need not be on the PATH.
    executable = Path(sys.executable).with_name(program)
    os.execvp(executable if executable.exists() else program, [program, *arguments])
