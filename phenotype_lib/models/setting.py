"""The question that a cohort asks, which a model must have been made for."""

from collections.abc import Mapping
from typing import Any

from phenotype_lib.codes import is_pattern
from phenotype_lib.cohort.spec import Spec
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.features.conditions import Count
from phenotype_lib.features.windows import days_text
from phenotype_lib.models.model import Model, Setting

_MOST_CODES = 6


def setting_of(spec: Spec) -> Setting:
    outcome: dict[str, Any] = {}
    if spec.outcome:
        days, match = spec.outcome.days, spec.outcome.match
        outcome = {"kind": spec.outcome.kind, "days": days and list(days)}
        if match:
            outcome["codes"] = sorted({*match.codes, *match.patterns})
    return Setting(spec.index_rule, spec.days, outcome, spec.allow_future)


def suits(model: Model, spec: Spec) -> bool:
    return (model.setting.index, model.setting.days) == (spec.index_rule, tuple(spec.days))


def require_same_setting(model: Model, ref: str, spec: Spec) -> None:
    if suits(model, spec):
        return
    ours = model.setting
    if ours.index != spec.index_rule:
        what, made_for, given = "index", index_text(ours.index), index_text(spec.index_rule)
        if made_for == given:
            given = "another list of codes"
    else:
        what, made_for, given = "feature window", days_text(ours.days), days_text(spec.days)
    raise PhenoloopError(
        f"The model {ref} was made for another {what} ({made_for}) than the cohort "
        f"{spec.name!r} has ({given}). Give the cohort the model's {what}, or fit a model on it."
    )


def index_match(rule: Mapping[str, Any]) -> Count | None:
    """The events that an index rule looks for, if it looks for any."""
    if not (entries := rule.get("codes")):
        return None
    patterns = tuple(filter(is_pattern, entries))
    codes = tuple(entry for entry in entries if entry not in patterns)
    return Count(codes, patterns, rule.get("unit", "days"), rule.get("threshold", 1))


def index_text(rule: Mapping[str, Any] | None) -> str:
    """
    >>> index_text({"kind": "first", "codes": ["RxNorm:4493"]})
    'the first of RxNorm:4493'
    """
    if rule is None:
        return "none"
    if rule["kind"] == "table":
        return "a date for each patient, from a file"
    if rule["kind"] == "date":
        return "the day of scoring" if rule["date"] == "as of" else rule["date"]
    least = f", once on {rule['threshold']} {rule['unit']}" if "threshold" in rule else ""
    return f"the {rule['kind']} of {_some(rule['codes'])}{least}"


def outcome_text(outcome: Mapping[str, Any]) -> str:
    what = "death" if outcome.get("kind") == "death" else "a label from a file"
    if "codes" in outcome:
        what = f"any of {_some(outcome['codes'])}"
    return f"{what} {days_text(outcome['days'])}" if outcome.get("days") else what


def _some(codes: list[str]) -> str:
    more = f" and {len(codes) - _MOST_CODES} more" if len(codes) > _MOST_CODES else ""
    return ", ".join(codes[:_MOST_CODES]) + more
