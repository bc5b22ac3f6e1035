"""Scores with their reasons: what each input added, and the events behind it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NotRequired, cast

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Number
from phenotype_lib.criteria import Count, windows_in
from phenotype_lib.criteria.windows import is_empty
from phenotype_lib.criteria.wording import beside_codes, code_roles
from phenotype_lib.engine.records import Records
from phenotype_lib.models.covariates import RAW
from phenotype_lib.models.feature_extraction import FeatureExtractor, ModelInputs
from phenotype_lib.models.figure import NamedCode, label
from phenotype_lib.models.model import CODE, CONCEPT, COVARIATE, Model
from phenotype_lib.scoring.predictions import prediction_columns


class CodeEvidence(NamedCode):
    """A code that the patient has inside the window. Undated events have no days."""

    events: Counted
    first: str | None
    last: str | None


class Reason(TypedDict):
    kind: str
    name: str
    label: str
    rule: str | None
    value: float
    known: bool
    """False for a covariate that is unknown, so that its typical value stands in."""
    weight: float
    contribution: float
    codes: list[CodeEvidence]


class Result(TypedDict):
    """`score` is the model's intercept plus the contributions of the reasons."""

    patient_id: str
    index_date: str | None
    probability: NotRequired[float]
    prediction: NotRequired[float]
    lower: NotRequired[float]
    upper: NotRequired[float]
    score: float
    death_score: NotRequired[float]
    """The same sum for the hazard of a death that competes with a time to event."""
    features: dict[str, Number]
    reasons: list[Reason]


def results(
    model: Model,
    extractor: FeatureExtractor,
    events: pl.DataFrame | Records,
    extracted: ModelInputs,
    names: Mapping[str, str],
) -> list[Result]:
    """One for each of the members. The largest contribution comes first.

    An input is a reason if it added something, or if the patient has its codes and it did not hold.
    """
    members, score = extracted.members, extracted.score(model)
    rows = members.select(
        "patient_id", pl.col("index_date").cast(pl.String), **prediction_columns(model, extracted)
    ).with_columns(score=score)
    if death := model.of_death:
        rows = rows.with_columns(death_score=extracted.score(death))
    evidence = _evidence(model, extractor, events, members, names)
    rules = [beside_codes(each.phenotype) if each.phenotype else None for each in model.inputs]
    known = members.select(**{name: raw.is_not_null() for name, raw in RAW.items()})
    found = cast(list[Result], rows.to_dicts())
    for row, (result, values) in enumerate(zip(found, _values(model, extracted), strict=True)):
        reasons: list[Reason] = []
        for number in sorted(values.keys() | evidence[row].keys()):
            each, value = model.inputs[number], values.get(number, 0.0)
            reasons.append(
                {
                    "kind": each.kind,
                    "name": each.name,
                    "label": label(each, names),
                    "rule": rules[number],
                    "weight": each.weight,
                    "value": value,
                    "known": each.kind != COVARIATE or known[row, each.name],
                    "contribution": value * each.weight + 0.0,
                    "codes": evidence[row].get(number, []),
                }
            )
        flags = extracted.concepts[row].astype(int).tolist()
        result["features"] = dict(zip(extractor.names, flags, strict=True))
        result["reasons"] = sorted(reasons, key=lambda reason: -abs(reason["contribution"]))
    return found


def _values(model: Model, extracted: ModelInputs) -> list[dict[int, float]]:
    """For each member, by the input's number: the inputs that hold, and all covariates."""
    numbers = {
        kind: [number for number, each in enumerate(model.inputs) if each.kind == kind]
        for kind in (CONCEPT, CODE, COVARIATE)
    }
    values = [dict(zip(numbers[COVARIATE], r, strict=True)) for r in extracted.covariates.tolist()]
    cells = {CONCEPT: np.nonzero(extracted.concepts), CODE: (extracted.rows, extracted.codes)}
    for kind, (rows, columns) in cells.items():
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            values[row][numbers[kind][column]] = 1.0
    return values


def _evidence(
    model: Model,
    extractor: FeatureExtractor,
    events: pl.DataFrame | Records,
    members: pl.DataFrame,
    names: Mapping[str, str],
) -> dict[int, dict[int, list[CodeEvidence]]]:
    """By the member's row and the input's number."""
    day = (pl.col("date") - pl.col("index_date")).dt.total_days()
    start, end = extractor.days
    first = pl.max_horizontal("start", pl.lit(start, pl.Int64))
    last = pl.min_horizontal("end", pl.lit(end, pl.Int64))
    windows, table = _windows(model, extractor), events
    if isinstance(table, Records):
        table = table.events
    inside = (
        table.lazy()
        .select("patient", "code_id", "date", "count")
        .with_row_index("event")
        .join(members.lazy().select("patient", "index_date").with_row_index("row"), on="patient")
        .join(windows.lazy(), on="code_id")
        .filter((day >= first).fill_null(True), (day <= last).fill_null(True))
    )
    if isinstance(events, Records):
        matched = _matched(model, extractor, events, members).lazy()
        inside = inside.join(matched, on=["event", "row", "input"], how="semi")
    found = (
        inside.sort(
            "code"
        )  # an event counts once, though it goes by two codes or two parts list it
        .unique(["event", "row", "input"], keep="first")
        .group_by("row", "input", "code")
        .agg(
            events=pl.col("count").cast(pl.Int64).sum(),
            first=pl.col("date").min().cast(pl.String),
            last=pl.col("date").max().cast(pl.String),
        )
        .sort("events", "code", descending=[True, False])
    )
    evidence: dict[int, dict[int, list[CodeEvidence]]] = defaultdict(dict)
    roles = [code_roles(each.phenotype) if each.phenotype else {} for each in model.inputs]
    for row, number, code, count, earliest, latest in found.collect().iter_rows():
        seen = CodeEvidence(
            code=code, name=names.get(code), events=count, first=earliest, last=latest
        )
        if code in roles[number]:
            seen["role"] = roles[number][code]
        evidence[row].setdefault(number, []).append(seen)
    return evidence


def _matched(
    model: Model, extractor: FeatureExtractor, records: Records, members: pl.DataFrame
) -> pl.DataFrame:
    """Each `event` that counts for a member's `row` and an `input`, by all that a rule asks."""
    matcher, anchors, visible = extractor.by_day.matching(records, members)
    schema = {"event": pl.UInt32, "row": pl.UInt32, "input": pl.Int32}
    parts = [pl.DataFrame(schema=schema)]
    for number, each in enumerate(model.inputs):
        for count, days in windows_in(each.phenotype or Count.of(each.codes)):
            if is_empty(days):
                continue
            owner, found = matcher.matches(replace(count, days=days), anchors, visible)
            part = pl.DataFrame({"event": found.row, "row": owner}).filter(pl.col("event") >= 0)
            parts.append(part.with_columns(input=number).cast(pl.Schema(schema)))
    return pl.concat(parts)


def _windows(model: Model, extractor: FeatureExtractor) -> pl.DataFrame:
    """The codes that each input reads, and on which days of its own."""
    rows = [
        (number, code_id, code, *days)
        for number, each in enumerate(model.inputs)
        for count, days in windows_in(each.phenotype or Count.of(each.codes))
        for matched in [set(extractor.known.of(count.events))]
        for code in count.codes
        for code_id in matched.intersection(extractor.ids.get(code, ()))
    ]
    schema = {"input": pl.Int32, "code_id": pl.UInt32, "code": pl.String}
    return pl.DataFrame(rows, schema | {"start": pl.Int64, "end": pl.Int64}, orient="row")
