"""`phenoloop library publish`."""

from pathlib import Path
from typing import Any

import click

from phenotype_services.cli.common import FOLDER, Invocation, invocation, note


@click.command("publish")
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--title", help="The site's title. It is remembered in DIR.")
@click.option("--url", help="Where DIR will be served, for citations. It is remembered too.")
@click.option("--allow", multiple=True, metavar="NAME@V", help="Publish one that was held back.")
@invocation
def command(call: Invocation, folder: Path, **options: Any) -> None:
    """Write all versions to DIR: a static site, and a bundle that another site can import."""
    from phenotype_lib.library.wording import counted
    from phenotype_lib.publishing import publish

    result = publish(call.workspace, folder, user=call.user, **options)
    for each in result["held_back"]:
        note(f"Held back {each['ref']}: {'; '.join(each['reasons'])}.")
    if result["held_back"]:
        note("Read `phenoloop library preview NAME@V`. If it is safe, pass --allow NAME@V.")
    call.emit(
        result,
        f"Published {counted(result['versions'], 'version')} ({len(result['new']):,} new); "
        f"{counted(result['changed_files'], 'file')} changed. Open {result['index']}.\n"
        f"Fingerprint, for importers to check: {result['fingerprint']}",
    )
