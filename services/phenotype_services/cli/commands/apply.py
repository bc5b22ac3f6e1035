from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenotype_services.cli.common import FOLDER, Invocation, invocation, note, table
from phenotype_services.cli.model_options import comma_list, scoring_options

if TYPE_CHECKING:
    from phenotype_lib.scoring.report import ApplyManifest


@click.command("apply")
@click.argument("cohort")
@click.option("--out", required=True, type=FOLDER, help="The folder for the private output files.")
@scoring_options
@comma_list("--concepts", "A,B@2", "Write these concepts' or rules' features, with no model.")
@click.option("--no-model", is_flag=True, help="Write all approved concepts' features alone.")
@click.option("--meds", is_flag=True, help="Also write the test part for meds-evaluation.")
@invocation
def command(
    call: Invocation,
    out: Path,
    concepts: list[str] | None,
    no_model: bool,
    allow_missing: list[str] | None,
    **options: Any,
) -> None:
    """Score every patient of a cohort with an approved model."""
    from phenotype_lib.scoring import apply

    manifest = apply(
        call.workspace,
        out=out,
        concepts=concepts or ([] if no_model else None),
        allow_missing=allow_missing or (),
        user=call.user,
        executor=call.executor,
        **options,
    )
    for warning in manifest["warnings"]:
        note(warning)
    call.emit(manifest, "" if call.as_json else _text(manifest, out))


def _text(manifest: "ApplyManifest", out: Path) -> str:
    patients, model, scores = manifest["patients"], manifest["model"], manifest["scores"]
    when = f" as of {manifest['as_of']}" if manifest["as_of"] else ""
    how = f"Scored with {model['ref']}" if model else "Computed features"
    lines = [f"{how}{when}: {patients:,} patients of {manifest['cohort']['name']}."]
    if patients and manifest["concepts"]:
        rows = [
            (c["name"], c["version"] or "draft", c["patients"], c["patients"] / patients)
            for c in manifest["concepts"]
        ]
        lines += ["", table(("concept", "version", "patients", "share"), rows), ""]
    if patients and scores and model:
        what = "probability" if model["outcome"] == "binary" else "prediction"
        what = f"risk by day {model['horizon']}" if "horizon" in model else what
        lines.append(f"Mean {what}: {scores['mean']:.3f}")
    if manifest["draft"]:
        lines.append("DRAFT: nobody has approved this, and the files say so.")
    return "\n".join([*lines, f"Wrote {', '.join(manifest['files'])} to {out}."])
