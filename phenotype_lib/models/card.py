"""A model's card: what it is, what it is for, and how well it did."""

from collections.abc import Mapping
from typing import Any

from phenotype_lib import library
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.core.text import some
from phenotype_lib.criteria.wording import days_text, index_text, outcome_text
from phenotype_lib.library.evidence import PUBLISHED
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.models import assessment, performance
from phenotype_lib.models.censoring import censored_share, censoring_cautions
from phenotype_lib.models.figure import figure, odds_ratio
from phenotype_lib.models.metrics import Z95
from phenotype_lib.models.model import BINARY, CONCEPT, Model
from phenotype_lib.workspace import Workspace

_FIGURES = ("training", "censored_share", "evaluated_on", "performance", "out_of_time")


def card(workspace: Workspace, ref: str, *, gate: Gate) -> dict[str, Any]:
    """As JSON, already gated. A draft's figures are of the validation part, a version's of test."""
    return card_of(workspace, library.get(workspace, ref, or_draft=True), gate)


def card_of(
    workspace: Workspace, entry: library.Entry, gate: Gate, names: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """`names` are those of the codes, by default all that the workspace knows."""
    model = Model.of(entry)
    setting = model.setting
    shown = figure(model, KnownCodes(workspace).names(model.codes) if names is None else names)
    shown |= {key: getattr(entry, key) for key in ("name", "version", "ref", "state", "hash")}
    shown |= {
        "index": index_text(setting.index),
        "feature_window": days_text(setting.days),
        "predicts": outcome_text(setting.outcome),
    }
    attached = {found.kind: found.content for found in library.attachments(workspace, entry)}
    if assessed := attached.get(assessment.KIND):
        figures = _figures(model, assessed, gate, approved=entry.version is not None)
    else:  # from another site, which has gated them
        figures = attached.get(f"{PUBLISHED}card", {})
    per_input = figures.get("inputs") or [{} for _ in model.inputs]
    for each, measured in zip(shown["inputs"], per_input, strict=True):
        each |= {key: measured.get(key) for key in ("patients", "interval")}
    shown["cautions"] = list(dict.fromkeys(_cautions(model) + (figures.get("cautions") or [])))
    shown["thin_inputs"] = figures["thin_inputs"] if assessed else []
    shown["rounded"] = gate.minimum > 1 or not assessed
    return shown | {key: figures.get(key) for key in _FIGURES}


def _cautions(model: Model) -> list[str]:
    setting = model.setting
    applies = {
        "It describes and does not forecast: with no index date, every event counts.": (
            setting.index is None
        ),
        "Its cohort was chosen with events after the index (allow_future), which are not yet "
        "known when a patient is scored.": setting.allow_future,
        "It was fitted with balanced classes, so its probabilities are not calibrated.": (
            not model.calibrated
        ),
    }
    return [text for text, holds in applies.items() if holds]


def _figures(
    model: Model, assessed: Mapping[str, Any], gate: Gate, *, approved: bool
) -> dict[str, Any]:
    training, part = assessed["training"], "test" if approved else "valid"
    errors = assessed["errors"] or [None] * len(model.inputs)
    sizes = {key: training[key] for key in ("patients", "positive_patients") if key in training}
    censoring = assessed.get("censoring")
    later = assessed["out_of_time"] if approved else None
    measured = performance.gated(assessed[part], gate)
    if plain := assessed.get("without_answers"):
        measured["without_answers"] = performance.gated_figures(plain[part], gate)
    return {
        "inputs": [
            {
                "patients": gate.cover(counts)["patients"],
                "interval": None
                if error is None or _has_small_cell(counts, sizes, gate)
                else _interval(model, each.weight, error, gate),
            }
            for each, error, counts in zip(model.inputs, errors, training["inputs"], strict=True)
        ],
        "cautions": assessed["cautions"]
        + _scarce(model, training, gate)
        + censoring_cautions(censoring, gate),
        "censored_share": censored_share(censoring, gate),
        "thin_inputs": _thin(model, training, gate),
        "training": gate.cover(sizes),
        "evaluated_on": part,
        "performance": measured,
        "out_of_time": later
        and {"from_year": later["from_year"]} | performance.gated_figures(later["figures"], gate),
    }


def _thin(model: Model, training: Mapping[str, Any], gate: Gate) -> list[str]:
    """The concepts and codes whose weights rest on a small cell of training patients."""
    counted = zip(model.inputs, training["inputs"], strict=True)
    return [
        each.name
        for each, counts in counted
        if (having := counts["patients"]) is not None
        and (gate.hides(having) or gate.hides(training["patients"] - having))
    ]


def _scarce(model: Model, training: Mapping[str, Any], gate: Gate) -> list[str]:
    """These cautions tell no more than the gated counts do."""
    few = gate if gate.minimum > 1 else Gate()
    counted = zip(model.inputs, training["inputs"], strict=True)
    found = {
        "No training patient has {}, so the data says nothing of it.": [
            each.name for each, counts in counted if each.kind == CONCEPT and not counts["patients"]
        ],
        f"Fewer than {few.minimum} training patients have or lack {{}}: such a weight is "
        "uncertain, and tells of their outcomes.": _thin(model, training, few),
    }
    return [text.format(some(names)) for text, names in found.items() if names]


def _has_small_cell(having: dict[str, Any], everyone: dict[str, int], gate: Gate) -> bool:
    """An interval's width follows from the smallest cell of the input's table."""
    if having["patients"] is None:
        return performance.has_small_cell(everyone, gate)
    lacking = {key: everyone[key] - having[key] for key in everyone}
    return any(performance.has_small_cell(side, gate) for side in (having, lacking))


def _interval(model: Model, weight: float, error: float, gate: Gate) -> list[float]:
    """95%: of the odds ratio, or for a numeric outcome of the weight."""
    ends = (weight - Z95 * error, weight + Z95 * error)
    low, high = map(odds_ratio, ends) if model.outcome == BINARY else ends
    return performance.coarse_interval(low, high, gate)
