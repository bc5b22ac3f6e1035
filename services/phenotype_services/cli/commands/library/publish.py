"""`phenoloop library publish`."""

from pathlib import Path
from typing import Any

import click

from phenotype_services.cli.common import FOLDER, Invocation, invocation, note


@click.command("publish")
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--title", help="The site's title. It is remembered in DIR.")
@click.option("--url", help="Where DIR will be served, for citations. It is remembered too.")
@click.option("--allow", multiple=True, metavar="NAME@V", help="Let a held-back one out, for good.")
@invocation
def command(call: Invocation, folder: Path, **options: Any) -> None:
    """Write all versions to DIR: a static site, and a bundle that another site can import."""
    from phenotype_lib.core.text import counted
    from phenotype_lib.publishing import publish

    result = publish(call.workspace, folder, user=call.user, **options)
    for sentence in result["notes"]:
        note(sentence)
    call.emit(
        result,
        f"Published {counted(result['versions'], 'version')} ({len(result['new']):,} new); "
        f"{counted(result['changed_files'], 'file')} changed; "
        f"{counted(result['withheld_texts'], 'text')} withheld. Open {result['index']}.\n"
        f"Fingerprint, for importers to check: {result['fingerprint']}",
    )
