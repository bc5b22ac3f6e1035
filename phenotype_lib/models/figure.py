"""A model as a clinician reads it: the rules (f2c), then their weights (c2y)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NotRequired

from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Number
from phenotype_lib.criteria.wording import beside_codes
from phenotype_lib.library.wording import CodeWithRole, with_roles
from phenotype_lib.models.model import BINARY, CODE, COVARIATE, Input, Model

MOST_CODES = 12
MOST_WEIGHTS = 60


class NamedCode(CodeWithRole):
    name: str | None


class FigureInput(TypedDict):
    kind: str
    name: str
    label: str
    version: Number | None
    rule: str | None
    codes: list[NamedCode]
    weight: float | None
    """Like the intercept, None for a reader from whom it is hidden."""
    odds_ratio: float | None
    hazard_ratio: NotRequired[float | None]
    death_hazard_ratio: NotRequired[float | None]
    """For a time to event; the second if death competes with it."""
    note: str
    patients: NotRequired[Counted | None]
    """On a card: the training patients who have it."""
    interval: NotRequired[list[float] | None]
    """On a card: 95%, of the odds or hazard ratio or, for a numeric outcome, of the weight."""


class ModelFigure(TypedDict):
    kind: str
    outcome: str
    calibrated: bool
    intercept: float | None
    inputs: list[FigureInput]
    horizon: NotRequired[Number]


def figure(model: Model, names: Mapping[str, str]) -> ModelFigure:
    """The model as JSON for display. `names` gives the names of its codes, where known."""
    binary = model.outcome == BINARY
    shown: ModelFigure = {
        "kind": model.kind,
        "outcome": model.outcome,
        "calibrated": model.calibrated,
        "intercept": model.intercept,
        "inputs": [
            {
                "kind": each.kind,
                "name": each.name,
                "label": label(each, names),
                "version": each.version,
                "rule": beside_codes(each.phenotype) if each.phenotype else None,
                "codes": with_roles(
                    (NamedCode(code=c, name=names.get(c)) for c in each.codes), each.phenotype
                ),
                "weight": each.weight,
                "odds_ratio": odds_ratio(each.weight) if binary else None,
                "note": each.note,
            }
            for each in model.inputs
        ],
    }
    if model.survival:
        shown["horizon"], competes = model.survival.horizon, bool(model.of_death)
        for row, each in zip(shown["inputs"], model.inputs, strict=True):
            row["hazard_ratio"] = odds_ratio(each.weight)
            if competes:
                row["death_hazard_ratio"] = odds_ratio(each.death_weight)
    return shown


def odds_ratio(weight: float) -> float:
    return math.exp(min(weight, 700))


def label(each: Input, names: Mapping[str, str]) -> str:
    if each.kind == COVARIATE:
        return f"age, per 10 years above {each.typical:g}" if each.name == "age" else "female"
    if each.kind == CODE and (name := names.get(each.name)):
        return f"{name} ({each.name})"
    return each.name


def figure_text(shown: ModelFigure, *, most_codes: int | None = MOST_CODES) -> str:
    """The result of `figure`, or a card, for a terminal."""
    lines = []
    if concepts := [each for each in shown["inputs"] if each["rule"]]:
        lines = ["f2c: from codes to concepts", ""]
        for each in concepts:
            lines += [*_concept_lines(each, most_codes), ""]
    return "\n".join([*lines, *_weight_lines(shown)])


def _concept_lines(concept: FigureInput, most: int | None) -> Iterator[str]:
    yield f"  If {concept['rule']} → {concept['name']}"
    for role, codes in groupby(concept["codes"], lambda code: code.get("role")):
        if role:
            yield f"    {role}"
        yield from _code_lines(list(codes), most)


def _code_lines(listed: Sequence[NamedCode], most: int | None) -> Iterator[str]:
    codes = listed[:most]
    width = max((len(code["code"]) for code in codes), default=0)
    for code in codes:
        yield f"      {code['code']:{width}}  {code['name'] or ''}".rstrip()
    if rest := len(listed) - len(codes):
        yield f"      and {rest:,} more"


def _weight_lines(shown: ModelFigure) -> Iterator[str]:
    binary = shown["outcome"] == BINARY
    target = "the log-odds of the outcome" if binary else "the outcome"
    if "horizon" in shown:
        target = f"the log of the outcome's cumulative hazard by day {shown['horizon']}"
    yield f"c2y: from concepts to {target}" if shown["kind"] == "c2y" else f"Weights for {target}"
    yield ""
    inputs = sorted(shown["inputs"], key=lambda each: -abs(each["weight"] or 0))[:MOST_WEIGHTS]
    width = max((len(each["label"]) for each in inputs), default=0)
    yield f"  {shown['intercept']:+7.2f}  to start with"
    for each in inputs:
        ratio = f"  odds ratio {each['odds_ratio']:.2f}" if binary else ""
        if "hazard_ratio" in each:
            ratio = f"  hazard ratio {each['hazard_ratio']:.2f}"
        if interval := each.get("interval"):
            ratio += "  (95%: {:.2f} to {:.2f})".format(*interval)
        if "death_hazard_ratio" in each:
            ratio += f"  for death {each['death_hazard_ratio']:.2f}"
        yield f"  {each['weight']:+7.2f}  {each['label']:{width}}{ratio}  {each['note']}".rstrip()
    if rest := len(shown["inputs"]) - len(inputs):
        yield f"           and {rest:,} smaller weights"
