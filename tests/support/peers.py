"""Other tools, each in the environment that `tests/install-peer` makes, and MEDS data for them."""

import os
from pathlib import Path

import polars as pl
import pytest
import yaml

PEERS = Path(__file__).parents[2] / ".peers"


def is_installed(peer):
    return (PEERS / peer / "installed").exists()


def require(peer):
    if not is_installed(peer):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"run tests/install-peer {peer}")


def meds_code(code):
    return code.replace(":", "/", 1)


def write_meds_shard(folder, shard, events):
    """`events` has `subject_id`, `time` and `code` (SYSTEM:code)."""
    (folder / "data" / "train").mkdir(parents=True, exist_ok=True)
    events.lazy().select(
        pl.col("subject_id").cast(pl.Int64),
        pl.col("time").cast(pl.Datetime("us")),
        pl.col("code").str.replace(":", "/", literal=True),
        numeric_value=pl.lit(None, pl.Float32),
    ).sort("subject_id", "time").sink_parquet(folder / "data" / "train" / f"{shard}.parquet")


def first_event_task(lists, *, index, has, outcome, days):
    """An ACES task whose trigger is the first event of a list.

    `has` maps each window's first day (None is open; all end on day 0) to the lists' least and
    most events in it. The label is an event of `outcome` on `days`.
    """

    def window(start, end, **keys):
        return {"start": start, "end": end, "start_inclusive": True, "end_inclusive": True} | keys

    windows = {
        "before": window(None, "trigger", end_inclusive=False, has={index: "(None, 0)"}),
        "gap": window("trigger", f"start + {days[0]}d", index_timestamp="start"),
        "target": window("gap.end", f"start + {days[1] - days[0]}d", label=outcome),
    }
    for n, (first, limits) in enumerate(has.items()):
        start = first and f"end - {-first}d"
        windows[f"past{n}"] = window(start, "trigger", has={k: str(v) for k, v in limits.items()})
    predicates = {name: {"code": {"any": list(map(meds_code, lists[name]))}} for name in lists}
    return {"predicates": predicates, "trigger": index, "windows": windows}


def aces_command(task, meds, out):
    """Writes a file of MEDS labels for each shard to `out`/labels/train."""
    out.mkdir(parents=True, exist_ok=True)
    (out / "labels.yaml").write_text(yaml.safe_dump(task))
    shards = ",".join(f"train/{path.stem}" for path in (meds / "data" / "train").iterdir())
    data = ["data=sharded", "data.standard=meds", f"data.root={meds}/data", f"data.shard={shards}"]
    return [PEERS / "aces/bin/aces-cli", "-m", "cohort_name=labels", f"cohort_dir={out}", *data]
