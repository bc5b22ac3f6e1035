"""Tiny tables, and datasets made from them by the real ingest."""

import uuid
from pathlib import Path

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import open_dataset
from phenotype_lib.ingest import ingest
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.workspace import artefacts


def table(text):
    """A frame of text from lines of cells between bars. An empty cell is null."""
    if isinstance(text, pl.DataFrame):
        return text
    lines = [[cell.strip() or None for cell in n.split("|")] for n in text.strip().splitlines()]
    return pl.DataFrame(lines[1:], schema=dict.fromkeys(lines[0], pl.String), orient="row")


def event_table(events):
    """The plain event table. Without a `system` column, `code` is written SYSTEM:code."""
    events = table(events)
    if "system" in events.columns:
        return events
    parts = pl.col("code").str.splitn(":", 2).struct.rename_fields(["system", "code"])
    return events.with_columns(parts).unnest("code")


def write_events(path, events):
    event_table(events).write_csv(path)
    return path


def make_dataset(
    workspace, events, *, name="hospital", patients=None, observation=None, names=None, **options
):
    """Ingest tables given as text or frames. `options` are ingest's: shards, append, data_end...

    events: patient_id | date | code (| count); patients: patient_id | birth_date | sex |
    death_date; observation: patient_id | start | end; names: code | name.
    """
    frames = {"patients": patients, "observation": observation}
    frames = {key: table(frame) for key, frame in frames.items() if frame is not None}
    frames |= {"names": event_table(names)} if names is not None else {}
    rows = event_table(events)
    with workspace.scratch() as folder:
        path, others = folder / f"{uuid.uuid4().hex}.csv", folder / "others.csv"
        rows.write_csv(path)
        others.write_text("".join(frame.write_csv() for frame in frames.values()))
        source = Source(
            [Rows(path, rows.with_row_index("row", 2).lazy())],
            files=[others],
            **{key: frame.lazy() for key, frame in frames.items()},
        )
        ingest(workspace, source, name=name, **options)
    return open_dataset(workspace, name)


def stored_events(dataset):
    """Every event as a sorted list of (patient_id, ISO date or None, the matrix's code, count)."""
    return sorted(
        row
        for shard in range(dataset.shards)
        for row in dataset.events(shard)
        .collect()
        .join(dataset.patients(shard), on="patient", how="left")
        .join(dataset.codings.shown, on="code_id")
        .select("patient_id", pl.col("date").cast(pl.String), "code", "count")
        .rows()
    )


class Loader:
    """Writes files into a folder, and ingests them as the dataset `hospital`."""

    def __init__(self, workspace, folder):
        self.workspace, self.folder = workspace, folder
        folder.mkdir(exist_ok=True)

    def write(self, name, rows):
        """`rows` are a frame or a table between bars, else the file's own text."""
        is_table = isinstance(rows, pl.DataFrame) or " | " in rows
        frame = table(rows) if is_table else None
        text = (event_table(frame) if "code" in frame else frame).write_csv() if is_table else rows
        (self.folder / name).write_text(text, newline="")
        return self.folder / name

    def __call__(self, rows=None, name="events.csv", **options):
        return self.path(None if rows is None else self.write(name, rows), **options)

    def path(self, path, **options):
        return ingest(self.workspace, path, name="hospital", **options)

    def refused(self, *arguments, **options):
        """The message of a load that fails, and that must leave the workspace as it was."""
        before = stored_files(self.workspace)
        with pytest.raises(PhenoloopError) as raised:
            (self.path if arguments and isinstance(arguments[0], Path) else self)(
                *arguments, **options
            )
        assert stored_files(self.workspace) == before
        return str(raised.value)

    @property
    def dataset(self):
        return open_dataset(self.workspace, "hospital")

    @property
    def events(self):
        return stored_events(self.dataset)

    def column(self, place):
        return [event[place] for event in self.events]


def stored_files(workspace):
    """Every file of data in the workspace, and its revisions."""
    rejects = sorted(workspace.root.glob("rejects/*"))
    return workspace.store.sizes(""), rejects, artefacts.where(workspace)


def detailed_events(dataset, *columns):
    """Sorted `patient_id`, ISO `date`, the source's `code`, and these details."""
    codes = dataset.code_names().filter(role="source").select("code_id", "code")
    parts = (
        dataset.events(shard, columns=columns).collect().join(dataset.patients(shard), on="patient")
        for shard in range(dataset.shards)
    )
    events = pl.concat(parts).join(codes, on="code_id").with_columns(pl.col("date").cast(pl.String))
    return events.select("patient_id", "date", "code", *columns).sort("patient_id", "date", "code")


def stored_details(dataset, *columns):
    return detailed_events(dataset, *columns).select(columns).rows()
