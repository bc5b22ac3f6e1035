"""`phenoloop library chart-review`."""

import shlex
from pathlib import Path
from typing import Any

import click

from phenotype_services.cli.common import (
    EXISTING_FILE,
    FILE,
    Invocation,
    encoding_option,
    invocation,
)
from phenotype_services.cli.model_diagnostics import review_text
from phenotype_services.cli.model_options import population_options


@click.command("chart-review")
@click.argument("ref", metavar="NAME[@V]")
@click.option("--out", type=FILE, help="Draw a sample into this private CSV file.")
@click.option("--size", type=int, default=50, show_default=True, help="The charts to draw.")
@click.option("--seed", type=int, default=0, show_default=True)
@population_options
@click.option("--verdicts", type=EXISTING_FILE, help="Read a filled-in sample, and keep its PPV.")
@encoding_option
@invocation
def command(
    call: Invocation, ref: str, out: Path | None, verdicts: Path | None, **sampling: Any
) -> None:
    """Draw charts to review, or read their verdicts back. With neither, show the PPVs so far."""
    from phenotype_lib import library
    from phenotype_lib.core.small_cells import EXACT
    from phenotype_lib.diagnostics import chart_review

    workspace = call.workspace
    if out and verdicts:
        raise click.UsageError("Draw with --out first. Then read the file back with --verdicts.")
    if out:
        drawn = chart_review.draw(
            workspace, ref, out=out, user=call.user, executor=call.executor, **sampling
        )
        step = shlex.join(["library", "chart-review", drawn["ref"], "--verdicts", str(out)])
        call.emit(
            drawn,
            f"Drew {drawn['drawn_patients']:,} of the {drawn['found_patients']:,} patients that "
            f"{drawn['ref']} finds into {out}.\nWrite yes, no or unsure in its verdict column. "
            f"Then: phenoloop {step}",
        )
    elif verdicts:
        review = chart_review.read_verdicts(workspace, ref, verdicts, user=call.user)
        call.emit(review, f"Attached to {review['ref']}. {review_text(review)}")
    else:
        entry = library.get(workspace, ref, or_draft=True)
        found = chart_review.published(workspace, entry, EXACT) or {"reviews": []}
        none = f"{entry.ref} has no chart review. Draw a sample with --out FILE."
        call.emit(found, "\n".join(map(review_text, found["reviews"])) or none)
