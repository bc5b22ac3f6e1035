"""One load, from a source's files to the files and manifest of the dataset's next revision."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import Executor
from phenotype_lib.dataset import layout
from phenotype_lib.dataset.codings import read_codes
from phenotype_lib.dataset.layout import Shard
from phenotype_lib.dataset.records import Manifest
from phenotype_lib.ingest.coding import CodeNumbering, extend_codes
from phenotype_lib.ingest.corrections import corrected_files
from phenotype_lib.ingest.duplicate_events import Repeats
from phenotype_lib.ingest.edits import updated_edits
from phenotype_lib.ingest.load_plan import GROWTH, LoadPlan
from phenotype_lib.ingest.manifest import Revision
from phenotype_lib.ingest.people import People
from phenotype_lib.ingest.read_inputs import read_inputs
from phenotype_lib.ingest.reads import Reads
from phenotype_lib.ingest.rejects import require_readable, write_rejects
from phenotype_lib.ingest.replacing import Replaced, contested_keys, replaced_codes, replaced_ranges
from phenotype_lib.ingest.reshard import SpilledRows, reshard
from phenotype_lib.ingest.shards import ShardInput, ShardPlan, ShardResult, update_shard
from phenotype_lib.ingest.spill import SpillFolder, parts_for


@dataclass
class Load:
    """`run` writes the new files into `folder`, and returns the manifest that lists them."""

    plan: LoadPlan
    place: SpillFolder
    folder: str
    executor: Executor
    reads: Reads = field(default_factory=Reads)
    edits: pl.DataFrame = field(default_factory=layout.EDITS.to_frame)
    corrected: dict[int, str] = field(default_factory=dict)
    """The stored files that a new version replaces, with their names."""

    def __post_init__(self) -> None:
        self.options, self.base = self.plan.options, self.plan.base

    def run(self) -> Manifest:
        plan, options = self.plan, self.options
        self.edits = edits = updated_edits(plan.remembered_edits, options, plan.source.merges)
        people = People(plan.source, options, edits, left_out := Counter[str]())
        spilled = SpilledRows(
            [], *([self.place.spill(t)] for t in (people.attributes(), people.periods()))
        )
        self.reads = read_inputs(plan, self.place, edits)
        plan.digests.require_unchanged()
        if options.rejects:
            write_rejects(self.place.store, self.reads, options.rejects, edits)
        require_readable(self.reads, options)
        dated = self._dated()
        found = self.reads.codings
        stored = read_codes(self.place.store, self.base.manifest["codes"] if self.base else None)
        codes, coding = extend_codes(stored, found, standard=plan.view.standard)
        if self._starts_again():
            return self.run()
        replaced = self._replaced(codes, found)
        kept = [file for file in plan.known if file.id not in replaced.files]
        repeats = Repeats.of(plan, kept, self.reads)
        spilled.events += [batch.events for batch in self.reads.batches]
        self._reshard(spilled, coding, edits)
        results = self._update_shards(spilled, coding, replaced, repeats)
        if not (options.allow_repeats or options.changed_files == "add"):
            repeats.require_few(pl.concat(result.repeats for result in results), self.reads)
        corrected = list(dict.fromkeys(self.corrected.values()))
        revision = Revision(
            plan,
            self.reads,
            results,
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
        kinds = {read.dated: read.input.name for read in self.reads}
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
        plan, options = self.plan, self.options
        if not self.corrected:
            # A wide or well-compressed file may hold many times the events that its size suggests.
            needed = plan.shards_for(sum(read.accepted for read in self.reads))
            if needed > plan.shards * GROWTH:
                plan.shards, self.place = needed, replace(self.place, shards=needed)
                return True
        if self.corrected or not (self.base and options.append):
            return False
        self.corrected = corrected_files(plan, self.base, self.reads)
        overlap = options.key or options.replace_dates
        return bool(self.corrected and overlap) and plan.replay(self.corrected)

    def _replaced(self, codes: pl.DataFrame, found: pl.DataFrame) -> Replaced:
        plan, reads, options = self.plan, self.reads, self.options
        return Replaced(
            files=frozenset(self.corrected) | plan.dropped,
            ranges=replaced_ranges(reads, options, plan.first_file),
            codes=replaced_codes(codes, found, options),
            key_paths=contested_keys(reads, self.place, self.executor, has_stored=bool(self.base)),
        )

    def _reshard(self, spilled: SpilledRows, coding: CodeNumbering, edits: pl.DataFrame) -> None:
        everything = not self.plan.keeps_integers
        stored_edits = self.plan.table("edits", layout.EDITS)
        merges = edits.drop_nulls().join(stored_edits, on="patient_id", how="anti").height
        if self.base and (merges or everything):
            step = partial(reshard, self.place, coding, edits, self.options.key, everything)
            stored = [self.base.shard(n) for n in range(self.base.shards)]
            for carried in self.executor.map(step, stored, "Moving"):
                spilled.extend(carried)

    def _update_shards(
        self, spilled: SpilledRows, coding: CodeNumbering, replaced: Replaced, repeats: Repeats
    ) -> list[ShardResult]:
        plan, place = self.plan, self.place
        shared = ShardPlan(
            store=place.store,
            folder=self.folder,
            shards=place.shards,
            first_file=plan.first_file,
            coding=coding,
            replaced=replaced,
            repeats=repeats,
            leaving=self.edits["patient_id"],
        )
        work = [
            ShardInput(
                number=n,
                stored=self.base.shard(n) if self.base and plan.keeps_integers else Shard(),
                events=parts_for(spilled.events, n),
                attributes=parts_for(spilled.attributes, n),
                periods=parts_for(spilled.periods, n),
            )
            for n in range(place.shards)
        ]
        return self.executor.map(partial(update_shard, shared), work, "Sorting")
