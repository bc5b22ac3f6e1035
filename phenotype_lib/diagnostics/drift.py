"""Whether a definition still fits newer data and a newer vocabulary."""

import datetime
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from phenotype_lib.codes import SYSTEMS, system_of
from phenotype_lib.diagnostics.diagnose import found_among
from phenotype_lib.diagnostics.newcomers import Newcomers
from phenotype_lib.diagnostics.periods import Periods, periods_for
from phenotype_lib.diagnostics.population import Everyone, choose_dataset
from phenotype_lib.executor import SERIAL, Executor
from phenotype_lib.features import Evaluator
from phenotype_lib.library import Entry
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.library.wording import counted
from phenotype_lib.models.lookup import find_definitions
from phenotype_lib.small_cells import Gate
from phenotype_lib.tables import parse_day
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace

LEAST_EXPECTED = 5
"""Patients who should have had a code, for its absence to be no chance: e⁻⁵ is under 1%."""
LEAST_MOVE, LEAST_Z = 1.25, 3
"""A prevalence has moved if by this factor, and by this many standard errors."""
LIKELY = 0.5
LAST_DAYS, STRAGGLERS = datetime.timedelta(120), 0.05
"""A code has also died out if in the last days it has this share of its former events or less."""


@dataclass(frozen=True)
class _Side:
    """What one side of the comparison holds."""

    codes: pl.DataFrame
    """Each `code` with its `patients`, `events` and `last_events`, which are of the last days."""
    patients: int
    found: Mapping[str, int]
    """Of `patients`, by the definition's reference, in periods of equal length."""

    @cached_property
    def code_patients(self) -> dict[str, int]:
        return dict(self.codes["code", "patients"].iter_rows())


def drift(
    workspace: Workspace,
    refs: Sequence[str] = (),
    *,
    gate: Gate,
    dataset: str | None = None,
    against: str | None = None,
    since: datetime.date | str | None = None,
    executor: Executor = SERIAL,
) -> dict[str, Any]:
    """For each definition, gated: codes that `died_out` or were `retired`, `new_codes`, how
    `prevalence` moved, and the `findings` that make it `stale`. `periods_for` has the options."""
    entries = find_definitions(workspace, refs)
    newer, day = choose_dataset(workspace, dataset), parse_day(since, "--since") if since else None
    vocabulary = load_vocabulary(workspace, newer)
    listed = {code for entry in entries for code in entry.codes}
    newcomers = Newcomers(newer, vocabulary, KnownCodes(workspace), listed)
    surveyed: dict[str, list[_Side]] = {}
    reports = []
    for entry in entries:
        periods = periods_for(workspace, entry, newer, against=against, since=day)
        key = str(periods and periods.to_json())
        if key not in surveyed:
            surveyed[key] = _survey(periods, Everyone(newer), entries, executor)
        reports.append(_report(entry, periods, *surveyed[key], newcomers=newcomers, gate=gate))
    return {
        "dataset": newer.name,
        "vocabulary": vocabulary.release,
        "stale": any(report["stale"] for report in reports),
        "definitions": reports,
    }


def _survey(
    periods: Periods | None, newer: Everyone, entries: Sequence[Entry], executor: Executor
) -> list[_Side]:
    if periods is None:
        return [_side(newer, newer, entries, executor)] * 2
    alike = periods.alike()
    pairs = ((periods.before, alike.before), (periods.after, alike.after))
    return [_side(whole, lately, entries, executor) for whole, lately in pairs]


def _side(whole: Everyone, lately: Everyone, entries: Sequence[Entry], executor: Executor) -> _Side:
    codes = whole.dataset.codes()
    evaluator = Evaluator({entry.ref: entry.phenotype for entry in entries}, codes)
    step = partial(_count, whole, lately, evaluator)
    parts = executor.map(step, range(whole.dataset.shards), "Comparing")
    tables, sizes, found = zip(*parts, strict=True)
    used = pl.concat(tables).group_by("code_id").sum().join(codes["code_id", "code"], on="code_id")
    return _Side(
        codes=used,
        patients=sum(sizes),
        found=dict(zip(evaluator.names, np.sum(found, axis=0).tolist(), strict=True)),
    )


def _count(
    whole: Everyone, lately: Everyone, evaluator: Evaluator, shard: int
) -> tuple[pl.DataFrame, int, Any]:
    last = (pl.col("date") > whole.period[1] - LAST_DAYS).sum() if whole.period else pl.len()
    counts = {"patients": pl.col("patient").n_unique(), "events": pl.len(), "last_events": last}
    used = (
        whole.events(shard).group_by("code_id").agg(**counts).cast(dict.fromkeys(counts, pl.Int64))
    )
    members = lately.members(shard)
    flags = evaluator.holds(lately.events(shard, evaluator.code_ids), members)
    return used.collect(), members.height, flags.sum(axis=0)


def _report(
    entry: Entry,
    periods: Periods | None,
    was: _Side,
    now: _Side,
    *,
    newcomers: Newcomers,
    gate: Gate,
) -> dict[str, Any]:
    vocabulary = newcomers.vocabulary
    died = _died_out(entry.codes, was.codes, now.codes)
    sure = [code for code, beyond_chance in died.items() if beyond_chance]
    retired = vocabulary.retired(entry.codes)
    new = now.code_patients.keys() - was.code_patients.keys()
    offered = newcomers.of(entry, used=now.code_patients, new=new, gone={*sure, *retired})
    names = vocabulary.names({*died, *retired, *(each["code"] for each in offered)})

    def row(code: str, side: _Side) -> dict[str, Any]:
        patients = gate.count(side.code_patients.get(code, 0))
        return {"code": code, "name": names.get(code), "patients": patients}

    newer_release = entry.provenance.vocabulary != vocabulary.release
    new_codes = [
        row(each["code"], now) | each
        for each in offered
        if newer_release or each["code"] in now.code_patients
    ]
    findings = [
        *_about_codes(len(sure), len(retired) * newer_release, new_codes),
        *_about_prevalence(was, now, entry.ref),
    ]
    return {
        "name": entry.name,
        "ref": entry.ref,
        "stale": bool(findings),
        "findings": findings,
        "vocabulary": entry.provenance.vocabulary,
        "periods": periods and periods.to_json(),
        "died_out": [row(code, was) | {"beyond_chance": died[code]} for code in died],
        "retired": [row(code, now) for code in retired],
        "new_codes": list(filter(_is_safe, new_codes)),
        "prevalence": periods
        and {
            when: where | found_among(side.found[entry.ref], side.patients, gate)
            for (when, where), side in zip(
                periods.alike().to_json().items(), (was, now), strict=True
            )
        },
    }


def _died_out(codes: Sequence[str], was: pl.DataFrame, now: pl.DataFrame) -> dict[str, bool]:
    """For each code that did, whether that is beyond chance at the pace of all other events."""
    pace, last_pace = (
        now[key].sum() / max(was["events"].sum(), 1) for key in ("events", "last_events")
    )
    both = was.filter(pl.col("code").is_in(codes)).join(now, on="code", how="left", suffix="_now")
    absent = pl.col("events_now").is_null()
    faded = pl.col("last_events_now") <= pl.col("events") * last_pace * STRAGGLERS
    sure = (
        pl.col("patients") * pl.when(absent).then(min(pace, 1)).otherwise(min(last_pace, 1))
        >= LEAST_EXPECTED
    )
    return dict(both.filter(absent | (faded & sure)).select("code", sure).sort("code").iter_rows())


def _is_safe(row: Mapping[str, Any]) -> bool:
    """A local code that few patients have may be any text, such as a patient's name."""
    return row["patients"] is not None or system_of(row["code"]) in SYSTEMS


def _about_codes(died: int, retired: int, new_codes: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    likely = sum(each["chance"] is None or each["chance"] >= LIKELY for each in new_codes)
    for number, text in (
        (died, "died out"),
        (retired, "left the vocabulary"),
        (likely, "outside its list may belong"),
    ):
        if number:
            yield f"{counted(number, 'code')} {text}."


def _about_prevalence(was: _Side, now: _Side, ref: str) -> Iterator[str]:
    if not (was.patients and now.patients):
        return
    before, after = (side.found[ref] / side.patients for side in (was, now))
    pooled = (was.found[ref] + now.found[ref]) / (was.patients + now.patients)
    error = math.sqrt(pooled * (1 - pooled) * (1 / was.patients + 1 / now.patients))
    low, high = sorted((before, after))
    if high - low > LEAST_Z * error and high >= low * LEAST_MOVE:
        yield f"Its prevalence {'rose' if after > before else 'fell'}."
