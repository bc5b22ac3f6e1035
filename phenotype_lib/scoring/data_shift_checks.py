"""Missing data must not score as healthy: compares the data with a model's baseline."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from phenotype_lib.cohort import Cohort
from phenotype_lib.core.codes import system_name
from phenotype_lib.core.codes.systems import OTHER_VERSION
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.dataset import Dataset
from phenotype_lib.library.provenance import Baseline
from phenotype_lib.models.baseline import Systems
from phenotype_lib.models.coverage_checks import missed_counterparts, systems_in
from phenotype_lib.models.model import Input, attributes_needed
from phenotype_lib.workspace import Workspace

LEAST_VOLUME = 2 / 3
"""Of the baseline's events per patient."""
LEAST_VOLUME_BESIDE_OTHER_VERSION = 0.85
"""Where the data has an ICD era that the model cannot read, the missing events have gone there."""
LARGEST_FALL = 0.1
"""In the share of a system's events that are mapped."""
# A volume varies by chance like a count of patients, and more, since some have many events.
_CHANCE = 5
_VOLUMES: Final = ("patients", "events", "stored_events", "arrived_events", "mapped_events")


class MissingDataError(PhenoloopError):
    """The data lacks something that the definitions need."""


@dataclass(frozen=True)
class MissingData:
    subject: str
    """A code system, `age`, `sex` or `recent`: what `allow_missing` names."""
    text: str
    """It is logged, so it holds no count."""


def enforce(gaps: Iterable[MissingData], allowed: Sequence[str]) -> list[str]:
    """Stop on a breach, or return a warning for each that is allowed."""
    found = list(gaps)
    accepted = {system_name(subject).casefold() for subject in allowed}
    if stopping := [gap for gap in found if gap.subject.casefold() not in accepted]:
        subjects = ",".join(dict.fromkeys(gap.subject for gap in stopping))
        raise MissingDataError(
            "Nothing was scored, because missing data would score as healthy.\n"
            + "".join(f"- {gap.text}\n" for gap in stopping)
            + f"Mend the load or, if this is expected, add --allow-missing {subjects} "
            + f"(in a pipeline, allow_missing: [{subjects}])."
        )
    return [f"Allowed: {gap.text}" for gap in found]


def feed(system: str, inputs: Sequence[Input]) -> tuple[str, ...]:
    """The system, with the other ICD era if every input that needs it has codes in both."""
    other = OTHER_VERSION.get(system)
    lists = [each.systems for each in inputs if system in each.systems]
    return (system, other) if other and all(other in each for each in lists) else (system,)


def against_baseline(
    baseline: Baseline,
    now: Baseline,
    inputs: Sequence[Input],
    data: Systems,
    *,
    sample: bool = False,
    history: float = 1.0,
) -> Iterator[MissingData]:
    """A count that a published baseline hides is None, and checks nothing.

    A `sample` is a few patients' events and no whole dataset, so it may lack a system by chance.
    `history` is the share of the baseline's days per patient that these patients can have.
    """
    for recorded in baseline.get("systems", ()):
        system = recorded["system"]
        if recorded["events"] == 0:
            continue  # the model learned nothing from it
        systems = feed(system, inputs)
        was, found = _pooled(baseline, systems), _pooled(now, systems)
        unread = OTHER_VERSION.get(system) in systems_in(data) - set(systems)
        least = LEAST_VOLUME_BESIDE_OTHER_VERSION if unread else LEAST_VOLUME
        fault = (
            _unmapped(was, found)
            or (not sample and _absence(found))
            or _too_few(was, found, least, history)
        )
        if fault:
            needing = some([each.name for each in inputs if system in each.systems])
            yield MissingData(system, f"{system} {fault}. It is needed by {needing}.")
    for name in attributes_needed(inputs):
        if _too_few_known(
            _known_share(baseline, name), _known_share(now, name), now["patients"] or 0
        ):
            yield MissingData(name, f"The {name} of far fewer patients is known than in training.")


def without_baseline(
    dataset: Dataset, now: Baseline, inputs: Sequence[Input]
) -> Iterator[MissingData]:
    """Concepts alone have no baseline, but each must be able to hold for someone."""
    present = systems_in(dataset.systems())
    for each in inputs:
        if (systems := sorted(each.systems)) and present.isdisjoint(systems):
            text = f"The dataset has no {' or '.join(systems)} events, so {each.name} finds nobody."
            yield MissingData(systems[0], text)
    for name in attributes_needed(inputs):
        if _known_share(now, name) == 0:
            yield MissingData(name, f"A rule depends on {name}, and no patient's {name} is known.")


def in_other_era(
    workspace: Workspace, cohort: Cohort, inputs: Sequence[Input]
) -> Iterator[MissingData]:
    for system, names in missed_counterparts(workspace, cohort, inputs).items():
        yield MissingData(
            system,
            f"The dataset has {system} codes for {some(names)}, and only those of "
            f"{OTHER_VERSION[system]} are listed. `phenoloop curate` offers the others.",
        )


def _pooled(profile: Baseline, systems: Sequence[str]) -> dict[str, int]:
    rows = [row for row in profile["systems"] if row["system"] in systems]
    pooled = {key: sum(row[key] or 0 for row in rows) for key in _VOLUMES}
    return pooled | {"members": profile["patients"] or 0}


def _absence(now: dict[str, int]) -> str | None:
    return None if now["stored_events"] else "has no events in this dataset"


def _unmapped(was: dict[str, int], now: dict[str, int]) -> str | None:
    if not (was["arrived_events"] and now["arrived_events"]):
        return None
    before, after = (each["mapped_events"] / each["arrived_events"] for each in (was, now))
    by_chance = _CHANCE * math.sqrt(max(before * (1 - before), 0) / now["arrived_events"])
    if after >= before - max(LARGEST_FALL, by_chance):
        return None
    return f"is mapped for {_percent(after)} of its events, against {_percent(before)} in training"


def _too_few(was: dict[str, int], now: dict[str, int], least: float, history: float) -> str | None:
    if not (was["members"] and was["patients"] and now["members"] and history):
        return None
    scale = history * now["members"] / was["members"]
    volume = now["events"] / (was["events"] * scale)
    by_chance = math.exp(-_CHANCE * math.sqrt((1 + 1 / scale) / was["patients"]))
    # With very few patients, even none at all may be chance.
    if volume >= min(least, by_chance) or was["patients"] * scale < 2 * _CHANCE:
        return None
    return f"has {_percent(volume)} as many of the model's events per patient as in training"


def _too_few_known(was: float | None, now: float | None, patients: int) -> bool:
    """Among a few patients, only knowing it of none is more than chance."""
    if not was or now is None:
        return False
    return now < was * LEAST_VOLUME if was * patients >= _CHANCE**2 else now == 0 and was >= 0.5


def _known_share(profile: Baseline, name: str) -> float | None:
    known = (
        profile.get("known_age_patients") if name == "age" else profile.get("known_sex_patients")
    )
    patients = profile.get("patients")
    return known / patients if known is not None and patients else None


def _percent(share: float) -> str:
    """Too coarse to give a small count away."""
    return f"about {round(share * 10) * 10}%" if share >= 0.05 else "under 5%"
