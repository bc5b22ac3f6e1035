"""The two stretches of data that drift is measured between."""

import datetime
from dataclasses import dataclass, replace

from typing_extensions import TypedDict

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.records import Number
from phenotype_lib.dataset import Dataset, open_dataset
from phenotype_lib.dataset.layout import KIND
from phenotype_lib.diagnostics.population import DatasetPatients
from phenotype_lib.library import Entry
from phenotype_lib.workspace import Workspace, artefacts
from phenotype_lib.workspace.schema.core import artefacts as stored

YEAR, DAY = datetime.timedelta(365), datetime.timedelta(1)
LAST_DAYS = 120
"""The shortest stretch in which a code's absence says something."""


Period = TypedDict(
    "Period", {"dataset": str, "revision": Number, "from": str | None, "to": str | None}
)


@dataclass(frozen=True)
class Periods:
    before: DatasetPatients
    after: DatasetPatients

    def alike(self) -> "Periods":
        """The last year of each, or as much as the shorter has: prevalence grows with time."""
        if not (self.before.period and self.after.period):
            return self
        periods = (self.before.period, self.after.period)
        length = min(YEAR - DAY, *(last - first for first, last in periods))
        was, now = ((last - length, last) for _, last in periods)
        return Periods(replace(self.before, period=was), replace(self.after, period=now))

    def to_json(self) -> dict[str, Period]:
        return {"before": _described(self.before), "after": _described(self.after)}


def _described(side: DatasetPatients) -> Period:
    first, last = map(str, side.period) if side.period else (None, None)
    name, revision = side.dataset.name, side.dataset.artefact.revision
    return {"dataset": name, "revision": revision, "from": first, "to": last}


def periods_for(
    workspace: Workspace,
    entry: Entry,
    newer: Dataset,
    *,
    against: str | None,
    since: datetime.date | None,
) -> Periods | None:
    """None where there is nothing to compare: undated data with no earlier revision.

    The older data is the dataset `against`, else `newer` before `since`, else `newer` as it was
    when the entry was approved, else `newer` before its last year.
    """
    older = open_dataset(workspace, against) if against else newer
    if not (against or since):
        older = _as_approved(workspace, entry, newer)
    was, now = _span(older), _span(newer)
    same = older.artefact.hash == newer.artefact.hash
    if not (was and now):
        if since:
            raise PhenoloopError("--since needs dated events.")
        return None if same else Periods(DatasetPatients(older), DatasetPatients(newer))
    if since and not was[0] < since <= now[1]:
        raise PhenoloopError(f"--since must lie after {was[0]}, and no later than {now[1]}.")
    if not since and same:
        since = now[1] + DAY - min(YEAR, (now[1] - now[0] + DAY) // 2)
    elif not since and (now[1] - was[1]).days >= LAST_DAYS:
        since = was[1] + DAY
    if since:
        was, now = (was[0], min(was[1], since - DAY)), (max(now[0], since), now[1])
    return (
        Periods(DatasetPatients(older, was), DatasetPatients(newer, now))
        if now[0] <= now[1]
        else None
    )


def _span(dataset: Dataset) -> tuple[datetime.date, datetime.date] | None:
    first, last = dataset.data_start, dataset.data_end
    return (first, last) if first and last else None


def _as_approved(workspace: Workspace, entry: Entry, dataset: Dataset) -> Dataset:
    """That revision, unless a cleanup has removed it or patients were deleted or merged since."""
    approved = entry.approved_at or entry.saved_at
    if dataset.artefact.created_at < approved:
        return dataset
    earlier = artefacts.where(
        workspace,
        stored.c.kind == KIND,
        stored.c.name == dataset.name,
        stored.c.created_at <= approved,
        stored.c.id < dataset.artefact.id,
    )
    revisions = (replace(dataset, artefact=each) for each in earlier[-1:] if not each.emptied)
    return next((each for each in revisions if not each.lacks_edits_of(dataset)), dataset)
