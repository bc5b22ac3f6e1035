"""Random histories of loads, against a plain list of rows and against one load of the result."""

import random
from collections import Counter
from datetime import date, timedelta

import polars as pl
import pytest

from phenotype_lib.ingest import load_plan, read_pieces, segments
from phenotype_lib.tables import delimited
from phenotype_lib.workspace import Workspace
from tests.support.events import Loader, stored_events

COLUMNS = ["patient_id", "date", "code", "count", "claim"]
PATIENTS = [f"p{n}" for n in range(25)]


def frame(rows):
    return pl.DataFrame(rows, COLUMNS, orient="row")


class History:
    def __init__(self, load, seed, keyed):
        self.load, self.random, self.keyed = load, random.Random(seed), keyed
        self.rows, self.into, self.loads = [], {}, 0

    def extract(self, first=0, last=40):
        pick = self.random
        return [
            (
                pick.choice(PATIENTS),
                str(date(2020, 1, 1) + timedelta(pick.randint(first, last))),
                f"{pick.choice(['dx', 'rx'])}:{pick.randint(0, 2 + self.loads)}",
                pick.choice([1, 1, 1, 1, 3]) if self.loads % 2 else 1,
                str(pick.randrange(150)),
            )
            for _ in range(pick.randint(10, 40))
        ]

    def follow_edits(self):
        def survivor(patient):
            return survivor(self.into[patient]) if patient in self.into else patient

        self.rows = [(survivor(row[0]), *row[1:]) for row in self.rows if survivor(row[0])]

    def append(self, new, **options):
        self.loads += 1
        options |= {"key": "claim"} if self.keyed else {}
        self.load(
            frame(new), f"{self.loads}.csv", append=True, max_drop=1, allow_repeats=True, **options
        )
        earlier, self.rows = self.rows, new
        self.follow_edits()
        claims = {row[4] for row in new} if self.keyed else ()
        self.rows += [row for row in earlier if row[4] not in claims]

    def add(self):
        self.append(self.extract())

    def replace_dates(self):
        first = self.random.randint(0, 30)
        start, end = (str(date(2020, 1, 1) + timedelta(n)) for n in (first, first + 8))
        self.rows = [row for row in self.rows if not start <= row[1] <= end]
        self.append(self.extract(first, first + 8), replace_dates=f"{start}..{end}")

    def edit(self):
        one, other, third = self.random.sample([p for p in PATIENTS if p not in self.into], 3)
        self.into |= {one: other, third: None}
        merge = self.load.write("merge.csv", f"patient_id,merged_into\n{one},{other}\n")
        self.load(merge=merge, delete=self.load.write("delete.csv", f"patient_id\n{third}\n"))
        self.follow_edits()


def by_patient(dataset):
    events = {}
    for patient, *event in stored_events(dataset):
        events.setdefault(patient, []).append(event)
    return events


def first_events(dataset):
    roster = pl.concat(map(dataset.roster, range(dataset.shards))).drop_nulls("first_event")
    return {ids(dataset)[n]: str(day) for n, day in roster["patient", "first_event"].rows()}


def ids(dataset):
    return dict(pl.concat(map(dataset.patients, range(dataset.shards)))[:, :2].rows())


@pytest.mark.parametrize("seed", range(4))
def test_an_incremental_result_equals_a_full_rebuild(workspace, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(segments, "MAX_SEGMENTS", 4)
    monkeypatch.setattr(load_plan, "SHARD_ROWS", 30)
    monkeypatch.setattr(load_plan, "MIN_SHARD_ROWS", 30)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 400)
    monkeypatch.setattr(read_pieces, "PART_ROWS", 12)
    history = History(load := Loader(workspace, tmp_path), seed, keyed=seed % 2)
    history.add()
    for _ in range(9):
        history.random.choice([history.add, history.add, history.replace_dates, history.edit])()
        assert load.events == sorted(row[:4] for row in history.rows)
        assert first_events(load.dataset) == {row[0]: row[1] for row in load.events[::-1]}

    rebuild = Loader(Workspace(tmp_path / "rebuilt"), tmp_path)
    rebuild(frame(history.rows))
    ours, theirs = load.dataset, rebuild.dataset
    for key in ("patients", "events", "data_start", "data_end", "systems"):
        assert ours.manifest[key] == theirs.manifest[key]
    assert ours.volume().equals(theirs.volume())
    patients = Counter(code for code, _ in {(row[2], row[0]) for row in history.rows})
    assert dict(ours.codes()["code", "patients"].rows()) == patients
    assert dict(ours.codes()["code", "events"].rows()) == Counter(row[2] for row in history.rows)
    for shard in range(ours.shards):
        assert len(ours.shard(shard).segments) <= 4
        assert set(ours.shard_of(ours.patients(shard)["patient_id"])) <= {shard}
