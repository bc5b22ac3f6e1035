"""The question that a cohort asks, which a model must have been made for."""

from collections.abc import Mapping
from typing import Any

from phenotype_lib.codes import is_pattern
from phenotype_lib.cohort.spec import Outcome, Spec
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.features.conditions import Count
from phenotype_lib.features.windows import days_text
from phenotype_lib.hashing import content_hash
from phenotype_lib.models.model import Model, Setting

_MOST_CODES = 6
_KEY_WORDS = {"file": "the name of the file or column"}


def setting_of(spec: Spec) -> Setting:
    return Setting(spec.index_rule, spec.days, _outcome_of(spec.outcome), spec.allow_future)


def _outcome_of(outcome: Outcome | None) -> dict[str, Any]:
    """As JSON that is equal for equal meaning."""
    if outcome is None:
        return {}
    whole: dict[str, Any] = {"kind": outcome.kind, "days": outcome.days and list(outcome.days)}
    if table := outcome.table:
        # A model is published, and a file's name is its owner's text.
        return whole | {"file": content_hash([table.path.name, table.column or "label"])[:16]}
    if match := outcome.match:
        unit = match.unit if match.least > 1 else "days"
        whole |= {"codes": sorted(set(match.entries)), "threshold": match.least, "unit": unit}
    return whole | {"prior": outcome.prior, "follow_up": outcome.follow_up}


def outcome_differences(model: Model, spec: Spec) -> list[str]:
    """The keys that differ, of those that the model records. A cohort without an outcome only
    asks for scores, and contradicts none."""
    theirs = _outcome_of(spec.outcome)
    ours = model.setting.outcome if theirs else {}
    return sorted(key for key, value in ours.items() if theirs.get(key) != value)


def reads_alike(model: Model, spec: Spec) -> bool:
    return (model.setting.index, model.setting.days) == (spec.index_rule, tuple(spec.days))


def suits(model: Model, spec: Spec) -> bool:
    return reads_alike(model, spec) and not outcome_differences(model, spec)


def require_same_reading(model: Model, ref: str, spec: Spec) -> None:
    """The index and the feature window, which decide what the inputs mean."""
    if reads_alike(model, spec):
        return
    ours = model.setting
    if ours.index != spec.index_rule:
        what, made_for, given = "index", index_text(ours.index), index_text(spec.index_rule)
        if made_for == given:
            given = "another list of codes"
    else:
        what, made_for, given = "feature window", days_text(ours.days), days_text(spec.days)
    raise _mismatch(ref, spec, what, made_for, given)


def require_same_setting(model: Model, ref: str, spec: Spec, labels: str | None = None) -> None:
    """`labels` is the built cohort's kind of outcome, which a spec alone may leave open."""
    require_same_reading(model, ref, spec)
    if keys := outcome_differences(model, spec):
        made_for, given = map(outcome_text, (model.setting.outcome, _outcome_of(spec.outcome)))
        if made_for == given:
            given = f"it differs in {_KEY_WORDS.get(keys[0], f'`{keys[0]}`')}"
        raise _mismatch(ref, spec, "outcome", made_for, given)
    if labels not in (None, model.outcome):
        raise _mismatch(ref, spec, "outcome", model.outcome, str(labels))


def _mismatch(ref: str, spec: Spec, what: str, made_for: str, given: str) -> PhenoloopError:
    return PhenoloopError(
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
        if (least := outcome.get("threshold", 1)) > 1:
            what = f"at least {least} {outcome['unit']} with {what}"
    return f"{what} {days_text(outcome['days'])}" if outcome.get("days") else what


def _some(codes: list[str]) -> str:
    more = f" and {len(codes) - _MOST_CODES} more" if len(codes) > _MOST_CODES else ""
    return ", ".join(codes[:_MOST_CODES]) + more
