"""`phenoloop vocab`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from phenotype_services.cli.common import (
    EXISTING_PATH,
    Invocation,
    encoding_option,
    invocation,
    note,
    table,
)

if TYPE_CHECKING:
    from phenotype_lib.vocabulary.releases import AddedVocabulary


@click.group("vocab")
def command() -> None:
    """Add, download, list and search code names, hierarchies and drug maps."""


@command.command()
@click.argument("path", type=EXISTING_PATH)
@click.option("--name", help="Adding under a name again makes its next version. Default: PATH's.")
@click.option("--system", help="The code system of a plain table whose codes do not say.")
@encoding_option
@invocation
def add(call: Invocation, path: Path, name: str | None, system: str | None) -> None:
    """Add an Athena download, CMS's ICD files, RxNorm RRF, or a table of code, name and parent."""
    from phenotype_lib.vocabulary.releases import add_vocabulary

    _show_added(
        call, add_vocabulary(call.workspace, path, name=name, system=system, user=call.user)
    )


@command.command()
@click.argument("name", type=click.Choice(["rxnorm", "icd"]))
@click.option("--year", type=int, help="icd: CMS's fiscal year. Default: the current one.")
@click.option("--mirror", metavar="URL", help="A server that has the publisher's paths.")
@invocation
def download(call: Invocation, name: str, year: int | None, mirror: str | None) -> None:
    """Fetch and add NLM's prescribable RxNorm, or CMS's ICD-10 files and GEMs."""
    from phenotype_lib.vocabulary.download import addresses, download_vocabulary

    note(f"Fetching {', '.join(addresses(name, year=year, mirror=mirror))}")
    added = download_vocabulary(call.workspace, name, year=year, mirror=mirror, user=call.user)
    _show_added(call, added)


def _show_added(call: Invocation, added: "AddedVocabulary") -> None:
    for text in added["notes"]:
        note(text)
    verb = "Added" if added["changed"] else "Unchanged:"
    text = f"{verb} {added['name']}@{added['version']}, {_contents(added)}."
    if counts := added["codes_by_system"]:
        text += "\n\n" + table(("System", "Codes"), counts.items())
    call.emit(added, text)


@command.command("list")
@invocation
def list_(call: Invocation) -> None:
    """Show the vocabularies in use. Where they disagree, the one higher up wins."""
    from phenotype_lib.vocabulary.releases import list_vocabularies

    releases = list_vocabularies(call.workspace)
    rows = [(r["name"], r["version"], r["added_at"], _contents(r)) for r in releases]
    call.emit({"vocabularies": releases}, table(("Name", "Version", "Added", "Holds"), rows))


@command.command()
@click.argument("name")
@invocation
def remove(call: Invocation, name: str) -> None:
    """Stop using an added vocabulary."""
    from phenotype_lib.vocabulary.releases import remove_vocabulary

    remove_vocabulary(call.workspace, name, user=call.user)
    call.emit(
        {"removed": name},
        f"Removed {name}. Built cohorts keep their drug roll-up until built again.",
    )


@command.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--dataset", help="Search only this dataset's codes, commonest first.")
@click.option("--limit", type=click.IntRange(min=1), default=20, show_default=True)
@invocation
def search(call: Invocation, words: tuple[str, ...], dataset: str | None, limit: int) -> None:
    """Find codes by code, by the start of any words of their name, or by abbreviation or brand."""
    from phenotype_lib.vocabulary.drug_names import ingredients_in
    from phenotype_lib.vocabulary.find import find_codes

    typed = " ".join(words)
    found = find_codes(call.workspace, typed, dataset=dataset, limit=limit)
    text = table([column.capitalize() for column in found.columns], found.rows())
    drugs = ingredients_in([typed]).get(typed, ())
    if drugs and not dataset and not found["code"].str.starts_with("RxNorm:").any():
        note(
            f"Ingredients: {', '.join(drugs)}. For drug codes, search with --dataset, or run "
            "`phenoloop vocab download rxnorm`."
        )
    shown = {"codes": found.to_dicts(), "ingredients": list(drugs)}
    call.emit(shown, text if found.height else "No code matches.")


def _contents(release: Mapping[str, object]) -> str:
    labels = {
        "codes": "named codes",
        "gems": "GEM pairs",
        "drugs": "drug roll-ups",
        "concepts": "OMOP concept ids",
    }
    held = [f"{release[key]:,} {label}" for key, label in labels.items() if release[key]]
    return ", ".join(held) or "parents only"
