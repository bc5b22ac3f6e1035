"""The codes that set the cases whom a definition misses apart from the non-cases."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from phenotype_lib.cohort.counts import count_codes
from phenotype_lib.core.codes import SYSTEMS, system_of
from phenotype_lib.core.executor import Executor
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.diagnostics.population import Population, window
from phenotype_lib.diagnostics.reference import ReferenceLabels, members_among
from phenotype_lib.engine.columns import MatrixColumns
from phenotype_lib.engine.timeline import Timeline
from phenotype_lib.models.figure import NamedCode
from phenotype_lib.vocabulary import Vocabulary

MOST_CODES = 20


class MissedCode(NamedCode):
    patients: Counted
    share: float
    """With `patients`: of the missed cases in the training part."""
    non_cases: Counted
    share_of_non_cases: float


def missed_codes(
    reference: ReferenceLabels,
    refs: Sequence[str],
    population: Population,
    vocabulary: Vocabulary,
    executor: Executor,
) -> dict[str, list[MissedCode]]:
    """For each definition, from the training part alone, so that the test part can judge them.

    They rank by their share of the missed cases less their share of the non-cases, or the list
    would be of what everybody has.
    """
    label = pl.col("label")
    groups = reference.patients.filter(pl.col("split") == "train").select(
        "patient_id", *((label & ~pl.col(r)).alias(r) for r in refs), rest=~label
    )
    parts = executor.map(partial(_count, population, groups), reference.shards, "Missed cases")
    counts = pl.concat(parts).group_by("code_id").sum()
    counts = counts.join(population.dataset.codings.columns["code_id", "code"], on="code_id")
    found = {}
    for ref in refs:
        table = pl.DataFrame({"code": counts["code"], "patients": counts[ref]}).with_columns(
            share=pl.col("patients") / max(int(groups[ref].sum()), 1),
            non_cases=counts["rest"],
            share_of_non_cases=counts["rest"] / max(int(groups["rest"].sum()), 1),
        )
        excess = pl.col("share") - pl.col("share_of_non_cases")
        top = table.filter(excess > 0).sort(-excess, "code").head(MOST_CODES)
        names = vocabulary.names(set(top["code"]))
        found[ref] = [
            MissedCode(
                code=code,
                name=names.get(code),
                patients=patients,
                share=share,
                non_cases=non_cases,
                share_of_non_cases=other_share,
            )
            for code, patients, share, non_cases, other_share in top.iter_rows()
        ]
    return found


def to_propose(codes: Sequence[MissedCode], gate: Gate) -> list[str]:
    """A local code that few patients have may be any text, so no session shows it."""
    return [
        each["code"]
        for each in codes
        if system_of(each["code"]) in SYSTEMS
        or not gate.hides(each["patients"] + each["non_cases"])
    ]


def _count(population: Population, groups: pl.DataFrame, shard: int) -> pl.DataFrame:
    members = members_among(population, shard, groups)
    seen = Timeline.of(population.events(shard), members, window(population))
    cells = count_codes(MatrixColumns(population.dataset.codings)(seen))
    having = cells.select("code_id", members["patient_id"].gather(cells["row"])).unique()
    return having.join(groups, on="patient_id").drop("patient_id").group_by("code_id").sum()
