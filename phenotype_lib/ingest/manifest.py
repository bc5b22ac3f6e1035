"""Adds up what the shards report, checks it, and describes the dataset's next revision."""

from collections import Counter
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from phenotype_lib.core.codes import require_one_case
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import layout
from phenotype_lib.dataset.codings import Codings
from phenotype_lib.dataset.records import LoadFigures, Manifest
from phenotype_lib.ingest.coding import CODINGS
from phenotype_lib.ingest.count_changes import Days, summed
from phenotype_lib.ingest.dictionary import dictionary
from phenotype_lib.ingest.inputs import Loaded, files_table
from phenotype_lib.ingest.load_plan import LoadPlan
from phenotype_lib.ingest.period import NO_PERIODS, Period, distinct_periods, period_of
from phenotype_lib.ingest.reads import Reads
from phenotype_lib.ingest.rejects import rejected_by_reason, unreadable_by_system
from phenotype_lib.ingest.report import system_figures
from phenotype_lib.ingest.shards import ShardResult
from phenotype_lib.ingest.validate import DELETED
from phenotype_lib.ingest.volume import MIN_EXPECTED, RECENT_DAYS, Volume
from phenotype_lib.workspace.store import Store


@dataclass
class Revision:
    plan: LoadPlan
    reads: Reads
    results: list[ShardResult]
    codes: pl.DataFrame
    edits: pl.DataFrame
    dated: bool
    replaced_files: frozenset[int]
    corrected: list[str]
    left_out: Counter[str]
    store: Store

    def write(self, folder: str) -> Manifest:
        """Writes the small tables, and returns the manifest."""
        plan, shards = self.plan, [result.shard for result in self.results]
        base = plan.base
        self._require_events()
        load = self._load()
        load["notes"] += self._check_volume()
        codes = self._counted_codes()
        require_one_case(codes.filter(pl.col("events") > 0)["system"].unique(), "the events")
        names = dictionary(plan.source, self.reads, plan.table("names", layout.NAMES))
        if load["removed_patients"] or DELETED in load["rejected_events"]:
            codes, names = self._without_unused(codes, names)
        codings = Codings(codes, plan.view, self.store)
        codes = codes.drop(column.name for column in codes if not column.count())
        tables = {"codes": codes, "days": self.days.all, "names": names, "edits": self.edits}
        paths = {name: f"{folder}/{name}.parquet" for name, rows in tables.items() if rows.height}
        for name, path in paths.items():
            self.store.write_parquet(path, tables[name], compression="lz4")
        kept = [file for file in plan.known if file.id not in self.replaced_files]
        files = plan.files(kept, self._loaded())
        paths["files"] = f"{folder}/files.parquet"
        self.store.write_parquet(paths["files"], files_table(files))
        rejected = Counter[str]()
        for file in files:
            rejected.update(file.unreadable or None)
        return {
            "codes": paths.get("codes"),
            "days": paths.get("days"),
            "names": paths.get("names"),
            "edits": paths.get("edits"),
            "files": paths["files"],
            **plan.history(has_kept=bool(kept)),
            "snapshot": base.manifest["snapshot"] if base and plan.continues else folder,
            "shards": [asdict(shard) for shard in shards],
            "paths": [*paths.values(), *(path for shard in shards for path in shard.paths)],
            "patients": sum(shard.patients for shard in shards),
            "events": _events(self.days.all),
            "dated": self.dated,
            "data_start": self.period.start.isoformat() if self.period else None,
            "data_end": self.period.end.isoformat() if self.period else None,
            "declared": self.period.declared if self.period else [],
            "systems": system_figures(codings, names, plan.vocabulary, rejected),
            "feeds": self._feeds(),
            "load": load,
        }

    @cached_property
    def days(self) -> Days:
        changes = [result.days for result in self.results]
        before = [self.plan.table("days", layout.DAYS)] if self.plan.keeps_integers else []
        return Days(
            all=summed([*before, *(change.all for change in changes)]),
            new=summed([change.new for change in changes]),
            replaced=summed([change.replaced for change in changes]),
        )

    @cached_property
    def period(self) -> Period | None:
        options, base = self.plan.options, self.plan.base
        if not self.dated:
            return None
        paths = [path for result in self.results if (path := result.shard.periods_path)]
        observed = distinct_periods(self.store.scan(paths)) if paths else NO_PERIODS
        base = base if options.append else None
        return period_of(self.days.all, self.days.new, observed, options, base)

    def _require_events(self) -> None:
        if self.days.all.is_empty():
            reasons = ", ".join(f"{r}: {n:,}" for r, n in rejected_by_reason(self.reads).items())
            why = f" (rejected rows, {reasons})" if reasons else ""
            raise PhenoloopError(f"The dataset would have no events{why}. Check the export.")

    def _counted_codes(self) -> pl.DataFrame:
        counts = self.codes.select("events", "patients").to_numpy().T * self.plan.keeps_integers
        for result in self.results:
            counts = np.add(counts, result.code_changes)
        return self.codes.with_columns(events=counts[0], patients=counts[1])

    def _without_unused(
        self, codes: pl.DataFrame, names: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """A code that only a deleted patient had is their data. Its number stays taken."""
        used, texts = pl.col("events") > 0, pl.col("code", "standard")
        shown = Codings(codes, self.plan.view, self.store).names["code"]
        gone = codes.select(texts).unpivot()["value"].drop_nulls()
        gone = gone.filter(~gone.is_in(shown.implode()))
        names = names.filter(~pl.col("code").is_in(gone.implode()))
        return codes.with_columns(pl.when(used).then(texts).name.keep()), names

    def _feeds(self) -> dict[str, int]:
        plan = self.plan
        feeds = dict(plan.base.manifest["feeds"]) if plan.base else {}
        found = self.codes.join(self.reads.codings, list(CODINGS), nulls_equal=True)
        for system, file in found.group_by("system").agg(pl.max("file")).sort("system").rows():
            feeds[system] = plan.first_file if plan.appends else self.reads.of[file].input.extract
        return feeds

    def _loaded(self) -> dict[int, Loaded]:
        unreadable = unreadable_by_system(self.reads)
        return {
            id: read.input.file._replace(
                events=read.accepted, span=read.iso_span, unreadable=unreadable.get(id, {})
            )
            for id, read in self.reads.of.items()
        }

    def _load(self) -> LoadFigures:
        days, period, results = self.days, self.period, self.results
        within = pl.col("date").is_between(period.start, period.end) if period else pl.lit(True)
        return {
            "added_events": _events(days.new),
            "replaced_events": _events(days.replaced),
            "repeated_events": self._repeated,
            "outside_period_events": _events(days.all.filter(~within)),
            "changed_patients": sum(result.changed_patients for result in results),
            "removed_patients": sum(result.left_patients for result in results),
            "rejected_events": rejected_by_reason(self.reads),
            "incomplete_patients": dict(self.left_out),
            "corrected_files": self.corrected,
            "notes": [
                *self.plan.source.notes,
                *self.reads.notes,
                *self._notes(days.new.filter(~within).height),
            ],
            "rejects_file": None,
        }

    @cached_property
    def _repeated(self) -> int:
        return sum(int(result.repeats["stored"].sum()) for result in self.results)

    def _notes(self, days_outside: int) -> list[str]:
        """They hold no count of patients or events, and no day that could be one patient's."""
        plan, notes = self.plan, []
        if days_outside:
            notes.append(
                "Some events lie before data_start or after data_end. They are stored, and do not "
                "move those ends. --data-start and --data-end set others."
            )
        listed = self.edits.height - plan.remembered_edits.height
        if plan.appends and listed > sum(result.left_patients for result in self.results):
            notes.append(
                "Some ids to delete or merge were not in the dataset. Check their spelling; "
                "later loads will look out for them."
            )
        if self._repeated:
            notes.append(
                "Some events of this load have the patient, code and day of a stored one, and "
                "were added. If extracts overlap, load them with --key or --replace-dates."
            )
        if self.corrected:
            notes.append(f"Replaced by their corrections: {', '.join(self.corrected)}.")
        return notes

    def _check_volume(self) -> list[str]:
        options, previous = self.plan.options, self.plan.previous
        if not previous or options.replace:
            return []
        volume = Volume(previous, options, self.days)
        if options.append:
            return volume.check_append(
                self._end_of_load(), self.period.end if self.period else None
            )
        volume.check_snapshot()
        volume.check_patients([result.shard for result in self.results], self.edits)
        return []

    def _end_of_load(self) -> date | None:
        """The last day that the load's files should cover. A few strays far ahead are none."""
        if not (self.period and self.plan.inputs):
            return None
        new, far = self.days.new, pl.col("date") > self.period.end + timedelta(RECENT_DAYS)
        if _events(new.filter(far)) < MIN_EXPECTED:
            new = new.filter(~far)
        last = new.select(pl.max("date")).item()
        return self.plan.options.data_end or last or self.period.start


def _events(days: pl.DataFrame) -> int:
    return int(days["events"].sum())
