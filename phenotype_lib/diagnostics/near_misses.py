"""Sorts patients into those found, the near misses and the rest, and draws from each stratum."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from phenotype_lib.core.executor import Executor
from phenotype_lib.criteria import counts_in
from phenotype_lib.curation.neighbours import likely_members
from phenotype_lib.dataset import Dataset, stable_hash
from phenotype_lib.diagnostics.orphan_codes import code_sample
from phenotype_lib.diagnostics.population import Population, read_for, window
from phenotype_lib.diagnostics.stratified import FOUND, NEAR, REST, Array
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Timeline
from phenotype_lib.library import Entry
from phenotype_lib.vocabulary import Vocabulary

NEAR_PER_FOUND = 2
SCORED_CODES, RANKED_CODES = 50, 1000
MOST_PARTS = 10
"""Of a rule's lists, those for which the proposer is asked."""


def code_chances(dataset: Dataset, vocabulary: Vocabulary, entry: Entry) -> dict[str, float]:
    """The proposer's chance that each code belongs, the highest first. A listed code has 1.

    A rule's lists are asked about one by one, and those that must be absent are passed over.
    """
    lists = dict.fromkeys(each.codes for each in counts_in(entry.phenotype) if each.most != 0)
    data = code_sample(dataset, vocabulary, entry.codes)
    shared = [code for code, n in zip(data.codes, data.patients_per_code, strict=True) if n > 1]
    chances: dict[str, float] = {}
    for codes in [each for each in lists if each][:MOST_PARTS]:
        for guess in likely_members(data, entry.name, codes, among=shared, limit=RANKED_CODES):
            chances[guess["code"]] = max(guess["chance"], chances.get(guess["code"], 0))
    named = dataset.code_names().filter(pl.col("code").is_in([c for each in lists for c in each]))
    listed = dataset.codings.shown.join(named, on="code_id", how="semi")["code"].unique().sort()
    likely = sorted(chances.keys() - set(listed), key=lambda code: (-chances[code], code))
    return dict.fromkeys(listed, 1.0) | {code: chances[code] for code in likely[:RANKED_CODES]}


def one_episode_each(members: pl.DataFrame, seed: int) -> pl.DataFrame:
    """One chart for a patient keeps the verdicts independent."""
    if not RowOwners.of(members).repeat:
        return members
    episodes = members.select(pl.format("{} {}", "patient_id", "index_date")).to_series()
    order = pl.Series(stable_hash(episodes, f"episode {seed}")).arg_sort()
    return members[order].unique("patient_id", keep="first")


def in_drawing_order(members: pl.DataFrame, salt: str) -> pl.DataFrame:
    """It does not depend on how the data is stored."""
    draws = pl.Series("draw", stable_hash(members["patient_id"], salt))
    return members.with_columns(draws).sort("draw", "patient_id")


@dataclass(frozen=True)
class _Scorer:
    population: Population
    evaluator: Evaluator
    weights: pl.DataFrame
    """`code_id, code, points`: the chance in thousandths, so that sums are exact."""
    seed: int

    def scored(self, shard: int) -> pl.DataFrame:
        """`patient_id, index_date, found, points` of one episode of each patient."""
        population, members = self.population, self.population.members(shard)
        found = self.evaluator.holds(read_for(self.evaluator, population, shard), members)[:, 0]
        events = population.events(shard, self.weights["code_id"].unique().to_list())
        seen = Timeline.of(events, members, window(population))
        had = pl.DataFrame({"row": seen.row, "code_id": seen.code}).cast(pl.UInt32).unique()
        had = had.join(self.weights, on="code_id").unique(["row", "code"])
        points = np.bincount(had["row"].to_numpy(), had["points"].to_numpy(), members.height)
        scored = members.with_columns(found=found, points=points.astype(np.int64))
        columns = ("patient_id", "index_date", "found", "points")
        return one_episode_each(scored, self.seed).select(columns)

    def tally(self, shard: int) -> pl.DataFrame:
        return self.scored(shard).group_by("found", "points").len()


@dataclass(frozen=True)
class Strata:
    scorer: _Scorer
    least_points: int
    """Of a near miss."""
    patients: Array

    def draw(self, charts: Array, executor: Executor) -> pl.DataFrame:
        """`patient_id, index_date, stratum`, in an order that has nothing to do with the strata."""
        shards = range(self.scorer.population.dataset.shards)
        parts = executor.map(partial(self._first_of_shard, charts), shards, "Drawing charts")
        drawn = self._first(charts, pl.concat(parts))
        return in_drawing_order(drawn, f"chart order {self.scorer.seed}").drop("draw")

    def _first_of_shard(self, charts: Array, shard: int) -> pl.DataFrame:
        stratum = _stratum(self.least_points)
        return self._first(
            charts, self.scorer.scored(shard).select("patient_id", "index_date", stratum)
        )

    def _first(self, charts: Array, members: pl.DataFrame) -> pl.DataFrame:
        ordered = in_drawing_order(members, f"chart review {self.scorer.seed}")
        return pl.concat(ordered.filter(stratum=n).head(size) for n, size in enumerate(charts))


def stratify(
    population: Population,
    evaluator: Evaluator,
    chances: Mapping[str, float],
    seed: int,
    executor: Executor,
) -> Strata:
    """The near misses are those not found whose codes have the highest sum of chances: up to
    `NEAR_PER_FOUND` for each patient found, and half of the others. Equal sums stay together."""
    scored = list(chances.items())[: sum(c == 1 for c in chances.values()) + SCORED_CODES]
    rows = [(code, round(1000 * chance)) for code, chance in scored]
    points = pl.DataFrame(rows, {"code": pl.String, "points": pl.Int64}, orient="row")
    weights = population.dataset.codings.shown.join(points, on="code")
    scorer = _Scorer(population, evaluator, weights.select("code_id", "code", "points"), seed)
    shards = range(population.dataset.shards)
    tally = pl.concat(executor.map(scorer.tally, shards, "Finding near misses"))
    others = tally.filter(~pl.col("found")).group_by("points").agg(pl.col("len").sum())
    most = min(NEAR_PER_FOUND * tally.filter("found")["len"].sum(), others["len"].sum() / 2)
    levels = others.filter(pl.col("points") > 0).sort("points", descending=True)
    fitting = max(int((levels["len"].cum_sum() <= most).sum()), 1)
    least = min(levels["points"].head(fitting), default=1)
    patients = np.bincount(tally.select(_stratum(least)).to_series(), tally["len"], minlength=3)
    return Strata(scorer, least, patients.astype(np.int64))


def _stratum(least_points: int) -> pl.Expr:
    near = pl.col("points") >= least_points
    return pl.when("found").then(FOUND).when(near).then(NEAR).otherwise(REST).alias("stratum")
