"""`phenoloop explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from phenotype_services.cli.common import Invocation, invocation, note
from phenotype_services.cli.model_options import scoring_options

if TYPE_CHECKING:
    from phenotype_lib.scoring.explaining import Explanation
    from phenotype_lib.scoring.reasons import CodeEvidence, Reason


@click.command("explain")
@click.argument("cohort")
@click.argument("patient_id")
@click.option("--index-date", metavar="DAY", help="Which episode, if the patient has several.")
@scoring_options
@invocation
def command(call: Invocation, allow_missing: list[str] | None, **options: Any) -> None:
    """Show why one patient of a cohort has their score."""
    from phenotype_lib.scoring import explain

    found = explain(
        call.workspace,
        allow_missing=allow_missing or (),
        user=call.user,
        executor=call.executor,
        **options,
    )
    for warning in found["warnings"]:
        note(warning)
    call.emit(dict(found), "\n".join(_lines(found)))


def _lines(found: "Explanation") -> Iterator[str]:
    model, binary = found["model"], "probability" in found
    value = f"probability {found['probability']:.3f}" if binary else f"{found['prediction']:.4g}"
    scale = ", as log-odds" if binary else ""
    if "horizon" in model:
        value = f"risk by day {model['horizon']} of {found['probability']:.3f}"
        scale = ", as the log of the cumulative hazard"
    if "lower" in found:
        value += f" (95%: {found['lower']:.4g} to {found['upper']:.4g})"
    when = [
        f"{key.replace('_', ' ')} {day}"
        for key in ("index_date", "as_of")
        if (day := found.get(key))
    ]
    yield f"{', '.join([found['patient_id'], *when])}: {value} by {model['ref']}\n"
    yield f"  {model['intercept']:+7.2f}  to start with"
    for reason in found["reasons"]:
        yield f"  {reason['contribution']:+7.2f}  {reason['label']}{_remark(reason)}"
        yield from (f"{'':13}{_evidence(code)}" for code in reason["codes"])
    yield f"  {found['score']:+7.2f}  in all{scale}"
    if "death_score" in found:
        yield f"  {found['death_score']:+7.2f}  likewise for death, which competes"
    if absent := [name for name, holds in found["features"].items() if not holds]:
        yield f"\nNot present: {', '.join(absent)}"


def _remark(reason: "Reason") -> str:
    if not reason["known"]:
        return ": unknown, so the training average stands in"
    if reason["rule"] and not reason["value"]:
        return f": does not meet {reason['rule']}"
    return "" if reason["value"] or reason["name"] != "sex" else ": no"


def _evidence(code: "CodeEvidence") -> str:
    days = " to ".join(dict.fromkeys(filter(None, (code["first"], code["last"]))))
    what = " ".join(filter(None, (code["code"], code["name"])))
    return ", ".join(filter(None, (f"{what} × {code['events']:,}", days, code.get("role"))))
