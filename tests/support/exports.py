"""Small exports written by hand, and what ingest makes of them."""

import csv
import gzip
import pickle
import textwrap
from dataclasses import dataclass
from functools import partial

import polars as pl

from phenotype_lib.dataset import Dataset, open_dataset
from phenotype_lib.ingest import ingest
from phenotype_lib.vocabulary import load_vocabulary
from tests.support.events import stored_events


def write_files(folder, files):
    """`files` maps names to text, which is dedented."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"))
    return folder


def plain_rows(path):
    with gzip.open(path, "rt", newline="") as file:
        return [{key.lower(): cell for key, cell in row.items()} for row in csv.DictReader(file)]


@dataclass
class Loaded:
    report: dict
    dataset: Dataset
    workspace: object

    @property
    def events(self):
        """Sorted (patient, ISO date, code)."""
        return [row[:3] for row in stored_events(self.dataset)]

    @property
    def codes(self):
        return sorted(code for _, _, code in self.events)

    @property
    def rejected(self):
        return self.report["rejected_events"]

    @property
    def patients(self):
        """Each patient's (birth, sex, death)."""
        rows = self._all(self.dataset.patients).drop("patient").cast(pl.String).rows()
        return {row[0]: row[1:] for row in rows}

    @property
    def periods(self):
        ids = self._all(self.dataset.patients)
        rows = self._all(self.dataset.observation).join(ids, on="patient")
        return sorted(rows.select("patient_id", "start", "end").cast(pl.String).rows())

    def name(self, code):
        return load_vocabulary(self.workspace, self.dataset).names([code]).get(code)

    def _all(self, read):
        return pl.concat(map(read, range(self.dataset.shards)))


class Pickling:
    """Sends each step the way that it would travel to a worker."""

    def map(self, step, items, label):
        return [pickle.loads(pickle.dumps(partial(step, item)))() for item in items]


def load(workspace, path, name="export", **options):
    report = ingest(workspace, path, name=name, executor=Pickling(), **options)
    return Loaded(report, open_dataset(workspace, name), workspace)
