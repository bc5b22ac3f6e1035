"""A model's card in the terminal."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from phenotype_lib.core.text import counted
from phenotype_services.cli.common import table

if TYPE_CHECKING:
    from phenotype_lib.models.card import Card
    from phenotype_lib.models.performance import Figures, Performance

_PARTS = {"valid": "the validation part", "test": "the test part", "all": "all labelled patients"}
_MEANS = {"mean_predicted": "predicted", "mean_observed": "observed"}
_COLUMNS = {
    "binary": {
        "positive_patients": "with outcome",
        "auroc": "AUROC",
        "auprc": "AUPRC",
        "brier": "Brier",
        **_MEANS,
        "calibration_slope": "slope",
    },
    "numeric": {"r2": "R²", "rmse": "RMSE", **_MEANS},
    "time_to_event": {
        "positive_patients": "with outcome",
        "concordance": "concordance",
        "concordance_low": "from",
        "concordance_high": "to",
        **_MEANS,
    },
}


def card_text(card: "Card", *, brief: bool = False) -> str:
    from phenotype_lib.models.figure import MOST_CODES, figure_text

    lines = [
        f"{card['ref']}: {card['kind']} model, {card['state'].replace('_', ' ')}",
        f"Predicts        {card['predicts']}",
        f"Index           {card['index']}",
        f"Reads events    {card['feature_window']}",
    ]
    if card["training"] and card["training"]["patients"]:
        lines.append(f"Trained on      {card['training']['patients']:,} patients")
    if card["censored_share"] is not None:
        when = f" before day {card['horizon']}" if "horizon" in card else ", who have no label"
        lines.append(f"Censored        {card['censored_share']:.1%} of the cohort{when}")
    if looks := _looks(card):
        lines.append(f"Test part       looked at {looks}")
    lines += [*card["cautions"], "", figure_text(card, most_codes=MOST_CODES if brief else None)]
    if card["performance"]:
        lines += _performance(card, card["performance"], brief)
        if card["rounded"]:
            lines.append(
                "\nCounts are rounded to tens and measures to two digits. Blanks are hidden."
            )
    return "\n".join(lines)


def draft_text(card: "Card") -> str:
    step = f"Saved as a draft. Next: phenoloop library approve {shlex.quote(card['name'])}"
    return f"{card_text(card, brief=True)}\n\n{step}"


def _looks(card: "Card") -> str:
    looks = card["test_looks"]
    said = {"for this outcome": looks["total"], "before this model was made": looks["earlier"]}
    return ", ".join(f"{counted(n, 'time')} {when}" for when, n in said.items() if n is not None)


def _performance(card: "Card", measured: "Performance", brief: bool) -> Iterator[str]:
    columns = _COLUMNS[card["outcome"]]
    rows = [("all", measured["overall"])]
    if plain := measured.get("without_answers"):
        rows.append(("all, with no answers", plain))
    if not brief:
        rows += [(f"{group['by']} {group['group']}", group) for group in measured["groups"]]
    cohort = f" of {card['measured_on']}" if "measured_on" in card else ""
    pending = " (test figures follow approval)" if card["version"] is None else ""
    yield f"\nOn {_PARTS[card['evaluated_on'] or 'all']}{cohort}{pending}\n"
    yield _table(rows, columns)
    if other := card["all_codes"]:
        name = {"auroc": "AUROC", "r2": "R²"}.get(other["measure"], other["measure"])
        digits = 2 if card["rounded"] else 3
        yield (
            f"\nWhat readability costs: this model's {name} is {other['model']:.{digits}f}, and "
            f"that of a linear model on all {counted(other['codes'], 'code')} is "
            f"{other['all_codes']:.{digits}f}."
        )
        if other["sampled"]:
            yield f"The latter was fitted on a sample of {other['training_patients']} patients."
    if later := card["out_of_time"]:
        yield f"\nOut of time: fitted again on index dates before {later['from_year']}\n"
        yield _table([(f"{later['from_year']} on", later)], columns)
    if measured["calibration"] and not brief:
        yield "\nCalibration, from the lowest scores to the highest\n"
        yield _table([(str(n), row) for n, row in enumerate(measured["calibration"], 1)], _MEANS)
    if (curves := measured.get("curves")) and not brief:
        yield "\nOver time, by predicted risk. Kaplan-Meier takes death as censoring\n"
        keys = ("day", "at_risk_patients", "kaplan_meier", "incidence")
        cells = [(c["group"], *map(point.get, keys)) for c in curves for point in c["points"]]
        yield table(("", "day", "at risk", "Kaplan-Meier", "cumulative incidence"), cells)


def _table(rows: Sequence[tuple[str, "Figures"]], columns: Mapping[str, str]) -> str:
    cells = [(name, row["patients"], *map(row.get, columns)) for name, row in rows]
    return table(("", "patients", *columns.values()), cells)
