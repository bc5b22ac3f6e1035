"""On generated MEDS data, the cohort and its labels are those that ACES extracts."""

import subprocess
from random import Random

import meds
import polars as pl
import pyarrow.parquet as pq

from tests.support import peers
from tests.support.cohorts import write_spec
from tests.support.reference import date_of

LISTS = {
    "drug": ["RxNorm:36437", "RxNorm:4493"],
    "depression": ["ICD9CM:296.20", "ICD9CM:311"],
    "psychosis": ["ICD9CM:295.30"],
    "visit": ["CPT4:99213", "CPT4:99214"],
    "outcome": ["RxNorm:51272"],
}
SPEC = {
    "index": {"first": LISTS["drug"]},
    "prior_observation": 0,
    "include": [
        {"codes": LISTS["depression"], "days": [None, 0]},
        {
            "codes": LISTS["visit"],
            "days": [-10, 0],
            "min_count": 2,
            "max_count": 4,
            "unit": "events",
        },
    ],
    "exclude": [{"codes": LISTS["psychosis"], "days": [-10, 0]}],
    "features": {"days": [None, 0]},
    "outcome": {"codes": LISTS["outcome"], "days": [1, 7], "follow_up": "ignore"},
}
TASK = peers.first_event_task(
    LISTS,
    index="drug",
    has={
        None: {"depression": (1, None), "outcome": (None, 0)},
        -10: {"visit": (2, 4), "psychosis": (None, 0)},
    },
    outcome="outcome",
    days=(1, 7),
)


def test_the_same_patients_dates_and_labels(cli, tmp_path):
    peers.require("aces")
    random, data = Random(0), tmp_path / "meds"
    codes = [code for listed in LISTS.values() for code in listed] + LISTS["visit"] * 2
    for shard in range(2):
        events = [
            (2**53 + subject, date_of(random.randint(0, 40)), random.choice(codes))
            for subject in range(shard, 3000, 2)
            for _ in range(random.randint(1, 20))
        ]
        frame = pl.DataFrame(events, ["subject_id", "time", "code"], orient="row")
        peers.write_meds_shard(data, shard, frame)
    subprocess.run(peers.aces_command(TASK, data, tmp_path / "aces"), check=True, cwd=tmp_path)

    cli.json("ingest --name hospital", data)
    cli.json("build", write_spec(tmp_path, **SPEC))
    cli.json("cohorts psych --format meds --out", tmp_path / "ours")

    meds.LabelSchema.validate(pq.read_table(tmp_path / "ours/labels.parquet"))
    meds.SubjectSplitSchema.validate(pq.read_table(tmp_path / "ours/subject_splits.parquet"))
    ours, theirs = (
        pl.read_parquet(tmp_path / path)
        .select("subject_id", pl.col("prediction_time").dt.date(), "boolean_value")
        .sort("subject_id")
        for path in ("ours/labels.parquet", "aces/labels/train/*.parquet")
    )
    assert ours.rows() == theirs.rows()
    assert 20 < ours["boolean_value"].sum() < ours.height - 20
