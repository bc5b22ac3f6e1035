"""Whether a definition still fits newer data and a newer vocabulary."""

import datetime
import math
from collections.abc import Iterator, Sequence

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.core.codes import SYSTEMS, system_of
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.core.text import counted
from phenotype_lib.diagnostics.code_counts import CodeCounts, count_both_periods
from phenotype_lib.diagnostics.diagnose import CodePatients, Prevalence, found_among
from phenotype_lib.diagnostics.orphan_codes import OrphanCodes
from phenotype_lib.diagnostics.periods import Period, Periods, periods_for
from phenotype_lib.diagnostics.population import DatasetPatients, choose_dataset
from phenotype_lib.library import Entry
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.models.lookup import find_definitions
from phenotype_lib.tables import parse_day
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace

LEAST_EXPECTED = 5
"""Patients who should have had a code, for its absence to be no chance: e⁻⁵ is under 1%."""
LEAST_MOVE, LEAST_Z = 1.25, 3
"""A prevalence has moved if by this factor, and by this many standard errors."""
LIKELY = 0.5
STRAGGLERS = 0.05
"""A code has also died out if in the last days it has this share of its former events or less."""


class DiedOutCode(CodePatients):
    beyond_chance: bool


class NewCode(CodePatients):
    reason: str
    chance: float | None


class PeriodPrevalence(Period, Prevalence):
    pass


class DefinitionDrift(TypedDict):
    name: str
    ref: str
    stale: bool
    findings: list[str]
    """What makes it stale."""
    vocabulary: str
    periods: dict[str, Period] | None
    died_out: list[DiedOutCode]
    retired: list[CodePatients]
    new_codes: list[NewCode]
    prevalence: dict[str, PeriodPrevalence] | None
    """Like `periods`, `before` and `after`."""


class Drift(TypedDict):
    dataset: str
    vocabulary: str
    stale: bool
    definitions: list[DefinitionDrift]


def drift(
    workspace: Workspace,
    refs: Sequence[str] = (),
    *,
    gate: Gate,
    dataset: str | None = None,
    against: str | None = None,
    since: datetime.date | str | None = None,
    executor: Executor = SERIAL,
) -> Drift:
    """Already gated. `periods_for` explains the options."""
    entries = find_definitions(workspace, refs)
    newer, day = choose_dataset(workspace, dataset), parse_day(since, "--since") if since else None
    vocabulary = load_vocabulary(workspace, newer)
    listed = {code for entry in entries for code in entry.codes}
    orphans = OrphanCodes(newer, vocabulary, KnownCodes(workspace), listed)
    by_periods: dict[str, list[CodeCounts]] = {}
    reports = []
    for entry in entries:
        periods = periods_for(workspace, entry, newer, against=against, since=day)
        key = str(periods and periods.to_json())
        if key not in by_periods:
            by_periods[key] = count_both_periods(periods, DatasetPatients(newer), entries, executor)
        reports.append(_report(entry, periods, *by_periods[key], orphans=orphans, gate=gate))
    return {
        "dataset": newer.name,
        "vocabulary": vocabulary.release,
        "stale": any(report["stale"] for report in reports),
        "definitions": reports,
    }


def _report(
    entry: Entry,
    periods: Periods | None,
    was: CodeCounts,
    now: CodeCounts,
    *,
    orphans: OrphanCodes,
    gate: Gate,
) -> DefinitionDrift:
    vocabulary = orphans.vocabulary
    died = _died_out(entry.codes, was.codes, now.codes)
    sure = [code for code, beyond_chance in died.items() if beyond_chance]
    retired = vocabulary.retired(entry.codes)
    new = now.code_patients.keys() - was.code_patients.keys()
    offered = orphans.of(entry, used=now.code_patients, new=new, gone={*sure, *retired})
    names = vocabulary.names({*died, *retired, *(each["code"] for each in offered)})

    def row(code: str, side: CodeCounts) -> CodePatients:
        patients = gate.count(side.code_patients.get(code, 0))
        return {"code": code, "name": names.get(code), "patients": patients}

    newer_release = entry.provenance.vocabulary != vocabulary.release
    new_codes: list[NewCode] = [
        {**row(each["code"], now), **each}
        for each in offered
        if newer_release or each["code"] in now.code_patients
    ]
    findings = [
        *_about_codes(len(sure), len(retired) * newer_release, new_codes),
        *_about_prevalence(was, now, entry.ref),
    ]
    compared = periods.alike().to_json() if periods else {}
    return {
        "name": entry.name,
        "ref": entry.ref,
        "stale": bool(findings),
        "findings": findings,
        "vocabulary": entry.provenance.vocabulary,
        "periods": periods.to_json() if periods else None,
        "died_out": [{**row(code, was), "beyond_chance": died[code]} for code in died],
        "retired": [row(code, now) for code in retired],
        "new_codes": [each for each in new_codes if _is_safe(each, gate)],
        "prevalence": {
            when: {**where, **found_among(side.found[entry.ref], side.patients, gate)}
            for (when, where), side in zip(compared.items(), (was, now), strict=False)
        }
        or None,
    }


def _died_out(codes: Sequence[str], was: pl.DataFrame, now: pl.DataFrame) -> dict[str, bool]:
    """For each code that did, whether that is beyond chance at the pace of all other events."""
    earlier = max(int(was["events"].sum()), 1)
    pace, last_pace = (int(now[key].sum()) / earlier for key in ("events", "last_events"))
    both = was.filter(pl.col("code").is_in(codes)).join(now, on="code", how="left", suffix="_now")
    absent = pl.col("events_now").is_null()
    faded = pl.col("last_events_now") <= pl.col("events") * last_pace * STRAGGLERS
    spells = pl.col("spells") * pl.when(absent).then(pace).otherwise(last_pace)
    sure = pl.min_horizontal("patients", spells) >= LEAST_EXPECTED
    return dict(both.filter(absent | (faded & sure)).select("code", sure).sort("code").iter_rows())


def _is_safe(row: NewCode, gate: Gate) -> bool:
    """A local code that few patients have may be any text, such as a patient's name. So may one
    with no name that nobody has in the newer data, for it then comes from other data."""
    if system_of(row["code"]) in SYSTEMS or gate.is_exact:
        return True
    return row["patients"] is not None and bool(row["patients"] or row["name"])


def _about_codes(died: int, retired: int, new_codes: Sequence[NewCode]) -> Iterator[str]:
    likely = sum(each["chance"] is None or each["chance"] >= LIKELY for each in new_codes)
    for number, text in (
        (died, "died out"),
        (retired, "left the vocabulary"),
        (likely, "outside its list may belong"),
    ):
        if number:
            yield f"{counted(number, 'code')} {text}."


def _about_prevalence(was: CodeCounts, now: CodeCounts, ref: str) -> Iterator[str]:
    if not (was.patients and now.patients):
        return
    before, after = (side.found[ref] / side.patients for side in (was, now))
    pooled = (was.found[ref] + now.found[ref]) / (was.patients + now.patients)
    error = math.sqrt(pooled * (1 - pooled) * (1 / was.patients + 1 / now.patients))
    low, high = sorted((before, after))
    if high - low > LEAST_Z * error and high >= low * LEAST_MOVE:
        yield f"Its prevalence {'rose' if after > before else 'fell'}."
