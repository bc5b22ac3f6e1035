"""A model's card: what it is, what it is for, and how well it did."""

from collections.abc import Mapping
from itertools import repeat
from typing import NotRequired, cast

from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.core.records import Number
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.core.text import some
from phenotype_lib.criteria.wording import days_text, index_text, outcome_text
from phenotype_lib.library.evidence import PUBLISHED
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.models import assessment, performance
from phenotype_lib.models.all_codes import AllCodes, gated_all_codes
from phenotype_lib.models.assessment import Assessment, InputCounts, TrainingCounts
from phenotype_lib.models.censoring import censored_share, censoring_cautions
from phenotype_lib.models.figure import ModelFigure, figure, odds_ratio
from phenotype_lib.models.looks_at_test_part import Looks, count_looks
from phenotype_lib.models.metrics import Z95
from phenotype_lib.models.model import CONCEPT, NUMERIC, Model
from phenotype_lib.models.performance import ClassSizes, Figures, Performance
from phenotype_lib.workspace import Workspace

_PerInput = list[tuple[int | None, list[float] | None]]
"""The `patients` and the `interval` of each input."""


class CardFigures(TypedDict):
    cautions: list[str]
    thin_inputs: list[str]
    """The concepts and codes whose weights rest on a small cell of training patients."""
    training: ClassSizes | None
    censored_share: float | None
    evaluated_on: str | None
    performance: Performance | None
    out_of_time: Figures | None
    all_codes: AllCodes | None
    test_looks: Looks


class Card(ModelFigure, CardFigures):
    name: str
    version: Number | None
    ref: str
    state: str
    hash: str
    index: str
    feature_window: str
    predicts: str
    rounded: bool
    measured_on: NotRequired[str]


def card(workspace: Workspace, ref: str, *, gate: Gate) -> Card:
    """Already gated. A draft's figures are of the validation part, a version's of test."""
    return card_of(workspace, library.get(workspace, ref, or_draft=True), gate)


def card_of(
    workspace: Workspace, entry: library.Entry, gate: Gate, names: Mapping[str, str] | None = None
) -> Card:
    """`names` are those of the codes, by default all that the workspace knows."""
    model = Model.of(entry)
    shown = figure(model, KnownCodes(workspace).names(model.codes) if names is None else names)
    if assessed := assessment.stored(workspace, entry):
        figures = _figures(model, assessed, gate, approved=entry.version is not None)
        figures["test_looks"]["total"] = count_looks(workspace, model.setting)
        per_input = _per_input(model, assessed, gate)
    else:
        figures, per_input = _imported(workspace, entry)
    for each, measured in zip(shown["inputs"], per_input or repeat((None, None)), strict=False):
        each["patients"], each["interval"] = measured
    figures["cautions"] = list(dict.fromkeys(_cautions(model) + figures["cautions"]))
    return Card(
        **shown,
        name=entry.name,
        version=entry.version,
        ref=entry.ref,
        state=entry.state,
        hash=entry.hash,
        index=index_text(model.setting.index),
        feature_window=days_text(model.setting.days),
        predicts=outcome_text(model.setting.outcome),
        rounded=not gate.is_exact or not assessed,
        **figures,
    )


def _imported(workspace: Workspace, entry: library.Entry) -> tuple[CardFigures, _PerInput]:
    """What came with a model from another site, which has gated it."""
    attached = library.attachments(workspace, entry, kind=f"{PUBLISHED}card")
    published = attached[-1].content if attached else {}
    figures = CardFigures(
        cautions=published.get("cautions") or [],
        thin_inputs=[],
        training=published.get("training"),
        censored_share=published.get("censored_share"),
        evaluated_on=published.get("evaluated_on"),
        performance=published.get("performance"),
        out_of_time=published.get("out_of_time"),
        all_codes=published.get("all_codes"),
        test_looks=published.get("test_looks") or Looks(earlier=None, total=None),
    )
    return figures, [(e.get("patients"), e.get("interval")) for e in published.get("inputs") or ()]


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


def _figures(model: Model, assessed: Assessment, gate: Gate, *, approved: bool) -> CardFigures:
    training, part = assessed["training"], "test" if approved else "valid"
    sizes = cast(ClassSizes, {k: v for k, v in training.items() if k in ClassSizes.__annotations__})
    sizes.pop("cell_patients", None)
    censoring = assessed.get("censoring")
    measured = performance.gated(assessed["test"] if approved else assessed["valid"], gate)
    if plain := assessed.get("without_answers"):
        measured["without_answers"] = performance.gated_figures(plain[part], gate)
    latest = None
    if approved and (later := assessed["out_of_time"]):
        latest = performance.gated_figures(later["figures"], gate)
        latest["from_year"] = later["from_year"]
    scarce = _small_cell_cautions(model, training, gate)
    return {
        "cautions": assessed["cautions"] + scarce + censoring_cautions(censoring, gate),
        "thin_inputs": _thin(model, training, gate),
        "training": gate.covered(sizes, ClassSizes),
        "censored_share": censored_share(censoring, gate),
        "evaluated_on": part,
        "performance": measured,
        "out_of_time": latest,
        "all_codes": gated_all_codes(assessed.get("all_codes"), part, gate),
        "test_looks": Looks(earlier=assessed.get("earlier_looks"), total=None),
    }


def _per_input(model: Model, assessed: Assessment, gate: Gate) -> _PerInput:
    """An interval's width follows from the smallest cell of the input's table."""
    training, errors = assessed["training"], assessed["errors"] or repeat(None)
    return [
        (
            gate.covered(counts, InputCounts)["patients"],
            None
            if error is None or assessment.has_small_table(counts, training, gate)
            else _interval(model, each.weight, error, gate),
        )
        for each, error, counts in zip(model.inputs, errors, training["inputs"], strict=False)
    ]


def _thin(model: Model, training: TrainingCounts, gate: Gate) -> list[str]:
    counted = zip(model.inputs, training["inputs"], strict=True)
    return [
        each.name
        for each, counts in counted
        if (having := counts["patients"]) is not None
        and (gate.hides(having) or gate.hides(training["patients"] - having))
    ]


def _small_cell_cautions(model: Model, training: TrainingCounts, gate: Gate) -> list[str]:
    """These cautions tell no more than the gated counts do."""
    few = Gate() if gate.is_exact else gate
    counted = zip(model.inputs, training["inputs"], strict=True)
    found = {
        "No training patient has {}, so the data says nothing of it.": [
            each.name for each, counts in counted if each.kind == CONCEPT and not counts["patients"]
        ],
        f"Fewer than {few.minimum} training patients have or lack {{}}: such a weight is "
        "uncertain, and tells of their outcomes.": _thin(model, training, few),
    }
    return [text.format(some(names)) for text, names in found.items() if names]


def _interval(model: Model, weight: float, error: float, gate: Gate) -> list[float]:
    ends = (weight - Z95 * error, weight + Z95 * error)
    low, high = ends if model.outcome == NUMERIC else map(odds_ratio, ends)
    return gate.interval(low, high)
