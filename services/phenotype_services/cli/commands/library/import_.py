"""`phenoloop library import`."""

from pathlib import Path
from typing import Any

import click

from phenotype_lib.interchange.formats import IMPORT_FORMATS
from phenotype_services.cli.commands.library._shown import entry_table, note_all, sections
from phenotype_services.cli.common import EXISTING_PATH, Invocation, encoding_option, invocation


@click.command("import")
@click.argument("path", type=EXISTING_PATH)
@click.option("--format", type=click.Choice(IMPORT_FORMATS), help="Default: from the file.")
@click.option("--name", help="The name, for a file with one definition.")
@click.option("--prefix", default="", help="Put this before every name.")
@click.option("--system", help="The code system of a list that does not state it.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="[ROLE=]HEADER",
    help="A list's column of codes, or its concept, system, term or exclude. May be repeated.",
)
@click.option("--children", is_flag=True, help="Read each code of such a list as a prefix.")
@click.option("--source-codes", is_flag=True, help="ATLAS: add the codes that map to the set.")
@click.option("--partial", is_flag=True, help="Go on without what cannot be resolved.")
@click.option("--merge", is_flag=True, help="Add to drafts that are not your last import.")
@click.option("--replace", is_flag=True, help="Overwrite such drafts.")
@click.option("--notes", default="", help="Notes for every draft.")
@click.option("--reference", "references", multiple=True, help="A source to cite. May be repeated.")
@click.option("--fingerprint", help="Refuse a bundle unless it has this fingerprint.")
@encoding_option
@invocation
def command(call: Invocation, path: Path, **options: Any) -> None:
    """Import definitions as drafts, or a published folder as versions.

    PATH is a concepts file (concept,code), rules or a cohort in YAML, a FHIR ValueSet, an ATLAS
    concept set or cohort, an OpenCodelists CSV, or a folder written by `library publish`.
    """
    from phenotype_lib.interchange.importing import import_path

    imported = import_path(call.workspace, path, user=call.user, **options)
    note_all(imported.notices)
    next_step = (
        "Every hash is verified, and these versions are ready to use."
        if imported.format == "bundle"
        else "Read one with `phenoloop library show NAME@draft`, then approve it with "
        "`phenoloop library approve NAME`, or all drafts with --all."
    )
    call.emit(imported.to_json(), sections(entry_table(imported.entries), next_step))
