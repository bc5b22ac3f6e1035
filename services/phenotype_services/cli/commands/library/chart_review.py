"""`phenoloop library chart-review`."""

import shlex
from pathlib import Path
from typing import Any

import click

from phenotype_services.cli.chart_text import plan_text, progress_text, review_text, sample_text
from phenotype_services.cli.common import (
    EXISTING_FILE,
    FILE,
    Invocation,
    encoding_option,
    invocation,
)
from phenotype_services.cli.model_options import population_options


@click.command("chart-review")
@click.argument("ref", metavar="NAME[@V]")
@click.option("--out", type=FILE, help="Draw a sample into this private CSV file.")
@click.option("--browser", is_flag=True, help="Draw a sample to be judged in the browser.")
@click.option("--sensitivity", is_flag=True, help="Draw near misses and other patients too.")
@click.option("--size", type=int, help="The charts to draw.  [default: 50, for the PPV alone]")
@click.option("--margin", type=float, help="Half the wanted interval, instead of --size: 0.1.")
@click.option("--expect-sensitivity", type=float, help="What the plan assumes.  [default: 0.7]")
@click.option("--expect-ppv", type=float, help="Likewise.  [default: 0.85]")
@click.option("--expect-near", type=float, help="Missed cases among near misses.  [default: 0.7]")
@click.option("--repeat", type=float, help="The share for a second reviewer.  [default: 0.2]")
@click.option("--seed", type=int, default=0, show_default=True)
@population_options
@click.option(
    "--verdicts", type=EXISTING_FILE, help="Read a filled-in sample, and keep its result."
)
@click.option(
    "--finish", metavar="REVIEW", help="Close a review in the browser, and keep its result."
)
@encoding_option
@invocation
def command(
    call: Invocation,
    ref: str,
    out: Path | None,
    browser: bool,
    verdicts: Path | None,
    finish: str | None,
    **options: Any,
) -> None:
    """Plan a chart review, draw its charts or read their verdicts. With no option, show results.

    --sensitivity or --margin alone says how many charts are needed, and draws none.
    """
    from phenotype_lib.diagnostics import blind_review, chart_review
    from phenotype_lib.diagnostics.chart_sampling import SampleDesign, Sampler

    workspace, user = call.workspace, call.user
    design = {key: value for key, value in options.items() if value is not None}
    if sum(map(bool, (out, browser, verdicts, finish))) > 1:
        raise click.UsageError(
            "Draw with --out or --browser first. Then use --verdicts for a file, or --finish."
        )
    if "repeat" in design and not browser:
        raise click.UsageError("--repeat is for a review in the browser. Add --browser.")
    if out:
        drawn = chart_review.draw(
            workspace, ref, out=out, user=user, executor=call.executor, **design
        )
        step = shlex.join(["library", "chart-review", drawn["ref"], "--verdicts", str(out)])
        call.emit(
            drawn,
            f"Drew {sample_text(drawn)} into {out}.\nWrite yes, no or unsure in its verdict "
            f"column. Then: phenoloop {step}",
        )
    elif browser:
        started = blind_review.start(workspace, ref, user=user, executor=call.executor, **design)
        where = f"Reviewers open /charts/{started['review']} of `phenoloop serve`."
        call.emit(started, f"{progress_text(started)}\n{where}")
    elif verdicts:
        review = chart_review.read_verdicts(workspace, ref, verdicts, user=user)
        call.emit(review, f"Attached to {review['ref']}. {review_text(review)}")
    elif finish:
        if finish not in [each["review"] for each in blind_review.of_entry(workspace, ref)]:
            raise click.UsageError(f"{ref} has no review {finish}. Leave --finish out for a list.")
        result = blind_review.finish(workspace, finish, user=user)["result"]
        assert result
        call.emit(result, f"Attached to {ref}. {review_text(result)}")
    elif design["sensitivity"] or "margin" in design:
        plan = Sampler(workspace, ref, SampleDesign(**design), call.executor).plan()
        call.emit(plan, plan_text(plan))
    else:
        _show(call, ref)


def _show(call: Invocation, ref: str) -> None:
    from phenotype_lib import library
    from phenotype_lib.core.small_cells import EXACT
    from phenotype_lib.diagnostics import blind_review, chart_review

    entry = library.get(call.workspace, ref, or_draft=True)
    found = chart_review.published(call.workspace, entry, EXACT) or {"reviews": []}
    going = [each for each in blind_review.of_entry(call.workspace, ref) if not each["finished_at"]]
    lines = [*map(review_text, found["reviews"]), *map(progress_text, going)]
    none = f"{entry.ref} has no chart review. Draw a sample with --out FILE or --browser."
    call.emit({**found, "open": going}, "\n".join(lines) or none)
