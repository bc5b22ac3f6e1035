"""A definition on a dataset or cohort: its prevalence, its codes' parts in it, and its overlaps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.diagnostics.contribution import contributions
from phenotype_lib.diagnostics.population import (
    Population,
    PopulationName,
    choose_population,
    described,
    read_for,
    require_seen,
    window,
)
from phenotype_lib.diagnostics.prevalence import groups_in
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Integers
from phenotype_lib.library.wording import with_roles
from phenotype_lib.models.figure import NamedCode
from phenotype_lib.models.groups import UNKNOWN
from phenotype_lib.models.lookup import find_definitions
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace


class Prevalence(TypedDict):
    patients: Counted | None
    found_patients: Counted | None
    prevalence: float | None


class GroupPrevalence(Prevalence):
    by: str
    group: str


class CodePatients(NamedCode):
    patients: Counted | None


class CodeContribution(CodePatients):
    lost_patients: Counted | None
    gained_patients: Counted | None
    """With `lost_patients`: what leaving the code out would do."""


class Overlap(TypedDict):
    ref: str
    patients: Counted | None
    share: float | None
    share_of_other: float | None


class DefinitionDiagnosis(Prevalence):
    name: str
    ref: str
    kind: str
    groups: list[GroupPrevalence]
    codes: list[CodeContribution]
    overlaps: list[Overlap]


class DiagnosticsReport(PopulationName):
    patients: Counted | None
    definitions: list[DefinitionDiagnosis]


@dataclass(frozen=True)
class _Tallies:
    patients: int
    together: Integers
    """Definitions × definitions: the patients for whom both hold."""
    groups: pl.DataFrame
    codes: list[pl.DataFrame]


def diagnose(
    workspace: Workspace,
    refs: Sequence[str] = (),
    *,
    gate: Gate,
    dataset: str | None = None,
    cohort: str | None = None,
    executor: Executor = SERIAL,
) -> DiagnosticsReport:
    """Gated figures for the named concepts and rules (default: all approved concepts).

    A model stands for its concepts. Overlaps are with each other and with every approved concept.
    """
    entries = find_definitions(workspace, refs)
    asked = {entry.name for entry in entries}
    others = [e for e in library.approved(workspace, kinds=("concept",)) if e.name not in asked]
    population = choose_population(workspace, dataset, cohort)
    require_seen(population, entries)
    codes, days = population.dataset.code_names(), window(population)
    everything = Evaluator({e.ref: e.phenotype for e in (*entries, *others)}, codes, days)
    singly = [Evaluator({entry.ref: entry.phenotype}, codes, days) for entry in entries]
    chosen = Evaluator({entry.ref: entry.phenotype for entry in entries}, codes, days)
    named = population.dataset.codings.listable.select("code_id", "code")
    listed = [named.filter(pl.col("code").is_in(list(entry.codes))) for entry in entries]
    step = partial(_tally, population, everything, chosen, singly, listed)
    parts = executor.map(step, range(population.dataset.shards), "Diagnosing")
    patients = sum(part.patients for part in parts)
    gate = gate.within(patients)
    together = np.sum([part.together for part in parts], axis=0)
    groups = _summed([part.groups for part in parts], "by", "group", "order").sort("by", "order")
    vocabulary = load_vocabulary(workspace, population.dataset)
    names = vocabulary.names({code for entry in entries for code in entry.codes})
    definitions = []
    for number, entry in enumerate(entries):
        counted = _summed([part.codes[number] for part in parts], "code")
        definitions.append(
            DefinitionDiagnosis(
                name=entry.name,
                ref=entry.ref,
                kind=entry.kind,
                **found_among(int(together[number, number]), patients, gate),
                # Where all are few, even the names of their groups would describe them.
                groups=[] if gate.hides(patients) else list(_groups(groups, number, gate)),
                codes=_codes(entry, counted, names, gate),
                overlaps=_overlaps(everything.names, together, number, gate),
            )
        )
    return {**described(population), "patients": gate.count(patients), "definitions": definitions}


def found_among(found: int, patients: int, gate: Gate) -> Prevalence:
    return {
        "patients": gate.count(patients),
        "found_patients": gate.within(patients).count(found),
        "prevalence": gate.share(found, patients),
    }


def _tally(
    population: Population,
    everything: Evaluator,
    chosen: Evaluator,
    singly: Sequence[Evaluator],
    listed: Sequence[pl.DataFrame],
    shard: int,
) -> _Tallies:
    members = population.members(shard)
    own = read_for(everything, population, shard)
    flags, owners = everything.holds(own, members), RowOwners.of(members)
    if isinstance(own, pl.DataFrame):
        own = own.filter(pl.col("code_id").is_in(chosen.code_ids))
    ones = owners.in_any(flags).astype(np.float64)  # exact, and multiplied by BLAS, unlike integers
    return _Tallies(
        len(ones),
        (ones.T @ ones).astype(np.int64),
        groups_in(population, shard, chosen, own, members, flags[:, : len(singly)]),
        [contributions(*each, own, members) for each in zip(singly, listed, strict=True)],
    )


def _summed(tables: Sequence[pl.DataFrame], *keys: str) -> pl.DataFrame:
    return pl.concat(tables).group_by(keys).agg(pl.all().sum())


def _groups(groups: pl.DataFrame, number: int, gate: Gate) -> Iterator[GroupPrevalence]:
    informative = groups.filter((pl.col("group") != UNKNOWN).any().over("by"))
    for by, group, patients, found in informative["by", "group", "patients", str(number)].rows():
        yield {"by": by, "group": group, **found_among(found, patients, gate)}


def _codes(
    entry: library.Entry, counted: pl.DataFrame, names: Mapping[str, str], gate: Gate
) -> list[CodeContribution]:
    """In the order of the gated counts: that of the exact ones would rank the hidden."""
    columns = counted["code", "patients", "lost_patients", "gained_patients"]
    counts = {code: own for code, *own in columns.iter_rows()}
    rows: list[CodeContribution] = [
        {
            "code": code,
            "name": names.get(code),
            "patients": having,
            "lost_patients": lost,
            "gained_patients": gained,
        }
        for code in entry.codes
        for having, lost, gained in [map(gate.count, counts.get(code, (0, 0, 0)))]
    ]
    return with_roles(sorted(rows, key=lambda row: -_rank(row["patients"])), entry.definition)


def _overlaps(refs: Sequence[str], together: Integers, number: int, gate: Gate) -> list[Overlap]:
    """`share` is of this definition's patients, and `share_of_other` of the other's."""
    rows: list[Overlap] = [
        {
            "ref": ref,
            "patients": gate.count(both),
            "share": gate.share(both, int(together[number, number])),
            "share_of_other": gate.share(both, int(together[other, other])),
        }
        for other, (ref, both) in enumerate(zip(refs, together[number].tolist(), strict=True))
        if other != number
    ]
    return sorted(rows, key=lambda row: -_rank(row["patients"]))


def _rank(count: int | None) -> float:
    return 0.5 if count is None else count
