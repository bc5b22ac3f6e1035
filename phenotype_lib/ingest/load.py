"""One load, from a source's files to the files and manifest of the dataset's next revision."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import Executor
from phenotype_lib.dataset import layout
from phenotype_lib.dataset.layout import Shard
from phenotype_lib.dataset.records import Manifest
from phenotype_lib.ingest.coding import Coding, extend_codes
from phenotype_lib.ingest.corrections import corrected_files
from phenotype_lib.ingest.duplicate_events import Repeats
from phenotype_lib.ingest.edits import updated_edits
from phenotype_lib.ingest.load_plan import GROWTH, LoadPlan
from phenotype_lib.ingest.manifest import Revision
from phenotype_lib.ingest.people import People
from phenotype_lib.ingest.rejects import require_readable, write_rejects
from phenotype_lib.ingest.replacing import Replaced, contested_keys, replaced_codes, replaced_ranges
from phenotype_lib.ingest.reshard import Cargo, carry
from phenotype_lib.ingest.shards import Plan, ShardResult, Work, update_shard
from phenotype_lib.ingest.spill import Workplace, parts_for
from phenotype_lib.ingest.survey import Read, read_inputs


@dataclass
class Load:
    """`run` writes the new files into `folder`, and returns the manifest that lists them."""

    intake: LoadPlan
    place: Workplace
    folder: str
    executor: Executor
    reads: list[Read] = field(default_factory=list)
    edits: pl.DataFrame = field(default_factory=layout.EDITS.to_frame)
    corrected: dict[int, str] = field(default_factory=dict)
    """The stored files that a new version replaces, with their names."""

    def __post_init__(self) -> None:
        self.options, self.base = self.intake.options, self.intake.base

    def run(self) -> Manifest:
        intake, options = self.intake, self.options
        self.edits = edits = updated_edits(intake.remembered_edits, options)
        people = People(intake.source, options, edits, left_out := Counter[str]())
        cargo = Cargo([], *([self.place.spill(t)] for t in (people.attributes(), people.periods())))
        self.reads = read_inputs(
            intake.inputs, self.place, options, edits, intake.vocabulary, intake.reader
        )
        intake.digests.require_unchanged()
        if options.rejects:
            write_rejects(self.place.store, self.reads, options.rejects, edits)
        require_readable(self.reads, options)
        dated = self._dated()
        found = pl.concat([pl.Series(dtype=pl.String), *(r.codes["code"] for r in self.reads)])
        drugs = None if options.keep_drug_codes else intake.vocabulary
        codes, coding = extend_codes(intake.table("codes", layout.CODES), found.drop_nulls(), drugs)
        if self._starts_again():
            return self.run()
        replaced = self._replaced(codes, found)
        kept = [file for file in intake.known if file.id not in replaced.files]
        repeats = Repeats.of(intake, kept, self.reads)
        cargo.events += [survey.events for read in self.reads for survey in read.surveys]
        self._carry(cargo, coding, edits)
        outcomes = self._update_shards(cargo, coding, replaced, repeats)
        if not (options.allow_repeats or options.changed_files == "add"):
            repeats.require_few(pl.concat(outcome.repeats for outcome in outcomes), self.reads)
        corrected = list(dict.fromkeys(self.corrected.values()))
        revision = Revision(
            intake,
            self.reads,
            outcomes,
            codes,
            edits,
            dated,
            replaced.files,
            corrected,
            left_out,
            self.place.store,
        )
        return revision.write(self.folder)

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

    def _starts_again(self) -> bool:
        """Whether the rows showed that the load must be made in another way."""
        intake, options = self.intake, self.options
        if not self.corrected:
            # A wide or well-compressed file may hold many times the events that its size suggests.
            needed = intake.shards_for(sum(read.accepted for read in self.reads))
            if needed > intake.shards * GROWTH:
                intake.shards, self.place = needed, replace(self.place, shards=needed)
                return True
        if self.corrected or not (self.base and options.append):
            return False
        self.corrected = corrected_files(intake, self.base, self.reads)
        overlap = options.key or options.replace_dates
        return bool(self.corrected and overlap) and intake.replay(self.corrected)

    def _replaced(self, codes: pl.DataFrame, found: pl.Series) -> Replaced:
        intake, reads, options = self.intake, self.reads, self.options
        return Replaced(
            files=frozenset(self.corrected) | intake.dropped,
            ranges=replaced_ranges(reads, options, intake.first_file),
            codes=replaced_codes(codes, found, options),
            key_paths=contested_keys(reads, self.place, self.executor, has_stored=bool(self.base)),
        )

    def _carry(self, cargo: Cargo, coding: Coding, edits: pl.DataFrame) -> None:
        everything = not self.intake.keeps_integers
        stored_edits = self.intake.table("edits", layout.EDITS)
        merges = edits.drop_nulls().join(stored_edits, on="patient_id", how="anti").height
        if self.base and (merges or coding.rolled_anew or everything):
            step = partial(carry, self.place, coding, edits, self.options.key, everything)
            stored = [self.base.shard(n) for n in range(self.base.shards)]
            for carried in self.executor.map(step, stored, "Moving"):
                cargo.extend(carried)

    def _update_shards(
        self, cargo: Cargo, coding: Coding, replaced: Replaced, repeats: Repeats
    ) -> list[ShardResult]:
        intake, place = self.intake, self.place
        plan = Plan(
            store=place.store,
            folder=self.folder,
            shards=place.shards,
            first_file=intake.first_file,
            coding=coding,
            replaced=replaced,
            repeats=repeats,
            leaving=self.edits["patient_id"],
        )
        work = [
            Work(
                number=n,
                stored=self.base.shard(n) if self.base and intake.keeps_integers else Shard(),
                events=parts_for(cargo.events, n),
                attributes=parts_for(cargo.attributes, n),
                periods=parts_for(cargo.periods, n),
            )
            for n in range(place.shards)
        ]
        return self.executor.map(partial(update_shard, plan), work, "Sorting")
