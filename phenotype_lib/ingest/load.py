"""One load, from a source's files to the commit of the dataset's next revision."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from phenotype_lib.dataset import layout
from phenotype_lib.dataset.files import read
from phenotype_lib.dataset.layout import Shard
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.executor import Executor
from phenotype_lib.ingest import tally, volume
from phenotype_lib.ingest.carrying import Cargo, carry
from phenotype_lib.ingest.coding import Coding, extend_codes
from phenotype_lib.ingest.corrections import corrected_files
from phenotype_lib.ingest.dictionary import dictionary
from phenotype_lib.ingest.edits import updated_edits
from phenotype_lib.ingest.intake import Intake
from phenotype_lib.ingest.people import People
from phenotype_lib.ingest.period import period_of
from phenotype_lib.ingest.rejects import (
    rejected_by_reason,
    require_readable,
    unreadable_by_system,
    write_rejects,
)
from phenotype_lib.ingest.replacing import Replaced, contested_keys, replaced_codes, replaced_ranges
from phenotype_lib.ingest.report import system_figures
from phenotype_lib.ingest.shards import Outcome, Plan, Work, update_shard
from phenotype_lib.ingest.spill import Workplace, parts_for
from phenotype_lib.ingest.survey import Read, read_inputs


@dataclass
class Load:
    """`run` writes the new files into `folder`, and returns the manifest that lists them."""

    intake: Intake
    place: Workplace
    folder: str
    executor: Executor
    reads: list[Read] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.options, self.base = self.intake.options, self.intake.base
        self.stored = self.base.manifest if self.base else {}
        self.resharding = bool(self.base and self.base.shards != self.place.shards)

    def run(self) -> dict[str, Any]:
        intake, options = self.intake, self.options
        edits = updated_edits(self._table("edits", layout.EDITS), options)
        self.reads = read_inputs(
            intake.inputs, self.place, options, edits, intake.vocabulary, self.executor
        )
        if options.rejects:
            write_rejects(self.place.store, self.reads, options.rejects)
        require_readable(self.reads, options)
        dated = self._dated()
        found = pl.concat([pl.Series(dtype=pl.String), *(r.codes["code"] for r in self.reads)])
        drugs = None if options.keep_drug_codes else intake.vocabulary
        codes, coding = extend_codes(self._table("codes", layout.CODES), found.drop_nulls(), drugs)
        replaced, corrected = self._replaced(codes, found, coding)
        outcomes = self._update_shards(coding, replaced, edits)
        intake.digests.require_unchanged()
        return self._manifest(outcomes, codes, edits, replaced, corrected, dated)

    def _table(self, name: str, schema: pl.Schema) -> pl.DataFrame:
        return read(self.place.store, self.stored.get(name), schema)

    def _dated(self) -> bool:
        kinds = {survey.dated: read.input.name for read in self.reads for survey in read.surveys}
        if self.base:
            kinds[self.base.dated] = f"the dataset {self.base.name!r}"
        if len(kinds) > 1:
            raise PhenoloopError(
                f"There are dates in {kinds[True]}, but none in {kinds[False]}. "
                "A dataset is dated throughout or not at all."
            )
        options = self.options
        if False in kinds and (options.data_start or options.data_end or options.replace_dates):
            raise PhenoloopError("These events have no dates, so no date option applies to them.")
        return True in kinds

    def _replaced(
        self, codes: pl.DataFrame, found: pl.Series, coding: Coding
    ) -> tuple[Replaced, list[str]]:
        intake, reads, options = self.intake, self.reads, self.options
        corrected: dict[int, str] = {}
        if self.base:
            corrected = corrected_files(
                reads, self.base, intake.known, self.place, coding, options, self.executor
            )
        replaced = Replaced(
            files=frozenset(corrected) | intake.dropped,
            ranges=replaced_ranges(reads, options, intake.first_file),
            codes=replaced_codes(codes, found, options),
            key_paths=contested_keys(reads, self.place, self.executor, has_stored=bool(self.base)),
        )
        return replaced, list(dict.fromkeys(corrected.values()))

    def _cargo(self, coding: Coding, edits: pl.DataFrame) -> Cargo:
        people = People(self.intake.source, self.options, edits, self.left_out)
        cargo = Cargo(
            [survey.events for read in self.reads for survey in read.surveys],
            [self.place.spill(people.attributes())],
            [self.place.spill(people.periods())],
        )
        if self.base and (self.options.merge or coding.rolled_anew or self.resharding):
            step = partial(carry, self.place, coding, edits, self.resharding)
            stored = [self.base.shard(n) for n in range(self.base.shards)]
            for carried in self.executor.map(step, stored, "Moving"):
                cargo.extend(carried)
        return cargo

    def _update_shards(
        self, coding: Coding, replaced: Replaced, edits: pl.DataFrame
    ) -> list[Outcome]:
        cargo, intake, shards = self._cargo(coding, edits), self.intake, self.place.shards
        plan = Plan(
            self.place.store,
            self.folder,
            shards,
            intake.revision,
            intake.first_file,
            coding,
            replaced,
            edits["patient_id"],
        )
        work = [
            Work(
                n,
                self.base.shard(n) if self.base and not self.resharding else Shard(),
                *(
                    parts_for(spills, n)
                    for spills in (cargo.events, cargo.attributes, cargo.periods)
                ),
            )
            for n in range(shards)
        ]
        return self.executor.map(partial(update_shard, plan), work, "Sorting")

    def _manifest(
        self,
        outcomes: list[Outcome],
        codes: pl.DataFrame,
        edits: pl.DataFrame,
        replaced: Replaced,
        corrected: list[str],
        dated: bool,
    ) -> dict[str, Any]:
        intake, stored = self.intake, self.stored
        carried_over = int(not self.resharding)
        events, patients = changes = np.zeros((2, codes.height), np.int64)
        for outcome in outcomes:
            changes += outcome.code_changes
        codes = codes.with_columns(
            pl.col("events") * carried_over + pl.Series(events),
            pl.col("patients") * carried_over + pl.Series(patients),
        )
        old_days = [self._table("days", layout.DAYS)] * carried_over
        days = tally.summed([*old_days, *(outcome.day_changes for outcome in outcomes)])
        new_days = tally.summed([outcome.new_days for outcome in outcomes])
        replaced_days = tally.summed([outcome.replaced_days for outcome in outcomes])
        self._require_events(days)
        period = period_of(days, new_days, self.options, self.base) if dated else None
        self._check_volume(days, new_days, replaced_days, period.end if period else None)
        self._note_overlap(new_days, corrected)
        names = dictionary(intake.source, self.reads, self._table("names", layout.NAMES))
        tables = {"codes": codes, "days": days, "names": names, "edits": edits}
        paths = {name: self._write(name, frame) for name, frame in tables.items()}
        unreadable = unreadable_by_system(self.reads)
        unreadable.update({s: of["rejected_events"] for s, of in stored.get("systems", {}).items()})
        files = [file for file in intake.known if file.id not in replaced.files]
        outside = (
            days.filter(~pl.col("date").is_between(period.start, period.end))
            if period
            else days[:0]
        )
        return (
            paths
            | {
                "snapshot": stored["snapshot"]
                if self.base and not self.resharding
                else self.folder,
                "shards": [asdict(outcome.shard) for outcome in outcomes],
                "paths": [
                    *filter(None, paths.values()),
                    *(p for o in outcomes for p in o.shard.paths),
                ],
                "patients": sum(outcome.shard.patients for outcome in outcomes),
                "events": int(days["events"].sum()),
                "dated": dated,
                "data_start": period and period.start.isoformat(),
                "data_end": period and period.end.isoformat(),
                "declared": period.declared if period else [],
                "systems": system_figures(codes, names, intake.vocabulary, unreadable),
                "load": {
                    "added_events": int(new_days["events"].sum()),
                    "replaced_events": int(replaced_days["events"].sum()),
                    "outside_period_events": int(outside["events"].sum()),
                    "changed_patients": sum(outcome.changed_patients for outcome in outcomes),
                    "removed_patients": sum(outcome.left_patients for outcome in outcomes),
                    "rejected_events": rejected_by_reason(self.reads),
                    "incomplete_patients": dict(self.left_out),
                    "corrected_files": corrected,
                    "notes": [*intake.source.notes, *self.notes],
                },
            }
            | intake.record(files)
        )

    def _write(self, name: str, frame: pl.DataFrame) -> str | None:
        if frame.is_empty():
            return None
        path = f"{self.folder}/{name}.parquet"
        self.place.store.write_parquet(path, frame)
        return path

    def _require_events(self, days: pl.DataFrame) -> None:
        if days.is_empty():
            reasons = ", ".join(f"{r}: {n:,}" for r, n in rejected_by_reason(self.reads).items())
            why = f" (rejected rows, {reasons})" if reasons else ""
            raise PhenoloopError(f"The dataset would have no events{why}. Check the export.")

    def _check_volume(
        self, days: pl.DataFrame, new: pl.DataFrame, replaced: pl.DataFrame, end: date | None
    ) -> None:
        limit, previous = self.options.max_drop, self.intake.previous
        if not self.options.append:
            short = volume.drops(previous.volume(), days, limit) if previous else []
            what = "the snapshot that it replaces"
        else:
            volume.stop_on(volume.drops(replaced, new, limit), "those that it replaces")
            short, what = [], "the weeks before it suggest"
            if previous and previous.data_end and end and end > previous.data_end:
                expected = volume.expected_after(previous.volume(), previous.data_end, end)
                later = days.filter(pl.col("date") > previous.data_end)
                short = volume.drops(expected, later, limit)
        if limit is not None:
            volume.stop_on(short, what)
        elif short:
            self.notes.append(
                f"This load has far fewer events than {what}. Check that it is whole."
            )

    def _note_overlap(self, new_days: pl.DataFrame, corrected: list[str]) -> None:
        options = self.options
        if not (self.base and options.append) or options.key or options.replace_dates or corrected:
            return
        if new_days.join(self.base.volume(), on=["system", "date"], how="semi").height:
            self.notes.append(
                "This load has days that the dataset already had, and all its rows were added. "
                "If extracts overlap, load them with --key or --replace-dates."
            )
