"""`phenoloop generate`"""

from pathlib import Path

import click

from phenotype_services.cli.common import FOLDER, Invocation, invocation, note, table


@click.command()
@click.argument("definitions", metavar="DEFINITION...", nargs=-1, required=True)
@click.option("--dataset", required=True, help="The dataset to run them on.")
@click.option("--out", required=True, type=FOLDER, help="The folder for the private output files.")
@click.option("--partial", is_flag=True, help="Leave out those that cannot be run exactly.")
@invocation
def command(
    call: Invocation, definitions: tuple[str, ...], dataset: str, out: Path, partial: bool
) -> None:
    """Find the members of many cohorts in one pass.

    A DEFINITION is an ATLAS cohort (.json), a cohort file (.yaml), a folder of either, or a cohort
    of the library as NAME[@V].
    """
    from phenotype_lib.generation import generate

    manifest = generate(
        call.workspace,
        definitions,
        dataset=dataset,
        out=out,
        partial=partial,
        user=call.user,
        executor=call.executor,
    )
    for refusal in manifest["refused"]:
        note(f"Left out {refusal['name']}: {refusal['reason']}")
    for warning in manifest["warnings"]:
        note(warning)
    rows = [
        (str(each["cohort_definition_id"]), each["name"], each["patients"], each["episodes"])
        for each in manifest["cohorts"]
    ]
    wrote = f"Wrote {', '.join(manifest['files'])} to {out}."
    call.emit(manifest, f"{table(('id', 'definition', 'patients', 'episodes'), rows)}\n\n{wrote}")
