"""A card's Kaplan-Meier curves: of all patients, and of thirds by predicted risk."""

import numpy as np
from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Number
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.engine.timeline import Flags
from phenotype_lib.models.c2y import Floats
from phenotype_lib.models.survival import Times

STEPS = 12
_GROUPS = {2: ("lower risk", "higher risk"), 3: ("low risk", "middle risk", "high risk")}


class CurvePoint(TypedDict):
    day: Number
    at_risk_patients: Counted
    positive_patients: Counted
    """Those who have had the outcome by then."""
    kaplan_meier: float
    """The share without the outcome, if nobody died first."""
    incidence: float
    """The share with the outcome, given that some die first."""


class Curve(TypedDict):
    group: str
    patients: Counted
    points: list[CurvePoint]


def curves(times: Times, risk: Floats, horizon: int) -> list[Curve]:
    """The days depend on the horizon alone, so none of them is a patient's."""
    if not len(risk):
        return []
    days = np.unique(np.ceil(np.arange(1, STEPS + 1) * horizon / STEPS))
    third = np.searchsorted(np.quantile(risk, [1 / 3, 2 / 3], method="lower"), risk)
    filled = np.unique(third)
    groups = {"all": np.ones(len(risk), np.bool_)}
    groups |= {name: third == filled[n] for n, name in enumerate(_GROUPS.get(len(filled), ()))}
    return [_curve(name, times, rows, days) for name, rows in groups.items()]


def _curve(name: str, everyone: Times, rows: Flags, days: Floats) -> Curve:
    times = Times(everyone.days[rows], everyone.event[rows], everyone.owners.take(rows))
    points = [
        CurvePoint(
            day=int(day),
            at_risk_patients=times.owners.count(times.days >= day),
            positive_patients=times.owners.count(times.happened & (times.days <= day)),
            kaplan_meier=float(free),
            incidence=float(share),
        )
        for day, free, share in zip(
            days, times.kaplan_meier(days), times.incidence(days), strict=True
        )
        if times.reaches(day)
    ]
    return Curve(group=name, patients=everyone.owners.count(rows), points=points)


def gated_risk(risk: float, patients: int, gate: Gate) -> float | None:
    """As coarse as a share of rounded counts: it is one where nobody is censored."""
    return risk if gate.is_exact else gate.share(round(risk * patients), patients)


def gated_curves(measured: list[Curve], gate: Gate) -> list[Curve]:
    if gate.is_exact:
        return measured
    shown = []
    for curve in measured:
        points = []
        for point in _large_steps(curve["points"], gate.minimum):
            fallen = gated_risk(1 - point["kaplan_meier"], curve["patients"], gate)
            incidence = gated_risk(point["incidence"], curve["patients"], gate)
            if fallen is not None and incidence is not None:
                rounded = gate.covered(point, CurvePoint)
                points.append(rounded | {"kaplan_meier": 1 - fallen, "incidence": incidence})
        if points and (patients := gate.count(curve["patients"])):
            shown.append(Curve(group=curve["group"], patients=patients, points=points))
    return shown


def _large_steps(points: list[CurvePoint], least: int) -> list[CurvePoint]:
    """Days with enough patients at risk, between which enough have the outcome, or none.

    They are chosen from the last one back, since the horizon matters most.
    """
    kept: list[CurvePoint] = []
    for point in reversed(points):
        cases = point["positive_patients"]
        if point["at_risk_patients"] >= least and not 0 < cases < least:
            flat = not kept or kept[-1]["incidence"] == point["incidence"]
            if flat or kept[-1]["positive_patients"] - cases >= least:
                kept.append(point)
    return kept[::-1]
