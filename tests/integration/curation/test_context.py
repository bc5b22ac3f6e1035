"""Whom a session learns from."""

import polars as pl
import pytest

from phenotype_lib.code_similarity.loading import load_curation_data
from tests.support.cohorts import hospital_cohort


@pytest.mark.parametrize("shards", [1, 2])
def test_the_context_is_every_history_but_the_validation_and_test_patients(workspace, shards):
    cohort = hospital_cohort(workspace, 120, shards=shards)
    data, members = load_curation_data(workspace, cohort), cohort.patients()
    events = pl.concat(cohort.events(shard) for shard in range(shards)).collect()
    events = events.join(members.filter(pl.col("split") != "train"), on="patient", how="anti")
    totals = events.join(cohort.dataset.codes(), on="code_id").group_by("code").agg(pl.sum("count"))

    counts, rows = data.context.counts, data.context.members
    assert dict(zip(data.codes, counts.sum(axis=0), strict=False)) == dict(totals.iter_rows())
    assert sorted(rows[rows >= 0]) == members.filter(split="train")["member"].to_list()
    assert counts.sum() > data.counts[data.split == 0].sum()
